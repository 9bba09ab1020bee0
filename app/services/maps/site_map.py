"""A site's floors, plans and drawn zones as GeoJSON. It holds nothing of transmitters or devices."""

import hashlib
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import shapely

from app.positioning.zones import Zones
from app.services.maps import geojson
from app.services.site import Site
from app.storage import layout, zones
from app.storage.database import Database
from hereabouts.errors import ConflictError
from hereabouts.wire.geojson import Feature, Shape, Units
from hereabouts.wire.sites import FloorInfo, Ring, Zone


class Encoded(NamedTuple):
    body: bytes
    digest: str


# Every phone asks for the same map. A site gets new `Zones` whenever it changes, and the entry goes with the old.
_encoded: WeakKeyDictionary[Zones, dict[bool, tuple[list[FloorInfo], Encoded]]] = WeakKeyDictionary()


def encoded(database: Database, site: Site, units: Units | None) -> Encoded:
    if units == "degrees" and not site.geometry.origin:
        raise ConflictError("the site has no origin, so its map has no degrees: ask for metres, or set its `origin`")
    known, in_metres = _encoded.setdefault(site.geometry.zones, {}), units == "metres"
    with database.read() as connection:
        floors = layout.floors_of(connection, site.pk)
        if in_metres in known and known[in_metres][0] == floors:
            return known[in_metres][1]
        drawn = [zone for zone in zones.every(connection, site.pk, only_defined=True) if zone.polygon]
    if in_metres:
        site = replace(site, geometry=replace(site.geometry, origin=None))
    body = msgspec.json.encode(geojson.collection(site, _features(site, floors, drawn)))
    known[in_metres] = floors, Encoded(body, hashlib.sha256(body).hexdigest()[:32])
    return known[in_metres][1]


def _features(site: Site, floors: list[FloorInfo], drawn: list[Zone]) -> list[Feature]:
    """In the order to paint them: the floors, and then the zones from the largest down."""
    every = {zone.floor: FloorInfo(zone.floor, None) for zone in drawn} | {each.floor: each for each in floors}
    features = [_floor(site, every[number]) for number in sorted(every)]
    for zone in sorted(drawn, key=lambda zone: -round(shapely.Polygon(zone.polygon).area, 2)):
        shape = Shape("Polygon", _rings(site, [zone.polygon or []]))
        features.append(Feature(shape, {"kind": "zone", "name": zone.name, "floor": zone.floor}))
    return features


def _floor(site: Site, floor: FloorInfo) -> Feature:
    picture: dict[str, Any] | None = None
    if plan := floor.plan:
        left, right = geojson.coordinates(site, [(plan.x, plan.y), (plan.x + plan.width_m, plan.y)])
        url = f"/v1/sites/{site.id}/floors/{floor.floor}/plan"
        picture = {"url": url, "media_type": plan.media_type, "lower_left": left, "lower_right": right}
    shape = Shape("MultiPolygon", [_rings(site, rings) for rings in floor.outline]) if floor.outline else None
    return Feature(shape, {"kind": "floor", "floor": floor.floor, "plan": picture})


def _rings(site: Site, rings: list[Ring]) -> list[Any]:
    """RFC 7946 closes each ring, and goes anticlockwise around a shape and clockwise around its holes."""
    oriented = shapely.orient_polygons(shapely.Polygon(rings[0], rings[1:]))
    return [geojson.coordinates(site, shapely.get_coordinates(ring)) for ring in shapely.get_rings(oriented)]
