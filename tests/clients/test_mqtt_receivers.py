"""Receivers' messages, through a real Mosquitto. The nodes are simulated."""

import json
import signal
import time
from contextlib import contextmanager

import psutil
import pytest

from app.services.runtime.mqtt import receivers as mqtt_receivers
from app.settings import Settings, read_settings
from hereabouts.errors import InvalidInputError
from tests.clients import home
from tests.clients.broker import Mosquitto
from tests.support.api import ADMIN_KEY, Site
from tests.support.servers import eventually
from tests.support.services import hosted

IRK, STRANGERS_IRK = "00112233445566778899aabbccddeeff", "5555aaaa5555aaaa1234123412341234"


@pytest.fixture
def broker(tmp_path):
    server = Mosquitto(tmp_path)
    server.start()
    yield server
    server.stop()


@contextmanager
def publishing(broker):
    client = broker.client()
    client.connect("127.0.0.1", broker.port)
    client.loop_start()

    def publish(topic, payload, retain=False):
        body = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        client.publish(topic, body, qos=1, retain=retain).wait_for_publish(10)

    try:
        yield publish
    finally:
        client.disconnect()
        client.loop_stop()


def espresense(publish, room, its_id=None, mac=home.WATCH, prefix=""):
    mac = mac.replace(":", "")
    for node, rssi in home.levels(room).items():
        report = {"mac": mac, "id": its_id or mac, "rssi@1m": -59, "rssi": rssi - 0.25, "rxAdj": 0, "distance": 2.84}
        publish(f"{prefix}espresense/devices/{its_id or mac}/{node}", report)
    time.sleep(0.1)


def malformed(site):
    return site.admin("GET", "health")["malformed"].get("mqtt", 0)


def until(condition, repeated):
    """Nodes send again and again, and nobody is subscribed at first."""
    return eventually(lambda: repeated() or condition())


def test_espresenses_messages_go_in_and_the_right_room_comes_back(broker, commands):
    commands.settings |= {"mqtt_url": broker.url, "mqtt_receivers": "home"}
    api = commands.serve()
    site = home.equipped(api, "home", watch={"addresses": [], "irk": IRK})
    with publishing(broker) as publish, broker.listening("hereabouts/#") as heard:

        def send(room):
            espresense(publish, room, f"irk:{IRK}", "5a:00:00:00:00:02")
            espresense(publish, "hall", f"irk:{STRANGERS_IRK}", home.STRANGER)
            publish(f"espresense/devices/irk:{IRK}/hall", f'{{"id":"irk:{IRK}","rssi":"{IRK}"}}')
            publish(f"espresense/devices/irk:{IRK}/hall", {"id": f"irk:{IRK}0", "mac": IRK * 3, "rssi": 1e300})
            publish(f"espresense/devices/x/irk:{IRK}\u00a0{'x' * 99}", {"id": f"irk:{IRK}", "rssi": -50})

        for room in ("bedroom", "kitchen"):
            until(
                lambda room=room: heard.get("hereabouts/home/devices/watch", {}).get("zone") == room.title(),
                lambda room=room: send(room),
            )
    named = {topic.rpartition("/")[2] for topic in heard if "/devices/" in topic or "/presence/" in topic}
    assert (named, home.devices(site)) == ({"watch"}, ["watch"])
    metrics = api.http.get("/metrics").text
    shown = commands.log.read_text() + metrics + json.dumps([heard, site.admin("GET", "receivers")])
    assert [each for each in (IRK, STRANGERS_IRK, home.STRANGER, "Traceback") if each in shown] == []
    assert malformed(site) > 0


@pytest.fixture
def api(broker, tmp_path):
    given = {"mqtt_url": broker.url, "mqtt_receivers": "home,lab=north/lab,later=south"}
    with hosted(Settings(data_dir=tmp_path / "data", admin_key=ADMIN_KEY, **given)) as running:
        yield running


def test_each_site_gets_what_is_under_its_prefix_also_after_the_broker_restarts(broker, api, caplog):
    house, lab = home.equipped(api, "home"), home.equipped(api, "lab")
    broker.stop()
    broker.start()
    with publishing(broker) as publish:

        def send():
            espresense(publish, "kitchen")
            espresense(publish, "hall", prefix="south/")
            for gateway, rssi in home.levels("bedroom").items():
                publish(f"north/lab/{gateway}/BTtoMQTT/C20000000001", {"id": home.WATCH.upper(), "rssi": rssi})

        until(lambda: [home.position(each).get("zone") for each in (house, lab)] == ["Kitchen", "Bedroom"], send)
        eventually(lambda: "names the site 'later', which does not exist" in caplog.text)


def test_a_will_takes_its_node_offline(broker, api):
    site = home.equipped(api, "home")

    def online():
        return {each["id"]: each["state"] == "online" for each in site.admin("GET", "receivers")}

    node = broker.client()
    node.will_set("espresense/rooms/hall/status", "offline", retain=True)
    node.connect("127.0.0.1", broker.port)
    node.loop()
    until(lambda: online().get("hall"), lambda: not node.publish("espresense/rooms/hall/telemetry", '{"rssi":-50}'))
    node.socket().close()
    eventually(lambda: not online()["hall"])


def test_a_fault_in_the_engine_costs_one_lot_and_its_text_stays_out_of_the_log(broker, api, caplog, monkeypatch):
    site = home.equipped(api, "home")

    async def fail(*arguments):
        raise KeyError(arguments[-1])

    with publishing(broker) as publish:
        with monkeypatch.context() as patch:
            patch.setattr(mqtt_receivers.receiver_messages, "take", fail)
            until(lambda: "failed with KeyError" in caplog.text, lambda: espresense(publish, "hall", f"irk:{IRK}"))
        until(lambda: home.position(site), lambda: espresense(publish, "hall"))
    assert IRK not in caplog.text


def test_a_flood_that_nobody_takes_is_cut_to_its_newest(broker, monkeypatch):
    monkeypatch.setattr(mqtt_receivers, "MAX_WAITING", 10)
    subscription = mqtt_receivers.Subscription(Settings(mqtt_url=broker.url), ["flood/#"])
    with publishing(broker) as publish:
        until(subscription.lot, lambda: publish("flood/0", ""))
        for number in range(100):
            publish(f"flood/{number}", "x" * 100_000)
        eventually(lambda: subscription.dropped >= 90)
    subscription.connection.close()
    assert [(each.topic, each.payload) for each in subscription.lot()] == [(f"flood/{n}", None) for n in range(90, 100)]


def test_one_process_consumes_and_another_takes_over(broker, commands, redis_server):
    commands.settings |= {"mqtt_url": broker.url, "mqtt_receivers": "home"}
    with hosted(Settings(data_dir=commands.settings["data_dir"], admin_key=ADMIN_KEY)) as alone:
        home.equipped(alone, "home")
    commands.settings["broker_url"] = redis_server.new_database()
    first, second = commands.serve(), commands.serve()

    def subscribers():
        """Each process also has a connection on which it publishes."""
        links = [each for api in (first, second) for each in psutil.Process(api.process.pid).net_connections()]
        return sum(each.raddr[1:] == (broker.port,) for each in links) - 2

    one, other = Site(first, "home"), Site(second, "home")
    with publishing(broker) as publish:

        def counted(site):
            """Of 20 malformed messages. A site's count is the sum over its processes."""
            before = malformed(site)
            for _ in range(20):
                publish("espresense/devices/x/hall", "{")
            time.sleep(0.3)
            return malformed(site) - before

        eventually(lambda: counted(one) == 20 and malformed(other) == malformed(one))
        assert subscribers() == 1
        first.process.send_signal(signal.SIGSTOP)
        eventually(lambda: counted(other) == 20)
        total = malformed(other)
        first.process.send_signal(signal.SIGCONT)  # the messages of the meantime await it, and are not its to take
        eventually(lambda: subscribers() == 1)
        assert malformed(one) == total
        commands.kill(second.process)
        until(lambda: home.position(one).get("zone") == "Bedroom", lambda: espresense(publish, "bedroom"))


@pytest.mark.parametrize(
    ("url", "sites", "cause"),
    [
        ("", "home", "needs HEREABOUTS_MQTT_URL"),
        ("mqtt://127.0.0.1", "home,lab", "home and lab would get the same messages"),
        ("mqtt://127.0.0.1", "lab=north/#", "no \\+ or #"),
        ("mqtt://127.0.0.1", "north/lab=lab", "write a site's id"),
    ],
)
def test_a_wrong_setting_names_its_cure(monkeypatch, url, sites, cause):
    monkeypatch.setenv("HEREABOUTS_MQTT_URL", url)
    monkeypatch.setenv("HEREABOUTS_MQTT_RECEIVERS", sites)
    with pytest.raises(InvalidInputError, match=f"HEREABOUTS_MQTT_RECEIVERS: .*{cause}"):
        read_settings()
