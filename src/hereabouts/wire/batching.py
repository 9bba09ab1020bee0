"""Groups what a file holds into requests."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec

from hereabouts.wire.fields import MAX_BATCH
from hereabouts.wire.reports import Report
from hereabouts.wire.walks import Walk

_BATCH_BYTES = 2 * 2**20

_Report = TypeVar("_Report", Report, msgspec.Raw)


def batches(items: Iterable[_Report | Walk]) -> Iterator[list[_Report] | Walk]:
    """A walk goes alone, and so does a report that is large."""
    batch: list[_Report] = []
    batch_bytes = 0
    for item in items:
        if isinstance(item, Walk):
            yield item
            continue
        size = len(msgspec.json.encode(item))
        if batch and (len(batch) == MAX_BATCH or batch_bytes + size > _BATCH_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(item)
        batch_bytes += size
    if batch:
        yield batch
