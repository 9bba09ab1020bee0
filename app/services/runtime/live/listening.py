"""The one place that holds strangers' addresses: the loudest few at one receiver, for a minute, on an admin's word."""

import time
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from app.services.runtime.live.state import LiveState

DURATION_S = 60
LISTED = 10
# More are held than listed, so that one loud packet does not push out a tag that is near.
_HELD = 30
_SMOOTHED_OVER = 5


class Session(Struct):
    receiver: str
    until_s: float
    levels: dict[str, tuple[float, int]] = {}  # mean and count, by address
    hidden: int = 0


_decode = msgspec.msgpack.Decoder(Session).decode


class Listener:
    def __init__(self, live: LiveState, key: str, process: str) -> None:
        self._live, self._key, self._process = live, key, process
        self._own: Session | None = None
        self._others: list[Session] = []

    @property
    def receiver(self) -> str | None:
        if self._own and self._own.until_s <= time.time():
            self._own, self._others = None, []
        return self._own.receiver if self._own else None

    async def start(self, receiver: str) -> None:
        """It ends the one before it."""
        self._own = Session(receiver, time.time() + DURATION_S)
        await self.swap_notes()

    async def stop(self) -> None:
        """By a session at no receiver, which takes the place of this one in every process."""
        await self.start("")

    def note(self, heard: Iterable[tuple[str, float]], hidden: int) -> None:
        if session := self._own:
            for address, rssi in heard:
                mean, count = session.levels.get(address, (rssi, 0))
                session.levels[address] = mean + (rssi - mean) / min(count + 1, _SMOOTHED_OVER), count + 1
            session.levels, session.hidden = _loudest(session.levels, _HELD), session.hidden + hidden

    async def swap_notes(self) -> None:
        own = self._own if self.receiver is not None else None
        packed, left_s = (msgspec.msgpack.encode(own), own.until_s - time.time()) if own else (None, 0)
        self._others = list(map(_decode, await self._live.swap(self._key, self._process, packed, left_s)))
        newest = max(self._others, key=lambda each: each.until_s, default=None)
        if newest and newest.until_s > (self._own.until_s if self._own else time.time()):
            self._own = Session(newest.receiver, newest.until_s)
        self._others = [each for each in self._others if self._own and each.until_s == self._own.until_s]

    def session(self) -> Session | None:
        """With what every process has heard."""
        if not (self.receiver and self._own):
            return None
        whole = Session(self._own.receiver, self._own.until_s)
        for each in (self._own, *self._others):
            whole.hidden += each.hidden
            for address, (mean, count) in each.levels.items():
                so_far, before = whole.levels.get(address, (0.0, 0))
                whole.levels[address] = (so_far * before + mean * count) / (before + count), before + count
        whole.levels = _loudest(whole.levels, LISTED)
        return whole


def _loudest(levels: dict[str, tuple[float, int]], count: int) -> dict[str, tuple[float, int]]:
    return dict(sorted(levels.items(), key=lambda item: item[1], reverse=True)[:count])
