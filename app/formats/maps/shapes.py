"""Makes the polygons that people draw into those that a site keeps. All is in metres."""

import numpy as np
import shapely

from app.formats.maps.frames import Polygons
from app.formats.notes import Notes
from hereabouts.errors import InvalidInputError
from hereabouts.wire.sites import MAX_OUTLINE_CORNERS, MAX_ZONE_CORNERS, Outline, Ring

# Corners are kept to the millimetre.
_GRID_M = 0.001
_DIGITS = 3
# Anything smaller is a slip of the mouse, or what is left of mending one.
_SLIVER_M2 = 0.01
# A smaller hole is a pillar or a shaft. A position that falls there is in the room around it.
_COURTYARD_M2 = 4.0
_CUT_M = 0.01
_CORNERS_OF_A_CUT = 6
# Mending takes time by the pairs of edges that cross. This allows for one shape of 500 corners, or 100 of 50.
_MAX_MENDED_EDGE_PAIRS = 250_000
# What is drawn with too many corners may move this far, which is well below any position's error.
_TOLERANCES_M = (0.01, 0.03, 0.1, 0.3)


class Shapes:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._edge_pairs = 0

    def sound(self, polygons: Polygons) -> list[shapely.Polygon]:
        """A feature's separate, valid parts."""
        for polygon in polygons[~shapely.is_valid(polygons)]:
            self._edge_pairs += int(shapely.get_num_coordinates(polygon)) ** 2
            if self._edge_pairs > _MAX_MENDED_EDGE_PAIRS:
                raise InvalidInputError("too many edges cross to be mended here: use QGIS's Fix Geometries")
            self._notes.count("Shapes that crossed themselves, and were mended")
        return _parts(shapely.union_all(shapely.make_valid(polygons, method="structure"), grid_size=_GRID_M))

    def zone(self, part: shapely.Polygon) -> Ring:
        """A zone is one ring, so each courtyard is joined to the outside by a cut."""
        courtyards = [hole for hole in part.interiors if shapely.Polygon(hole).area >= _COURTYARD_M2]
        spare = _CORNERS_OF_A_CUT * len(courtyards)
        shape = self._simplified(shapely.Polygon(part.exterior, courtyards), MAX_ZONE_CORNERS, spare)
        if courtyards:
            self._notes.count("Zones with holes, which a cut of 1 cm now joins to the outside")
            shape = max(_parts(shapely.difference(shape, _cuts(shape), grid_size=_GRID_M)), key=shapely.area)
        return _ring(shapely.get_exterior_ring(shape))

    def outline(self, parts: list[shapely.Polygon]) -> Outline:
        whole = self._simplified(shapely.union_all(parts, grid_size=_GRID_M), MAX_OUTLINE_CORNERS)
        return [[_ring(ring) for ring in shapely.get_rings(part)] for part in _parts(whole)]

    def _simplified(self, shape: shapely.Geometry, max_corners: int, spare: int = 0) -> shapely.Geometry:
        if shapely.get_num_coordinates(shape) + spare <= max_corners:
            return shape
        for tolerance_m in _TOLERANCES_M:
            if shapely.get_num_coordinates(simpler := shapely.simplify(shape, tolerance_m)) + spare <= max_corners:
                self._notes.count(f"Shapes that had too many corners, and moved by up to {100 * tolerance_m:g} cm")
                return simpler
        raise InvalidInputError(f"the shape needs over {max_corners:,} corners: split or simplify it")


def _cuts(shape: shapely.Geometry) -> shapely.Geometry:
    """From each hole's westernmost corner due west, to the first edge. So none crosses another, or parts the shape."""
    rings, edges = shapely.get_rings(shape), shapely.boundary(shape)
    west, cuts = shapely.bounds(shape)[0] - 1, []
    for hole in rings[1:]:
        x, y = min(hole.coords)
        met = shapely.get_coordinates(shapely.intersection(shapely.LineString([(x - _GRID_M, y), (west, y)]), edges))
        end = met[:, 0].max(initial=west)
        cuts.append(shapely.LineString([(x, y), (end, y)]))
    return shapely.union_all(shapely.buffer(cuts, _CUT_M / 2, cap_style="square"))


def _parts(shape: shapely.Geometry) -> list[shapely.Polygon]:
    return [part for part in shapely.get_parts(shapely.get_parts(shape)) if part.area >= _SLIVER_M2]


def _ring(ring: shapely.Geometry | None) -> Ring:
    """The same corners give the same list, wherever the file starts and whichever way it goes."""
    corners = np.round(shapely.get_coordinates(shapely.normalize(ring))[:-1], _DIGITS) + 0.0
    return [(x, y) for x, y in corners.tolist()]
