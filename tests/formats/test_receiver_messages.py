"""Messages as each product's source builds them. The addresses and keys are made up."""

import json
import random
from datetime import UTC, datetime

import msgspec
import pytest
from paho.mqtt.client import topic_matches_sub

from app.formats.receivers.heard import ibeacons_in
from app.formats.receivers.meraki import MerakiPost
from app.formats.receivers.ruuvi import RuuviPost
from app.formats.receivers.topics import Message, Topics
from hereabouts.errors import InvalidInputError

MAC, SPELT = "c20000000001", "C2:00:00:00:00:01"
UUID = "0a1b2c3d-0000-4000-8000-00000000abcd"
IBEACON = f"ibeacon:{UUID}-258-7"
ADVERTISEMENT = f"0201061AFF4C000215{UUID.replace('-', '').upper()}01020007C5"
KEY = "irk:" + "0123456789abcdef" * 2


def published(*messages, sites=None):
    """What is read of the messages that a broker would pass on."""
    topics = Topics(sites or {"": "home"})
    assert all(sum(topic_matches_sub(each, topic) for each in topics.filters) <= 1 for topic, *_ in messages)
    return topics.read(
        Message.of(topic, payload if isinstance(payload, bytes) else json.dumps(payload).encode(), *retained)
        for topic, payload, *retained in messages
        if any(topic_matches_sub(each, topic) for each in topics.filters)
    )


def told(heard):
    return [(each.receiver, each.id, each.rssi) for each in heard.sightings]


@pytest.mark.parametrize(
    ("its_id", "ids"),
    [
        (MAC, [MAC]),
        ("keys", [MAC, "keys"]),
        (KEY, [MAC, KEY]),
        ("node:attic", [MAC, "attic"]),
        ("apple:1005:9-26", [MAC]),
        ("md:0075:20", [MAC]),
    ],
)
def test_espresense_names_a_device_by_its_address_and_by_any_id_that_is_its_own(its_id, ids):
    version_3 = {"mac": MAC, "id": its_id, "idType": 55, "rssi@1m": -59, "rssi": -71, "raw": 2.2, "distance": 2.1}
    version_4 = {"mac": MAC, "id": its_id, "rssi": -64.25, "rxAdj": 20, "rssiVar": 1.5, "distance": 1.4, "int": 410}
    heard = published((f"espresense/devices/{its_id}/hall", version_3), (f"espresense/devices/{its_id}/den", version_4))
    assert told(heard["home"]) == [*(("hall", each, -71) for each in ids), *(("den", each, -64.25) for each in ids)]
    assert heard["home"].sightings[0].time == heard["home"].sightings[len(ids) - 1].time


def test_what_is_no_sighting_is_passed_over_and_is_no_fault():
    sighting = {"mac": MAC, "id": MAC, "rssi": -70}
    heard = published(
        (f"espresense/devices/{MAC}/hall", sighting, True),
        (f"espresense/devices/{MAC}/hall", b""),
        (f"espresense/devices/{MAC}/hall", {"mac": MAC, "id": MAC}),
        (f"espresense/devices/{MAC}/hall/flora", sighting),
        ("espresense/rooms/hall", sighting),
        (f"espresense/settings/{KEY}/config", {"id": "watch"}),
        ("home/hall/BTtoMQTT/undecoded", {"id": SPELT, "rssi": -70}),
        (f"home/hall/BTtoMQTT/{MAC}", {"id": SPELT, "tempc": 21.5}),
        ("home/hall/433toMQTT/15", {"id": SPELT, "rssi": -70}),
    )["home"]
    assert (heard.sightings, heard.online, heard.malformed) == ([], {}, 0)


def test_a_receivers_last_word_says_whether_it_is_there():
    heard = published(
        ("espresense/rooms/hall/telemetry", {"rssi": -50, "uptime": 9}),
        ("espresense/rooms/den/status", b"online"),
        ("espresense/rooms/den/status", b"offline"),
        ("espresense/rooms/gone/status", b"online", True),
        ("home/plug/LWT", b"online"),
        ("home/plug/LWT", b"asleep"),
        (f"home/attic/BTtoMQTT/{MAC}", {"id": SPELT, "rssi": -70}),
        ("home/attic/LWT", b"Offline"),
        (f"home/shed/BTtoMQTT/{MAC}", {"id": SPELT, "rssi": -71}),
        ("home/shed/SYStoMQTT", {"rssi": -50}),
    )["home"]
    assert (heard.online, heard.malformed) == ({"hall": True, "den": False, "attic": False, "shed": True}, 0)
    assert told(heard) == [("attic", SPELT, -70), ("shed", SPELT, -71)]


def test_every_product_gives_an_ibeacon_one_name():
    theengs = {"id": SPELT, "rssi": -74, "uuid": UUID.replace("-", ""), "major": 258, "minor": 7, "txpower": -59}
    assert [each.id for each in published(("home/hall/BTtoMQTT/x", theengs))["home"].sightings] == [SPELT, IBEACON]
    assert ibeacons_in(ADVERTISEMENT) == [IBEACON]
    assert [ibeacons_in(ADVERTISEMENT[:length]) for length in range(0, len(ADVERTISEMENT), 2)] == [[]] * 30


def test_prefixes_keep_sites_apart():
    node, gateway = {"mac": MAC, "id": MAC, "rssi": -70}, {"id": SPELT, "rssi": -70}
    heard = published(
        ("espresense/devices/x/a", node),
        ("home/b/BTtoMQTT/x", gateway),
        ("north/lab/espresense/devices/x/c", node),
        ("north/lab/home/d/BTtoMQTT/x", gateway),
        ("north/lab/e/BTtoMQTT/x", gateway),
        ("south/espresense/devices/x/f", node),
        sites={"": "home", "north/lab": "lab"},
    )
    assert {site: [each.receiver for each in its.sightings] for site, its in heard.items()} == {
        "home": ["a", "b"],
        "lab": ["c", "d", "e"],
    }


def test_a_malformed_message_costs_only_itself():
    good, rng = json.dumps({"mac": MAC, "id": MAC, "rssi": -70}).encode(), random.Random(0)
    bad = [good[:cut] for cut in range(1, len(good))] + [rng.randbytes(40) for _ in range(50)]
    bad += [b"[" * 2_000, b"[]", b'{"id":"\xff","rssi":-70}', good.replace(b"-70", b"NaN"), good + b" " * 3_000]
    for topic in ("espresense/devices/x/hall", "home/hall/BTtoMQTT/x"):
        heard = published(*((topic, payload) for each in bad for payload in (each, good)))["home"]
        assert (heard.malformed, told(heard)) == (len(bad), [("hall", MAC, -70)] * len(bad))


def posted(shape, body):
    return msgspec.json.decode(json.dumps(body), type=shape).heard()


def test_a_ruuvi_gateway_is_read_with_any_kind_of_time():
    tags = {
        "A": {"rssi": -66, "timestamp": 1_790_000_008, "data": ADVERTISEMENT, "ble_phy": "1M", "ble_chan": 37},
        "B": {"rssi": -67, "timestamp": "1790000008", "data": "020106"},
        "C": {"rssi": -68, "counter": "41"},
        "D": {"rssi": -69, "timestamp": 12},
        "E": {"rssi": "loud"},
    }
    heard = posted(RuuviPost, {"data": {"coordinates": "", "gw_mac": SPELT, "timestamp": "1790000010", "tags": tags}})
    time = datetime.fromtimestamp(1_790_000_008, UTC)
    assert [(each.id, each.rssi, each.time) for each in heard.sightings] == [
        ("A", -66, time),
        (IBEACON, -66, time),
        ("B", -67, time),
        ("C", -68, None),
        ("D", -69, None),
    ]
    assert (heard.online, heard.malformed, {each.receiver for each in heard.sightings}) == ({SPELT: True}, 1, {SPELT})


@pytest.mark.parametrize(("kind", "technology"), [("WiFi", "wifi"), ("BLE", "ble"), ("Bluetooth", "ble")])
def test_merakis_observations_are_read_oldest_first(kind, technology):
    def location(second, *levels):
        records = [{"apMac": f"ap{number}", "rssi": level} for number, level in enumerate(levels)]
        return {"time": f"2026-09-01T10:00:{second}Z", "x": "", "lat": "1.5", "rssiRecords": records}

    latest = {"time": "2026-09-01T10:00:20Z", "nearestApMac": "ap1", "nearestApRssi": "-50"}
    observations = [
        {
            "clientMac": "A",
            "ssid": None,
            "locations": [location(30, -61), location(10, -62, -63)],
            "latestRecord": latest,
        },
        {"clientMac": "B", "locations": [], "latestRecord": latest, "bleBeacons": [{"rawData": ADVERTISEMENT}]},
        {"clientMac": "C", "locations": [{"time": "yesterday"}]},
    ]
    data = {"networkId": "L_1", "observations": observations, "reportingAps": [{"mac": "ap2", "floorPlan": None}]}
    heard = posted(MerakiPost, {"version": "3.0", "secret": "x", "type": kind, "data": data})
    assert told(heard) == [
        ("ap0", "A", -62),
        ("ap1", "A", -63),
        ("ap1", "B", -50),
        ("ap1", IBEACON, -50),
        ("ap0", "A", -61),
    ]
    assert ({each.technology for each in heard.sightings}, heard.malformed, heard.online) == (
        {technology},
        1,
        {"ap2": True},
    )


def test_merakis_earlier_version_is_refused_with_the_cure():
    with pytest.raises(InvalidInputError, match="choose V3"):
        posted(MerakiPost, {"version": "2.1", "secret": "x", "type": "DevicesSeen", "data": {"apMac": "ap"}})
