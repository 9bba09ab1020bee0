"""Which of a site's receivers are listening. Each process notes what reaches it, and they swap notes each second."""

import math
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec
from msgspec import Struct

from app.positioning.sightings.windows import SLOWEST_PACE_S
from app.services.runtime.live.listening import Listener
from app.services.runtime.live.state import LiveState
from app.services.site import Site

# A receiver is silent after this many of its usual longest gaps, and no sooner than so many seconds.
SILENT_PACES, LEAST_SILENCE_S = 5, 30.0
MAX_UNLISTED = 2_000
_FORGET_UNLISTED_S = 86_400
_NOTES_LAST_S = 7 * 86_400
# The notes of a process that has ended are dropped after this long. The others have learned them by then.
_PROCESS_GONE_S = 60
_RATE_MEMORY_S = 30.0
_MAX_SOURCES = 100

State = Literal["online", "silent", "offline"]


class Rate(Struct, array_like=True, gc=False):
    """Events a second, over about the last half minute."""

    count: float = 0.0
    span_s: float = 0.0

    def add(self, count: int, elapsed_s: float) -> None:
        kept = math.exp(-elapsed_s / _RATE_MEMORY_S)
        self.count, self.span_s = self.count * kept + count, self.span_s * kept + elapsed_s

    @property
    def per_second(self) -> float:
        return self.count / max(self.span_s, 1.0)


class Signs(Struct, array_like=True, gc=False):
    """A receiver's signs of life, by the server's clock."""

    heard_s: float = 0.0
    since_s: float = 0.0  # it has not been silent since
    pace_s: float = 0.0  # its usual longest gap
    will_s: float = 0.0

    @property
    def patience_s(self) -> float:
        return max(SILENT_PACES * (self.pace_s or SLOWEST_PACE_S), LEAST_SILENCE_S)

    def note(self, now_s: float) -> None:
        gap_s = now_s - self.heard_s
        if gap_s > self.patience_s:
            self.since_s = now_s
        if 0 < gap_s <= SLOWEST_PACE_S and self.will_s < self.heard_s:
            self.pace_s = max(self.pace_s - gap_s / 10, gap_s)
        self.heard_s = now_s


class _Notes(Struct):
    process: str
    time_s: float
    signs: dict[str, Signs]
    rates: dict[str, float]
    malformed: dict[str, int]  # by process and source, with a space between them


_decode = msgspec.msgpack.Decoder(_Notes).decode


class Receivers:
    def __init__(self, live: LiveState, site_pk: int) -> None:
        self.signs: dict[str, Signs] = {}
        self.offline: frozenset[str] = frozenset()
        self.rates: dict[str, float] = {}
        self._live, self._key, self._process = live, f"receivers:{site_pk}:", secrets.token_hex(8)
        self.listener = Listener(live, f"{self._key}listening", self._process)
        self._counts: Counter[str] = Counter()
        self._own_rates: dict[str, Rate] = {}
        self._malformed: Counter[str] = Counter()
        self._swapped_s = time.time()

    def note(self, site: Site, counts: Mapping[str, int], now_s: float) -> None:
        for name, count in counts.items():
            if signs := self._signs_of(site, name):
                signs.note(now_s)
                self._counts[name] += count
        if not self.offline.isdisjoint(counts):
            self.offline = self.offline.difference(counts)

    def note_will(self, site: Site, name: str, now_s: float) -> None:
        if signs := self._signs_of(site, name):
            signs.will_s = now_s
            self.offline |= {name}

    def count_malformed(self, source: str, count: int) -> None:
        name = f"{self._process} {source}"
        crowded = name not in self._malformed and len(self._malformed) >= _MAX_SOURCES
        self._malformed[f"{self._process} other" if crowded else name] += count

    @property
    def malformed(self) -> dict[str, int]:
        by_source: Counter[str] = Counter()
        for name, count in self._malformed.items():
            by_source[name.partition(" ")[2]] += count
        return dict(sorted(by_source.items()))

    @property
    def is_empty(self) -> bool:
        return not (self.signs or self._malformed) and self.listener.receiver is None

    def state_of(self, name: str, now_s: float) -> State:
        signs = self.signs[name]
        if signs.will_s >= signs.heard_s:
            return "offline"
        return "silent" if now_s - signs.heard_s > signs.patience_s else "online"

    async def swap_notes(self, site: Site) -> None:
        now_s = time.time()
        own = _Notes(self._process, now_s, self.signs, self._measure_rates(now_s), self._malformed)
        swapped = await self._live.swap(self._key, self._process, msgspec.msgpack.encode(own), _NOTES_LAST_S)
        others = list(map(_decode, swapped))
        self._learn(others, own.rates, now_s)
        if gone := [each.process for each in others if now_s - each.time_s > _PROCESS_GONE_S]:
            await self._live.withdraw(self._key, gone)
        for name, signs in list(self.signs.items()):
            if name not in site.listed and now_s - max(signs.heard_s, signs.will_s) > _FORGET_UNLISTED_S:
                del self.signs[name]
                self._own_rates.pop(name, None)
        self.offline = self._not_listening(now_s)
        await self.listener.swap_notes()

    def _signs_of(self, site: Site, name: str) -> Signs | None:
        if name not in self.signs and (name in site.listed or len(self.signs) < len(site.listed) + MAX_UNLISTED):
            self.signs[name] = Signs()
        return self.signs.get(name)

    def _measure_rates(self, now_s: float) -> dict[str, float]:
        elapsed_s, self._swapped_s = max(now_s - self._swapped_s, 0), now_s
        for name in self._own_rates.keys() | self._counts.keys():
            self._own_rates.setdefault(name, Rate()).add(self._counts[name], elapsed_s)
        self._counts.clear()
        return {name: rate.per_second for name, rate in self._own_rates.items()}

    def _learn(self, others: Iterable[_Notes], own_rates: dict[str, float], now_s: float) -> None:
        self.rates = dict(own_rates)
        for notes in others:
            self._malformed |= Counter(notes.malformed)
            for name, theirs in notes.signs.items():
                ours = self.signs.setdefault(name, theirs)
                if theirs.heard_s > ours.heard_s:
                    ours.heard_s, ours.since_s, ours.pace_s = theirs.heard_s, theirs.since_s, theirs.pace_s
                ours.will_s = max(ours.will_s, theirs.will_s)
            for name, rate in notes.rates.items():
                faded = rate * math.exp(-max(now_s - notes.time_s, 0) / _RATE_MEMORY_S)
                self.rates[name] = self.rates.get(name, 0) + faded

    def _not_listening(self, now_s: float) -> frozenset[str]:
        """Silence tells only if another receiver has been heard all the while. Otherwise the link may be down."""
        states = {name: self.state_of(name, now_s) for name in self.signs}
        runs_s = (self.signs[name].heard_s - self.signs[name].since_s for name in states if states[name] == "online")
        longest_run_s = max(runs_s, default=0.0)
        return frozenset(
            name
            for name, state in states.items()
            if state == "offline" or (state == "silent" and longest_run_s >= self.signs[name].patience_s)
        )
