"""Sends messages to an MQTT broker, and finds out whether it takes them.

A broker drops a forbidden message in silence unless it is asked for a receipt. A receipt costs a round trip, so only
one message of each kind and site asks for it, every few seconds.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import msgspec
from cachetools import TTLCache
from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from app.services.runtime.mqtt.connection import Connection

RECEIPT_EVERY_S = 10
# The broker drops a device after a month without a scan.
DISCOVERY_LIFETIME_S = 30 * 86_400
_MAX_SUBJECTS = 10_000
_POLL_S = 0.5


class Sending:
    """For one thread, which it keeps waiting until the connection breaks or `stopping` says so, at the longest."""

    def __init__(self, connection: Connection, stopping: Callable[[], bool]) -> None:
        self._connection, self._client, self._stopping = connection, connection.client, stopping
        self._asked: TTLCache[tuple[str, str], bool] = TTLCache(_MAX_SUBJECTS, RECEIPT_EVERY_S)
        self._refusals: dict[int, str] = {}
        self.on_receipt: Callable[[int, ReasonCode], None] = lambda *_: None
        self._client.on_publish = self._received

    def send(self, kind: str, site: str, topic: str, value: object, retained_s: float | None) -> MQTTMessageInfo:
        """`kind` completes "it refuses …". Text goes as it is, and the rest as JSON."""
        payload = value if isinstance(value, str) else msgspec.json.encode(value)
        properties = None if retained_s is None else expiring(retained_s, PacketTypes.PUBLISH)
        ask = (kind, site) not in self._asked
        sent = self._client.publish(topic, payload, int(ask), retained_s is not None, properties)
        if ask and self.wait(sent):
            self._asked[kind, site] = True
            self.note_refusal(kind, site, self._refusals.get(sent.mid))
        self._refusals.clear()
        return sent

    def announce(self, site: str, topic: str, discovery: object) -> MQTTMessageInfo:
        return self.send("Home Assistant's discovery", site, topic, discovery, DISCOVERY_LIFETIME_S)

    def clear(self, topics: Iterable[str]) -> None:
        for topic in topics:
            self.wait(self._client.publish(topic, retain=True))

    def wait(self, sent: MQTTMessageInfo) -> bool:
        """Whether it was written, and had its receipt if it asked for one."""
        with suppress(RuntimeError):  # the connection broke, and the next scan makes up for the loss
            while self._client.is_connected() and not (sent.is_published() or self._stopping()):
                sent.wait_for_publish(_POLL_S)
            return sent.is_published()
        return False

    def note_refusal(self, kind: str, site: str, reason: str | None) -> None:
        self._connection.note((kind, site), reason and f"it refuses {kind} ({reason}): check its access rules")

    def _received(self, _client: Client, _userdata: Any, mid: int, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self._refusals[mid] = str(reason).lower()
        self.on_receipt(mid, reason)


def expiring(lifetime_s: float, packet_type: int) -> Properties:
    properties = Properties(packet_type)  # type: ignore[no-untyped-call]
    properties.MessageExpiryInterval = max(int(lifetime_s), 1)  # 0 would be for ever
    return properties
