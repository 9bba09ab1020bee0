"""Working on the stored values of a sparse table, which for signal strengths are the readings."""

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Bools, Ints
from app.positioning.methods.levels import loudness


def with_data(matrix: csr_array, data: np.ndarray) -> csr_array:
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_numbers(matrix: csr_array) -> Ints:
    """The row of each stored value."""
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(np.diff(matrix.indptr))


def masked(matrix: csr_array, kept: Bools) -> csr_array:
    """Only the stored values that are `kept`."""
    ends = np.append(0, kept.cumsum(dtype=np.int32))[matrix.indptr].astype(np.int32)
    return csr_array((matrix.data[kept], matrix.indices[kept], ends), shape=matrix.shape)


def heard(levels: csr_array) -> csr_array:
    """1 for each reading."""
    return with_data(levels, np.ones_like(levels.data))


def directions(levels: csr_array) -> csr_array:
    """Each scan's squared loudness at unit length, which takes out most of a phone's gain."""
    loud, rows = loudness(levels.data) ** 2, row_numbers(levels)
    lengths = np.sqrt(np.bincount(rows, loud**2, levels.shape[0])).clip(1e-6)
    return with_data(levels, (loud / lengths[rows]).astype(np.float32))
