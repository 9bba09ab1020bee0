"""Long lists of values, in pieces that fit a statement."""

from collections.abc import Iterator, Sequence
from typing import Any

# Below every database's limit on the parameters of one statement.
_VALUES_PER_QUERY = 5_000


def chunks(values: Sequence[Any], size: int = _VALUES_PER_QUERY) -> Iterator[Sequence[Any]]:
    return (values[first : first + size] for first in range(0, len(values), size))
