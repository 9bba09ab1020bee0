"""The inbox in Redis, which every process shares. Each method is one script, and so atomic."""

import time
from collections.abc import Mapping, Sequence

from app.services.runtime.live.inbox import RETRY_S, STAMP_BYTES, Commit, Inbox, TagKey, Waiting, stamped, waiting
from app.services.runtime.live.redis_state import NAMESPACE, RedisState
from app.services.runtime.live.state import LIFETIME_S

_SHARED = f"""
local due, lifetime, erased = '{NAMESPACE}tags-due', {LIFETIME_S}, 'erased'
local function memory(tag) return '{NAMESPACE}tag:' .. tag .. ':' end
local function sightings(tag) return '{NAMESPACE}tag:' .. tag .. ':sightings' end
local function stamp(tag) return redis.call('GETRANGE', memory(tag), 0, {STAMP_BYTES - 1}) end
"""
_ADD = """
local sizes = {}
for i = 2, #ARGV, 2 do
  local tag = ARGV[i]
  local size = redis.call('APPEND', sightings(tag), ARGV[i + 1])
  if size == #ARGV[i + 1] then
    if stamp(tag) == erased then
      redis.call('DEL', sightings(tag))
    else
      redis.call('EXPIRE', sightings(tag), lifetime)
      redis.call('ZADD', due, 'LT', ARGV[1], tag)
    end
  end
  sizes[#sizes + 1] = size
end
return table.concat(sizes, ' ')
"""
_TAKE_DUE = """
local tags = redis.call('ZRANGEBYSCORE', due, '-inf', ARGV[1], 'LIMIT', 0, ARGV[2])
for _, tag in ipairs(tags) do redis.call('ZADD', due, ARGV[3], tag) end
return table.concat(tags, ' ')
"""
_READ = f"""
local values = {{}}
for i = 1, #ARGV, 2 do
  local three = redis.call('MGET', memory(ARGV[i]), sightings(ARGV[i]), '{NAMESPACE}' .. ARGV[i + 1])
  for j = 1, 3 do values[#values + 1] = three[j] end
end
return values
"""
_COMMIT = f"""
local channel, next_due, outcomes, i = ARGV[1], tonumber(ARGV[2]), {{}}, 3
while i <= #ARGV do
  local tag, read, used, state, device_key, device, own_due, messages = unpack(ARGV, i, i + 7)
  local ours = read ~= erased and stamp(tag) == read
  if ours then
    redis.call('SET', memory(tag), state, 'EX', lifetime)
    redis.call('SET', '{NAMESPACE}' .. device_key, device, 'EX', lifetime)
    for j = i + 8, i + 7 + messages do redis.call('PUBLISH', channel, ARGV[j]) end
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
  i = i + 8 + messages
end
return table.concat(outcomes)
"""
_ERASE = """
for _, tag in ipairs(ARGV) do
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
        pairs = [part for tag, more in sightings.items() for part in (b"%d:%d" % tag, more)]
        return list(map(int, (await self._add([due_s, *pairs])).split()))

    async def take_due(self, now_s: float, most: int) -> list[TagKey]:
        names = await self._take_due([now_s, most, time.time() + RETRY_S])
        return [TagKey(*map(int, name.split(b":"))) for name in names.split()]

    async def read(self, tags: Mapping[TagKey, str]) -> list[Waiting]:
        values = await self._read([part for tag, device_key in tags.items() for part in (str(tag), device_key)])
        return list(map(waiting, values[::3], values[1::3], values[2::3]))

    async def commit(self, commits: Sequence[Commit], next_due_s: float) -> list[bool]:
        arguments: list[bytes | str | float] = [self._channel, next_due_s]
        for each in commits:
            arguments += str(each.tag), each.read.stamp, len(each.read.sightings), stamped(each.memory)
            arguments += each.device_key, each.device, each.due_s or "", len(each.messages), *each.messages
        return [outcome == ord("1") for outcome in await self._commit(arguments)]

    async def erase(self, tags: Sequence[TagKey]) -> None:
        await self._erase(list(map(str, tags)))
