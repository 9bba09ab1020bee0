"""Publishes tracked devices to an MQTT broker, for Home Assistant and its kin.

A locate only notes a device's newest position. A thread sends what is noted while the broker keeps up, so a broker
that is down or stuck costs a locate nothing, and what waits is one position for each device.

An erasure waits in the database instead, until the broker has confirmed it to any process. The process that holds a
lease also keeps presence and counts on the broker, from the same thread.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import NamedTuple

from cachetools import LRUCache, TTLCache
from paho.mqtt.client import MQTTMessageInfo
from paho.mqtt.enums import MQTTProtocolVersion

from app.formats import find3
from app.services.intake.senders import RECEIVERS
from app.services.presence import rules
from app.services.runtime import lease
from app.services.runtime.live.events import Erased, encode_erased
from app.services.runtime.mqtt import messages as mqtt_messages
from app.services.runtime.mqtt.clearing import RefusedError, RetainedTopics, UnconfirmedError
from app.services.runtime.mqtt.connection import Connection
from app.services.runtime.mqtt.messages import Topics
from app.services.runtime.mqtt.presence import PresenceOnBroker
from app.services.runtime.mqtt.sending import Sending
from app.services.runtime.service import Service, repeat
from app.storage import mqtt_erasures
from hereabouts.errors import UnavailableError
from hereabouts.wire.positions import Event

_MAX_WAITING_DEVICES = 10_000
# Discovery is repeated this often, since another process may have erased the device meanwhile.
_ANNOUNCE_EVERY_S = 60
_LOOK_FOR_ERASURES_EVERY_S = 2
# For how long the broker keeps that a device is away.
_AWAY_RETAINED_S = 600


class _Noted(NamedTuple):
    event: Event
    at_s: float


@asynccontextmanager
async def publishing(service: Service) -> AsyncIterator[None]:
    """Does nothing unless HEREABOUTS_MQTT_URL is set."""
    async with AsyncExitStack() as stack:
        if service.settings.mqtt_url:
            leads: Callable[[], bool] = lambda: True  # noqa: E731 (without Redis there is one process)
            if redis_url := service.settings.broker_url:
                contending = lease.contending(redis_url.get_secret_value(), "mqtt-presence")
                leads = (await stack.enter_async_context(contending)).is_held
            await stack.enter_async_context(_running(service, _Publisher(service, leads)))
        yield


@asynccontextmanager
async def _running(service: Service, publisher: "_Publisher") -> AsyncIterator[None]:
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
    def __init__(self, service: Service, leads: Callable[[], bool]) -> None:
        self._discovery_prefix = service.settings.mqtt_discovery_prefix
        self._database = service.database
        self._sites_and_keys = service.sites_and_keys
        self._changed = threading.Condition()
        self._waiting: LRUCache[tuple[str, str], _Noted] = LRUCache(_MAX_WAITING_DEVICES)
        self._erasures_due = True
        self._announced: TTLCache[tuple[str, str], bool] = TTLCache(_MAX_WAITING_DEVICES, _ANNOUNCE_EVERY_S)
        self._stopping = self._erasing = False
        self.connection = Connection(service.settings, MQTTProtocolVersion.MQTTv5, "publish to", self._connected)
        self._client = self.connection.client
        self._sending = Sending(self.connection, lambda: self._stopping)
        self._retained = RetainedTopics(self._client, self._discovery_prefix)
        self._sending.on_receipt = self._retained.answered
        self._presence = PresenceOnBroker(service, self.connection, self._sending, self._retained, leads)
        self.connection.open()
        self._sender = threading.Thread(target=self._send_until_stopped, name="mqtt", daemon=True)
        self._sender.start()

    def note(self, event: Event) -> None:
        name = event.site, event.position.device
        with self._changed:
            waiting = self._waiting.get(name)
            # A device may have been located just as it was found to be away. Then `back` puts that right.
            has_position = waiting is not None and waiting.event.kind == "position"
            if event.kind in ("position", "away") or (event.kind == "back" and not has_position):
                self._waiting[name] = _Noted(event, time.monotonic())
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
            self._presence.forget(erased)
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
        self._presence.stop()
        self.connection.close()

    def _send_until_stopped(self) -> None:
        while not self._stopping or self._has_work():
            if self._client.is_connected() and self._presence.due_in_s <= 0 and not self._stopping:
                self._presence.update()
            with self._changed:
                pause_s = self._presence.due_in_s if self._client.is_connected() else None
                self._changed.wait_for(lambda: self._stopping or self._has_work(), pause_s)
                if not self._has_work():
                    continue
                # Erasures go first, or one would clear a position that came after it.
                self._erasing, self._erasures_due = self._erasures_due, False
                name, noted = (None, None) if self._erasing else self._waiting.popitem()
                announce = name not in self._announced
                if name and announce:
                    self._announced[name] = True
            if noted is None:
                self._finish_erasures()
                self._erasing = False
            elif sent := self._publish(noted, announce):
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

    def _publish(self, noted: _Noted, announce: bool) -> MQTTMessageInfo | None:
        event, position, send = noted.event, noted.event.position, self._sending.send
        if (site := self._sites_and_keys.sites.get(event.site)) is None:
            return None
        topics, tag = Topics(site.id, self._discovery_prefix), rules.tag_of(site, position.device, RECEIVERS)
        where, away = topics.sensor(position.device), event.kind == "away"
        # The soonest that the device can be away. Its position is neither sent nor retained beyond that.
        patience_s = rules.set_patience_s(site, tag) or rules.habit_of(tag).least_patience_s
        if announce:
            self._sending.announce(site.id, where.discovery, mqtt_messages.sensor(topics, position.device, patience_s))
        lifetime_s = _AWAY_RETAINED_S if away else noted.at_s + patience_s - time.monotonic()
        if lifetime_s <= 0:
            return None
        if event.kind == "position":
            frame = find3.frame(site.id, position, site.geometry.zones)
            send("FIND3's frames", site.id, topics.find3(position.device), frame, None)
        return send("positions", site.id, where.state, mqtt_messages.state(position, away), lifetime_s)

    def _connected(self) -> None:
        with self._changed:
            self._announced.clear()  # a broker that restarted may have lost what it retained
            self._presence.connected()
            self._wake_for_erasures()
