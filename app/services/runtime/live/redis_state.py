"""Passing state in Redis, shared by every process."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from app.services.runtime.gathering import Gathering
from app.services.runtime.live.redis_arguments import UNJOIN, joined, parts_of
from app.services.runtime.live.state import COUNTING_WINDOW_S, LIFETIME_S, LiveState, RedisAwayError, current_window
from hereabouts.errors import UnavailableError

NAMESPACE = "hereabouts:"
# A locate is better off without its device's past than waiting for it.
_TIMEOUT_S = 0.5
_RECONNECT_S = 0.5
_MAX_CONNECTIONS = 64
_AWAY = "what was stored is gone, but Redis is away and may hold last positions: ask again"
_COUNTS_AT_ONCE = 1_000

_GET = f"""
local values = {{}}
for i, key in ipairs(args) do values[i] = part(redis.call('GET', '{NAMESPACE}' .. key)) end
return table.concat(values)
"""
_PUT = f"""
for i = 3, #args, 2 do redis.call('SET', '{NAMESPACE}' .. args[i], args[i + 1], 'EX', {LIFETIME_S}) end
if #args[2] > 0 then redis.call('PUBLISH', args[1], args[2]) end
"""
_COUNT = f"""
local counts = {{}}
for i, name in ipairs(args) do
  counts[i] = redis.call('INCR', name)
  if counts[i] == 1 then redis.call('EXPIRE', name, {2 * COUNTING_WINDOW_S}) end
end
return table.concat(counts, ' ')
"""

logger = logging.getLogger(__name__)


class RedisState(LiveState):
    """While Redis is away nothing waits for it: values, counts and messages stay in the process until it is back."""

    is_shared = True

    def __init__(self, url: str, deliver: Callable[[bytes], None]) -> None:
        super().__init__(deliver)
        timeouts = {"socket_timeout": _TIMEOUT_S, "socket_connect_timeout": _TIMEOUT_S, "timeout": _TIMEOUT_S}
        pool = BlockingConnectionPool.from_url(url, max_connections=_MAX_CONNECTIONS, **timeouts)
        self._redis = Redis.from_pool(pool)
        # Channels ignore Redis's database numbers, which may be all that keeps two services apart.
        # Each publication is some messages, `joined`.
        self.channel = f"{NAMESPACE}messages:{pool.connection_kwargs.get('db', 0)}"
        self._get, self._put, self._count = (
            self._redis.register_script(UNJOIN + each) for each in (_GET, _PUT, _COUNT)
        )
        self._counting = Gathering[str, int](_COUNTS_AT_ONCE)
        self._up = True

    async def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        if self._up:
            with self._noticing_failure():
                values = await self._get(args=[joined(list(map(str.encode, keys)))])
                return [value or None for value in parts_of(values)]
        return await super().get_many(keys)

    async def put(self, values: Mapping[str, bytes], messages: Sequence[bytes]) -> None:
        if self._up:
            with self._noticing_failure():
                pairs = [part for key, value in values.items() for part in (key.encode(), value)]
                await self._put(args=[joined([self.channel.encode(), joined(messages), *pairs])])
                return
        await super().put(values, messages)

    async def with_prefix(self, prefix: str) -> list[bytes]:
        with self._noticing_failure():
            keys = await self._scan(prefix)
            return [value for value in await self._redis.mget(keys) if isinstance(value, bytes)] if keys else []
        return await super().with_prefix(prefix)

    async def forget(self, prefix: str) -> None:
        await super().forget(prefix)
        with self._noticing_failure():
            if keys := await self._scan(prefix):
                await self._redis.delete(*keys)
            return
        raise UnavailableError(_AWAY)

    async def swap(self, key: str, process: str, notes: bytes | None, lifetime_s: float) -> list[bytes]:
        if self._up:
            with self._noticing_failure():
                commands = self._redis.pipeline()
                if notes:
                    commands.hset(NAMESPACE + key, process, notes)
                    commands.pexpire(NAMESPACE + key, round(1_000 * lifetime_s))
                commands.hgetall(NAMESPACE + key)
                *_, found = await commands.execute()
                return [value for name, value in found.items() if name != process.encode()]
        return []

    async def withdraw(self, key: str, processes: Sequence[str]) -> None:
        with self._noticing_failure():
            await self._redis.hdel(NAMESPACE + key, *processes)

    def script(self, source: str) -> Callable[[bytes], Awaitable[bytes]]:
        registered = self._redis.register_script(source)

        async def run(argument: bytes) -> bytes:
            if self._up:
                with self._noticing_failure():
                    return bytes(await registered(args=[argument]))
            raise RedisAwayError(_AWAY)

        return run

    async def count(self, key: str) -> int:
        return await self._counting.submit(None, self._count_all, key)

    async def _count_all(self, keys: list[str]) -> list[int]:
        if self._up:
            with self._noticing_failure():
                names = [f"{NAMESPACE}count:{current_window()}:{key}".encode() for key in keys]
                return list(map(int, (await self._count(args=[joined(names)])).split()))
        return [await LiveState.count(self, key) for key in keys]

    async def is_up(self) -> bool:
        return self._up

    async def run(self) -> None:
        try:
            while True:
                with self._noticing_failure():
                    await self._listen()
                await asyncio.sleep(_RECONNECT_S)
        finally:
            await self._redis.aclose()

    async def _listen(self) -> None:
        async with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
            await subscription.subscribe(self.channel)
            while True:
                if not self._up:
                    await self._redis.connection_pool.disconnect(inuse_connections=False)
                    await self._redis.ping()
                    self._up = True
                    await super().forget("")  # no erasure in another process would reach it
                    logger.info("Redis is back")
                if publication := await subscription.get_message(timeout=_RECONNECT_S):
                    for message in parts_of(publication["data"]):
                        self._deliver(message)

    async def _scan(self, prefix: str) -> list[bytes]:
        return [key async for key in self._redis.scan_iter(f"{NAMESPACE}{prefix}*", count=5_000)]

    @contextmanager
    def _noticing_failure(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, OSError) as error:
            if self._up:
                logger.warning("Redis is away (%s): each process tracks alone until it is back", type(error).__name__)
            self._up = False
