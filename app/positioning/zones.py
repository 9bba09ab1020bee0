"""Named polygons."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import shapely

from hereabouts.errors import InvalidInputError
from hereabouts.wire.sites import Zone


class Disc(NamedTuple):
    x: float
    y: float
    floor: int
    radius_m: float


class Zones:
    """A site's zones that have a shape. Where they overlap, the smallest wins."""

    def __init__(self, zones: Iterable[Zone] = ()) -> None:
        shaped = [(zone, shapely.Polygon(zone.polygon)) for zone in zones if zone.polygon]
        shaped.sort(key=lambda pair: (pair[1].area, pair[0].name))
        self._shapes = {zone.name: (zone.floor, polygon) for zone, polygon in shaped}
        self._floors = {}
        for floor in {zone.floor for zone, _ in shaped}:
            names = [zone.name for zone, _ in shaped if zone.floor == floor]
            self._floors[floor] = names, shapely.STRtree([self._shapes[name][1] for name in names])

    def __bool__(self) -> bool:
        return bool(self._shapes)

    def at(self, x: float, y: float, floor: int) -> str | None:
        if floor not in self._floors:
            return None
        names, tree = self._floors[floor]
        around = tree.query(shapely.points(x, y), "intersects").tolist()
        return names[min(around)] if around else None

    def at_each(self, places: Sequence[tuple[float, float]], floor: int) -> list[str | None]:
        """Several cost about as much as one."""
        found: list[str | None] = [None] * len(places)
        if places and floor in self._floors:
            names, tree = self._floors[floor]
            for place, zone in sorted(tree.query(shapely.points(places), "intersects").T.tolist(), reverse=True):
                found[place] = names[zone]
        return found

    def depth_m(self, name: str, x: float, y: float, floor: int) -> float:
        """How far inside a zone a point lies. It is negative outside, and -inf on another floor."""
        zone_floor, polygon = self._shapes.get(name, (None, None))
        if polygon is None or zone_floor != floor:
            return -math.inf
        distance = polygon.exterior.distance(shapely.Point(x, y))
        return distance if shapely.intersects_xy(polygon, x, y) else -distance

    def middle(self, name: str) -> Disc | None:
        """The best guess for someone who said only that they were in this zone."""
        if name not in self._shapes:
            return None
        floor, polygon = self._shapes[name]
        point = polygon.centroid if polygon.contains(polygon.centroid) else polygon.representative_point()
        # The disc that covers 68% of the area.
        return Disc(point.x, point.y, floor, math.sqrt(0.68 * polygon.area / math.pi))


def check_shape(zone: Zone) -> None:
    if zone.polygon and not shapely.Polygon(zone.polygon).is_valid:
        raise InvalidInputError("the polygon crosses itself or has no area: list its corners in order around the zone")


def same_shape(one: Zone, other: Zone) -> bool:
    """Two that are only names have the same, whatever their floors."""
    return one.polygon == other.polygon and (one.floor == other.floor or not one.polygon)
