from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from app.settings import Settings
from tests.jobs.steps import calibrated_site
from tests.support import building
from tests.support.api import Site
from tests.support.servers import eventually
from tests.support.services import hosted
from tests.web.browser import card, colour_at, cut_off, names_on_map, note_names, press, visit

DEVICE_COLOUR = "rgb(217, 83, 11)"


def locate(site, device, x, y):
    return site.locate(building.scan(x, y) | {"device": device})


def test_a_device_appears_where_it_is_and_goes_when_it_is_erased(page, api):
    site = api.surveyed_site(cell_size_m=3)
    visit(page, site, "map")
    expect(page.get_by_text("Nobody just now")).to_be_visible()
    locate(site, "trolley", 10.5, 7.5)
    page.get_by_role("button", name="trolley").click()
    eventually(lambda: colour_at(page, canvas=1) == DEVICE_COLOUR, 10)

    with cut_off(page, "**/devices"):  # so only the event can tell
        site.admin("DELETE", "devices/trolley")
        expect(page.get_by_text("Nobody just now")).to_be_visible()
        expect(page.get_by_text("It has no position now")).to_be_visible()
        assert colour_at(page, canvas=1) != DEVICE_COLOUR


def test_erasing_says_how_much_goes_and_the_surveyor_takes_a_second_yes(page, api):
    site = api.site()
    site.report([*building.survey(device="surveyor"), building.report(1, 1, device="a/b?c#d")])
    visit(page, site, "devices")
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Erase a/b?c#d").press("Enter")
    expect(dialog).to_contain_text("1 report will be deleted for good. The site has 37 reports")
    expect(dialog.get_by_role("checkbox")).to_have_count(0)
    press(dialog, "Erase")
    expect(page.get_by_text("Erased 1 report")).to_be_visible()
    expect(page.locator("main :focus")).to_contain_text("surveyor")
    assert {report["device"] for report in site.exported()} == {"surveyor"}

    press(page, "Erase surveyor")
    expect(dialog).to_contain_text("36 reports will be deleted")
    press(dialog, "Erase")
    expect(dialog.get_by_role("alert")).to_contain_text("Tick the box")
    assert site.count == 36
    dialog.get_by_label("destroys the map").check()
    press(dialog, "Erase")
    expect(page.get_by_text("No devices yet")).to_be_visible()
    assert site.count == 0


@pytest.fixture(scope="module")
def crowded(sqlite_api):
    site = sqlite_api.surveyed_site(cell_size_m=3)
    for number in range(60):
        locate(site, f"bed {number}", *building.PLACES[number % 11])
    locate(site, "trolley", 10.5, 7.5)
    return site


def test_any_of_a_crowd_is_found_named_and_followed_on_a_phone(phone, crowded):
    note_names(phone)
    visit(phone, crowded, "devices")
    press(phone, "Next page")
    phone.get_by_role("link", name="Follow trolley on the map").tap()
    expect(phone.get_by_text("Following trolley")).to_be_visible()
    eventually(lambda: "trolley" in names_on_map(phone), 10)

    for _ in range(4):
        press(phone, "Zoom in")
    eventually(lambda: locate(crowded, "trolley", 4.5, 7.5)["x"] < 6)
    eventually(lambda: colour_at(phone, canvas=1) == DEVICE_COLOUR and "trolley" in names_on_map(phone), 10)

    phone.get_by_label("Find a device").fill("bed 59")
    phone.get_by_role("button", name="bed 59").tap()
    phone.reload()
    expect(phone.get_by_text("Following bed 59")).to_be_visible()
    eventually(lambda: "bed 59" in names_on_map(phone), 10)


def test_names_on_the_map_are_cut_short_and_never_overprint(page, sqlite_api):
    site = sqlite_api.surveyed_site(cell_size_m=3)
    for name, x in (("a", 1.5), ("b", 1.5), ("c", 1.5), (f"trolley{'-' * 100}12", 10.5)):
        locate(site, name, x, 4.5)
    note_names(page)
    visit(page, site, "map")
    *above_and_below, long = sorted(eventually(lambda: names_on_map(page), 10))
    assert (above_and_below, long[:7], long[-2:], len(long) < 60) == (["a", "b"], "trolley", "12", True)


@pytest.mark.parametrize("name", ["map", "devices", "calibration"])
def test_a_page_that_cannot_be_updated_says_so_and_its_times_age(page, crowded, name):
    locate(crowded, "bed 0", 1.5, 1.5)
    page.clock.install()
    visit(page, crowded, name)
    with cut_off(page):
        page.clock.fast_forward("02:00:00")
        expect(page.get_by_text("Not updated since")).to_be_visible()
        expect(page.get_by_text("2 hours ago").first).to_be_visible()
        expect(page.get_by_text("just now")).to_have_count(0)
    eventually(lambda: page.clock.fast_forward(5000) or page.get_by_text("Not updated since").is_hidden(), 10)


def test_the_map_follows_devices_again_after_the_service_restarts(chromium, commands):
    settings = Settings(**commands.settings)
    with hosted(settings, jobs=False) as preparing:  # here, where the training code is loaded already
        site_id = calibrated_site(preparing).id
    api = commands.serve()
    site = Site(api, site_id)
    with ExitStack() as restarted, chromium.new_context() as context:
        page = context.new_page()  # unwatched, because the browser logs each failed connection
        visit(page, site, "map")
        commands.kill(api.process)
        expect(page.get_by_text("The connection is lost")).to_be_visible()
        restarted.enter_context(hosted(settings, jobs=False, port=api.port))
        expect(page.get_by_text("The connection is lost")).to_be_hidden()
        site.locate(building.scan(1.5, 1.5) | {"device": "trolley"})
        expect(page.get_by_role("button", name="trolley")).to_be_visible()


def test_a_site_of_named_zones_shows_who_is_in_each(page, sqlite_api):
    site = sqlite_api.site()
    rooms = {"kitchen": (1.5, 1.5), "hall": (10.5, 7.5)}
    site.report([building.scan(*place) | {"location": {"zone": name}} for name, place in rooms.items()] * 3)
    site.calibrate()
    site.locate(building.scan(*rooms["hall"]) | {"device": "cat"})
    visit(page, site, "map")
    expect(card(page, "hall")).to_contain_text("cat")
    expect(card(page, "kitchen")).to_contain_text("Nobody here")


def test_a_device_that_is_away_leaves_the_map_until_it_is_back(page, sqlite_api):
    site = sqlite_api.surveyed_site(cell_size_m=3)
    locate(site, "trolley", 10.5, 7.5)
    visit(page, site, "map")
    page.get_by_role("button", name="trolley").click()
    site.admin("PATCH", "", {"away_after_s": 1})
    expect(page.get_by_text("Away · ")).to_be_visible()
    expect(page.get_by_text("Nobody just now")).to_be_visible()
    site.admin("PATCH", "", {"away_after_s": 600})
    locate(site, "trolley", 10.5, 7.5)
    expect(page.get_by_role("button", name="trolley")).to_be_visible()
