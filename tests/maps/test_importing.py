import json

import pytest
import shapely

from hereabouts import Client
from tests.maps.files import LAT, LON, ORIGIN, box, collection, feature, office
from tests.support import building
from tests.support.api import ADMIN_KEY, problem


def send(site, data, **params):
    return site.api.http.post(f"{site.admin_path}/map", content=data, params=params)


def imported(site, *features, **params):
    return site.admin("POST", "map", content=collection(*features), params=params)


def places(site):
    """Each drawn zone's floor and western edge."""
    drawn = (zone for zone in site.admin("GET", "zones") if zone["polygon"])
    return {zone["name"]: (zone["floor"], round(min(x for x, _ in zone["polygon"]))) for zone in drawn}


def toilet(west, width=2, floor=0):
    return feature(box(west, 0, west + width, 2), name="Toilet", floor=floor)


def test_an_empty_site_takes_the_maps_origin_and_then_answers_with_its_zones(sqlite_api):
    site = sqlite_api.site()
    foreseen = imported(site, *office(), dry_run=True)
    assert (places(site), site.admin("GET")["origin"], site.admin("GET", "floors")) == ({}, None, [])
    assert imported(site, *office()) == foreseen
    assert (foreseen["added"], foreseen["outlines"], foreseen["warnings"]) == (["Café", "Lab"], [0], [])
    origin = site.admin("GET")["origin"]
    assert (origin["lat"], origin["lon"]) == pytest.approx((LAT, LON), abs=1e-8)
    site.report(building.survey())
    site.calibrate()
    assert [site.locate(building.scan(x, 4.5))["zone"] for x in (1.5, 10.5)] == ["Café", "Lab"]
    again = imported(site, *office())
    assert (again["unchanged"], again["warnings"], again["origin"]) == (["Café", "Lab"], [], None)


def test_a_site_with_places_in_x_and_y_is_not_given_a_guessed_origin(sqlite_api):
    site = sqlite_api.site()
    site.report(building.report(1, 1))
    assert f"--origin {LAT:.8f},{LON:.8f}" in problem(send(site, collection(*office())), 409)
    assert places(site) == {}


def test_namesakes_get_numbers_which_stay_with_their_places(sqlite_api):
    site = sqlite_api.site()
    answer = imported(site, toilet(0), toilet(10, width=3), toilet(20))
    assert any("'Toilet' (3)" in note for note in answer["notes"])
    first = {"Toilet": (0, 10), "Toilet (2)": (0, 0), "Toilet (3)": (0, 20)}
    assert places(site) == first
    answer = imported(site, toilet(20, width=5), toilet(30, width=9), toilet(0), toilet(10, width=3))
    assert (answer["added"], answer["redrawn"]) == (["Toilet (4)"], ["Toilet (3)"])
    imported(site, toilet(10, floor=1))
    assert places(site) == first | {"Toilet (4)": (0, 30), "Toilet (5)": (1, 10)}


def test_long_namesakes_are_recognised_again(sqlite_api):
    site, rooms = sqlite_api.site(), [feature(box(x, 0, x + 1, 1), name="n" * 128) for x in (0, 5)]
    assert imported(site, *rooms)["added"] == imported(site, *rooms)["unchanged"]
    assert len(places(site)) == 2


def test_replacing_deletes_what_the_map_lacks_and_keeps_names_that_reports_use(api):
    site = api.site()
    site.report(building.scan(1, 1) | {"location": {"zone": "lab"}})
    imported(site, *office(list))
    imported(site, toilet(0, floor=1), feature(box(0, 0, 5, 5), floor=1, type="floor"))
    assert set(places(site)) == {"Café", "lab", "Toilet"}
    answer = imported(site, feature(box(20, 0, 26, 9), name="Café"), replace="floors")
    assert (answer["redrawn"], answer["removed"], len(answer["warnings"])) == (["Café"], ["lab"], 2)
    assert places(site) == {"Café": (0, 20), "Toilet": (1, 0)}
    imported(site, *office(list)[:2], floor=2, replace="site")
    assert [zone["name"] for zone in site.admin("GET", "zones")] == ["Café", "lab"]
    assert places(site) == {"Café": (2, 0)}
    assert site.admin("GET")["floors"] == [2]


def test_a_bad_feature_or_a_mistyped_parameter_changes_nothing(sqlite_api):
    site = sqlite_api.site()
    assert "feature 4" in problem(send(site, collection(*office(), feature([[0]]))), 422)
    assert "dryrun" in problem(send(site, collection(*office()), dryrun=True), 422)
    assert (places(site), site.admin("GET")["origin"]) == ({}, None)


def test_an_outline_outlasts_the_floors_reports_and_plan_until_it_is_deleted(api):
    site = api.site()
    imported(site, office(list)[0])
    site.report(building.report(1, 1, device="phone"))
    assert site.admin("PUT", "floors/0/plan", content=b"<svg/>", params={"width_m": 12})["outline"]
    site.admin("DELETE", "floors/0/plan")
    site.admin("DELETE", "devices/phone")
    [floor] = site.admin("GET", "floors")
    assert shapely.Polygon(floor["outline"][0][0]).equals(shapely.box(0, 0, 12, 9))
    site.admin("DELETE", "floors/0/outline")
    assert site.admin("GET", "floors") == []
    assert "no outline" in problem(api.http.delete(f"{site.admin_path}/floors/0/outline"), 404)


def test_a_sites_own_map_changes_nothing_in_it_and_gives_another_the_same_frame(sqlite_api):
    site, other = sqlite_api.site(origin=ORIGIN | {"rotation_deg": 30}), sqlite_api.site()
    imported(site, *office(list), toilet(0), toilet(4), toilet(0, floor=-1), floor=0)
    site.admin("PUT", "zones/By hand", {"polygon": [[1 / 3, 5], [2, 5], [2, 7]]})
    before, exported = site.admin("GET", "zones"), sqlite_api.http.get(f"{site.path}/map").content
    with Client(sqlite_api.url, ADMIN_KEY) as client:
        assert (client.import_map(site.id, exported).warnings, site.admin("GET", "zones")) == ([], before)
        assert client.import_map(other.id, exported).origin == client.map(site.id).origin
    assert places(other) == places(site)


def test_the_command_imports_a_folder_asks_before_a_loss_and_exports(sqlite_api, commands):
    site = sqlite_api.site()
    where = "--site", site.id, "--url", sqlite_api.url
    (commands.folder / "ground.geojson").write_bytes(collection(office()[0]))
    (commands.folder / "rooms.geojson").write_bytes(collection(*office()[1:]))
    assert "2 new zones, the outline of floor 0" in commands.output("zones", "import", ".", *where)
    refused = commands.run(
        "zones", "import", "rooms.geojson", "--skip", "Lab", "--replace", "floors", *where, input="n"
    )
    assert (refused.returncode, "deletes the shape of 'Lab'" in refused.stderr) == (1, True)
    exported = json.loads(commands.output("zones", "export", *where))
    assert [each["properties"].get("name") for each in exported["features"]] == [None, "Café", "Lab"]
