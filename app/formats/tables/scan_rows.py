"""A table with a row for each scan and a column for each transmitter, as in UJIIndoorLoc."""

import re
from collections.abc import Iterator
from operator import itemgetter

from app.formats import values
from app.formats.notes import quoted
from app.formats.source import Contents
from app.formats.tables.circumstances import CircumstanceReader
from app.formats.tables.headings import Heading, listed
from app.formats.tables.levels import Levels
from app.formats.tables.range_columns import RangeColumn, headings_of
from app.formats.tables.table import Table
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Report
from hereabouts.wire.scans import BleReading, RangeReading, WifiReading

# Under a heading that says nothing, this share of the cells must be levels. The rest may be typing errors.
MIN_LEVEL_SHARE = 0.75

# Other things that phones log, whose values can pass for dBm.
_OTHER_MEASURES = re.compile(
    r"(acc|gyr|mag|geomag|grav|rot|ori)[a-z]*[xyz]|temp(erature)?|yaw|pitch|roll|heading|azimuth|bearing|angle"
    r"|orientation|noise|(tx|measured)power|rssiat1m|alt(itude)?|height|z|(space|user)(id)?|relativeposition|id|index"
    r"|[abgm][xyz]"
)
_STATISTIC = re.compile(r"(?<![a-z])(avg|average|mean|median|min|max|std)(?![a-z])", re.IGNORECASE)


def level_columns(table: Table) -> list[Heading]:
    columns = [heading for heading in table.headings if heading.text and _holds_levels(table, heading)]
    measured = [column for column in columns if column.role or column.address or not _STATISTIC.search(column.name)]
    # Beside the levels themselves, a mean or a maximum only sums them up.
    return measured or columns


def read_scan_rows(table: Table, columns: list[Heading], ranges: list[RangeColumn]) -> Contents:
    circumstances = CircumstanceReader(table)
    if not (columns or ranges):
        raise InvalidInputError(
            f"none of the columns {listed(table.headings)} holds signal strengths: give each access point a column "
            "of dBm, or for a row a reading give --column transmitter=NAME --column rssi=NAME"
        )
    if paired := [column for column in columns if table.holds_addresses(column)]:
        raise InvalidInputError(
            f"column {listed(paired[:1])} holds addresses, so a column is not one transmitter: "
            "write a row a reading, under the headings scan, bssid and rssi"
        )
    named: dict[str, Heading] = {}
    for column in columns:
        twin = named.setdefault(values.transmitter(column.address or column.name), column)
        if twin is not column:
            raise InvalidInputError(f"the columns {listed([twin, column])} are one transmitter: remove one")
    beacons = {name for name, column in named.items() if _is_beacon(table, column)}
    ranged = [column.distance for column in ranges]
    shape = f"a row a scan and a column a transmitter ({listed(columns or ranged, 3)})"
    if beacons:
        shape += f", {len(beacons):,} of them Bluetooth"
    if ranges:
        shape += f", with ranges to {len(ranges):,} ({listed(ranged, 3)})"
    description = circumstances.describe(shape, columns + headings_of(ranges))
    return Contents(
        description, _reports(table, circumstances, named, beacons, table.levels(columns), ranges), by_row=True
    )


def _reports(
    table: Table,
    circumstances: CircumstanceReader,
    named: dict[str, Heading],
    beacons: set[str],
    levels: Levels,
    ranges: list[RangeColumn],
) -> Iterator[Report]:
    names = sorted(named)  # so that the order of the columns does not change a report's id
    pick = itemgetter(*(named[name].index for name in names), 0, 0)  # with one index it would not give a tuple
    for line, cells, (location, time, device) in circumstances.rows(table.scan_rows(), table.notes):
        heard = list(levels.heard(line, names, pick(cells)[:-2]))
        ranged = list(_ranges(table, ranges, line, cells))
        if not (heard or ranged):
            table.notes.leave_out("Rows left out", "nothing was heard", line)
            continue
        wifi = [WifiReading(name, dbm) for name, dbm in heard if name not in beacons]
        ble = [BleReading(name, dbm) for name, dbm in heard if name in beacons]
        yield Report(wifi=wifi, ble=ble, ranges=ranged, location=location, time=time, device=device)


def _ranges(table: Table, columns: list[RangeColumn], line: int, cells: list[str]) -> Iterator[RangeReading]:
    for column in columns:
        try:
            if reading := column.read(column.anchor, cells):
                yield reading
        except InvalidInputError as error:
            table.notes.skip_reading(line, type(error)(f"the range to {quoted(column.anchor)} only: {error}"))


def _holds_levels(table: Table, column: Heading) -> bool:
    if column.role:
        return column.role in ("wifi", "ble")
    if column.names_transmitter:
        return True
    if _OTHER_MEASURES.fullmatch(column.word) or not column.name[:1].isalnum():
        return False
    numbers = [values.number_or_none(values.without_dbm(cell)) for cell in table.sampled(column)]
    telling = [dbm for dbm in numbers if dbm is None or dbm not in (*values.NOT_HEARD_MARKS, table.options.not_heard)]
    if column.unit == "dbm":  # then they may lack their sign
        telling = [dbm and -abs(dbm) for dbm in telling]
    # A column that is silent throughout the sample may be a transmitter that is heard further down.
    return sum(dbm is not None and dbm <= values.LOUDEST_DBM for dbm in telling) >= MIN_LEVEL_SHARE * len(telling)


def _is_beacon(table: Table, column: Heading) -> bool:
    return column.role == "ble" if column.role else table.options.bluetooth or column.names_bluetooth
