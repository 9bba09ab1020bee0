import base64
import io
import json

import httpx
import numpy as np
import pytest
import segno
from matplotlib.image import imread
from playwright.sync_api import expect

from tests.support import building
from tests.support.api import ADMIN_KEY, bearer
from tests.support.servers import eventually
from tests.web.browser import as_file, on_map, press, surface, visit

PLAN = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 100"><path d="M0 0h400v100H0z"/></svg>'


def test_only_an_admin_key_signs_in_and_the_first_page_makes_a_site(page, sqlite_api):
    other = sqlite_api.site()
    page.goto(sqlite_api.url)
    for key, refusal in (("wrong", "does not know this key"), (other.key("reporter"), "need an admin key")):
        page.get_by_label("Admin key").fill(key)
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    other.admin("DELETE")

    page.get_by_label("Admin key").fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    page.get_by_label("Name").fill("Café Nord")
    press(page, "Create site")
    expect(page.get_by_text("Nothing is mapped yet")).to_be_visible()
    assert sqlite_api.call("GET", "/v1/admin/sites/cafe-nord")["name"] == "Café Nord"

    press(page, "Sign out")
    expect(page.get_by_label("Admin key")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_link_signs_in_and_leaves_no_key_in_the_address_until_it_is_revoked(page, sqlite_api):
    sqlite_api.site()
    issued = sqlite_api.call("POST", "/v1/admin/keys", {"role": "admin"})
    page.goto(f"{sqlite_api.url}/#key={issued['key']}")
    expect(page.get_by_role("link", name="Devices")).to_be_visible()
    assert issued["key"] not in page.url
    sqlite_api.call("DELETE", f"/v1/admin/keys/{issued['id']}")
    expect(page.get_by_text("it may have been revoked")).to_be_visible()


def test_every_empty_page_says_what_to_do_next(page, sqlite_api):
    site = sqlite_api.site()
    advice = {
        "map": "Import measurements",
        "survey": "No device has called yet",
        "calibration": "Calibrate once there are reports",
        "devices": "Connect a phone",
        "plans": "Drop a plan here",
        "zones": "Pick the corners of a room",
        "keys": "Make one for each phone",
    }
    for name, text in advice.items():
        visit(page, site, name)
        expect(page.get_by_text(text)).to_be_visible()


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
    page.get_by_label("Name").fill("Wing A/2")
    page.keyboard.press("Enter")

    [zone] = eventually(lambda: site.admin("GET", "zones"))
    first, east, north = zone["polygon"]
    assert zone["name"] == "Wing A/2"
    assert (first[0] < east[0], first[1], east[0], east[1] < north[1]) == (True, east[1], north[0], True)
    press(page, "Delete Wing A/2")
    press(page.get_by_role("dialog"), "Delete")
    eventually(lambda: site.admin("GET", "zones") == [])


def test_a_phones_key_comes_as_a_qr_code_of_a_url_that_works_until_revoked(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "keys")
    page.get_by_label("Name").fill("Pixel")
    press(page, "Make key")
    url = page.get_by_label("In the code").input_value()
    assert httpx.get(f"{url}/api/v1/devices/home").json()["success"]

    code = page.get_by_role("img", name="QR code")
    eventually(lambda: code.evaluate("canvas => canvas.width"))
    shown = imread(io.BytesIO(base64.b64decode(code.evaluate("canvas => canvas.toDataURL()").split(",")[1])))
    assert np.array_equal(shown[::8, ::8, 0] == 0, list(segno.make_qr(url).matrix_iter()))

    key = url.rpartition("/")[2]
    page.get_by_label("NeoStumbler").check()
    expect(page.get_by_label("In the code")).to_have_value(f"{sqlite_api.url}/v2/geosubmit?key={key}")
    press(page, "Done")
    press(page, "Revoke Pixel")
    press(page.get_by_role("dialog"), "Revoke")
    eventually(lambda: sqlite_api.http.get("/v1/key", headers=bearer(key)).status_code == 401)


def test_a_file_that_leaves_something_open_gets_a_field_for_it_and_exports_again(page, sqlite_api):
    site = sqlite_api.site()
    table = f"time,x,y,{building.address(1)},{building.address(2)}\n03/04/2024 10:00,1,2,-50,-70\n"
    visit(page, site, "data")
    page.get_by_label("Drop files here").set_input_files(as_file("survey.csv", table))
    page.locator(".upload").get_by_label("Dates").select_option("Day first")
    press(page, "Import again")
    expect(page.get_by_text("1 report stored")).to_be_visible()

    with page.expect_download() as download:
        press(page, "Download everything")
    assert json.loads(download.value.path().read_text())["time"].startswith("2024-04-03")


def test_settings_set_the_origin_and_delete_a_site_only_by_its_id(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "settings")
    page.get_by_label("Latitude").fill("40.5")
    page.get_by_label("Longitude").fill("-3.25")
    page.keyboard.press("Enter")
    assert eventually(lambda: site.admin("GET")["origin"]) == {"lat": 40.5, "lon": -3.25, "rotation_deg": 0}

    press(page, "Delete site…")
    page.get_by_label("to confirm").fill("another")
    press(page, "Delete site")
    expect(page.get_by_text("not this site's id")).to_be_visible()
    page.get_by_label("to confirm").fill(site.id)
    press(page, "Delete site")
    eventually(lambda: sqlite_api.http.get(site.admin_path).status_code == 404)


def test_an_import_is_listed_and_taken_back(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "data")
    page.get_by_label("Drop files here").set_input_files(as_file("<b>.json", json.dumps(building.survey())))
    press(page, "Take back <b>.json")
    expect(page.get_by_role("dialog")).to_contain_text("36 reports will be deleted")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("Each one will be listed here")).to_be_visible()
    assert site.count == 0


def test_zones_that_are_only_names_are_merged_and_deleted(page, sqlite_api):
    site = sqlite_api.site()
    site.report([building.report(1, 1, location={"zone": name}) for name in ("hal", "hall")])
    visit(page, site, "zones")
    press(page, "Rename hal")
    page.get_by_label("New name").fill("Hall")
    press(page, "Save name")
    press(page, "Merge")
    expect(page.get_by_text("The zone is saved")).to_be_visible()
    press(page, "Delete hall")
    expect(page.get_by_role("dialog")).to_contain_text("named by 2 of the reports")
    press(page.get_by_role("dialog"), "Delete")
    eventually(lambda: site.admin("GET", "zones") == [])


def test_a_setting_that_deletes_the_models_asks_first(page, sqlite_api):
    site = sqlite_api.surveyed_site()
    visit(page, site, "settings")
    page.get_by_label("Cell size").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("deletes model 1")
    assert site.admin("GET")["cell_size_m"] == 1.2
    press(page, "Save anyway")
    eventually(lambda: site.admin("GET")["cell_size_m"] == 2)
