"""Fitting a `TrendMap`, and weighing its evidence on places that it was not shown."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.special import log_softmax, softmax

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.cells import Cells
from app.positioning.csi.encoder import CsiEncoder
from app.positioning.csi.trend_map import TrendMap
from workers.training.dataset import SEED, Dataset
from workers.training.gridding import nearest_among, stacked
from workers.training.methods.csi.level_map import LevelMapper
from workers.training.methods.csi.tally import PRIOR_CELLS, Tally
from workers.training.prepare.weights import fair_share

# Reports that are tried as if they were new. They settle five numbers.
PROBES = 400
FOLDS = 5
# The widths of smoothing that are tried, in multiples of the usual distance between surveyed cells.
WIDTHS = (0.7, 1.2, 2.0)
SMOOTHED_CELLS = 48
# A cell without reports, amid cells that have them, is this much less likely. At the rim it is less again.
UNSURVEYED_PRIOR = 0.3
# Of who was heard, the levels and the factors, until held-out places say otherwise. Independent terms would have 1.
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
    whole = Tally.of(dataset, trends, np.arange(len(dataset)))
    spacing_m = _spacing_m(dataset.cells, whole.surveyed, dataset.cell_size_m)
    kernels = [_kernel(dataset.cells, whole.surveyed, width * spacing_m) for width in WIDTHS]
    tried = [whole.spreads(kernel) for kernel in kernels]
    best = int(np.argmin(np.log(tried) @ whole.shares.sum(0)))
    kernel, spreads = kernels[best], tried[best][len(encoder.transmitters) :]
    count = len(encoder.transmitters)
    columns = slice(count, 2 * count)
    levels = LevelMapper.fit(dataset, trends[:, columns], kernel, spacing_m)
    spreads[:count] = levels.spreads

    def mapped(tally: Tally) -> TrendMap:
        smoothed = _smoothed(tally, kernel, encoder, spreads)
        smoothed.means[:count], looseness = levels.map(tally.take(columns))
        return replace(smoothed, looseness=looseness)

    # A zone without a place has no neighbours to stand in for it, so there only the visit is left out.
    group = np.where(dataset.survey.placed, dataset.cell, len(dataset.cells) + dataset.visit)
    fold = (rng.permutation(group.max() + 1) % FOLDS)[group]
    final = mapped(whole)
    evidence = np.empty((len(probes), len(final.weights), len(dataset.cells)), np.float32)
    for number in np.unique(fold[probes]):
        rest = Tally.of(dataset, trends, np.flatnonzero(fold != number))
        asked = fold[probes] == number
        evidence[asked] = mapped(rest).evidence(trends[probes[asked]])
    weights = _weights(evidence, final.prior, dataset.take(probes))
    return TrendFit(replace(final, weights=weights), chosen, log_softmax(weights @ evidence + final.prior, axis=1))


def _smoothed(tally: Tally, kernel: csr_array, encoder: CsiEncoder, spreads: Floats) -> TrendMap:
    transmitters = len(encoder.transmitters)
    shares, support = kernel @ tally.shares, kernel @ tally.surveyed + PRIOR_CELLS
    heard = shares[:, :transmitters] + PRIOR_CELLS
    means = tally.means(kernel @ tally.sums, shares)[:, transmitters:]
    return TrendMap(
        heard=np.ascontiguousarray(np.log(heard / heard.sum(1, keepdims=True)).T, np.float32),
        means=np.ascontiguousarray(means.T, np.float32),
        spreads=spreads.astype(np.float32),
        families=encoder.families,
        prior=np.log(np.maximum(tally.surveyed, UNSURVEYED_PRIOR * support / support.max())),
        weights=np.array(USUAL_WEIGHTS, np.float32),
    )


def _spacing_m(cells: Cells, surveyed: Floats, cell_size_m: float) -> float:
    """The usual distance from a surveyed cell to the next on its floor."""
    sources = np.flatnonzero(cells.placed & (surveyed > 0))
    if len(sources) < 2:
        return cell_size_m
    distances, nearest = nearest_among(stacked(cells.places, cells.layer)[sources], 2)
    gaps = distances[cells.layer[sources[nearest[:, 1]]] == cells.layer[sources], 1]
    return max(float(np.median(gaps)) if len(gaps) else 0.0, cell_size_m)


def _kernel(cells: Cells, surveyed: Floats, width_m: float) -> csr_array:
    """Cells × cells: a Gaussian from every cell to the nearest surveyed ones of its floor, and 1 to itself."""
    placed = np.flatnonzero(cells.placed)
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
