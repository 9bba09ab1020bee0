"""Phones give an RSSI of 0 or 127 where they do not know it."""

import base64
import json

import numpy as np
import pytest
from sqlalchemy import update

from app.formats.logs.recording import Recording
from app.formats.notes import Notes
from app.formats.options import ImportOptions
from app.services import surveys
from app.services.site import Site
from app.storage import reports, sites
from app.storage.scan_blobs import pack_scan, unpack_scan
from app.storage.tables import reports as report_table
from hereabouts.wire.scans import WifiReading
from tests.captures.writers import Packet, write_capture
from tests.clients.messages import ORIGIN, Find3
from tests.service.test_walks import send, walk
from tests.support import building
from tests.support.api import problem

REAL = building.scan(1.5, 1.5)["wifi"][:4]
FAR = building.address(4)
marks = pytest.mark.parametrize("mark", [0, 127, -128, 3])


def with_mark(mark):
    """One transmitter has only the mark. Another has it in a fresher reading, beside its real one."""
    return [*REAL, {"bssid": FAR, "rssi": mark}, {"bssid": REAL[0]["bssid"], "rssi": mark}]


def for_find3(wifi, **more):
    return {"d": "phone", "s": {"wifi": {each["bssid"]: each["rssi"] for each in wifi}}} | more


def for_google(wifi):
    return {"wifiAccessPoints": [{"macAddress": each["bssid"], "signalStrength": each["rssi"]} for each in wifi]}


@pytest.fixture(scope="module")
def surveyed(sqlite_api):
    return sqlite_api.surveyed_site(origin=ORIGIN)


@marks
def test_every_way_to_locate_answers_as_it_does_without_that_reading(surveyed, mark):
    api, key = surveyed.api, surveyed.key("requester")

    def answers(wifi):
        pairs = [f"{each['bssid']},{each['rssi']}" for each in wifi]
        return [
            surveyed.locate({"wifi": wifi}),
            surveyed.locate({"scans": [{"wifi": wifi}, {"wifi": wifi[4:]}]}),
            api.call("GET", f"{surveyed.path}/locate", params={"wifi": pairs}),
            api.call("POST", f"{surveyed.path}/locate/batch", [{"wifi": wifi}]),
            api.call("POST", "/v1/geolocate", for_google(wifi), params={"key": key}),
        ]

    assert answers(with_mark(mark)) == answers(REAL)


@marks
def test_no_way_to_report_stores_that_reading(sqlite_api, mark):
    site, wifi = sqlite_api.site(origin=ORIGIN), with_mark(mark)
    key, fix = site.key("reporter"), {"latitude": ORIGIN["lat"], "longitude": ORIGIN["lon"]}
    site.report({"wifi": wifi, "ble": [{"id": "tag", "rssi": mark}]})
    site.admin("POST", "imports", content=json.dumps({"wifi": wifi, "location": {"x": 1, "y": 1}}))
    assert Find3(sqlite_api, key).post("/data", for_find3(wifi[:-1], l="hall"))["success"]
    sqlite_api.call("POST", "/v2/geosubmit", {"items": [for_google(wifi) | {"position": fix}]}, params={"key": key})
    assert [(each["wifi"], each.get("ble")) for each in site.exported()] == [(REAL, None)] * 4
    send(site, walk(scans=[{"t": 0, "wifi": wifi}, {"t": 1, "wifi": wifi[4:]}]))
    assert site.exported("walks")[0]["scans"] == [{"t": 0, "wifi": REAL}]


@pytest.mark.parametrize("mark", [0, 127])
def test_a_table_takes_it_for_not_heard(sqlite_api, mark):
    site = sqlite_api.site()
    summary = site.admin("POST", "imports", content=f"scan,x,y,bssid,rssi\n1,2,3,a,-50\n1,2,3,a,{mark}\n1,2,3,b,{mark}")
    assert site.exported()[0]["wifi"] == [{"bssid": "a", "rssi": -50}]
    assert "no signal strength" not in str(summary)


@pytest.mark.parametrize("mark", [0, 127])
def test_a_packet_with_it_takes_the_level_of_the_others(sqlite_api, mark):
    site, three = sqlite_api.site(), {"amplitude": [[[1, 2]]] * 3}
    packets = [Packet(FAR, np.ones((1, 64), complex), rssi) for rssi in (-60, mark, -50)]
    capture = {"format": "esp32", "data": base64.b64encode(write_capture("esp32", packets)).decode()}
    site.report(
        {"csi": [three | {"bssid": "a", "rssi": [-60, mark, -50]}, three | {"bssid": "b", "rssi": mark}, capture]}
    )
    assert [entry.get("rssi") for entry in site.exported()[0]["csi"]] == [[-60, -55, -50], None, [-60, -55, -50]]


@pytest.mark.parametrize("levels", [("-70", "0"), ("127", "-70")])
def test_in_a_phones_log_it_displaces_no_real_sighting(levels):
    recording = Recording()
    for t, level in zip((0.1, 0.2), levels, strict=True):
        recording.add_beacon(t, "tag", level)
    [walked] = recording.contents("a log", ImportOptions(), Notes()).items
    assert [beacon.rssi for scan in walked.scans for beacon in scan.ble] == [-70]


@pytest.mark.parametrize("odd", [255, -200, 2**31 - 1])
def test_any_other_odd_level_among_real_ones_costs_only_itself(surveyed, odd):
    assert surveyed.locate({"wifi": with_mark(odd)}) == surveyed.locate({"wifi": REAL})


def test_a_network_opts_out_even_where_its_level_is_unknown(sqlite_api):
    site = sqlite_api.site()
    site.report({"wifi": [*REAL, REAL[0] | {"rssi": 0, "ssid": "home_nomap"}]})
    assert site.exported()[0]["wifi"] == REAL[1:]


def test_a_scan_with_no_real_level_is_told_why(surveyed):
    percentages = [each | {"rssi": each["rssi"] + 130} for each in REAL]
    for route in ("reports", "locate"):
        assert "not in dBm" in problem(surveyed.post(route, {"wifi": percentages}), 422)
        assert "`ble` is not in dBm" in problem(
            surveyed.post(route, {"wifi": REAL, "ble": [{"id": "a", "rssi": 70}]}), 422
        )
        assert "0 or 127" in problem(surveyed.post(route, {"wifi": with_mark(127)[4:]}), 422)
    csi = {"csi": [{"bssid": "a", "amplitude": [[[1]]], "rssi": 70}]}
    assert "not in dBm" in problem(surveyed.post("reports", csi), 422)
    phone = Find3(surveyed.api, surveyed.key("requester"))
    assert "not in dBm" in phone.post("/classify", for_find3(percentages))["message"]


def test_reports_that_are_stored_with_it_spoil_no_calibration_and_export_whole(sqlite_api):
    site, database = sqlite_api.site(), sqlite_api.context.database
    site.report(building.survey())
    with database.read() as connection:
        [row] = [each for each in sites.every(connection) if each.id == site.id]
        stored = Site.of(connection, row)
    rows = list(reports.stream(database, row.pk))
    with database.write() as connection:
        for number, each in enumerate(rows):
            wifi = [*(unpack_scan(each.scan).wifi if number else ()), WifiReading("unknown", 0)]
            changed = update(report_table).where(report_table.c.pk == each.pk)
            connection.execute(changed.values(scan=pack_scan(wifi, [], [])))

    learned = surveys.survey_of(stored, reports.stream(database, row.pk))
    assert {each.address for each in learned.transmitters} == set(map(building.address, range(8)))
    site.calibrate("auto")
    assert building.miss_m(site.locate(building.scan(4.5, 4.5)), 4.5, 4.5) < 1.5
    assert [each["wifi"][-1] for each in site.exported()] == [{"bssid": "unknown", "rssi": 0}] * len(rows)
    assert site.report(site.exported()[1:])["duplicates"] == site.count - 1
