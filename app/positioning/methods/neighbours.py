"""k nearest neighbours, as probabilities over cells."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.positioning.arrays import Floats, Ints

# Spread over all cells, so that a cell with no neighbour is unlikely and not impossible.
DOUBT = 1e-3


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each of the `count` nearest references votes for its cells, with a weight of 1 / distance."""

    references: Floats  # references × features
    cells: Ints  # references × a few: the cells that each votes for
    shares: Floats  # the same shape: how it splits its vote
    cell_count: int
    count: int
    bands: Floats | None = None  # features × bands. One on which a scan has nothing is left out of the distance.

    @cached_property
    def _squared_lengths(self) -> Floats:
        return np.asarray(np.vecdot(self.references, self.references))

    @cached_property
    def _squared_by_band(self) -> Floats:
        assert self.bands is not None
        return (self.references**2 @ self.bands).T

    def scores(self, values: Floats) -> Floats:
        scans = np.arange(len(values))[:, None]
        values = values.reshape(len(values), -1)
        lengths = self._squared_lengths if self.bands is None else (values @ self.bands > 0) @ self._squared_by_band
        closeness = 2 * values @ self.references.T - lengths
        nearest = np.argpartition(closeness, -self.count, axis=1)[:, -self.count :]
        squared = np.vecdot(values, values)[:, None] - closeness[scans, nearest]
        weights = 1 / np.sqrt(np.maximum(squared, 0) + 1e-4 * self._squared_lengths[nearest] + 1e-12)
        weights /= weights.sum(axis=1, keepdims=True)
        return tallied(self.cells[nearest], self.shares[nearest] * weights[..., None], self.cell_count)


def tallied(cells: Ints, votes: Floats, cell_count: int) -> Floats:
    """Log-probabilities, scans × cells. Each scan's `votes` are for its `cells`, and sum to 1."""
    slots = (cells.reshape(len(cells), -1) + cell_count * np.arange(len(cells))[:, None]).ravel()
    # Most cells get no vote, and are spared the logarithm.
    scores = np.full(len(cells) * cell_count, DOUBT / cell_count, np.float32)
    np.add.at(scores, slots, votes.ravel().astype(np.float32, copy=False))
    voted = np.log(scores.take(slots))
    scores.fill(math.log(DOUBT / cell_count))
    scores[slots] = voted
    return scores.reshape(len(cells), -1)
