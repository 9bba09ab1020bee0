"""A recording from a carried phone, and the track that the service makes of it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from hereabouts.wire.fields import Coordinate, Floor, Latitude, Longitude, Name, Radius, Seconds, Time
from hereabouts.wire.scans import Scan

MAX_SENSOR_ROWS = 1_000_000
MAX_WALK_EVENTS = 20_000

_Axis = Annotated[float, Meta(ge=-1e5, le=1e5)]
SensorRow = tuple[Seconds, _Axis, _Axis, _Axis]
SensorRows = Annotated[list[SensorRow], Meta(max_length=MAX_SENSOR_ROWS)]
_RotationRow = Annotated[tuple[Seconds, ...], Meta(min_length=4, max_length=6)]


class Imu(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Each row is `[t, x, y, z]`, with the values that Android's SensorEvent gives.

    The rotation vector's may go on with Android's fourth and fifth value, of which only the fourth's sign is kept.
    """

    accelerometer: SensorRows = []
    gyroscope: SensorRows = []
    magnetometer: SensorRows = []
    rotation_vector: Annotated[Sequence[_RotationRow], Meta(max_length=MAX_SENSOR_ROWS)] = []

    def __post_init__(self) -> None:
        if max(map(len, self.rotation_vector), default=0) > 4:
            self.rotation_vector = [_without_scalar(*row) for row in self.rotation_vector]


def _without_scalar(t: float, x: float, y: float, z: float, w: float = 0.0, _accuracy: float = 0.0) -> SensorRow:
    """Three values stand for the quaternion whose w is positive. Its negative is the same rotation."""
    return (t, -x, -y, -z) if w < 0 else (t, x, y, z)


class GnssFix(Struct, omit_defaults=True):
    """A satellite fix, with the accuracy that the receiver claims for it."""

    t: Seconds
    lat: Latitude
    lon: Longitude
    accuracy_m: Radius | None = None
    satellites: Annotated[int, Meta(ge=0, le=1_000)] | None = None


class Anchor(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """A moment at which the walker's place is known, as `x` and `y` or as `lat` and `lon`."""

    t: Seconds
    x: Coordinate | None = None
    y: Coordinate | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    floor: Floor | None = None
    accuracy_m: Radius = 1.0


class TimedScan(Scan, forbid_unknown_fields=True, kw_only=True):
    """A scan taken during a walk."""

    t: Seconds


class Walk(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """What a carried phone sensed, for the service to place. Each `t` counts seconds from `start`."""

    id: Name | None = None
    device: Name | None = None
    start: Time | None = None
    floor: Floor | None = None
    imu: Imu = field(default_factory=Imu)
    gnss: Annotated[list[GnssFix], Meta(max_length=MAX_WALK_EVENTS)] = []
    anchors: Annotated[list[Anchor], Meta(max_length=MAX_WALK_EVENTS)] = []
    scans: Annotated[list[TimedScan], Meta(max_length=MAX_WALK_EVENTS)] = []


class TrackPoint(Struct, gc=False):
    t: float
    x: float
    y: float
    floor: int
    accuracy_m: float


class PlacedWalk(Struct, kw_only=True):
    """What the service made of a walk."""

    id: str
    device: str | None
    start: Time
    status: Literal["waiting", "placed", "unplaced"]
    detail: str
    track: list[TrackPoint]
    gnss_accepted: int
    gnss_rejected: int
    gnss_rejections: Annotated[dict[str, int], Meta(description="How many fixes were dropped for each reason.")]
