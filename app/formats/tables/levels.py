"""Rows of signal levels, fast. A table of ten million cells spells only a few hundred different ones."""

from collections.abc import Iterable, Sequence
from itertools import compress

from app.formats import values
from app.formats.notes import Notes, quoted
from hereabouts.errors import InvalidInputError

# Averaged levels are all different, and must not fill the memory.
_MAX_SPELLINGS = 50_000


class Levels(dict[str, float | None]):
    """Maps a cell to its dBm, or to None for "not heard"."""

    def __init__(self, not_heard: float | None, notes: Notes) -> None:
        self._not_heard = not_heard
        self._notes = notes

    def __missing__(self, cell: str) -> float | None:
        if len(self) >= _MAX_SPELLINGS:
            self.clear()
        dbm = self[cell] = values.level(cell, self._not_heard)
        return dbm

    def heard(self, line: int, names: Sequence[str], cells: Sequence[str]) -> Iterable[tuple[str, float]]:
        """The name and level of each transmitter that was heard. An unreadable cell costs only itself."""
        try:
            levels = list(map(self.__getitem__, cells))
        except InvalidInputError:
            levels = [self._or_skipped(line, name, cell) for name, cell in zip(names, cells, strict=True)]
        return zip(compress(names, levels), filter(None, levels), strict=True)

    def _or_skipped(self, line: int, name: str, cell: str) -> float | None:
        try:
            return self[cell]
        except InvalidInputError as error:
            self._notes.skip(line, InvalidInputError(f"the reading of {quoted(name)} only: {error}"))
            return None
