"""Rows in numbered groups, and rows of neighbouring cells."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from app.positioning.arrays import Floats, Ints
from workers.training.dataset import Dataset
from workers.training.gridding import stacked

# A cell of a square grid has four neighbours.
ADJACENT_CELLS = 4


def group_sums(values: Floats, group: Ints, weight: Floats, count: int) -> Floats:
    members = csr_array((weight.astype(np.float32), (group, np.arange(len(group)))), shape=(count, len(group)))
    return np.asarray(members @ values)


def group_means(values: Floats, group: Ints) -> Floats:
    """Every number up to the highest in `group` has a row."""
    sizes = np.bincount(group)
    return group_sums(values, group, 1 / sizes[group], len(sizes))


def adjacent_rows(dataset: Dataset, pairs: Ints) -> Ints:
    """Pairs of rows of (transmitter, cell) that have the same transmitter and layer, and lie next to each other."""
    sender, cell = pairs.T
    placed = np.flatnonzero(dataset.cells.placed[cell])
    sheet = (sender * len(dataset.cells.layer_starts) + dataset.cells.layer[cell])[placed]
    points = stacked(dataset.cells.places[cell[placed]], sheet)
    _, nearest = KDTree(points).query(points, k=list(range(2, ADJACENT_CELLS + 2)))
    here, there = np.arange(len(placed)).repeat(ADJACENT_CELLS), np.ravel(nearest)
    same = sheet[here] == np.append(sheet, -1)[there]
    return np.column_stack([placed[here[same]], placed[there[same]]])
