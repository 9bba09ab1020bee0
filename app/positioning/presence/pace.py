"""How long a device may be silent before it is away."""

import math
from typing import NamedTuple

from msgspec import Struct

# It is away after this many of its usual longest gaps, and at the latest after an hour.
GAPS_MISSED, MOST_PATIENCE_S = 3, 3_600.0
# Longer than a phone sleeps between scans. It halves with each gap that shows the device's pace.
FIRST_PATIENCE_S = 600.0
_ENOUGH_GAPS = 8
# An absence is taken for the device's pace if it was this many times as long as the call before it.
_BRIEF_CALL = 4


class Habit(NamedTuple):
    least_patience_s: float
    memory_s: float  # in which a long gap is forgotten


# Android allows four scans in two minutes, and a phone that has slept once will sleep again.
SCANNING = Habit(150.0, 6 * 3_600.0)
# Receivers hear a tag steadily, so most of its long gaps are real absences.
OVERHEARD = Habit(30.0, 600.0)


class ScanPace(Struct, array_like=True, gc=False):
    gap_s: float = 0.0  # its usual longest
    gaps: int = 0
    call_s: float = 0.0  # how long it has been here since its last absence

    def patience_s(self, habit: Habit) -> float:
        unknown_s = FIRST_PATIENCE_S / 2**self.gaps
        return min(max(GAPS_MISSED * self.gap_s, unknown_s, habit.least_patience_s), MOST_PATIENCE_S)

    def learn(self, gap_s: float, habit: Habit) -> None:
        patience_s = self.patience_s(habit)
        absent = gap_s > patience_s
        self.gap_s *= math.exp(-gap_s / habit.memory_s)
        if not absent or _BRIEF_CALL * self.call_s < gap_s < MOST_PATIENCE_S:
            self.gap_s, self.gaps = max(self.gap_s, min(gap_s, patience_s)), min(self.gaps + 1, _ENOUGH_GAPS)
        self.call_s = 0.0 if absent else self.call_s + gap_s
