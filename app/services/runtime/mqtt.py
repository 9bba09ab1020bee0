"""Publishes tracked devices to an MQTT broker, for Home Assistant and its kin.

A locate only notes a device's newest position. A thread sends what is noted while the broker keeps up, so a broker
that is down or stuck costs a locate nothing, and what waits is one position for each device.

An erasure waits in the database instead, until the broker has confirmed it to any process.
"""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from cachetools import LRUCache, TTLCache
from paho.mqtt.client import MQTTMessageInfo
from paho.mqtt.enums import MQTTProtocolVersion

from app.formats import find3
from app.services.runtime import mqtt_messages
from app.services.runtime.live.events import Erased, encode_erased
from app.services.runtime.mqtt_clearing import RefusedError, RetainedTopics, UnconfirmedError
from app.services.runtime.mqtt_connection import Connection
from app.services.runtime.mqtt_messages import AWAY_AFTER_S, topics
from app.services.runtime.mqtt_sending import Sending
from app.services.runtime.service import Service, repeat
from app.services.runtime.site_key_cache import SiteKeyCache
from app.settings import Settings
from app.storage import mqtt_erasures
from app.storage.database import Database
from hereabouts.errors import UnavailableError
from hereabouts.wire.positions import DevicePosition, Event

_MAX_WAITING_DEVICES = 10_000
# The broker drops a device's discovery after a month without a scan.
_DISCOVERY_LIFETIME_S = 30 * 86_400
# Discovery is repeated this often, since another process may have erased the device meanwhile.
_ANNOUNCE_EVERY_S = 60
_LOOK_FOR_ERASURES_EVERY_S = 2


@asynccontextmanager
async def publishing(service: Service) -> AsyncIterator[None]:
    """Does nothing unless HEREABOUTS_MQTT_URL is set."""
    if service.settings.mqtt_url is None:
        yield
        return
    publisher = _Publisher(service.settings, service.sites_and_keys, service.database)
    service.readiness.mqtt.append(publisher.connection.faults)

    async def erase(site: str, device: str | None) -> None:
        await asyncio.to_thread(publisher.erase, Erased(site, device))
        # Other processes may hold positions that they have not been able to send yet.
        await service.live.put({}, [encode_erased(Erased(site, device))])

    service.events.outlets.append(publisher.note)
    service.events.erasures.append(erase)
    service.events.erased.append(publisher.forget)
    looking = asyncio.create_task(
        repeat(_LOOK_FOR_ERASURES_EVERY_S, lambda: asyncio.to_thread(publisher.look_for_erasures))
    )
    try:
        yield
    finally:
        looking.cancel()
        await asyncio.to_thread(publisher.stop)


class _Publisher:
    def __init__(self, settings: Settings, sites_and_keys: SiteKeyCache, database: Database) -> None:
        self._discovery_prefix = settings.mqtt_discovery_prefix
        self._database = database
        self._sites_and_keys = sites_and_keys
        self._changed = threading.Condition()
        self._waiting: LRUCache[tuple[str, str], DevicePosition] = LRUCache(_MAX_WAITING_DEVICES)
        self._erasures_due = True
        self._announced: TTLCache[tuple[str, str], bool] = TTLCache(_MAX_WAITING_DEVICES, _ANNOUNCE_EVERY_S)
        self._stopping = self._erasing = False
        self.connection = Connection(settings, MQTTProtocolVersion.MQTTv5, "publish to", self._connected)
        self._client = self.connection.client
        self._sending = Sending(self.connection, lambda: self._stopping)
        self._retained = RetainedTopics(self._client, self._discovery_prefix)
        self._sending.on_receipt = self._retained.answered
        self.connection.open()
        self._sender = threading.Thread(target=self._send_until_stopped, name="mqtt", daemon=True)
        self._sender.start()

    def note(self, event: Event) -> None:
        if event.kind == "position":
            with self._changed:
                self._waiting[event.site, event.position.device] = event.position
                self._changed.notify()

    def erase(self, erased: Erased) -> None:
        with self._database.write() as connection:
            mqtt_erasures.add(connection, erased.site, erased.device)
        self.forget(erased)

    def forget(self, erased: Erased) -> None:
        with self._changed:
            for held in (self._waiting, self._announced):
                for name in [name for name in held if erased.covers(*name)]:
                    held.pop(name, None)
            self._wake_for_erasures()

    def look_for_erasures(self) -> None:
        """For those that a process left when it ended, or that the broker did not confirm."""
        if self._pending_erasures() and not self._erasing:
            self._wake_for_erasures()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._sender.join()
        self.connection.close()

    def _send_until_stopped(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping or self._has_work())
                if not self._has_work():
                    return
                # Erasures go first, or one would clear a position that came after it.
                self._erasing, self._erasures_due = self._erasures_due, False
                noted = None if self._erasing else self._waiting.popitem()
                announce = bool(noted and noted[0] not in self._announced)
                if noted and announce:
                    self._announced[noted[0]] = True
            if noted is None:
                self._finish_erasures()
                self._erasing = False
            elif sent := self._publish_position(noted[0][0], noted[1], announce):
                self._sending.wait(sent)  # meanwhile, newer positions replace those that wait

    def _wake_for_erasures(self) -> None:
        with self._changed:
            self._erasures_due = True
            self._changed.notify()

    def _pending_erasures(self) -> list[mqtt_erasures.PendingErasure]:
        with self._database.read() as connection:
            return mqtt_erasures.pending(connection)

    def _finish_erasures(self) -> None:
        with suppress(UnavailableError, UnconfirmedError):  # what is left is found again
            for pk, site, device in self._pending_erasures():
                try:
                    self._retained.clear(site, device)
                except RefusedError as refusal:
                    self._sending.note_refusal("an erasure", site, str(refusal))
                    continue
                self._sending.note_refusal("an erasure", site, None)
                with self._database.write() as connection:
                    mqtt_erasures.remove(connection, pk)

    def _has_work(self) -> bool:
        return bool(self._waiting or self._erasures_due) and self._client.is_connected()

    def _publish_position(self, site_id: str, position: DevicePosition, announce: bool) -> MQTTMessageInfo | None:
        if (site := self._sites_and_keys.sites.get(site_id)) is None:
            return None
        where, send = topics(site.id, position.device, self._discovery_prefix), self._sending.send
        if announce:
            discovery = mqtt_messages.discovery(site.id, position.device, where)
            send("Home Assistant's discovery", site.id, where.discovery, discovery, _DISCOVERY_LIFETIME_S)
        send("FIND3's frames", site.id, where.find3, find3.frame(site.id, position, site.geometry.zones), None)
        return send("positions", site.id, where.state, mqtt_messages.state(position), AWAY_AFTER_S)

    def _connected(self) -> None:
        with self._changed:
            self._announced.clear()  # a broker that restarted may have lost what it retained
            self._wake_for_erasures()
