from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support import building
from tests.support.api import problem
from tests.support.servers import eventually
from tests.web.browser import as_file, colour_at, press, visit

MARKUP = "x\"'><img src=x onerror=alert(1)><script>alert(2)</script>"
SCRIPTED_PLAN = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 10 10" onload="alert(1)">
<script>alert(2)</script><rect width="10" height="10" style="fill: #000"/></svg>"""


@pytest.mark.parametrize("path", ["/", "/web/main.js", "/web/icon.svg"])
def test_every_file_has_a_strict_policy(sqlite_api, path):
    headers = sqlite_api.http.get(path).headers
    assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize("path", ["/web/%2e%2e/pages.py", "/web/lib", "/web/", "/web/%00"])
def test_nothing_but_the_pages_files_is_served(sqlite_api, path):
    assert "no such route" in problem(sqlite_api.http.get(path), 404)


def test_names_stay_text_on_every_page(page, sqlite_api):
    site = sqlite_api.site(name=MARKUP)
    site.report([*building.survey(device=MARKUP), building.scan(30, 30) | {"location": {"zone": MARKUP}}])
    site.admin("PUT", f"zones/{quote(MARKUP + '!', safe='')}", {"polygon": [[0, 0], [12, 0], [12, 9]]})
    sqlite_api.call("POST", "/v1/admin/keys", {"role": "reporter", "site": site.id, "name": MARKUP})
    site.calibrate()
    site.locate({"wifi": [each | {"ssid": MARKUP} for each in building.scan(2, 2)["wifi"]], "device": MARKUP})

    for name in ("map", "survey", "zones", "keys", "devices"):
        visit(page, site, name)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main :is(img, script)")).to_have_count(0)
    press(page, f"Last scan of {MARKUP}")
    expect(page.get_by_role("dialog").get_by_role("cell", name=MARKUP)).to_have_count(len(building.ACCESS_POINTS))

    visit(page, site, "data")
    page.get_by_label("Drop files here").set_input_files(as_file(MARKUP, f"{MARKUP},b\n1,2\n"))
    expect(page.locator(".upload .notice").first).to_be_visible()
    expect(page.locator(".upload")).to_contain_text(MARKUP)


def test_names_of_tags_and_receivers_stay_text(page, sqlite_api):
    site = sqlite_api.site()
    receiver, address, stranger = (f"{MARKUP} {number}" for number in range(3))
    site.admin("PUT", "equipment", [{"id": "placed", "name": MARKUP, "zone": MARKUP}])
    site.admin("POST", "tags", [{"device": MARKUP, "addresses": [address], "location": {"zone": MARKUP}}])
    sqlite_api.call("POST", "/v1/admin/keys", {"role": "requester", "site": site.id, "name": MARKUP})
    site.admin("POST", "listening", {"receiver": receiver})
    heard = [(receiver, address), (receiver, stranger), ("placed", address)]
    assert site.post("sightings", [{"receiver": by, "id": of, "rssi": -50} for by, of in heard]).json()["accepted"] == 2

    shown = {"map": receiver, "equipment": receiver, "survey": MARKUP, "receivers": receiver, "tags": stranger}
    for name, text in shown.items():
        visit(page, site, name)
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator("main :is(img, script)")).to_have_count(0)
    for action in ("Edit", "Erase"):
        press(page, f"{action} {MARKUP}")
        expect(page.get_by_role("dialog").get_by_role("heading")).to_contain_text(f"{action} {MARKUP}")
        expect(page.locator("dialog :is(img, script)")).to_have_count(0)
        press(page, "Cancel")


def test_a_plan_with_script_is_drawn_and_leaves_no_url_to_open(page, sqlite_api):
    site = sqlite_api.site()
    site.admin("PUT", "floors/0/plan", content=SCRIPTED_PLAN, params={"width_m": 10})
    urls = []
    page.on("request", lambda request: request.url.startswith("blob:") and urls.append(request.url))
    visit(page, site, "map")
    eventually(lambda: colour_at(page) == "rgb(51, 51, 51)", 10)

    assert urls
    with pytest.raises(Exception, match="ERR_FILE_NOT_FOUND"):
        page.context.new_page().goto(urls[-1])


def test_a_broken_plan_does_not_take_the_map_with_it(page, sqlite_api):
    site = sqlite_api.site()
    site.report(building.survey())
    site.admin("PUT", "floors/0/plan", content="<svg and nothing more", params={"width_m": 10})
    visit(page, site, "map")
    expect(page.get_by_text("no picture that this browser can show")).to_be_visible()
    expect(page.get_by_text("Reports in a cell")).to_be_visible()


def test_erasing_a_device_named_like_a_parent_folder_spares_the_site(page, sqlite_api):
    site = sqlite_api.site()
    site.report(building.report(1, 1, device=".."))
    visit(page, site, "devices")
    press(page, "Erase ..")
    expect(page.get_by_text("cannot address")).to_be_visible()
    assert site.count == 1
