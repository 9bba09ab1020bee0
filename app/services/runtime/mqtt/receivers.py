"""Takes the sightings that receivers publish to an MQTT broker.

Only the process that holds a lease is subscribed. paho's thread does no more than queue what arrives, and the event
loop reads the queue in lots. Nothing of a topic or a payload is ever logged: ESPresense puts keys into both.
"""

import asyncio
import logging
import time
import traceback
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from app.formats.receivers.topics import Message, Topics
from app.services.runtime import lease
from app.services.runtime.mqtt.connection import Connection
from app.services.runtime.service import Service
from app.services.sighting import receiver_messages
from app.settings import Settings
from hereabouts.errors import HereaboutsError

SOURCE = "mqtt"
# A second of the busiest site. Beyond it the oldest give way, since they say least about now.
MAX_WAITING = 20_000
_LOT_S = 0.1
_COMPLAIN_EVERY_S = 60

logger = logging.getLogger(__name__)


@asynccontextmanager
async def consuming(service: Service) -> AsyncIterator[None]:
    """Does nothing unless HEREABOUTS_MQTT_RECEIVERS is set."""
    settings = service.settings
    async with AsyncExitStack() as stack:
        if settings.mqtt_url and settings.mqtt_receivers:
            consumer = _Consumer(service, Topics(settings.mqtt_receivers))
            if settings.broker_url:  # without Redis there is one process
                contending = lease.contending(settings.broker_url.get_secret_value(), SOURCE)
                consumer.may_consume = (await stack.enter_async_context(contending)).is_held
            task = asyncio.create_task(consumer.run())
            stack.push_async_callback(asyncio.wait, [task])
            stack.callback(task.cancel)
        yield


class Subscription:
    def __init__(self, settings: Settings, filters: list[str]) -> None:
        self.dropped = 0
        self._waiting: deque[Message] = deque(maxlen=MAX_WAITING)
        self._filters = filters
        # paho reads a message of version 5 in nearly twice the time.
        self.connection = Connection(settings, MQTTProtocolVersion.MQTTv311, "take sightings from", self._subscribe)
        self.connection.client.on_message = self._arrived
        self.connection.client.on_subscribe = self._subscribed
        self.connection.open()

    def lot(self) -> list[Message]:
        return [self._waiting.popleft() for _ in range(len(self._waiting))]

    def _subscribe(self) -> None:
        self.connection.client.subscribe([(each, 0) for each in self._filters])

    def _subscribed(self, _client: Client, _userdata: Any, _id: int, reasons: list[ReasonCode], _more: Any) -> None:
        if any(reason.is_failure for reason in reasons):
            self.connection.note("topics", "it refuses some of the receivers' topics: check its access rules")

    def _arrived(self, _client: Client, _userdata: Any, message: MQTTMessage) -> None:
        try:
            topic = message.topic
        except UnicodeDecodeError:  # raising would end paho's thread, and print the topic
            return
        self.dropped += len(self._waiting) == MAX_WAITING
        self._waiting.append(Message.of(topic, bytes(message.payload), message.retain))


class _Consumer:
    def __init__(self, service: Service, topics: Topics) -> None:
        self.may_consume: Callable[[], bool] = lambda: True
        self._service, self._topics = service, topics
        self._complained_at: dict[str, float] = {}

    async def run(self) -> None:
        while True:
            if self.may_consume():
                await self._consume()
            await asyncio.sleep(_LOT_S)

    async def _consume(self) -> None:
        subscription = Subscription(self._service.settings, self._topics.filters)
        self._service.readiness.mqtt.append(subscription.connection.faults)
        try:
            while self.may_consume():
                due = time.monotonic() + _LOT_S
                await self._hand_on(subscription.lot())
                if subscription.dropped:
                    subscription.dropped = 0
                    self._complain("receivers publish more than this process can take: the oldest are dropped")
                await asyncio.sleep(max(due - time.monotonic(), 0))
        finally:
            self._service.readiness.mqtt.remove(subscription.connection.faults)
            await asyncio.to_thread(subscription.connection.close)

    async def _hand_on(self, messages: list[Message]) -> None:
        try:
            for site_id, heard in self._topics.read(messages).items():
                if site := self._service.sites_and_keys.sites.get(site_id):
                    with suppress(HereaboutsError):  # the database is away, or the site has just been deleted
                        await receiver_messages.take(self._service, site, SOURCE, SOURCE, heard)
                else:
                    self._complain(f"HEREABOUTS_MQTT_RECEIVERS names the site {site_id!r}, which does not exist yet")
        except Exception as error:
            where = "".join(traceback.format_tb(error.__traceback__))  # without its text, which may quote a message
            self._complain(f"taking sightings failed with {type(error).__name__}:\n{where}")

    def _complain(self, complaint: str) -> None:
        now = time.monotonic()
        if now - self._complained_at.get(complaint, -_COMPLAIN_EVERY_S) >= _COMPLAIN_EVERY_S:
            self._complained_at[complaint] = now
            logger.warning("%s", complaint)
