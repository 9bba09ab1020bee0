"""What Home Assistant makes of the broker's messages, through absences, restarts and crashes."""

import asyncio
import re
import signal
import socket
import time
from contextlib import ExitStack, contextmanager

import pytest
from redis import Redis

from app.services.runtime import lease, presence_writer
from app.services.runtime.mqtt import presence as mqtt_presence
from app.services.runtime.mqtt.connection import Connection
from app.settings import Settings
from tests.clients.broker import Mosquitto
from tests.maps.files import box
from tests.support import building
from tests.support.api import Site
from tests.support.servers import eventually
from tests.support.services import hosted

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


@pytest.fixture
def broker(tmp_path, monkeypatch):
    """It keeps what it retains when it is stopped with SIGTERM."""
    monkeypatch.setattr(mqtt_presence, "ROUND_S", 0.05)
    monkeypatch.setattr(presence_writer, "SWEEP_LAG_S", 0.1)
    server = Mosquitto(tmp_path, f"persistence true\npersistence_location {tmp_path}/\n")
    server.start()
    yield server
    server.stop()


@contextmanager
def serving(settings, broker, site=None, **more):
    with hosted(Settings(**dict(settings) | {"mqtt_url": broker.url}), jobs=site is None) as api:
        if site is None:
            site = api.surveyed_site(**more)
            site.admin("PUT", "zones/West", {"polygon": box(0, 0, 6, 9)})
            site.admin("PUT", "zones/East/1", {"polygon": box(6, 0, 12, 9)})
        yield Site(api, site.id)


def track(site, device="pixel", x=1.5):
    site.locate(building.scan(x, 4.5) | {"device": device})


def shown(messages):
    """Each tracker's and count's state by its name, by Home Assistant's rules of availability."""
    states, messages = {}, dict(messages)
    for topic, config in messages.items():
        if topic.endswith("/config") and config and "expire_after" not in config:
            assert re.fullmatch(r"homeassistant/(sensor|device_tracker)/[\w-]+/[\w-]+/config", topic, re.ASCII)
            signs = config.get("availability") or [{"topic": config["availability_topic"]}]
            available = any(messages.get(each["topic"]) == each.get("payload_available", "online") for each in signs)
            state = messages.get(config["state_topic"]) if available else "unavailable"
            states[config["name"] or config["device"]["name"]] = state
    return states


def counts(west=0, east=0):
    return {"Occupancy": west + east, "West": west, "East/1": east}


def after_its_restart(broker):
    with broker.listening() as retained:
        return shown(retained)


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_a_device_is_home_and_counted_until_it_falls_silent_whichever_process_is_left(settings, broker):
    with broker.listening() as heard, ExitStack() as later:
        with serving(settings, broker, away_after_s=1) as site:
            other = later.enter_context(serving(settings, broker, site))
            eventually(lambda: track(other) or shown(heard) == {"pixel": "home"} | counts(west=1))
            assert list(heard.values()).count("online") == 1
        eventually(lambda: track(other, x=10.5) or shown(heard) == {"pixel": "home"} | counts(east=1))
        eventually(lambda: shown(heard) == {"pixel": "not_home"} | counts())
        state = eventually(lambda: (now := heard[f"hereabouts/{site.id}/devices/pixel"])["away"] and now)
        assert (state["zone"], state["x"]) == (None, None)
        eventually(lambda: after_its_restart(broker) == shown(heard))


def test_a_lease_is_given_up_whenever_its_process_stops(redis_server):
    async def contend(url, turns):
        async with lease.contending(url, "any"):
            for _ in range(turns):
                await asyncio.sleep(0)

    async def stop_at_every_moment(url):
        await asyncio.wait_for(asyncio.gather(*(contend(url, turns) for turns in range(40))), 60)

    asyncio.run(stop_at_every_moment(url := redis_server.new_database()))
    eventually(lambda: not Redis.from_url(url).keys())


@on_sqlite
def test_a_broken_connection_leaves_nobody_home(settings, broker, monkeypatch):
    connections, opened = [], Connection.open
    monkeypatch.setattr(Connection, "open", lambda self: (connections.append(self), opened(self)))
    with serving(settings, broker) as site, broker.listening() as heard:
        track(site)
        eventually(lambda: shown(heard).get("pixel") == "home")
        connections[0].client.socket().shutdown(socket.SHUT_RDWR)  # to the broker, this is a crash
        eventually(lambda: set(shown(heard).values()) == {"unavailable"})
        eventually(lambda: shown(heard) == {"pixel": "home"} | counts(west=1))


@on_sqlite
def test_no_restart_brings_back_a_device_that_left_meanwhile(settings, broker):
    with serving(settings, broker, away_after_s=1) as site:
        eventually(lambda: track(site) or after_its_restart(broker).get("pixel") == "home")
        broker.stop(signal.SIGTERM)  # it never learns that the service has gone
    time.sleep(2)  # its clock has whole seconds
    broker.start()
    retained = broker.everything(site)
    assert not any(f"/{branch}/" in topic for topic in retained for branch in ("devices", "presence"))
    assert not any(retained.get(f"hereabouts/{site.id}/{count}") for count in ("zones/West", "occupancy"))
    with broker.listening() as heard, serving(settings, broker, site):
        states = []
        eventually(lambda: states.append(shown(heard)) or states[-1] == {"pixel": "not_home"} | counts())
    assert not any(state["pixel"] == "home" or state["West"] == 1 for state in states)
    assert shown(heard)["pixel"] == after_its_restart(broker)["pixel"] == "not_home"


@on_sqlite
def test_nothing_stays_of_renamed_or_deleted_zones_nor_of_erased_devices(settings, broker):
    def traces(*names):
        return [name for name in names if name in str(broker.everything(site))]

    with serving(settings, broker) as site:
        track(site)
        site.admin("PUT", "zones/Shed", {})
        eventually(lambda: after_its_restart(broker) == {"pixel": "home", "Shed": 0} | counts(west=1))
        site.admin("DELETE", "devices/pixel")
        site.admin("PATCH", "zones/West", {"name": "Hall"})
        eventually(lambda: traces("pixel", "West", "Hall") == ["Hall"])
    with hosted(settings, jobs=False) as unconnected:
        Site(unconnected, site.id).admin("DELETE", "zones/Shed")
    assert traces("Shed")
    with serving(settings, broker, site):
        eventually(lambda: not traces("Shed"))
        broker.stop()
        broker.start()
        eventually(lambda: after_its_restart(broker) == {"Occupancy": 0, "Hall": 0, "East/1": 0})
