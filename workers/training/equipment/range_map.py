"""What ranges to expect in each cell: by the anchors' places, and by what a survey shows that walls add."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from app.positioning.arrays import Floats, Ints
from app.positioning.equipment.range_map import STEP, RangeMap
from workers.training.equipment.anchors import (
    EITHER,
    MIN_SPOTS,
    PLACE_M,
    WIFI_RTT,
    Anchor,
    found_anchor,
    multilaterated,
)
from workers.training.equipment.ground import Ground
from workers.training.equipment.mounts import NAMED_APART_M, NEAR_M, Fading, Mounts, in_space
from workers.training.equipment.ranging import Ranging, Spots
from workers.training.gridding import nearest_among

# What walls add is alike over this distance, but for a share that is each spot's own.
WALL_M, OWN_SHARE = 1.5, 0.4
# Beyond so many of those distances it is unknown.
WALL_REACH = 8
# The usual noise is worth so many spots, and a survey can show it to be no less than this share.
USUAL_SPOTS, LEAST_SHARE = 15, 0.25
LEVEL_NOISE_DB, ROOM_NOISE_M = 4.0, 1.5
# Ranges hardly need equipment to say where people are, so that counts for this much. Beside a survey it is less likely.
ENCLOSURE_SAY, UNSURVEYED_NATS = 0.15, 4.0
# Stretches heights, so that another floor is never near.
_OTHER_FLOORS_APART = 1, 1, 100


class _Expected(NamedTuple):
    """Of one anchor."""

    point: Floats
    ranges_m: Floats  # for each cell
    noise_m: float
    growth: float


class _Fitted(NamedTuple):
    """The same with its ranges as they are stored, which takes a quarter of the memory."""

    point: Floats
    ranges: Ints
    noise_m: float
    growth: float


def fit_range_map(ranging: Ranging, mounts: Mounts, ground: Ground, ranges: Spots, levels: Spots) -> RangeMap | None:
    centres = in_space(ground.centres, ground.cells.floor)
    found: dict[int, _Fitted] = {}
    for number, usual in enumerate(ranging.usual):
        own, is_listed = ranges.of(number), number < len(mounts)
        placed, rooms = own.on_map(), own.take(np.isnan(own.points[:, 0]))
        unplaced_m: Floats = np.full(len(centres), NAMED_APART_M)
        if is_listed and mounts.zone[number]:
            [unplaced_m] = mounts.take(np.array([number])).distances_m(ground.cells)
        if is_listed and mounts.placed[number]:
            doubt_m = float(np.hypot(PLACE_M, mounts.vague_m[number]))
            anchor = multilaterated(placed.points, placed.values, Anchor(mounts.points[number], usual), doubt_m)
            expected = _around(anchor, placed, centres, float(mounts.vague_m[number]))
        elif len(placed.cell) >= MIN_SPOTS:
            expected = _around(found_anchor(placed.points, placed.values, usual), placed, centres, 0.0)
        elif is_listed or len(rooms.cell):
            expected = _Expected(np.full(3, np.nan), unplaced_m, ROOM_NOISE_M, WIFI_RTT.growth)
        else:
            continue
        ranges_m = np.where(np.isnan(centres[:, 0]), unplaced_m, expected.ranges_m)
        ranges_m[rooms.cell] = rooms.values
        found[number] = _Fitted(expected.point, _stored(ranges_m), expected.noise_m, expected.growth)
    if not found:
        return None

    heard = {number: own for number in found if len((own := levels.of(number).on_map()).cell) >= MIN_SPOTS}
    loud = {n: _levels(found[n].point, own, centres) for n, own in heard.items() if not np.isnan(found[n].point[0])}
    return RangeMap(
        ids=tuple(ranging.ids[number] for number in found),
        with_siblings=mounts.with_siblings,
        untried=tuple(ranging.ids[n] for n in found if ranging.usual[n] == EITHER and not len(ranges.of(n).cell)),
        anchors=np.array([each.point for each in found.values()]),
        noise_m=np.array([each.noise_m for each in found.values()], np.float32),
        growth=np.array([each.growth for each in found.values()], np.float32),
        expected=np.array([each.ranges for each in found.values()]),
        heard=tuple(ranging.ids[number] for number in loud),
        levels=np.array([dbm for dbm, _ in loud.values()], np.int16),
        noise_db=np.array([noise_db for _, noise_db in loud.values()], np.float32),
        cells=ground.cells,
        centres=centres,
        widths_m=ground.widths_m.astype(np.float32),
        priors=_priors(ground, centres, ranges.on_map(), equipped=len(mounts) > 0),
    )


def _around(anchor: Anchor, spots: Spots, centres: Floats, vague_m: float) -> _Expected:
    _, _, noise_m, growth = anchor.errors
    off_m = spots.values - anchor.ranges_m(spots.points)
    excess_m, times = _kriged(spots.points, off_m, noise_m + growth * np.abs(spots.values), centres)
    vague_m *= USUAL_SPOTS / (USUAL_SPOTS + len(off_m))
    return _Expected(anchor.point, anchor.ranges_m(centres) + excess_m, noise_m * times + vague_m, growth * times)


def _levels(point: Floats, spots: Spots, centres: Floats) -> tuple[Ints, float]:
    """An anchor's stored level in each cell, and its noise. The walls that lengthen a range also weaken the signal."""

    def faded_db(points: Floats) -> Floats:
        return np.asarray(-Fading().slope_db * np.log10(cdist(point[None], points, "sqeuclidean")[0] + NEAR_M**2) / 2)

    off_db = spots.values - faded_db(spots.points)
    excess_db, times = _kriged(spots.points, off_db - off_db.mean(), np.full(len(off_db), LEVEL_NOISE_DB), centres)
    dbm = np.nan_to_num(faded_db(centres) + off_db.mean() + excess_db, nan=spots.values.mean())
    return _stored(dbm), LEVEL_NOISE_DB * times


def _kriged(points: Floats, off: Floats, noise: Floats, asked: Floats) -> tuple[Floats, float]:
    """What is `off` at the `asked` points by a Gaussian process, and how many times the usual `noise` that leaves."""
    found = np.zeros(len(asked))
    if not len(off):
        return found, 1.0
    limit = 6 * noise * max(1, np.median(np.abs(off) / noise))
    inverse = np.linalg.inv(_kernel(points, points) + OWN_SHARE * np.eye(len(off)))
    weights = inverse @ off.clip(-limit, limit)
    reach_m = WALL_REACH * WALL_M
    around = np.flatnonzero(cdist(points[:1], asked)[0] <= cdist(points[:1], points).max() + reach_m)
    near = around[cdist(points, asked[around]).min(axis=0) < reach_m]
    found[near] = _kernel(asked[near], points) @ weights
    # Each spot's error with that spot left out has a closed form. The median of |Student's t| is 0.76 of its scale.
    times = max(np.median(np.abs(weights / np.diag(inverse)) / noise) / 0.76, LEAST_SHARE)
    return found, float(times ** (len(off) / (USUAL_SPOTS + len(off))))


def _kernel(a: Floats, b: Floats) -> Floats:
    """Matérn 3/2."""
    distances = cdist(a * _OTHER_FLOORS_APART, b * _OTHER_FLOORS_APART) / WALL_M
    return np.asarray((1 + distances) * np.exp(-distances))


def _priors(ground: Ground, centres: Floats, spots: Spots, equipped: bool) -> Floats:
    """People are among the surveyed spots, or near the equipment."""
    priors, surveyed = ENCLOSURE_SAY * ground.enclosure, np.unique(spots.points * _OTHER_FLOORS_APART, axis=0)
    if len(surveyed) >= MIN_SPOTS:
        gap_m = max(np.median(nearest_among(surveyed, 2)[0][:, 1]), ground.widths_m.min() / 2)
        gaps = KDTree(surveyed).query(centres[ground.placed] * _OTHER_FLOORS_APART)[0] / gap_m
        near = -2 * np.log1p(gaps**4)
        priors[ground.placed] = np.maximum(near, priors[ground.placed] - UNSURVEYED_NATS) if equipped else near
    return np.asarray(priors + np.log(ground.areas), np.float32)


def _stored(values: Floats) -> Ints:
    return np.asarray((values / STEP).round().clip(-(2**15), 2**15 - 1), np.int16)
