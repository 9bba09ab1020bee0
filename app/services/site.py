"""A site as the use cases need it: its settings, and what its reports' locations mean."""

import math
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection

from app.positioning.origin import Origin
from app.positioning.zones import Zones
from app.storage import layout
from app.storage.database import AnyRow
from app.storage.sites import SiteRow
from hereabouts.errors import InvalidInputError
from hereabouts.wire.reports import Location
from hereabouts.wire.sites import Pin, SiteSettings
from hereabouts.wire.walks import Anchor


@dataclass(frozen=True, slots=True)
class Site:
    pk: int
    id: str
    revision: int
    settings: SiteSettings
    origin: Origin | None
    zones: Zones
    pins: dict[str, Pin]
    active_version: int | None

    @classmethod
    def of(cls, connection: Connection, row: SiteRow) -> Self:
        origin = Origin.of(row.settings.origin)
        zones, pins = Zones(layout.zones_of(connection, row.pk)), layout.pins_of(connection, row.pk)
        return cls(row.pk, row.id, row.revision, row.settings, origin, zones, pins, row.active_version)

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
                f"site {self.id!r} has no origin, so it cannot place a latitude: give `x` and `y`, or set its `origin`"
            )
        elif (distance_m := math.hypot(*self.origin.to_site(place.lat, place.lon))) > self.settings.radius_m:
            raise InvalidInputError(
                f"the location is {distance_m:,.0f} m from the site's origin, beyond its `radius_m` of "
                f"{self.settings.radius_m:,.0f}: check that `lat` and `lon` are not swapped"
            )

    def place(self, given: AnyRow | Location) -> tuple[float | None, float | None, int, float | None, str | None]:
        """A stored report's x, y, floor, accuracy and zone, by today's origin and zones."""
        x, y, zone = given.x, given.y, given.zone
        if x is None and given.lat is not None and given.lon is not None and self.origin:
            x, y = self.origin.to_site(given.lat, given.lon)
        elif x is None and zone is not None and (middle := self.zones.middle(zone)):
            return *middle, zone
        return x, y, given.floor or 0, given.accuracy_m, zone
