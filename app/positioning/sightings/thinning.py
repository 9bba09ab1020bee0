"""Which of a tag's scans are worth storing, when nobody surveys with it."""

import math

from msgspec import Struct

from app.positioning.sightings.windows import Sweep

# At one place the gap between stored scans doubles, from the first of these to the second.
SHORTEST_GAP_S, LONGEST_GAP_S = 3.0, 3_600.0
# The levels of a tag that lies still differ by less than this from their mean, as a root mean square.
MOVED_DB = 6.0
# However much a tag moves or its levels waver, it stores this many scans at once, and so many more a day.
ALLOWANCE, DAILY_ALLOWANCE = 1_000.0, 300.0
_FAINTEST_DBM = -95.0
_SMOOTHING = 0.3


class Thinning(Struct, array_like=True, gc=False):
    kept_s: float = -math.inf
    gap_s: float = SHORTEST_GAP_S
    allowance: float = ALLOWANCE
    place: dict[str, float] = {}  # the smoothed levels when a scan was last kept
    levels: dict[str, float] = {}

    def keeps(self, sweep: Sweep, may_move: bool) -> bool:
        heard = sweep.wifi | sweep.ble
        self.levels = {
            name: level + (1 - _SMOOTHING) * (self.levels.get(name, level) - level) for name, level in heard.items()
        }
        waited_s = abs(sweep.time_s - self.kept_s)
        moved = may_move and _distance_db(self.levels, self.place) > MOVED_DB
        allowance = min(self.allowance + waited_s * DAILY_ALLOWANCE / 86_400, ALLOWANCE)
        if waited_s < (SHORTEST_GAP_S if moved else self.gap_s) or allowance < 1:
            return False
        self.gap_s = SHORTEST_GAP_S if moved else min(2 * self.gap_s, LONGEST_GAP_S)
        self.kept_s, self.allowance, self.place = sweep.time_s, allowance - 1, self.levels
        return True


def _distance_db(one: dict[str, float], other: dict[str, float]) -> float:
    names = one.keys() | other.keys()
    squares = sum((one.get(name, _FAINTEST_DBM) - other.get(name, _FAINTEST_DBM)) ** 2 for name in names)
    return math.sqrt(squares / len(names)) if names else 0.0
