"""Takes a map's polygons from degrees, a projection or metres to a site's x and y."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from app.formats.maps.features import Feature
from app.formats.notes import Notes, quoted
from app.positioning.arrays import Floats
from app.positioning.origin import Origin
from hereabouts.errors import InvalidInputError
from hereabouts.wire.fields import MAX_COORDINATE_M
from hereabouts.wire.geojson import Units
from hereabouts.wire.sites import GeoOrigin

Polygons = NDArray[np.object_]

# A room of this many degrees would be over 5 km wide, and one of this many metres 5 cm.
_LARGEST_ROOM_DEG = 0.05
# Only a code is looked up. PROJ's other spellings can name files.
_SYSTEM_CODE = re.compile(r"\b(EPSG|ESRI|OGC)[:/](?:[\d.]{0,12}[:/])?(\w{1,12})$", re.IGNORECASE | re.ASCII)
_LONGITUDE_AND_LATITUDE = ("OGC:CRS84", "EPSG:4326")


class Placed(NamedTuple):
    polygons: list[Polygons]  # each feature's
    origin: GeoOrigin | None  # the one that they are measured from


def place(
    features: Sequence[Feature], units: Units | None, origin: GeoOrigin | None, radius_m: float, notes: Notes
) -> Placed:
    """Without an `origin`, a map that lies on the Earth is measured from its own south-west corner."""
    header = features[0].header
    if any(feature.header.system != header.system for feature in features):
        raise InvalidInputError("the files have different systems of coordinates: import them one at a time")
    polygons = np.array([polygon for feature in features for polygon in feature.polygons], object)
    owners = np.repeat(np.arange(len(features)), [len(feature.polygons) for feature in features])
    points: Floats = shapely.get_coordinates(polygons)
    # A layer that has no system may be saved as longitude and latitude all the same, so then the sizes tell.
    if header.system and not units and _code(header.system) not in _LONGITUDE_AND_LATITUDE:
        points, units = _unprojected(points, header.system), "degrees"
        notes.remark(f"The coordinates are converted from {_code(header.system)}; --units metres takes them as x and y")
    if (units or header.units or _units_by_size(polygons)) == "degrees":
        of_point = np.repeat(owners, shapely.get_num_coordinates(polygons))
        points, origin = _from_degrees(points, origin or header.origin, radius_m, lambda n: features[of_point[n]].label)
    else:
        _check_metres(points, origin, radius_m, notes)
    return Placed(np.split(shapely.set_coordinates(polygons, points), np.flatnonzero(np.diff(owners)) + 1), origin)


def _units_by_size(polygons: Polygons) -> Units:
    west, south, east, north = shapely.bounds(polygons).T
    return "degrees" if np.median(np.maximum(east - west, north - south)) < _LARGEST_ROOM_DEG else "metres"


def _from_degrees(
    degrees: Floats, origin: GeoOrigin | None, radius_m: float, label_of: Callable[[int], str]
) -> tuple[Floats, GeoOrigin]:
    if len(off_earth := np.flatnonzero(~(np.abs(degrees) <= (180, 90)).all(axis=1))):
        raise InvalidInputError(f"{label_of(off_earth[0])} is not on the Earth: longitude comes before latitude")
    lon, lat = degrees.T
    origin = origin or GeoOrigin(float(lat.min()), float(lon.min()))
    apart_m = np.hypot(*Origin(float(np.median(lat)), float(np.median(lon))).all_to_site(lat, lon))
    if apart_m[stray := int(apart_m.argmax())] > 2 * radius_m:
        raise InvalidInputError(
            f"{label_of(stray)} lies {apart_m[stray] / 1000:,.1f} km from the rest: "
            "correct it, or raise the site's `radius_m`"
        )
    x, y = Origin(origin.lat, origin.lon, origin.rotation_deg).all_to_site(lat, lon)
    if (reach_m := np.hypot(x, y).max()) > radius_m:
        raise InvalidInputError(
            f"the map reaches {reach_m:,.0f} m from the site's origin, beyond its `radius_m` of {radius_m:,.0f}: "
            "check both, and that longitude comes before latitude"
        )
    return np.column_stack((x, y)), origin


def _check_metres(points: Floats, origin: GeoOrigin | None, radius_m: float, notes: Notes) -> None:
    width, height = np.ptp(points, axis=0)
    if max(width, height) > 2 * radius_m or np.abs(points).max() > MAX_COORDINATE_M:
        raise InvalidInputError(
            f"the map measures {width:,.0f} × {height:,.0f}, which is neither degrees nor metres within the "
            f"site's `radius_m` of {radius_m:,.0f}: scale it to metres, and look for a stray shape"
        )
    if origin and np.hypot(*points.T).min() > radius_m:
        raise InvalidInputError("the coordinates seem projected, but the file does not say how: save it in EPSG:4326")
    notes.remark(f"The coordinates are taken as the site's x and y: the map is {width:,.1f} × {height:,.1f} m")


def _code(system: str) -> str:
    found = _SYSTEM_CODE.search(system)
    return f"{found[1]}:{found[2]}".upper() if found else ""


def _unprojected(points: Floats, system: str) -> Floats:
    import pyproj  # few maps need it, and it is slow to load

    try:
        transformer = pyproj.Transformer.from_crs(_code(system), "OGC:CRS84", always_xy=True)
        return np.column_stack(transformer.transform(*points.T))
    except pyproj.exceptions.ProjError:
        raise InvalidInputError(
            f"the system of coordinates {quoted(system)} is unknown: save the map in EPSG:4326, or give --units"
        ) from None
