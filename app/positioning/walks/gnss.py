"""Which satellite fixes are worth trusting. Indoors, only about half lie within the radius that they claim."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.positioning.origin import Origin
from app.positioning.walks.reckoning import Reckoning
from hereabouts.wire.walks import GnssFix

NO_ORIGIN = "the site has no origin"
REPEATED = "repeats the fix before it"
POOR_ACCURACY = "poor claimed accuracy"
FEW_SATELLITES = "too few satellites"
FAR_AWAY = "far from the site"
LONE = "not in a run of good fixes"
CONTRADICTED = "disagrees with the rest of the walk"

# Fixes that claim worse are mostly from the network or from reflections, and can be hundreds of metres off.
MAX_CLAIMED_M = 8.0
# No phone is better than this beside a building, whatever it claims.
MIN_CLAIMED_M = 2.0
# Four solve for place and time. It takes two more for the receiver to notice a reflected signal.
MIN_SATELLITES = 6
MAX_DISTANCE_M = 100_000.0
# Loggers write one fix twice, a moment apart, and a receiver that has lost the sky repeats its last one.
SAME_FIX_S, STALE_AFTER_M = 0.5, 3.0
# A receiver's first and last fixes are its worst, and nothing confirms a single one.
MIN_RUN, MAX_RUN_GAP_S = 3, 60.0


class SiteFix(NamedTuple):
    """A fix in the site's coordinates."""

    t: float
    x: float
    y: float
    accuracy_m: float


def trusted_fixes(
    fixes: Sequence[GnssFix], origin: Origin | None, reckoning: Reckoning
) -> tuple[list[SiteFix], Counter[str]]:
    """The fixes that pass every test, in order of time, and how many failed each.

    The last test, agreement with the steps and the other measurements, is the smoother's.
    """
    if origin is None:
        return [], Counter(NO_ORIGIN for _ in fixes)
    ordered = sorted(fixes, key=lambda fix: fix.t)
    walked = reckoning.totals(np.array([fix.t for fix in ordered], float)).walked_m.tolist()
    rejections: Counter[str] = Counter()
    runs: list[list[SiteFix]] = []
    previous, first_seen_m = None, 0.0
    for fix, walked_m in zip(ordered, walked, strict=True):
        repeated = False
        if previous is not None and (fix.lat, fix.lon) == (previous.lat, previous.lon):
            repeated = fix.t - previous.t < SAME_FIX_S or walked_m - first_seen_m > STALE_AFTER_M
        else:
            first_seen_m = walked_m
        if repeated:
            rejections[REPEATED] += 1
            continue
        previous = fix
        if fault := _fault(fix):
            rejections[fault] += 1
            continue
        x, y = origin.to_site(fix.lat, fix.lon)
        if math.hypot(x, y) > MAX_DISTANCE_M:
            rejections[FAR_AWAY] += 1
            continue
        if not runs or fix.t - runs[-1][-1].t > MAX_RUN_GAP_S:
            runs.append([])
        runs[-1].append(SiteFix(fix.t, x, y, max(fix.accuracy_m or MAX_CLAIMED_M, MIN_CLAIMED_M)))
    rejections.update(LONE for run in runs if len(run) < MIN_RUN for _ in run)
    return [fix for run in runs if len(run) >= MIN_RUN for fix in run], rejections


def _fault(fix: GnssFix) -> str | None:
    # Android reports an accuracy of 0 when it has none. Then only the satellites can vouch for the fix.
    if (fix.accuracy_m or 0) > MAX_CLAIMED_M or (not fix.accuracy_m and fix.satellites is None):
        return POOR_ACCURACY
    if fix.satellites is not None and fix.satellites < MIN_SATELLITES:
        return FEW_SATELLITES
    return None
