"""The columns that hold measured distances, such as `AP1 RTT(mm)`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from app.formats import values
from app.formats.notes import quoted
from app.formats.tables.headings import METRES_PER_UNIT, Heading, listed, read_heading
from app.formats.tables.places import metres, metres_per_unit
from app.formats.tables.table import Table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.levels import RANGE_LIMITS_M, is_range
from hereabouts.wire.scans import RangeReading

# Data sets write 100,000 mm where ranging failed, and loggers 0.
_NO_RANGE_M, _NO_RANGE_MARKS = 100.0, (0, 100_000)
# Ranges that are mostly shorter are in another unit than their heading says.
_SHORTEST_M = 0.1
_MEASURED = frozenset(["rtt", "range", "ranging", "ftm", "uwb", "twr"])
# Scanning apps also give a distance that they only guess from the level.
_DISTANCE = frozenset(["distance", "dist"])
_SPREAD = frozenset(["std", "stddev", "stdev", "sd", "dev", "deviation", "standard", "sigma", "accuracy"])
_LEVEL = frozenset(["rss", "rssi", "dbm", "signal", "level"])
_LENGTHS = METRES_PER_UNIT.keys() - {""}
_WORDS = "|".join(sorted({*_MEASURED, *_DISTANCE, *_SPREAD, *_LEVEL, *_LENGTHS, "in"}, key=len, reverse=True))
_LEADING = re.compile(rf"({_WORDS})(?:[ _.-]+|$)", re.IGNORECASE)
_TRAILING = re.compile(rf"(?:^|[ _.-]+)({_WORDS})$", re.IGNORECASE)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=(?:Std|Dev|Mm|Cm)(?![a-z]))")
_ANCHOR = re.compile(r"(anchor|an?|node|responder)\d+")


@dataclass
class RangeColumn:
    """`anchor` is empty in a table with a row for each reading."""

    anchor: str
    distance: Heading
    deviation: Heading | None = None
    decimal_comma: bool = False
    not_heard: float | None = None

    def read(self, anchor: str, cells: list[str], age_ms: float | None = None) -> RangeReading | None:
        distance_m = self._metres(self.distance, cells)
        if distance_m is None or not is_range(distance_m):
            return None
        accuracy_m = self._metres(self.deviation, cells) if self.deviation else None
        usable = accuracy_m and 0 < accuracy_m <= RANGE_LIMITS_M[1]
        return RangeReading(anchor, distance_m, accuracy_m if usable else None, age_ms)

    def _metres(self, column: Heading, cells: list[str]) -> float | None:
        if values.is_blank(cell := cells[column.index]):
            return None
        length_m = metres(column, cell, self.decimal_comma)
        return None if length_m in (0, _NO_RANGE_M) or self.is_mark(values.number_or_none(cell)) else length_m

    def is_mark(self, number: float | None) -> bool:
        return number is not None and number in (*_NO_RANGE_MARKS, self.not_heard)


def range_columns(table: Table) -> list[RangeColumn]:
    """Gives these columns a role, so that none is taken for levels. `AP1 RSS` beside them is then named `AP1`."""
    parsed = [(heading, *_parts(heading)) for heading in table.headings if heading.text]
    has_levels = any(values.holds_level(cell) for cells in table.sample for cell in cells)
    found = [
        (heading, stem, words)
        for heading, stem, words in parsed
        if heading.role == "range" or (not heading.role and _says_range(heading, stem, words, has_levels))
    ]
    long = table.has("transmitter") or any(
        not heading.role and table.holds_addresses(heading) for heading, *_ in parsed
    )
    if not long and len(found) == 1 and not (found[0][0].role or _names_anchor(found[0][1])):
        return []
    columns: dict[str, RangeColumn] = {}
    for heading, stem, words in sorted(found, key=lambda each: each[0].rank):
        if not (stem or long or heading.role):
            continue
        anchor = "" if long and not _names_anchor(stem) else values.transmitter(heading.address or stem or heading.name)
        if anchor in columns:
            if columns[anchor].distance.rank < heading.rank:
                continue
            twins = listed([columns[anchor].distance, heading])
            raise InvalidInputError(f"the columns {twins} are one anchor's range: give --column ignore=NAME for one")
        heading.role, heading.unit = "range", _unit(heading, words)
        columns[anchor] = RangeColumn(anchor, heading, not_heard=table.options.not_heard)
    for heading, stem, words in parsed if columns else ():
        if not heading.role:
            _pair_up(table, columns, heading, stem, words)
    _settle_numbers(table, list(columns.values()))
    return [columns[anchor] for anchor in sorted(columns)]


def headings_of(columns: Sequence[RangeColumn]) -> list[Heading]:
    return [heading for column in columns for heading in (column.distance, column.deviation) if heading]


def _parts(heading: Heading) -> tuple[str, set[str]]:
    """What is left of a heading without the words for a measure or a unit, and those words."""
    stem, words = _CAMEL_HUMP.sub(" ", heading.name), set[str]()
    while match := _TRAILING.search(stem):
        stem = stem[: match.start()]
        words.add(match[1].lower())
    while match := _LEADING.match(stem):
        stem = stem[match.end() :]
        words.add(match[1].lower())
    return stem, words


def _unit(heading: Heading, words: set[str]) -> str:
    return heading.unit or next(iter(words & _LENGTHS), "")


def _names_anchor(stem: str) -> bool:
    heading = read_heading(0, stem)
    return heading.names_transmitter or bool(_ANCHOR.fullmatch(heading.word))


def _says_range(heading: Heading, stem: str, words: set[str], has_levels: bool) -> bool:
    unit = _unit(heading, words)
    if words & (_SPREAD | _LEVEL) or unit in ("dbm", "db") or read_heading(0, stem).role:
        return False
    if words & _MEASURED:
        return unit in METRES_PER_UNIT or _names_anchor(stem)
    if words & _DISTANCE:
        return unit == "mm" or not has_levels
    return unit in _LENGTHS and _names_anchor(stem)


def _pair_up(table: Table, columns: dict[str, RangeColumn], heading: Heading, stem: str, words: set[str]) -> None:
    spelled = {anchor.casefold(): column for anchor, column in columns.items()}
    column = spelled.get(values.transmitter(heading.address) if heading.address else stem.casefold())
    if words & _LEVEL:
        if stem and not words & _SPREAD:
            heading.name = column.anchor if column else stem
            if column:
                heading.role = "ble" if table.options.bluetooth or heading.names_bluetooth else "wifi"
    elif column and words & _SPREAD and (stem or words & (_MEASURED | _DISTANCE)):
        heading.role, heading.unit = "range", _unit(heading, words) or column.distance.unit
        column.deviation = heading


def _settle_numbers(table: Table, columns: list[RangeColumn]) -> None:
    cells = [cell for heading in headings_of(columns) for cell in table.sampled(heading)]
    decimal_comma = table.options.decimal_comma or any(map(values.shows_decimal_comma, cells))
    for column in columns:
        column.decimal_comma, heading = decimal_comma, column.distance
        scale, numbers = metres_per_unit(heading), map(values.number_or_none, table.sampled(heading))
        telling = [abs(each) for each in numbers if each and not column.is_mark(each)]
        if telling and median(telling) * scale < _SHORTEST_M <= median(telling):
            raise InvalidInputError(
                f"column {quoted(heading.text)} holds values such as {median(telling):g}, which are too short for "
                f"{heading.unit}: correct its unit, or write no thousands separators"
            )
        if not heading.unit and telling and median(telling) > _NO_RANGE_M:
            raise InvalidInputError(
                f"column {quoted(heading.text)} holds values such as {median(telling):g}, which are no metres: "
                f"give its unit in the heading, as in {quoted(heading.text + ' (mm)')}"
            )
