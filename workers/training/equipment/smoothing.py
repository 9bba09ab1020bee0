"""Sums of what was measured near each cell, by a Gaussian kernel."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.spatial import KDTree

from app.positioning.arrays import Floats, Ints
from app.positioning.grid import grid_squares
from workers.training.equipment.ground import Ground
from workers.training.gridding import numbered, stacked

PATCHES_PER_WIDTH = 2
# A named zone is worth so many cells, as it has no neighbours to learn from.
ROOM_WORTH = 5.0


class Smoothing:
    """Measurements are first summed by *patch*, a square or a named zone, so that a wide kernel costs no more."""

    def __init__(self, ground: Ground, width_m: float) -> None:
        cells, placed = ground.cells, ground.placed
        squares, own = numbered(grid_squares(cells.places[placed], cells.floor[placed], width_m / PATCHES_PER_WIDTH))
        middles = np.column_stack([np.bincount(own, axis) / np.bincount(own) for axis in cells.places[placed].T])
        tree, rooms = KDTree(stacked(middles, squares[:, 0])), np.arange(len(placed), len(cells))
        pairs = ground.tree.sparse_distance_matrix(tree, 3 * width_m, output_type="ndarray")
        self.patch = np.append(own, len(squares) + np.arange(len(rooms)))  # of each cell
        values = np.append(np.exp(-((pairs["v"] / width_m) ** 2) / 2), np.full(len(rooms), ROOM_WORTH))
        where = np.append(pairs["i"], rooms), np.append(pairs["j"], self.patch[rooms])
        self._kernel = csr_array((values.astype(np.float32), where), (len(cells), len(squares) + len(rooms)))

    def of_readings(self, values: Floats, cell: Ints, radio: Ints, some: Ints) -> Floats:
        """`some` radios, which are in order, × cells. From a value, cell and radio for each reading."""
        own = np.isin(radio, some)
        where = self.patch[cell[own]], np.searchsorted(some, radio[own])
        sums = coo_array((values[own].astype(np.float32), where), (self._kernel.shape[1], len(some)))
        return np.asarray((self._kernel @ sums.toarray()).T)

    def of_scans(self, weight: Floats, cell: Ints, table: Floats) -> Floats:
        """Like `table`, which is radios × cells: its values in each scan's cell, times the scan's weight."""
        by_patch = csr_array((weight.astype(np.float32), (self.patch[cell], cell)), self._kernel.shape[::-1])
        return np.asarray((self._kernel @ (by_patch @ table.T)).T)
