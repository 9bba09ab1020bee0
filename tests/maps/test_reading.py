import gzip
import json
import math
import tarfile

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats.maps import features, reading
from app.formats.maps.options import MapOptions
from app.formats.notes import Notes
from app.positioning.zones import Zones, check_shape
from hereabouts.errors import InvalidInputError, TooLargeError
from hereabouts.wire.sites import MAX_ZONE_CORNERS, GeoOrigin
from tests.maps.files import LAT, LON, box, collection, feature, office, on_earth, zipped

ROOM = box(0, 0, 6, 9)
HERE = GeoOrigin(LAT, LON)


def read(data, origin=HERE, notes=None, **options):
    return reading.read_map(data, MapOptions(**options), origin, 2_000, Notes() if notes is None else notes)


def bounds(drawing):
    return {zone.name: np.round(shapely.Polygon(zone.polygon).bounds, 2).tolist() for zone in drawing.zones}


def floors(drawing):
    return [(zone.name, zone.floor) for zone in drawing.zones]


def projected(code):
    transformer = pyproj.Transformer.from_crs(4326, code, always_xy=True)
    rooms = office(lambda ring: [transformer.transform(*point) for point in on_earth(ring)])
    return collection(*rooms, crs={"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{code}"}})


def regeometried(change):
    return collection(*(each | {"geometry": change(each["geometry"]["coordinates"])} for each in office()))


CRS84 = {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}
SAVED_AS = {
    "RFC 7946": collection(*office()),
    "a layer": collection(*office(), name="rooms", crs=CRS84),
    "UTM": projected(32635),
    "Web Mercator": projected(3857),
    "a grid whose northing comes first": projected(3879),
    "metres": collection(*office(list)),
    "metres that claim to be degrees": collection(*office(list), crs=CRS84),
    "heights": collection(*office(lambda ring: [[*point, 3.5] for point in on_earth(ring)])),
    "open, clockwise rings": collection(*office(lambda ring: on_earth(ring)[:0:-1])),
    "numbers in quotes": collection(*office(lambda ring: [list(map(str, point)) for point in on_earth(ring)])),
    "multipolygons": regeometried(lambda rings: {"type": "MultiPolygon", "coordinates": [rings]}),
    "closed lines": regeometried(lambda rings: {"type": "MultiLineString", "coordinates": rings}),
    "groups": regeometried(
        lambda rings: {"type": "GeometryCollection", "geometries": [{"type": "Polygon", "coordinates": rings}]}
    ),
    "capitals": collection(*office()).replace(b'"name"', b'"NAME"'),
    "a feature a line": "".join(f"\x1e{json.dumps(each)}\r\n" for each in office()).encode(),
    "an array": json.dumps(office(), indent=2).encode(),
    "UTF-16": collection(*office()).decode().encode("utf-16"),
    "a byte order mark": collection(*office()).decode().encode("utf-8-sig"),
    "Windows' code page": collection(*office()).decode().encode("cp1252"),
    "gzip": gzip.compress(collection(*office())),
    "a Mac's zip": zipped({"a/map.GeoJSON": collection(*office()), "__MACOSX/a/._map.GeoJSON": b"\0\5"}),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_a_map_is_saved_it_gives_the_same_zones_and_outline(form):
    drawing = read(SAVED_AS[form])
    assert bounds(drawing) == {"Café": [0, 0, 6, 9], "Lab": [6, 0, 12, 9]}
    [[ring]] = drawing.outlines[0]
    assert shapely.Polygon(ring).area == pytest.approx(108, abs=0.05)


def test_degrees_follow_the_origins_rotation_and_without_one_start_at_the_south_west_corner():
    assert bounds(read(SAVED_AS["RFC 7946"], GeoOrigin(LAT, LON, 90)))["Lab"] == [-9, 6, 0, 12]
    drawing = read(collection(feature(on_earth(box(100, 50, 106, 59)), name="Lab")), None)
    assert bounds(drawing) == {"Lab": [0, 0, 6, 9]}
    assert [drawing.origin.lon, drawing.origin.lat] == pytest.approx(on_earth([(100, 50)])[0], abs=1e-7)


def test_a_site_may_keep_its_places_in_the_maps_own_projection():
    west, south, *_ = bounds(read(projected(32635), None, units="metres"))["Café"]
    assert (west, south) == pytest.approx(pyproj.Proj(32635)(LON, LAT), abs=0.5)


def imdf(kind, number, ring=None, **properties):
    shape = feature(on_earth(ring), **properties) if ring else {"geometry": None, "properties": properties}
    return shape | {"type": "Feature", "id": f"{kind}-{number}", "feature_type": kind}


IMDF = {
    "manifest.json": json.dumps({"version": "1.0.0", "language": "fi"}),
    "venue.geojson": collection(imdf("venue", 1, box(-50, -50, 50, 50), name={"fi": "Keskus"})),
    "level.geojson": collection(*(imdf("level", n, box(0, 0, 12, 9), ordinal=n, name={"fi": "K"}) for n in (-1, 2))),
    "unit.geojson": collection(
        imdf("unit", 1, ROOM, name={"fi": "Aula", "en": "Lobby"}, level_id="level--1", category="lobby"),
        imdf("unit", 2, ROOM, name=None, level_id="level-2", category="room"),
        imdf("unit", 3, box(6, 0, 12, 9), name=None, level_id="level-2", category="walkway"),
    ),
    "fixture.geojson": collection(imdf("fixture", 1, box(1, 1, 2, 2), name={"fi": "Pöytä"}, level_id="level-2")),
    "anchor.geojson": collection(imdf("anchor", 1, unit_id="unit-2")),
    "occupant.geojson": collection(imdf("occupant", 1, anchor_id="anchor-1", name={"fi": "Leipomo"})),
}


def test_an_imdf_archive_gives_levels_and_units_with_their_occupants_names():
    drawing = read(zipped(IMDF))
    assert (floors(drawing), list(drawing.outlines)) == ([("Aula", -1), ("Leipomo", 2)], [-1, 2])
    assert floors(read(zipped(IMDF), name_from=["name", "category"]))[-1] == ("walkway", 2)


@pytest.mark.parametrize(
    ("properties", "options", "expected"),
    [
        ([{}, {}], {}, [0, 0]),
        ([{"Floor": "2"}, {}], {}, [2, 2]),
        ([{"level": "-1;0"}, {"level": 3.0}], {}, [-1, 0, 3]),
        ([{"floor": "Ground"}, {"floor": "1st"}, {}], {"floor": 7}, [0, 1, 7]),
        ([{"floor": "mezzanine"}, {}], {"floor": 7}, [7, 7]),
        ([{"floor_num": 1}, {"floor_num": -1}], {}, [0, -1]),
        ([{"level": "secret", "etage": 4}], {"floor_from": "Etage"}, [4]),
    ],
)
def test_floors(properties, options, expected):
    drawing = read(collection(*(feature(ROOM, name="a", **each) for each in properties)), **options)
    assert [zone.floor for zone in drawing.zones] == expected


def test_names_and_what_is_left_out():
    marker = {"type": "Feature", "properties": {"name": "Door"}, "geometry": {"type": "Point", "coordinates": [1, 1]}}
    rooms = [feature(ROOM, name=name) for name in (101, " Big \n hall", None, "Shaft", "R&amp;D")]
    drawing = read(collection(*rooms, marker), notes=(notes := Notes()), skip=["SHAFT"])
    assert [zone.name for zone in drawing.zones] == ["101", "Big hall", "R&amp;D"]
    assert [note[-3:] for note in notes if "left out" in note] == [": 1"] * 3
    assert floors(read(collection(feature(ROOM, fill="#555555")))) == [("Zone", 0)]
    assert list(read(json.dumps(feature(ROOM)["geometry"]).encode(), outline=True, floor=3).outlines) == [3]
    cyrillic = collection(feature(ROOM, name="Кафе")).decode().encode("cp1251")
    assert floors(read(cyrillic, encoding="cp1251")) == [("Кафе", 0)]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sets(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1), st.sampled_from([0, 17, 45]))
def test_courtyards_stay_outside_a_zone_and_pillars_do_not(yards, degrees):
    def turned(*corners):
        return shapely.get_coordinates(shapely.affinity.rotate(shapely.box(*corners), degrees, (0, 0))).tolist()

    holes = [turned(2 + 5 * i, 2 + 5 * j, 5 + 5 * i, 5 + 5 * j) for i, j in yards]
    pillar = turned(0.5, 0.5, 1, 1)
    [zone] = read(collection(feature(turned(0, 0, 22, 22), pillar, *holes, name="Ring"))).zones
    check_shape(zone)
    assert shapely.Polygon(zone.polygon).area == pytest.approx(22**2 - 9 * len(yards), abs=1)
    found = [Zones([zone]).at(*np.mean(ring[:-1], axis=0), 0) for ring in (pillar, *holes)]
    assert found == ["Ring"] + [None] * len(holes)


def test_an_outline_keeps_its_holes_and_joins_its_parts():
    parts = feature(box(0, 0, 10, 10), box(2, 2, 3, 3)), feature(box(10, 0, 20, 10)), feature(box(30, 0, 31, 1))
    outline = read(collection(*parts), outline=True).outlines[0]
    assert sorted(shapely.Polygon(rings[0], rings[1:]).area for rings in outline) == [1, 199]


def test_shapes_are_mended_and_simplified():
    bow = [[0, 0], [4, 4], [4, 0], [0, 4], [0, 0]]
    circle = [[10 * math.cos(n / 500), 10 * math.sin(n / 500)] for n in range(3_141)]
    *halves, disc = read(collection(feature(bow, name="Bow"), feature(circle, name="Disc"))).zones
    assert [shapely.Polygon(half.polygon).area for half in halves] == [4, 4]
    assert len(disc.polygon) <= MAX_ZONE_CORNERS
    assert shapely.hausdorff_distance(shapely.Polygon(disc.polygon), shapely.Polygon(circle)) < 0.012


def moved(to):
    return collection(*office(lambda ring: [to(*point) for point in on_earth(ring)]))


STAR = [[math.cos(3.14 * n), math.sin(3.14 * n)] for n in range(1_001)]
REFUSED = {
    "is empty": b" ",
    "not valid JSON": collection(*office())[:-9],
    "trailing comma.*line 3": b'{"type":\n"Feature",\n}',
    "no GeoJSON": b'{"rooms": []}',
    "TopoJSON": b'{"type": "Topology"}',
    "nested too deeply": b"[" * 100_000,
    "no polygon": collection(),
    "no .geojson file": zipped({"rooms.shp": b""}),
    "damaged": zipped(IMDF)[:-30],
    "'b.json': feature 2 is not GeoJSON": zipped({"b.json": collection(office()[0], feature([[1], [2], [3]]))}),
    "--name-from with one of 'raum'": collection(feature(ROOM, raum="Küche")),
    "feature 1: 'B' is no floor": collection(feature(ROOM, name="a", floor="B")),
    "feature 3 names no floor": collection(*(feature(ROOM, name="a", floor=each) for each in (1, 2, None))),
    "whole IMDF archive": IMDF["unit.geojson"],
    "longitude comes before latitude": moved(lambda lon, lat: [lat, lon]),
    "not on the Earth": moved(lambda lon, lat: [lat, lon + 100]),
    "feature 4 lies .* km from the rest": collection(*office(), feature(box(0, 0, 1e-4, 1e-4), name="Null Island")),
    "scale it to metres": collection(feature(box(0, 0, 6_000, 9_000), name="Millimetres")),
    "does not say how": projected(32635).replace(b'"crs"', b'"was"'),
    "'.*99999' is unknown": projected(32635).replace(b"::32635", b"::99999"),
    "different systems": zipped({"a.json": projected(3857), "b.json": projected(32635)}),
    "Fix Geometries": collection(feature(STAR, name="Star")),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(REFUSED[cause])


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (features, "MAX_FEATURES"),
        (features, "MAX_ARCHIVE_FILES"),
        (features, "MAX_BODY_BYTES"),
        (reading, "MAX_ZONES"),
        (reading, "MAX_CORNERS"),
    ],
)
def test_limits(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(TooLargeError):
        read(zipped(IMDF))


def test_a_real_malls_map_lies_where_its_plan_and_walks_do(public_data):
    with tarfile.open(public_data / "mall.tar.xz") as archive:
        drawing = read(archive.extractfile("mall/geojson_map.json").read(), None)
        size = json.load(archive.extractfile("mall/floor_info.json"))["map_info"]
    assert (len(drawing.zones), drawing.floors) == (172, {0})
    outline = shapely.MultiPolygon([(rings[0], rings[1:]) for rings in drawing.outlines[0]])
    assert outline.bounds == pytest.approx((0, 0, size["width"], size["height"]), abs=1)
