"""Reports against each other: sources that the others contradict, and slips such as a mistyped floor.

A claim is checked against where the other reports' map puts its scan. A scan that matches nothing well is from
somewhere new, and is never held against its claim.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, hstack
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import betainc

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.grid import grid_squares
from app.positioning.sparse import directions
from app.positioning.survey import Survey
from workers.training.dataset import SEED
from workers.training.gridding import numbered, stacked
from workers.training.prepare.coarse_map import CoarseRadioMap
from workers.training.prepare.visits import witnesses, worth
from workers.training.transmitters.hearing import full_scans

FOLDS = 5
# With fewer visits, the others' map is too thin to contradict anything.
MIN_VISITS = 6
# A scan counts as recognised if it matches somewhere better than this share of the consistent scans do.
RECOGNISED_QUANTILE = 0.1
# A slip lies this many median errors away or on another floor, and matches worse there by this much in cosine.
SLIP_ERRORS = 5.0
SLIP_MARGIN = 0.15
FAIR_MATCH_SHARE = 0.9
MIN_PIONEERS = 3
# Floors are checked only where the map gets this many of them right.
MIN_FLOOR_RATE = 0.75
# Reports with a gap this wide around them form an island. One this small cannot vouch for itself.
ISLAND_GAP_M = 25.0
MINOR_ISLAND_SHARE = 0.1
# No transmitter is heard alike this far apart, so even this fair share of the usual match contradicts the claim.
FAR_M = 100.0
FAR_MATCH_SHARE = 0.6
# Two buildings never sound this much alike. Only so many of the largest islands are compared.
COPY_COSINE = 0.7
MAX_COMPARED_ISLANDS = 200
MIN_AREA_CELLS = 5
# A source is outvoted if this share of its claims is off by so many median errors, and chance cannot explain it.
LIE_ERRORS = 2.0
LIE_SHARE = 0.45
HONEST_SHARE = 0.2
LIE_CHANCE = 1e-3
# Between two, no vote can decide.
MIN_VOTERS = 3
# Where most verdicts stand, so many reports show the usual match and error, to a few percent.
GAUGING_REPORTS = 1_000


@dataclass(frozen=True)
class PeerReview:
    slips: Bools
    outvoted: Bools
    error_m: float | None = None  # the median error of the check itself


class _Check(NamedTuple):
    """For each report, what a map made without its group says. All is 0 for one that was not asked."""

    match: Floats  # the cosine with the best cell
    support: Floats  # the cosine with the cell that it claims, 0 if nobody else has been near it
    error_m: Floats  # beyond what its accuracy allows
    other_floor: Bools


@dataclass(frozen=True, eq=False)
class _Peers:
    survey: Survey
    coarse_map: CoarseRadioMap
    scans: csr_array
    visit: Ints
    pending: Bools  # its verdict is open

    def gauging(self, among: Bools) -> Bools:
        """The reports that show what is usual: all of these, or a sample where the verdicts on some stand."""
        if self.pending[among].all():
            return among
        drawn: Bools = np.random.default_rng(SEED).random(len(among)) * among.sum() < GAUGING_REPORTS
        return among & drawn

    def check(self, group: Ints, among: Bools, asked: Bools) -> _Check:
        """The map is of the reports `among` these."""
        survey, coarse_map = self.survey, self.coarse_map
        match, support, error_m = np.zeros((3, len(survey)))
        other_floor = np.zeros(len(survey), bool)
        fold = np.unique(group, return_inverse=True)[1] % FOLDS
        for number in np.unique(fold[asked]):
            for rows, cosines in coarse_map.matches(
                self.scans, among * (fold != number) * 1.0, np.flatnonzero(asked & (fold == number))
            ):
                claimed, found = coarse_map.cell[rows], coarse_map.cells.estimate(coarse_map.probabilities(cosines))
                match[rows], support[rows] = cosines.max(axis=1), cosines[np.arange(len(rows)), claimed]
                error_m[rows] = np.linalg.norm(found.places - survey.places[rows], axis=1)
                other_floor[rows] = found.layer != coarse_map.cells.layer[claimed]
        return _Check(match, support, np.maximum(error_m - np.nan_to_num(survey.accuracy_m), error_m / 3), other_floor)


def cross_check(
    survey: Survey, levels: csr_array, visit: Ints, coarse_map: CoarseRadioMap, pending: Bools
) -> PeerReview:
    """`levels` are the survey's in today's terms, so that old and new reports can speak for each other.

    Only the `pending` reports are checked, and the others only where those cast doubt on their source or their island.
    """
    # One or two readings cannot be placed well enough to contradict a claim, unless the site has nothing fuller.
    full = full_scans(survey)
    placed = survey.placed & (full | ~full.any())
    if len(np.unique(visit[placed])) < MIN_VISITS:
        return PeerReview(np.zeros(len(survey), bool), np.zeros(len(survey), bool))
    scans = directions(_with_csi(levels, survey))
    copies = _copies(survey, scans, coarse_map.cell)
    if not (placed & ~copies).any():
        return PeerReview(copies, np.zeros_like(copies))
    peers = _Peers(survey, coarse_map, scans, visit, pending)
    outvoted = _outvoted(peers, placed & ~copies)
    slips, error_m = _slips(peers, placed & ~copies & ~outvoted)
    return PeerReview(copies | slips, outvoted, error_m)


def _with_csi(levels: csr_array, survey: Survey) -> csr_array:
    """CSI that came without any level still shows that its transmitter was in range."""
    rows = [row for row in np.flatnonzero(np.diff(levels.indptr) == 0) if survey.channels[row]]
    names, columns = np.unique([survey.channels[row][0].transmitter for row in rows], return_inverse=True)
    in_range = csr_array((np.full(len(rows), -1, np.float32), (rows, columns)), shape=(len(survey), len(names)))
    return csr_array(hstack([levels, in_range], format="csr")) if rows else levels


def _copies(survey: Survey, scans: csr_array, cell: Ints) -> Bools:
    """Reports of a whole area that hears what a larger, distant one hears: coordinates with the wrong origin."""
    rows = np.flatnonzero(survey.placed)
    island = _islands(survey.places[rows], np.zeros_like(rows))
    sizes = np.bincount(island)
    members = csr_array((1 / sizes[island], (island, rows)), shape=(len(sizes), len(survey)))
    large = np.argsort(-sizes, kind="stable")[:MAX_COMPARED_ISLANDS]
    means, centres = (members[large] @ scans).toarray(), members[large] @ np.nan_to_num(survey.places)
    means /= np.linalg.norm(means, axis=1, keepdims=True).clip(1e-9)
    twice = (means @ means.T > COPY_COSINE) & (np.linalg.norm(centres[:, None] - centres, axis=2) > 2 * FAR_M)
    # In a sparse survey of a large hall every point is an island, and distant ones may well sound alike.
    twice &= np.bincount(numbered(np.column_stack([island, cell[rows]]))[0][:, 0])[large] >= MIN_AREA_CELLS
    copies = np.zeros(len(survey), bool)
    copies[rows] = np.isin(island, large[np.tril(twice).any(axis=1)])
    return copies


def _recognised(check: _Check, among: Bools) -> tuple[float, float]:
    """The match that counts as recognised, and the median error."""
    median_m = float(np.median(check.error_m[among]))
    consistent = among & (check.error_m <= median_m)
    return float(np.quantile(check.match[consistent], RECOGNISED_QUANTILE)) - 1e-4, median_m


def _outvoted(peers: _Peers, placed: Bools) -> Bools:
    """A source's say is the root of its evidence, and those that are outvoted must have under half of all."""
    survey, coarse_map = peers.survey, peers.coarse_map
    witness, evidence = witnesses(survey, placed), worth(peers.visit, coarse_map.cell) * placed
    say = np.sqrt(np.bincount(witness, evidence))
    if np.count_nonzero(say) < MIN_VOTERS:
        return np.zeros(len(survey), bool)
    say /= say.sum()
    judged, gauging = placed & (say[witness] < 0.5), peers.gauging(placed)
    group = np.where(judged, -1 - witness, peers.visit)
    check = peers.check(group, placed, gauging | (judged & peers.pending))
    recognised, median_m = _recognised(check, gauging)

    def is_off(check: _Check) -> Bools:
        return check.other_floor | (check.error_m > LIE_ERRORS * median_m + coarse_map.cell_size_m)

    def tally(check: _Check, among: Bools) -> list[Floats]:
        """For each source: how many of its claims could be tested, and how many of those are wrong."""
        testable = among & (check.match >= recognised) & ((check.support > 0) | (check.error_m > FAR_M))
        return [np.bincount(witness, evidence * rows).astype(float) for rows in (testable, testable & is_off(check))]

    # Where the map itself is often off, a source must be worse than that.
    usual = max(HONEST_SHARE, float(np.average(is_off(check), weights=evidence * gauging)))
    tested, wrong = tally(check, judged & peers.pending)
    # Only pending claims that are over the limit themselves can take their source over it. It then answers for all.
    doubtful = judged & (wrong > LIE_SHARE * tested)[witness]
    if (doubtful & ~peers.pending).any():
        tested, wrong = tally(peers.check(group, placed, doubtful), doubtful)
    # The chance of so many wrong claims or more, as a binomial tail.
    chance = betainc(wrong + 1e-9, tested - wrong + 1, usual)
    suspects = np.flatnonzero((wrong > LIE_SHARE * tested) & (chance < LIE_CHANCE))
    suspects = suspects[np.argsort(chance[suspects], kind="stable")]
    return survey.labelled & np.isin(witness, suspects[say[suspects].cumsum() < 0.5])


def _slips(peers: _Peers, among: Bools) -> tuple[Bools, float]:
    survey, coarse_map, gauging = peers.survey, peers.coarse_map, peers.gauging(among)
    island = np.zeros(len(survey), np.int64)
    island[among] = _islands(survey.places[among], survey.floor[among])
    sizes = np.bincount(island[among])
    minor = among & (sizes < MINOR_ISLAND_SHARE * sizes.max())[island]
    # A minor island stands or falls as one.
    doubtful_islands = np.unique(island[minor & peers.pending])
    asked = among & (peers.pending | np.isin(island, doubtful_islands))
    check = peers.check(np.where(minor, -1 - island, peers.visit), among, asked | gauging)
    recognised, median_m = _recognised(check, gauging)
    match = check.match.copy()
    for number in doubtful_islands:
        match[among & (island == number)] = np.median(check.match[among & (island == number)])
    elsewhere = check.error_m > SLIP_ERRORS * median_m + 2 * coarse_map.cell_size_m
    far = elsewhere & (check.error_m > FAR_M) & (match >= FAR_MATCH_SHARE * recognised)
    if 1 - check.other_floor[gauging].mean() >= MIN_FLOOR_RATE:
        elsewhere |= check.other_floor
    unsupported = check.support < check.match - SLIP_MARGIN
    # Only unmapped ground with several reports on it may be a new wing or floor, which gets the benefit of the doubt.
    pioneering = (check.support == 0) & (sizes[island] >= MIN_PIONEERS)
    contradicted = elsewhere & (match >= np.where(pioneering, 1, FAIR_MATCH_SHARE) * recognised)
    return np.asarray(asked & unsupported & (far | contradicted)), median_m


def _islands(places: Floats, floors: Ints) -> Ints:
    """Numbers the groups of reports that touch each other on one floor."""
    squares, square = numbered(grid_squares(places, floors, ISLAND_GAP_M))
    ends = KDTree(stacked(squares[:, 1:] * 1.0, squares[:, 0])).query_pairs(1.5, output_type="ndarray").T
    touching = coo_array((np.ones(ends.shape[1]), (ends[0], ends[1])), shape=(len(squares), len(squares)))
    return np.asarray(connected_components(touching, directed=False)[1][square])
