import asyncio
import gzip
import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.services.locating import outdoor_clients
from tests.clients.messages import METRES_PER_DEGREE_EAST, METRES_PER_DEGREE_NORTH, ORIGIN, anonymous, item, networks
from tests.service.test_equipment import LISTED
from tests.support import building
from tests.support.api import ADMIN_KEY

NOT_FOUND = {
    "error": {
        "code": 404,
        "message": "Not found",
        "errors": [{"domain": "geolocation", "reason": "notFound", "message": "Not found"}],
    }
}


@pytest.fixture(scope="module")
def mapped(sqlite_api):
    site = sqlite_api.surveyed_site(origin=ORIGIN)
    site.requester = site.key("requester")
    return site


def geolocate(site, body=None, key=None, **options):
    return anonymous(site.api, "POST", f"/v1/geolocate?key={key or site.requester}", body, **options)


def geosubmit(site, items, key=None, path="/v2/geosubmit"):
    """Gzipped and without a length, as NeoStumbler sends it."""
    packed = gzip.compress(json.dumps({"items": items}).encode(), 1)
    options = {"content": iter([packed[:99], packed[99:]]), "headers": {"Content-Encoding": "gzip"}}
    return anonymous(site.api, "POST", f"{path}?key={key or site.key('reporter')}", **options)


def refusal(response):
    [error] = response.json()["error"]["errors"]
    assert response.json()["error"]["code"] == response.status_code
    return response.status_code, error["domain"], error["reason"]


def miss_m(response, x, y):
    place = response.json()["location"]
    east, north = place["lng"] - ORIGIN["lon"], place["lat"] - ORIGIN["lat"]
    return math.dist((east * METRES_PER_DEGREE_EAST, north * METRES_PER_DEGREE_NORTH), (x, y))


def test_the_answer_is_the_native_one_with_a_wider_radius(mapped):
    native = mapped.locate(building.scan(4.5, 7.5))
    response = geolocate(mapped, networks(4.5, 7.5) | {"considerIp": True, "cellTowers": [{}]})
    assert response.json() == {
        "location": {"lat": native["lat"], "lng": native["lon"]},
        "accuracy": pytest.approx(2 * native["accuracy_m"]),
    }
    assert miss_m(response, 4.5, 7.5) < 1


def test_one_router_cannot_be_looked_up(mapped):
    first, second, *_ = networks(1.5, 1.5)["wifiAccessPoints"]
    respelled = first | {"macAddress": first["macAddress"].upper().replace(":", "-")}
    for company in ([], [respelled], [{"macAddress": "02:00:00:00:00:99"}], [second | {"ssid": "home_nomap"}]):
        assert geolocate(mapped, {"wifiAccessPoints": [first, *company]}).json() == NOT_FOUND
    assert geolocate(mapped, {"wifiAccessPoints": [first, {"macAddress": second["macAddress"]}, {}]}).status_code == 200


def test_errors_have_the_apis_own_shape(mapped):
    assert geolocate(mapped, {}).json() == NOT_FOUND
    assert refusal(geolocate(mapped, content=b"[")) == (400, "global", "parseError")
    invalid = 400, "usageLimits", "keyInvalid"
    assert refusal(geolocate(mapped, {}, "nobody")) == invalid
    assert refusal(anonymous(mapped.api, "POST", "/v1/geolocate", {})) == invalid
    assert refusal(geosubmit(mapped, [item(1, 1)], mapped.requester)) == invalid


def test_firefoxs_empty_request_waits_for_its_scan_and_gets_the_same_answer(mapped, monkeypatch):
    waiting, scanned = threading.Event(), threading.Event()

    async def until_scanned(_seconds):
        waiting.set()
        await asyncio.to_thread(scanned.wait, 10)

    monkeypatch.setattr(outdoor_clients, "asyncio", SimpleNamespace(sleep=until_scanned))
    laptop = f"{mapped.requester}&device=laptop"
    with ThreadPoolExecutor() as pool:
        empty = pool.submit(geolocate, mapped, key=laptop)
        assert waiting.wait(10)
        located = geolocate(mapped, networks(4.5, 7.5), laptop)
        scanned.set()
        assert (empty.result().json(), miss_m(located, 4.5, 7.5) < 1) == (located.json(), True)

    for other in (mapped.requester, f"{mapped.requester}&device=tablet", f"{mapped.key('requester')}&device=laptop"):
        assert geolocate(mapped, key=other).json() == NOT_FOUND
    monkeypatch.setattr(outdoor_clients, "SCAN_LASTS_S", -1)
    assert geolocate(mapped, key=laptop).json() == NOT_FOUND


def test_a_key_over_its_rate_is_told_so(mapped, monkeypatch):
    monkeypatch.setattr(mapped.api.settings, "requests_per_minute", 1)
    refusals = [refusal(geolocate(mapped, {})) for _ in range(4)]
    assert (403, "usageLimits", "dailyLimitExceeded") in refusals


def test_an_admin_key_names_its_site(mapped):
    mapped.api.site()
    assert geolocate(mapped, networks(1.5, 1.5), f"{ADMIN_KEY}&site={mapped.id}").status_code == 200
    assert "belongs to no site" in geolocate(mapped, networks(1.5, 1.5), ADMIN_KEY).json()["details"]


def test_a_site_without_an_origin_has_the_phone_keep_its_batch(sqlite_api):
    response = geosubmit(sqlite_api.site(), [item(1, 1)])
    assert (refusal(response), "no origin" in response.text) == ((503, "global", "serviceUnavailable"), True)


def test_bad_items_are_skipped_and_the_batch_succeeds(api):
    site = api.site(origin=ORIGIN)
    odd_reading = item(2, 2)
    odd_reading["wifiAccessPoints"] += [{"macAddress": "?", "signalStrength": -50}, {"signalStrength": 3, "age": -20}]
    no_wifi = item(3, 3) | {"wifiAccessPoints": [], "bluetoothBeacons": networks(3, 3)["wifiAccessPoints"]}
    bad = [no_wifi, item(1, 1, latitude=48.1), item(4, 4, source="query"), item(5, 5, 4e12), {"position": {}}, None, 7]
    response = geosubmit(site, [item(1, 1), *bad, odd_reading], path="//v2/geosubmit")
    assert (response.status_code, response.json(), site.count) == (200, {}, 2)


@pytest.mark.parametrize("path", ["/v2/geosubmit/", "//v2/geosubmit/"])
def test_the_path_may_end_in_a_slash(sqlite_api, path):
    site = sqlite_api.site(origin=ORIGIN)
    assert (geosubmit(site, [item(1, 1)], path=path).status_code, site.count) == (200, 1)


@pytest.mark.parametrize("name", [rb"\ud83d", b"caf\xe9", rb"\u0000"])
def test_a_broken_network_name_does_not_fail_the_batch(sqlite_api, name):
    site, broken = sqlite_api.site(origin=ORIGIN), item(2, 2)
    broken["wifiAccessPoints"][0]["ssid"] = "NAME"
    body = json.dumps({"items": [broken, item(1, 1)]}).encode().replace(b"NAME", name)
    response = anonymous(sqlite_api, "POST", f"/v2/geosubmit?key={site.key('reporter')}", content=body)
    assert (response.status_code, site.count > 0) == (200, True)


def test_items_of_one_day_are_told_apart_by_content(api):
    site = api.site(origin=ORIGIN)
    shuffled = item(1, 1)
    shuffled["wifiAccessPoints"].reverse()
    geosubmit(site, [item(1, 1), item(2, 1), item(1, 1) | networks(5, 5), shuffled])
    assert site.count == 3


def test_batches_sent_again_after_a_restart_are_stored_once(commands):
    api = commands.serve()
    site = api.site(origin=ORIGIN)
    key, heard = site.key("reporter"), item(1, 1)
    heard["wifiAccessPoints"] = heard["wifiAccessPoints"][:3]
    batches = [[heard | {"timestamp": 1.7e12 + 950 * n + i} for i in range(950)] for n in range(21)]
    for number, batch in enumerate(batches * 2):
        if number == 11:
            commands.kill(api.process)
            commands.serve(port=api.port)
        assert geosubmit(site, batch, key).status_code == 200
    assert site.count == 21 * 950


@pytest.mark.parametrize(
    ("fix", "accuracy_m"),
    [
        ({"accuracy": 3}, 8),
        ({"accuracy": 3, "source": "manual"}, 3),
        ({"accuracy": None}, 50),
        ({"accuracy": 30, "age": -20_000, "speed": 2}, 50),
    ],
)
def test_a_fix_is_believed_no_more_than_it_deserves(sqlite_api, fix, accuracy_m):
    site = sqlite_api.site(origin=ORIGIN)
    geosubmit(site, [item(1, 1, **fix)])
    assert site.exported()[0]["location"]["accuracy_m"] == accuracy_m


def test_a_fix_takes_the_only_floor_and_has_no_place_among_several(sqlite_api):
    site = sqlite_api.site(origin=ORIGIN)
    for floor in (3, 4):
        site.report([building.scan(1, 1) | {"location": {"x": 1, "y": 1, "floor": floor}}])
        geosubmit(site, [item(floor, 1)])
    assert [report.get("location", {}).get("floor") for report in site.exported()] == [3, 3, 4, None]


def test_confident_wrong_fixes_do_not_spoil_a_survey(sqlite_api):
    site, rng = sqlite_api.surveyed_site(origin=ORIGIN), np.random.default_rng(1)
    strays = [
        item(*(rng.normal(place, 15)), 1_720_000_000_000 + 60_000 * number, accuracy=4) | networks(*place, rng)
        for number, place in enumerate(building.PLACES * 20)
    ]
    geosubmit(site, strays)
    site.calibrate()
    key = site.key("requester")
    assert np.mean([miss_m(geolocate(site, networks(*at, rng), key), *at) for at in building.PLACES]) < 1.5


ANYTHING = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(st.sampled_from(["latitude", "accuracy", "age", "speed", "source"]), ANYTHING, max_size=2),
    st.dictionaries(
        st.sampled_from(["macAddress", "signalStrength", "age", "frequency", "ssid"]), ANYTHING, max_size=2
    ),
    st.just(1_700_000_000_000) | ANYTHING,
)
def test_no_item_fails_its_batch(mapped, fix, reading, timestamp):
    odd = item(1, 1, timestamp, **fix)
    odd["wifiAccessPoints"][0] |= reading
    assert geosubmit(mapped, [odd], f"{ADMIN_KEY}&site={mapped.id}").status_code == 200


def test_neostumblers_two_sided_ranges_are_kept_and_its_one_sided_ones_are_not(sqlite_api):
    site, sent = sqlite_api.site(origin=ORIGIN), item(3, 3)
    estimates = [
        {"distance": 4.21, "accuracy": 0.38, "type": "TWO_SIDED"},
        {"distance": -0.3, "accuracy": None, "type": "TWO_SIDED"},
        {"distance": 2404.2, "accuracy": 0.5, "type": "ONE_SIDED"},
        {"distance": 40.0, "type": "ONE_SIDED"},
        {"distance": 4.0, "type": None},
        {"distance": 1e30, "type": "TWO_SIDED"},
        {"distance": 4.0, "type": "TWO_SIDED"},
    ]
    for network, estimate in zip(sent["wifiAccessPoints"], estimates, strict=False):
        network["estimatedDistance"] = estimate
    sent["wifiAccessPoints"][6]["ssid"] = "home_nomap"
    assert geosubmit(site, [sent]).status_code == 200
    [stored] = site.exported()
    ranges = [(each["id"], each["distance_m"], each.get("accuracy_m")) for each in stored["ranges"]]
    assert (ranges, len(stored["wifi"])) == ([(building.address(0), 4.21, 0.38), (building.address(1), -0.3, None)], 7)


def test_one_listed_router_cannot_be_looked_up_by_its_other_addresses_or_its_range(sqlite_api):
    site = sqlite_api.site(origin=ORIGIN)
    site.admin("PUT", "equipment", LISTED)
    site.calibrate("auto")
    site.requester = site.key("requester")
    first, second = ({"macAddress": each["id"], "signalStrength": -50} for each in LISTED[:2])
    sibling = first | {"macAddress": first["macAddress"][:-1] + "1"}
    ranged = first | {"estimatedDistance": {"distance": 1, "type": "TWO_SIDED"}}
    for heard in ([first, sibling], [ranged]):
        assert geolocate(site, {"wifiAccessPoints": heard}).json() == NOT_FOUND
    assert geolocate(site, {"wifiAccessPoints": [ranged, second]}).status_code == 200
