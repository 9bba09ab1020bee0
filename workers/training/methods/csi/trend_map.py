"""Fitting a `TrendMap`, and weighing its evidence on places that it was not shown."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.special import log_softmax, softmax

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.cells import Cells
from app.positioning.csi.encoder import DB_PER_UNIT, CsiEncoder
from app.positioning.csi.trend_map import TrendMap
from workers.training.dataset import SEED, Dataset
from workers.training.gridding import nearest_among, stacked
from workers.training.methods.csi.groups import group_sums
from workers.training.methods.csi.kriging import krige
from workers.training.prepare.weights import fair_share

# Reports that are tried as if they were new. They settle five numbers.
PROBES = 400
FOLDS = 5
# The widths of smoothing that are tried, in multiples of the usual distance between surveyed cells.
WIDTHS = (0.7, 1.2, 2.0)
SMOOTHED_CELLS = 48
# The nuggets that are tried: how much a level changes by fading, beside its change from one surveyed cell to the next.
NUGGETS = (0.06, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
# A flatter map draws answers inwards, so the smallest nugget wins whose misses are within this share of the best.
NUGGET_TIE = 0.05
# A cell's own level counts as much as its neighbours' once this share of its reports have measured it.
FILLING = 0.02
# A map has this many cells' worth of belief that a trend is average and that anything may be heard anywhere.
PRIOR_CELLS = 0.1
# A cell without reports, amid cells that have them, is this much less likely. At the rim it is less again.
UNSURVEYED_PRIOR = 0.3
# Fading moves a level by about this much. A trend's spread starts from that, as if so many cells had shown it.
USUAL_SPREAD_DB = 4.0
SPREAD_PRIOR_CELLS = 5.0
# Evidence is worth about half of what independent terms would be, until held-out places say otherwise.
USUAL_WEIGHTS = (0.5, 0.7, 0.3)
# Moving a weight by d has to gain this many times d² of one cell's error.
STUBBORNNESS = 2.0
LOG_LOSS_WEIGHT = 0.05
# A held-out cell leaves a hole twice as wide as the gaps that people stand in, which understates the weights.
BOLDNESS = 1.4
# However little the trends seem to say, they still break a tie.
LEAST_WEIGHT = 0.02


class TrendFit(NamedTuple):
    trend_map: TrendMap
    probes: Ints  # some of the labelled reports with CSI, counted among those
    held_out: Floats  # probes × cells: log P(cell) by maps that never saw the probe's cell


def fit_trends(dataset: Dataset, trends: Floats, encoder: CsiEncoder, has_csi: Bools) -> TrendFit:
    """Every report of the dataset is labelled, and has a row of `trends`."""
    rng = np.random.default_rng(SEED)
    # A draw by weight, which takes no second report of a visit while another visit has none.
    chosen = fair_share(dataset.visit[has_csi], (np.log(rng.random(len(dataset))) / dataset.weight)[has_csi], PROBES)
    probes = np.flatnonzero(has_csi)[chosen]
    whole = _Tally.of(dataset, trends, np.arange(len(dataset)))
    spacing_m = _spacing_m(dataset.cells, whole.surveyed, dataset.cell_size_m)
    kernels = [_kernel(dataset.cells, whole.surveyed, width * spacing_m) for width in WIDTHS]
    tried = [whole.spreads(kernel) for kernel in kernels]
    best = int(np.argmin(np.log(tried) @ whole.shares.sum(0)))
    kernel, spreads = kernels[best], tried[best][len(encoder.transmitters) :]
    levels = _LevelFit.best(whole.of_levels(encoder), dataset.cells, kernel, spacing_m)
    spreads[: len(levels.spreads)] = levels.spreads

    def mapped(tally: _Tally) -> TrendMap:
        smoothed = tally.smoothed(kernel, encoder, spreads)
        means, looseness = levels.kriged(tally.of_levels(encoder), dataset.cells, kernel)
        smoothed.means[: len(means)] = means
        return replace(smoothed, looseness=looseness)

    # A zone without a place has no neighbours to stand in for it, so there only the visit is left out.
    group = np.where(dataset.survey.placed, dataset.cell, len(dataset.cells) + dataset.visit)
    fold = (rng.permutation(group.max() + 1) % FOLDS)[group]
    final = mapped(whole)
    evidence = np.empty((len(probes), len(final.weights), len(dataset.cells)), np.float32)
    for number in np.unique(fold[probes]):
        rest = _Tally.of(dataset, trends, np.flatnonzero(fold != number))
        asked = fold[probes] == number
        evidence[asked] = mapped(rest).evidence(trends[probes[asked]])
    weights = _weights(evidence, final.prior, dataset.take(probes))
    return TrendFit(replace(final, weights=weights), chosen, log_softmax(weights @ evidence + final.prior, axis=1))


@dataclass(frozen=True)
class _Tally:
    """Each cell counts once, however many reports it has: they share their fading."""

    surveyed: Floats  # cells: 1 or 0
    shares: Floats  # cells × trends: of the cell's reports, how many measured it
    sums: Floats  # the same shape: its mean there, times that share

    @classmethod
    def of(cls, dataset: Dataset, trends: Floats, rows: Ints) -> Self:
        cell, count = dataset.cell[rows], len(dataset.cells)
        totals = np.bincount(cell, dataset.weight[rows], count)
        weight, some = dataset.weight[rows] / totals[cell], trends[rows]
        shares = group_sums((some > 0).astype(np.float32), cell, weight, count)
        return cls((totals > 0).astype(np.float32), shares, group_sums(some, cell, weight, count))

    def _means(self, sums: Floats, shares: Floats) -> Floats:
        overall = self.sums.sum(0) / np.maximum(self.shares.sum(0), np.finfo(np.float32).eps)
        return (sums + PRIOR_CELLS * overall) / (shares + PRIOR_CELLS)  # type: ignore[no-any-return]

    def of_levels(self, encoder: CsiEncoder) -> Self:
        levels = slice(len(encoder.transmitters), 2 * len(encoder.transmitters))
        return replace(self, shares=self.shares[:, levels], sums=self.sums[:, levels])

    def filled(self, kernel: csr_array) -> Floats:
        """Each cell's own means, or its neighbours' for what it did not measure."""
        around = self._means(kernel @ self.sums, kernel @ self.shares)
        return np.asarray((self.sums + FILLING * around) / (self.shares + FILLING))

    def spreads(self, kernel: csr_array) -> Floats:
        """For each trend, how far the mean of a cell's neighbours is usually off from the cell's own."""
        others = self._means(kernel @ self.sums - self.sums, kernel @ self.shares - self.shares)
        own = self.sums / np.maximum(self.shares, np.finfo(np.float32).eps)
        return _spreads(self.shares * (own - others) ** 2, self.shares)

    def smoothed(self, kernel: csr_array, encoder: CsiEncoder, spreads: Floats) -> TrendMap:
        transmitters = len(encoder.transmitters)
        shares, support = kernel @ self.shares, kernel @ self.surveyed + PRIOR_CELLS
        heard = shares[:, :transmitters] + PRIOR_CELLS
        means = self._means(kernel @ self.sums, shares)[:, transmitters:]
        return TrendMap(
            heard=np.ascontiguousarray(np.log(heard / heard.sum(1, keepdims=True)).T, np.float32),
            means=np.ascontiguousarray(means.T, np.float32),
            spreads=spreads.astype(np.float32),
            families=encoder.families,
            prior=np.log(np.maximum(self.surveyed, UNSURVEYED_PRIOR * support / support.max())),
            weights=np.array(USUAL_WEIGHTS, np.float32),
        )


@dataclass(frozen=True)
class _LevelFit:
    """Levels peak at a transmitter and drop at a wall. Smoothing would flatten both, so they are kriged."""

    spacing_m: float
    nugget: float
    usual_variance: float  # the kriging variance at which the `spreads` hold
    spreads: Floats

    @classmethod
    def best(cls, levels: _Tally, cells: Cells, kernel: csr_array, spacing_m: float) -> Self:
        """Chosen by how well each cell's neighbours predict it."""
        own, shares, fits = levels.filled(kernel), levels.shares, []
        for nugget in NUGGETS:
            weights, variances = krige(cells, levels.surveyed, spacing_m, nugget, leaving_out=True)
            tested = ~np.isnan(variances) & (levels.surveyed > 0)
            usual = float(np.exp(np.log(variances[tested]).mean())) if tested.any() else 1.0
            squares = shares * (own - weights @ own) ** 2 / np.nan_to_num(variances / usual, nan=1)[:, None]
            fits.append(cls(spacing_m, nugget, usual, _spreads(squares, shares)))
        misses = np.log([fit.spreads for fit in fits]) @ shares.sum(0) / max(shares.sum(), 1)
        return fits[np.argmax(misses <= misses.min() + NUGGET_TIE)]

    def kriged(self, levels: _Tally, cells: Cells, kernel: csr_array) -> tuple[Floats, Floats]:
        """The means, transmitters × cells, and each cell's looseness."""
        weights, variances = krige(cells, levels.surveyed, self.spacing_m, self.nugget)
        looseness = np.sqrt(np.nan_to_num(variances / self.usual_variance, nan=1))
        return (weights @ levels.filled(kernel)).T, looseness.astype(np.float32)


def _spreads(squares: Floats, shares: Floats) -> Floats:
    """Each trend's, from cells × trends of squared misses that are weighted by the `shares`."""
    total = squares.sum(0) + SPREAD_PRIOR_CELLS * (USUAL_SPREAD_DB / DB_PER_UNIT) ** 2
    return np.asarray(np.sqrt(total / (shares.sum(0) + SPREAD_PRIOR_CELLS)))


def _spacing_m(cells: Cells, surveyed: Floats, cell_size_m: float) -> float:
    """The usual distance from a surveyed cell to the next on its floor."""
    sources = np.flatnonzero(~np.isnan(cells.places[:, 0]) & (surveyed > 0))
    if len(sources) < 2:
        return cell_size_m
    distances, nearest = nearest_among(stacked(cells.places, cells.layer)[sources], 2)
    gaps = distances[cells.layer[sources[nearest[:, 1]]] == cells.layer[sources], 1]
    return max(float(np.median(gaps)) if len(gaps) else 0.0, cell_size_m)


def _kernel(cells: Cells, surveyed: Floats, width_m: float) -> csr_array:
    """Cells × cells: a Gaussian from every cell to the nearest surveyed ones of its floor, and 1 to itself."""
    placed = np.flatnonzero(~np.isnan(cells.places[:, 0]))
    named = np.setdiff1d(np.arange(len(cells)), placed)
    rows, columns, weights = named, named, np.ones(len(named))
    if len(sources := placed[surveyed[placed] > 0]):
        points = stacked(cells.places, cells.layer)
        ranks = list(range(1, min(SMOOTHED_CELLS, len(sources)) + 1))
        distances, nearest = KDTree(points[sources]).query(points[placed], k=ranks)
        rows, columns = np.append(placed.repeat(len(ranks)), named), np.append(sources[nearest], named)
        weights = np.append(np.exp(-0.5 * (np.asarray(distances) / width_m) ** 2), weights)
    return csr_array((weights.astype(np.float32), (rows, columns)), shape=(len(cells), len(cells)))


def _weights(evidence: Floats, prior: Floats, dataset: Dataset) -> Floats:
    """The weights that place the dataset's reports best, in metres and by the log loss.

    The log loss alone would flatten every answer for the sake of a few lost ones, and so draw all to the middle.
    """
    scans, truth, places = np.arange(len(dataset)), dataset.cell, dataset.cells.places
    # A zone without a place has no error in metres.
    placed = ~np.isnan(places[truth, 0])
    same_floor = dataset.cells.layer == dataset.cells.layer[truth, None]
    offsets = np.nan_to_num((places - places[truth, None]) * same_floor[..., None]).astype(np.float32)
    usual = np.array(USUAL_WEIGHTS)

    def losses(weights: Floats) -> tuple[Floats, Floats]:
        log_probabilities = log_softmax(weights.astype(np.float32) @ evidence + prior, axis=1)
        on_floor = softmax(np.where(same_floor, log_probabilities, -np.inf), axis=1)
        return np.linalg.norm(on_floor[:, None] @ offsets, axis=(1, 2)), -log_probabilities[scans, truth]

    unit_m = max(float(losses(usual)[0].sum()) / max(placed.sum(), 1), dataset.cell_size_m / 4)
    # The reports of one cell share their fading, so together they count as one.
    worth = 1 / np.bincount(truth)[truth]

    def loss(weights: Floats) -> float:
        error_m, surprise = losses(weights)
        each = np.where(placed, error_m / unit_m + LOG_LOSS_WEIGHT * surprise, surprise)
        return float(worth @ each + STUBBORNNESS * np.sum((weights - usual) ** 2))

    found = minimize(loss, usual, bounds=[(LEAST_WEIGHT, 1)] * len(usual), tol=1e-4, options={"eps": 1e-2})
    return np.minimum(BOLDNESS * found.x, 1).astype(np.float32)
