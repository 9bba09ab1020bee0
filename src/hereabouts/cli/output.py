"""What commands print. Users' text is never read as markup, and cannot steer the terminal."""

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    print(_inert(text), flush=True)


def warn(text: str) -> None:
    _console().print(_inert(text), soft_wrap=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A row is one line, so that no id is cut short. Rich's own tables take half a millisecond a row."""
    lines = [
        headings,
        *(["-" if value is None else _inert(str(value)).replace("\n", " ") for value in row] for row in rows),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    say("\n".join("  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines))


def progress_bar() -> Progress:
    console = _console()
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _console() -> Console:
    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def _inert(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)
