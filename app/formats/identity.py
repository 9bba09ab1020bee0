"""Ids that depend on what a file says, and not on its name or spelling."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from hereabouts.wire.reports import Report
from hereabouts.wire.walks import Walk

# 96 bits: no two of a billion scans are likely to collide.
_DIGEST_BYTES = 12


def identified(items: Iterable[Report | Walk]) -> Iterator[Report | Walk]:
    """Give each item without an id the hash of its content and the number of equal items before it."""
    # Digests lie end to end in buckets, at an eighth of the memory of a set.
    seen: defaultdict[bytes, bytearray] = defaultdict(bytearray)
    repeats: Counter[bytes] = Counter()
    for item in items:
        if item.id is None:
            digest = hashlib.sha256(msgspec.msgpack.encode(item)).digest()[:_DIGEST_BYTES]
            bucket = seen[digest[:2]]
            if digest in bucket:
                repeats[digest] += 1
            else:
                bucket += digest
            item.id = f"{digest.hex()}-{repeats[digest]}"
        yield item
