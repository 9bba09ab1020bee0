"""The right to do what only one of a service's processes may do at a time."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from redis import RedisError
from redis.asyncio import Redis
from redis.exceptions import LockNotOwnedError

from app.services.runtime.service import in_background

# Another process takes over from a dead one within this time, and one more renewal.
LEASE_S = 4.0
_RENEW_S = 0.5


class Lease:
    """Kept in Redis. While that is away, the lease runs out and nobody holds it."""

    def __init__(self, redis: Redis, name: str) -> None:
        self._lock = redis.lock(f"hereabouts:lease:{name}", LEASE_S, blocking=False, thread_local=False)
        self._end = -math.inf

    def is_held(self) -> bool:
        """By this process's own clock, so one that was frozen knows at once that it has lost it."""
        return time.monotonic() < self._end

    async def keep(self) -> None:
        """Takes it whenever it is free, and gives it up when cancelled."""
        try:
            while True:
                with suppress(RedisError, OSError):
                    await self._take_or_renew()
                await asyncio.sleep(_RENEW_S)
        finally:
            self._end = -math.inf
            with suppress(RedisError, OSError):
                await self._lock.release()

    async def _take_or_renew(self) -> None:
        asked_at = time.monotonic()
        try:
            held = await self._lock.acquire() or (await self._lock.owned() and await self._lock.reacquire())
        except LockNotOwnedError:
            held = False
        self._end = asked_at + LEASE_S if held else -math.inf


@asynccontextmanager
async def contending(redis_url: str, name: str) -> AsyncIterator[Lease]:
    async with Redis.from_url(redis_url, socket_timeout=LEASE_S / 2, socket_connect_timeout=LEASE_S / 2) as redis:
        lease = Lease(redis, name)
        async with in_background([lease.keep()]):
            yield lease
