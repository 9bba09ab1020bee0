"""Tags through the HTTP API, on SQLite and on Postgres with Redis."""

import base64
import logging
import math
import time
from datetime import datetime
from itertools import islice

import pytest

from hereabouts import Client
from tests.sightings.home import (
    ADDRESS,
    EAST,
    IRK,
    LONG_AGO,
    PRIVATE_ADDRESS,
    RECEIVERS,
    STRANGER,
    WEST,
    Home,
    heard,
    level,
    stay,
)
from tests.support.api import ADMIN_KEY, bearer, problem
from tests.support.servers import eventually


@pytest.fixture(scope="module")
def calibrated(api):
    return Home.on(api)


@pytest.fixture
def home(calibrated):
    """With a model, and a watch of which nothing has been heard."""
    calibrated.enrol()
    yield calibrated
    for tag in calibrated.site.admin("GET", "tags"):
        calibrated.site.admin("DELETE", f"tags/{tag['device']}?keep_reports=true")


@pytest.fixture
def new_home(api):
    return Home.on(api, calibrated=False)


def test_a_position_takes_each_answered_request_into_account(home):
    assert "No receiver has heard it" in problem(home.ask(), 404)
    now = time.time() - 100
    assert home.send(heard(WEST, now, "C2-00-00-00-00-01") + heard(EAST, now, STRANGER)) == {
        "accepted": 4,
        "ignored": 4,
    }
    position = home.position()
    assert position["zone"] == "West"
    assert {each["id"]: each["rssi"] for each in position["scan"]["ble"]} == {n: level(n, WEST) for n in RECEIVERS}
    home.send(stay(EAST, now + 1, 20))
    assert home.position()["zone"] == "East"
    [tag] = home.site.admin("GET", "tags")
    assert (tag["rate"], tag["position"]["zone"], tag["warning"]) == (4, "East", None)


def test_a_sighting_from_the_future_does_not_hold_a_tag_in_its_room(home):
    home.send(heard(WEST) + heard(WEST, time.time() + 100, receivers=["kitchen"]))
    assert home.position()["zone"] == "West"
    home.keep_sending(heard(EAST), lambda: home.position()["zone"] == "East")
    assert datetime.fromisoformat(home.position()["time"]).timestamp() == pytest.approx(time.time(), abs=30)


def test_events_come_unasked_and_for_every_second_of_a_replayed_log(home):
    with home.site.api.http.stream("GET", f"{home.site.admin_path}/events") as stream:
        lines = stream.iter_lines()
        next(lines)
        home.send(stay(WEST, LONG_AGO, 20) + stay(EAST, LONG_AGO + 20, 20))
        kinds = list(islice((line.removeprefix("event: ") for line in lines if line.startswith("event")), 44))
    assert [kind for kind in kinds if kind != "position"] == ["back", "enter", "leave", "enter"]


def test_a_malformed_sighting_costs_only_itself_and_is_counted(new_home):
    new_home.enrol()
    [good, *_] = heard(WEST)
    bad = [7, good | {"rssi": "loud"}, good | {"rssi": 55}, good | {"receiver": "!"}, good | {"location": {"x": 1}}]
    receipt = new_home.send([*bad, good, good | {"rssi": 127}])
    assert (receipt["accepted"], receipt["ignored"], receipt["detail"][:7]) == (1, 6, "item 0:")
    problem(new_home.site.post("sightings", good), 422)
    problem(new_home.site.post("sightings", [good] * 1_001), 413)
    problem(new_home.site.post("sightings", [good], new_home.site.key("requester")), 403)
    assert new_home.site.admin("GET", "health")["malformed"] == {"sightings": 7}


def test_only_admins_and_its_readers_see_a_tag_and_no_key_takes_its_name(home):
    site = home.site
    receiver, reader = site.key("reporter"), site.key("requester")
    reader_id = site.api.call("GET", "/v1/key", headers=bearer(reader))["id"]
    home.enrol(addresses=[ADDRESS], readers=[reader_id])
    home.send(heard(WEST), receiver)
    problem(home.ask(key=receiver), 403)
    assert home.ask(key=reader).json()["zone"] == "West"
    forged = {"device": "watch", "ble": [{"id": name, "rssi": level(name, EAST)} for name in RECEIVERS]}
    assert site.post("locate", forged, receiver).json()["zone"] == "East"
    assert (home.position()["zone"], home.ask(key=receiver).json()["zone"]) == ("West", "East")
    home.enrol()
    problem(home.ask(key=reader), 403)
    assert "this site's keys" in problem(home.put("watch", addresses=[ADDRESS], readers=[reader]), 422)


def test_a_key_resolves_addresses_outlasts_edits_and_shows_nowhere(home, caplog):
    caplog.set_level(logging.DEBUG, "app")
    site, in_base64 = home.site, base64.b64encode(bytes.fromhex(IRK)[::-1]).decode()
    answers = [home.put("phone", irk=in_base64), home.put("phone", irk=None, learn=True)]
    assert answers[-1].json() == {"device": "phone", "learn": True, "has_irk": True}
    site.admin("POST", "listening", {"receiver": "kitchen"})
    assert home.send(heard(WEST, address=PRIVATE_ADDRESS) + heard(WEST, address=f"irk:{IRK}"))["accepted"] == 8
    assert home.position("phone")["zone"] == "West"
    refused = [{"irk": IRK}, {"irk": IRK[:-1]}, {"addresses": [f"irk:{IRK}"]}, {"irk": IRK, "addresses": [IRK]}]
    answers += [home.put("other", **each) for each in refused]
    assert [each.status_code for each in answers[2:]] == [409, 422, 422, 422]
    answers.append(site.post("sightings", [{"receiver": f"irk:{IRK}", "id": f"irk:{IRK}", "rssi": -50}]))
    shown = "tags", "tags/phone", "devices", "export", "health", "receivers", "listening", "transmitters/heard"
    answers += [site.api.http.get(f"{site.admin_path}/{path}").raise_for_status() for path in shown]
    text = caplog.text + "".join(each.text for each in answers)
    assert not any(secret in text for secret in (IRK[:-1], bytes.fromhex(IRK)[::-1].hex(), in_base64))
    home.enrol("phone", addresses=["tile:1"], forget_irk=True)
    assert home.send(heard(WEST, address=PRIVATE_ADDRESS))["accepted"] == 0


def test_an_address_has_one_tag_and_a_bad_row_changes_nothing(home):
    assert "'watch' has the address" in problem(home.put("keys", addresses=[ADDRESS.upper()]), 409)
    assert "needs `addresses`" in problem(home.put("keys"), 422)
    assert "not listed" in problem(home.put("keys", equipment="attic"), 422)
    rows = [{"device": "keys", "addresses": ["tile:1"]}, {"device": "bag", "addresses": ["?"]}]
    assert "row 2" in problem(home.site.api.http.post(f"{home.site.admin_path}/tags", json=rows), 422)
    assert [tag["device"] for tag in home.site.admin("GET", "tags")] == ["watch"]


def test_listening_lists_the_loudest_at_one_receiver_until_it_ends(home):
    site = home.site
    home.send(heard(WEST, address="c2:00:00:00:00:99"))
    site.admin("POST", "listening", {"receiver": "kitchen"})
    near, far = heard(RECEIVERS["kitchen"], address=STRANGER), heard(EAST, address=PRIVATE_ADDRESS)
    home.send(near + far + heard(WEST) + heard(WEST, address="irk:" + "ab" * 16))
    listening = site.admin("GET", "listening")
    listed = [(each["address"], each["rotates"], each["tag"]) for each in listening["heard"]]
    assert listed == [(STRANGER, False, None), (ADDRESS, False, "watch"), (PRIVATE_ADDRESS.lower(), True, None)]
    assert listening["hidden"] == 1
    site.admin("DELETE", "listening")
    problem(site.api.http.get(f"{site.admin_path}/listening"), 404)


def test_a_survey_makes_a_first_model_is_stored_once_and_can_be_taken_back(api):
    home = Home(api.site(auto_calibrate=True))
    home.enrol()
    places = [(x, y) for x in (2, 8, 14) for y in (1, 5)]
    survey = [
        each for n, (x, y) in enumerate(places) for each in stay((x, y), LONG_AGO + 5 * n, 5, location={"x": x, "y": y})
    ]
    for name in RECEIVERS:
        home.send([each for each in survey if each["receiver"] == name])
    eventually(lambda: home.site.admin("GET")["model"])
    for report in home.site.exported():
        place = report["location"]["x"], report["location"]["y"]
        assert {each["id"]: each["rssi"] for each in report["ble"]} == {name: level(name, place) for name in RECEIVERS}
    home.send([*survey, *heard(WEST, LONG_AGO + 40, location={"zone": "Hall"})])
    eventually(lambda: home.site.count > 30)
    [batch] = home.site.admin("GET", "batches")
    assert (batch["kind"], batch["source"], batch["reports"]) == ("survey", "watch", 31)
    assert home.site.admin("DELETE", f"reports?batch={batch['id']}")["reports"] == 31


def test_a_tag_surveys_at_a_pin_before_the_site_has_a_model(new_home):
    new_home.enrol()
    assert [each["device"] for each in new_home.site.admin("GET", "devices")] == ["watch"]
    new_home.send(heard(EAST))
    assert "no model yet" in problem(new_home.ask(), 404)
    new_home.site.admin("PUT", "pins/watch", {"location": {"x": 2, "y": 2}})
    new_home.keep_sending(heard(WEST), until=lambda: new_home.site.count)
    report = new_home.site.exported()[0]
    assert report["location"] == {"x": 2, "y": 2}
    assert {each["id"]: each["rssi"] for each in report["ble"]} == {name: level(name, WEST) for name in RECEIVERS}


def test_only_tags_that_learn_or_lie_at_a_known_place_store_scans(new_home):
    site, others = new_home.site, [name for name in RECEIVERS if name != "kitchen"]
    new_home.enrol()
    new_home.enrol("carried", addresses=["tile:1"], learn=True)
    new_home.enrol("shelf", addresses=["tile:2"], location={"zone": "West"})
    new_home.enrol("node", equipment="kitchen")
    site.admin("PATCH", "zones/West", {"name": "Kitchen"})
    for address in (ADDRESS, "tile:1", "tile:2"):
        new_home.send(stay(WEST, LONG_AGO, 100, address=address))
    new_home.send(stay(RECEIVERS["kitchen"], LONG_AGO, 100, address="kitchen", receivers=others))
    eventually(lambda: len({report["device"] for report in site.exported()}) >= 3)
    stored = {report["device"]: (report.get("location"), report.get("offline")) for report in site.exported()}
    assert stored == {
        "carried": (None, None),
        "shelf": ({"zone": "Kitchen"}, None),
        "node": ({"x": 1, "y": 1}, ["kitchen"]),
    }
    assert site.count < 30
    site.calibrate("auto")
    [at_node] = [cell for cell in site.admin("GET", "cells?transmitter=kitchen") if cell["x"] < 2]
    assert "kitchen" in str(at_node["fingerprint"])


def test_csi_goes_into_the_scan_under_its_receiver(new_home):
    new_home.enrol()
    packet = {"csi": {"amplitude": [[[1, 2, 3, 4]]]}, "location": {"x": 2, "y": 2}}
    for fraction in (0.1, 0.2, 0.2):
        new_home.send(heard(WEST, LONG_AGO + fraction, receivers=["kitchen", "study"], **packet))
    [report] = eventually(new_home.site.exported)
    assert [(each["bssid"], len(each["amplitude"])) for each in report["csi"]] == [("kitchen", 2), ("study", 2)]
    assert [each["bssid"] for each in report["wifi"]] == ["kitchen", "study"]


@pytest.mark.parametrize("route", ["tags", "devices"])
def test_erasing_a_tag_erases_all_of_it(new_home, route):
    site, located = new_home.site, {"location": {"x": 2, "y": 2}}
    new_home.enrol(addresses=[ADDRESS], irk=IRK)
    new_home.enrol("keys", addresses=["tile:1"])
    new_home.send(stay(WEST, LONG_AGO, 3, **located))
    eventually(lambda: site.count)
    new_home.send(stay(WEST, LONG_AGO + 3, 3, **located))
    assert site.admin("DELETE", f"{route}/watch")["reports"] == 3
    assert new_home.send(heard(WEST) + heard(WEST, address=PRIVATE_ADDRESS))["accepted"] == 0
    assert [each["device"] for each in site.admin("GET", "devices")] == ["keys"]
    if site.api.context.database.is_sqlite:
        assert not any(bytes.fromhex(IRK) in file.read_bytes() for file in site.api.settings.data_dir.glob("*.db*"))
    new_home.enrol()
    new_home.send(heard(WEST, LONG_AGO, "tile:1", **located))
    assert [report["device"] for report in eventually(site.exported)] == ["keys"]
    assert "No receiver has heard it" in problem(new_home.ask(), 404)


def test_an_export_carries_tags_without_their_keys(new_home, api):
    new_home.enrol(addresses=[ADDRESS], learn=True)
    new_home.enrol("phone", irk=IRK)
    copy, export = api.site(), api.http.get(f"{new_home.site.admin_path}/export").content
    notes = api.call("POST", f"{copy.admin_path}/imports", content=export)["notes"]
    assert any("1 tag needs" in note for note in notes)
    with Client(api.url, ADMIN_KEY) as client:
        phone, watch = client.tags(copy.id)
    assert (watch.addresses, watch.learn, phone.has_irk) == ([ADDRESS], True, False)
    assert "Enter its IRK again" in phone.warning


def test_receivers_are_listed_with_their_places_and_warnings(new_home):
    new_home.send([*heard(WEST, address=STRANGER), {"receiver": "attic", "id": STRANGER, "rssi": -80}])
    found = new_home.receivers()
    assert (found["kitchen"]["place"], found["kitchen"]["warning"]) == ({"x": 1, "y": 1, "zone": "West"}, None)
    assert (found["kitchen"]["state"], found["kitchen"]["rate"] > 0) == ("online", True)
    assert [each["id"] for each in new_home.site.admin("GET", "health")["receivers"]] == ["attic"]


def test_a_receiver_that_a_survey_finds_elsewhere_has_a_warning(sqlite_api):
    home = Home.on(sqlite_api, calibrated=False)
    hung = {f"node-{n}": (8 * (n % 4), 8 * (n // 4)) for n in range(12)}
    listed = [{"id": name, "x": x, "y": y} for name, (x, y) in (hung | {"node-0": (20, 13)}).items()]
    home.site.admin("PUT", "equipment", listed)
    home.enrol()
    places = [(x, y) for x in range(0, 25, 2) for y in range(0, 17, 2)]
    home.send(
        [
            sighting | {"receiver": name, "rssi": -55 - 25 * math.log10(1 + math.dist(place, (x, y)))}
            for n, (x, y) in enumerate(places)
            for sighting in heard(WEST, LONG_AGO + 10 * n, receivers=["study"], location={"x": x, "y": y})
            for name, place in hung.items()
        ]
    )
    eventually(lambda: home.site.count == len(places))
    home.site.calibrate("auto")
    [warned] = home.site.admin("GET", "health")["receivers"]
    assert (warned["id"], warned["warning"][:22]) == ("node-0", "It seems to have moved")


@pytest.mark.parametrize("key", [f"irk:{IRK}", f" IRK:{IRK}", f"irk:{IRK}{'0' * 40}"])
def test_a_key_is_neither_stored_nor_quoted_as_a_transmitter_or_equipment(new_home, key):
    site, at = new_home.site, {"x": 1, "y": 1}
    scans = [
        {"wifi": [{"bssid": key, "rssi": -50}]},
        {"ble": [{"id": key, "rssi": -50}]},
        {"ranges": [{"id": key, "distance_m": 2}]},
        {"csi": [{"bssid": key, "amplitude": [[[1.0] * 52]]}]},
    ]
    reports = [*scans, {"ble": [{"id": "hall", "rssi": -50}], "offline": [key]}]
    answers = [site.post("reports", [{**each, "location": at}]) for each in reports]
    answers += [site.post("walks", {"scans": [{"t": 0, **each}]}) for each in scans]
    for entry in {"id": key}, {"id": "hall", "name": key}:
        answers.append(site.api.http.put(f"{site.admin_path}/equipment", json=[entry | at]))
    assert all("secret key" in each.text and IRK[:16] not in each.text for each in answers)
    assert IRK not in site.api.http.get(f"{site.admin_path}/export").text


def test_no_located_sighting_is_lost_without_a_trace(new_home):
    new_home.enrol()
    receipt = new_home.send(heard(WEST, LONG_AGO, location={"zone": " "}))
    assert (receipt["accepted"], "only blanks" in receipt["detail"]) == (0, True)
    new_home.send(heard(WEST, LONG_AGO, location={"zone": "West"}))
    eventually(lambda: new_home.site.exported("reports"))
    new_home.send(heard(WEST, LONG_AGO - 100, location={"zone": "East"}))
    eventually(lambda: len(new_home.site.exported("reports")) == 2)
    new_home.send(heard(EAST, LONG_AGO, location={"zone": "West"}))
    eventually(lambda: new_home.site.admin("GET", "health")["malformed"] == {"sightings": 4, "tag reports": 1})


def test_a_receivers_place_names_the_zone_that_holds_it(home):
    home.send(heard(WEST))
    assert [home.receivers()[name]["place"]["zone"] for name in RECEIVERS] == ["West", "West", "East", "East"]


def test_a_tags_warning_tells_unlisted_receivers_from_those_that_a_named_method_leaves_out(new_home):
    reports = [
        {
            "wifi": [{"bssid": "one", "rssi": -40 - 4 * x}, {"bssid": "two", "rssi": -80 + 4 * x}],
            "location": {"x": x, "y": 1},
        }
        for x in range(10)
    ]
    new_home.site.post("reports", reports * 3)
    new_home.site.calibrate("knn")
    new_home.enrol()
    new_home.send([{"receiver": "attic", "id": ADDRESS, "rssi": -60}])
    assert "List them as equipment" in problem(new_home.ask(), 404)
    new_home.send(heard(WEST))
    assert "named method" in problem(new_home.ask(), 404)
    assert "named method" in new_home.site.admin("GET", "tags/watch")["warning"]
