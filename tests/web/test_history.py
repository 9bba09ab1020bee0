import csv
import json
import re

import pytest
from playwright.sync_api import expect

from tests.presence.ward import note
from tests.support.servers import eventually
from tests.web.browser import colour_at, cut_off, on_map, press, surface, visit
from tests.web.past import MARKUP, box, local, ward_of

DEVICE_COLOUR = "rgb(217, 83, 11)"
PUMP = "pump/7"


def walk(device, start, zone, xs, y, floor=0):
    return [note(device, start + second, zone, x=x, y=y, floor=floor) for second, x in enumerate(xs)]


@pytest.fixture(scope="module")
def site(sqlite_api):
    """The pump is away while the middle of floor 0 lies between its places, and upstairs when that happens again."""
    ward, site = ward_of(sqlite_api, keep_history_days=7, away_after_s=60)
    site.admin("PUT", "zones/Ward", {"floor": 0, "polygon": box(-20, -20, 20, 20)})
    site.admin("PUT", "zones/Lobby", {"floor": 1, "polygon": box(-20, -20, 20, 20)})
    ward.write(*walk(PUMP, 0, "Ward", range(-18, -4), 0), *walk(MARKUP, 5, "Ward", [9] * 9, 9))
    ward.sweep(500)
    ward.write(
        *walk(PUMP, 600, "Ward", range(5, 19), 0),
        *walk(PUMP, 614, "Lobby", range(-10, 11), 0, floor=1),
        *walk(PUMP, 635, "Ward", range(-18, -4), 0),
        *walk("cart", 600, "Ward", range(-10, 11), 0),
    )
    ward.sweep(1_000)
    return site


def choose(page, site, device):
    visit(page, site, "devices")
    page.get_by_role("link", name=f"Trail of {device}").click()
    expect(page.get_by_role("button", name="Download CSV")).to_be_visible()


def go_to(page, seconds):
    page.get_by_label("Exact time").fill(local(seconds, "%Y-%m-%dT%H:%M:%S").removesuffix(":00"))


def is_inked(page, right):
    """Whether a line of the trail's blue passes this far from the middle of the map."""
    colours = [list(map(int, re.findall(r"\d+", colour_at(page, right, down)))) for down in (-1, 0, 1)]
    return any(blue - red > 30 for red, _, blue in colours)


def test_no_line_leads_through_an_absence_or_across_floors(abroad, site):
    choose(abroad, site, PUMP)
    px_a_metre = (surface(abroad).bounding_box()["height"] - 112) / 40
    eventually(lambda: is_inked(abroad, -10 * px_a_metre) and is_inked(abroad, 10 * px_a_metre), 10)
    assert not is_inked(abroad, 0)
    abroad.get_by_role("combobox", name="Device", exact=True).select_option("cart")
    eventually(lambda: is_inked(abroad, 0), 10)


def test_the_floor_the_words_and_the_company_follow_the_time(abroad, site):
    choose(abroad, site, PUMP)
    status = abroad.locator(".whereabouts")
    go_to(abroad, 624)
    expect(abroad.get_by_label("Floor 1")).to_be_checked()
    expect(status).to_contain_text("Lobby · floor 1")
    eventually(lambda: colour_at(abroad, canvas=1) == DEVICE_COLOUR, 10)
    go_to(abroad, 300)
    expect(status).to_contain_text(f"Away from {local(13)} until")
    expect(abroad.get_by_label("Floor 0")).to_be_checked()

    surface(abroad).click(position=on_map(abroad))
    expect(abroad.get_by_text("Nobody in Ward")).to_be_visible()
    go_to(abroad, 10)
    expect(abroad.get_by_text("2 devices in Ward")).to_be_visible()
    abroad.get_by_role("button", name=MARKUP).click()
    expect(status).to_contain_text(f"{MARKUP}Ward")
    expect(abroad.get_by_label("Exact time")).to_have_value(re.compile(local(10)))


def test_a_visit_leads_to_its_time_and_playing_runs_to_the_end(abroad, site):
    choose(abroad, site, PUMP)
    visits = abroad.locator(".entry:visible")
    expect(visits.locator("strong")).to_have_text(["Ward", "Ward", "Lobby", "Ward"])
    expect(visits.first).to_contain_text(f"{local(0)} – {local(13)} · 13 s")
    visits.nth(2).click()
    expect(abroad.get_by_label("Floor 1")).to_be_checked()
    expect(visits.nth(2)).to_have_attribute("aria-current", "true")

    abroad.get_by_role("slider").press("Home")
    expect(abroad.get_by_label("Exact time")).to_have_value(re.compile(local(0, "%H:%M$")))
    abroad.get_by_label("Speed").select_option("3600")
    press(abroad, "Play")
    expect(abroad.get_by_label("Exact time")).to_have_value(re.compile(local(648)))
    expect(abroad.get_by_role("button", name="Play")).to_be_visible()


def test_downloads_hold_the_span_that_is_shown_and_a_failed_reading_shows_no_old_trail(abroad, site):
    def downloaded(name):
        with abroad.expect_download() as download:
            press(abroad, f"Download {name}")
        return download.value.path().read_text("utf-8-sig")

    choose(abroad, site, PUMP)
    abroad.get_by_label("From, until").check()
    abroad.get_by_label("From", exact=True).fill(local(300, "%Y-%m-%dT%H:%M"))
    expect(abroad.locator(".entry:visible")).to_have_count(3)
    rows = list(csv.DictReader(downloaded("CSV").splitlines()))
    assert (len(rows), {row["device"] for row in rows}) == (49, {PUMP})
    assert [each["properties"]["floor"] for each in json.loads(downloaded("GeoJSON"))["features"]] == [0, 1, 0]
    assert [row["zone"] for row in csv.DictReader(downloaded("Visits CSV").splitlines())] == ["Ward", "Lobby", "Ward"]

    with cut_off(abroad, "**/history?*"):
        abroad.get_by_role("combobox", name="Device", exact=True).select_option("cart")
        expect(abroad.get_by_role("button", name="Try again")).to_be_visible()
        expect(abroad.locator(".entry:visible, .timeline:visible")).to_have_count(0)
    abroad.get_by_label("Last hour").check()
    expect(abroad.get_by_text("cart has no history in this time")).to_be_visible()


def test_history_is_switched_on_and_shows_named_rooms_until_the_device_is_erased(abroad, sqlite_api):
    ward, site = ward_of(sqlite_api, away_after_s=60)
    abroad.clock.install()
    visit(abroad, site, "history")
    abroad.get_by_label("Days to keep").fill("3")
    press(abroad, "Switch history on")
    expect(abroad.get_by_text("No trails yet")).to_be_visible()
    assert site.admin("GET")["keep_history_days"] == 3

    rooms = ["Ward"] * 9 + ["Store"] * 9
    ward.write(*(note(PUMP, 10 * step, room, x=None, y=None, floor=None) for step, room in enumerate(rooms)))
    choose(abroad, site, PUMP)
    expect(surface(abroad)).to_be_hidden()
    occupied = abroad.locator(".tile", has_text=PUMP)
    expect(occupied).to_contain_text("Store")
    go_to(abroad, 45)
    expect(occupied).to_contain_text("Ward")
    site.admin("DELETE", "devices/pump%2F7")
    eventually(lambda: abroad.clock.fast_forward(5000) or abroad.get_by_text("has no history").is_visible(), 10)
    expect(occupied).to_have_count(0)
