"""Tables that can be pasted into the docs."""

from collections.abc import Iterable, Sequence
from itertools import chain


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | None]]) -> None:
    """Each row appears as soon as it is known."""
    for row in chain([headings, ["---"] * len(headings)], rows):
        print(f"| {' | '.join(cell or '-' for cell in row)} |", flush=True)
