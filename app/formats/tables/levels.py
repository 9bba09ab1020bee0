"""Rows of signal levels, fast. A table of ten million cells spells only a few hundred different ones."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.tables.headings import Heading
from hereabouts.errors import InvalidInputError

# Averaged levels are all different, and must not fill the memory.
_MAX_SPELLINGS = 50_000
# Some sets fill their gaps with -100 or -105. Real readings that weak are never a table's commonest value.
LOUDEST_FILLER_DBM = -99
# What nmcli, netsh and their kin call a percentage.
_PERHAPS_PERCENT = re.compile(r"signal|strength|quality|percent|%", re.IGNORECASE)


class Levels(dict[str, float | None]):
    """Maps a cell to its dBm, or to None for "not heard". The `sample` shows how the table writes those."""

    def __init__(
        self, sample: Iterable[str], not_heard: float | None, notes: Notes, columns: Sequence[Heading] = ()
    ) -> None:
        counts: Counter[float | None] = Counter()
        for cell, count in Counter(sample).items():
            counts[values.number_or_none(values.without_dbm(cell))] += count
        self._notes = notes
        self._unsigned = self._lack_their_sign(counts, not_heard, columns)
        self._not_heard = self._filler(counts) if not_heard is None else not_heard

    def __missing__(self, cell: str) -> float | None:
        if len(self) >= _MAX_SPELLINGS:
            self.clear()
        dbm = self[cell] = values.level(cell, self._not_heard, self._unsigned)
        return dbm

    def _lack_their_sign(
        self, counts: Counter[float | None], not_heard: float | None, columns: Sequence[Heading]
    ) -> bool:
        written = [each for each in counts if each and each not in (*values.NOT_HEARD_MARKS, not_heard)]
        written = [each for each in written if abs(each) < -values.SILENCE_DBM]
        if not written or min(written) < 0:
            return False
        is_dbm = bool(columns) and all("dbm" in (column.unit, column.word) for column in columns)
        is_percent = any(_PERHAPS_PERCENT.search(column.text) for column in columns if not column.names_transmitter)
        if not is_dbm and (is_percent or min(written) < -values.LOUDEST_DBM):
            raise InvalidInputError(
                f"levels such as {min(written):g} may be percentages or normalised: write dBm, such as -60, "
                "or if they only lack their minus sign, end each one's heading with (dBm)"
            )
        self._notes.remark(f"The levels have no sign, and {written[0]:g} is read as {-written[0]:g} dBm")
        return True

    def _filler(self, counts: Counter[float | None]) -> float | None:
        commonest, count = counts.most_common(1)[0] if counts else (None, 0)
        if commonest is None or count == 1:
            return None
        dbm = -commonest if self._unsigned else commonest
        if commonest in values.NOT_HEARD_MARKS or not values.SILENCE_DBM < dbm <= LOUDEST_FILLER_DBM:
            return None
        self._notes.remark(f"{commonest:g} is the commonest level, and counts as not heard; --not-heard says otherwise")
        return commonest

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
            self._notes.skip_reading(line, InvalidInputError(f"the reading of {quoted(name)} only: {error}"))
            return None
