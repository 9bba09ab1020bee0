"""Listed radios that are not where the list says. They are loud together with the wrong neighbours."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.equipment.radio_map import DRAWS, SHARE_PER_DB
from app.positioning.sparse import row_numbers
from app.positioning.survey import Survey
from workers.training.equipment.ground import Ground
from workers.training.equipment.inferring import loudest_places, peaks_dbm
from workers.training.equipment.listening import Listening
from workers.training.equipment.mounts import NEAR_M, Mounts, Place
from workers.training.gridding import stacked

# A scan was taken near a radio if that is within so much of its own peak, and of the scan's loudest listed one.
NEAR_PEAK_DB, LEAD_DB = 15.0, 3.0
MIN_SCANS, MIN_LOCATED = 5, 2
# Someone has been at its listed place if this near. It is very loud at this quantile of the scans' loudest.
VISITED_M, VERY_LOUD = 4.0, 0.8
# It is misplaced only if it seems this many spacings and metres away, or on another floor,
FAR_SPACINGS, FAR_M = 1.5, 10.0
# and the other radios' shares in those scans fit there better by so many nats.
CLEAR_NATS = 1.0
# So it is if this share of what is heard near it is listed so far away.
OUT_OF_RANGE_SHARE, OUT_OF_RANGE_M = 0.2, 100.0
# That takes so many other radios. Those that are heard most with far ones are tried, up to this many in a round.
MIN_NEIGHBOURS, MAX_SUSPECTS = 3, 200
# A wrong place also makes its neighbours look wrong, so the worst are moved first.
ROUNDS, WORST_SHARE = 3, 0.5


def misplaced_radios(listening: Listening, mounts: Mounts, ground: Ground, survey: Survey) -> dict[str, Place]:
    """Where each one seems to hang."""
    mounts = mounts.take(listening.mounts)
    scan, radio, dbm = listening.flat(mounts.placed)
    if not len(scan):
        return {}
    loudest = peaks_dbm(scan, dbm, len(listening.rows))
    near = (dbm >= peaks_dbm(radio, dbm, len(mounts))[radio] - NEAR_PEAK_DB) & (dbm >= loudest[scan] - LEAD_DB)
    # The loudest of a faint scan is not near either.
    near &= dbm >= np.median(loudest[scan]) - LEAD_DB
    row = listening.rows[scan]
    found = _by_located(mounts, survey, row[near], radio[near], dbm[near], float(np.quantile(loudest[scan], VERY_LOUD)))

    shape = len(listening.rows), len(mounts)
    amplitudes = coo_array((np.exp(SHARE_PER_DB * (dbm - loudest[scan])), (scan, radio)), shape)
    heard_with = (coo_array((np.ones(near.sum()), (scan[near], radio[near])), shape).T @ amplitudes).tocsr()
    judged = np.bincount(radio[near], minlength=len(mounts)) >= MIN_SCANS
    # Located reports that have it near its place settle the matter.
    judged &= np.bincount(radio[near], survey.placed[row[near]], len(mounts)) < MIN_LOCATED
    for _ in range(ROUNDS):
        worst = _by_neighbours(mounts.moved(found), ground, heard_with, judged)
        if not worst:
            break
        found |= worst
    return found


def _is_far(some: Mounts, among: Mounts, places: Floats, floor: Ints) -> Bools:
    far_m = np.maximum(FAR_SPACINGS * np.median(among.spacing_m), FAR_M) + some.vague_m
    return np.asarray((np.hypot(*(places - some.places).T) > far_m) | (floor != some.floor))


def _by_located(
    mounts: Mounts, survey: Survey, row: Ints, radio: Ints, dbm: Floats, loud_dbm: float
) -> dict[str, Place]:
    """From the readings of scans near each radio: most say where they were, and all of those are far from its place."""
    counts, given = np.bincount(radio, minlength=len(mounts)), survey.placed[row]
    if not given.any():
        return {}
    radio, dbm, places, floor = radio[given], dbm[given], survey.places[row[given]], survey.floor[row[given]]
    located = np.bincount(radio, minlength=len(mounts))
    far = np.bincount(radio, _is_far(mounts.take(radio), mounts, places, floor), len(mounts))
    # A corridor carries a signal far. So a radio beyond the survey is doubted only if it is very loud within it.
    reported = KDTree(stacked(survey.places, survey.floor)[survey.placed])
    visited = reported.query(stacked(np.nan_to_num(mounts.places), mounts.floor))[0] < VISITED_M
    doubted = visited | (peaks_dbm(radio, dbm, len(mounts)) >= loud_dbm)
    wrong = doubted & (far == located) & (located >= MIN_LOCATED) & (2 * located > counts)
    found, found_floor = loudest_places(radio, dbm, places, floor, len(mounts))
    return {mounts.ids[n]: Place.at(found[n], found_floor[n]) for n in np.flatnonzero(wrong)}


def _by_neighbours(mounts: Mounts, ground: Ground, heard_with: csr_array, judged: Bools) -> dict[str, Place]:
    """`heard_with` is radios × radios: the amplitudes of all, summed over the scans near each."""
    points = stacked(np.nan_to_num(mounts.places), mounts.floor)
    radio, other = row_numbers(heard_with), heard_with.indices
    apart_m = np.linalg.norm(points[radio] - points[other], axis=1)
    strangers = np.bincount(radio, heard_with.data * (apart_m > FAR_M), len(mounts)) / heard_with.sum(axis=1).clip(1e-9)
    judged = judged & (np.bincount(radio, apart_m >= NEAR_M, len(mounts)) >= MIN_NEIGHBOURS)
    suspects = np.flatnonzero(judged)[np.argsort(-strangers[judged], kind="stable")[:MAX_SUSPECTS]]
    if not len(suspects):
        return {}

    # Each is judged as if it, and its other bands, were not there.
    others = (cdist(points[suspects], points) >= NEAR_M) & mounts.placed
    heard = heard_with[suspects].toarray()
    shares = heard * others / (heard * others).sum(axis=1, keepdims=True)
    cells, own = ground.cells.take(ground.placed), mounts.take(suspects)
    table = mounts.usual_levels(cells)
    table *= SHARE_PER_DB
    fits = shares.astype(np.float32) @ table
    fits -= np.log(others.astype(np.float32) @ np.exp(table, out=table))
    best, rows = (fits + ground.enclosure[ground.placed] / DRAWS).argmax(axis=1), np.arange(len(suspects))
    gains = fits[rows, best] - fits[rows, ground.nearest(own.places, own.floor)]
    # From very far, all the others would be equally loud, which may fit. But they would not be heard at all.
    remote = cdist(own.places, mounts.places) > OUT_OF_RANGE_M
    out_of_range = np.vecdot(heard, remote) > OUT_OF_RANGE_SHARE * heard.sum(axis=1)
    gains += CLEAR_NATS * (out_of_range & (np.vecdot(shares, remote) > 0.5))
    gains *= _is_far(own, mounts, cells.places[best], cells.floor[best])
    wrong = np.flatnonzero(gains > max(CLEAR_NATS, WORST_SHARE * gains.max()))
    return {own.ids[n]: Place.at(cells.places[best[n]], cells.floor[best[n]]) for n in wrong}
