"""What ranges show about the list, even where they do not say where they were taken."""

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.equipment.range_map import RangeMap
from app.positioning.survey import Survey
from workers.training.equipment.anchors import UWB, WIFI_RTT, Anchor, RangeErrors, found_anchor
from workers.training.equipment.mounts import STOREY_M, Mounts, Place
from workers.training.equipment.ranging import Ranging, Spots

# With this many ranges, the others expose a wrong one.
MIN_RANGES = 4
MIN_SCANS, MAX_SCANS, SCANS_AT_ONCE = 20, 1_500, 32
# The median miss of a range, under and over which it is plainly UWB's or plainly Wi-Fi's.
UWB_MISS_M, WIFI_MISS_M = 0.12, 0.3
# An anchor is misplaced if so many spots put it this many times its noise away, and fit so much better then.
MIN_SPOTS, FAR_NOISES, BETTER_SHARE = 6, 8.0, 0.35


def placed_by_ranges(range_map: RangeMap, survey: Survey) -> tuple[Floats, Ints]:
    """Each report's place and floor: its own, or that of its ranges if they are enough, or NaN."""
    places, floor = survey.places.copy(), survey.floor.copy()
    rows = np.flatnonzero(~survey.labelled & (np.diff(survey.ranges.indptr) >= MIN_RANGES))
    usable = {row: range_map.usable(survey.observation(row)) for row in rows[:: len(rows) // MAX_SCANS + 1].tolist()}
    enough = [row for row, ranges in usable.items() if len(ranges) >= MIN_RANGES]
    for some in (enough[first : first + SCANS_AT_ONCE] for first in range(0, len(enough), SCANS_AT_ONCE)):
        found = range_map.locate(range_map.ranges([usable[row] for row in some]))
        places[some] = np.column_stack([found.places.real, found.places.imag])
        floor[some] = range_map.cells.floor[found.probabilities.argmax(axis=1)]
    return places, floor


def _misses_m(ranging: Ranging, mounts: Mounts, spots: Spots) -> dict[int, Floats]:
    own = {number: spots.of(number).on_map() for number in np.unique(spots.anchor).tolist() if number < len(mounts)}
    return {
        number: np.abs(Anchor(mounts.points[number], ranging.usual[number]).ranges_m(each.points) - each.values)
        for number, each in own.items()
        if mounts.placed[number] and len(each.cell)
    }


def evident_errors(ranging: Ranging, mounts: Mounts, spots: Spots) -> RangeErrors | None:
    """Which kind the site's ranges are, if that is plain. `ranging` and the `spots` take them for UWB's."""
    misses_m = np.concatenate([[], *_misses_m(ranging, mounts, spots).values()])
    if len(misses_m) < MIN_SCANS * MIN_RANGES:
        return None
    return UWB if np.median(misses_m) < UWB_MISS_M else WIFI_RTT if np.median(misses_m) > WIFI_MISS_M else None


def misplaced_anchors(ranging: Ranging, mounts: Mounts, spots: Spots) -> dict[str, Place]:
    found = {}
    for number, misses_m in _misses_m(ranging, mounts, spots).items():
        listed, own = Anchor(mounts.points[number], ranging.usual[number]), spots.of(number).on_map()
        far_m = FAR_NOISES * listed.errors.noise_m + mounts.vague_m[number]
        if len(misses_m) < MIN_SPOTS or np.median(misses_m) < far_m / 2:
            continue
        free = found_anchor(own.points, own.values, listed.errors)
        better = np.median(np.abs(free.ranges_m(own.points) - own.values)) < BETTER_SHARE * np.median(misses_m)
        if better and np.linalg.norm(free.point - listed.point) > far_m:
            found[mounts.ids[number]] = Place.at(free.point, own.points[own.values.argmin(), 2] / STOREY_M)
    return found
