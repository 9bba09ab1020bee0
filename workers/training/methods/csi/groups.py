"""Rows in numbered groups."""

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Floats, Ints


def group_sums(values: Floats, group: Ints, weight: Floats, count: int) -> Floats:
    members = csr_array((weight.astype(np.float32), (group, np.arange(len(group)))), shape=(count, len(group)))
    return np.asarray(members @ values)


def group_means(values: Floats, group: Ints) -> Floats:
    """Every number up to the highest in `group` has a row."""
    sizes = np.bincount(group)
    return group_sums(values, group, 1 / sizes[group], len(sizes))
