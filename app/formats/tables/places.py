"""Where a row's scan was taken."""

import re
from statistics import median
from unicodedata import normalize

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.options import UnsettledError
from app.formats.tables.headings import METRES_PER_UNIT, Heading, listed
from app.formats.tables.table import Table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_COORDINATE_M, MAX_NAME_LENGTH
from hereabouts.wire.reports import Location

# About 55 km. Degrees that typically differ by more are not one site's, and are probably metres.
MAX_SITE_SPREAD_DEG = 0.5
# The most that a report may say.
MAX_FLOOR, MAX_ACCURACY_M = 1_000, 1e6

_GROUND = frozenset(["g", "gf", "ground", "ground floor"])
_FLOOR_WORDS = re.compile(r"^\s*(floor|level)\s*|(?<=\d)(st|nd|rd|th)(\s+floor)?\s*$", re.IGNORECASE)
_LENGTH = re.compile(r"\s*(.*\d)\s*([a-z]{1,6})\s*", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")


def floor_number(cell: str) -> int:
    floor = 0.0 if cell.strip().lower() in _GROUND else values.number_or_none(_FLOOR_WORDS.sub("", cell))
    if floor is None or not floor.is_integer() or abs(floor) > MAX_FLOOR:
        raise InvalidInputError(f"{quoted(cell)} is no floor: write a whole number, such as 0, 3 or -1")
    return int(floor)


class Places:
    """Reads x and y, else latitude and longitude, else a zone's name."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._geographic = False
        self._axes = self._pair("x", "y") or self._earth_axes()
        if self._axes and not self._geographic:
            self._settle_units()
        elif table.options.scale:
            raise UnsettledError("--scale is for x and y, and this table has none: leave it out")
        self._zone = table.take("zone")
        self._zone_spellings: dict[str, str] = {}  # Kitchen and kitchen are one room
        if self._zone and self._axes:
            table.notes.remark(f"Column {quoted(self._zone.text)} is used only where a row has no coordinates")
        self._floor = table.take("floor") if self._axes else None
        self._accuracy = table.take("accuracy") if self._axes else None
        self._floor_is_optional = table.options.floor is not None or not (self._floor and table.sampled(self._floor))
        numbers = [
            cell
            for axis in filter(None, [*self._axes, self._accuracy, table.used.get("height")])
            for cell in table.sampled(axis)
        ]
        self._decimal_comma = table.options.decimal_comma or any(map(values.shows_decimal_comma, numbers))
        if self._axes and not self._floor and table.options.floor is None:
            self._refuse_heights()
        # The same name on two floors, or in two buildings, is two rooms.
        roles = [role for role in ("building", "floor") if self._zone and self._tells_zones_apart(self._zone, role)]
        self._zone_qualifiers = list(filter(None, map(table.take, roles)))

    @property
    def are_named(self) -> bool:
        return bool(self._axes or self._zone)

    def read(self, cells: list[str]) -> Location | None:
        """None only when the row's place is blank. One that is there but unreadable raises."""
        if all(values.is_blank(cells[axis.index]) for axis in self._axes):
            return self._named_place(cells)
        east, north = (
            round(_number(axis, cells[axis.index], self._decimal_comma), 9)
            if self._geographic
            else round(self.metres(axis, cells) * (self._table.options.scale or 1), 9)
            for axis in self._axes
        )
        place = Location(floor=self._floor_of(cells), accuracy_m=self._accuracy_of(cells))
        if self._geographic:
            if abs(north) > 90 or abs(east) > 180 or north == east == 0:
                raise InvalidInputError(f"{north:g}, {east:g} is no latitude and longitude of a site: correct it")
            place.lat, place.lon = north, east
        else:
            place.x, place.y = within_reach(east, north)
        return place

    def metres(self, column: Heading, cells: list[str]) -> float:
        return metres(column, cells[column.index], self._decimal_comma)

    def _named_place(self, cells: list[str]) -> Location | None:
        if not self._zone or values.is_blank(cell := cells[self._zone.index]):
            return None
        if _SPREADSHEET_ERROR.fullmatch(cell.strip()):
            raise InvalidInputError(f"{quoted(cell)} is a spreadsheet's error and no zone: correct it")
        qualifiers = [f"({column.role} {cells[column.index].strip()})" for column in self._zone_qualifiers]
        name = values.name(" ".join([cell, *qualifiers]))
        return Location(zone=self._zone_spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name))

    def _floor_of(self, cells: list[str]) -> int | None:
        if not self._floor:
            return None
        if not values.is_blank(cell := cells[self._floor.index]):
            return floor_number(cell)
        if self._floor_is_optional:
            return None
        raise InvalidInputError("the floor is blank: fill it in, or give --floor")

    def _accuracy_of(self, cells: list[str]) -> float | None:
        if not self._accuracy or values.is_blank(cells[self._accuracy.index]):
            return None
        accuracy_m = _number(self._accuracy, cells[self._accuracy.index], self._decimal_comma) * metres_per_unit(
            self._accuracy
        )
        return min(accuracy_m, MAX_ACCURACY_M) if accuracy_m > 0 else None

    def _settle_units(self) -> None:
        """A unit on one axis holds for both. One that is no length, such as pixels, is left to --scale."""
        for axis, other in (self._axes, self._axes[::-1]):
            if other.unit and not axis.unit:
                axis.unit = other.unit
                if METRES_PER_UNIT.get(axis.unit) != 1:
                    self._table.notes.remark(f"Column {quoted(axis.text)} is read in {quoted(axis.unit)} too")
        for axis in self._axes:
            if axis.unit not in METRES_PER_UNIT:
                if not self._table.options.scale:
                    raise UnsettledError(
                        f"column {quoted(axis.text)} is in {quoted(axis.unit)}: convert it to metres, "
                        "or give the metres to one of those with --scale"
                    )
                axis.unit = "m"

    def _pair(self, east: str, north: str) -> list[Heading]:
        axes = [axis for role in (east, north) if (axis := self._table.take(role))]
        if len(axes) == 1:
            missing = north if axes[0].role == east else east
            raise InvalidInputError(f"column {quoted(axes[0].text)} has no {missing}: give --column {missing}=NAME")
        return axes

    def _earth_axes(self) -> list[Heading]:
        axes = self._pair("lon", "lat")
        if not axes:
            return []
        self._geographic = True
        lons, lats = (list(filter(None, map(values.number_or_none, self._table.sampled(axis)))) for axis in axes)
        if not (lons and lats):
            return axes
        lon, lat = median(lons), median(lats)
        spread = max(median(abs(each - lon) for each in lons), median(abs(each - lat) for each in lats))
        implausible = abs(lat) > 90 or abs(lon) > 180 or spread > MAX_SITE_SPREAD_DEG
        # Whole numbers may be degrees that lost their point, and a latitude up to 180 may be a longitude.
        if max(abs(lat), abs(lon)) > 180 and not all(n.is_integer() for n in lons + lats):
            self._geographic = False
            self._table.used["x"], self._table.used["y"] = self._table.used.pop("lon"), self._table.used.pop("lat")
            self._table.notes.remark(f"{listed(axes)} are too large for degrees, and are read as x and y in metres")
        elif implausible and min(axis.rank for axis in axes) >= 0:
            raise InvalidInputError(
                f"{listed(axes)} hold values such as {lons[0]:g}, {lats[0]:g}, which are not one site's degrees: "
                f"if they are metres, give --column x={axes[0].name} --column y={axes[1].name}"
            )
        return axes

    def _refuse_heights(self) -> None:
        for heading in self._table.unused():
            if heading.word in ("z", "posz") and not heading.role and len(set(self._table.sampled(heading))) > 1:
                raise InvalidInputError(
                    f"column {quoted(heading.text)} may be a floor or a height: "
                    f"give --column floor={heading.name} or --column ignore={heading.name}, "
                    f"or for equipment --column height={heading.name}"
                )

    def _tells_zones_apart(self, zone: Heading, role: str) -> bool:
        column = next((heading for heading in self._table.headings if heading.role == role), None)
        if column is None or self._axes:
            return False
        first_seen: dict[str, str] = {}
        for _, cells in self._table.rows(Notes()):
            name, where = cells[zone.index].strip(), cells[column.index].strip()
            if name and where and first_seen.setdefault(name.casefold(), where) != where:
                self._table.notes.remark(f"Several {role}s have a {quoted(name)}, so each zone's name gains its {role}")
                return True
        return False


def metres_per_unit(column: Heading) -> float:
    if column.unit not in METRES_PER_UNIT:
        raise UnsettledError(f"column {quoted(column.text)} is in {quoted(column.unit)}: convert it to metres")
    return METRES_PER_UNIT[column.unit]


def within_reach(x: float, y: float) -> tuple[float, float]:
    if max(abs(x), abs(y)) > MAX_COORDINATE_M:
        raise InvalidInputError(f"{x:g}, {y:g} is too far out to be metres: look for a lost decimal point")
    return x, y


def metres(column: Heading, cell: str, decimal_comma: bool) -> float:
    """The unit is the column's, unless the cell has its own."""
    scale = metres_per_unit(column)
    if (length := _LENGTH.fullmatch(cell[:MAX_NAME_LENGTH])) and length[2].lower() in METRES_PER_UNIT:
        cell, scale = length[1], METRES_PER_UNIT[length[2].lower()]
    return round(_number(column, cell, decimal_comma) * scale, 9)


def _number(column: Heading, cell: str, decimal_comma: bool) -> float:
    try:
        return values.number(cell, decimal_comma)
    except InvalidInputError as error:
        raise type(error)(f"column {quoted(column.text)}: {error}") from None
