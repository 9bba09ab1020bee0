"""A scan that goes into the map, and the service's receipt for it."""

from typing import Annotated

from msgspec import Meta, Struct

from hereabouts.wire.fields import MAX_READINGS, Coordinate, Floor, Latitude, Longitude, Name, Radius, Time
from hereabouts.wire.scans import Scan


class Location(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """Where a scan was taken: `x` and `y` in metres, or `lat` and `lon`, or the name of a `zone`."""

    x: Coordinate | None = None
    y: Coordinate | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    floor: Floor | None = None
    accuracy_m: Radius | None = None
    zone: Name | None = None


# A mistyped `location` must not pass as an unlabelled scan, so unknown fields are refused.
class Report(Scan, forbid_unknown_fields=True, kw_only=True):
    """A scan for the map. Without a `location` it still shows which transmitters are alive."""

    location: Location | None = None
    time: Time | None = None
    id: Name | None = None
    device: Name | None = None
    offline: Annotated[
        list[str], Meta(max_length=MAX_READINGS, description="Fixed receivers that were not listening.")
    ] = []


class Remark(Struct):
    """What there is to say about the report at `index` of the request."""

    index: int
    detail: str


class Receipt(Struct, omit_defaults=True):
    """What became of a request's reports. The accepted ones are on disk."""

    accepted: int
    duplicates: int
    rejected: list[Remark]
    warnings: list[Remark] = []
