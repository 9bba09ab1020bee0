"""Presence from the outside, with simulated tags and phones."""

import csv
import json
import time
from datetime import timedelta
from itertools import islice

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.services.runtime import presence_writer
from app.settings import Settings
from hereabouts import Client, UnavailableError
from tests.presence.listener import listening
from tests.sightings.home import ADDRESS, EAST, RECEIVERS, WEST, Home, heard, level
from tests.support.api import ADMIN_KEY, Site, bearer, problem
from tests.support.servers import Redis, eventually
from tests.support.services import hosted


@pytest.fixture(autouse=True)
def _quick_sweeps(monkeypatch):
    monkeypatch.setattr(presence_writer, "SWEEP_LAG_S", 0.2)
    monkeypatch.setattr(presence_writer, "_WRITE_EVERY_S", 0.2)


def phone_at(place, device="phone"):
    return {"device": device, "ble": [{"id": name, "rssi": level(name, place)} for name in RECEIVERS]}


def metrics(site):
    samples = (
        each for family in text_string_to_metric_families(site.api.http.get("/metrics").text) for each in family.samples
    )
    return {(each.name, each.labels.get("zone")): each.value for each in samples if each.labels.get("site") == site.id}


def test_a_tag_is_followed_into_a_zone_and_into_silence_across_a_restart(settings, request):
    with listening() as listener:
        with hosted(settings) as api:
            home = Home.on(api, keep_history_days=7, away_after_s=600)
            home.enrol("pump")
            hook = listener.subscribe(home.site, "all", ["enter", "leave", "away", "back", "crowded"], over=0)
            east = listener.subscribe(home.site, "east", ["enter", "leave"], zones=["east"], devices=["pump"])
            nobody = listener.subscribe(home.site, "nobody", ["enter", "leave"], devices=["another"])
            home.keep_sending(heard(WEST), lambda: home.position("pump")["zone"] == "West")
            assert home.site.admin("GET", "occupancy") == {
                "site": 1,
                "floors": {"0": 1},
                "zones": {"East": 0, "West": 1},
            }
            eventually(lambda: len(listener.alerts(hook)) == 3 and not home.site.admin("GET", "webhooks")[0]["waiting"])
        if settings.broker_url:
            request.getfixturevalue("redis_server").client.flushall()

        with hosted(settings) as api, Client(api.url, ADMIN_KEY) as client:
            home = Home(site := Site(api, home.site.id))
            assert home.position("pump")["zone"] == "West"
            home.keep_sending(heard(WEST), lambda: home.position("pump")["cells"])
            home.keep_sending(heard(EAST), lambda: home.position("pump")["zone"] == "East")
            assert [each.device for each in client.presence(site.id, "East")] == ["pump"]
            assert metrics(site)["hereabouts_zone_devices", "East"] == 1
            site.admin("PATCH", body={"away_after_s": 1})
            eventually(lambda: len(listener.alerts(hook)) == 8 and len(listener.alerts(east)) == 2)

            assert [(each["type"], each["data"]["zone"]) for each in listener.alerts(hook)] == [
                *[("back", "West"), ("enter", "West"), ("crowded", "West"), ("leave", "West")],
                *[("enter", "East"), ("crowded", "East"), ("leave", "East"), ("away", "East")],
            ]
            assert listener.alerts(east)[0]["data"] == {"site": site.id, "device": "pump", "zone": "East", "floor": 0}
            assert listener.alerts(nobody) == []
            assert (client.occupancy(site.id).site, client.presence(site.id, "East")) == (0, [])
            [pump], [tag], [device] = client.presence(site.id), site.admin("GET", "tags"), site.admin("GET", "devices")
            assert (pump.away, pump.zone, tag["away"], device["away"]) == (True, "East", True, True)

            first, second = client.visits(site.id)
            assert (first.zone, second.zone, first.until, pump.since) == (
                "West",
                "East",
                second.start,
                pytest.approx(second.start, abs=timedelta(milliseconds=1)),
            )
            assert client.visits(site.id, first.start, first.start, zone="West") == [first]
            track = client.history(site.id, "pump")
            assert (track[0].zone, track[-1].zone, track[0].x < track[-1].x) == ("West", "East", True)
            series, figures = client.occupancy_series(site.id, step_s=300), metrics(site)
            assert [sum(each.visits) for each in (series.site, *series.zones.values())] == [1, 1, 1]
            assert (figures["hereabouts_site_devices", None], figures["hereabouts_zone_visits_total", "West"]) == (0, 1)
            dwell_s = (first.until - first.start).total_seconds()
            assert figures["hereabouts_zone_dwell_seconds_total", "West"] == pytest.approx(dwell_s, abs=0.01)

            with api.http.stream("GET", f"{site.admin_path}/events") as stream:
                next(lines := stream.iter_lines())
                site.admin("DELETE", "tags/pump")
                assert next(line for line in lines if line.startswith("event")) == "event: erased"
            assert client.history(site.id, "pump") == client.visits(site.id) == client.presence(site.id) == []
        if not settings.broker_url:
            assert not any(
                b"pump" in file.read_bytes().replace(b'["pump"]', b"") for file in settings.data_dir.glob("*.db*")
            )


@pytest.fixture(scope="module")
def home(sqlite_api):
    return Home.on(sqlite_api, keep_history_days=1)


def test_a_key_sees_only_its_own_devices_and_the_tags_that_it_may_read(home):
    site, api = home.site, home.site.api
    own, other = (api.call("POST", "/v1/admin/keys", {"role": "requester", "site": site.id}) for _ in range(2))
    home.enrol(addresses=[ADDRESS], readers=[own["id"]])
    home.send(heard(WEST)), home.position()
    site.post("locate", phone_at(EAST), other["key"]), site.post("locate", phone_at(WEST), own["key"])

    def seen_by(key):
        return {each["device"]: each["zone"] for each in api.call("GET", f"{site.path}/presence", headers=bearer(key))}

    assert (seen_by(own["key"]), seen_by(other["key"])) == ({"phone": "West", "watch": "West"}, {"phone": "East"})
    assert seen_by(ADMIN_KEY) == {"phone": "East", f"phone@{own['id']}": "West", "watch": "West"}
    for path in ("devices/phone/history", "visits", "occupancy", "occupancy/series"):
        assert problem(api.http.get(f"{site.admin_path}/{path}", headers=bearer(own["key"])), 403)


def test_a_reader_hears_a_tag_leave_when_it_is_erased(home):
    site, api, address = home.site, home.site.api, "c2:00:00:00:00:02"
    reader = api.call("POST", "/v1/admin/keys", {"role": "requester", "site": site.id})
    home.enrol("badge", addresses=[address], readers=[reader["id"]])
    with api.http.stream("GET", f"{site.path}/events", headers=bearer(reader["key"])) as stream:
        next(lines := stream.iter_lines())
        home.send(heard(WEST, address=address)), home.position("badge")
        kinds = (line.removeprefix("event: ") for line in lines if line.startswith("event"))
        assert list(islice(kinds, 3)) == ["position", "back", "enter"]
        site.admin("DELETE", "tags/badge")
        assert list(islice(kinds, 2)) == ["leave", "erased"]


def test_a_deleted_zone_leaves_the_metrics_and_its_webhook_can_still_be_changed(home):
    site, wanted = home.site, {"url": "http://127.0.0.1/never-sent", "types": ["drift"], "zones": ["Nook"]}
    site.admin("PUT", "zones/Nook", {"polygon": [[9, -1], [17, -1], [17, 7], [9, 7]]})
    hook = site.admin("POST", "webhooks", wanted)
    assert site.locate(phone_at(EAST, "reader"))["zone"] == "Nook"
    site.admin("GET", "occupancy")
    assert ("hereabouts_zone_visits_total", "Nook") in metrics(site)
    site.admin("DELETE", "zones/Nook")
    assert "Nook" not in {zone for _, zone in metrics(site)}
    assert site.admin("PUT", f"webhooks/{hook['id']}", wanted | {"enabled": False})["zones"] == ["Nook"]


def test_history_comes_as_a_table_or_as_geojson_and_a_bad_time_is_named(home):
    site, get = home.site, lambda path, **query: home.site.api.http.get(f"{home.site.admin_path}/{path}", params=query)
    site.locate(phone_at(EAST, "a/b"))
    table, shapes = get("devices/a/b/history", format="csv"), get("devices/a/b/history", format="geojson")
    assert table.headers["content-type"].startswith("text/csv")
    assert [row["zone"] for row in csv.DictReader(table.iter_lines())] == ["East"]
    assert (shapes.json()["units"], shapes.json()["features"][0]["geometry"]["type"]) == ("metres", "Point")
    assert [row["until"] for row in csv.DictReader(get("visits", format="csv", device="a/b").iter_lines())] == [""]
    assert "`since`" in problem(get("visits", since="yesterday"), 422)
    assert "must not be after" in problem(get("visits", since="2999-01-01T00:00:00Z"), 422)
    assert get("devices/a/b/history", since="0001-01-01T00:00:00Z", until="9999-01-01T00:00:00Z").json()


def test_a_database_that_is_away_costs_no_answer_and_events_follow_once_it_is_back(home, monkeypatch):
    site, refusals = home.site, []

    def refuse(*_):
        refusals.append(time.time())
        raise UnavailableError("the disk is full")

    with site.api.http.stream("GET", f"{site.admin_path}/events", params={"device": "late"}) as stream:
        next(lines := stream.iter_lines())
        with monkeypatch.context() as patch:
            patch.setattr(presence_writer.PresenceWriter, "_enter", refuse)
            assert site.locate(phone_at(WEST, "late"))["zone"] == "West"
            eventually(lambda: len(refusals) > 1)
        kinds = (line.removeprefix("event: ") for line in lines if line.startswith("event"))
        assert list(islice(kinds, 3)) == ["position", "back", "enter"]


def test_while_redis_is_away_a_device_enters_its_zone_once(tmp_path):
    redis = Redis()
    redis.start()
    with hosted(Settings(data_dir=tmp_path, admin_key=ADMIN_KEY, broker_url=redis.new_database())) as api:
        site = Home.on(api).site
        with api.http.stream("GET", f"{site.admin_path}/events") as stream:
            next(lines := stream.iter_lines())
            events = (json.loads(line[5:]) for line in lines if line.startswith("data:"))
            site.locate(phone_at(WEST))
            assert [each["kind"] for each in islice(events, 3)] == ["position", "back", "enter"]
            redis.stop()
            for _ in range(5):
                site.locate(phone_at(WEST))
            site.locate(phone_at(EAST, "the last"))
            assert [each["kind"] for each in islice(events, 8)] == ["position"] * 6 + ["back", "enter"]
            assert site.admin("GET", "occupancy")["zones"] == {"West": 1, "East": 1}
