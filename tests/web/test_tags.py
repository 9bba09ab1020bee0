import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from app.services.runtime.live import receivers
from tests.support import building
from tests.support.servers import eventually
from tests.web.browser import colour_at, on_map, press, surface, visit

WATCH, STRANGER, PRIVATE = "00:00:5e:00:53:01", "00:00:5e:00:53:02", "70:81:94:0d:fb:aa"
# The Bluetooth specification's sample key, which resolves PRIVATE.
IRK = "ec0234a357c8ad05341010a60a397d9b"
IN_THE_KITCHEN = {"node-1": -45, "node-2": -80, "node-3": -85}
WARN_COLOUR, ACCENT_COLOUR = "rgb(134, 84, 0)", "rgb(11, 107, 138)"


def hear(site, address, levels):
    return hear_at_once(site, {address: levels})


def hear_at_once(site, heard):
    sightings = [{"receiver": by, "id": of, "rssi": rssi} for of in heard for by, rssi in heard[of].items()]
    return site.api.call("POST", f"{site.path}/sightings", sightings)


@contextmanager
def on_air(site, heard):
    """Receivers go on sending what they hear of each address. The test may change `heard` meanwhile."""
    ended = threading.Event()

    def send():
        while not ended.wait(0.25):
            hear_at_once(site, heard.copy())

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield heard
    finally:
        ended.set()
        thread.join()


def line(page, text):
    return page.get_by_role("row").filter(has_text=text)


def settings(site, device):
    tag = site.admin("GET", f"tags/{device}")
    return {name: tag[name] for name in ("addresses", "has_irk", "learn", "location", "readers") if tag[name]}


def test_from_an_empty_site_to_a_tag_in_its_room(page, sqlite_api):
    site = sqlite_api.site(auto_calibrate=True)
    visit(page, site, "map")
    page.get_by_role("link", name="Follow tags").click()
    page.get_by_role("link", name="Connect a receiver").click()
    expect(page.get_by_text("No receiver has reported")).to_be_visible()

    with on_air(site, {STRANGER: {"node-1": -75}, WATCH: IN_THE_KITCHEN}):
        for receiver, room in (("node-1", "Kitchen"), ("node-2", "Bedroom")):
            expect(line(page, receiver)).to_contain_text("Not placed yet")
            press(page, f"Choose a room for {receiver}")
            page.get_by_label("Room", exact=True).fill(room)
            press(page, "Save")
            expect(line(page, receiver)).to_contain_text(room)
        page.get_by_role("link", name="Place on the map").click()
        expect(page.locator("[draggable=true]")).to_have_text(["node-3Receiver"])
        page.get_by_role("button", name="node-3").click()
        page.get_by_label("Or only its room").fill("Hall")
        press(page, "Save")
        expect(page.get_by_text("The list has 3 addresses")).to_be_visible()

        visit(page, site, "tags")
        page.get_by_role("combobox", name="Receiver").select_option(label="node-1 · Kitchen")
        press(page, "Listen for a minute")
        expect(page.locator("td code")).to_have_text([WATCH, STRANGER])
        press(page, f"Enrol {WATCH}")
        expect(page.get_by_text("Give the tag a name first")).to_be_visible()
        page.get_by_label("Name for the tag").fill("watch")
        press(page, f"Enrol {WATCH}")
        expect(page.get_by_text("Enrolled as watch")).to_be_visible()

        page.reload()  # the service is listening, not the page
        page.get_by_label("Name for the tag").fill("watch")
        press(page, f"Enrol {STRANGER}")
        expect(page.get_by_text("A tag has that name already")).to_be_visible()
        press(page, "Stop")
        expect(page.get_by_text("what was heard is forgotten")).to_be_visible()
        expect(page.locator("main")).not_to_contain_text(STRANGER)
        expect(line(page, "watch")).to_contain_text("Kitchen")

        visit(page, site, "map")
        expect(page.locator(".board .card", has_text="Kitchen")).to_contain_text("watch")
    assert [(tag["device"], tag["addresses"]) for tag in site.admin("GET", "tags")] == [("watch", [WATCH])]


def test_a_louder_address_is_marked_and_takes_no_line_from_under_a_finger(phone, sqlite_api):
    site = sqlite_api.site()
    site.admin("POST", "listening", {"receiver": "node-1"})
    hear(site, WATCH, {"node-1": -60})
    visit(phone, site, "tags")
    expect(line(phone, WATCH)).to_contain_text("loudest")
    before = eventually(line(phone, WATCH).bounding_box)["y"]  # it has none while it is being redrawn
    hear(site, STRANGER, {"node-1": -30})
    expect(line(phone, STRANGER)).to_contain_text("loudest")
    expect(phone.locator("td code")).to_have_text([WATCH, STRANGER])
    assert eventually(line(phone, WATCH).bounding_box)["y"] == before


def test_a_silent_receiver_is_warned_of_in_its_list_and_on_the_map(page, sqlite_api, monkeypatch):
    monkeypatch.setattr(receivers, "SILENT_PACES", 0)
    monkeypatch.setattr(receivers, "LEAST_SILENCE_S", 3)
    site = sqlite_api.site()
    places = {"node-1": (0, 0), "node-2": (6, 4), "node-3": (12, 8)}
    site.admin("PUT", "equipment", [{"id": name, "x": x, "y": y} for name, (x, y) in places.items()])
    hear(site, STRANGER, {"irk:no-receiver": -50})
    with on_air(site, {STRANGER: IN_THE_KITCHEN}) as heard:
        visit(page, site, "map")
        eventually(lambda: colour_at(page) == ACCENT_COLOUR, 10)
        heard[STRANGER] = {"node-1": -45, "node-3": -85}
        expect(page.get_by_text("Check 1 receiver: node-2 (silent).")).to_be_visible()
        eventually(lambda: colour_at(page) == WARN_COLOUR, 10)

        page.get_by_role("link", name="Open receivers").click()
        expect(line(page, "node-2")).to_contain_text("It has sent nothing for")
        expect(line(page, "node-2")).to_contain_text("6.0, 4.0")
        expect(line(page, "node-1")).to_contain_text("Online")
        expect(page.locator(".card", has_text="Malformed").get_by_role("cell")).to_have_text(["sightings", "1"])
        heard[STRANGER] = IN_THE_KITCHEN
        expect(line(page, "node-2")).to_contain_text("Online")


def test_a_tag_surveys_a_site_that_has_no_model(phone, sqlite_api):
    site = sqlite_api.site()
    site.admin("PUT", "tags/iphone", {"addresses": [WATCH]})
    with on_air(site, {WATCH: IN_THE_KITCHEN}):
        visit(phone, site, "survey")
        phone.get_by_label("Device").select_option(label="iphone (tag, just now)")
        surface(phone).tap(position=on_map(phone))
        phone.get_by_role("button", name="Record at").tap()
        expect(phone.get_by_text("Stay there")).to_be_visible()
        site.report([building.report(1, 1, device="iphone")] * 50)  # under its name, but not of this stay
        eventually(lambda: site.count >= 52)
        press(phone, "Stop")
        expect(phone.get_by_text("Walk on")).to_be_visible()
    site.admin("GET", "tags/iphone")  # takes in what still waits

    def stored_as_shown():
        stored = [report for report in site.exported() if "ble" in report]
        return phone.get_by_text("Walk on").inner_text().startswith(f"{len(stored)} scans stored") and stored

    for report in eventually(stored_as_shown, 10):
        assert (report["location"]["x"], report["location"]["y"]) == pytest.approx((20, 12.5), abs=0.3)
        assert {each["id"]: each["rssi"] for each in report["ble"]} == IN_THE_KITCHEN


def test_a_stay_that_a_program_began_can_be_stopped(page, sqlite_api):
    site = sqlite_api.site()
    site.admin("PUT", "tags/iphone", {"addresses": [WATCH]})
    site.admin("PUT", "pins/iphone", {"location": {"zone": "Hall"}, "duration_s": 600})
    visit(page, site, "survey")
    expect(page.get_by_text("are being stored at Hall")).to_be_visible()
    press(page, "Stop iphone")
    expect(page.get_by_text("are being stored at Hall")).to_be_hidden()
    assert [device["pin"] for device in site.admin("GET", "devices")] == [None]


def test_a_key_is_never_read_back_and_stays_until_it_is_forgotten(page, sqlite_api):
    site = sqlite_api.site()
    site.admin("POST", "listening", {"receiver": "node-1"})
    hear(site, PRIVATE, IN_THE_KITCHEN)
    visit(page, site, "tags")
    page.get_by_label("Name for the tag").fill("watch")
    press(page, f"Enrol {PRIVATE}")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("enter its IRK")
    secret = dialog.get_by_label("Identity resolving key")
    expect(secret).to_have_attribute("type", "password")
    dialog.get_by_label("Addresses").clear()
    secret.fill(IRK[:-1])
    press(dialog, "Enrol")
    expect(dialog.get_by_role("alert")).to_contain_text("is no key")
    secret.fill(IRK)
    press(dialog, "Enrol")
    expect(page.get_by_text("Enrolled as watch")).to_be_visible()

    press(page, "Edit watch")
    expect(secret).to_have_value("")
    assert IRK not in page.content()
    dialog.get_by_text("Add an iBeacon").click()
    dialog.get_by_label("UUID").fill("0123456789ABCDEF0123456789ABCDEF")
    dialog.get_by_label("Major").fill("0")
    press(dialog, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("needs its UUID, major and minor")
    dialog.get_by_label("Minor").fill("7")
    press(dialog, "Save")
    expect(dialog).to_be_hidden()
    beacon = "ibeacon:01234567-89ab-cdef-0123-456789abcdef-0-7"
    assert settings(site, "watch") == {"addresses": [beacon], "has_irk": True}
    assert hear(site, PRIVATE, {"node-1": -50})["accepted"] == 1

    press(page, "Edit watch")
    dialog.get_by_label("Forget its key").check()
    press(dialog, "Save")
    expect(dialog).to_be_hidden()
    assert settings(site, "watch") == {"addresses": [beacon]}


def test_an_edit_outlasts_a_refresh_and_spares_what_another_admin_changed(page, sqlite_api):
    site = sqlite_api.site()
    reader = sqlite_api.call("POST", "/v1/admin/keys", {"role": "requester", "site": site.id, "name": "Home"})["id"]
    site.admin("PUT", "tags/keys", {"addresses": [WATCH]})
    visit(page, site, "tags")
    press(page, "Edit keys")
    page.get_by_text("A fixed place").click()
    page.get_by_label("Or only its room").fill("Hall")
    page.get_by_text("When it counts as away").click()
    page.get_by_label("After this much silence").fill("300")
    page.get_by_text("Who may read").click()
    page.get_by_label("Home").check()
    site.admin("PUT", "tags/keys", {"addresses": [STRANGER], "learn": True})
    expect(page.locator("main")).to_contain_text(STRANGER)
    press(page, "Save")
    expect(line(page, "keys")).to_contain_text("Fixed at Hall")
    wanted = {"addresses": [STRANGER], "learn": True, "location": {"zone": "Hall"}, "readers": [reader]}
    assert (settings(site, "keys"), site.admin("GET", "tags/keys")["away_after_s"]) == (wanted, 300)


@pytest.mark.parametrize("keep", [False, True])
def test_erasing_a_tag_says_what_goes(page, sqlite_api, keep):
    site = sqlite_api.site()
    site.admin("POST", "tags", [{"device": "a/b?c", "irk": IRK}, {"device": "a", "addresses": [WATCH]}])
    site.report([building.report(1, 1, device=device) for device in ("a/b?c", "a/b?c", *"aaa")])
    visit(page, site, "tags")
    press(page, "Erase a/b?c")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("its key and its last position")
    expect(dialog).to_contain_text("2 reports will be deleted")
    assert site.count == 5
    dialog.get_by_label("Keep its reports").set_checked(keep)
    press(dialog, "Erase")
    expect(line(page, "a/b?c")).to_have_count(0)
    assert ([tag["device"] for tag in site.admin("GET", "tags")], site.count) == (["a"], 5 if keep else 3)
    assert hear(site, PRIVATE, IN_THE_KITCHEN)["accepted"] == 0


def test_hundreds_of_tags_can_be_paged_and_searched(page, sqlite_api):
    site = sqlite_api.site()
    site.admin("POST", "tags", [{"device": f"bed {n}", "addresses": [f"beacon-{n}"]} for n in range(500)])
    hear(site, "beacon-499", IN_THE_KITCHEN)
    site.admin("GET", "tags/bed 499")
    visit(page, site, "tags")
    for _ in range(9):
        press(page, "Next page")
    expect(page.get_by_text("451\N{EN DASH}500 of 500")).to_be_visible()
    expect(page.locator("tbody strong").last).to_have_text("bed 499")
    page.get_by_label("Find a tag").fill("BEACON-499")
    expect(page.locator("tbody strong")).to_have_text(["bed 499"])
    expect(line(page, "bed 499")).to_contain_text("just now")
