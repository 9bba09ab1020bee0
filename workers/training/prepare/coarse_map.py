"""A rough radio map that takes moments to make. It checks claims, and places scans that came without one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Floats, Ints
from app.positioning.blending import softmax
from app.positioning.cells import Cells
from app.positioning.sparse import masked, unit_rows
from app.positioning.survey import NONE, Survey
from workers.training.gridding import Spreading, lay_out

MAX_SQUARES = 2_500
# A cell whose cosine is lower by 1 / this is e times less likely.
SHARPNESS = 60.0
# A cell borrows nothing from one so far away that its share is below this.
LEAST_SHARE = 1e-4
CHUNK_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class CoarseRadioMap:
    cells: Cells
    cell: Ints  # each report's, `NONE` without a label
    cell_size_m: float
    smoothing: csr_array  # cells × cells: a Gaussian one cell wide

    @classmethod
    def over(cls, survey: Survey, cell_size_m: float) -> Self:
        cells, cell, size_m = lay_out(survey, np.ones(len(survey)), cell_size_m, MAX_SQUARES)
        near, shares = Spreading(cells).of(np.arange(len(cells)), cells.places, size_m)
        where = np.arange(len(cells)).repeat(near.shape[1]), near.ravel()
        smoothing = csr_array((shares.ravel(), where), shape=(len(cells), len(cells)))
        return cls(cells, cell, size_m, masked(smoothing, smoothing.data > LEAST_SHARE))

    def gather(self, cell: Ints, weight: Floats) -> csr_array:
        """cells × reports: multiplying by it sums the reports of each cell."""
        rows = np.flatnonzero((cell != NONE) & (weight > 0))
        return csr_array((weight[rows].astype(np.float32), (cell[rows], rows)), shape=(len(self.cells), len(cell)))

    def matches(self, scans: csr_array, weight: Floats, asked: Ints) -> Iterator[tuple[Ints, Floats]]:
        """In chunks of `asked` rows, their cosines with each cell of a map of the `scans` that have weight."""
        sums = unit_rows(self.smoothing @ (self.gather(self.cell, weight) @ scans)).T.tocsr().toarray()
        for first in range(0, len(asked), CHUNK_ROWS):
            rows = asked[first : first + CHUNK_ROWS]
            yield rows, scans[rows] @ sums

    def probabilities(self, cosines: Floats) -> Floats:
        return softmax(SHARPNESS * cosines)

    def likeliest(self, cosines: Floats) -> Ints:
        """For each row, the cell nearest to its probability-weighted mean."""
        estimate = self.cells.estimate(self.probabilities(cosines))
        best = estimate.probabilities.argmax(axis=1)
        places = np.where(np.isnan(self.cells.places[best]), np.nan, estimate.places)
        return Spreading(self.cells).nearest(best, places)
