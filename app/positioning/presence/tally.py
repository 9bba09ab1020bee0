"""Sums for each area and step of time. They name no device, and can be added up in any order."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

SHORT_STEP_S, LONG_STEP_S = 300, 3_600
ALL_TIME = 0  # in place of a step and its start
# A position is tallied within this time.
_NEWS_LAG_S = 3.0

Level = Literal["site", "floor", "zone"]


class Area(NamedTuple):
    level: Level
    name: str  # empty for the site


@dataclass(slots=True)
class Sums:
    device_s: float = 0.0
    peak: int = 0
    visits: int = 0  # that began
    ended: int = 0
    dwell_s: float = 0.0  # of those that ended


def step_start_s(time_s: float, step_s: int) -> int:
    return int(time_s // step_s) * step_s


def areas_of(floor: int | None, zone: str | None) -> list[Area]:
    areas = [Area("site", "")]
    if floor is not None:
        areas.append(Area("floor", str(floor)))
    if zone:
        areas.append(Area("zone", zone))
    return areas


class OccupancyTally:
    def __init__(self, kept_since_s: Mapping[int, float]) -> None:
        """`kept_since_s` is by the length of a step. Older steps are not tallied."""
        self._kept_since_s = kept_since_s
        self.sums: defaultdict[tuple[Area, int, int], Sums] = defaultdict(Sums)  # by area, step and start
        self.growth: Counter[Area] = Counter()

    def begin(self, area: Area, time_s: float) -> None:
        self.growth[area] += 1
        for sums in self._at(area, time_s):
            sums.visits += 1

    def stay(self, area: Area, from_s: float, until_s: float) -> None:
        if from_s >= until_s:
            return
        self.sums[area, ALL_TIME, ALL_TIME].device_s += until_s - from_s
        for step_s, kept_since_s in self._kept_since_s.items():
            for start_s in range(step_start_s(max(from_s, kept_since_s), step_s), math.ceil(until_s), step_s):
                self.sums[area, step_s, start_s].device_s += min(until_s, start_s + step_s) - max(from_s, start_s)

    def end(self, area: Area, since_s: float, time_s: float) -> None:
        self.growth[area] -= 1
        for sums in self._at(area, time_s):
            sums.ended += 1
            sums.dwell_s += time_s - since_s

    def note_peaks(self, present: Mapping[Area, int], time_s: float) -> None:
        """`present` are the counts after all that was tallied. They say nothing of a step that is over."""
        for (area, step_s, start_s), sums in self.sums.items():
            if step_s != ALL_TIME and time_s < start_s + step_s + _NEWS_LAG_S:
                count = present.get(area, 0)
                sums.peak = max(count, count - self.growth[area])

    def _at(self, area: Area, time_s: float) -> list[Sums]:
        steps = [
            self.sums[area, step_s, start_s]
            for step_s, kept_since_s in self._kept_since_s.items()
            if (start_s := step_start_s(time_s, step_s)) + step_s > kept_since_s
        ]
        return [*steps, self.sums[area, ALL_TIME, ALL_TIME]]
