"""Where a survey is dense enough for its fingerprints to do better than the equipment."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Floats
from workers.training.equipment.ground import Ground

AROUND_M = 5.0


class Density(NamedTuple):
    """The survey's say grows between these numbers of surveyed cells around, if the nearest is within `beside_m`."""

    least: float
    enough: float
    beside_m: float


# The first holds in most buildings. The others, where equipment tells little or much, must prove themselves.
DENSITIES = Density(2.5, 8.0, 3.0), Density(0.0, 1.0, 6.0), Density(15.0, 50.0, 3.0)


def well_surveyed(ground: Ground, worth: Floats, density: Density) -> Floats:
    """From 0 to 1 for each cell. `worth` is that of its located reports, at most 1."""
    points, own = ground.tree.data, worth[ground.placed]
    spots = KDTree(points[own > 0])
    pairs = ground.tree.sparse_distance_matrix(spots, 3 * AROUND_M, output_type="ndarray")
    around = np.bincount(pairs["i"], own[own > 0][pairs["j"]] * np.exp(-((pairs["v"] / AROUND_M) ** 2) / 2), len(own))
    beside = np.bincount(pairs["i"], pairs["v"] < density.beside_m, len(own)) > 0
    dense = np.sign(worth).astype(np.float32)
    dense[ground.placed] = beside * np.interp(around, (density.least, density.enough), (0, 1))
    return dense
