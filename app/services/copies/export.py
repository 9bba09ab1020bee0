"""A site's measurements, in the form in which they can be sent again."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from app.services.copies.frames import frame_of
from app.services.site import Site
from app.storage import reports, walks
from app.storage.database import AnyRow, Database
from app.storage.scan_blobs import PackedChannel, unpack_scan
from hereabouts.wire.fields import MAX_BODY_BYTES, MAX_JSON_VALUES, MAX_NAME_LENGTH
from hereabouts.wire.reports import Report
from hereabouts.wire.sites import FrameLine

_CHUNK_BYTES = 256 * 2**10
# A number takes up to 25 bytes.
_NUMBERS_THAT_ALWAYS_FIT = MAX_BODY_BYTES // 32


def report_lines(database: Database, site: Site) -> Iterator[bytes]:
    return lines(_reports(database, site))


def walk_lines(database: Database, site: Site) -> Iterator[bytes]:
    return lines(walks.recordings(database, site.pk))


def site_lines(database: Database, site: Site) -> Iterator[bytes]:
    frame = frame_of(database, site)
    heading = [FrameLine(frame)] if frame.origin or frame.zones or frame.equipment or frame.tags else []
    yield from lines(chain(heading, _reports(database, site), walks.recordings(database, site.pk)))


def _reports(database: Database, site: Site) -> Iterator[Report]:
    return chain.from_iterable(map(as_sent, reports.stream(database, site.pk)))


def as_sent(row: AnyRow) -> Iterator[Report]:
    """One report, or several if it would not fit a request."""
    scan = unpack_scan(row.scan)
    report = Report(
        wifi=scan.wifi,
        ble=scan.ble,
        csi=[packed.entry() for packed in scan.csi],
        ranges=scan.ranges,
        offline=scan.offline,
        location=reports.location_of(row),
        time=row.time,
        id=row.id,
        device=row.device or None,
    )
    numbers = sum(math.prod(packed.shape) for packed in scan.csi)
    if numbers <= _NUMBERS_THAT_ALWAYS_FIT or _fits_a_request(report, numbers):
        yield report
    else:
        yield from _parts(report, scan.csi, math.ceil(numbers / _NUMBERS_THAT_ALWAYS_FIT))


def _fits_a_request(report: Report, numbers: int) -> bool:
    return numbers < 0.9 * MAX_JSON_VALUES and len(msgspec.json.encode([report])) < MAX_BODY_BYTES


def _parts(report: Report, channels: list[PackedChannel], count: int) -> Iterator[Report]:
    """A long capture, spelled out in numbers, outgrows a request. So its packets go in `count` runs."""
    for part in range(count):
        runs = [(each, slice(each.shape[1] * part // count, each.shape[1] * (part + 1) // count)) for each in channels]
        csi = [packed.entry(run) for packed, run in runs if run.stop > run.start]
        yield msgspec.structs.replace(report, csi=csi, id=f"{part + 1}/{count} {report.id}"[:MAX_NAME_LENGTH])


def lines(items: Iterable[msgspec.Struct]) -> Iterator[bytes]:
    encoder, chunk = msgspec.json.Encoder(), bytearray()
    for item in items:
        encoder.encode_into(item, chunk, -1)
        chunk += b"\n"
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)
