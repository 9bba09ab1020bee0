"""A table with a row for each piece of equipment. It is read whole or not at all."""

import re

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.options import ImportOptions
from app.formats.source import EquipmentRows, Source
from app.formats.tables.headings import UNITS, Heading, listed, read_heading
from app.formats.tables.places import Places, floor_number
from app.formats.tables.rows import Row
from app.formats.tables.table import Table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.equipment import MAX_EQUIPMENT, MAX_HEIGHT_M, Equipment
from hereabouts.wire.transmitters import is_mac_address

# Headings of a column that says which piece a row is about, the likeliest to be meant for people first.
_NAMES = (
    "name",
    "apname",
    "hostname",
    "devicename",
    "label",
    "accesspoint",
    "ap",
    "beacon",
    "anchor",
    "receiver",
    "node",
    "device",
    "id",
)
_ADDRESSES = re.compile(r"bssid|mac|address|24ghz|[56]ghz")
# An inventory also lists what an access point is wired to, and numbers that can pass for addresses.
_NOT_ITS_OWN = re.compile(r"switch|gateway|uplink|controller|neighbo|parent|cdp|lldp|serial|^sn$|asset|^ip")
_BETWEEN_ADDRESSES = re.compile(r"[\s,;/|]+")
_MISTYPED_ADDRESS = re.compile(r"(\w{1,2}[:-]){4,}\w{0,3}|([0-9a-f]{3,5}\.){2}[0-9a-f]{3,5}", re.IGNORECASE)
_MEASURES = ("x", "y", "lat", "lon", "height")
_SCAN_ROLES = ("rssi", "range", "scan", "file", "wifi", "ble")
# In a table of readings each transmitter comes again and again.
_MIN_DISTINCT_SHARE = 0.75


class _EquipmentTable(Table):
    """Its rows may hold addresses and no number, which in a table of scans only a header does."""

    def likeness_to_header(self, row: Row) -> tuple[int, int]:
        headings = [read_heading(0, cell) for cell in row[1] if cell.strip()]
        known = sum(bool(each.role or each.word in _NAMES or _ADDRESSES.search(each.word)) for each in headings)
        is_data = any(each.address or values.number_or_none(each.text) is not None for each in headings)
        return (0, min(len(headings), 2)) if is_data else (known, len(headings))

    def are_units(self, texts: list[str]) -> bool:
        below = zip(self.headings, texts, strict=False)
        return any(text in UNITS for heading, text in below if text and heading.role in _MEASURES)


class EquipmentReader:
    def __init__(self, source: Source, options: ImportOptions, notes: Notes) -> None:
        self._table = table = _EquipmentTable(source, options, notes)
        self._ids = self._id_columns()
        self._name = self._name_column()
        self._height = table.take("height")

    @property
    def is_plainly_equipment(self) -> bool:
        """For a file that nobody has said to be such a list."""
        table = self._table
        if not self._ids or any(map(table.has, _SCAN_ROLES)) or not any(map(table.has, ("x", "lat", "zone"))):
            return False
        ids = table.sampled(self._ids[0])
        others = [heading for heading in table.headings if not heading.role and heading not in self._ids]
        numeric = [heading for heading in others if any(map(values.number_or_none, table.sampled(heading)))]
        if not ids or len(set(ids)) < _MIN_DISTINCT_SHARE * len(ids):
            return False
        if self._holds_addresses(self._ids[0]):
            return not any(values.holds_level(cell) for heading in numeric for cell in table.sampled(heading))
        return not numeric and not any(map(values.number_or_none, ids))

    def read(self) -> EquipmentRows:
        table = self._table
        if not self._ids:
            raise InvalidInputError(
                f"none of the columns {listed(table.headings)} holds addresses or ids: give --column transmitter=NAME"
            )
        places = Places(table)
        if not places.are_named:
            raise InvalidInputError(
                f"none of the columns {listed(table.headings)} is known to hold a place: "
                "give --column zone=NAME, or --column x=NAME --column y=NAME"
            )
        rows, floor = [], None if "floor" in table.used else table.take("floor")
        for line, cells in self._data_rows():
            try:
                entries = self._entries(cells, places, floor)
            except InvalidInputError as error:
                raise InvalidInputError(f"row {line}: {error}") from None
            rows += [(f"row {line}", entry) for entry in entries]
            if len(rows) > MAX_EQUIPMENT:
                raise InvalidInputError(f"row {line}: a site lists at most {MAX_EQUIPMENT:,} addresses")
        return EquipmentRows(self._description(), rows)

    def _data_rows(self) -> list[Row]:
        """Without the remarks that stand below the table."""
        rows = [row for row in self._table.rows(self._table.notes, pad=True) if not all(map(values.is_blank, row[1]))]
        if faults := self._table.notes.faults:  # a skipped row would be hardware that goes missing
            raise InvalidInputError(faults[0])
        while len(rows) > 1 and len(texts := list(filter(str.strip, rows[-1][1]))) == 1 and _is_remark(texts[0]):
            self._table.notes.count("Remarks below the table left out", rows.pop()[0])
        return rows

    def _entries(self, cells: list[str], places: Places, floor_column: Heading | None) -> list[Equipment]:
        ids = dict.fromkeys(name for column in self._ids for name in self._ids_in(column, cells[column.index]))
        if not ids:
            raise InvalidInputError(f"it has no address under {listed(self._ids)}: fill it in, or remove the row")
        if (at := places.read(cells)) is None:
            raise InvalidInputError(f"{quoted(next(iter(ids)))} has no place: fill it in, or remove the row")
        if floor_column and not values.is_blank(cells[floor_column.index]):
            at.floor = floor_number(cells[floor_column.index])
        floor = self._table.options.floor if at.floor is None else at.floor
        name = None if not self._name or values.is_blank(cell := cells[self._name.index]) else values.name(cell)
        height_m = self._height_m(cells, places)
        return [
            Equipment(
                id=each, x=at.x, y=at.y, lat=at.lat, lon=at.lon, floor=floor, zone=at.zone, height_m=height_m, name=name
            )
            for each in ids
        ]

    def _ids_in(self, column: Heading, cell: str) -> list[str]:
        if values.is_blank(cell):
            return []
        if addresses := _addresses_in(cell):
            return list(map(values.transmitter, addresses))
        name = values.transmitter(cell)
        if _MISTYPED_ADDRESS.search(name) or (_ADDRESSES.search(column.word) and self._holds_addresses(column)):
            raise InvalidInputError(f"{quoted(cell)} is no MAC address: it needs twelve hexadecimal digits")
        return [name]

    def _height_m(self, cells: list[str], places: Places) -> float | None:
        if not self._height or values.is_blank(cells[self._height.index]):
            return None
        if not 0 <= (height_m := places.metres(self._height, cells)) <= MAX_HEIGHT_M:
            raise InvalidInputError(f"{height_m:g} m is no height above a floor: give the unit in the column's heading")
        return height_m

    def _id_columns(self) -> list[Heading]:
        headings = [heading for heading in self._table.headings if heading.text]
        if assigned := [heading for heading in headings if heading.rank < 0 and heading.role == "transmitter"]:
            return assigned
        free = [each for each in headings if each.rank >= 0 and not _NOT_ITS_OWN.search(each.word)]
        if holding := list(filter(self._holds_addresses, free)):
            return holding
        free = [heading for heading in free if self._table.sampled(heading)]
        named = [heading for heading in free if heading.role == "transmitter" or heading.word in _NAMES]
        return sorted(named, key=lambda each: (each.word != "id", each.role != "transmitter", each.rank))[:1]

    def _holds_addresses(self, column: Heading) -> bool:
        cells = self._table.sampled(column)
        return bool(cells) and 2 * sum(bool(_addresses_in(cell)) for cell in cells) >= len(cells)

    def _name_column(self) -> Heading | None:
        table = self._table
        free = [each for each in table.headings if each.rank >= 0 and each.word in _NAMES and each not in self._ids]
        # With no other place, a label names the room.
        has_place = any(each.role in ("x", "lat", "zone") and each.word != "label" for each in table.headings)
        free = [each for each in free if has_place or each.role != "zone"]
        for heading in [*self._ids, *free]:
            heading.role = None
        if free and not table.has("name"):
            min(free, key=lambda each: _NAMES.index(each.word)).role = "name"
        return table.take("name")

    def _description(self) -> str:
        table = self._table
        roles = [
            f"ids from {listed(self._ids)}",
            *(f"{role} from {quoted(each.text)}" for role, each in table.used.items()),
        ]
        ignored = [heading for heading in table.unused() if heading not in self._ids]
        parts = f"A list of equipment, {table.layout}", ", ".join(roles), ignored and f"not used: {listed(ignored)}"
        return "; ".join(part for part in parts if part)


def _addresses_in(cell: str) -> list[str]:
    """All that the cell holds, if those are MAC addresses."""
    parts = [part for part in _BETWEEN_ADDRESSES.split(cell.strip().lstrip("'")) if part]
    if all(map(is_mac_address, parts)):
        return parts
    return [joined] if len(parts) == 6 and is_mac_address(joined := ":".join(parts)) else []


def _is_remark(text: str) -> bool:
    return len(text.split()) > 2 and not _addresses_in(text)
