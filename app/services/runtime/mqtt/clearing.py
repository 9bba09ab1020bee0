"""Clears what an MQTT broker retains of a device or a site, and finds out whether it did."""

import time
from collections.abc import Callable, Collection, Sequence
from queue import Empty, SimpleQueue
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from app.services.runtime.mqtt.messages import Topics

_ANSWER_WAIT_S = 5
# A broker does not say when it has sent the last of its retained messages.
_QUIET_S = 0.5
# MQTT has 65,535 ids for requests that await an answer.
_TOPICS_AT_ONCE = 10_000


class UnconfirmedError(Exception):
    """The broker did not say that it has done it."""


class RefusedError(UnconfirmedError):
    """The broker said that it will not."""


class RetainedTopics:
    """For the one thread that publishes on `client`, so that a clearing follows every position sent before it."""

    def __init__(self, client: Client, discovery_prefix: str) -> None:
        self._client, self._discovery_prefix = client, discovery_prefix
        self._answers: SimpleQueue[tuple[int, Sequence[ReasonCode]]] | None = None
        self._found: list[str] = []
        client.on_subscribe = lambda _, __, mid, reasons, ___: self.answered(mid, *reasons)
        client.on_unsubscribe = lambda _, __, mid, reasons, ___: self.answered(mid, *reasons)
        client.on_message = self._heard

    def clear(self, site: str, device: str | None) -> None:
        """Returns once the broker has confirmed it."""
        retained = Topics(site, self._discovery_prefix).retained(device)
        if device is None:
            self.clear_matching(retained)
        else:
            self._empty(retained)

    def clear_matching(self, filters: list[str], kept: Collection[str] = ()) -> None:
        # Only the broker knows all that it retains. It tells a new subscriber, though perhaps not all at once.
        # A topic that comes back is a new site's, under the same id.
        cleared = set(kept)
        while filters and (found := list(set(self._matching(filters)) - cleared)[:_TOPICS_AT_ONCE]):
            self._empty(found)
            cleared.update(found)

    def _empty(self, names: list[str]) -> None:
        self._confirm(lambda: {self._client.publish(name, qos=1, retain=True).mid for name in names})

    def _matching(self, filters: list[str]) -> list[str]:
        self._found = []
        self._confirm(lambda: {self._client.subscribe([(each, 0) for each in filters])[1]})
        count = -1
        while count < (count := len(self._found)):
            time.sleep(_QUIET_S)
        # Silence counts only if the broker answers after it.
        self._confirm(lambda: {self._client.unsubscribe(filters)[1]})
        return self._found

    def _confirm(self, send: Callable[[], set[int | None]]) -> None:
        """`send` makes some requests, and gives their ids."""
        self._answers = SimpleQueue()
        try:
            requests = send()
            while requests:
                mid, reasons = self._answers.get(timeout=_ANSWER_WAIT_S)
                if mid in requests and (refusals := [str(each).lower() for each in reasons if each.is_failure]):
                    raise RefusedError(refusals[0])
                requests.discard(mid)
        except Empty:
            raise UnconfirmedError("it does not answer") from None
        finally:
            self._answers = None

    def answered(self, mid: int, *reasons: ReasonCode) -> None:
        """Whoever gets the client's receipts hands them on to this."""
        if answers := self._answers:
            answers.put((mid, reasons))

    def _heard(self, _client: Client, _userdata: Any, message: MQTTMessage) -> None:
        if message.retain and message.payload:
            self._found.append(message.topic)
