"""Where a site's own coordinates lie on the Earth."""

import math
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
import pymap3d

from app.positioning.arrays import Floats
from hereabouts.wire.sites import GeoOrigin

# About a millimetre.
_DEGREE_DIGITS = 8

_Metres = TypeVar("_Metres", float, Floats)


@dataclass(frozen=True, slots=True)
class Origin:
    """The place of x = y = 0. `rotation_deg` is the bearing of the y axis: clockwise from true north."""

    lat: float
    lon: float
    rotation_deg: float = 0.0

    @classmethod
    def of(cls, given: GeoOrigin | None) -> Self | None:
        return None if given is None else cls(given.lat, given.lon, given.rotation_deg)

    def to_site(self, lat: float, lon: float) -> tuple[float, float]:
        x, y = self.all_to_site(lat, lon)
        return float(x), float(y)

    def all_to_site(self, lat: _Metres, lon: _Metres) -> tuple[_Metres, _Metres]:
        east, north, up = pymap3d.geodetic2enu(lat, lon, 0, self.lat, self.lon, 0)
        # The tangent plane alone would put the far side of the Earth next door.
        level = np.hypot(east, north)
        stretch = np.hypot(level, up) / np.where(level, level, 1)
        return _turned(east * stretch, north * stretch, self.rotation_deg)

    def to_earth(self, x: float, y: float) -> tuple[float, float]:
        lat, lon = self.all_to_earth(x, y)
        return float(lat), float(lon)

    def all_to_earth(self, x: _Metres, y: _Metres) -> tuple[_Metres, _Metres]:
        east, north = _turned(x, y, -self.rotation_deg)
        lat, lon, _ = pymap3d.enu2geodetic(east, north, 0, self.lat, self.lon, 0)
        return lat, lon

    def lat_lons(self, places: Floats) -> Floats:
        """Rows of x and y as rows of latitude and longitude, rounded for an answer."""
        return np.column_stack(self.all_to_earth(places[:, 0], places[:, 1])).round(_DEGREE_DIGITS)


def _turned(x: _Metres, y: _Metres, degrees: float) -> tuple[_Metres, _Metres]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cos - y * sin, x * sin + y * cos
