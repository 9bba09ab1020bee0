"""Surveying with a phone, as it goes in real life."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support import building
from tests.support.servers import eventually
from tests.support.timeline import Timeline
from tests.web.browser import PHONE, PLAN, SURVEY_PATIENCE_MS, card, cut_off, on_map, press, surface, visit, watched

LONGER_THAN_PATIENCE_MS = SURVEY_PATIENCE_MS + 5_000


@pytest.fixture
def site(sqlite_api):
    new = sqlite_api.site()
    sqlite_api.http.put(f"{new.admin_path}/floors/0/plan", content=PLAN, params={"width_m": 40})
    new.report([building.scan(1, 1) | {"device": name} for name in ("scanner", "spare")])
    return new


def send_scan(site):
    """It says when it was taken, as scans a moment apart might otherwise be a queue."""
    site.report(building.scan(6, 4.5) | {"device": "scanner", "time": datetime.now(UTC).isoformat()})


def places(site):
    return [report["location"] for report in site.exported() if "location" in report]


def status(page):
    return page.get_by_role("region", name="Recording").get_by_role("status")


def open_survey(page, site):
    visit(page, site, "survey")
    page.get_by_label("Device").select_option("scanner")
    page.get_by_label("Time at each place").select_option("120")


def record(page, right=0):
    surface(page).tap(position=on_map(page, right))
    page.get_by_role("button", name="Record at").tap()


def record_a_scan(page, site):
    record(page)
    expect(status(page)).to_contain_text("Stay there")
    send_scan(site)
    expect(status(page)).to_contain_text("1 scan stored")


def test_a_stay_outlasts_a_reload_is_listed_and_can_be_discarded(phone, site):
    open_survey(phone, site)
    record_a_scan(phone, site)
    phone.reload()
    expect(status(phone)).to_contain_text("Stay there. 1 scan stored at 20.0, 5.0")
    expect(phone.get_by_role("timer")).to_contain_text("s left")
    expect(phone.get_by_label("Device")).to_have_value("scanner")
    surface(phone).tap(position=on_map(phone, 80))
    send_scan(site)
    expect(status(phone)).to_contain_text("2 scans stored")
    press(phone, "Stop")
    expect(status(phone)).to_contain_text("2 scans stored at 20.0, 5.0 · floor 0. Walk on")
    send_scan(site)
    assert [(place["x"], place["y"]) for place in places(site)] == [pytest.approx((20, 5), abs=0.1)] * 2

    expect(card(phone, "Stays")).to_contain_text("2 scans · scanner")
    card(phone, "Stays").get_by_role("button", name="Discard").tap()
    expect(phone.get_by_role("dialog")).to_contain_text("2 reports will be deleted")
    phone.get_by_label("I understand").check()  # it is all that the site has
    press(phone, "Delete")
    expect(card(phone, "Stays")).to_contain_text("Each stay will be listed here")
    expect(status(phone)).to_be_hidden()
    assert (places(site), site.count) == ([], 3)


def test_a_touch_records_nothing_and_one_off_the_plan_chooses_nothing(phone, site):
    open_survey(phone, site)
    surface(phone).tap(position=on_map(phone))
    expect(phone.get_by_role("button", name="Record at 20.0, 5.0")).to_be_visible()
    phone.get_by_label("Device").select_option("")
    phone.get_by_role("button", name="Record at").tap()
    expect(phone.get_by_label("Device")).to_be_focused()
    send_scan(site)
    surface(phone).tap(position=on_map(phone, down=100))
    expect(phone.get_by_text("off the plan")).to_be_visible()
    expect(phone.get_by_role("button", name="Record at")).to_be_hidden()
    assert (places(site), site.admin("GET", "stays")) == ([], [])


def test_a_lost_network_leaves_a_lasting_warning_and_places_nothing_more(phone, site):
    phone.clock.install()
    open_survey(phone, site)
    record_a_scan(phone, site)
    with cut_off(phone):
        expect(status(phone)).to_contain_text("Recording broke off")
        expect(phone.get_by_text("Not updated since")).to_be_visible()
        expect(phone.locator("main")).to_have_css("filter", "none")
        send_scan(site)
    phone.clock.fast_forward(LONGER_THAN_PATIENCE_MS)
    phone.reload()
    expect(status(phone)).to_contain_text("Recording broke off. The service did not answer. 1 scan stored")
    assert len(places(site)) == 1
    resume = phone.get_by_role("button", name="I stood there throughout")
    expect(resume).to_be_visible()
    surface(phone).tap(position=on_map(phone, 80))
    expect(resume).to_be_hidden()


def test_a_stay_that_nobody_confirms_any_more_is_not_shown_as_under_way(phone, site, monkeypatch):
    time = Timeline(monkeypatch)
    stay = site.admin("POST", "stays", {"device": "spare", "location": {"zone": "Hall"}, "duration_s": 600})
    site.admin("PATCH", f"stays/{stay['id']}", {"stood_s": 0})
    open_survey(phone, site)
    expect(phone.get_by_text("are being stored at Hall")).to_be_visible()
    time.seconds = LONGER_THAN_PATIENCE_MS / 1000
    expect(phone.get_by_text("are being stored at Hall")).to_be_hidden()


def test_time_out_of_view_counts_only_if_the_surveyor_says_so(phone, site):
    phone.clock.install()
    open_survey(phone, site)
    record_a_scan(phone, site)
    phone.clock.fast_forward(LONGER_THAN_PATIENCE_MS)
    expect(status(phone)).to_contain_text("was not in view")
    send_scan(site)
    assert len(places(site)) == 1
    press(phone, "I stood there throughout")
    expect(status(phone)).to_contain_text("Stay there. 2 scans stored")


@pytest.mark.parametrize("fate", ["delayed", "unanswered"])
def test_a_start_that_is_not_answered_in_time_places_nothing(phone, site, fate):
    phone.clock.install()
    open_survey(phone, site)
    held = []
    phone.route("**/stays", lambda route: held.append(route))
    record(phone)
    expect(status(phone)).to_contain_text("Starting at")
    eventually(lambda: phone.wait_for_timeout(1) or held)
    if fate == "delayed":
        phone.clock.fast_forward(LONGER_THAN_PATIENCE_MS)
        expect(status(phone)).to_contain_text("Nothing is recorded")
        with phone.expect_response("**/stays"):
            held[0].continue_()
    else:
        assert held[0].fetch().status == 201
        held[0].abort("internetdisconnected")
    send_scan(site)
    with phone.expect_response("**/stays?*"):
        phone.clock.fast_forward(LONGER_THAN_PATIENCE_MS)
    expect(status(phone)).to_contain_text("Nothing is recorded at 20.0, 5.0")
    assert (places(site), site.admin("GET", "stays")) == ([], [])


def test_a_stay_ends_by_itself_when_its_time_is_up(phone, site):
    open_survey(phone, site)
    phone.route("**/stays", lambda route: route.continue_(post_data=route.request.post_data_json | {"duration_s": 0.5}))
    record(phone)
    expect(status(phone)).to_contain_text("No scan is stored. Check that the device is scanning")
    expect(phone.get_by_role("timer")).to_be_hidden()


def test_changing_the_device_stops_its_stay(phone, site):
    open_survey(phone, site)
    record_a_scan(phone, site)
    phone.get_by_label("Device").select_option("spare")
    expect(status(phone)).to_contain_text("Walk on")
    send_scan(site)
    assert len(places(site)) == 1
    assert [device["pin"] for device in site.admin("GET", "devices")] == [None, None]


def test_a_site_of_named_rooms_offers_them_and_no_map(phone, sqlite_api):
    site = sqlite_api.site()
    site.report([building.scan(1, 1) | {"device": "scanner", "location": {"zone": name}} for name in ("Hall", "Lab")])
    open_survey(phone, site)
    expect(surface(phone)).to_have_count(0)
    press(phone.get_by_role("group", name="Rooms"), "Lab")
    press(phone, "Record at Lab")
    expect(status(phone)).to_contain_text("Stay there")
    send_scan(site)
    expect(status(phone)).to_contain_text("1 scan stored at Lab")
    assert places(site)[-1] == {"zone": "Lab"}


@pytest.mark.parametrize(("width", "height"), [(360, 640), (740, 340)])
def test_record_and_stop_are_in_view_however_the_phone_is_held(chromium, site, width, height):
    with watched(chromium, **PHONE | {"viewport": {"width": width, "height": height}}) as phone:
        open_survey(phone, site)
        surface(phone).tap(position=on_map(phone))
        start = phone.get_by_role("button", name="Record at")
        expect(start).to_be_in_viewport(ratio=1)
        start.tap()
        expect(phone.get_by_role("button", name="Stop", exact=True)).to_be_in_viewport(ratio=1)
        expect(surface(phone)).to_be_in_viewport(ratio=0.9)
