"""Reports, walks and FIND3 scans in JSON: one to a line, in an array, or alone."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC
from itertools import chain, islice
from operator import attrgetter
from typing import TypeVar

import msgspec

from app.formats import values
from app.formats.find3 import Find3Scan
from app.formats.json_limits import within_limits
from app.formats.notes import Notes
from app.formats.source import Contents, Source
from app.formats.zone_twins import tell_apart, with_zones_renamed
from hereabouts.errors import InvalidInputError, TooLargeError
from hereabouts.wire.faults import field_fault
from hereabouts.wire.fields import MAX_BODY_BYTES
from hereabouts.wire.reports import Report
from hereabouts.wire.sites import FrameLine
from hereabouts.wire.transmitters import canonical_id
from hereabouts.wire.walks import Walk

_WALK_FIELDS = frozenset(Walk.__struct_fields__) - frozenset(Report.__struct_fields__) - {"floor"}
# Lines that people put around JSON: comments, and the fence of a copied code block.
_ASIDES = ("//", "#", "```")
_FRAME = re.compile(r'\s*\{\s*"frame"')
_OPENING = re.compile(r"\{\s*[\"}]|\[\s*[{\]]")
# An array, or an object that does not close on its own line.
_DOCUMENT = re.compile(r"\[|\{[ \t]*\n|\{[^\n]*[,\[{][ \t]*\n[ \t]+\S")

_Shape = TypeVar("_Shape")


def is_json(source: Source) -> bool:
    return bool(_OPENING.match(_opening(source)))


def read_json(source: Source, notes: Notes) -> Contents:
    if ".track." in source.name.lower() and ".jsons" in source.name.lower():
        raise InvalidInputError("FIND3's track files are not part of the map: import the *.learn.*.jsons file")
    layout, records = "one record a line", _lines(source)
    if _DOCUMENT.match(_opening(source)):
        layout, records = "one document", _document(source)
    kind = "FIND3 scans, with rooms as zones" if re.search(r'"s"\s*:\s*\{', source.opening) else "Reports and walks"
    first, frame = list(islice(records, 1)), None
    if first and _FRAME.match(first[0][1]):
        try:
            frame = decoded(first.pop()[1], FrameLine).frame
        except (msgspec.DecodeError, InvalidInputError, RecursionError) as error:
            raise InvalidInputError(f"the line with the site's origin and zones is damaged: {error}") from None
    items = _items(chain(first, records), notes)
    if frame and (renamed := tell_apart(frame)):
        notes.count("zones given a number because another has the same name but for case or spacing", 1)
        items = with_zones_renamed(items, renamed)
    return Contents(f"{kind}, in JSON with {layout}", items, frame, by_row=True)


def _opening(source: Source) -> str:
    return "\n".join(line for line in source.opening.split("\n") if not line.startswith(_ASIDES)).lstrip()


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(source.lines(MAX_BODY_BYTES), 1):
        if not line.isspace() and not line.startswith(_ASIDES):
            yield number, line.lstrip("\ufeff")  # files that were joined keep their marks


def _document(source: Source) -> Iterator[tuple[int, str]]:
    source.read(MAX_BODY_BYTES, "write one record a line, which has no limit")
    text = "".join("\n" if line.startswith(_ASIDES) else line for line in source.lines(MAX_BODY_BYTES))
    try:
        if text.lstrip().startswith("["):
            records = msgspec.json.decode(within_limits(text), type=list[msgspec.Raw])
        else:
            records = [msgspec.json.decode(text, type=msgspec.Raw)]
    except (msgspec.DecodeError, RecursionError) as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        line = text.encode()[: int(byte[1]) if byte else None].count(b"\n") + 1
        raise InvalidInputError(f"line {line}: {error}") from None
    line, position = 1, 0
    for raw in records:
        record = bytes(raw).decode()
        start = text.index(record, position)
        line += text.count("\n", position, start)
        yield line, record
        line, position = line + record.count("\n"), start + len(record)


def _items(records: Iterable[tuple[int, str]], notes: Notes) -> Iterator[Report | Walk]:
    for line, record in records:
        notes.begin_row(line)
        notes.rows_read += 1
        try:
            fields = decoded(within_limits(record), dict[str, msgspec.Raw])
            notes.begin_row(line, _given_id(fields))
            if not _WALK_FIELDS.isdisjoint(fields):
                yield decoded(record, Walk)
            elif "s" not in fields:
                yield _tidied(decoded(record, Report, strict=False))
            elif (scan := decoded(record, Find3Scan, strict=False)).location:
                yield _tidied(scan.to_report())
            else:
                notes.leave_out("FIND3 scans left out", "they name no room", line)
        except (msgspec.DecodeError, InvalidInputError, TooLargeError, OverflowError, RecursionError) as error:
            notes.skip(line, error)


def decoded(record: str | msgspec.Raw, shape: type[_Shape], strict: bool = True) -> _Shape:
    try:
        return msgspec.json.decode(record, type=shape, strict=strict)
    except msgspec.ValidationError as error:
        raise InvalidInputError(field_fault(error, shape, "a record")) from None


def _given_id(fields: dict[str, msgspec.Raw]) -> str | None:
    """Read apart from the record, so that one which is refused can still be named."""
    given = msgspec.json.decode(fields["id"]) if "id" in fields else None
    return str(given) if isinstance(given, str | int) else None


def _tidied(report: Report) -> Report:
    if not (report.wifi or report.ble or report.csi or report.ranges):
        raise InvalidInputError("the scan has no readings: give `wifi`, `ble`, `csi` or `ranges`")
    if place := report.location:
        if (place.x is None) != (place.y is None) or (place.lat is None) != (place.lon is None):
            raise InvalidInputError("the location has one coordinate: give `x` and `y`, or `lat` and `lon`")
        if place.zone and (report.id is None or "\ufffd" in place.zone):
            place.zone = values.name(place.zone)
    if report.id is None:
        # The id will come from the content, so that needs one spelling.
        for reading in report.wifi:
            reading.bssid = canonical_id(reading.bssid)
            if isinstance(reading.rssi, float):  # most are not, and are spared a call
                reading.rssi = values.whole_if_possible(reading.rssi)
        for beacon in report.ble:
            beacon.id, beacon.rssi = canonical_id(beacon.id), values.whole_if_possible(beacon.rssi)
        for ranged in report.ranges:
            ranged.id = canonical_id(ranged.id)
        report.ranges.sort(key=attrgetter("id"))
        report.wifi.sort(key=attrgetter("bssid"))
        report.ble.sort(key=attrgetter("id"))
        report.time = report.time and report.time.astimezone(UTC)
        report.device = report.device and values.name(report.device)
    return report
