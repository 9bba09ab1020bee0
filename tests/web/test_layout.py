import json

import pytest
from playwright.sync_api import expect

from tests.support import building
from tests.support.servers import eventually
from tests.web.browser import PLAN, as_file, card, colour_at, on_map, press, surface, visit

TRIANGLE = [[0, 0], [8, 0], [8, 6]]
OUTLINE_COLOUR = "rgb(22, 33, 43)"


def go_to_floor(page, floor):
    page.get_by_label("Floor number").fill(str(floor))
    press(page, "Go to floor")
    expect(card(page, f"Plan of floor {floor}")).to_be_visible()


def test_two_clicks_scale_a_plan_and_one_sets_its_origin(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "plans")
    page.get_by_label("Drop a plan here").set_input_files(as_file("plan.svg", PLAN, "image/svg+xml"))
    expect(page.get_by_text("Pick two points")).to_be_visible()
    plan_px = surface(page).bounding_box()["width"] - 32
    for right in (-plan_px / 4, plan_px / 4):
        surface(page).click(position=on_map(page, right))
    page.get_by_label("Distance between them").fill("10")
    press(page, "Apply")
    surface(page).click(position=on_map(page))
    press(page, "Save plan")

    plan = eventually(lambda: site.admin("GET", "floors"))[0]["plan"]
    assert (plan["width_m"], plan["x"], plan["y"]) == pytest.approx((20, -10, -2.5), abs=0.1)


def test_a_zone_is_drawn_with_the_keyboard_alone_and_deleted(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "zones")
    surface(page).focus()
    for key in ("Enter", "ArrowRight", "Enter", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    page.get_by_label("Name", exact=True).fill("Wing A/2")
    page.keyboard.press("Enter")

    [zone] = eventually(lambda: site.admin("GET", "zones"))
    first, east, north = zone["polygon"]
    assert zone["name"] == "Wing A/2"
    assert (first[0] < east[0], first[1], east[0], east[1] < north[1]) == (True, east[1], north[0], True)
    press(page, "Delete Wing A/2")
    press(page.get_by_role("dialog"), "Delete")
    eventually(lambda: site.admin("GET", "zones") == [])


def test_zones_that_are_only_names_are_merged_and_deleted(page, sqlite_api):
    site = sqlite_api.site()
    site.report([building.report(1, 1, location={"zone": name}) for name in ("hal", "hall")])
    visit(page, site, "zones")
    press(page, "Rename hal")
    page.get_by_label("Name", exact=True).fill("Hall")
    press(page, "Save zone")
    press(page, "Merge")
    expect(page.get_by_text("The zone is saved")).to_be_visible()
    press(page, "Delete hall")
    expect(page.get_by_role("dialog")).to_contain_text("named by 2 of the reports")
    press(page.get_by_role("dialog"), "Delete")
    eventually(lambda: site.admin("GET", "zones") == [])


def test_an_unsaved_plan_outlasts_going_to_other_floors_and_to_its_own(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "plans")
    page.get_by_label("Drop a plan here").set_input_files(as_file("plan.svg", PLAN, "image/svg+xml"))
    page.get_by_label("Width, m").fill("33")
    page.get_by_text("Add another floor").click()
    go_to_floor(page, 2)
    expect(page.get_by_text("Not saved yet: the plan of floor 0")).to_be_visible()
    page.get_by_role("link", name="Zones").click()
    press(page.get_by_role("dialog"), "Cancel")

    for _ in range(2):
        go_to_floor(page, 0)
    press(page, "Save plan")
    expect(page.get_by_text("Not saved yet")).to_be_hidden()
    assert [(each["floor"], each["plan"]["width_m"]) for each in site.admin("GET", "floors")] == [(0, 33)]


def test_a_mistaken_floor_is_removed_with_what_lies_on_it(page, sqlite_api):
    site = sqlite_api.site()
    site.report([*building.survey(), building.report(1, 1, location={"x": 1, "y": 1, "floor": 11})])
    site.admin("PUT", "floors/11/plan", content=PLAN, params={"width_m": 10})
    visit(page, site, "plans")
    page.get_by_label("Floor 11").check()
    press(page, "Remove this floor…")
    expect(page.get_by_role("dialog")).to_contain_text("1 report will be deleted")
    press(page.get_by_role("dialog"), "Remove")
    expect(card(page, "Plan of floor 0")).to_be_visible()
    expect(page.get_by_label("Floor 11")).to_have_count(0)
    assert (site.admin("GET")["floors"], site.count) == ([0], 36)


def test_a_zone_is_renamed_and_redrawn_and_stays_on_its_floor(page, sqlite_api):
    site = sqlite_api.site()
    site.admin("PUT", "zones/Hall", {"floor": 0, "polygon": TRIANGLE})
    site.admin("PUT", "zones/Lab", {"floor": 1, "polygon": TRIANGLE})
    visit(page, site, "zones")
    press(page, "Rename Lab")
    expect(page.get_by_label("Floor 1")).to_be_checked()
    page.get_by_label("Name", exact=True).fill("Workshop")
    press(page, "Clear corners")
    for right, down in ((0, 0), (90, 0), (90, 90), (0, 90)):
        surface(page).click(position=on_map(page, right, down))
    page.get_by_label("Floor 0").check()
    press(page, "Save zone")
    expect(page.get_by_role("button", name="Workshop Floor 1 · 4 corners")).to_be_visible()
    assert [zone["name"] for zone in site.admin("GET", "zones")] == ["Hall", "Workshop"]


def test_zones_and_an_outline_come_from_geojson_and_go_back_into_it(page, sqlite_api):
    def polygon(corners, **properties):
        geometry = {"type": "Polygon", "coordinates": [[*corners, corners[0]]]}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    def drop(*features):
        content = json.dumps({"type": "FeatureCollection", "features": features})
        page.get_by_label("Drop a map here").set_input_files(as_file("map.geojson", content))

    site = sqlite_api.site()
    visit(page, site, "zones")
    page.get_by_text("Options").click()
    page.get_by_label("Coordinates").select_option("metres")
    page.get_by_label("Names to leave out").fill("Shaft\nVoid")
    drop(*(polygon(TRIANGLE, name=name) for name in ("<b>Hall", "Shaft", "Void")))
    expect(page.get_by_role("dialog")).to_contain_text("1 zone added")
    assert site.admin("GET", "zones") == []
    press(page.get_by_role("dialog"), "Import")
    expect(page.get_by_role("button", name="<b>Hall Floor 0")).to_be_visible()

    page.get_by_label("Coordinates").select_option("metres")
    page.get_by_label("Every shape is the floor's outline").check()
    drop(polygon([[-50, -50], [0, -50], [0, 0], [50, 0], [50, 50], [-50, 50]]))
    press(page.get_by_role("dialog"), "Import")
    eventually(lambda: colour_at(page, 0, 100) == OUTLINE_COLOUR, 10)
    with page.expect_download() as download:
        press(page, "Download the map")
    assert "<b>Hall" in download.value.path().read_text()

    visit(page, site, "plans")
    press(page, "Remove its outline…")
    press(page.get_by_role("dialog"), "Remove")
    expect(page.get_by_role("button", name="Remove its outline…")).to_be_hidden()
    assert not any(floor["outline"] for floor in site.admin("GET", "floors"))
