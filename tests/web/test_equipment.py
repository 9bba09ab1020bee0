import pytest
from playwright.sync_api import expect

from tests.formats.workbooks import xlsx
from tests.service.test_equipment import LISTED, apart
from tests.support.building import ACCESS_POINTS, miss_m, scan, survey
from tests.support.servers import eventually
from tests.web.browser import as_file, on_map, press, surface, visit

A, B = LISTED[0]["id"], LISTED[1]["id"]


def listed(site):
    return {entry.pop("id"): entry for entry in site.admin("GET", "equipment")}


def heard_by_a_phone(api):
    site = api.site()
    wifi = [{"bssid": B, "rssi": -70, "ssid": "<b>far</b>"}, {"bssid": A, "rssi": -40, "ssid": "near"}]
    assert site.post("locate", {"device": "phone", "wifi": wifi}).status_code == 409
    return site


def middle_of_map(page):
    box = surface(page).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_an_empty_site_locates_a_scan_with_no_survey(page, sqlite_api):
    site = sqlite_api.site(auto_calibrate=True)
    visit(page, site, "map")
    page.get_by_role("link", name="Place the hardware").click()
    rows = [["Our access points"], ["Name", "MAC", "X (m)", "Y (m)"]]
    rows += [[f"AP {number}", each["id"], each["x"], each["y"]] for number, each in enumerate(LISTED)]
    file = as_file("aps.xlsx", "") | {"buffer": xlsx(List=rows)}
    page.get_by_label("Drop a table here").set_input_files(file)
    expect(page.get_by_text(f"{len(ACCESS_POINTS)} added")).to_be_visible()

    page.get_by_role("link", name="See the map").click()
    expect(page.get_by_text("The site answers")).to_be_visible()
    page.get_by_text("Try a scan").click()
    lines = [f"{each['bssid']}, {each['rssi']}" for each in apart(scan(2, 7))["wifi"]]
    page.get_by_label("Scan").fill("\n".join([*lines, f"{A} 7.3 m"]))
    with page.expect_response("**/locate?*") as located:
        press(page, "Locate")
    assert located.value.request.post_data_json["ranges"] == [{"id": A, "distance_m": 7.3}]
    answer = located.value.json()
    assert (answer["x"], answer["y"]) == pytest.approx((2, 7), abs=2.5)
    expect(page.get_by_text(f"At {answer['x']:.1f},")).to_be_visible()

    visit(page, site, "survey")
    expect(page.get_by_text("Nothing on this floor is surveyed").first).to_be_visible()
    visit(page, site, "calibration")
    expect(page.get_by_text("It takes located reports")).to_be_visible()
    assert site.count == 0


def test_a_misplaced_piece_is_flagged_and_moved_to_where_scans_put_it(page, sqlite_api):
    site = sqlite_api.site()
    site.admin("PUT", "equipment", [LISTED[0] | {"x": 40, "y": 30, "name": "<i>Hall"}, *LISTED[1:]])
    site.report([apart(each) for each in survey()])
    site.calibrate("auto")
    site.post("sightings", [{"receiver": A, "id": "stranger", "rssi": -60}])
    visit(page, site, "receivers")
    expect(page.get_by_role("row", name="<i>Hall May have moved")).to_contain_text("from its listed place")
    visit(page, site, "map")
    expect(page.get_by_text("<i>Hall (may have moved)")).to_be_visible()
    page.get_by_role("link", name="Open equipment").click()
    expect(page.get_by_role("button", name="<i>Hall Misplaced")).to_be_visible()
    press(page, "Move <i>Hall there")
    eventually(lambda: miss_m(listed(site)[A], 0, 0) < 5)
    expect(page.get_by_text("The equipment has changed")).to_be_visible()


def test_heard_radios_are_dragged_onto_the_map_and_moved_by_mouse_and_keyboard(page, sqlite_api):
    site = heard_by_a_phone(sqlite_api)
    visit(page, site, "equipment")
    offered = page.locator("[draggable=true]")
    expect(offered).to_have_text([f"{A}-40 dBm · near", f"{B}-70 dBm · <b>far</b>"])
    offered.first.drag_to(surface(page), target_position=on_map(page))
    expect(offered).to_have_count(1)
    first = listed(site)[A]

    left, top = middle_of_map(page)
    page.mouse.move(left, top)
    page.mouse.down()
    page.mouse.move(left + 100, top, steps=3)
    page.mouse.up()
    moved = eventually(lambda: (now := listed(site)[A])["x"] > first["x"] + 3 and now)
    assert moved["y"] == pytest.approx(first["y"], abs=0.1)

    offered.first.press("Enter")
    page.get_by_label("Name", exact=True).fill("Stairs")
    surface(page).press("ArrowUp")
    surface(page).press("Enter")
    second = eventually(lambda: listed(site).get(B))
    assert (second["name"], second["y"] > first["y"] + 1, listed(site)[A]) == ("Stairs", True, moved)


def test_on_a_phone_a_tap_places_one_and_a_room_is_enough_for_another(phone, sqlite_api):
    site = heard_by_a_phone(sqlite_api)
    visit(phone, site, "equipment")
    phone.get_by_role("button", name=A).tap()
    surface(phone).tap(position=on_map(phone))
    first = eventually(lambda: listed(site).get(A))
    expect(phone.get_by_label("Address", exact=True)).to_have_value("")

    phone.get_by_role("button", name=B).tap()
    phone.get_by_label("Or only its room").fill("Kitchen")
    press(phone, "Save")
    assert eventually(lambda: listed(site).get(B)) == {"zone": "Kitchen"}

    surface(phone).scroll_into_view_if_needed()
    left, top = middle_of_map(phone)
    touch = phone.context.new_cdp_session(phone)
    for kind, points in (("Start", [0]), ("Move", [30]), ("Move", [60]), ("End", [])):
        touched = [{"x": left - offset, "y": top} for offset in points]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touched})
    eventually(lambda: listed(site)[A]["x"] < first["x"] - 3)


def test_a_typed_edit_outlasts_a_refusal_and_another_admins_change(page, sqlite_api):
    site = sqlite_api.site()
    site.admin("PUT", "equipment", [{"id": each, "x": 1, "y": 2, "name": "Hall"} for each in (A, B)])
    visit(page, site, "equipment")
    page.get_by_role("button", name="Hall").click()
    page.get_by_label("Height").fill("2.5")
    page.get_by_label("Address", exact=True).fill(f"{A}, ?")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("no transmitter id")

    site.admin("PUT", "equipment/tv", {"zone": "Lounge"})
    page.get_by_role("button", name="Lounge").click()
    press(page.get_by_role("dialog"), "Cancel")
    page.get_by_label("Address", exact=True).fill(A.upper())
    press(page, "Save")
    expect(page.get_by_text("The list has 2 addresses")).to_be_visible()
    assert listed(site) == {A: {"x": 1, "y": 2, "name": "Hall", "height_m": 2.5}, "tv": {"zone": "Lounge"}}


def test_a_table_that_is_refused_asks_for_what_it_lacks_and_a_replacement_asks_first(page, sqlite_api):
    site = sqlite_api.site()
    site.admin("PUT", "equipment/tv", {"zone": "Lounge"})
    visit(page, site, "equipment")
    page.get_by_label("Remove what the file lacks").check()
    page.get_by_label("Drop a table here").set_input_files(as_file("aps.csv", f"MAC;Raum\n{A};Flur\n"))
    expect(page.get_by_text("The list is as it was")).to_be_visible()
    page.get_by_label("Columns").fill("zone=Raum")
    press(page, "Import again")
    expect(page.get_by_role("dialog")).to_contain_text("lacks 1 of the listed")
    assert list(listed(site)) == ["tv"]
    press(page.get_by_role("dialog"), "Replace")
    expect(page.get_by_text("1 added, 0 changed, 1 removed")).to_be_visible()
    assert listed(site) == {A: {"zone": "Flur"}}
