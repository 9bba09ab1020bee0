"""The simulated hall of `benchmarks.sightings`, as ESPresense's messages through Mosquitto into one API process.

python -m benchmarks.mqtt_sightings [sqlite] [postgres]
"""

import json
import os
import socket
import struct
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.rig import DATABASES, Rig, running
from benchmarks.sightings import RECEIVERS, SECONDS, SITE, TAGS, address, one_second, prepare
from tests.clients.broker import Mosquitto

_BURSTS_A_SECOND = 50
# One message in so many is malformed. The service counts those, which shows how many were lost on the way.
_TRACED = 100


def packet(node: str, mac: str, rssi: object) -> bytes:
    """Built ahead, since a client library takes as long to send one as the service takes to read it."""
    mac = mac.replace(":", "")
    report = {"mac": mac, "id": mac, "rssi@1m": -59, "rssi": rssi, "rxAdj": 0, "distance": 2.84, "int": 410}
    topic = f"espresense/devices/{mac}/{node}".encode()
    body = struct.pack(">H", len(topic)) + topic + json.dumps(report).encode()
    return bytes([0x30, len(body) % 128 + 128, len(body) // 128]) + body


def bursts(tags: int, enrolled: bool) -> list[bytes]:
    found = []
    for second in range(SECONDS):
        packets = [
            packet(each.receiver, each.id if enrolled else address(second * tags + number, 0xE2), each.rssi)
            for view in one_second(second)
            for number, each in enumerate(view[:tags])
        ]
        packets += [packet("node-0", address(0), "malformed")] * (len(packets) // _TRACED)
        found += [b"".join(packets[first::_BURSTS_A_SECOND]) for first in range(_BURSTS_A_SECOND)]
    return found


def measure(rig: Rig, line: socket.socket, tags: int, enrolled: bool) -> list[str]:
    def traced() -> int:
        return rig.client.health(SITE).malformed.get("mqtt", 0)

    lots, before, offered = bursts(tags, enrolled), traced(), tags * len(RECEIVERS)
    began, used_s = time.monotonic(), sum(rig.server.cpu_times()[:2])
    for number, burst in enumerate(lots, 1):
        line.sendall(burst)
        time.sleep(max(began + number / _BURSTS_A_SECOND - time.monotonic(), 0))
    ended = time.time()
    time.sleep(1.5)
    used_s = sum(rig.server.cpu_times()[:2]) - used_s
    fresh = sum(bool(tag.position and tag.position.time.timestamp() > ended - 1.5) for tag in rig.client.tags(SITE))
    taken = (traced() - before) * _TRACED
    time.sleep(3)  # until a backlog is gone
    return [
        f"{offered:,}, of {f'{tags:,} tags' if enrolled else 'strangers'}",
        f"{taken / offered / SECONDS:.0%}",
        f"{used_s / SECONDS:.0%}",
        f"{used_s / taken * 1e6:.0f} µs",
        f"{fresh:,}" if enrolled else "",
        f"{rig.server.memory_info().rss / 1e6:.0f} MB",
    ]


def main(databases: Sequence[str]) -> None:
    loads = (TAGS, False), (TAGS // 4, True), (TAGS // 2, True), (TAGS, True)
    for database in databases:
        with ExitStack() as stack:
            broker = Mosquitto(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            broker.start()
            stack.callback(broker.stop)
            os.environ |= {"HEREABOUTS_MQTT_URL": broker.url, "HEREABOUTS_MQTT_RECEIVERS": SITE}
            prepare(rig := stack.enter_context(running(database)))
            nodes = broker.client()
            nodes.connect("127.0.0.1", broker.port, keepalive=0)
            nodes.loop()
            nodes.socket().setblocking(True)
            headings = f"Offered a second, on {database}", "Taken", "Of a core", "Each", "Tags up to date", "Memory"
            print_table(headings, (measure(rig, nodes.socket(), *load) for load in loads))


if __name__ == "__main__":
    main(sys.argv[1:] or DATABASES)
