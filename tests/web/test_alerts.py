import threading

import pytest
from playwright.sync_api import expect

from tests.presence.listener import listening
from tests.web.browser import card, press, visit
from tests.web.past import MARKUP, ward_of


@pytest.fixture
def listener():
    with listening() as opened:
        yield opened


def test_a_new_webhooks_secret_checks_its_alerts_and_a_test_tells_the_true_outcome(page, sqlite_api, listener):
    ward, site = ward_of(sqlite_api)
    visit(page, site, "alerts")
    press(page, "Add a webhook")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("URL").fill(f"{listener.url}/desk")
    press(page, "Add webhook")
    expect(page.get_by_role("alert")).to_contain_text("Tick at least one")
    page.get_by_label("enters a zone").check()
    page.get_by_label("A zone is crowded").check()
    page.get_by_label("more devices than").fill("0")
    page.get_by_label("Add one of the site's zones").select_option("Ward")
    page.get_by_label("Only these devices").fill(" pump \n\nbed\n")
    expect(page.get_by_text("knows none that is spelt so: pump, bed")).to_be_visible()
    press(page, "Add webhook")
    dialog = page.get_by_role("dialog")
    secret = dialog.get_by_label("Secret", exact=True).input_value()
    press(dialog, "Done")
    [hook] = site.admin("GET", "webhooks")
    wanted = {"name": MARKUP, "types": ["enter", "crowded"], "over": 0, "zones": ["Ward"], "devices": ["pump", "bed"]}
    assert hook == hook | wanted

    may_answer = threading.Event()
    listener.answer = lambda path: may_answer.wait(30) and 500
    press(page, f"Test: {MARKUP}")
    expect(dialog).to_contain_text("Waiting for the receiver")
    may_answer.set()
    expect(dialog).to_contain_text("Not delivered. It answered 500.")
    press(dialog, "Close")
    listener.answer = lambda path: 204
    press(page, f"Test: {MARKUP}")
    expect(dialog).to_contain_text("Delivered. It answered 204.")
    press(dialog, "Close")

    ward.see("pump", 0, "Ward")
    statuses = card(page, f"Latest deliveries to {MARKUP}").locator(".badge")
    expect(statuses).to_have_text(["Delivered", "Delivered", "Delivered", "Failed"])
    assert [each["type"] for each in listener.alerts(hook | {"secret": secret})] == ["test", "test", "enter", "crowded"]
    assert secret not in page.content()


def test_an_edit_outlasts_the_page_and_spares_another_admins_change(page, sqlite_api, listener):
    site = sqlite_api.site()
    hook = listener.subscribe(site, "desk", ["away", "crowded"], name="Desk", over=5)
    visit(page, site, "alerts")
    press(page, "Edit: Desk")
    page.get_by_label("A zone is crowded").uncheck()
    page.get_by_label("Only these zones").fill("Nowhere")
    theirs = {"url": f"{listener.url}/moved", "name": "Desk", "types": ["away", "crowded", "drift"], "over": 5}
    site.admin("PUT", f"webhooks/{hook['id']}", theirs)
    expect(page.get_by_text(theirs["url"])).to_be_visible()
    for way_out in (page.get_by_role("button", name="Add a webhook"), page.get_by_role("link", name="History")):
        way_out.click()
        press(page.get_by_role("dialog"), "Cancel")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("no zone 'Nowhere'")
    page.get_by_label("Only these zones").clear()
    press(page, "Save")
    expect(page.get_by_text("Saved Desk")).to_be_visible()
    [saved] = site.admin("GET", "webhooks")
    assert (saved["url"], saved["types"], saved["over"]) == (theirs["url"], ["away", "drift"], None)


def test_switching_off_says_which_alerts_are_lost_and_deleting_asks(phone, sqlite_api, listener):
    ward, site = ward_of(sqlite_api)
    listener.subscribe(site, "desk", ["enter"], name="Desk")
    listener.answer = lambda path: 503
    ward.see("pump", 0, "Ward")
    visit(phone, site, "alerts")
    expect(phone.get_by_text("wait to be tried again. It answered 503.")).to_be_visible()
    assert phone.locator("main").evaluate("main => main.scrollWidth") == 390
    press(phone, "Switch off: Desk")
    dialog = phone.get_by_role("dialog")
    expect(dialog).to_contain_text("1 alert waiting, which will never be sent")
    press(dialog, "Switch off")
    expect(phone.get_by_text("The webhook was switched off")).to_be_visible()
    press(phone, "Switch on: Desk")
    expect(phone.get_by_text("Desk is on")).to_be_visible()
    assert site.admin("GET", "webhooks")[0]["enabled"]
    press(phone, "Delete: Desk")
    press(dialog, "Delete")
    expect(phone.get_by_text("No webhooks yet")).to_be_visible()
    assert site.admin("GET", "webhooks") == []
