"""A new position, on its way to the ledger."""

from typing import NamedTuple

from msgspec.structs import replace

from app.positioning.tracking.filtering import Sample
from hereabouts.wire.positions import DevicePosition
from hereabouts.wire.scans import Scan

# A clock that was never set starts in 1970 or in 2000. This is 2010.
_EARLIEST_TRUE_S = 1_262_304_000
_NO_SCAN = Scan()


class Note(NamedTuple):
    listed_name: str
    key_id: str
    tag_pk: int | None
    seen_s: float
    position: DevicePosition
    sample: Sample | None

    @property
    def time_s(self) -> float:
        """When it was measured, or when it arrived if its own time cannot be true."""
        stated_s = self.position.time.timestamp()
        return stated_s if _EARLIEST_TRUE_S <= stated_s <= self.seen_s else self.seen_s


def without_scan(position: DevicePosition) -> DevicePosition:
    return replace(position, cells=[], scan=_NO_SCAN)
