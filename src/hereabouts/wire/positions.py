"""The question "where am I?", and its answer."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hereabouts.wire.fields import MAX_BURST, Name, Time
from hereabouts.wire.scans import Scan
from hereabouts.wire.walks import Imu

EventKind = Literal["position", "enter", "leave", "away", "back", "erased"]


class Query(Scan, kw_only=True):
    """A scan, or several `scans` from one spot. With a `device`, the answer also uses that device's past."""

    scans: Annotated[list[Scan], Meta(max_length=MAX_BURST)] = []
    device: Name | None = None
    time: Time | None = None
    imu: Annotated[Imu, Meta(description="Rows since the previous scan. `t` is at most 0.")] | None = None


class LikelyCell(Struct, omit_defaults=True, gc=False):
    """A cell and its probability. A zone that is known only by name has no coordinates."""

    probability: float
    x: float | None = None
    y: float | None = None
    floor: int | None = None
    zone: str | None = None


class Position(Struct, omit_defaults=True, kw_only=True):
    """The probability-weighted mean of one floor's cells. `accuracy_m` holds the truth 68% of the time."""

    x: float | None = None
    y: float | None = None
    floor: int | None = None
    accuracy_m: float | None = None
    lat: float | None = None
    lon: float | None = None
    zone: str | None = None
    cells: list[LikelyCell]
    model: int


class DevicePosition(Position, kw_only=True):
    """A tracked device's last answer, and the fresh signal strengths and ranges that it came from."""

    device: str
    time: Time
    scan: Scan
    reported_zone: Annotated[str | None, Meta(description="Where a FIND3 client was learning with it.")] = None


class Event(Struct, omit_defaults=True):
    """A tracked device was located, entered or left `zone`, fell silent, is here again or anew, or was erased."""

    kind: EventKind
    site: str
    position: DevicePosition
    zone: str | None = None
