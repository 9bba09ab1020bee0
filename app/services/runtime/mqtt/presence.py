"""Keeps who is here, and each zone's count, on the broker as they stand in the database.

It compares states and does not follow events, so whatever a crash or an outage has lost is made up. Two rules keep an
absent device from coming back. A message that has it here expires when the device would be away. And Home Assistant
trusts such a message only while this process's status is online. That topic is new at each start, and the broker sets
it to offline when the connection breaks.
"""

import heapq
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from paho.mqtt.packettypes import PacketTypes

from app.services.runtime.live.events import Erased
from app.services.runtime.mqtt import messages as mqtt_messages
from app.services.runtime.mqtt.clearing import RetainedTopics, UnconfirmedError
from app.services.runtime.mqtt.connection import Connection
from app.services.runtime.mqtt.messages import HOME, NOT_HOME, OFFLINE, ONLINE, Entity, Topics
from app.services.runtime.mqtt.sending import DISCOVERY_LIFETIME_S, Sending, expiring
from app.services.runtime.service import Service
from app.services.site import Site
from app.storage import occupants, zones
from app.storage.database import AnyRow
from hereabouts.errors import UnavailableError

# A round comes this often, unless that would take over a tenth of a core.
ROUND_S, _BUSY_SHARE, _SLOWEST_ROUND_S = 0.5, 0.1, 10.0
# All is said again after this long, in case the broker refused it or someone cleared it.
REPEAT_S = 300.0
_STATUS_LIFETIME_S = 60
# The status outlasts a hiccup of the database or of Redis.
_GRACE_S = 30.0
# After a connection, the broker is told again of this many of a site's last devices to leave.
_MAX_DEPARTED = 10_000


class _Said(NamedTuple):
    value: str | int
    until_s: float  # when the broker drops it
    announced_s: float

    def holds(self, value: str | int, until_s: float, now_s: float) -> bool:
        """A message is renewed halfway."""
        lasts = self.until_s >= min(until_s, (now_s + until_s) / 2)
        return self.value == value and lasts and now_s - self.announced_s < REPEAT_S


_NOTHING = _Said("", 0.0, -math.inf)


@dataclass
class _SiteOnBroker:
    topics: Topics
    devices: dict[str, _Said] = field(default_factory=dict)  # those that are here
    counts: dict[str | None, _Said] = field(default_factory=dict)  # None is the whole site


class PresenceOnBroker:
    """For the thread that publishes on `connection`, except for `connected` and `forget`."""

    def __init__(
        self,
        service: Service,
        connection: Connection,
        sending: Sending,
        retained: RetainedTopics,
        leads: Callable[[], bool],
    ) -> None:
        self._service, self._sending, self._retained, self._leads = service, sending, retained, leads
        self._status_topic = f"hereabouts/status/{connection.client_id}"
        self._sites: dict[str, _SiteOnBroker] = {}
        self._erased: deque[Erased] = deque()
        self._status = _NOTHING
        self._starts_over = True
        self._started_s, self._read_s, self._due_s = time.time(), -math.inf, 0.0
        lifetime = expiring(_STATUS_LIFETIME_S, PacketTypes.WILLMESSAGE)
        connection.client.will_set(self._status_topic, OFFLINE, retain=True, properties=lifetime)

    @property
    def due_in_s(self) -> float:
        return self._due_s - time.monotonic()

    def connected(self) -> None:
        self._starts_over = True

    def forget(self, erased: Erased) -> None:
        self._erased.append(erased)

    def update(self) -> None:
        busy_from_s = time.thread_time()
        # What it said as the device vanished may have reached the broker after another process cleared the rest.
        while self._erased:
            erased = self._erased.popleft()
            self._clear(erased.site, erased.device)
        if not self._leads():
            self._starts_over = True
        elif self._service.sites_and_keys.is_current:
            with suppress(UnavailableError):
                self._update_sites()
                self._read_s = time.monotonic()
        self._say_status(time.monotonic() - self._read_s < _GRACE_S)
        pause_s = (time.thread_time() - busy_from_s) / _BUSY_SHARE
        self._due_s = time.monotonic() + min(max(ROUND_S, pause_s), _SLOWEST_ROUND_S)

    def stop(self) -> None:
        self._say_status(is_online=False)

    def _update_sites(self) -> None:
        sites = self._service.sites_and_keys.sites
        for site_id in self._sites.keys() - sites.keys():
            self._clear(site_id, None)
        anew, self._starts_over = self._starts_over, False
        try:
            for site in sites.values():
                self._update_site(site, anew)
        except UnavailableError:
            self._starts_over |= anew
            raise
        if anew:
            self._say_status(is_online=True, again=True)
            self._clear_old_zones()

    def _update_site(self, site: Site, anew: bool) -> None:
        with self._service.database.snapshot() as connection:
            rows, names = occupants.present(connection, site.pk), zones.names(connection, site.pk)
            departed = occupants.departed(connection, site.pk, _MAX_DEPARTED) if anew else {}
        if site.id not in self._sites:
            self._sites[site.id] = _SiteOnBroker(Topics(site.id, self._service.settings.mqtt_discovery_prefix))
        shown = self._sites[site.id]
        if anew:
            shown.devices, shown.counts = dict.fromkeys(shown.devices, _NOTHING), dict.fromkeys(shown.counts, _NOTHING)
        self._update_devices(shown, {device: due_s for device, _, due_s in rows if device}, departed)
        self._update_counts(shown, rows, names)

    def _update_devices(self, shown: _SiteOnBroker, due_s: dict[str, float], departed: dict[str, float]) -> None:
        now_s = time.time()
        gone = dict(heapq.nlargest(_MAX_DEPARTED, departed.items(), key=lambda each: each[1]))
        for device, seen_s in (dict.fromkeys(shown.devices.keys() - due_s.keys(), now_s) | gone).items():
            said = shown.devices.pop(device, _NOTHING)
            if (until_s := seen_s + DISCOVERY_LIFETIME_S) > now_s:
                self._say_presence(shown.topics, device, said, NOT_HOME, until_s)
        for device, until_s in due_s.items():
            said = shown.devices.setdefault(device, _NOTHING)
            # After a start, one that is overdue is not away until it has had its time to be heard. Nor is it here.
            if until_s > now_s and not said.holds(HOME, until_s, now_s):
                shown.devices[device] = self._say_presence(shown.topics, device, said, HOME, until_s)

    def _update_counts(self, shown: _SiteOnBroker, rows: Sequence[AnyRow], names: Iterable[str]) -> None:
        now_s, counts = time.time(), Counter[str | None]()
        until_s = dict.fromkeys([None, *names], now_s + 2 * REPEAT_S)
        for _, zone, due_s in rows:
            if not 0 < due_s < self._started_s:
                for area in {None, zone} & until_s.keys():
                    counts[area] += 1
                    until_s[area] = min(until_s[area], due_s)
        for zone in shown.counts.keys() - until_s.keys():
            self._sending.clear(shown.topics.count(zone))
            del shown.counts[zone]
        for zone, end_s in until_s.items():
            if not (said := shown.counts.get(zone, _NOTHING)).holds(counts[zone], end_s, now_s):
                entity, discovery = (
                    shown.topics.count(zone),
                    mqtt_messages.count(shown.topics, zone, self._status_topic),
                )
                shown.counts[zone] = self._say(shown.topics.site, entity, discovery, said, counts[zone], end_s)

    def _say_presence(self, topics: Topics, device: str, said: _Said, value: str, until_s: float) -> _Said:
        discovery = mqtt_messages.tracker(topics, device, self._status_topic)
        return self._say(topics.site, topics.tracker(device), discovery, said, value, until_s)

    def _say(
        self, site: str, entity: Entity, discovery: object, said: _Said, value: str | int, until_s: float
    ) -> _Said:
        """The state goes first, or Home Assistant would take its old one for this process's word."""
        now_s, announced_s = time.time(), said.announced_s
        sent = self._sending.send("presence", site, entity.state, value, until_s - now_s)
        if now_s - announced_s >= REPEAT_S:
            sent, announced_s = self._sending.announce(site, entity.discovery, discovery), now_s
        self._sending.wait(sent)
        return _Said(value, until_s, announced_s)

    def _say_status(self, is_online: bool, again: bool = False) -> None:
        now_s, value = time.time(), ONLINE if is_online else OFFLINE
        until_s = now_s + _STATUS_LIFETIME_S
        # A process that never leads says nothing.
        if again or ((is_online or self._status.value == ONLINE) and not self._status.holds(value, until_s, now_s)):
            self._sending.send("presence", "", self._status_topic, value, _STATUS_LIFETIME_S)
            self._status = _Said(value, until_s, now_s)

    def _clear(self, site_id: str, device: str | None) -> None:
        if (shown := self._sites.get(site_id)) is None:
            return
        for each in [device] if device else list(shown.devices):
            shown.devices.pop(each, None)
            self._sending.clear(shown.topics.tracker(each))
        if device is None:
            for zone in self._sites.pop(site_id).counts:
                self._sending.clear(shown.topics.count(zone))

    def _clear_old_zones(self) -> None:
        """Only the broker knows of those that went while no process was connected."""
        every = self._sites.values()
        current = {name for each in every for zone in each.counts for name in each.topics.count(zone)}
        with suppress(UnconfirmedError):  # they expire in the end
            self._retained.clear_matching([name for each in every for name in each.topics.zone_counts()], current)
