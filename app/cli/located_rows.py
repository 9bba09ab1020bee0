"""Asks a service about each row of a file, and pairs each with its position or the reason why it has none."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from msgspec import Struct

from app.formats.row_notes import FileRow
from hereabouts import Client
from hereabouts.errors import InvalidInputError, NotFoundError, RateLimitedError, TooLargeError
from hereabouts.wire.batching import batches
from hereabouts.wire.positions import Position
from hereabouts.wire.reports import Report
from hereabouts.wire.scans import Scan
from hereabouts.wire.walks import Walk

_Answer = TypeVar("_Answer")


class Label(Struct, omit_defaults=True):
    """Which scan an answer is about."""

    id: str | None
    file: str = ""
    line: int | None = None
    t: float | None = None  # seconds into a walk


class Miss(Struct):
    reason: str


def located_rows(
    client: Client, site: str, rows: Iterable[FileRow], top: int
) -> Iterator[tuple[Label, Position | Miss]]:
    """In the order of `rows`. A walk gives an answer for each of its scans."""
    waiting: deque[tuple[Label, Miss | None]] = deque()  # None stands for the service's next answer

    def questions() -> Iterator[Report]:
        for row in rows:
            if row.item is None:
                waiting.append((Label(row.id, row.file, row.line), Miss(row.reason or "")))
                continue
            for t, scan in [(s.t, s) for s in row.item.scans] if isinstance(row.item, Walk) else [(None, row.item)]:
                waiting.append((Label(row.id, row.file, row.line, t), None))
                # Only the readings: with its device, the scan would be tracked.
                yield Report(wifi=scan.wifi, ble=scan.ble, csi=scan.csi, ranges=scan.ranges)

    def unread() -> Iterator[tuple[Label, Miss]]:
        while waiting and (miss := waiting[0][1]):
            yield waiting.popleft()[0], miss

    for batch in batches(questions()):
        assert isinstance(batch, list)
        for answer in _answers(client, site, batch, top):
            yield from unread()
            yield waiting.popleft()[0], answer
    yield from unread()


def _answers(client: Client, site: str, scans: list[Report], top: int) -> Iterator[Position | Miss]:
    try:
        positions = _patiently(lambda: client.locate_batch(site, scans, top))
    except (InvalidInputError, TooLargeError):  # one scan can have its whole batch refused
        positions = [None] * len(scans)
    for scan, position in zip(scans, positions, strict=True):
        yield position or _alone(client, site, scan, top)


def _alone(client: Client, site: str, scan: Scan, top: int) -> Position | Miss:
    """Only a scan that is asked alone is told why it has no answer."""
    try:
        return _patiently(lambda: client.locate(site, scan, top))
    except (InvalidInputError, NotFoundError, TooLargeError) as error:
        return Miss(str(error))


def _patiently(ask: Callable[[], _Answer]) -> _Answer:
    """A file of misses takes a request for each, which may be more than a key is allowed in a minute."""
    while True:
        try:
            return ask()
        except RateLimitedError as error:
            time.sleep(max(error.retry_after_s, 1))
