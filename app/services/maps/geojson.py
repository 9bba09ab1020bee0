"""A site's places as GeoJSON has them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from app.services.site import Site
from hereabouts.wire.geojson import Feature, FeatureCollection


def coordinates(site: Site, places: ArrayLike) -> list[Any]:
    """`places` are rows of x and y."""
    rows, origin = np.asarray(places, float).reshape(-1, 2), site.geometry.origin
    if origin:
        rows = origin.lat_lons(rows)[:, ::-1]
    listed: list[Any] = rows.tolist()
    return listed


def collection(site: Site, features: list[Feature]) -> FeatureCollection:
    return FeatureCollection(features, "degrees" if site.geometry.origin else "metres", site.settings.origin)
