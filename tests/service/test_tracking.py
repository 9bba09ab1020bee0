import json
from datetime import timedelta
from itertools import islice

from tests.support import building
from tests.support.api import Site, bearer, problem
from tests.support.building import scan
from tests.support.services import hosted

WEST, EAST = [[0, 0], [6, 0], [6, 9], [0, 9]], [[6, 0], [12, 0], [12, 9], [6, 9]]


def tracked(x, y, second, device="phone"):
    return scan(x, y) | {
        "device": device,
        "time": (building.SURVEY_DAY + timedelta(days=1, seconds=second)).isoformat(),
    }


def last_position(site, key=None):
    return site.api.http.get(f"{site.path}/devices/phone/position", headers=key and bearer(key))


def test_a_last_position_is_for_admins_and_the_key_that_tracked_the_device(api):
    site = api.surveyed_site()
    own, other = site.key("requester"), site.key("requester")
    assert problem(last_position(site), 404)
    answer = site.post("locate", tracked(1.5, 1.5, 0), own).json()
    for key in (own, None):
        last = last_position(site, key).json()
        assert (last["x"], last["device"], last["scan"]) == (answer["x"], "phone", scan(1.5, 1.5))
    assert problem(last_position(site, other), 403)


def test_borrowing_a_devices_name_tells_nothing_of_where_it_is(api):
    site = api.surveyed_site()
    own, other = site.key("requester"), site.key("requester")
    for second in range(4):
        site.post("locate", tracked(1.5, 1.5, second), own)
    borrowed, unused = (site.post("locate", tracked(3, 3, 4, name), other).json() for name in ("phone", "unused"))
    assert borrowed == unused
    assert last_position(site, own).json()["scan"] == scan(1.5, 1.5)


def test_positions_and_zone_changes_stream_to_admins_from_every_process(api):
    site = api.surveyed_site()
    site.admin("PUT", "zones/west", {"polygon": WEST})
    site.admin("PUT", "zones/east", {"polygon": EAST})
    with hosted(api.settings, jobs=False) as other, api.http.stream("GET", f"{site.admin_path}/events") as stream:
        there, lines = Site(other, site.id) if api.settings.broker_url else site, stream.iter_lines()
        next(lines)
        happening = (json.loads(line[5:]) for line in lines if line.startswith("data:"))
        events = ((event["kind"], event.get("zone")) for event in happening)
        site.locate(tracked(1.5, 4.5, 0))
        assert list(islice(events, 3)) == [("position", None), ("back", None), ("enter", "west")]
        for second in range(10, 30, 2):
            there.locate(tracked(10.5, 4.5, second))
        assert [each for each in islice(events, 12) if each[0] != "position"] == [("leave", "west"), ("enter", "east")]


def test_a_stream_ends_when_its_key_is_revoked(sqlite_api):
    site, key = sqlite_api.site(), sqlite_api.call("POST", "/v1/admin/keys", {"role": "admin"})
    with sqlite_api.http.stream("GET", f"{site.admin_path}/events", headers=bearer(key["key"])) as stream:
        sqlite_api.call("DELETE", f"/v1/admin/keys/{key['id']}")
        assert b"data:" not in stream.read()


def test_a_pinned_devices_scans_take_the_surveyors_place(api):
    site, asking = api.site(), scan(1, 2) | {"device": "phone"}
    reporter, requester = site.key("reporter"), site.key("requester")
    assert site.post("locate", asking, reporter).status_code == 409
    assert [device["device"] for device in site.admin("GET", "devices")] == ["phone"]
    site.admin("PUT", "pins/phone", {"location": {"x": 1, "y": 2}})
    site.post("locate", asking, reporter)
    site.post("locate", asking, requester)
    site.post("locate", asking | {"device": "bystander"}, reporter)
    site.post("reports", [asking, asking | {"time": "2020-01-01T00:00:00Z"}], reporter)
    site.admin("DELETE", "pins/phone")
    site.post("locate", asking, reporter)
    assert [each.get("location") for each in site.exported()] == [{"x": 1, "y": 2}, {"x": 1, "y": 2}, None]


def test_a_late_scan_is_answered_but_is_not_the_devices_last_position(sqlite_api):
    site = sqlite_api.surveyed_site()
    present = site.locate(tracked(1.5, 1.5, 30))
    assert site.locate(tracked(10.5, 7.5, 10))["x"] > 8
    assert last_position(site).json()["x"] == present["x"]
