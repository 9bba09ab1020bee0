"""Fixed hardware whose place is known."""

from typing import Annotated

from msgspec import Meta, Struct

from hereabouts.wire.fields import Coordinate, Floor, Latitude, Longitude, Name


class Equipment(Struct, omit_defaults=True, kw_only=True, forbid_unknown_fields=True):
    """An access point's address, a beacon or a ranging anchor. It has `x` and `y`, `lat` and `lon`, or a `zone`."""

    id: str
    x: Coordinate | None = None
    y: Coordinate | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    floor: Floor | None = None
    zone: Name | None = None
    height_m: Annotated[float, Meta(ge=0, le=100, description="Above its floor.")] | None = None
