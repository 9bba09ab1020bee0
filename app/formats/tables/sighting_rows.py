"""A log of what fixed receivers heard, with a row for each sighting. Its scans are those of the tags."""

from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import Literal
from unicodedata import normalize

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.source import Contents
from app.formats.tables.circumstances import CircumstanceReader
from app.formats.tables.direction import LogColumns
from app.formats.tables.headings import Heading
from app.formats.tables.reading_rows import BLUETOOTH
from app.formats.tables.table import Table
from app.formats.tables.wanted_tags import WantedTags
from app.positioning.sightings.logs import reports_of
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Report
from hereabouts.wire.sightings import Sighting

# All are held at once, since a log need not be in order.
MAX_SIGHTINGS = 3_000_000
_WIFI = frozenset(["wifi", "wi-fi", "wlan"])


def read_sighting_rows(table: Table, columns: LogColumns, levels: list[Heading]) -> Contents:
    for heading in table.headings:
        if heading.role in ("device", "receiver", "tag"):
            heading.role = None
    table.used["receiver"] = columns.receiver
    if columns.tag:
        table.used["tag"] = columns.tag
    table.used["rssi"] = table.take("rssi") or levels[0]
    reader = _Reader(table, columns)
    return Contents(
        reader.circumstances.describe("a row for each time that a fixed receiver heard a tag"), reader.reports()
    )


class _Reader:
    def __init__(self, table: Table, columns: LogColumns) -> None:
        self._table, (self._receiver, self._tag) = table, columns
        self._rssi, self._radio = table.used["rssi"], table.take("radio")
        self.circumstances = CircumstanceReader(table)
        if not self.circumstances.is_dated:
            raise InvalidInputError(
                f"{quoted(self._receiver.text)} seems to name fixed receivers, and their log needs times with a date: "
                "give --column time=NAME, or if it holds a device's scans, --column transmitter=NAME"
            )
        if self.circumstances.places.are_named:
            self._refuse_the_receivers_own_places()

    def reports(self) -> Iterator[Report]:
        sightings = list(islice(self._sightings(), MAX_SIGHTINGS + 1))
        if len(sightings) > MAX_SIGHTINGS:
            raise InvalidInputError(f"the log holds over {MAX_SIGHTINGS:,} sightings of its tags: split it by day")
        self._check_receivers({each.receiver for each in sightings})
        yield from reports_of(sorted(sightings, key=attrgetter("id")))

    def _check_receivers(self, receivers: set[str]) -> None:
        spellings: dict[str, str] = {}
        for name in sorted(receivers):
            if (
                other := spellings.setdefault("".join(filter(str.isalnum, normalize("NFKC", name).lower())), name)
            ) != name:
                self._table.notes.remark(f"{quoted(other)} and {quoted(name)} count as two receivers: is one misspelt?")
        if len(receivers) == 1:
            complaint = "only one receiver is in this log: put all receivers' rows into one file, to have whole scans"
            if self._table.source.is_one_of_many:
                raise InvalidInputError(complaint)
            self._table.notes.remark(complaint.capitalize())

    def _sightings(self) -> Iterator[Sighting]:
        """Each has its tag's name for an id."""
        notes, levels = self._table.notes, self._table.levels([self._rssi])
        wanted = WantedTags(self._table, self._tag)
        for line, cells, (location, time, _) in self.circumstances.rows(wanted.rows(), notes):
            try:
                if time is None:
                    raise InvalidInputError("the time is missing: fill it in")
                if values.is_blank(cells[self._receiver.index]):
                    raise InvalidInputError("the receiver is missing: fill it in")
                receiver, rssi = values.transmitter(cells[self._receiver.index]), levels[cells[self._rssi.index]]
            except InvalidInputError as error:
                notes.skip(line, error)
                continue
            if rssi is None:
                notes.count("Rows left out because they hold no level", line)
            else:
                place = location or self._table.options.at
                yield Sighting(receiver, wanted.device(cells) or "", rssi, time, self._technology(cells), None, place)

    def _technology(self, cells: list[str]) -> Literal["ble", "wifi"]:
        radio = cells[self._radio.index].strip().lower() if self._radio else ""
        return "wifi" if radio in _WIFI or (self._table.options.wifi_tags and radio not in BLUETOOTH) else "ble"

    def _refuse_the_receivers_own_places(self) -> None:
        """Read as a survey, such a log would put the tag at each receiver that heard it, however faintly."""
        places: dict[str, str] = {}
        for _, cells, (location, _, _) in self.circumstances.rows(self._table.rows(Notes()), Notes()):
            if location and places.setdefault(cells[self._receiver.index].strip(), repr(location)) != repr(location):
                return
        if len(set(places.values())) > 1:
            columns = [each.name for role, each in self._table.used.items() if role in ("x", "y", "lat", "lon", "zone")]
            raise InvalidInputError(
                "each receiver has one place throughout, so the places seem to be theirs and not a tag's: list them "
                f"as equipment, and give --unlabelled {' '.join(f'--column ignore={name}' for name in columns)}"
            )
