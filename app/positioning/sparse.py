"""Working on the stored values of a sparse table, which for signal strengths are the readings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import scipy  # it loads `sparse` on first use, which a process that only locates is spared

from app.positioning.arrays import Bools, Ints
from app.positioning.methods.levels import loudness

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def with_data(matrix: csr_array, data: np.ndarray) -> csr_array:
    return scipy.sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_numbers(matrix: csr_array) -> Ints:
    """The row of each stored value."""
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(np.diff(matrix.indptr))


def masked(matrix: csr_array, kept: Bools) -> csr_array:
    """Only the stored values that are `kept`."""
    at = np.flatnonzero(kept)  # far quicker to fetch by than a ragged mask
    ends = np.searchsorted(at, matrix.indptr).astype(np.int32)
    return scipy.sparse.csr_array((matrix.data.take(at), matrix.indices.take(at), ends), shape=matrix.shape)


def heard(levels: csr_array) -> csr_array:
    """1 for each reading."""
    return with_data(levels, np.ones_like(levels.data))


def heard_columns(levels: csr_array) -> Ints:
    """The transmitters with any reading, in order."""
    return np.flatnonzero(np.bincount(levels.indices))


def directions(levels: csr_array) -> csr_array:
    """Each scan's squared loudness at unit length, which takes out most of a phone's gain."""
    return unit_rows(with_data(levels, loudness(levels.data) ** 2))


def unit_rows(matrix: csr_array) -> csr_array:
    rows = row_numbers(matrix)
    lengths = np.sqrt(np.bincount(rows, matrix.data**2, matrix.shape[0])).clip(1e-6)
    return with_data(matrix, (matrix.data / lengths[rows]).astype(np.float32))
