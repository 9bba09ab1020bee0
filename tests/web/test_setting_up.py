import base64
import io

import httpx
import numpy as np
import pytest
import segno
from matplotlib.image import imread
from playwright.sync_api import expect

from tests.support import building
from tests.support.api import ADMIN_KEY, bearer
from tests.support.servers import eventually
from tests.web.browser import card, press, visit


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

    page.get_by_label("Admin key").fill(ADMIN_KEY)
    page.get_by_label("Stay signed in").check()
    press(page, "Sign in")
    expect(page.get_by_role("link", name="Devices")).to_be_visible()
    page.goto(f"{sqlite_api.url}/#key={issued['key']}")
    expect(page.get_by_text("Your saved key is used instead")).to_be_visible()
    page.reload()
    expect(page.get_by_role("link", name="Devices")).to_be_visible()


def test_every_empty_page_says_what_to_do_next(page, sqlite_api):
    site = sqlite_api.site()
    advice = {
        "map": "Import measurements",
        "occupancy": "Add zones",
        "history": "Switch history on",
        "alerts": "No webhooks yet",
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
    page.context.grant_permissions(["clipboard-write"])
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    page.get_by_label("NeoStumbler").check()
    expect(page.get_by_role("button", name="Copied")).to_be_hidden()
    expect(page.get_by_label("In the code")).to_have_value(f"{sqlite_api.url}/v2/geosubmit?key={key}")
    press(page, "Done")
    expect(page.get_by_role("button", name="Make key")).to_be_focused()
    press(page, "Revoke Pixel")
    press(page.get_by_role("dialog"), "Revoke")
    eventually(lambda: sqlite_api.http.get("/v1/key", headers=bearer(key)).status_code == 401)


def test_settings_set_the_origin_and_delete_a_site_only_by_its_id(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "settings")
    page.get_by_label("Rotation").fill("30")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("needs an origin")
    page.get_by_label("Latitude").fill("40.5")
    page.get_by_label("Longitude").fill("-3.25")
    page.keyboard.press("Enter")
    assert eventually(lambda: site.admin("GET")["origin"]) == {"lat": 40.5, "lon": -3.25, "rotation_deg": 30}

    press(page, "Delete site…")
    page.get_by_label("to confirm").fill("another")
    press(page, "Delete site")
    expect(page.get_by_text("not this site's id")).to_be_visible()
    page.get_by_label("to confirm").fill(site.id)
    press(page, "Delete site")
    eventually(lambda: sqlite_api.http.get(site.admin_path).status_code == 404)


def test_a_setting_that_deletes_the_models_asks_first(page, sqlite_api):
    site = sqlite_api.surveyed_site()
    visit(page, site, "settings")
    page.get_by_label("Cell size").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("deletes model 1")
    assert site.admin("GET")["cell_size_m"] == 1.2
    press(page, "Save anyway")
    eventually(lambda: site.admin("GET")["cell_size_m"] == 2)


@pytest.mark.parametrize(
    ("label", "days", "loss"),
    [("Days, without a place", 1e-9, "Up to 2 reports without a place"), ("Days of history", 0, "history is deleted")],
)
def test_keeping_less_says_what_goes(page, sqlite_api, label, days, loss):
    site = sqlite_api.site(keep_history_days=7)
    site.report([building.scan(1, 1), building.scan(2, 2), building.report(3, 3)])
    before = site.admin("GET")
    visit(page, site, "settings")
    page.get_by_label(label).fill(str(days))
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(loss)
    press(page, "Cancel")
    assert site.admin("GET") == before


def test_saving_a_card_spares_the_other_cards_and_another_admins_change(page, sqlite_api):
    site = sqlite_api.site()
    visit(page, site, "settings")
    page.get_by_label("Models to keep").fill("7")
    page.get_by_label("Name").fill("Depot")
    site.admin("PATCH", "", {"cell_size_m": 2})
    press(card(page, "Site"), "Save")
    expect(page.get_by_text("“Site” is saved")).to_be_visible()
    expect(page.get_by_label("Cell size")).to_have_value("2")
    expect(page.get_by_label("Models to keep")).to_have_value("7")
    expect(card(page, "Calibration").get_by_text("Not saved yet")).to_be_visible()
    stored = site.admin("GET")
    assert (stored["name"], stored["cell_size_m"], stored["keep_models"]) == ("Depot", 2, 20)
