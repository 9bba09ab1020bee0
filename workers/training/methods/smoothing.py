"""Smoothing measurements over a floor."""

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from app.positioning.arrays import Bools, Floats


def smoothed(places: Floats, seen: Bools, values: Floats, noise: Floats, length_m: float) -> Floats:
    """At all `places`, a Gaussian process of mean 0 through the `values` of the `seen` ones, with a Matérn 3/2 kernel.

    `noise` is each value's variance as a share of the process's.
    """
    distances = (cdist(places, places[seen]) / length_m).astype(np.float32)
    kernel = (1 + distances) * np.exp(-np.minimum(distances, 30))
    return np.asarray(kernel @ solve(kernel[seen] + np.diag(noise).astype(np.float32), values, assume_a="pos"))
