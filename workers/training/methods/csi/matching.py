"""Fitting the `match` method. It judges its own matches on revisits and on places that were left out."""

from itertools import product

import numpy as np
from scipy.special import softmax

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.csi.encoder import to_unit_length
from app.positioning.csi.matching import NEIGHBOURS, Exemplars, Matcher
from app.positioning.csi.trend_map import Guided
from workers.training.dataset import Dataset, TrainingSet, WarmStart
from workers.training.methods.csi.groups import group_means
from workers.training.methods.csi.sets import CsiSet
from workers.training.prepare.weights import fair_share

# Every locate reads all exemplars, so they are held to 24 MB.
MAX_EXEMPLAR_VALUES = 6_000_000
# At the nearest exemplar of another cell, the kernel has usually fallen to e to the minus this.
DECAY_AT_STRANGER = 1.2
LEAST_GAP = 0.01
# Doors, chairs and people move overnight, so a revisit within hours matches better than later scans will.
SAME_DAY_S = 12 * 3600
# The share of scans that come from unsurveyed spots is taken to be this many times the share of visits that went to a
# new cell, because surveyors return to their spots more often than users hit them. It stays within the limits.
NEW_SPOT_FACTOR, NEW_SPOT_SHARES = 2.0, (0.1, 0.6)
# Until revisits say otherwise, a match must be better than so many of the best matches at unsurveyed places,
CHANCE_QUANTILE = 0.9
# and its odds grow by e to the power of this with each standard deviation of those.
USUAL_STEEPNESS = 3.0
LEAST_CHANCE_SPREAD = 0.03
# Fewer may be two spots that happen to share a cell.
MIN_REVISITS = 5
# What revisits may choose instead. A shift is in those standard deviations.
STEEPNESS_DOUBLINGS = (-2, -1, 0, 1)
THRESHOLD_SHIFTS = (-4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 2)
# Each step away from the usual has to gain this share of one visit's error, so that a few revisits change little.
STUBBORNNESS = 0.25
# Choices within about so many visits' error of the best are averaged, since luck decides between them.
TIE_VISITS = 2.0
# Enough for the log loss to judge floors and zones, which metres miss, and to keep the probabilities honest.
LOG_LOSS_WEIGHT = 0.05
LEAST_ERROR_M = 0.01
# What a match below the threshold is worth. Where spots are revisited, it is more often one that has drifted.
LEAN, REVISITED_LEAN = 2.0, 8.0


def fit(training: TrainingSet, _start: WarmStart | None) -> Guided:
    assert isinstance(training, CsiSet)
    return Guided(fit_matcher(training), training.trends.trend_map)


def fit_matcher(training: CsiSet) -> Matcher:
    rows = np.flatnonzero(training.dataset.labelled)
    dataset, details = training.dataset.take(rows), training.features(rows)[:, : training.encoder.detail_width]
    _, probes, by_trends = training.trends

    means, stays = _stays(dataset, details)
    cell, truth, cosines = dataset.cell[stays], dataset.cell[probes], details[probes] @ means.T
    same_cell = truth[:, None] == cell
    strangers = np.where(same_cell, -np.inf, cosines)
    gap = 1 - np.median(strangers.max(1).clip(0))
    exemplars = Exemplars(means, cell, len(dataset.cells), float(DECAY_AT_STRANGER / max(gap, LEAST_GAP)))

    # Revisits alone would teach it to trust every match. So each is tried again as if its cell had no survey.
    elsewhere, trial = exemplars.similarity(strangers), None
    copies = _near_copies(dataset, probes, stays, same_cell)
    # A visit with other transmitters or another chip has a cosine of 0, and is no revisit.
    again = np.flatnonzero((same_cell & ~copies & (cosines != 0)).any(1))
    if (visits := len(np.unique(dataset.visit[probes[again]]))) >= MIN_REVISITS:
        revisited = exemplars.similarity(np.where(copies, -np.inf, cosines)[again])
        twice = np.tile(again, 2)
        new_share = np.clip(NEW_SPOT_FACTOR * len(np.unique(cell)) / len(cell), *NEW_SPOT_SHARES)
        shares = np.repeat([1 - new_share, new_share], len(again)) / len(again)
        trial = _Probes(
            np.vstack([revisited, elsewhere[again]]),
            by_trends[twice],
            truth[twice],
            dataset.cells.places,
            shares,
            visits,
        )
    return Matcher(exemplars, *_odds(elsewhere.max(1), trial), lean=REVISITED_LEAN if dataset.revisited else LEAN)


def _stays(dataset: Dataset, details: Floats) -> tuple[Floats, Ints]:
    """The mean detail and the first row of each stay at one spot. A large survey keeps each cell's newest."""
    spots = np.column_stack([dataset.visit, dataset.cell, np.nan_to_num(dataset.survey.places)])
    _, first, stay = np.unique(spots, axis=0, return_index=True, return_inverse=True)
    kept = fair_share(dataset.cell[first], dataset.survey.time_s[first], MAX_EXEMPLAR_VALUES // details.shape[1])
    means = group_means(details, stay)[kept]
    to_unit_length(means)
    return means, first[kept]


def _near_copies(dataset: Dataset, probes: Ints, stays: Ints, same_cell: Bools) -> Bools:
    """Probes × stays: the probe's own visit, and its whole day if its cell was also visited on another."""
    same_day = np.abs(dataset.survey.time_s[probes, None] - dataset.survey.time_s[stays]) < SAME_DAY_S
    other_days = (same_cell & ~same_day).any(1, keepdims=True)
    return np.asarray((dataset.visit[probes, None] == dataset.visit[stays]) | (same_day & other_days))


class _Probes:
    """Probes whose cells are known, ready to be placed with any steepness and threshold."""

    def __init__(
        self, similarity: Floats, by_trends: Floats, truth: Ints, places: Floats, shares: Floats, visits: int
    ) -> None:
        self.shares, self.visits = shares, visits
        scans = np.arange(len(truth))
        self.own = similarity[scans, truth]
        # Only the cells of a scan's nearest exemplars have any similarity.
        likest = np.argsort(-similarity, axis=1)[:, :NEIGHBOURS]
        self.similarity, self.by_trends = similarity[scans[:, None], likest], by_trends[scans[:, None], likest]
        # Where the trends alone put each scan, then each likest cell. A zone without a place has no error in metres.
        placed = ~np.isnan(places[:, 0])
        by_trends_alone = softmax(by_trends[:, placed], axis=1) @ places[placed] if placed.any() else places[truth]
        self.offsets = np.nan_to_num(np.hstack([by_trends_alone[:, None], places[likest]]) - places[truth, None])
        self.usual_error_m = max(float(np.linalg.norm(self.offsets[:, 0], axis=1).mean()), LEAST_ERROR_M)

    def loss(self, steepness: float, threshold: float) -> float:
        """The mean error relative to that of the trends alone, plus a little of the log loss."""
        log_odds = np.pad(self.by_trends + steepness * (self.similarity - threshold), ((0, 0), (1, 0)))
        totals = np.logaddexp.reduce(log_odds, axis=1)
        errors = np.linalg.norm(np.exp(log_odds - totals[:, None])[:, None] @ self.offsets, axis=(1, 2))
        surprise = totals - np.logaddexp(0, steepness * (self.own - threshold))
        return float(self.shares @ (errors / self.usual_error_m + LOG_LOSS_WEIGHT * surprise))


def _odds(chance: Floats, trial: _Probes | None) -> tuple[float, float]:
    """The steepness and threshold that do best in the trial, on the scale of the best similarities by `chance`."""
    spread = max(float(chance.std()), LEAST_CHANCE_SPREAD)
    steepness, threshold = USUAL_STEEPNESS / spread, float(np.quantile(chance, CHANCE_QUANTILE))
    if trial is None:
        return steepness, threshold
    steps = np.array(list(product(STEEPNESS_DOUBLINGS, THRESHOLD_SHIFTS)))
    losses = np.array([trial.loss(steepness * 2**doublings, threshold + spread * shift) for doublings, shift in steps])
    doublings, shift = softmax(-(trial.visits * losses + STUBBORNNESS * (steps**2).sum(1)) / TIE_VISITS) @ steps
    return float(steepness * 2**doublings), float(threshold + spread * shift)
