"""Tells the shapes of table apart."""

from app.formats import values
from app.formats.notes import Notes, quoted
from app.formats.options import ImportOptions
from app.formats.source import Contents, Source
from app.formats.tables.capture_rows import read_capture_rows
from app.formats.tables.direction import log_columns, refuse_a_disguised_log
from app.formats.tables.headings import Heading
from app.formats.tables.range_columns import range_columns
from app.formats.tables.reading_rows import read_reading_rows
from app.formats.tables.scan_rows import level_columns, read_scan_rows
from app.formats.tables.sighting_rows import read_sighting_rows
from app.formats.tables.table import Table
from hereabouts.errors import InvalidInputError


def read_table(source: Source, options: ImportOptions, notes: Notes) -> Contents:
    table = Table(source, options, notes)
    ranges = range_columns(table)
    by_row = next((column for column in ranges if not column.anchor), None)
    ranges = [column for column in ranges if column.anchor]
    columns = level_columns(table)
    heard = [column for column in columns if column.role or column.names_transmitter or table.sampled(column)]
    lists_readings = by_row or (len(heard) <= 1 and not ranges) or (table.has("transmitter") and table.has("rssi"))
    if lists_readings:
        _find_level_column(table)
    if not (by_row or ranges) and (table.has("rssi") or len(heard) == 1) and (log := log_columns(table)):
        return read_sighting_rows(table, log, heard)
    if lists_readings:
        _find_reading_columns(table, heard)
        rssi = table.take("rssi") if table.has("transmitter") else None
        if (rssi or by_row) and (transmitter := table.take("transmitter")):
            if not by_row:
                refuse_a_disguised_log(table, transmitter)
            return read_reading_rows(table, transmitter, rssi, by_row)
    if not (heard or ranges) and (file := table.take("file")):
        return read_capture_rows(table, file)
    if len(heard) == 1 and not (ranges or heard[0].role or heard[0].names_transmitter):
        name = heard[0].name
        raise InvalidInputError(
            f"only column {quoted(name)} holds signal strengths: for a row a reading give --column rssi={name} "
            f"--column transmitter=NAME, or if it is one access point's, --column wifi={name}"
        )
    return read_scan_rows(table, columns if heard else [], ranges)


def _find_level_column(table: Table) -> None:
    for heading in table.headings:
        if heading.word == "level" and heading.rank >= 0 and any(map(values.holds_level, table.sampled(heading))):
            heading.role = "rssi"  # Android's word for it


def _find_reading_columns(table: Table, heard: list[Heading]) -> None:
    """Where the headings do not say which columns hold the addresses and the levels, the values may."""
    if not table.has("transmitter"):
        for heading in table.headings:
            if not heading.role and table.holds_addresses(heading):
                heading.role = "transmitter"
    if heard and not (heard[0].role or heard[0].names_transmitter or table.has("rssi")) and table.has("transmitter"):
        heard[0].role = "rssi"
    if table.has("rssi") and not table.has("transmitter"):
        for heading in [heading for heading in table.headings if heading.role == "ssid"][:1]:
            heading.role = "transmitter"
            table.notes.remark("With no column of addresses, access points that share a network name count as one")
