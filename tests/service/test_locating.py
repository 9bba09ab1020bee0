import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fastapi import Request

from app.api import stepwise_json
from app.api.questions import question_in_url, read_questions, url_parameters
from app.positioning.observation import Observation
from hereabouts.errors import InvalidInputError
from tests.support import building
from tests.support.api import problem
from tests.support.building import PLACES, address, miss_m, scan

ELSEWHERE = {"wifi": [{"bssid": "elsewhere", "rssi": -50}]}


@pytest.fixture(scope="module")
def site(sqlite_api):
    return sqlite_api.surveyed_site()


def test_a_scan_is_located_where_it_was_taken(site):
    assert max(miss_m(site.locate(scan(x, y)), x, y) for x, y in PLACES) < 1.5


def test_the_position_is_the_probability_weighted_mean_of_the_cells(site):
    answer = site.locate(scan(6, 3), top=10_000)
    shares = [cell["probability"] for cell in answer["cells"]]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1, abs=1e-3)
    mean = np.dot(shares, [(cell["x"], cell["y"]) for cell in answer["cells"]])
    assert mean == pytest.approx((answer["x"], answer["y"]), abs=0.01)
    assert len(site.locate(scan(6, 3), top=2)["cells"]) == 2


def test_get_post_and_batch_agree_whatever_the_spelling_and_order(site):
    heard = scan(5, 4)
    answer = site.locate(heard)
    respelled = [each | {"bssid": each["bssid"].upper().replace(":", "")} for each in reversed(heard["wifi"])]
    by_url = site.api.call(
        "GET", f"{site.path}/locate", params={"wifi": [f"{r['bssid']},{r['rssi']}" for r in respelled]}
    )
    first, nowhere, empty, burst = site.post("locate/batch", [heard, ELSEWHERE, {}, {"scans": [heard]}]).json()
    assert (nowhere, empty) == (None, None)
    for other in (by_url, first, burst):
        assert miss_m(other, answer["x"], answer["y"]) < 0.002


def test_a_large_batch_keeps_its_order(site):
    places = PLACES * 30
    answers = site.post("locate/batch", [scan(*place) for place in places]).json()
    assert max(miss_m(answer, *place) for answer, place in zip(answers, places, strict=True)) < 1.5


def test_eight_clients_at_once_get_the_answers_of_one(site):
    rng = np.random.default_rng(1)
    scans = [scan(*rng.uniform(0, 9, 2), rng) for _ in range(80)]

    def figures(answers):
        return np.array(
            [(each["x"], each["y"], each["accuracy_m"], each["cells"][0]["probability"]) for each in answers]
        )

    with ThreadPoolExecutor(8) as pool:
        # Scans that share a pass of the model are rounded differently, by at most one in the last digit.
        differences = np.abs(figures(pool.map(site.locate, scans)) - figures(map(site.locate, scans)))
    assert (differences < [0.0011, 0.0011, 0.011, 1e-4]).all()


def test_a_scan_that_barely_matches_claims_no_small_radius(site):
    usual = site.locate(scan(4.5, 4.5))["accuracy_m"]
    strangers = [{"bssid": address(n, 9), "rssi": -60} for n in range(28)]
    response = site.post("locate", {"wifi": scan(4.5, 4.5)["wifi"][:2] + strangers})
    assert response.status_code == 404 or response.json()["accuracy_m"] > max(3, 1.5 * usual)


def test_a_scan_from_elsewhere_is_told_so(site):
    assert "right site" in problem(site.post("locate", ELSEWHERE), 404)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("wifi=abc", "ADDRESS,RSSI"),
        ("wifi=a,-50&wifi=,-60", "',-60' is no reading"),
        ("wifi=a,-50&wifi=b,x", "`wifi[1].rssi` must be"),
        ("wifi=a,nan", "rssi"),
        ("", "empty"),
    ],
)
def test_a_bad_url_is_told_its_cause(site, query, cause):
    assert cause in problem(site.api.http.get(f"{site.path}/locate?{query}"), 422)


def test_a_bad_item_of_a_batch_is_named(site):
    assert problem(site.post("locate/batch", [scan(1, 1), {"wifi": 3}]), 422).startswith("item 1:")
    assert "`top`" in problem(site.post("locate", scan(1, 1), params={"top": 10_001}), 422)


def test_a_batch_is_an_array_of_at_most_a_thousand(site):
    assert site.post("locate/batch", [{}] * 1_000).json() == [None] * 1_000
    assert "at most 1,000" in problem(site.post("locate/batch", [{}] * 1_001), 413)
    assert "array" in problem(site.post("locate/batch", scan(1, 1)), 422)
    percentages = {"wifi": [{"bssid": address(0), "rssi": 80}]}
    assert problem(site.post("locate/batch", [{}, {}, percentages]), 422).startswith("item 2: the `rssi`")


@pytest.mark.parametrize("step_bytes", [0, stepwise_json.STEP_BYTES])
@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b'[{}, {"wifi": [{"rssi": -50}]}]', "item 1: `wifi[0].bssid` is missing"),
        (b"[{}, 3]", "item 1: the JSON must be an object"),
        (b"[{}, {}, {", "the body is not valid JSON"),
    ],
)
def test_a_fault_of_a_batch_names_its_own_item_once(monkeypatch, step_bytes, body, complaint):
    monkeypatch.setattr(stepwise_json, "STEP_BYTES", step_bytes)
    with pytest.raises(InvalidInputError) as refusal:
        read_questions(body)
    assert str(refusal.value).startswith(complaint)


def test_a_batch_that_is_decoded_by_parts_gives_the_same_questions(monkeypatch):
    body = json.dumps([scan(1, 1), {"scans": [scan(2, 2), scan(2, 3)]}, scan(3, 3) | {"device": "phone"}]).encode()
    whole = read_questions(body)
    monkeypatch.setattr(stepwise_json, "STEP_BYTES", 0)
    assert read_questions(body) == whole
    assert [len(each.burst) for each in whole] == [1, 2, 1]
    assert len(whole[2].query.wifi) == len(whole[2].burst[0].wifi) == len(scan(3, 3)["wifi"])


def test_a_url_is_read_as_forms_encode_it():
    text = b"wifi=02%3A00%3a00:00:00:0A%2C-61&&wifi=Hall,+east,+-70.5&ble=%C3%A9,-80&device=a&device=b#+%26"
    asked = question_in_url(url_parameters(Request({"type": "http", "query_string": text})))
    assert asked.burst == [Observation({"02:00:00:00:00:0a": -61, "Hall, east": -70.5}, [], {"é": -80})]
    assert asked.query.device == "b# &"


def test_a_devices_last_position_holds_only_the_readings_that_it_came_from(site):
    heard = scan(5, 4)["wifi"]
    site.locate({"wifi": [*heard, {"bssid": "passed", "rssi": -40, "age_ms": 20_000}], "device": "walker"})
    assert site.api.call("GET", f"{site.path}/devices/walker/position")["scan"] == {"wifi": heard}


def test_locating_too_early_says_what_to_do_next(api):
    site = api.site()
    assert "send reports with a `location`" in problem(site.post("locate", scan(1, 1)), 409)
    site.report(building.report(1, 1))
    assert "two or more places" in problem(site.post("locate", scan(1, 1)), 409)
    assert api.wait(site.start_calibration())["status"] == "failed"
    assert "one place" in problem(site.post("locate", scan(1, 1)), 409)


def test_only_a_site_with_an_origin_answers_with_a_latitude(site):
    assert "lat" not in site.locate(scan(10.5, 1.5))
    # The y axis points east, so the x axis points south.
    turned = site.api.surveyed_site(origin={"lat": 0, "lon": 10, "rotation_deg": 90})
    answer = turned.locate(scan(10.5, 1.5))
    assert answer["lat"] * 110_574 == pytest.approx(-answer["x"], abs=0.01)
    assert (answer["lon"] - 10) * 111_319 == pytest.approx(answer["y"], abs=0.01)


def test_reports_by_latitude_keep_their_place_on_earth_when_the_origin_moves(api):
    site = api.site(origin={"lat": 0, "lon": 0})
    on_earth = [
        {"lat": each["location"]["y"] / 110_574, "lon": each["location"]["x"] / 111_319} for each in building.survey()
    ]
    site.report([each | {"location": place} for each, place in zip(building.survey(), on_earth, strict=True)])
    site.calibrate()
    site.admin("PATCH", body={"origin": {"lat": 0, "lon": -100 / 111_319}})
    api.wait(site.admin("GET", "jobs")[0])
    answer = site.locate(scan(4.5, 4.5))
    assert miss_m(answer, 104.5, 4.5) < 2
    assert answer["lon"] * 111_319 == pytest.approx(4.5, abs=2)
    assert "not removed" in problem(api.http.patch(site.admin_path, json={"origin": None}), 409)


def test_a_position_names_the_smallest_zone_that_holds_it(api):
    site = api.surveyed_site()
    site.admin("PUT", "zones/west/wing", {"polygon": [[0, 0], [9, 0], [9, 9], [0, 9]]})
    site.admin("PUT", "zones/desk", {"polygon": [[0, 0], [3, 0], [3, 3], [0, 3]]})
    site.admin("PUT", "zones/upstairs", {"floor": 1, "polygon": [[9, 0], [12, 0], [12, 9], [9, 9]]})
    places = (1.5, 1.5), (4.5, 7.5), (10.5, 4.5)
    assert [site.locate(scan(*place)).get("zone") for place in places] == ["desk", "west/wing", None]
    site.admin("DELETE", "zones/desk")
    assert site.locate(scan(1.5, 1.5))["zone"] == "west/wing"
    bow_tie = {"polygon": [[0, 0], [1, 1], [1, 0], [0, 1]]}
    assert "crosses itself" in problem(api.http.put(f"{site.admin_path}/zones/z", json=bow_tie), 422)


def test_a_site_of_named_zones_answers_with_a_zone_until_they_get_shapes(api):
    site, rng = api.site(), np.random.default_rng(0)
    rooms = {"kitchen": (1.5, 1.5), "study": (10.5, 7.5)}
    site.report([scan(*place, rng) | {"location": {"zone": room}} for room, place in rooms.items() for _ in range(6)])
    site.calibrate("auto")
    answer = site.locate(scan(10, 7))
    assert (answer["zone"], "x" in answer) == ("study", False)
    assert [zone["name"] for zone in site.admin("GET", "zones")] == ["kitchen", "study"]
    for room, (x, y) in rooms.items():
        site.admin(
            "PUT", f"zones/{room}", {"polygon": [[x - 2, y - 2], [x + 2, y - 2], [x + 2, y + 2], [x - 2, y + 2]]}
        )
    api.wait(site.admin("GET", "jobs")[0])
    answer = site.locate(scan(10.5, 7.5))
    assert (answer["zone"], miss_m(answer, 10.5, 7.5) < 2) == ("study", True)


def test_models_are_swapped_without_dropping_a_request(api):
    site, done, versions = api.surveyed_site(), threading.Event(), []

    def keep_asking():
        while not done.is_set():
            versions.append(site.locate(scan(1.5, 1.5))["model"])
        versions.append(site.locate(scan(1.5, 1.5))["model"])

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            assert [site.calibrate()["model"] for _ in range(2)] == [2, 3]
        finally:
            done.set()
        asking.result()
    assert versions == sorted(versions)
    assert versions[-1] == 3


def test_a_locates_scan_never_reaches_the_database(site):
    site.locate({"wifi": [*scan(1, 1)["wifi"], {"bssid": "only-ever-located", "rssi": -50}], "device": "passer-by"})
    site.calibrate()
    stored = b"".join(file.read_bytes() for file in site.api.settings.data_dir.iterdir())
    assert address(1).encode() in stored
    assert b"only-ever-located" not in stored


def test_a_batch_of_long_bursts_keeps_its_order(site):
    answers = site.post("locate/batch", [{"scans": [scan(*place)] * 50} for place in PLACES]).json()
    assert max(miss_m(answer, *place) for answer, place in zip(answers, PLACES, strict=True)) < 1.5
