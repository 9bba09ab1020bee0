"""Removing a floor, and being told beforehand what a deletion takes."""

from app.storage import jobs
from tests.service.test_archives import PLAN
from tests.support.api import problem
from tests.support.building import address, report, scan

DRY = {"dry_run": True}


def on(floor, **fields):
    return scan(1, 1) | {"location": {"x": 1, "y": 1, "floor": floor}} | fields


def test_a_mistaken_floor_goes_with_what_is_on_it_and_nothing_else(api):
    site = api.site()
    site.report([report(1, 1), report(2, 2), on(0), on(11), scan(1, 1), scan(1, 1) | {"location": {"zone": "attic"}}])
    for floor in (0, 11):
        site.admin("PUT", f"zones/room {floor}", {"floor": floor, "polygon": [[0, 0], [4, 0], [4, 4]]})
    site.admin("PUT", "equipment", [{"id": address(floor), "x": 0, "y": 0, "floor": floor} for floor in (0, 11)])
    site.admin("PUT", "pins/phone", {"location": {"x": 1, "y": 1, "floor": 11}})

    holds = "1 report, 1 zone outline and 1 equipment listing"
    assert holds in problem(api.http.delete(f"{site.admin_path}/floors/11"), 409)
    preview = site.admin("DELETE", "floors/11", params=DRY | {"contents": True})
    assert (preview["reports"], holds in preview["warnings"][-1]) == (1, True)
    assert (site.count, site.admin("GET")["floors"]) == (6, [0, 11])

    assert site.admin("DELETE", "floors/11", params={"contents": True})["reports"] == 1
    site.report(scan(1, 1) | {"device": "phone"})
    assert (site.count, site.admin("GET")["floors"]) == (6, [0])
    assert [zone["name"] for zone in site.admin("GET", "zones")] == ["attic", "room 0"]
    assert [entry["id"] for entry in site.admin("GET", "equipment")] == [address(0)]
    problem(api.http.delete(f"{site.admin_path}/floors/11"), 404)
    assert site.admin("DELETE", "reports", params=DRY | {"floor": 0})["reports"] == 3


def test_a_floor_with_only_a_plan_and_an_outline_goes_without_more_ado(sqlite_api):
    site = sqlite_api.site()
    sqlite_api.http.put(f"{site.admin_path}/floors/4/plan", content=PLAN, params={"width_m": 5})
    outline = {"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 9]]]}
    site.admin("POST", "map", outline, params={"outline": True, "floor": 4, "units": "metres"})
    assert site.admin("DELETE", "floors/4")["warnings"] == ["Floor 4 goes for good, with 1 plan and 1 outline."]
    assert site.admin("GET", "floors") == []


def test_a_dry_run_says_how_much_of_the_survey_would_go(sqlite_api):
    site = sqlite_api.site()
    site.report([*[on(0, device="surveyor")] * 3, on(0, device="guest"), *[scan(1, 1) | {"device": "passer"}] * 5])
    losses = [site.admin("DELETE", f"devices/{name}", params=DRY) for name in ("surveyor", "guest", "passer")]
    assert [(each["reports"], each.get("survey_share")) for each in losses] == [(3, 0.75), (1, 0.25), (5, None)]
    assert [each.get("warnings") for each in losses] == [
        ["This is most of the survey: 3 of the 4 reports with a place."],
        None,
        None,
    ]
    key = sqlite_api.call("POST", "/v1/admin/keys", {"role": "reporter", "site": site.id})
    site.post("reports", on(0), key["key"])
    assert "1 report" in sqlite_api.call("DELETE", f"/v1/admin/keys/{key['id']}", params=DRY)["warnings"][1]
    assert site.admin("DELETE", params=DRY)["warnings"] == [
        "This deletes the site for good, with 10 reports and 1 key."
    ]
    site.admin("PATCH", "", {"keep_history_days": 7})
    assert "history" in site.admin("DELETE", params=DRY)["warnings"][1]
    assert site.post("reports", on(0), key["key"]).status_code == 201


def test_a_change_of_settings_keeps_anothers_and_takes_no_rotation_without_an_origin(sqlite_api):
    site = sqlite_api.site()
    site.admin("PATCH", "", {"cell_size_m": 3})
    assert site.admin("PATCH", "", {"name": "Works"})["cell_size_m"] == 3
    assert "lat" in problem(sqlite_api.http.patch(site.admin_path, json={"origin": {"rotation_deg": 30}}), 422)


def test_a_second_click_finds_the_calibration_that_is_under_way(idle_api):
    site = idle_api.site()
    first = site.start_calibration()
    with idle_api.context.database.write() as connection:
        jobs.claim(connection, first["id"])
    again = site.admin("POST", "calibrations", {}, params={"unless_busy": True})
    assert (again["id"], again["status"], again["asked_by"]) == (first["id"], "running", "admin")
    assert site.start_calibration()["id"] != first["id"]
