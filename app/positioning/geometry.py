"""What a site's places mean: its grid, where it lies on the Earth, and its zones."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from app.positioning.origin import Origin
from app.positioning.zones import Zones
from hereabouts.errors import InvalidInputError
from hereabouts.wire.equipment import Equipment
from hereabouts.wire.reports import Location
from hereabouts.wire.sites import DEFAULT_RADIUS_M
from hereabouts.wire.walks import Anchor


class GivenLocation(Protocol):
    """A `Location`, or the row that stores one."""

    @property
    def x(self) -> float | None: ...
    @property
    def y(self) -> float | None: ...
    @property
    def lat(self) -> float | None: ...
    @property
    def lon(self) -> float | None: ...
    @property
    def floor(self) -> int | None: ...
    @property
    def accuracy_m(self) -> float | None: ...
    @property
    def zone(self) -> str | None: ...


class Place(NamedTuple):
    x: float | None
    y: float | None
    floor: int
    accuracy_m: float | None
    zone: str | None


@dataclass(frozen=True, slots=True)
class Geometry:
    cell_size_m: float
    origin: Origin | None = None
    radius_m: float = DEFAULT_RADIUS_M  # how far from the origin a latitude may lie
    zones: Zones = field(default_factory=Zones)
    equipment: tuple[Equipment, ...] = ()  # as it was given, with canonical ids

    def check(self, place: Location | Anchor) -> None:
        """Refuses a place that is incomplete, or that this site cannot put on its map."""
        if (place.x is None) != (place.y is None):
            raise InvalidInputError("the location needs both `x` and `y`")
        if (place.lat is None) != (place.lon is None):
            raise InvalidInputError("the location needs both `lat` and `lon`")
        if place.x is not None:
            return
        if place.lat is None or place.lon is None:
            if isinstance(place, Anchor) or place.zone is None:
                raise InvalidInputError("the location needs `x` and `y`, `lat` and `lon`, or (in a report) a `zone`")
        elif self.origin is None:
            raise InvalidInputError(
                "the site has no origin, so it cannot place a latitude: give `x` and `y`, or set its `origin`"
            )
        elif (distance_m := math.hypot(*self.origin.to_site(place.lat, place.lon))) > self.radius_m:
            raise InvalidInputError(
                f"the location is {distance_m:,.0f} m from the site's origin, beyond its `radius_m` of "
                f"{self.radius_m:,.0f}: check that `lat` and `lon` are not swapped"
            )

    def place_of(self, entry: Equipment) -> Place:
        """Where a piece of equipment hangs. In a drawn zone that is its middle, and `accuracy_m` its size."""
        return self.place(
            Location(x=entry.x, y=entry.y, lat=entry.lat, lon=entry.lon, floor=entry.floor, zone=entry.zone)
        )

    def place(self, given: GivenLocation) -> Place:
        """Where a report lies, by today's origin and zones."""
        x, y, zone = given.x, given.y, given.zone
        if x is None and given.lat is not None and given.lon is not None and self.origin:
            x, y = self.origin.to_site(given.lat, given.lon)
        elif x is None and zone is not None and (middle := self.zones.middle(zone)):
            return Place(*middle, zone)
        return Place(x, y, given.floor or 0, given.accuracy_m, zone)
