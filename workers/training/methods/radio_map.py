"""A smooth radio map with Gaussian noise around it. It has little to overfit with, so it helps a thin survey most."""

import numpy as np
from scipy.linalg import cholesky, qr, solve_triangular
from scipy.sparse import csr_array

from app.positioning.arrays import Floats, Ints
from app.positioning.methods.linear import Linear, levelled
from workers.training.dataset import SEED, Dataset, TrainingSet, WarmStart
from workers.training.methods.smoothing import smoothed
from workers.training.prepare.weights import fair_share

MAX_REPORTS = 4_000
MAX_FEATURES = 3_000
RANK = 128
# The map's length scale in resolutions. The noise of a cell's mean, as a share of the map's variance: a + b / reports.
LENGTH = 2.5
CELL_NOISE, REPORT_NOISE = 0.03, 0.3
# So much of the covariance is replaced by its diagonal: a survey has too few scans to pin down every pair.
SHRINKAGE = 0.5
# Neighbouring transmitters fade together, so a scan's readings count as only about this many.
INDEPENDENT_READINGS = 5.0


def fit(training: TrainingSet, _start: WarmStart | None) -> Linear:
    """score(cell) = −(x − m)ᵀ S⁻¹ (x − m) / 2, for the map m at the cell and the covariance S of scans around the map.

    With S = L·Lᵀ and the whitened maps kept to their main directions Q, that is (xᵀL⁻ᵀQ)·c − |c|² / 2 plus a constant,
    where c = QᵀL⁻¹m.
    """
    dataset, rng = training.dataset, np.random.default_rng(SEED)
    rows = np.flatnonzero(dataset.labelled)
    rows = rows[fair_share(dataset.cell[rows], dataset.weight[rows] * rng.random(len(rows)), MAX_REPORTS)]
    everything = levelled(training.features(rows))
    columns = np.sort(np.argsort(-everything.sum(axis=0), kind="stable")[:MAX_FEATURES])
    scans, weight = everything[:, columns], (dataset.weight[rows] / dataset.weight[rows].mean()).astype(np.float32)
    maps = _smooth_maps(dataset, dataset.cell[rows], scans, weight)

    residuals = (scans - maps[dataset.cell[rows]]) * np.sqrt(weight / len(rows))[:, None]
    covariance = (1 - SHRINKAGE) * (residuals.T @ residuals)
    variances = np.vecdot(residuals.T, residuals.T) + 1e-6
    # A rare transmitter's own variance is too small to believe, so each is pulled halfway to the typical one.
    covariance[np.diag_indices(len(columns))] += SHRINKAGE * (variances + variances @ variances / variances.sum()) / 2
    lower = cholesky(covariance, lower=True)
    mean = maps.mean(axis=0)
    whitened = solve_triangular(lower, (maps - mean).T, lower=True)
    sketch = whitened @ (whitened.T @ rng.standard_normal((len(columns), min(RANK, *whitened.shape)), np.float32))
    directions = qr(sketch, mode="economic")[0]

    centres = directions.T @ whitened
    projection = np.zeros((everything.shape[1], len(centres)), np.float32)
    projection[columns] = solve_triangular(lower.T, directions)
    bias = -(mean @ projection[columns]) @ centres - np.vecdot(centres.T, centres.T) / 2
    scale = min(1.0, INDEPENDENT_READINGS * len(rows) / np.count_nonzero(everything))
    return Linear(projection, (scale * centres).astype(np.float32), (scale * bias).astype(np.float32))


def _smooth_maps(dataset: Dataset, cell: Ints, scans: Floats, weight: Floats) -> Floats:
    """cells × features: on each floor, a Gaussian process through the cells' mean scans."""
    cells, counts = dataset.cells, np.bincount(cell, weight, len(dataset.cells))
    shares = csr_array(
        (weight / counts[cell].astype(np.float32), (cell, np.arange(len(cell)))), (len(cells), len(cell))
    )
    maps = np.asarray(shares @ scans, np.float32)
    for layer in np.unique(cells.layer[cell[~np.isnan(cells.places[cell, 0])]]):
        floor = np.flatnonzero(cells.layer == layer)
        seen = counts[floor] > 0
        means, noise = maps[floor[seen]], CELL_NOISE + REPORT_NOISE / counts[floor[seen]]
        length_m = max(dataset.cell_size_m, LENGTH * dataset.resolution_m)
        maps[floor] = means.mean(axis=0) + smoothed(
            cells.places[floor], seen, means - means.mean(axis=0), noise, length_m
        )
    return maps
