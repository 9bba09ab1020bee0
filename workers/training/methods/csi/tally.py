"""What each cell's reports measured of each trend."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Floats, Ints
from app.positioning.csi.encoder import DB_PER_UNIT
from workers.training.dataset import Dataset
from workers.training.methods.csi.groups import group_sums

# A cell's own level counts as much as its neighbours' once this share of its reports have measured it.
FILLING = 0.02
# A map has this many cells' worth of belief that a trend is average and that anything may be heard anywhere.
PRIOR_CELLS = 0.1
# Fading moves a level by about this much. A trend's spread starts from that, as if so many cells had shown it.
USUAL_SPREAD_DB = 4.0
SPREAD_PRIOR_CELLS = 5.0


@dataclass(frozen=True)
class Tally:
    """Each cell counts once, however many reports it has: they share their fading."""

    surveyed: Floats  # cells: 1 or 0
    shares: Floats  # cells × trends: of the cell's reports, how many measured it
    sums: Floats  # the same shape: its mean there, times that share

    @classmethod
    def of(cls, dataset: Dataset, trends: Floats, rows: Ints) -> Self:
        cell, count = dataset.cell[rows], len(dataset.cells)
        totals = np.bincount(cell, dataset.weight[rows], count)
        weight, some = dataset.weight[rows] / totals[cell], trends[rows]
        shares = group_sums((some > 0).astype(np.float32), cell, weight, count)
        return cls((totals > 0).astype(np.float32), shares, group_sums(some, cell, weight, count))

    def means(self, sums: Floats, shares: Floats) -> Floats:
        overall = self.sums.sum(0) / np.maximum(self.shares.sum(0), np.finfo(np.float32).eps)
        return (sums + PRIOR_CELLS * overall) / (shares + PRIOR_CELLS)  # type: ignore[no-any-return]

    def take(self, trends: slice) -> Self:
        return replace(self, shares=self.shares[:, trends], sums=self.sums[:, trends])

    def filled(self, kernel: csr_array) -> Floats:
        """Each cell's own means, or its neighbours' for what it did not measure."""
        around = self.means(kernel @ self.sums, kernel @ self.shares)
        return np.asarray((self.sums + FILLING * around) / (self.shares + FILLING))

    def spreads(self, kernel: csr_array) -> Floats:
        """For each trend, how far the mean of a cell's neighbours is usually off from the cell's own."""
        others = self.means(kernel @ self.sums - self.sums, kernel @ self.shares - self.shares)
        own = self.sums / np.maximum(self.shares, np.finfo(np.float32).eps)
        return spreads_of(self.shares * (own - others) ** 2, self.shares)


def spreads_of(squares: Floats, shares: Floats) -> Floats:
    """Each trend's, from cells × trends of squared misses that are weighted by the `shares`."""
    total = squares.sum(0) + SPREAD_PRIOR_CELLS * (USUAL_SPREAD_DB / DB_PER_UNIT) ** 2
    return np.asarray(np.sqrt(total / (shares.sum(0) + SPREAD_PRIOR_CELLS)))
