"""A table with a row for each reading, whose rows are gathered into scans."""

from collections.abc import Iterator
from typing import NamedTuple

from app.formats import values
from app.formats.notes import Notes
from app.formats.source import Contents
from app.formats.tables.circumstances import CircumstanceReader, Circumstances
from app.formats.tables.gathering import numbered_scans, timed_scans
from app.formats.tables.headings import Heading
from app.formats.tables.range_columns import RangeColumn, headings_of
from app.formats.tables.rows import Row
from app.formats.tables.table import Table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Report
from hereabouts.wire.scans import BleReading, RangeReading, WifiReading
from hereabouts.wire.transmitters import opts_out

_HOUR_S = 3_600
_MAX_FREQUENCY_MHZ = 100_000
_MAX_DETAIL = 1e12  # in milliseconds, thirty years

BLUETOOTH = frozenset(["ble", "bt", "bluetooth", "beacon", "ibeacon", "eddystone"])
_CELLULAR = frozenset(["gsm", "cdma", "wcdma", "umts", "lte", "nr", "cell"])


class _Group(NamedTuple):
    """What the readings of a scan share. The hour is there so that a long log is gathered a part at a time."""

    place: str
    device: str
    hour: int
    scan: str


class _Heard(NamedTuple):
    transmitter: tuple[str, str]  # the kind of reading, and the id
    reading: WifiReading | BleReading | None
    ranged: RangeReading | None
    circumstances: Circumstances
    time_s: float | None


def read_reading_rows(table: Table, transmitter: Heading, rssi: Heading | None, ranges: RangeColumn | None) -> Contents:
    reader = _Reader(table, transmitter, rssi, ranges)
    if ranges:
        table.used |= zip(("range", "its deviation"), headings_of([ranges]), strict=False)
    return Contents(reader.circumstances.describe(f"a row a reading, {reader.grouping}"), reader.reports())


class _Reader:
    def __init__(self, table: Table, transmitter: Heading, rssi: Heading | None, ranges: RangeColumn | None) -> None:
        self._table, self._transmitter, self._rssi, self._ranges = table, transmitter, rssi, ranges
        self._scan, self._radio, self._ssid, self._frequency, self._age = map(
            table.take, ("scan", "radio", "ssid", "frequency", "age")
        )
        self.circumstances = CircumstanceReader(table)
        self._levels = table.levels([rssi] if rssi else [])
        self._all_beacons = table.options.bluetooth or transmitter.names_bluetooth
        self._is_timed = any(map(self.circumstances.time_text, table.sample))

    @property
    def grouping(self) -> str:
        if self._scan or self._is_timed:
            return f"gathered by {'scan' if self._scan else 'time'}, device and place"
        return "gathered by device and place until a transmitter repeats"

    def reports(self) -> Iterator[Report]:
        # The rows of a scan need not be neighbours. Knowing where each ends, we hold only the unfinished ones.
        last_lines = {hash(key): line for line, _, _, key in self._keyed_rows(Notes())}
        unfinished: dict[_Group, list[_Heard]] = {}
        for line, cells, circumstances, key in self._keyed_rows(self._table.notes):
            try:
                if heard := self._heard(line, cells, circumstances):
                    unfinished.setdefault(key, []).append(heard)
            except InvalidInputError as error:
                self._table.notes.skip(line, error)
            if last_lines.get(hash(key)) == line and key in unfinished:
                scans, later = self._scans(unfinished.pop(key)), key._replace(hour=key.hour + 1)
                if last_lines.get(hash(later), 0) > line:  # the last scan may go on in the next hour
                    unfinished.setdefault(later, []).extend(scans.pop())
                yield from map(_report, scans)
        for group in unfinished.values():  # keys that share a hash
            yield from map(_report, self._scans(group))

    def _keyed_rows(self, notes: Notes) -> Iterator[tuple[int, list[str], Circumstances, _Group]]:
        previous, shared = None, ("", "", 0)
        rows = self._table.rows(notes)
        if self._scan or self._is_timed:
            rows = _filled_down(rows, self.circumstances.indices + ([self._scan.index] if self._scan else []))
        for line, cells, circumstances in self.circumstances.rows(rows, notes):
            if circumstances is not previous:
                hour = int(circumstances.time.timestamp() // _HOUR_S) if circumstances.time and not self._scan else 0
                previous, shared = circumstances, (repr(circumstances.location), circumstances.device or "", hour)
            yield line, cells, circumstances, _Group(*shared, cells[self._scan.index].strip() if self._scan else "")

    def _heard(self, line: int, cells: list[str], circumstances: Circumstances) -> _Heard | None:
        radio = cells[self._radio.index].strip().lower() if self._radio else ""
        dbm = None if radio in _CELLULAR or not self._rssi else self._levels[cells[self._rssi.index]]
        age_ms = _measure(self._age, cells, {"s": 1e3}) if self._age else None
        ssid = values.network_name(cells[self._ssid.index]) if self._ssid else None
        ranged = self._ranges.read("", cells, age_ms) if self._ranges and not opts_out(ssid) else None
        if dbm is None and ranged is None:
            nothing = "level or range" if self._ranges else "Wi-Fi or Bluetooth level"
            self._table.notes.count(f"Rows left out because they hold no {nothing}", line)
            return None
        # A reading that has its network's name is dropped later, with any other of its address.
        if not opts_out(ssid) and values.opts_out(" ".join(cells)):
            self._table.notes.count("Rows left out because they name a network …_nomap", line)
            return None
        name, time_s = (
            values.transmitter(cells[self._transmitter.index]),
            self.circumstances.seconds(cells, circumstances),
        )
        if ranged:
            ranged.id = name
        if dbm is None:
            return _Heard(("range", name), None, ranged, circumstances, time_s)
        if self._all_beacons or radio in BLUETOOTH:
            return _Heard(("ble", name), BleReading(name, dbm, age_ms), ranged, circumstances, time_s)
        reading = WifiReading(name, dbm, ssid=ssid, age_ms=age_ms)
        if self._frequency and (mhz := _measure(self._frequency, cells, {"ghz": 1e3})) and mhz <= _MAX_FREQUENCY_MHZ:
            reading.frequency = round(mhz)
        return _Heard(("wifi", name), reading, ranged, circumstances, time_s)

    def _scans(self, group: list[_Heard]) -> list[list[_Heard]]:
        if self._scan:
            return numbered_scans(group, self.circumstances.is_dated)
        return timed_scans(group, self.circumstances.is_dated)


def _filled_down(rows: Iterator[Row], indices: list[int]) -> Iterator[Row]:
    """People write a scan's place and time on its first row only. A row that adds nothing to them continues it."""
    above: list[str] = []
    for line, cells in rows:
        shared = [cells[index] for index in indices]
        if "" in shared and above and all(cell in ("", upper) for cell, upper in zip(shared, above, strict=True)):
            for index, upper in zip(indices, above, strict=True):
                cells[index] = upper
        else:
            above = shared
        yield line, cells


def _measure(column: Heading, cells: list[str], scales: dict[str, float]) -> float | None:
    """A detail that a reading can do without, so one that is unreadable is left out."""
    number = values.number_or_none(cells[column.index])
    return None if number is None or not 0 <= number < _MAX_DETAIL else number * scales.get(column.unit, 1)


def _report(scan: list[_Heard]) -> Report:
    location, time, device = scan[0].circumstances
    readings = [heard.reading for heard in sorted(scan, key=lambda heard: heard.transmitter)]
    wifi = [reading for reading in readings if isinstance(reading, WifiReading)]
    ble = [reading for reading in readings if isinstance(reading, BleReading)]
    ranges = sorted((heard.ranged for heard in scan if heard.ranged), key=lambda each: each.id)
    return Report(wifi=wifi, ble=ble, ranges=ranges, location=location, time=time, device=device)
