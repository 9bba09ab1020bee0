"""What one API process holds, and the background loops that keep it current."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, ParamSpec, TypeVar

from app.services import health, versions
from app.services.intake.senders import Sender
from app.services.runtime import presence_writer
from app.services.runtime.gathering import Gathering
from app.services.runtime.live.devices import Devices
from app.services.runtime.live.events import Events
from app.services.runtime.live.inbox import Inbox
from app.services.runtime.live.receivers import Receivers
from app.services.runtime.live.state import COUNTING_WINDOW_S, LiveState
from app.services.runtime.model_cache import Active, ModelCache
from app.services.runtime.presence_writer import PresenceWriter
from app.services.runtime.readiness import ReadinessCheck
from app.services.runtime.report_writer import ReportWriter
from app.services.runtime.site_key_cache import SiteKeyCache, require
from app.services.site import Site
from app.settings import Settings
from app.storage.database import Database
from hereabouts.errors import HereaboutsError, NotFoundError, RateLimitedError, UnavailableError
from hereabouts.wire.health import SignalTotals
from hereabouts.wire.keys import KeyInfo, Role
from hereabouts.wire.positions import Event, Position
from hereabouts.wire.reports import Report

# Another process's new model or revoked key takes effect here within this time.
_REFRESH_S = 0.25
_CATCH_UP_MARGIN_S = 0.1
_KEY_CHECK_S = 1
_CANCEL_AGAIN_S = 1
# A busy stream sends its events in lots, since each lot costs a query.
_EVENT_LOT_S = 0.05
_TOTALS_FLUSH_S = 2.0
# Models are loaded ahead of their first request while there is this much room to spare.
_PRELOAD_FULLNESS = 0.5
# Most of them wait for the database. With asyncio's few, some slow admin requests would delay a revocation.
_BLOCKING_CALLS = 40
# The first of them waits for the last, and beyond this many each gets hardly any cheaper.
_LOCATES_AT_ONCE = 32

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

logger = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database.of(settings)
        self.sites_and_keys = SiteKeyCache(self.database, settings)
        self.models = ModelCache(self.database, settings.model_cache_mb * 2**20)
        self.writer = ReportWriter(self.database)
        self.readiness = ReadinessCheck(self.database)
        self.events = Events()
        self.inboxes = _inboxes(settings, self.events)
        self.live = self.inboxes[0].state
        self.receivers: dict[int, Receivers] = {}  # by site pk
        self.tag_reports: list[tuple[Site, Sender, list[Report]]] = []  # still to be stored
        self.devices = Devices(self.live, self.events)
        self.presence = PresenceWriter(self.database, self.sites_and_keys, self.devices)
        self.locates = Gathering[Any, Position | None](_LOCATES_AT_ONCE)
        self.locate_totals: defaultdict[tuple[int, int], SignalTotals] = defaultdict(SignalTotals)
        self._preloaded: dict[int, int] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_BLOCKING_CALLS))
        await self.sites_and_keys.refresh()
        loops = [repeat(_REFRESH_S, self._catch_up), repeat(_TOTALS_FLUSH_S, self._flush_totals)]
        loops += [repeat(presence_writer.TICK_S, self.presence.tick), *(inbox.state.run() for inbox in self.inboxes)]
        try:
            async with in_background(loops):
                yield
                await self.presence.write()
        finally:
            await self.writer.close()
            self.database.close()

    async def admit(self, secret: str | None, role: Role, site_id: str | None) -> KeyInfo:
        """The key behind `secret`, if it may act as `role` on the site and is within its rate."""
        key = await self.sites_and_keys.key(secret)
        require(key, role, site_id)
        if key.role != "admin" and await self.live.count(key.id) > self.settings.requests_per_minute:
            wait_s = COUNTING_WINDOW_S - int(time.time()) % COUNTING_WINDOW_S
            raise RateLimitedError(
                f"this key is over its {self.settings.requests_per_minute:,} requests a minute: "
                f"wait {wait_s} s, send batches, or give each device a key of its own",
                wait_s,
            )
        return key

    async def change(
        self, use_case: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        """Runs a blocking use case. This process has seen its effect by the time that it returns."""
        result = await asyncio.to_thread(use_case, *args, **kwargs)
        await self.sites_and_keys.refresh()
        return result

    async def let_others_catch_up(self) -> None:
        """After a change that the very next request may rely on, whichever process that reaches."""
        if self.settings.broker_url:
            await asyncio.sleep(_REFRESH_S + _CATCH_UP_MARGIN_S)

    def receivers_of(self, site: Site) -> Receivers:
        if site.pk not in self.receivers:
            self.receivers[site.pk] = Receivers(self.live, site.pk)
        return self.receivers[site.pk]

    async def active_model(self, site: Site) -> Active:
        held = self.models.held(site.pk) if site.active_version else None
        if held and held.version == site.active_version:
            return held
        try:
            loaded = await asyncio.to_thread(self.models.load, site.pk)
        except UnavailableError:
            if held is None:
                raise
            return held
        if loaded is None:
            raise await asyncio.to_thread(versions.why_no_model, self.database, site)
        return loaded

    @contextmanager
    def listen(self, site: Site, key: KeyInfo) -> Iterator[AsyncIterator[Event]]:
        """The events that the key may see from now on. They end when it is revoked, or the site is deleted."""

        def allowed() -> bool:
            current = self.sites_and_keys.sites.get(site.id)
            return current is not None and current.pk == site.pk and self.sites_and_keys.is_valid(key)

        async def while_allowed(queue: asyncio.Queue[Event]) -> AsyncIterator[Event]:
            while allowed():
                try:
                    async with asyncio.timeout(_KEY_CHECK_S):
                        lot = [await queue.get()]
                except TimeoutError:
                    continue
                lot += [queue.get_nowait() for _ in range(queue.qsize())]
                # Another process may have revoked the key just before these happened. Others share this refresh, so
                # it goes on if this listener hangs up.
                await asyncio.shield(self.sites_and_keys.refresh())
                for event in lot:
                    if allowed():
                        yield event
                await asyncio.sleep(_EVENT_LOT_S)

        with self.events.listen(site.id, key) as queue:
            yield while_allowed(queue)

    async def _catch_up(self) -> None:
        await self.sites_and_keys.refresh()
        wanted = {site.pk: site.active_version for site in self.sites_and_keys.sites.values() if site.active_version}
        self.models.keep_only(set(wanted))
        stale = [pk for pk, version in wanted.items() if self._preloaded.get(pk) != version]
        self._preloaded = wanted
        deadline = time.monotonic() + _REFRESH_S
        for site_pk in stale:
            if time.monotonic() > deadline:  # the rest waits a turn, so that a revoked key does not
                del self._preloaded[site_pk]
            elif self.models.fullness < _PRELOAD_FULLNESS or self.models.held(site_pk):
                with suppress(NotFoundError):
                    await asyncio.to_thread(self.models.load_if_readable, site_pk)

    async def _flush_totals(self) -> None:
        if self.locate_totals:
            totals, self.locate_totals = self.locate_totals, defaultdict(SignalTotals)
            await asyncio.to_thread(health.add_locate_totals, self.database, totals)


def _inboxes(settings: Settings, events: Events) -> list[Inbox]:
    """The first is the one in use. The last is the process's own, which takes over while Redis is away."""
    own = Inbox(LiveState(events.deliver))
    if settings.broker_url is None:
        return [own]
    from app.services.runtime.live.redis_inbox import RedisInbox  # a laptop's service is spared the import
    from app.services.runtime.live.redis_state import RedisState

    return [RedisInbox(RedisState(settings.broker_url.get_secret_value(), events.deliver)), own]


@asynccontextmanager
async def in_background(loops: Iterable[Coroutine[Any, Any, None]]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        yield
    finally:
        # A library's timeout can swallow a cancellation that comes at the same moment, and its loop would go on.
        while running := [task for task in tasks if not task.done()]:
            for task in running:
                task.cancel()
            await asyncio.wait(running, timeout=_CANCEL_AGAIN_S)
        await asyncio.gather(*tasks, return_exceptions=True)


async def repeat(interval_s: float, work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            with suppress(HereaboutsError):  # the database is away, or a site has just been deleted
                await work()
        except Exception:
            logger.exception("background work failed")
        await asyncio.sleep(interval_s)
