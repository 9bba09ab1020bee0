import pytest
from playwright.sync_api import expect

from tests.maps.files import ORIGIN, box, collection, feature, office
from tests.support import building
from tests.support.api import ADMIN_KEY
from tests.support.servers import eventually
from tests.web.browser import press

PLAN = b'<svg xmlns="http://www.w3.org/2000/svg" width="400" height="300"/>'
MARKUP = "<img src=x onerror=alert(1)>"


def follow(page, key):
    page.get_by_label("The app's key").fill(key)
    page.get_by_label("A device that it locates").fill("phone/1")
    press(page, "Follow")


def test_the_example_puts_a_blue_dot_where_the_device_is(sqlite_api, page):
    site = sqlite_api.surveyed_site(origin=ORIGIN)
    site.admin("POST", "map", content=collection(*office(list)[:2], feature(box(6, 0, 12, 9), name=MARKUP)))
    site.admin("PUT", "floors/0/plan", content=PLAN, params={"width_m": 12})
    key, status = site.key("requester"), page.get_by_role("status")

    def locate(x, y):
        return site.post("locate", building.scan(x, y) | {"device": "phone/1"}, key).json()

    def dot_on_plan():
        page.locator("#dot").evaluate("dot => Promise.all(dot.getAnimations().map((each) => each.finished))")
        plan, dot = page.locator("image[href]").bounding_box(), page.locator("#accuracy").bounding_box()
        right, down = (dot[at] + dot[size] / 2 - plan[at] for at, size in (("x", "width"), ("y", "height")))
        return {"x": 12 * right / plan["width"], "y": 9 - 9 * down / plan["height"]}

    page.goto(f"{sqlite_api.url}/web/example/index.html")
    follow(page, ADMIN_KEY)
    expect(status).to_contain_text("admin's key")
    before = locate(1.5, 7.5)
    follow(page, key)
    expect(status).to_contain_text("Café · floor 0")
    assert dot_on_plan() == pytest.approx({"x": before["x"], "y": before["y"]}, abs=0.05)
    eventually(lambda: locate(10.5, 1.5)["zone"] == MARKUP)
    expect(status).to_contain_text(MARKUP)
    assert dot_on_plan()["x"] > 6
    site.admin("DELETE", "floors/0/plan")
    page.reload()
    follow(page, key)
    expect(page.locator("text")).to_have_text(sorted([MARKUP, "Café"]))
