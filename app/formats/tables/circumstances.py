"""Where, when and by which device a row was measured: the part that every shape of table shares."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.tables.headings import Heading, listed
from app.formats.tables.places import Places
from app.formats.tables.rows import Row
from app.formats.tables.table import Table
from app.formats.times import TIME_OF_DAY, Clock, is_stopwatch, stopwatch_count
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location


class Circumstances(NamedTuple):
    location: Location | None
    time: datetime | None
    device: str | None


class CircumstanceReader:
    def __init__(self, table: Table) -> None:
        self._table = table
        before = set(table.used)
        self.places = Places(table)
        self._time_columns = [column for role in ("date", "time") if (column := table.take(role))]
        self._device = table.take("device")
        self.indices = [column.index for role, column in table.used.items() if role not in before]
        self._clock = Clock(table.options, table.notes, lambda: (self.time_text(row) for _, row in table.rows(Notes())))
        self.is_dated = self._names_days()

    def rows(self, rows: Iterable[Row], notes: Notes) -> Iterator[tuple[int, list[str], Circumstances]]:
        """The rows whose circumstances can be read. Neighbours that spell them alike share one object."""
        previous, found = None, Circumstances(None, None, None)
        for line, cells in rows:
            spelling = [cells[index] for index in self.indices]
            if spelling != previous:
                try:
                    found = self._read(cells)
                except InvalidInputError as error:
                    notes.skip(line, error)
                    continue
                previous = spelling
            if not found.location and self.places.are_named and not self._table.options.at:
                notes.count("Rows with a blank place, imported as unlabelled", line)
            yield line, cells, found

    def time_text(self, cells: list[str]) -> str:
        texts = [cells[column.index].strip() for column in self._time_columns]
        if len(texts) == 2 and not TIME_OF_DAY.fullmatch(texts[1]):
            return texts[0] if values.is_blank(texts[1]) or is_stopwatch(texts[1], in_seconds=True) else texts[1]
        return " ".join(texts)

    def seconds(self, cells: list[str], found: Circumstances) -> float | None:
        """What orders a row among the others, even where its time names no day."""
        return found.time.timestamp() if found.time else stopwatch_count(self.time_text(cells))

    def describe(self, shape: str, transmitters: Sequence[Heading] = ()) -> str:
        """Say how the table is read, once its reader has taken its columns. Refuses one whose places were missed."""
        table = self._table
        taken = {heading.index for heading in transmitters}
        ignored = [heading for heading in table.unused() if heading.index not in taken]
        if not (self.places.are_named or table.options.at or table.options.unlabelled):
            among = f" among {listed(ignored)}" if ignored else ""
            raise InvalidInputError(
                f"no column{among} is known to say where the scans were taken: give --column zone=NAME, "
                "--column x=NAME --column y=NAME, --at X,Y, --zone NAME, or else --unlabelled"
            )
        roles = ", ".join(f"{role} from {quoted(heading.text)}" for role, heading in table.used.items())
        parts = [f"A table with {shape}, {table.layout}", roles]
        return "; ".join(filter(None, [*parts, f"not used: {listed(ignored)}" if ignored else ""]))

    def _read(self, cells: list[str]) -> Circumstances:
        location = self.places.read(cells)
        time = None
        if self.is_dated and not values.is_blank(text := self.time_text(cells)):
            time = self._clock.read(text)
            if time is None:
                raise InvalidInputError(f"{quoted(text)} names no day, as the other times do: correct or empty it")
        device = cells[self._device.index] if self._device else ""
        return Circumstances(location, time, None if values.is_blank(device) else values.name(device))

    def _names_days(self) -> bool:
        """False for a stopwatch's times, even if some of them happen to look like a spreadsheet's day numbers."""
        texts = [text for text in map(self.time_text, self._table.sample) if not values.is_blank(text)]
        in_seconds = any(column.unit in ("s", "ms", "us", "ns") for column in self._time_columns)
        stopwatch = [text for text in texts if is_stopwatch(text, in_seconds)]
        if len(stopwatch) * 2 <= len(texts):
            return bool(self._time_columns)
        self._table.notes.remark(f"Times such as {quoted(stopwatch[0])} name no day, so the scans count as taken now")
        return False
