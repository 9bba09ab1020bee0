import numpy as np
import pytest
from matplotlib.colors import to_rgba_array
from playwright.sync_api import expect

from tests.support import building
from tests.support.servers import eventually
from tests.web.browser import colour_at, legend_colour, names_on_map, note_names, on_map, press, surface, visit

WALK_COLOUR = "rgb(11, 107, 138)"


@pytest.fixture(scope="module")
def site(sqlite_api):
    return sqlite_api.surveyed_site(cell_size_m=3)


def test_a_cell_has_its_legends_colour_in_each_mode_and_theme(page, site):
    visit(page, site, "map")
    # Just east of the middle lies the cell of (7.5, 4.5).
    for mode, label in (("Coverage", "2+"), ("Age", "< 1"), ("Signal", "-70+")):
        page.get_by_label(mode, exact=True).check()
        eventually(lambda label=label: colour_at(page, 20) == legend_colour(page, label), 10)
    light = colour_at(page, 20)
    press(page, "Switch between light and dark")
    assert light != colour_at(page, 20) == legend_colour(page, "-70+")

    surface(page).click(position=on_map(page, 20))
    expect(page.get_by_text("dBm, 3 reports")).to_be_visible()
    page.get_by_label("Error", exact=True).check()
    expect(page.get_by_text("Held-out error, m")).to_be_visible()

    page.get_by_label("Signal", exact=True).check()
    page.get_by_label("Transmitter").fill("00-00-5E-00-53-FF")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No cell has heard 00:00:5e:00:53:ff")).to_be_visible()


def test_a_pasted_scan_shows_its_probability_cloud(page, site):
    visit(page, site, "map")
    page.get_by_text("Try a scan").click()
    page.get_by_label("JSON as the API").fill("no reading")
    press(page, "Locate")
    expect(page.get_by_role("alert")).to_contain_text("is no reading")

    scan = building.scan(7.5, 4.5)
    page.get_by_label("JSON as the API").fill(
        "\n".join(f"{each['bssid']}\t{each['rssi']} dBm" for each in scan["wifi"])
    )
    press(page, "Locate")
    expect(page.get_by_text("hold this much probability")).to_be_visible()
    likeliest = site.locate(scan)["cells"][0]
    assert (likeliest["x"], likeliest["y"]) == (7.5, 4.5)
    assert colour_at(page, -300, 250) != legend_colour(page, "50%") == colour_at(page, 10, 75)
    press(page, "Clear")
    expect(page.get_by_text("Reports in a cell")).to_be_visible()


def test_a_devices_last_scan_is_tried_beside_it_and_a_refused_one_leaves_no_answer(page, sqlite_api):
    def with_a_beacon(scan):
        *wifi, beacon = scan["wifi"]
        named = [each | {"ssid": "Guest 5"} for each in wifi]
        return scan | {"wifi": named, "ble": [{"id": beacon["bssid"], "rssi": beacon["rssi"]}]}

    site = sqlite_api.site(cell_size_m=3)
    site.report([with_a_beacon(each) for each in building.survey()])
    site.calibrate()
    scan = with_a_beacon(building.scan(10.5, 7.5))
    site.locate(scan | {"device": "trolley"})
    note_names(page)
    visit(page, site, "devices")
    press(page, "Last scan of trolley")
    rows = page.get_by_role("dialog").get_by_role("table").inner_text()

    visit(page, site, "map")
    page.get_by_text("Try a scan").click()
    beacon = scan["ble"][0]
    for text, wifi in ((rows, 7), (f"{beacon['id'].upper()}, {beacon['rssi']}", 0)):
        page.get_by_label("JSON as the API").fill(text)
        with page.expect_request("**/locate?*") as asked:
            press(page, "Locate")
        assert (asked.value.post_data_json["ble"], len(asked.value.post_data_json["wifi"])) == ([beacon], wifi)
        expect(page.get_by_role("button", name="Clear")).to_be_visible()
    eventually(lambda: names_on_map(page) == {"This scan", "trolley"}, 10)

    page.get_by_label("JSON as the API").fill("00:00:5e:00:53:ff -50")
    press(page, "Locate")
    expect(page.get_by_role("alert")).to_contain_text("None of the scan's")
    expect(page.get_by_text("Reports in a cell")).to_be_visible()
    eventually(lambda: names_on_map(page) == {"trolley"}, 10)


def test_the_cloud_leaves_out_doubt_that_is_spread_evenly(page, sqlite_api):
    page.goto(sqlite_api.url)
    cells = [{"probability": share} for share in [0.6, 0.38] + [0.0001] * 200]
    script = "async (cells) => (await import('/web/map/colourings.js')).byProbability(cells).cells"
    assert [cell["probability"] for cell in page.evaluate(script, cells)] == [0.6, 0.38]


def test_survey_next_names_the_room(page, sqlite_api):
    site = sqlite_api.site()
    site.report([building.report(1.5, 1.5)])
    site.admin("PUT", "zones/Hall", {"polygon": [[0, 0], [3, 0], [3, 3], [0, 3]]})
    visit(page, site, "map")
    page.get_by_label("Survey next").check()
    expect(page.get_by_role("button", name="Hall · floor 0 It has only 1 report")).to_be_visible()


def test_a_walk_is_drawn_where_it_went(page, sqlite_api):
    site = sqlite_api.site()
    site.report([building.report(0.6, 0.6), building.report(11.4, 0.6)])
    anchors = [{"t": t, "x": x, "y": 0.6, "accuracy_m": 0.01} for t, x in ((0, 6), (5, 11.4))]
    walk = {"anchors": anchors, "scans": [building.scan(6, 0.6) | {"t": 0}]}
    sqlite_api.wait(site.post("walks", walk).json()["job"])
    visit(page, site, "map")
    assert colour_at(page) != WALK_COLOUR
    page.get_by_label("Walks").check()
    eventually(lambda: colour_at(page) == WALK_COLOUR, 10)


def test_every_ramp_can_be_read_by_lightness_alone(page, sqlite_api):
    page.goto(sqlite_api.url)
    for scheme, way in (("light", -1), ("dark", 1)):
        page.emulate_media(color_scheme=scheme)
        palette = page.evaluate("import('/web/map/palette.js').then((module) => module.palette())")
        for ramp in palette["ramps"].values():
            srgb = to_rgba_array([palette["absent"], *ramp])[:, :3]
            lightness = 116 * np.cbrt(((srgb + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722)) - 16  # CIE L*
            assert (way * np.diff(lightness)).min() > 4


def test_a_pinch_zooms_and_surveys_nothing(phone, site):
    visit(phone, site, "survey")
    box, before = surface(phone).bounding_box(), phone.locator(".ruler").inner_text()
    screen = phone.context.new_cdp_session(phone)
    for kind, gaps in (("touchStart", (-20, 20)), ("touchMove", (-90, 90)), ("touchEnd", ())):
        fingers = [{"x": box["width"] / 2 + gap, "y": box["y"] + box["height"] / 2} for gap in gaps]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    expect(phone.locator(".ruler")).not_to_have_text(before)
    assert float(phone.locator(".ruler").inner_text().split()[0]) < float(before.split()[0])
    expect(phone.get_by_text("Tap the map where you stand")).to_be_visible()


def test_no_page_is_wider_than_a_phone(phone, site):
    names = "map occupancy history alerts survey calibration devices tags receivers plans zones keys data settings"
    for name in names.split():
        visit(phone, site, name)
        assert phone.evaluate("[document.body, document.querySelector('main')].map(e => e.scrollWidth)") == [390, 390]
