"""Where a tag's sightings wait, beside what is remembered of it, until a process turns them into scans.

Any process may do that at any time, and takes no lock. It reads a tag, works, and commits only if nobody else has
committed since. The commit drops the sightings that were used and publishes their events, so each counts once.
"""

import secrets
import time
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from app.services.runtime.live.state import LiveState

STAMP_BYTES = 8
# A tag that was handed out and never committed is handed out again after this long.
RETRY_S = 2.0


class TagKey(NamedTuple):
    site_pk: int
    pk: int

    def __str__(self) -> str:
        return f"{self.site_pk}:{self.pk}"


class Waiting(NamedTuple):
    stamp: bytes  # new with each commit
    memory: bytes
    sightings: bytes
    device: bytes | None


class Commit(NamedTuple):
    tag: TagKey
    read: Waiting
    memory: bytes
    device_key: str
    device: bytes  # empty if it stays as it is
    messages: Sequence[bytes]
    due_s: float | None  # when it needs another look, even if nothing more comes


def stamped(memory: bytes) -> bytes:
    return secrets.token_bytes(STAMP_BYTES) + memory


def waiting(stored: bytes | None, sightings: bytes | None, device: bytes | None) -> Waiting:
    stored = stored or b""
    return Waiting(stored[:STAMP_BYTES], stored[STAMP_BYTES:], sightings or b"", device)


class Inbox:
    """In the memory of one process. None of its methods waits, so each is atomic."""

    def __init__(self, state: LiveState) -> None:
        self.state = state
        self._sightings: dict[TagKey, bytes] = {}
        self._due: dict[TagKey, float] = {}
        self._erased: set[TagKey] = set()

    async def add(self, sightings: Mapping[TagKey, bytes], due_s: float) -> list[int]:
        """Gives the bytes that now wait for each tag."""
        sizes = []
        for tag, more in sightings.items():
            if (before := self._sightings.get(tag)) is None:
                self._due[tag] = min(due_s, self._due.get(tag, due_s))
            self._sightings[tag] = more = before + more if before else more
            sizes.append(len(more))
        return sizes

    async def take_due(self, now_s: float, most: int) -> list[TagKey]:
        due = list(islice((tag for tag, due_s in self._due.items() if due_s <= now_s), most))
        for tag in due:  # to the back, so that none is starved
            del self._due[tag]
            self._due[tag] = time.time() + RETRY_S
        return due

    async def read(self, tags: Mapping[TagKey, str]) -> list[Waiting]:
        """`tags` gives the key of each one's device state."""
        stored = await self.state.get_many([f"tag:{tag}:" for tag in tags])
        devices = await self.state.get_many(list(tags.values()))
        return list(map(waiting, stored, map(self._sightings.get, tags), devices))

    async def commit(self, commits: Sequence[Commit], next_due_s: float) -> list[bool]:
        """Sightings that have come since the read are due at `next_due_s`."""
        names = [f"tag:{each.tag}:" for each in commits]
        outcomes = []
        for each, name, stored in zip(commits, names, await self.state.get_many(names), strict=True):
            outcomes.append((stored or b"")[:STAMP_BYTES] == each.read.stamp and each.tag not in self._erased)
            if not outcomes[-1]:
                continue
            await self.state.put({name: stamped(each.memory)}, ())
            await self.state.put({each.device_key: each.device} if each.device else {}, each.messages)
            self._due.pop(each.tag, None)
            if rest := self._sightings.pop(each.tag, b"")[len(each.read.sightings) :]:
                self._sightings[each.tag] = rest
            if rest or each.due_s:
                self._due[each.tag] = min(next_due_s, each.due_s or next_due_s) if rest else each.due_s or 0
        return outcomes

    async def clear_if_idle(self) -> None:
        """For the one that stood in for Redis, whose memories no erasure in another process would reach."""
        if not self._due:
            await self.state.forget("")

    async def erase(self, tags: Sequence[TagKey]) -> None:
        """For good: no commit that is under way brings anything back."""
        self._erased.update(tags)
        for tag in tags:
            self._sightings.pop(tag, None)
            self._due.pop(tag, None)
        self.state.drop([f"tag:{tag}:" for tag in tags])
