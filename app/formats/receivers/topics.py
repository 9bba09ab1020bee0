"""Sorts an MQTT broker's messages by site and by product."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple, Self

from cachetools import LRUCache

from app.formats.receivers import espresense, openmqttgateway
from app.formats.receivers.heard import MALFORMED, Heard
from hereabouts.wire.fields import MAX_NAME_LENGTH

# Far more than a sighting takes.
MAX_MESSAGE_BYTES = 2_048
_MAX_GATEWAYS = 10_000


class Message(NamedTuple):
    topic: str
    payload: bytes | None  # None for one that was too long to keep
    retained: bool
    time: datetime

    @classmethod
    def of(cls, topic: str, payload: bytes, retained: bool = False) -> Self:
        """One that has just arrived. These products give no time themselves."""
        if len(topic) + len(payload) <= MAX_MESSAGE_BYTES:
            return cls(topic, payload, retained, datetime.now(UTC))
        whose = "/".join(level[:MAX_NAME_LENGTH] for level in topic.split("/"))
        return cls(whose, None, retained, datetime.now(UTC))


class _Root(NamedTuple):
    site: str
    read: Callable[[list[str], bytes, datetime, Heard], None]
    filters: tuple[str, ...]


class Topics:
    """`sites` gives the site for each prefix of topics. The prefix may be empty."""

    def __init__(self, sites: Mapping[str, str]) -> None:
        self._roots: dict[str, _Root] = {}
        for prefix, site in sorted(sites.items()):
            nodes = _Root(site, espresense.read, espresense.FILTERS)
            gateways = _Root(site, openmqttgateway.read, openmqttgateway.FILTERS)
            # A bridge puts the prefix before a gateway's base topic. Without one, it takes that topic's place.
            roots = {f"{prefix}/espresense": nodes, f"{prefix}/home": gateways, prefix: gateways}
            self._roots |= {root.lstrip("/"): reader for root, reader in roots.items() if root}
        self._gateways: LRUCache[tuple[str, str], bool] = LRUCache(_MAX_GATEWAYS)

    @property
    def filters(self) -> list[str]:
        return [f"{name}/{below}" for name, root in self._roots.items() for below in root.filters]

    def read(self, messages: Iterable[Message]) -> dict[str, Heard]:
        """By site."""
        by_site: defaultdict[str, Heard] = defaultdict(Heard)
        for topic, payload, retained, time in messages:
            name, *levels = topic.rsplit("/", 2 if topic.endswith(("/LWT", "/SYStoMQTT")) else 3)
            root = self._roots.get(name)
            # What a broker has retained may be years old, and an empty message only clears that.
            if root is None or retained or payload == b"" or self._is_bystander(root, name, levels):
                continue
            heard = by_site[root.site]
            if payload is None:
                heard.malformed += 1
                continue
            try:
                root.read(levels, payload, time, heard)
            except MALFORMED:
                heard.malformed += 1
        return by_site

    def _is_bystander(self, root: _Root, name: str, levels: list[str]) -> bool:
        """Plugs and 433 MHz gateways have wills under the same topics. A receiver is what has sent of Bluetooth."""
        if root.read is not openmqttgateway.read:
            return False
        known = (name, levels[0]) in self._gateways
        if not known and levels[1] == "BTtoMQTT":
            known = self._gateways[name, levels[0]] = True
        return not known
