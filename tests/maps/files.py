"""Made-up maps, as tools save them."""

import io
import json
import zipfile

import pyproj

LAT, LON = 60.17, 24.94
ORIGIN = {"lat": LAT, "lon": LON}
_EARTH = pyproj.Geod(ellps="WGS84")


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def on_earth(ring):
    """So many metres east and then north of the origin, along geodesics."""
    return [list(_EARTH.fwd(*_EARTH.fwd(LON, LAT, 90, x)[:2], 0, y)[:2]) for x, y in ring]


def feature(*rings, **properties):
    return {"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": list(rings)}}


def collection(*features, **members):
    return json.dumps({"type": "FeatureCollection", **members, "features": features}, ensure_ascii=False).encode()


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def office(to=on_earth):
    """Two rooms that fill the simulated floor, and its outline."""
    return [
        feature(to(box(0, 0, 12, 9)), type="floor"),
        feature(to(box(0, 0, 6, 9)), name="Café"),
        feature(to(box(6, 0, 12, 9)), name="Lab"),
    ]
