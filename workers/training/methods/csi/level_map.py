"""Levels peak at a transmitter and drop at a wall. Smoothing would flatten both, so they are kriged."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Floats
from app.positioning.cells import Cells
from workers.training.dataset import Dataset
from workers.training.methods.csi.kriging import krige
from workers.training.methods.csi.tally import Tally, spreads_of

# The nuggets that are tried: how much a level changes by fading, beside its change from one surveyed cell to the next.
NUGGETS = (0.06, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
# A flatter map draws answers inwards, so the smallest nugget wins whose misses are within this share of the best.
NUGGET_TIE = 0.05


@dataclass(frozen=True)
class LevelMapper:
    cells: Cells
    kernel: csr_array  # the smoothing that fills in what a surveyed cell did not measure
    spacing_m: float
    nugget: float
    usual_variance: float  # the kriging variance at which the `spreads` hold
    spreads: Floats
    scatter_share: float  # of a level's squared spread, what remains however well the cell's mean is known

    @classmethod
    def fit(cls, dataset: Dataset, levels: Floats, kernel: csr_array, spacing_m: float) -> Self:
        """The nugget is chosen by how well each cell's neighbours predict it."""
        tally, squared = (Tally.of(dataset, each, np.arange(len(dataset))) for each in (levels, levels**2))
        own, support = tally.filled(kernel), tally.shares.sum(0)
        usual_variances, spreads = [], []
        for nugget in NUGGETS:
            weights, variances = krige(dataset.cells, tally.surveyed, spacing_m, nugget, leaving_out=True)
            tested = ~np.isnan(variances) & (tally.surveyed > 0)
            usual_variances.append(float(np.exp(np.log(variances[tested]).mean())) if tested.any() else 1.0)
            relative = np.nan_to_num(variances / usual_variances[-1], nan=1)
            spreads.append(spreads_of(tally.shares * (own - weights @ own) ** 2 / relative[:, None], tally.shares))
        importance = support / max(support.sum(), 1)
        misses = np.log(spreads) @ importance
        best = int(np.argmax(misses <= misses.min() + NUGGET_TIE))

        within_cells = squared.sums - tally.sums**2 / np.maximum(tally.shares, np.finfo(np.float32).eps)
        scatter = within_cells.sum(0).clip(0) / np.maximum(support, 1)
        total = spreads[best] ** 2 + scatter
        share = float(importance @ (scatter / total))
        return cls(dataset.cells, kernel, spacing_m, NUGGETS[best], usual_variances[best], np.sqrt(total), share)

    def map(self, levels: Tally) -> tuple[Floats, Floats]:
        """The means, transmitters × cells, and each cell's factor on the spreads."""
        weights, variances = krige(self.cells, levels.surveyed, self.spacing_m, self.nugget)
        relative = np.nan_to_num(variances / self.usual_variance, nan=1)
        looseness = np.sqrt(self.scatter_share + (1 - self.scatter_share) * relative)
        return (weights @ levels.filled(self.kernel)).T, looseness.astype(np.float32)
