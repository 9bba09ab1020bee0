"""Two real API processes on Postgres and Redis."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from app.settings import Settings
from tests.sightings.home import ADDRESS, EAST, IRK, LONG_AGO, RECEIVERS, STRANGER, WEST, Home, heard, level, stay
from tests.support.api import Site
from tests.support.servers import eventually, run_redis
from tests.support.services import Commands, hosted

own_redis = pytest.fixture(run_redis, scope="module", name="own_redis")


@pytest.fixture(scope="module")
def campus(postgres, own_redis, tmp_path_factory):
    commands = Commands(tmp_path_factory.mktemp("campus"))
    commands.settings |= {"database_url": postgres.new_database(), "broker_url": own_redis.new_database()}
    with hosted(Settings(**commands.settings)) as api:
        site_id = Home.on(api).site.id
    with commands.cleanup:
        commands.homes = [Home(Site(commands.serve(), site_id)) for _ in range(2)]
        yield commands


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [each.result() for each in [pool.submit(*call) for call in calls]]


def send_and_ask(home, sightings, device):
    home.send(sightings)
    return home.position(device)


def test_each_second_is_one_position_although_both_processes_get_it_and_are_asked(campus):
    first, second = campus.homes
    first.enrol("twice", addresses=["tile:1"])
    with second.site.api.http.stream("GET", f"{second.site.admin_path}/events") as stream:
        lines = stream.iter_lines()
        next(lines)
        for n in range(40):
            sightings = heard(WEST if n < 20 else EAST, LONG_AGO + n, "tile:1")
            answers = together(*[(send_and_ask, home, sightings, "twice") for home in campus.homes * 2])
            assert {answer["time"] for answer in answers} == {sightings[0]["time"].replace("+00:00", "Z")}
        events = list(islice((json.loads(line[5:]) for line in lines if line.startswith("data")), 44))
    assert [each.get("zone") for each in events if each["kind"] != "position"] == [None, "West", "West", "East"]
    times = [each["position"]["time"] for each in events if each["kind"] == "position"]
    assert times == sorted(set(times))
    assert len(times) == 40


def test_receivers_that_reach_different_processes_share_scans_and_a_survey_loses_nothing(campus):
    first, second = campus.homes
    second.enrol("surveyor", addresses=["tile:2"])
    for x in range(8):
        sightings = stay((x, 2), LONG_AGO + 3 * x, 3, address="tile:2", location={"x": x, "y": 2})
        together(*[(campus.homes[n % 2].send, sightings[n :: len(RECEIVERS)]) for n in range(len(RECEIVERS))])
    assert len(first.position("surveyor")["scan"]["ble"]) == len(RECEIVERS)
    eventually(lambda: first.site.count >= 24)
    scans = [(each["location"]["x"], [ble["rssi"] for ble in each["ble"]]) for each in first.site.exported()]
    assert sorted(scans) == [(x, [level(n, (x, 2)) for n in sorted(RECEIVERS)]) for x in range(8) for _ in range(3)]


def test_each_process_knows_what_the_other_hears_and_nothing_keeps_a_stranger_or_a_key(campus, own_redis):
    first, second = campus.homes
    first.enrol("phone", irk=IRK)
    first.site.admin("POST", "listening", {"receiver": "attic"})
    sightings = [{"receiver": "attic", "id": name, "rssi": -50} for name in (STRANGER, f"irk:{IRK}")] + ["cut"]
    [nearby] = second.keep_sending(sightings, until=lambda: first.site.admin("GET", "listening")["heard"])
    assert nearby["address"] == STRANGER
    assert first.receivers()["attic"]["state"] == "online"
    assert first.site.admin("GET", "health")["malformed"]["sightings"] >= 1
    first.site.admin("DELETE", "listening")

    def in_redis():
        client = own_redis.client
        client.select(1)
        values = [client.get(key) if client.type(key) == b"string" else b"" for key in client.scan_iter()]
        return b"".join(
            [*filter(None, values), *(v for key in client.scan_iter(_type="hash") for v in client.hvals(key))]
        )

    assert b"attic" in in_redis()
    second.keep_sending(sightings, until=lambda: STRANGER.encode() not in in_redis())
    kept = in_redis() + campus.log.read_bytes()
    assert not any(secret in kept for secret in (STRANGER.encode(), IRK.encode(), bytes.fromhex(IRK)))


def test_without_redis_a_process_follows_tags_and_stores_surveys_by_itself(campus, own_redis):
    first, second = campus.homes
    first.enrol(addresses=[ADDRESS])
    before = first.site.count
    own_redis.stop()
    try:
        first.send(stay(WEST, LONG_AGO, 3, location={"x": 2, "y": 2}))
        assert first.position()["zone"] == "West"
        eventually(lambda: first.site.count == before + 3)
    finally:
        own_redis.start()
    eventually(lambda: all(home.site.api.call("GET", "/health/ready")["tracking"] for home in campus.homes))
    first.send(heard(EAST))
    assert second.position()["zone"] == "East"
