"""Sites whose model comes from their equipment."""

import pytest

from tests.service.test_equipment import LISTED, ORIGIN, apart
from tests.service.test_tracking import EAST, WEST
from tests.support import building
from tests.support.api import problem
from tests.support.building import miss_m
from tests.support.servers import eventually

IN_ROOMS = [{"id": each["id"], "zone": "west" if each["x"] < 6 else "east"} for each in LISTED if each["x"] != 6]


def scan(x, y):
    return apart(building.scan(x, y))


def settled(site, change):
    job = site.api.wait(change["job"])
    assert job["status"] == "succeeded", job
    return job


def equipped(api, listed=LISTED, **settings):
    site = api.site(auto_calibrate=True, **settings)
    assert settled(site, site.admin("PUT", "equipment", listed))["published"]
    return site


def idle(site):
    return eventually(lambda: all(job["finished"] for job in site.admin("GET", "jobs")))


def test_a_site_answers_from_its_list_follows_each_change_and_stops_with_the_last_entry(api):
    site = equipped(api)
    assert miss_m(site.locate(scan(2, 7)), 2, 7) < 2.5
    assert site.admin("PUT", "equipment", [each | {"name": "AP"} for each in LISTED])["job"] is None
    settled(site, site.admin("PUT", "equipment", [each | {"x": each["x"] + 100} for each in LISTED]))
    assert miss_m(site.locate(scan(2, 7)), 102, 7) < 2.5

    site.admin("PATCH", "", {"auto_calibrate": False})
    assert "no model" in settled(site, site.admin("PUT", "equipment", []))["detail"]
    assert "list where its hardware hangs" in problem(site.post("locate", scan(2, 7)), 409)


def test_a_site_that_does_not_calibrate_by_itself_says_so_until_it_does(sqlite_api):
    site = sqlite_api.site()
    assert site.admin("PUT", "equipment", LISTED)["job"] is None
    assert "it has equipment, so POST" in problem(site.post("locate", scan(2, 7)), 409)
    site.calibrate("auto")
    assert "rests on the equipment" in site.admin("GET", "health")["advice"]
    site.admin("DELETE", f"equipment/{LISTED[0]['id']}")
    assert site.admin("GET", "health")["advice"].endswith("since the active model was made. Start a calibration.")
    site.admin("PATCH", "", {"auto_calibrate": True})
    eventually(lambda: site.admin("GET")["model"] == 2)
    assert not site.admin("GET", "health")["equipment_is_new"]


def test_equipment_follows_its_zones(sqlite_api):
    site = equipped(sqlite_api, IN_ROOMS)
    assert site.locate(scan(1, 4))["zone"] == "west"
    assert [each["zone"] for each in site.admin("GET", "health")["survey_next"]] == ["west", "east"]
    settled(site, site.admin("PATCH", "zones/west", {"name": "Kitchen"}))
    assert site.locate(scan(1, 4))["zone"] == "Kitchen"

    site.admin("PUT", "zones/kitchen", {"polygon": WEST})
    site.admin("PUT", "zones/east", {"polygon": EAST})
    idle(site)
    assert site.locate(scan(1, 4))["x"] < 6 < site.locate(scan(11, 4))["x"]
    settled(site, site.admin("PATCH", "zones/east", {"name": "KITCHEN", "merge": True}))
    site.admin("DELETE", "zones/kitchen")
    assert {each["zone"] for each in site.admin("GET", "equipment")} == {"Kitchen"}

    assert "taken off the list" in site.admin("DELETE", "zones/kitchen", params={"dry_run": True})["warnings"][0]
    site.admin("DELETE", "zones/kitchen")
    idle(site)
    assert (site.admin("GET", "equipment"), site.admin("GET")["model"]) == ([], None)


def test_equipment_that_is_placed_by_latitude_follows_the_origin(sqlite_api):
    on_earth = [{"id": each["id"], "lat": 52 + each["y"] / 111_267, "lon": 4 + each["x"] / 68_678} for each in LISTED]
    site = equipped(sqlite_api, on_earth, origin=ORIGIN)
    before = site.locate(scan(2, 7))
    site.admin("PATCH", "", {"origin": ORIGIN | {"lat": 52.001}})
    idle(site)
    after = site.locate(scan(2, 7))
    assert (after["y"] - before["y"], after["lat"]) == (
        pytest.approx(-111, abs=1),
        pytest.approx(before["lat"], abs=1e-5),
    )


def test_a_few_located_reports_count_at_once_and_taking_them_back_leaves_the_equipments_model(sqlite_api):
    site = equipped(sqlite_api)
    site.report([scan(x, y) | {"device": "a"} for x, y in building.PLACES])
    site.report([apart(each) for each in building.survey(rounds=1, device="a")])
    site.calibrate("auto")
    settled(site, site.admin("DELETE", "devices/a"))
    assert (site.count, miss_m(site.locate(scan(2, 7)), 2, 7) < 2.5) == (0, True)


def test_a_wrong_place_is_reported_until_it_is_corrected(sqlite_api):
    site, wrong = sqlite_api.site(), LISTED[0] | {"x": 40, "y": 30}
    site.admin("PUT", "equipment", [wrong, *LISTED[1:]])
    site.report([apart(each) for each in building.survey()])
    site.calibrate("auto")
    health = site.admin("GET", "health")
    [misplaced] = health["misplaced"]
    assert (misplaced["id"], miss_m(misplaced, 0, 0) < 5) == (wrong["id"], True)
    assert f"Scans put {wrong['id']}" in health["advice"]
    site.admin("PUT", "equipment", LISTED)
    assert site.calibrate("auto")["published"]
    assert site.admin("GET", "health")["misplaced"] == []


def test_ranges_locate_by_every_route_and_stay_with_a_tracked_device_and_a_walk(sqlite_api):
    site = equipped(sqlite_api)
    ranges = [{"id": each["id"], "distance_m": round(miss_m(each, 3.3, 2.2), 2)} for each in LISTED]
    in_url = {"ranges": [f"{each['id']},{each['distance_m']}" for each in ranges]}
    answers = [
        site.locate({"ranges": ranges, "device": "tag"}),
        site.locate({"scans": [{"ranges": ranges}] * 2}),
        *site.post("locate/batch", [{"ranges": ranges}]).json(),
        sqlite_api.call("GET", f"{site.path}/locate", params=in_url),
    ]
    assert max(miss_m(answer, 3.3, 2.2) for answer in answers) < 1
    assert sqlite_api.call("GET", f"{site.path}/devices/tag/position")["scan"] == {"ranges": ranges}

    walk = {"scans": [{"t": t, "ranges": ranges} for t in range(3)], "anchors": [{"t": 0, "x": 3.3, "y": 2.2}]}
    settled(site, site.post("walks", walk).json())
    assert [each["ranges"] for each in site.exported()] == [ranges] * 3


def test_a_walk_with_no_start_is_placed_by_the_equipment_and_follows_a_corrected_list(sqlite_api):
    site = sqlite_api.site()
    scans = [{"t": 2 * step} | scan(1.5 + step, 3) for step in range(10)]
    settled(site, site.post("walks", {"id": "w", "scans": scans}).json())
    for east in (100, 0):
        site.admin("PUT", "equipment", [each | {"x": each["x"] + east} for each in LISTED])
        for _ in range(2):  # the second learns from the walk
            assert site.calibrate("auto")["published"]
            idle(site)
            misses = [miss_m(each["location"], east + 1.5 + step, 3) for step, each in enumerate(site.exported())]
            assert sum(misses) / len(scans) < 2.5
        assert site.admin("GET", "health")["misplaced"] == []
