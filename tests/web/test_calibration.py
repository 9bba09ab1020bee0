import pytest
from playwright.sync_api import expect

from tests.support import building
from tests.web.browser import card, press, visit


def test_calibrating_shows_the_new_transmitters_and_can_be_rolled_back(page, sqlite_api):
    site = sqlite_api.surveyed_site(cell_size_m=3)
    site.report(building.survey(rounds=6, seed=1, day=30, replaced=2))
    visit(page, site, "calibration")
    page.get_by_label("Method").select_option("knn")
    page.get_by_role("button", name="Calibrate now").dblclick(delay=100)
    expect(page.get_by_role("heading", name="Model v2")).to_be_visible()
    assert len(site.admin("GET", "jobs")) == 2
    expect(card(page, "Candidates").get_by_role("row", name="Winner: v2")).to_contain_text("knn")
    expect(card(page, "Candidates")).not_to_contain_text("active model")
    expect(card(page, "Transmitters")).to_contain_text(building.address(0, generation=1))
    expect(card(page, "Error over time")).to_contain_text("First survey, never updated")
    expect(card(page, "Error distribution").locator("polyline").first).to_be_visible()

    press(page, "Roll back: v1")
    expect(page.get_by_role("heading", name="Model v1")).to_be_visible()
    assert site.admin("GET")["model"] == 1


@pytest.mark.parametrize(("verdict", "left"), [("Accept", 72), ("Delete", 36)])
def test_held_back_reports_are_shown_and_settled(page, sqlite_api, verdict, left):
    site = sqlite_api.surveyed_site()
    site.report(building.in_centimetres(device="<b>tablet"))
    site.calibrate()
    visit(page, site, "map")
    expect(page.get_by_text("The map does without 36 reports")).to_be_visible()
    page.get_by_role("link", name="Open calibration").click()
    expect(card(page, "Held back")).to_contain_text("another unit")
    expect(card(page, "How the model fits").locator(".notice.warn")).to_contain_text("does without")
    press(page, f"{verdict} the reports of <b>tablet")
    press(page.get_by_role("dialog"), verdict)
    expect(card(page, "Held back")).to_be_hidden()
    assert site.count == left


def test_marks_that_lie_close_on_a_chart_share_a_caption(page, sqlite_api):
    page.goto(sqlite_api.url)
    page.evaluate("""async () => {
        const chart = (await import("/web/ui/chart.js")).lineChart("A chart");
        document.body.prepend(chart.element);
        const marks = [[10, "v1"], [50, "replaced"], [50.5, "v2"]].map(([x, text]) => ({ x, text }));
        const axis = { format: () => "" };
        chart.show({ series: [{ name: "Error", points: [[0, 1], [100, 2]] }], marks, x: axis, y: axis });
    }""")
    expect(page.locator(".plot text:not(:empty)", has_text="v")).to_have_text(["v1", "replaced, v2"])


def test_the_demo_credits_the_service_only_with_its_own_calibrations(page, sqlite_api):
    job = sqlite_api.site().start_calibration()
    page.goto(sqlite_api.url)
    script = """async (job) =>
        (await import("/web/pages/map/demo.js")).story({ errors: [{}], replaced_at_s: [] }, job, {})[0]"""
    assert page.evaluate(script, job) == "Calibrating: 0%"
    assert page.evaluate(script, job | {"asked_by": "schedule"}) == "Recalibrating by itself: 0%"
