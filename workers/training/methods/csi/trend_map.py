"""Fitting a `TrendMap`, and weighing its evidence on places that it was not shown."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.special import log_softmax

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.cells import Cells
from app.positioning.csi.encoder import DB_PER_UNIT, CsiEncoder
from app.positioning.csi.trend_map import TrendMap
from workers.training.dataset import SEED, Dataset
from workers.training.gridding import stacked
from workers.training.methods.csi.groups import group_sums
from workers.training.prepare.weights import fair_share

# Reports that are tried as if they were new. They settle five numbers.
PROBES = 400
FOLDS = 5
# The widths of smoothing that are tried, in multiples of the usual distance between surveyed cells.
WIDTHS = (0.7, 1.2, 2.0)
SMOOTHED_CELLS = 48
# A map has this many cells' worth of belief that a trend is average and that anything may be heard anywhere.
PRIOR_CELLS = 0.1
# A cell without reports, amid cells that have them, is this much less likely. At the rim it is less again.
UNSURVEYED_PRIOR = 0.5
# Fading moves a level by about this much. A trend's spread starts from that, as if so many cells had shown it.
USUAL_SPREAD_DB = 4.0
SPREAD_PRIOR_CELLS = 5.0
# Evidence is worth about half of what independent terms would be, until held-out places say otherwise.
USUAL_WEIGHT, WEIGHT_DOUBT = 0.5, 0.5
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
    kernels = [_kernel(dataset.cells, whole.surveyed, width, dataset.cell_size_m) for width in WIDTHS]
    tried = [whole.spreads(kernel) for kernel in kernels]
    best = int(np.argmin(np.log(tried) @ whole.shares.sum(0)))
    kernel, spreads = kernels[best], tried[best][len(encoder.transmitters) :]

    # A zone without a place has no neighbours to stand in for it, so there only the visit is left out.
    group = np.where(dataset.survey.placed, dataset.cell, len(dataset.cells) + dataset.visit)
    fold = (rng.permutation(group.max() + 1) % FOLDS)[group]
    final = whole.smoothed(kernel, encoder, spreads)
    evidence = np.empty((len(probes), len(final.weights), len(dataset.cells)), np.float32)
    for number in np.unique(fold[probes]):
        rest = _Tally.of(dataset, trends, np.flatnonzero(fold != number))
        asked = fold[probes] == number
        evidence[asked] = rest.smoothed(kernel, encoder, spreads).evidence(trends[probes[asked]])
    weights = _weights(evidence, final.prior, dataset.cell[probes])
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

    def spreads(self, kernel: csr_array) -> Floats:
        """For each trend, how far the mean of a cell's neighbours is usually off from the cell's own."""
        others = self._means(kernel @ self.sums - self.sums, kernel @ self.shares - self.shares)
        own = self.sums / np.maximum(self.shares, np.finfo(np.float32).eps)
        squares = (self.shares * (own - others) ** 2).sum(0) + SPREAD_PRIOR_CELLS * (USUAL_SPREAD_DB / DB_PER_UNIT) ** 2
        return np.asarray(np.sqrt(squares / (self.shares.sum(0) + SPREAD_PRIOR_CELLS)))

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
            weights=np.full(3, USUAL_WEIGHT, np.float32),
        )


def _kernel(cells: Cells, surveyed: Floats, width: float, cell_size_m: float) -> csr_array:
    """Cells × cells: a Gaussian from every cell to the nearest surveyed ones of its floor, and 1 to itself."""
    placed = np.flatnonzero(~np.isnan(cells.places[:, 0]))
    named = np.setdiff1d(np.arange(len(cells)), placed)
    rows, columns, weights = named, named, np.ones(len(named))
    if len(sources := placed[surveyed[placed] > 0]):
        points = stacked(cells.places, cells.layer)
        ranks = list(range(1, min(SMOOTHED_CELLS, len(sources)) + 1))
        distances, nearest = KDTree(points[sources]).query(points[placed], k=ranks)
        gaps = np.asarray(distances)[surveyed[placed] > 0, 1:2]
        gaps = gaps[cells.layer[sources[np.asarray(nearest)[surveyed[placed] > 0, 1:2]]] == cells.layer[sources, None]]
        spacing_m = max(float(np.median(gaps)) if len(gaps) else 0.0, cell_size_m)
        rows, columns = np.append(placed.repeat(len(ranks)), named), np.append(sources[nearest], named)
        weights = np.append(np.exp(-0.5 * (np.asarray(distances) / (width * spacing_m)) ** 2), weights)
    return csr_array((weights.astype(np.float32), (rows, columns)), shape=(len(cells), len(cells)))


def _weights(evidence: Floats, prior: Floats, truth: Ints) -> Floats:
    """The weights under which the true cells are likeliest: a convex problem in three numbers."""
    scans = np.arange(len(truth))

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_probabilities = log_softmax(weights.astype(np.float32) @ evidence + prior, axis=1)
        expected = np.vecdot(evidence, np.exp(log_probabilities)[:, None])
        doubt = (weights - USUAL_WEIGHT) / WEIGHT_DOUBT
        value = doubt @ doubt / 2 - log_probabilities[scans, truth].sum(dtype=np.float64)
        return float(value), doubt / WEIGHT_DOUBT + (expected - evidence[scans, :, truth]).sum(0)

    start = np.full(evidence.shape[1], USUAL_WEIGHT)
    return minimize(loss, start, jac=True, bounds=[(LEAST_WEIGHT, 1)] * len(start), tol=1e-4).x.astype(np.float32)
