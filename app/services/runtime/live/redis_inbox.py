"""The inbox in Redis, which every process shares. Each method is one script, and so atomic."""

import time
from collections.abc import Mapping, Sequence

from app.services.runtime.live.inbox import RETRY_S, STAMP_BYTES, Commit, Inbox, TagKey, Waiting, stamped, waiting
from app.services.runtime.live.redis_arguments import UNJOIN, joined, parts_of
from app.services.runtime.live.redis_state import NAMESPACE, RedisState
from app.services.runtime.live.state import LIFETIME_S

_NAME, _TIME = b"%d:%d", b"%.3f"

_SHARED = f"""{UNJOIN}
local due, lifetime, erased = '{NAMESPACE}tags-due', {LIFETIME_S}, 'erased'
local function memory(tag) return '{NAMESPACE}tag:' .. tag .. ':' end
local function sightings(tag) return '{NAMESPACE}tag:' .. tag .. ':sightings' end
local function stamp(tag) return redis.call('GETRANGE', memory(tag), 0, {STAMP_BYTES - 1}) end
"""
_ADD = """
local sizes = {}
for i = 2, #args, 2 do
  local tag = args[i]
  local size = redis.call('APPEND', sightings(tag), args[i + 1])
  if size == #args[i + 1] then
    if stamp(tag) == erased then
      redis.call('DEL', sightings(tag))
    else
      redis.call('EXPIRE', sightings(tag), lifetime)
      redis.call('ZADD', due, 'LT', args[1], tag)
    end
  end
  sizes[#sizes + 1] = size
end
return table.concat(sizes, ' ')
"""
_TAKE_DUE = """
local tags = redis.call('ZRANGEBYSCORE', due, '-inf', args[1], 'LIMIT', 0, args[2])
for _, tag in ipairs(tags) do redis.call('ZADD', due, args[3], tag) end
return table.concat(tags, ' ')
"""
_READ = f"""
local values = {{}}
for i = 1, #args, 2 do
  local three = redis.call('MGET', memory(args[i]), sightings(args[i]), '{NAMESPACE}' .. args[i + 1])
  for j = 1, 3 do values[#values + 1] = part(three[j]) end
end
return table.concat(values)
"""
_COMMIT = f"""
local channel, next_due, outcomes, told = args[1], tonumber(args[2]), {{}}, {{}}
for i = 3, #args, 8 do
  local tag, read, used, state, device_key, device, own_due, messages = unpack(args, i, i + 7)
  local ours = read ~= erased and stamp(tag) == read
  if ours then
    redis.call('SET', memory(tag), state, 'EX', lifetime)
    if #device > 0 then redis.call('SET', '{NAMESPACE}' .. device_key, device, 'EX', lifetime) end
    if #messages > 0 then told[#told + 1] = messages end
    local rest, when = redis.call('GETRANGE', sightings(tag), used, -1), tonumber(own_due)
    if #rest > 0 then
      redis.call('SET', sightings(tag), rest, 'EX', lifetime)
      when = math.min(when or next_due, next_due)
    else
      redis.call('DEL', sightings(tag))
    end
    if when then redis.call('ZADD', due, string.format('%.3f', when), tag) else redis.call('ZREM', due, tag) end
  end
  outcomes[#outcomes + 1] = ours and '1' or '0'
end
if #told > 0 then redis.call('PUBLISH', channel, table.concat(told)) end
return table.concat(outcomes)
"""
_ERASE = """
for _, tag in ipairs(args) do
  redis.call('SET', memory(tag), erased, 'EX', lifetime)
  redis.call('DEL', sightings(tag))
  redis.call('ZREM', due, tag)
end
return ''
"""


class RedisInbox(Inbox):
    """Its methods raise `RedisAwayError` while Redis is away."""

    def __init__(self, redis: RedisState) -> None:
        super().__init__(redis)
        self._channel = redis.channel
        self._add, self._take_due, self._read, self._commit, self._erase = (
            redis.script(_SHARED + body) for body in (_ADD, _TAKE_DUE, _READ, _COMMIT, _ERASE)
        )

    async def add(self, sightings: Mapping[TagKey, bytes], due_s: float) -> list[int]:
        pairs = [part for tag, more in sightings.items() for part in (_NAME % tag, more)]
        return list(map(int, (await self._add(joined([_TIME % due_s, *pairs]))).split()))

    async def take_due(self, now_s: float, most: int) -> list[TagKey]:
        names = await self._take_due(joined([_TIME % now_s, b"%d" % most, _TIME % (time.time() + RETRY_S)]))
        return [TagKey(*map(int, name.split(b":"))) for name in names.split()]

    async def read(self, tags: Mapping[TagKey, str]) -> list[Waiting]:
        pairs = [part for tag, device_key in tags.items() for part in (_NAME % tag, device_key.encode())]
        values = list(parts_of(await self._read(joined(pairs))))
        return list(map(waiting, values[::3], values[1::3], values[2::3]))

    async def commit(self, commits: Sequence[Commit], next_due_s: float) -> list[bool]:
        parts = [self._channel.encode(), _TIME % next_due_s]
        for each in commits:
            parts += _NAME % each.tag, each.read.stamp, b"%d" % len(each.read.sightings), stamped(each.memory)
            parts += each.device_key.encode(), each.device, _TIME % each.due_s if each.due_s else b""
            parts.append(joined(each.messages))
        return [outcome == ord("1") for outcome in await self._commit(joined(parts))]

    async def erase(self, tags: Sequence[TagKey]) -> None:
        await self._erase(joined([_NAME % tag for tag in tags]))
