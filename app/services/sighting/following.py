"""Turns the sightings that wait into positions, events and reports: many tags at a tick, or one that is asked for."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import NamedTuple

import msgspec

from app.positioning.observation import Observation
from app.positioning.sightings.heard import Delivery
from app.positioning.sightings.windows import WINDOW_S
from app.positioning.tracking.filtering import Sample
from app.services.alerts.silence import SilenceWatch
from app.services.intake.senders import RECEIVERS
from app.services.locating.answering import DEFAULT_TOP, Move, move_all
from app.services.presence import roll
from app.services.runtime.live import devices
from app.services.runtime.live.devices import DeviceState
from app.services.runtime.live.events import Notice
from app.services.runtime.live.inbox import Commit, Inbox, TagKey, Waiting
from app.services.runtime.live.state import RedisAwayError
from app.services.runtime.model_cache import Active
from app.services.runtime.service import Service, in_background, repeat
from app.services.sighting import sighted_csi, tag_reports
from app.services.sighting.tag_memory import SURVEY_WAIT_S, TagMemory, Timed
from app.services.site import Site
from app.storage.columns import moment
from app.storage.tags import Enrolled
from hereabouts.errors import HereaboutsError
from hereabouts.wire.keys import KeyInfo
from hereabouts.wire.positions import DevicePosition

TICK_S = 0.05
# A tag is looked at this long after its first new sighting, which with the tick makes a position a second.
_GATHER_S = WINDOW_S - TICK_S
_TAGS_AT_ONCE = 128
# A sender that is this far ahead with a tag waits for it, so that a replayed log cannot pile up.
_BACKLOG_BYTES = 24 * 2**10
_SWAP_NOTES_S = 1.0

_encode = msgspec.msgpack.Encoder().encode
_decode_memory = msgspec.msgpack.Decoder(TagMemory).decode
_decode_deliveries = msgspec.json.Decoder(Delivery).decode_lines


class _Step(NamedTuple):
    before: DevicePosition | None
    after: DevicePosition
    sample: Sample | None


@dataclass(slots=True)
class _Look:
    """One look at one tag. Nothing of it counts until it is committed."""

    tag: Enrolled
    read: Waiting
    memory: TagMemory
    state: DeviceState
    sweeps: list[Timed]
    steps: list[_Step] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


@asynccontextmanager
async def ticking(service: Service) -> AsyncIterator[None]:
    work = {_settle_due: TICK_S, tag_reports.store_waiting: TICK_S, _swap_notes: _SWAP_NOTES_S}
    loops = [repeat(interval_s, partial(job, service)) for job, interval_s in work.items()]
    try:
        async with in_background([*loops, repeat(_SWAP_NOTES_S, SilenceWatch(service).look)]):
            yield
    finally:
        # What only this process holds would be lost.
        await _settle_due_in(service, service.inboxes[-1], early_s=SURVEY_WAIT_S)
        await tag_reports.store_waiting(service)


async def deliver(service: Service, site: Site, sightings: Mapping[TagKey, bytes]) -> None:
    for inbox in service.inboxes:
        with suppress(RedisAwayError):
            sizes = await inbox.add(sightings, time.time() + _GATHER_S)
            break
    behind = [site.tags.by_pk[tag.pk] for tag, size in zip(sightings, sizes, strict=True) if size > _BACKLOG_BYTES]
    with suppress(RedisAwayError):
        for first in range(0, len(behind), _TAGS_AT_ONCE):
            await _settle(service, inbox, site, behind[first : first + _TAGS_AT_ONCE])


async def last_state(service: Service, site: Site, device: str, key: KeyInfo) -> DeviceState | None:
    """What the key may know of any device. Of a tag, that is after every sighting that has been taken."""
    if devices.reads_tag(site, device, key):
        for inbox in service.inboxes:
            with suppress(RedisAwayError):
                state = await _newest_state(service, inbox, site, site.tags.by_device[device])
                if state and state.position:
                    return state
                records = await asyncio.to_thread(roll.records, service.database, site, [device])
                return roll.with_last_position(state, records.get(device), RECEIVERS)
    return await service.devices.visible(site, device, key)


async def erase(service: Service, site: Site, device: str | None) -> None:
    """What waits and what is remembered of a tag, or of all."""
    if tags := [TagKey(site.pk, tag.pk) for name, tag in site.tags.by_device.items() if device in (None, name)]:
        for inbox in reversed(service.inboxes):
            await inbox.erase(tags)
        await service.inboxes[-1].state.forget(devices.prefix_of(site, device))


async def _newest_state(service: Service, inbox: Inbox, site: Site, tag: Enrolled) -> DeviceState | None:
    # If others commit first twice, the second of them read the tag after this was asked, and so left nothing older.
    for may_settle in (True, True, False):
        [read] = await inbox.read(_keys(site, [tag]))
        if not (read.sightings and may_settle):
            break
        [state] = await _settle_read(service, inbox, site, [tag], [read], time.time())
        if state:
            return state
    return devices.decode(read.device) if read.device else None


async def _swap_notes(service: Service) -> None:
    sites = {site.pk: site for site in service.sites_and_keys.sites.values()}
    for site_pk, receivers in list(service.receivers.items()):
        if site := sites.get(site_pk):
            site.tags.forget_if_due()
            await receivers.swap_notes(site)
        if site is None or receivers.is_empty:
            del service.receivers[site_pk]
    if len(service.inboxes) > 1 and await service.live.is_up():
        await service.inboxes[-1].clear_if_idle()


async def _settle_due(service: Service) -> None:
    if any(site.tags.by_device for site in service.sites_and_keys.sites.values()) or service.receivers:
        for inbox in service.inboxes:
            with suppress(RedisAwayError):
                await _settle_due_in(service, inbox)


async def _settle_due_in(service: Service, inbox: Inbox, early_s: float = 0.0) -> None:
    while due := await inbox.take_due(time.time() + early_s, _TAGS_AT_ONCE):
        by_site = _enrolled(service, due)
        if sum(len(tags) for _, tags in by_site) < len(due):
            await service.sites_and_keys.refresh()
            by_site = _enrolled(service, due)
            # While the database is away, this process may only not have heard of them.
            if service.sites_and_keys.is_current:
                known = {TagKey(site.pk, tag.pk) for site, tags in by_site for tag in tags}
                await inbox.erase([tag for tag in due if tag not in known])
        for site, tags in by_site:
            await _settle(service, inbox, site, tags, early_s)
        if len(due) < _TAGS_AT_ONCE:
            return
        await asyncio.sleep(0)


def _enrolled(service: Service, due: Sequence[TagKey]) -> list[tuple[Site, list[Enrolled]]]:
    sites = {site.pk: site for site in service.sites_and_keys.sites.values()}
    found: defaultdict[int, list[Enrolled]] = defaultdict(list)
    for site_pk, pk in due:
        if site_pk in sites and (tag := sites[site_pk].tags.by_pk.get(pk)):
            found[site_pk].append(tag)
    return [(sites[site_pk], tags) for site_pk, tags in found.items()]


def _keys(site: Site, tags: Sequence[Enrolled]) -> dict[TagKey, str]:
    return {TagKey(site.pk, tag.pk): devices.key_of(site, tag.tag.device, RECEIVERS) for tag in tags}


async def _settle(service: Service, inbox: Inbox, site: Site, tags: Sequence[Enrolled], early_s: float = 0.0) -> None:
    await _settle_read(service, inbox, site, tags, await inbox.read(_keys(site, tags)), time.time() + early_s)


async def _settle_read(
    service: Service, inbox: Inbox, site: Site, tags: Sequence[Enrolled], found: Sequence[Waiting], now_s: float
) -> list[DeviceState | None]:
    """Each tag's new state, or None where another commit came first."""
    looks, offline = list(map(_look, tags, found)), service.receivers_of(site).offline
    await _follow(service, site, [look for look in looks if look.sweeps], offline)
    lots = [list(tag_reports.due(site, look.tag, look.memory, look.sweeps, offline, now_s)) for look in looks]
    outcomes = await inbox.commit([_commit(site, look) for look in looks], time.time() + _GATHER_S)
    for look, own_lots in compress(zip(looks, lots, strict=True), outcomes):
        service.devices.tell_outlets(look.notices)
        for step in look.steps:
            service.presence.note(site, look.state, *step)
        service.tag_reports += [(site, *lot) for lot in own_lots]
    return [look.state if committed else None for look, committed in zip(looks, outcomes, strict=True)]


def _look(tag: Enrolled, read: Waiting) -> _Look:
    memory, deliveries = _decode_memory(read.memory) if read.memory else TagMemory(), _decode_deliveries(read.sightings)
    state = devices.decode(read.device) if read.device else DeviceState(tag.tag.device, RECEIVERS, moment(0))
    sweeps = memory.take(tag.tag.device, deliveries)
    if deliveries:
        state.seen, state.rate = moment(deliveries[-1].arrived_s), round(memory.rate.per_second, 2) or None
    return _Look(tag, read, memory, state, sweeps)


async def _follow(service: Service, site: Site, looks: list[_Look], offline: frozenset[str]) -> None:
    """In rounds, each of which takes the next sweep of every tag that has one."""
    active: Active | None = None
    with suppress(HereaboutsError):
        active = await service.active_model(site) if looks else None
    if active is None:
        for look in looks:
            look.state.unanswered = look.sweeps[-1].sweep.levels()
        return
    number, now_s = 0, time.time()
    while looks:
        moves = [_move(look, look.sweeps[number], offline, now_s) for look in looks]
        before = [look.state.position for look in looks]
        followed = await move_all(service, site, active, moves, DEFAULT_TOP)
        for look, position, each in zip(looks, before, followed, strict=True):
            if (after := look.state.position) and after is not position:
                look.steps.append(_Step(position, after, each.sample))
                look.notices.append(devices.notice(site, look.state, after, look.tag.tag.readers))
        number += 1
        if looks := [look for look in looks if len(look.sweeps) > number]:
            await asyncio.sleep(0)


def _move(look: _Look, timed: Timed, offline: frozenset[str], now_s: float) -> Move:
    sweep, channels = timed.sweep, sighted_csi.channels_in(timed.sweep.csi) if timed.sweep.csi else ()
    wifi = sweep.wifi
    if channels:
        wifi = {each.transmitter: float(each.rssi.mean()) for each in channels if each.rssi is not None} | wifi
    deaf = tag_reports.offline_for(timed, offline, look.tag.tag, now_s)
    if timed.restarts:
        look.state.track = None
    scan = Observation(wifi, channels, sweep.ble, offline=deaf)
    return Move(look.state, [scan], sweep.levels(), timed.time, sweep.time_s, news=sweep.news)


def _commit(site: Site, look: _Look) -> Commit:
    tag, survey = look.tag.tag, look.memory.survey
    return Commit(
        TagKey(site.pk, look.tag.pk),
        look.read,
        _encode(look.memory),
        devices.key_of(site, tag.device, RECEIVERS),
        _encode(look.state) if look.read.sightings else b"",
        list(map(_encode, look.notices)),
        survey.due_s if survey else None,
    )
