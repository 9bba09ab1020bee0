import time

from playwright.sync_api import expect

from tests.presence.ward import HOUR, START, note
from tests.support.servers import eventually
from tests.web.browser import card, colour_at, cut_off, legend_colour, on_map, press, surface, visit
from tests.web.past import MARKUP, box, local, ward_of

# Round a hole at the middle of the map, with its arms to the left and right.
HORSESHOE = [[-20, -20], [20, -20], [20, 20], [10, 20], [10, -10], [-10, -10], [-10, 20], [-20, 20]]


def figures(page):
    return page.locator(".series-strip dd")


def test_zones_take_the_colour_of_their_count_and_tell_who_is_there(abroad, sqlite_api):
    ward, site = ward_of(sqlite_api, away_after_s=HOUR)
    site.admin("PUT", "zones/Ward", {"floor": 0, "polygon": HORSESHOE})
    site.admin("PUT", "zones/Lobby", {"floor": 0, "polygon": box(-9, -9, 9, 20)})
    now = int(time.time() - START)
    ward.write(note(MARKUP, now - 90, "Ward"), note("bed", now - 60, "Ward"))
    abroad.clock.install()
    visit(abroad, site, "occupancy")
    arm_px = 15 * (surface(abroad).bounding_box()["height"] - 112) / 40
    eventually(lambda: colour_at(abroad, arm_px) == legend_colour(abroad, "2+"), 10)
    assert colour_at(abroad) == legend_colour(abroad, "0")

    surface(abroad).click(position=on_map(abroad, arm_px))
    expect(abroad.locator(".occupant strong")).to_have_text([MARKUP, "bed"])
    expect(abroad.locator(".occupant small")).to_contain_text([local(now - 90), local(now - 60)])
    surface(abroad).click(position=on_map(abroad))
    expect(card(abroad, "In Lobby now")).to_contain_text("Nobody just now")
    ward.write(note("cart", now, "Lobby"), note("pump", now, "Store", x=None, y=None, floor=None))
    abroad.clock.fast_forward(2000)
    expect(abroad.locator(".occupant")).to_contain_text("cart")
    expect(abroad.locator(".tile")).to_have_text("Store1")
    eventually(lambda: colour_at(abroad) == legend_colour(abroad, "1"), 10)

    with cut_off(abroad):
        abroad.clock.fast_forward(2000)
        expect(abroad.get_by_text("Not updated since")).to_be_visible()
    site.admin("DELETE", "zones/Lobby")
    eventually(lambda: abroad.clock.fast_forward(2000) or abroad.get_by_text("no zone Lobby now").is_visible(), 10)
    expect(abroad.get_by_role("heading", name="The whole site")).to_be_visible()


def test_a_named_zones_chart_and_figures_are_those_of_its_period(abroad, sqlite_api):
    """Two devices stay for an hour, and a third for four hours, half a day ago."""
    ward, site = ward_of(sqlite_api, away_after_s=HOUR)
    stays = {"a": (10, 11), "b": (10, 11), "c": (13, 17)}
    for device, (came, left) in stays.items():
        times = range(came * HOUR, left * HOUR + 1, HOUR // 2)
        ward.write(*(note(device, at, "Store", x=None, y=None, floor=None) for at in times))
    ward.sweep(20 * HOUR)
    visit(abroad, site, "occupancy")
    expect(surface(abroad)).to_be_hidden()
    abroad.locator(".tile", has_text="Store").click()
    expect(figures(abroad).nth(3)).to_have_text("–")
    abroad.get_by_label("Day", exact=True).check()
    expect(figures(abroad).nth(3)).to_have_text("2 h")
    mean, _, visits, _ = figures(abroad).all_text_contents()
    assert (mean, visits) == ("0.3", "3")
    points = abroad.locator(".plot .series-0 polyline").get_attribute("points").split()
    heights = [float(point.split(",")[1]) for point in points]
    assert [heights.count(level) for level in sorted(set(heights))[:2]] == [4, 16]  # quarters of an hour at 2, and at 1

    abroad.get_by_label("Dwell time").check()
    expect(abroad.locator(".plot circle")).to_have_count(2)
    press(abroad, "Earlier")
    expect(figures(abroad)).to_have_text(["0.0", "0", "0", "–"])
    for period in ("Week", "Month"):
        abroad.get_by_label(period).check()
        expect(figures(abroad).nth(2)).to_have_text("3")
    with cut_off(abroad, "**/series?*"):
        abroad.locator(".tile", has_text="Ward").click()
        expect(abroad.locator(".series-strip .notice")).to_contain_text("does not answer")
        expect(abroad.locator(".plot")).to_be_hidden()
