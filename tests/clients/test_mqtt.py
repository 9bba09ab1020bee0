import re
import signal
import time

import pytest

from app.settings import Settings
from app.storage import mqtt_erasures
from tests.clients.broker import Mosquitto
from tests.clients.messages import ORIGIN
from tests.support import building
from tests.support.api import ADMIN_KEY, Site
from tests.support.servers import eventually
from tests.support.services import hosted


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    server = Mosquitto(tmp_path_factory.mktemp("mosquitto"))
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def publisher(broker, tmp_path_factory):
    with hosted(Settings(data_dir=tmp_path_factory.mktemp("data"), admin_key=ADMIN_KEY, mqtt_url=broker.url)) as api:
        yield api


@pytest.fixture
def site(publisher):
    return publisher.surveyed_site(origin=ORIGIN)


def track(site, device, x=1.5, y=4.5):
    return site.locate(building.scan(x, y) | {"device": device})


def test_home_assistant_can_discover_a_devices_zone_and_position(broker, site):
    site.admin("PUT", "zones/west", {"polygon": [[0, 0], [6, 0], [6, 9], [0, 9]]})
    with broker.listening() as heard:
        answer = track(site, "pixel")
        eventually(lambda: f"hereabouts/{site.id}/devices/pixel" in heard)
    [(topic, config)] = [each for each in heard.items() if f"{site.id}/devices/" in str(each[1])]
    assert re.fullmatch(r"homeassistant/sensor/[\w-]+/[\w-]+/config", topic, re.ASCII)
    state = heard[config["state_topic"]]
    assert (state["zone"], state["x"], state["latitude"]) == ("west", answer["x"], answer["lat"])
    assert heard[f"{site.id}/location/pixel"]["location"] == "west"


def test_another_key_cannot_publish_under_a_devices_name(broker, site):
    with broker.listening() as heard:
        answer = track(site, "alice")
        site.post("locate", building.scan(10.5, 7.5) | {"device": "alice"}, site.key("requester")).raise_for_status()
        track(site, "the last")
        eventually(lambda: f"hereabouts/{site.id}/devices/the last" in heard)
    assert heard[f"hereabouts/{site.id}/devices/alice"]["x"] == answer["x"]


def test_any_name_stays_one_level_of_a_topic(broker, site):
    names = {
        "a/+/#": "a%2F%2B%2F%23",
        "a%2F": "a%252F",
        "Küche\x85\uffff": "Küche%C2%85%EF%BF%BF",
        "{{ 1 }}": "{{ 1 }}",
    }
    for name in names:
        track(site, name)
    wanted = {*names, *(f"hereabouts/{site.id}/devices/{level}" for level in names.values())}
    eventually(lambda: broker.retained(site) == wanted)


def test_erasing_a_device_or_a_site_clears_what_the_broker_retains(broker, site):
    for name in ("stays", "+"):
        track(site, name)
    eventually(lambda: len(broker.retained(site)) == 4)
    site.admin("DELETE", "devices/+")
    eventually(lambda: broker.retained(site) == {"stays", f"hereabouts/{site.id}/devices/stays"})
    site.admin("DELETE")
    eventually(lambda: not broker.everything(site))


def test_locates_go_on_while_the_broker_is_frozen_or_gone_and_it_catches_up(broker, site):
    track(site, "pixel")
    eventually(lambda: broker.retained(site))
    broker.process.send_signal(signal.SIGSTOP)
    crowded = building.scan(1.5, 4.5)["wifi"] + [{"bssid": f"far-{n:060}", "rssi": -95} for n in range(1_000)]
    for number in range(150):  # 10 MB, which fills the socket's buffers
        site.post("locate", {"wifi": crowded, "device": f"crowd-{number % 3}"}, timeout=10).raise_for_status()
    broker.stop()
    time.sleep(0.5)
    track(site, "late")
    last = track(site, "late", 10.5, 4.5)
    broker.start()
    with broker.listening() as heard:
        assert eventually(lambda: heard.get(f"hereabouts/{site.id}/devices/late"))["x"] == last["x"]


@pytest.fixture
def lasting_broker(tmp_path):
    """It keeps what it retains when it is stopped with SIGTERM, and `rules` says what its user may do."""
    (rules := tmp_path / "rules").write_text("user home\ntopic readwrite #\n")
    server = Mosquitto(tmp_path, f"persistence true\npersistence_location {tmp_path}/\nacl_file {rules}\n")
    server.rules = rules
    server.start()
    yield server
    server.stop()


def publishing(settings, broker):
    return hosted(Settings(**dict(settings) | {"mqtt_url": broker.url}))


def pending(api):
    with api.context.database.read() as connection:
        return [(each.site, each.device) for each in mqtt_erasures.pending(connection)]


def test_erasures_outlast_a_restart_while_the_broker_is_away(settings, lasting_broker):
    with publishing(settings, lasting_broker) as api:
        kept, deleted = api.surveyed_site(), api.surveyed_site()
        track(kept, "stays")
        track(kept, "leaves")
        for number in range(30):
            track(deleted, f"phone-{number}")
        eventually(lambda: (len(lasting_broker.retained(kept)), len(lasting_broker.retained(deleted))) == (4, 60))
        lasting_broker.stop(signal.SIGTERM)
        kept.admin("DELETE", "devices/leaves")
        deleted.admin("DELETE")
    lasting_broker.start()
    assert len(lasting_broker.retained(deleted)) == 60
    with publishing(settings, lasting_broker) as api:
        eventually(lambda: not pending(api))
    assert lasting_broker.retained(kept) == {"stays", f"hereabouts/{kept.id}/devices/stays"}
    assert not lasting_broker.everything(deleted)


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize("what", ["devices/pixel", ""])
@pytest.mark.parametrize("fault", ["frozen", "refusing"])
def test_an_erasure_waits_until_the_broker_confirms_it(settings, lasting_broker, caplog, what, fault):
    with publishing(settings, lasting_broker) as api:
        site = api.surveyed_site()
        track(site, "pixel")
        eventually(lambda: len(lasting_broker.retained(site)) == 2)
        if fault == "frozen":
            lasting_broker.process.send_signal(signal.SIGSTOP)
        else:
            lasting_broker.stop(signal.SIGTERM)
            lasting_broker.rules.write_text("user home\ntopic read #\n")
            lasting_broker.start()
        site.admin("DELETE", what)
        eventually(lambda: time.sleep(1.5) or fault == "frozen" or "refuses an erasure" in caplog.text)
        assert pending(api) == [(site.id, "pixel" if what else None)]
        lasting_broker.rules.write_text("user home\ntopic readwrite #\n")
        lasting_broker.process.send_signal(signal.SIGCONT if fault == "frozen" else signal.SIGHUP)
        eventually(lambda: not pending(api))
    assert not lasting_broker.retained(site)


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_one_process_finishes_anothers_erasure_and_drops_the_position_that_it_held(settings, lasting_broker):
    lasting_broker.stop()
    with publishing(settings, lasting_broker) as tracking:
        site = tracking.surveyed_site()
        track(site, "stays")
        track(site, "leaves")
        with publishing(settings, lasting_broker) as erasing:
            Site(erasing, site.id).admin("DELETE", "devices/leaves")
        lasting_broker.start()
        eventually(lambda: not pending(tracking) and lasting_broker.retained(site))
    assert lasting_broker.retained(site) == {"stays", f"hereabouts/{site.id}/devices/stays"}
