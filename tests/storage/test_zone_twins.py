"""A site from before zones had one spelling."""

import json
from contextlib import closing

from sqlalchemy import MetaData, insert

from app.positioning.geometry import Geometry
from app.positioning.model_file import dump_model
from app.positioning.observation import Observation
from app.positioning.survey import Entry, Survey
from app.storage.database import Database
from app.storage.migrate import upgrade
from app.storage.scan_blobs import pack_scan
from hereabouts.wire.scans import WifiReading
from tests.service.test_tracking import EAST, WEST
from tests.service.test_zones import labels
from tests.support.api import Site
from tests.support.building import scan
from tests.support.services import hosted
from workers.training.calibration import calibrate

NAMED = {"Kitchen ": 1, "kitchen": 5, "hall": 9}
DRAWN = {"Lab": WEST, "Lab ": EAST, "lab": WEST, "lab (2)": None}
LABELS = ["Kitchen ", "Kitchen ", "kitchen", "hall", "Lab", "Lab", "Lab ", "lab", "LAB", " "]


def model_of_the_names():
    heard = {name: {each["bssid"]: each["rssi"] for each in scan(x, 4)["wifi"]} for name, x in NAMED.items()}
    survey = Survey.of(Entry(Observation(wifi), 600.0 * n, zone=name) for n in range(4) for name, wifi in heard.items())
    return dump_model(calibrate(survey, Geometry(1.2), "knn", None, lambda *_: None).model)


def store_old_site(connection):
    upgrade(connection, "0003")
    tables = MetaData()
    tables.reflect(connection)

    def add(name, /, **values):
        table = tables.tables[name]
        required = (each for each in table.columns if not (each.nullable or each.server_default or each.name == "pk"))
        connection.execute(insert(table).values({each.name: each.type.python_type() for each in required} | values))

    add("sites", id="old", settings="{}", active_version=1, last_version=1, period=1, periods_in_cells=1)
    add("models", site_pk=1, version=1, published=True, record=b'{"method": "knn"}', weights=model_of_the_names())
    add("cells", site_pk=1, key="zone kitchen")
    for name, polygon in DRAWN.items():
        add("zones", site_pk=1, name=name, zone=json.dumps({"name": name, "floor": 0, "polygon": polygon}))
    for number, name in enumerate(LABELS):
        add("reports", site_pk=1, id=str(number), zone=name, scan=pack_scan([WifiReading("ap", -50)], [], []))


def test_twins_become_one_zone_unless_they_have_two_shapes(settings):
    with closing(Database.of(settings)) as database, database.write() as connection:
        store_old_site(connection)
    with hosted(settings, jobs=False) as api:
        site = Site(api, "old")
        shapes = {zone["name"]: zone["polygon"] for zone in site.admin("GET", "zones")}
        assert shapes == {"Lab": WEST, "Lab (3)": EAST} | dict.fromkeys(("Kitchen", "hall", "lab (2)", "unnamed"))
        assert labels(site) == ["Kitchen"] * 3 + ["hall", "Lab", "Lab", "Lab (3)", "Lab", "Lab", "unnamed"]
        assert [site.locate(scan(x, 4))["zone"] for x in NAMED.values()] == ["Kitchen", "Kitchen", "hall"]
        by_name = {cell["zone"]: cell["reports"] for cell in site.admin("GET", "cells") if "zone" in cell}
        assert by_name == {"Kitchen": 3, "hall": 1, "unnamed": 1}

        site.report(scan(1, 1) | {"location": {"zone": "KITCHEN"}, "device": "new"})
        assert site.admin("DELETE", "reports", params={"device": "new", "zone": "kitchen"})["job"]["finished"]
