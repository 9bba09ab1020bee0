"""What ranges show about the list, even where they do not say where they were taken."""

from collections.abc import Iterator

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


def _on_their_floors(ranging: Ranging, mounts: Mounts, spots: Spots) -> Iterator[tuple[int, Anchor, Spots]]:
    """Each placed anchor and its spots. Neither a storey's height nor what its slab adds to a range is known."""
    for number in np.intersect1d(spots.anchor, np.flatnonzero(mounts.placed)).tolist():
        own = spots.of(number).on_map()
        own = own.take(own.points[:, 2] == STOREY_M * mounts.floor[number])
        yield number, Anchor(mounts.points[number], ranging.usual[number]), own


def _misses_m(anchor: Anchor, spots: Spots) -> Floats:
    return np.abs(anchor.ranges_m(spots.points) - spots.values)


def evident_errors(ranging: Ranging, mounts: Mounts, spots: Spots) -> RangeErrors | None:
    """Which kind the site's ranges are, if that is plain. `ranging` and the `spots` take them for UWB's."""
    misses_m = np.concatenate(
        [[], *(_misses_m(anchor, own) for _, anchor, own in _on_their_floors(ranging, mounts, spots))]
    )
    if len(misses_m) < MIN_SCANS * MIN_RANGES:
        return None
    return UWB if np.median(misses_m) < UWB_MISS_M else WIFI_RTT if np.median(misses_m) > WIFI_MISS_M else None


def misplaced_anchors(ranging: Ranging, mounts: Mounts, spots: Spots, surveyed: bool) -> dict[str, Place]:
    """Unless the `spots` are `surveyed`, they were placed by the other anchors, most of which must then be right."""
    found, judged, doubted = {}, 0, 0
    for number, listed, own in _on_their_floors(ranging, mounts, spots):
        far_m = FAR_NOISES * listed.errors.noise_m + mounts.vague_m[number]
        judged += len(own.cell) >= MIN_SPOTS
        if len(own.cell) < MIN_SPOTS or (miss_m := np.median(_misses_m(listed, own))) < far_m / 2:
            continue
        doubted += 1
        free = found_anchor(own.points, own.values, listed.errors)
        if (
            np.median(_misses_m(free, own)) < BETTER_SHARE * miss_m
            and np.hypot(*(free.point - listed.point)[:2]) > far_m
        ):
            found[mounts.ids[number]] = Place.at(free.point, mounts.floor[number])
    return found if surveyed or 3 * doubted <= judged else {}
