"""Gathers the positions that this process works out, and takes them to the ledger about once a second.

A locate only appends to a list. While the database is away the list waits, and is thinned if it grows too long.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from app.positioning.tracking.filtering import Sample
from app.services.presence import ledger, rules
from app.services.presence.ledger import Note
from app.services.runtime.live.devices import Devices, DeviceState
from app.services.runtime.live.events import Notice
from app.services.runtime.site_key_cache import SiteKeyCache
from app.services.senders import RECEIVERS
from app.services.site import Site
from app.storage import presence
from app.storage.database import AnyRow, Database
from hereabouts.errors import NotFoundError, UnavailableError
from hereabouts.wire.positions import DevicePosition

# News of an enter or a leave is written at the next tick, and other positions once a second.
TICK_S, _WRITE_EVERY_S = 0.1, 1.0
# A sighting can wait a second to become a position, and that as long again in another process's list.
SWEEP_LAG_S = 2.5
_SWEPT_AT_ONCE = 5_000
_MAX_WAITING = 200_000
# News keeps its scan for the event that it causes, unless more than this many notes wait.
_MAX_WAITING_WITH_SCANS = 5_000
_LONGEST_CATCH_UP_S = 1.0


class PresenceWriter:
    def __init__(self, database: Database, sites_and_keys: SiteKeyCache, devices: Devices) -> None:
        self._database, self._sites_and_keys, self._devices = database, sites_and_keys, devices
        self._waiting: defaultdict[int, list[Note]] = defaultdict(list)  # by site pk
        self._has_news = False
        self._writing = asyncio.Lock()
        self._catching_up: set[asyncio.Task[None]] = set()
        self._started_s = self._written_s = self._failed_s = time.monotonic()

    def note(
        self,
        site: Site,
        state: DeviceState,
        before: DevicePosition | None,
        after: DevicePosition,
        sample: Sample | None,
    ) -> None:
        waiting, is_news = self._waiting[site.pk], _is_news(site, state, before, after)
        self._has_news |= is_news
        position = after if is_news and len(waiting) < _MAX_WAITING_WITH_SCANS else ledger.without_scan(after)
        tag_pk = site.tags.by_device[state.device].pk if state.key_id == RECEIVERS else None
        waiting.append(Note(state.listed_name, state.key_id, tag_pk, state.seen.timestamp(), position, sample))
        if len(waiting) > _MAX_WAITING:
            waiting[:] = _thinned(waiting)

    async def tick(self) -> None:
        now_s = time.monotonic()
        if now_s - self._written_s >= _WRITE_EVERY_S or (self._has_news and self._failed_s < self._written_s):
            await self.write()

    async def catch_up(self) -> None:
        """Before a read, so that it sees what this process has just answered. A busy database is not waited for."""
        if self._waiting or self._writing.locked():
            self._catching_up.add(task := asyncio.create_task(self.write()))
            task.add_done_callback(self._catching_up.discard)
            await asyncio.wait([task], timeout=_LONGEST_CATCH_UP_S)

    async def write(self) -> None:
        async with self._writing:
            self._has_news, self._written_s = False, time.monotonic()
            try:
                await self._write_and_sweep()
            except UnavailableError:
                self._failed_s = self._written_s = time.monotonic()

    async def erase(self, site: Site, listed_name: str, with_namesakes: bool) -> None:
        def erase() -> list[Notice]:
            with self._database.write() as connection, ledger.opened(connection, site) as opened:
                opened.erase(listed_name, with_namesakes)
            self._database.scrub()
            return opened.notices

        await self.write()
        async with self._writing:
            # Outlets have their own way to erase, which a message about the device would undo.
            await self._devices.publish(await asyncio.to_thread(erase))

    async def _write_and_sweep(self) -> None:
        before_s, listening_s = time.time() - SWEEP_LAG_S, time.monotonic() - self._started_s - SWEEP_LAG_S
        overdue: defaultdict[int, list[str]] = defaultdict(list)
        # After an outage, every process first gets the time to write what it holds.
        if time.monotonic() - self._failed_s >= SWEEP_LAG_S:
            for site_pk, device in await asyncio.to_thread(self._overdue, before_s, listening_s):
                overdue[site_pk].append(device)
        sites = {site.pk: site for site in self._sites_and_keys.sites.values()}
        for site_pk in sorted(self._waiting.keys() | overdue.keys()):
            notes = self._waiting.pop(site_pk, [])
            if site_pk not in sites:
                continue
            try:
                with suppress(NotFoundError):
                    sweep = overdue[site_pk], before_s, listening_s
                    notices = await asyncio.to_thread(self._enter, sites[site_pk], notes, *sweep)
                    self._devices.tell_outlets(notices)
                    await self._devices.publish(notices)
            except UnavailableError:
                self._waiting[site_pk][:0] = notes
                raise

    def _overdue(self, before_s: float, listening_s: float) -> Sequence[AnyRow]:
        with self._database.read() as connection:
            return presence.overdue(connection, before_s, listening_s, _SWEPT_AT_ONCE)

    def _enter(
        self, site: Site, notes: Sequence[Note], overdue: Sequence[str], before_s: float, listening_s: float
    ) -> list[Notice]:
        with self._database.write() as connection, ledger.opened(connection, site) as opened:
            opened.take(notes)
            opened.sweep(overdue, before_s, listening_s)
        return opened.notices


def _is_news(site: Site, state: DeviceState, before: DevicePosition | None, after: DevicePosition) -> bool:
    """Whether it may cause an event. Only the ledger knows."""
    if before is None or before.zone != after.zone:
        return True
    tag = rules.tag_of(site, state.device, state.key_id)
    least_patience_s = rules.set_patience_s(site, tag) or rules.habit_of(tag).least_patience_s
    return (after.time - before.time).total_seconds() >= least_patience_s


def _thinned(notes: Sequence[Note]) -> list[Note]:
    """Each device's last note, and those at which its zone changed. History loses the rest."""
    last, zones, kept = {note.listed_name: note for note in notes}, dict[str, str | None](), []
    for note in notes:
        if note is last[note.listed_name] or zones.get(note.listed_name, "") != note.position.zone:
            kept.append(note)
        zones[note.listed_name] = note.position.zone
    return kept[-_MAX_WAITING // 2 :]
