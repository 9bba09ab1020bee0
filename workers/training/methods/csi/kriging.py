"""Interpolating between surveyed cells, and how uncertain that is."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from app.positioning.arrays import Floats
from app.positioning.cells import Cells
from workers.training.gridding import stacked

# Nearer cells screen off the ones behind them, so more than these would get next to no weight.
NEIGHBOURS = 12
# Shadowing alone would make it 1, and a steady slope of path loss 2.
EXPONENT = 1.5


class Kriging(NamedTuple):
    weights: csr_array  # cells × cells: each row sums to 1 over surveyed cells
    variances: Floats  # of a new reading in each cell, in the variogram's unit


def krige(cells: Cells, surveyed: Floats, spacing_m: float, nugget: float, leaving_out: bool = False) -> Kriging:
    """Ordinary kriging with the variogram γ(d) = nugget + (d / spacing)^EXPONENT. The nugget stands for fading.

    With `leaving_out`, no cell draws on itself. One that has nothing to draw on, such as a named zone, keeps its own
    value with a variance of NaN.
    """
    points = stacked(cells.places, cells.layer)
    placed = np.flatnonzero(~np.isnan(points[:, 0]))
    sources = placed[surveyed[placed] > 0]
    variances = np.full(len(cells), np.nan)
    rows, columns, weights = [], [], []
    for layer in np.unique(cells.layer[sources]):
        asked, known = (each[cells.layer[each] == layer] for each in (placed, sources))
        if not (count := min(NEIGHBOURS, len(known) - leaving_out)):
            continue
        ranks = np.arange(1, count + 1) + leaving_out
        distances, nearest = map(np.asarray, KDTree(points[known]).query(points[asked], k=ranks.tolist()))
        around = cells.places[known[nearest]]
        between = np.linalg.norm(around[:, None] - around[:, :, None], axis=3)
        system = np.ones((len(asked), count + 1, count + 1))
        system[:, :-1, :-1] = (between / spacing_m) ** EXPONENT + nugget * (1 - np.eye(count))
        system[:, -1, -1] = 0
        wanted = np.column_stack([(distances / spacing_m) ** EXPONENT + nugget, np.ones(len(asked))])
        solved = np.linalg.solve(system, wanted[..., None])[..., 0]
        variances[asked] = np.vecdot(solved, wanted)
        rows.append(asked.repeat(count))
        columns.append(known[nearest].ravel())
        weights.append(solved[:, :-1].ravel())
    alone = np.flatnonzero(np.isnan(variances))
    layout = np.concatenate([*rows, alone]), np.concatenate([*columns, alone])
    data = np.concatenate([*weights, np.ones(len(alone))]).astype(np.float32)
    return Kriging(csr_array((data, layout), shape=(len(cells), len(cells))), variances)
