import json

from hereabouts.wire.sites import MAX_ZONES
from tests.service.test_models import versions
from tests.service.test_taking_back import upload
from tests.service.test_tracking import EAST, WEST
from tests.support import building
from tests.support.api import ADMIN_KEY, problem
from tests.support.building import scan


def named(zone, x=1, **fields):
    return scan(x, 1) | {"location": {"zone": zone}} | fields


def names(site):
    return [zone["name"] for zone in site.admin("GET", "zones")]


def labels(site):
    return [each.get("location", {}).get("zone") for each in site.exported()]


def rooms(api):
    site = api.site()
    room_at = {1.5: "west", 4.5: "wets", 7.5: "east", 10.5: "east"}
    site.report([each | {"location": {"zone": room_at[each["location"]["x"]]}} for each in building.survey()])
    site.calibrate()
    return site


def cell_counts(site):
    return {cell["zone"]: cell["reports"] for cell in site.admin("GET", "cells")}


def test_spellings_are_one_zone_by_every_route(api):
    site = api.site()
    site.report([named("Café Nord ", id="1"), named("café  nord"), named("CAFE\u0301 NORD")])
    assert site.report(named("CAFÉ NORD", id="1"))["duplicates"] == 1
    site.admin("PUT", "pins/phone", {"location": {"zone": " café nord"}})
    site.report(scan(1, 1) | {"device": "phone"})
    upload(site, {"frame": {"zones": [{"name": "café NORD"}, {"name": "Café nord"}]}}, named("cAfé Nord"))
    api.call("POST", f"/find3/{ADMIN_KEY}/data", {"f": site.id, "d": "a", "l": "Café Nord", "s": {"wifi": {"ap": -50}}})
    assert site.admin("PUT", "zones/CAFÉ NORD", {"polygon": WEST})["name"] == "Café Nord"
    assert (names(site), labels(site)) == (["Café Nord"], ["Café Nord"] * 6)
    assert "blanks" in problem(site.post("reports", named("  ")), 422)


def test_a_name_is_merged_into_another_and_the_model_follows(api):
    site = rooms(api)
    assert "merge" in problem(api.http.patch(f"{site.admin_path}/zones/wets", json={"name": "West"}), 409)
    merge = {"name": "West", "merge": True}
    assert "model 1" in site.admin("PATCH", "zones/wets", merge, params={"dry_run": True})["warnings"][1]
    assert names(site) == ["east", "west", "wets"]
    job = site.admin("PATCH", "zones/wets", merge)["job"]
    assert (names(site), cell_counts(site)) == (["east", "west"], {"east": 18, "west": 18})
    api.wait(job)
    assert site.locate(scan(4.5, 4.5))["zone"] == "west"


def test_renaming_a_drawn_zone_costs_no_model_and_takes_its_pin_along(api):
    site = api.surveyed_site()
    site.admin("PUT", "zones/west", {"polygon": WEST})
    site.report(named("west"))
    site.calibrate()
    site.admin("PUT", "pins/phone", {"location": {"zone": "west"}})
    assert site.admin("PATCH", "zones/WEST", {"name": "Lab"}) == {"warnings": [], "job": None}
    site.report(scan(1, 1) | {"device": "phone"})
    assert (site.locate(scan(1.5, 1.5))["zone"], labels(site)[-2:], len(versions(site))) == ("Lab", ["Lab"] * 2, 2)


def test_drawn_zones_merge_into_their_union_if_they_have_one(api):
    site = api.site()
    for name, shape in (
        ("west", {"polygon": WEST}),
        ("east", {"polygon": EAST}),
        ("up", {"polygon": EAST, "floor": 1}),
    ):
        site.admin("PUT", f"zones/{name}", shape)
    site.admin("PATCH", "zones/east", {"name": "west", "merge": True})
    assert sorted(site.admin("GET", "zones")[1]["polygon"]) == [[0, 0], [0, 9], [12, 0], [12, 9]]
    refused = api.http.patch(f"{site.admin_path}/zones/up", json={"name": "west", "merge": True})
    assert "no single polygon" in problem(refused, 409)


def test_deleting_a_name_leaves_its_scans_unlabelled(api):
    site = rooms(api)
    assert "9 of the reports" in site.admin("DELETE", "zones/wets", params={"dry_run": True})["warnings"][1]
    site.admin("DELETE", "zones/Wets")
    assert (labels(site).count(None), cell_counts(site)) == (9, {"east": 18, "west": 9})
    api.wait(site.admin("GET", "jobs")[0])
    assert site.locate(scan(4.5, 4.5))["zone"] in names(site) == ["east", "west"]
    assert problem(api.http.delete(f"{site.admin_path}/zones/wets"), 404)


def test_deleting_a_drawn_zone_leaves_the_name_to_its_reports(api):
    site = api.site()
    site.admin("PUT", "zones/west", {"polygon": WEST})
    site.report(named("west"))
    site.admin("DELETE", "zones/west")
    assert (site.admin("GET", "zones")[0]["polygon"], labels(site)) == (None, ["west"])


def test_an_import_whose_zones_cost_a_model_can_be_previewed(sqlite_api):
    site, line = rooms(sqlite_api), json.dumps({"frame": {"zones": [{"name": "west", "polygon": WEST}]}})
    line += "\n" + json.dumps(named("west"))
    assert "model 1" in site.admin("POST", "imports", content=line, params={"dry_run": True})["warnings"][0]
    assert not any(zone["polygon"] for zone in site.admin("GET", "zones"))


def test_zones_that_reports_name_count_towards_the_limit(api):
    site = api.site()
    site.admin("POST", "frame", {"zones": [{"name": f"room {number}"} for number in range(MAX_ZONES - 1)]})
    receipt = site.report([named("the last"), named("one too many"), named("ROOM 7")])
    assert (receipt["accepted"], [each["index"] for each in receipt["rejected"]]) == (2, [1])
    assert "10,000 zones" in problem(api.http.put(f"{site.admin_path}/zones/another", json={}), 409)
    site.admin("DELETE", "reports", params={"zone": "the last"})
    assert site.report(named("one too many"))["accepted"] == 1


def test_an_export_that_draws_twins_in_two_places_keeps_both(sqlite_api):
    site, elsewhere = sqlite_api.site(), [[x + 50, y] for x, y in WEST]
    zones = [{"name": "Lab", "polygon": WEST}, {"name": "lab", "polygon": elsewhere}, {"name": "LAB"}]
    upload(site, {"frame": {"zones": zones}}, *(named(name) | {"id": name} for name in ("Lab", "lab", "LAB")))
    assert {zone["name"]: zone["polygon"] for zone in site.admin("GET", "zones")} == {"Lab": WEST, "lab (2)": elsewhere}
    assert [each["location"]["zone"] for each in site.exported()] == ["Lab", "lab (2)", "Lab"]
