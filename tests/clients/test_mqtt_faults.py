import signal
from contextlib import contextmanager

import pytest
from paho.mqtt.enums import MQTTProtocolVersion

from app.services.runtime.mqtt import presence as mqtt_presence
from app.services.runtime.mqtt import sending as mqtt_sending
from app.services.runtime.mqtt.connection import Connection
from app.settings import Settings, read_settings
from hereabouts.errors import InvalidInputError
from tests.clients.broker import Mosquitto
from tests.support import building
from tests.support.api import ADMIN_KEY
from tests.support.certificates import certificates
from tests.support.servers import eventually, free_port
from tests.support.services import hosted


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """It also listens with TLS, under the name localhost."""
    folder, port = tmp_path_factory.mktemp("mosquitto"), free_port()
    files = certificates(folder, "localhost")
    (rules := folder / "rules").write_text("user home\ntopic readwrite #\n")
    tls = f"listener {port} 127.0.0.1\ncertfile {files.cert}\nkeyfile {files.key}\n"
    server = Mosquitto(folder, f"acl_file {rules}\n{tls}")
    server.rules, server.ca, server.tls_port = rules, files.ca, port
    server.tls_url = f"{server.url.replace('mqtt:', 'mqtts:').partition('@')[0]}@localhost:{port}"
    server.start()
    yield server
    server.stop()


def allow(broker, *topics):
    broker.rules.write_text("user home\ntopic read #\n" + "".join(f"topic write {each}\n" for each in topics))
    broker.process.send_signal(signal.SIGHUP)


@contextmanager
def connecting(connected=lambda: None, **settings):
    connection = Connection(Settings(**settings), MQTTProtocolVersion.MQTTv5, "publish to", connected)
    connection.open()
    try:
        yield connection
    finally:
        connection.close()


def test_health_says_what_the_broker_refuses_until_it_takes_it(broker, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(mqtt_sending, "RECEIPT_EVERY_S", 0.1)
    monkeypatch.setattr(mqtt_presence, "REPEAT_S", 0.1)
    mqtt = {"mqtt_url": broker.tls_url, "mqtt_ca_file": broker.ca, "mqtt_discovery_prefix": "ha/upstairs/"}
    allow(broker)
    with hosted(Settings(data_dir=tmp_path, admin_key=ADMIN_KEY, **mqtt)) as api:
        site, names = api.surveyed_site(), (f"phone-{number}" for number in range(10_000))

        def refused():
            site.locate(building.scan(1.5, 4.5) | {"device": next(names)})
            faults = api.call("GET", "/health/ready").get("mqtt_faults", [])
            return {fault.partition("it refuses ")[2].partition(" (not authorized)")[0] for fault in faults}

        eventually(lambda: refused() == {"positions", "presence", "Home Assistant's discovery", "FIND3's frames"})
        assert len(site.admin("GET", "health")["mqtt_faults"]) == 4
        allow(broker, "hereabouts/#", "+/location/#", "homeassistant/#")
        eventually(lambda: refused() == {"Home Assistant's discovery"})
        assert caplog.text.count("it refuses positions") == 1
        allow(broker, "hereabouts/#", "+/location/#", "ha/upstairs/#", "marker")
        eventually(lambda: not refused())
        assert any(name.startswith("phone-") for name in broker.retained(site))
        site.admin("DELETE")
        eventually(lambda: not broker.everything(site))


def test_each_failure_to_connect_is_told_apart(broker):
    by_address = broker.tls_url.replace("localhost", "127.0.0.1")
    cases = {
        "not trusted (unable to get local issuer certificate)": {"mqtt_url": broker.tls_url},
        "not trusted (IP address mismatch)": {"mqtt_url": by_address, "mqtt_ca_file": broker.ca},
        "TLS could not be started": {"mqtt_url": broker.url.replace("mqtt:", "mqtts:")},
        "whether its port takes mqtt:// or mqtts://": {"mqtt_url": by_address.replace("mqtts:", "mqtt:")},
        "refuses to connect (not authorized)": {"mqtt_url": broker.url.replace("home:", "guest:")},
        "does not answer": {"mqtt_url": f"mqtt://127.0.0.1:{free_port()}"},
    }
    for cause, settings in cases.items():
        with connecting(**settings) as connection:
            eventually(connection.faults)
        [fault] = connection.faults()
        assert cause in fault
        assert "127.0.0.1" not in fault


def test_the_receivers_connection_is_in_health_too(broker, tmp_path):
    settings = Settings(data_dir=tmp_path, admin_key=ADMIN_KEY, mqtt_url=broker.tls_url, mqtt_receivers="home")
    with hosted(settings, jobs=False) as api:
        eventually(lambda: "cannot take sightings from the MQTT broker: its cert" in api.http.get("/health/ready").text)


def test_a_fault_ends_with_the_next_connection_and_no_old_message_is_sent_again(tmp_path):
    (server := Mosquitto(tmp_path)).start()
    with connecting(mqtt_url=server.url) as connection:
        eventually(connection.client.is_connected)
        server.process.send_signal(signal.SIGSTOP)
        connection.client.publish("erased/meanwhile", "1", qos=1, retain=True)
        server.stop()
        eventually(connection.faults)
        server.start()
        try:
            eventually(lambda: not connection.faults())
            connection.client.publish("later", "1", qos=1, retain=True).wait_for_publish(30)
            with server.listening() as heard:
                assert set(heard) == {"later"}
        finally:
            server.stop()


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"URL": "mqtts://localhost", "CA_FILE": __file__}, "CA_FILE.*not a readable file of certificates"),
        ({"URL": "mqtts://localhost", "CA_FILE": "missing.pem"}, "CA_FILE.*not a readable file of certificates"),
        ({"URL": "mqtt://localhost", "CA_FILE": __file__}, "CA_FILE.*mqtts://"),
        ({"DISCOVERY_PREFIX": "home/#"}, "DISCOVERY_PREFIX.*no \\+ or #"),
    ],
)
def test_settings_that_cannot_work_are_refused(monkeypatch, settings, complaint):
    for name, value in settings.items():
        monkeypatch.setenv(f"HEREABOUTS_MQTT_{name}", value)
    with pytest.raises(InvalidInputError, match=complaint):
        read_settings()
