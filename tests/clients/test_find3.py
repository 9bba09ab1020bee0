import json
import time

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from app.formats.importing import read_bytes
from app.formats.options import ImportOptions
from tests.clients.messages import ROOMS, Find3, anonymous, find3_scan
from tests.methods.venue import VENUE
from tests.support.api import ADMIN_KEY

T = 1_700_000_000_123


@pytest.fixture(scope="module")
def home(api):
    site, rng = api.site(), np.random.default_rng(0)
    surveyor = Find3(api, site.key("reporter"))
    for turn in range(5):
        for number, (room, place) in enumerate(ROOMS.items()):
            scan = find3_scan(*place, "surveyor", rng, l=f" {room.title()} ", t=T + turn * 3_600_000 + number * 60_000)
            assert surveyor.post("/data", scan)["success"]
    site.calibrate()
    return site


@pytest.fixture
def phone(home):
    return Find3(home.api, home.key("requester"))


def test_learned_rooms_are_named_best_first(phone):
    for room, place in ROOMS.items():
        analysis = phone.post("/classify", find3_scan(*place, device=room))["analysis"]
        shares = [guess["probability"] for guess in analysis["guesses"]]
        assert (analysis["guesses"][0]["location"], list(analysis)) == (room, ["guesses"])
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("sensors", [{"wifi": {"stranger": -50}}, {"wifi": {}}, {"temperature": {"desk": 21}}])
def test_a_scan_that_matches_nothing_is_unknown(phone, sensors):
    analysis = phone.post("/classify", {"f": "home", "d": "pixel", "s": sensors})["analysis"]
    assert analysis == {"guesses": [{"location": "?", "probability": 1}], "is_unknown": True}


def test_a_room_that_was_never_learned_is_none_of_these(api):
    site, rng = api.site(), np.random.default_rng(0)
    phone = Find3(api, site.key("reporter"))

    def in_long_flat(x, **fields):
        heard = VENUE.scan(x, rng.uniform(4, 12), 0, rng).wifi
        return {"f": "home", "d": "pixel", "s": {"wifi": heard}} | fields

    for number in range(40):
        room, x = [("kitchen", 2), ("hall", 12)][number % 2]
        assert phone.post("/data", in_long_flat(x + rng.uniform(0, 5), l=room, t=T + number * 900_000))["success"]
    site.calibrate("auto")
    assert phone.post("/classify", in_long_flat(14))["analysis"]["guesses"][0]["location"] == "hall"
    beyond = in_long_flat(38)
    assert len(beyond["s"]["wifi"].keys() & in_long_flat(17)["s"]["wifi"].keys()) > 3
    assert phone.post("/classify", beyond)["analysis"]["is_unknown"]


def test_drawn_zones_are_rooms_too(api):
    site = api.surveyed_site()
    site.admin("PUT", "zones/west", {"polygon": [[0, 0], [6, 0], [6, 9], [0, 9]]})
    phone = Find3(api, site.key("requester"))
    [guess] = phone.post("/classify", find3_scan(1.5, 4.5))["analysis"]["guesses"]
    assert (guess["location"], guess["probability"] > 0.9) == ("west", True)
    assert phone.post("/classify", find3_scan(10.5, 4.5, "other"))["analysis"]["is_unknown"]


def test_a_tracked_device_is_in_every_listing(phone):
    scan = find3_scan(*ROOMS["hall"], " Pixel", t=time.time_ns() // 10**6 - 7_000)
    assert phone.post("/data", scan)["success"]
    last = phone.get("/api/v1/location/Home/PIXEL")
    assert last["sensors"] == scan | {"d": "pixel", "l": ""}
    best = last["analysis"]["guesses"][0]
    basic = phone.get("/api/v1/location_basic/home/pixel")["data"]
    assert (basic["loc"], basic["prob"], 7 <= basic["seen"] < 60) == ("hall", best["probability"], True)
    listed = {"device": "pixel", "sensors": last["sensors"], "prediction": best}
    assert phone.get("/api/v1/locations/home")["locations"] == [listed]
    assert phone.get("/api/v1/devices/home")["devices"] == ["pixel"]


def test_a_frame_has_both_radios_and_echoes_the_time(phone):
    with connect(phone.socket_url("Pixel")) as socket:
        socket.send("Hello")
        phone.post("/data", find3_scan(*ROOMS["hall"], "another"))
        phone.post("/data", scan := find3_scan(*ROOMS["study"], t=T))
        frame = json.loads(socket.recv(10))
    assert frame["sensors"] == scan | {"l": ""}
    assert (frame["sensors"]["s"]["bluetooth"], frame["time"], frame["location"]) == ({}, T, "study")


def test_a_frame_names_the_room_only_while_it_is_being_learned(home):
    phone = Find3(home.api, home.key("reporter"))
    with connect(phone.socket_url()) as socket:
        phone.post("/data", find3_scan(*ROOMS["hall"], l=" Hall"))
        phone.post("/data", find3_scan(*ROOMS["hall"]))
        assert [json.loads(socket.recv(10))["sensors"]["l"] for _ in range(2)] == ["hall", ""]


@pytest.mark.parametrize("room", ["", "hall"])
@pytest.mark.parametrize("sensors", [{}, {"wifi": {}, "bluetooth": None}, {"wifi": {"02:00:00:00:00:01": 0}}])
def test_an_empty_scan_is_not_said_to_be_inserted(home, room, sensors):
    reply = Find3(home.api, home.key("reporter")).post("/data", {"f": "home", "d": "pixel", "l": room, "s": sensors})
    assert (reply["success"], "cannot be empty" in reply["message"]) == (False, True)


def test_devices_are_grouped_by_room_and_filtered(home, phone):
    random_address, long_ago = "wifi-da:00:00:00:00:01", time.time_ns() // 10**6 - 600_000
    phone.post("/data", find3_scan(*ROOMS["hall"], "pixel"))
    phone.post("/data", find3_scan(*ROOMS["hall"], random_address))
    phone.post("/data", find3_scan(*ROOMS["study"], "laptop", t=long_ago))
    Find3(home.api, home.key("requester")).post("/data", find3_scan(*ROOMS["kitchen"], "neighbour"))

    def rooms(query=""):
        found = phone.get(f"/api/v1/by_location/home?{query}")["locations"]
        assert all(room["total"] == len(room["devices"]) for room in found)
        return {room["location"]: [each["device"] for each in room["devices"]] for room in found}

    assert rooms() == rooms("active_mins=0&randomized=1") == {"hall": ["pixel", random_address], "study": ["laptop"]}
    assert rooms("history=5&randomized=0") == {"hall": ["pixel"]}
    assert rooms("probability=1.1") == rooms("num_scanners=99") == {}
    for query in ("history=soon", "active_mins=5"):
        assert "take a number" in phone.get(f"/api/v1/by_location/home?{query}")["message"]


def test_efficacy_shows_which_rooms_are_confused(api):
    site, rng = api.site(), np.random.default_rng(0)
    surveyor, rooms = Find3(api, site.key("reporter")), [*ROOMS.items(), ("pantry", ROOMS["kitchen"])]
    for number, (room, place) in enumerate(rooms * 10):
        surveyor.post("/data", find3_scan(*place, rng=rng, l=room, t=T + number * 3_600_000))
    site.calibrate()
    rates = Find3(api, ADMIN_KEY).get(f"/api/v1/efficacy/{site.id}")["efficacy"]["accuracy_breakdown"]
    assert (rates["hall"], rates["study"], rates["kitchen"] + rates["pantry"] < 1.7) == (1, 1, True)
    assert "role admin" in surveyor.get("/api/v1/efficacy/home")["message"]


def test_the_first_finds_clients_learn_and_track(home):
    phone, before = Find3(home.api, home.key("reporter")), home.count
    heard = [{"mac": mac, "rssi": rssi} for mac, rssi in find3_scan(*ROOMS["study"])["s"]["wifi"].items()]
    fingerprint = {"group": "home", "username": "Old", "location": "study", "wifi-fingerprint": heard}
    assert phone.post("/track", fingerprint)["success"]
    assert (phone.get("/api/v1/location_basic/home/old")["data"]["loc"], home.count) == ("study", before)
    assert "room's name" in phone.post("/learn", fingerprint | {"location": " "})["message"]
    assert (phone.post("/learn", fingerprint | {"timestamp": T // 1000})["success"], home.count) == (True, before + 1)


def test_the_apps_results_link_shows_the_room_as_text(phone):
    link = f"{phone.base}/view/location/home/<b>pixel"
    assert "No position" in anonymous(phone.api, "GET", link).text
    phone.post("/data", find3_scan(*ROOMS["study"], "<b>pixel"))
    page = anonymous(phone.api, "GET", link)
    assert ("<h1>study</h1>" in page.text, "<b>" in page.text, "&lt;b&gt;pixel" in page.text) == (True, False, True)
    assert page.headers["Referrer-Policy"] == "no-referrer"


def test_a_key_sees_only_its_own_devices(home, phone):
    other = Find3(home.api, home.key("reporter"))
    with connect(other.socket_url()) as socket:
        phone.post("/data", find3_scan(*ROOMS["hall"]))
        assert not other.get("/api/v1/location/home/pixel")["success"]
        assert other.get("/api/v1/locations/home")["locations"] == other.get("/api/v1/devices/home")["devices"] == []
        other.post("/data", find3_scan(*ROOMS["study"], "own"))
        assert json.loads(socket.recv(10))["sensors"]["d"] == "own"


def test_an_admin_key_takes_the_site_from_the_family(home, phone):
    home.api.site()
    admin = Find3(home.api, ADMIN_KEY)
    phone.post("/data", find3_scan(*ROOMS["hall"], "watched"))
    assert admin.get(f"/api/v1/location_basic/{home.id.upper()}/watched")["data"]["loc"] == "hall"
    assert "belongs to no site" in admin.get("/api/v1/devices/home")["message"]


def test_only_an_admin_key_starts_a_calibration(api):
    site = api.site()
    assert Find3(api, site.key("reporter")).get("/api/v1/calibrate/home")["success"]
    assert site.admin("GET", "jobs") == []
    assert Find3(api, ADMIN_KEY).get(f"/api/v1/calibrate/{site.id}")["success"]
    assert len(site.admin("GET", "jobs")) == 1


def test_revoking_the_key_closes_its_socket(home):
    issued = home.api.call("POST", "/v1/admin/keys", {"role": "requester", "site": home.id})
    url = Find3(home.api, issued["key"]).socket_url()
    with connect(url) as socket:
        home.api.call("DELETE", f"/v1/admin/keys/{issued['id']}")
        with pytest.raises(ConnectionClosed, match="revoked"):
            socket.recv(10)
    with pytest.raises(InvalidStatus, match="403"):
        connect(url)


def test_a_socket_counts_among_the_keys_streams(home, phone, monkeypatch):
    monkeypatch.setattr(home.api.settings, "streams_per_key", 1)
    with connect(phone.socket_url()), pytest.raises(InvalidStatus, match="403"):
        connect(phone.socket_url())


def test_failures_are_200_and_name_their_cause(home, phone):
    assert "unknown" in Find3(home.api, "nobody").post("/data", find3_scan(1, 1))["message"]
    assert "role reporter" in phone.post("/data", find3_scan(1, 1, l="hall"))["message"]
    reply = phone.post("/data", content=b'{"s": ')
    assert (reply["success"], "not valid JSON" in reply["message"]) == (False, True)


def test_neither_a_retry_nor_its_dump_doubles_a_learned_scan(api):
    site, scan = api.site(), find3_scan(1, 1, l="hall", t=T)
    phone = Find3(api, site.key("reporter"))
    assert phone.post("/data", scan)["success"]
    assert phone.post("/data", scan)["success"]
    [dumped] = read_bytes("home.learn.1.jsons", json.dumps(scan).encode(), ImportOptions()).items
    assert [report["id"] for report in site.exported()] == [dumped.id]


def test_an_operator_can_survey_with_a_tracking_phone(api):
    site = api.site()
    site.admin("PUT", "pins/pixel", {"location": {"x": 2, "y": 3}})
    phone = Find3(api, site.key("reporter"))
    assert phone.post("/data", find3_scan(2, 3))["success"]
    assert phone.post("/data", find3_scan(2, 3, l="hall"))["success"]
    assert [report["location"] for report in site.exported()] == [{"x": 2, "y": 3}, {"zone": "hall"}]


@pytest.mark.parametrize("slash", ["", "/"])
def test_the_server_url_may_end_in_a_slash(phone, slash):
    assert anonymous(phone.api, "GET", f"{phone.base}{slash}/ping").text == "pong"
    assert int(anonymous(phone.api, "GET", f"{phone.base}{slash}/now").text) == pytest.approx(
        time.time() * 1e3, abs=1e4
    )
