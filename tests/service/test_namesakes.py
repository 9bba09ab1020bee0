"""Two keys that choose one name or id."""

import json

import pytest
from sqlalchemy import update

from app.storage.tables import reports as report_table
from tests.service.test_taking_back import delete, key_id, upload
from tests.service.test_tracking import last_position, tracked
from tests.service.test_walks import send, walk
from tests.support.api import bearer
from tests.support.building import report, scan

NOON = "2024-03-01T12:00:00Z"


def counts(response):
    receipt = response.json()
    return receipt["accepted"], receipt["duplicates"], len(receipt["rejected"])


@pytest.mark.parametrize("name", ["1", "x" * 128])
def test_each_key_has_its_own_ids(api, name):
    site = api.site()
    first, second = site.key("reporter"), site.key("reporter")
    for expected in ((1, 0, 0), (0, 1, 0)):
        for x, key in ((1, first), (2, second)):
            assert counts(site.post("reports", [report(x, 1, id=name)], key)) == expected
    assert counts(site.post("reports", [report(3, 1, id=name)], second)) == (0, 0, 1)

    exported, copy = site.exported(), api.site()
    assert counts(site.post("reports", exported)) == (0, 2, 0)
    assert (upload(copy, *exported)["reports"], copy.exported()) == (2, exported)
    delete(site, key=key_id(site, first))
    assert counts(site.post("reports", [report(2, 1, id=name)], second)) == (0, 1, 0)


def test_one_measurement_is_stored_once_whichever_key_brings_it(api):
    site = api.site()
    first, second = site.key("reporter"), site.key("reporter")
    timed, untimed = report(1, 1, id="timed", time=NOON), report(1, 1, id="untimed")
    site.post("reports", [timed, untimed], first)
    assert counts(site.post("batches/import-again/reports", [timed, untimed], second)) == (0, 2, 0)
    assert counts(site.post("reports", [timed, untimed])) == (0, 2, 0)
    assert counts(site.post("reports", [timed, untimed], second)) == (1, 1, 0)


def test_a_retry_of_a_report_whose_key_was_not_noted_is_a_duplicate(api):
    site = api.site()
    site.report(report(1, 1, id="from before"))
    with api.context.database.write() as connection:
        connection.execute(update(report_table).where(report_table.c.id == "from before").values(key_id=""))
    assert counts(site.post("reports", [report(1, 1, id="from before")], site.key("reporter"))) == (0, 1, 0)


def test_each_key_has_its_own_walks(api):
    site, copy = api.site(), api.site()
    keys = {1.5: site.key("reporter"), 7.5: site.key("reporter")}
    for duplicate in (False, True):
        assert [send(site, walk(y=y), key)["duplicate"] for y, key in keys.items()] == [duplicate] * 2
    for y, key in keys.items():
        assert api.call("GET", f"{site.path}/walks/w", headers=bearer(key))["track"][0]["y"] == pytest.approx(y, abs=1)
        assert delete(site, key=key_id(site, key), dry_run=True)["reports"] == 10
    assert upload(site, *site.exported("export"))["duplicates"] == 22
    assert upload(copy, *site.exported("export"))["walks"] == 2


def test_a_borrowed_name_does_not_replace_its_holder_for_admins(api):
    site = api.surveyed_site()
    own, other = site.key("requester"), site.key("requester")
    alias = f"phone@{key_id(site, other)}"
    with api.http.stream("GET", f"{site.admin_path}/events") as stream:
        lines = stream.iter_lines()
        next(lines)
        site.post("locate", tracked(1.5, 1.5, 0), own)
        site.post("locate", tracked(10.5, 7.5, 1), other)
        events = (json.loads(line[5:]) for line in lines if line.startswith("data:"))
        assert [next(events)["position"]["device"] for _ in range(2)] == ["phone", alias]
    assert last_position(site).json()["scan"] == scan(1.5, 1.5)
    assert last_position(site, other).json()["device"] == "phone"
    assert api.call("GET", f"{site.path}/devices/{alias}/position")["scan"] == scan(10.5, 7.5)
    assert [each["position"]["device"] for each in site.admin("GET", "devices")] == ["phone", alias]
    site.admin("DELETE", f"devices/{alias}")
    assert [each["device"] for each in site.admin("GET", "devices")] == ["phone"]


def test_a_name_passes_on_when_its_key_is_revoked_or_to_a_key_that_bears_it(api):
    site = api.surveyed_site()
    old, new = site.key("requester"), site.key("requester")
    site.post("locate", tracked(1.5, 1.5, 0), old)
    api.call("DELETE", f"/v1/admin/keys/{key_id(site, old)}")
    site.post("locate", tracked(4.5, 4.5, 1), new)
    assert last_position(site).json()["scan"] == scan(4.5, 4.5)
    bearing = api.call("POST", "/v1/admin/keys", {"role": "requester", "site": site.id, "name": "phone"})["key"]
    site.post("locate", tracked(7.5, 7.5, 2), bearing)
    site.post("locate", tracked(4.5, 4.5, 3), new)
    assert last_position(site).json()["scan"] == scan(7.5, 7.5)


@pytest.mark.parametrize("first_call", ["locate", "reports", None])
def test_a_pin_takes_only_the_scans_of_its_devices_key(api, first_call):
    site = api.site()
    own, other = site.key("reporter"), site.key("reporter")
    mine, theirs = (scan(x, 1) | {"device": "phone"} for x in (1, 9))
    if first_call:
        site.post(first_call, mine, own)
        site.post(first_call, theirs, other)
    site.admin("PUT", "pins/phone", {"location": {"x": 1, "y": 1}})
    if not first_call:
        site.post("locate", mine, own)
    before = site.count
    for route in ("locate", "reports"):
        site.post(route, theirs, other)
        site.post(route, mine, own)
    stored = [(each["wifi"], "location" in each) for each in site.exported()[before:]]
    assert stored == [(mine["wifi"], True), (theirs["wifi"], False), (mine["wifi"], True)]
