"""A map file as zones and outlines in a site's x and y."""

from collections import defaultdict
from typing import NamedTuple

import shapely

from app.formats.maps.areas import areas_in
from app.formats.maps.features import read_features
from app.formats.maps.frames import place
from app.formats.maps.options import MapOptions
from app.formats.maps.shapes import Shapes
from app.formats.notes import Notes
from hereabouts.errors import InvalidInputError, TooLargeError
from hereabouts.wire.sites import MAX_ZONES, GeoOrigin, Outline, Zone

# Fifty for each zone that a site may have. A shape counts once for each of its floors.
MAX_CORNERS = 500_000


class Drawing(NamedTuple):
    zones: list[Zone]  # several may have one name
    outlines: dict[int, Outline]
    origin: GeoOrigin | None

    @property
    def floors(self) -> set[int]:
        return {zone.floor for zone in self.zones} | set(self.outlines)


def read_map(data: bytes, options: MapOptions, origin: GeoOrigin | None, radius_m: float, notes: Notes) -> Drawing:
    areas = areas_in(read_features(data, options.encoding), options, notes)
    if not areas:
        raise InvalidInputError("--skip leaves nothing to import")
    if sum(len(area.floors) * len(area.feature.polygons) for area in areas if area.name) > MAX_ZONES:
        raise TooLargeError(f"the map has over {MAX_ZONES:,} zones, which is all that a site may have: skip some")
    if sum(len(area.floors) * shapely.get_num_coordinates(area.feature.polygons).sum() for area in areas) > MAX_CORNERS:
        raise TooLargeError(f"the map has over {MAX_CORNERS:,} corners: import it a floor at a time")
    placed = place([area.feature for area in areas], options.units, origin, radius_m, notes)
    shapes, zones = Shapes(notes), []
    grounds: defaultdict[int, list[shapely.Polygon]] = defaultdict(list)
    for area, polygons in zip(areas, placed.polygons, strict=True):
        with area.feature.blamed():
            parts = shapes.sound(polygons)
            if not parts:
                notes.count("Shapes left out because they have no area")
            elif area.name is None:
                for floor in area.floors:
                    grounds[floor] += parts
            else:
                rings = [shapes.zone(part) for part in parts]
                zones += [Zone(name=area.name, floor=floor, polygon=ring) for floor in area.floors for ring in rings]
    if not (zones or grounds):
        raise InvalidInputError("no shape has an area: check --units")
    return Drawing(zones, {floor: shapes.outline(parts) for floor, parts in sorted(grounds.items())}, placed.origin)
