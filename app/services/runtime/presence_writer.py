"""Gathers the positions that this process works out, and takes them to the ledger about once a second.

A locate only appends to a list. While the database is away the list waits, and is thinned if it grows too long.
Each site is written apart, so one that is locked or faulty holds up no other.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.positioning.tracking.filtering import Sample
from app.services.intake.senders import RECEIVERS
from app.services.presence import ledger, rules
from app.services.presence.note import Note, without_scan
from app.services.runtime.live.devices import Devices, DeviceState, unpacked
from app.services.runtime.live.events import Notice
from app.services.runtime.site_key_cache import SiteKeyCache
from app.services.site import Site
from app.storage import presence
from app.storage.chunks import chunks
from app.storage.database import AnyRow, Database
from hereabouts.errors import NotFoundError, UnavailableError
from hereabouts.wire.positions import DevicePosition

# News of an enter or a leave is written at the next tick, and other positions once a second.
TICK_S, _WRITE_EVERY_S = 0.1, 1.0
# A sighting can wait a second to become a position, and that as long again in another process's list.
SWEEP_LAG_S = 2.5
_SWEPT_IN_A_ROUND = 5_000
# Streams and Redis get events in pieces, each of which they can take at once.
_PIECE = 500
_MAX_WAITING = 200_000
# News keeps its scan for the event that it causes, unless more than this many notes wait.
_MAX_WAITING_WITH_SCANS = 5_000
_LONGEST_CATCH_UP_S = 1.0
# On Postgres. It leaves most of the pool's connections to requests.
_SITES_AT_ONCE = 4

# Notes, and then the names of devices that are overdue.
_Lot = Sequence[Note | str]

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Delay:
    """How long this process has lately had to wait for the database. Others' notes may be as far behind."""

    _longest_s: float = 0.0
    _until_s: float = 0.0

    def note(self, delay_s: float) -> None:
        if delay_s >= self.seconds:
            self._longest_s, self._until_s = delay_s, time.monotonic() + SWEEP_LAG_S

    @property
    def seconds(self) -> float:
        return self._longest_s if time.monotonic() < self._until_s else 0.0


@dataclass(slots=True)
class _Backlog:
    """Of one site."""

    notes: list[Note] = field(default_factory=list)
    overdue: list[str] = field(default_factory=list)
    has_news: bool = False
    failed: bool = False
    delay: _Delay = field(default_factory=_Delay)
    writing: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self.writing is not None and not self.writing.done()

    async def is_idle_within(self, limit_s: float | None) -> bool:
        return self.writing is None or not (await asyncio.wait([self.writing], timeout=limit_s))[1]


class PresenceWriter:
    def __init__(self, database: Database, sites_and_keys: SiteKeyCache, devices: Devices) -> None:
        self._database, self._sites_and_keys, self._devices = database, sites_and_keys, devices
        self._backlogs: defaultdict[int, _Backlog] = defaultdict(_Backlog)  # by site pk
        self._turns = asyncio.Semaphore(1 if database.is_sqlite else _SITES_AT_ONCE)
        self._delay = _Delay()
        self._started_s = self._round_s = time.monotonic()

    def note(
        self,
        site: Site,
        state: DeviceState,
        before: DevicePosition | None,
        after: DevicePosition,
        sample: Sample | None,
    ) -> None:
        backlog, is_news = self._backlogs[site.pk], _is_news(site, state, before, after)
        backlog.has_news |= is_news
        position = unpacked(after) if is_news and len(backlog.notes) < _MAX_WAITING_WITH_SCANS else without_scan(after)
        tag_pk = site.tags.by_device[state.device].pk if state.key_id == RECEIVERS else None
        backlog.notes.append(Note(state.listed_name, state.key_id, tag_pk, state.seen.timestamp(), position, sample))
        if len(backlog.notes) > _MAX_WAITING:
            backlog.notes = _thinned(backlog.notes)

    async def tick(self) -> None:
        if is_round := time.monotonic() - self._round_s >= _WRITE_EVERY_S:
            self._round_s = time.monotonic()
            await self._find_overdue()
        for site_pk, backlog in list(self._backlogs.items()):
            if is_round or (backlog.has_news and not backlog.failed):
                self._start(site_pk, backlog)
            if not (backlog.notes or backlog.is_busy or backlog.delay.seconds):
                del self._backlogs[site_pk]

    async def catch_up(self, site: Site) -> None:
        """Before a read, so that it sees what this process has just answered. A busy database is not waited for."""
        await self._flush(site.pk, _LONGEST_CATCH_UP_S)

    async def write(self) -> None:
        """Before the process ends."""
        await asyncio.gather(*(self._flush(site_pk, None) for site_pk in self._backlogs))

    async def erase(self, site: Site, listed_name: str, with_namesakes: bool) -> None:
        """`site` is as it was while the device may have been a tag."""
        tag = rules.tag_of(site, listed_name, RECEIVERS)

        def erase() -> list[Notice]:
            with self._database.write() as connection, ledger.opened(connection, site) as opened:
                opened.erase(listed_name, with_namesakes, tag.readers if tag else ())
            self._database.scrub()
            return opened.notices

        await self._flush(site.pk, None)
        # Outlets have their own way to erase, which a message about the device would undo.
        await self._devices.publish(await asyncio.to_thread(erase))

    async def _flush(self, site_pk: int, limit_s: float | None) -> None:
        """Waits for the write that is under way, and then for one of the notes that came after it began."""
        if (backlog := self._backlogs.get(site_pk)) and await backlog.is_idle_within(limit_s):
            self._start(site_pk, backlog)
            await backlog.is_idle_within(limit_s)

    def _start(self, site_pk: int, backlog: _Backlog) -> None:
        if (backlog.notes or backlog.overdue) and not backlog.is_busy:
            backlog.writing = asyncio.create_task(self._write(site_pk, backlog))

    async def _find_overdue(self) -> None:
        def find() -> Sequence[AnyRow]:
            with self._database.read() as connection:
                return presence.overdue(connection, time.time() - SWEEP_LAG_S, self._listening_s, _SWEPT_IN_A_ROUND)

        overdue: defaultdict[int, list[str]] = defaultdict(list)
        try:
            for site_pk, device in await asyncio.to_thread(find):
                overdue[site_pk].append(device)
            self._delay.note(time.monotonic() - self._round_s)
        except UnavailableError:
            self._delay.note(math.inf)
        for site_pk, devices in overdue.items():
            self._backlogs[site_pk].overdue = devices

    @property
    def _listening_s(self) -> float:
        return time.monotonic() - self._started_s - SWEEP_LAG_S

    async def _write(self, site_pk: int, backlog: _Backlog) -> None:
        started_s = time.monotonic()
        # Every note that arrived before this time is written ahead of the sweep, whichever process has it.
        before_s = time.time() - SWEEP_LAG_S - max(self._delay.seconds, backlog.delay.seconds)
        async with self._turns:
            lots: list[_Lot] = [[*backlog.notes, *backlog.overdue[:_PIECE]], *chunks(backlog.overdue[_PIECE:], _PIECE)]
            backlog.notes, backlog.overdue, backlog.has_news = [], [], False
            site = next((each for each in self._sites_and_keys.sites.values() if each.pk == site_pk), None)
            try:
                while site and lots:
                    await self._write_next(site, lots, before_s)
            except NotFoundError:
                return
            except UnavailableError:
                backlog.notes[:0] = [each for lot in lots for each in lot if isinstance(each, Note)]
            backlog.failed = bool(lots)
            backlog.delay.note(math.inf if lots else time.monotonic() - started_s)

    async def _write_next(self, site: Site, lots: list[_Lot], before_s: float) -> None:
        """Takes the first lot off the list. One with a fault is halved, until only the note that has it is lost."""
        lot = lots[0]
        try:
            notices = await asyncio.to_thread(self._enter, site, lot, before_s)
        except (NotFoundError, UnavailableError):
            raise
        except Exception:
            lots[:1] = [lot[: len(lot) // 2], lot[len(lot) // 2 :]] if len(lot) > 1 else []
            if len(lot) <= 1:
                logger.exception("a device's presence could not be written")
            return
        del lots[0]
        self._devices.tell_outlets(notices)
        for piece in chunks(notices, _PIECE):
            await self._devices.publish(piece)

    def _enter(self, site: Site, lot: _Lot, before_s: float) -> list[Notice]:
        with self._database.write() as connection, ledger.opened(connection, site) as opened:
            opened.take([each for each in lot if isinstance(each, Note)])
            opened.sweep([each for each in lot if isinstance(each, str)], before_s, self._listening_s)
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
