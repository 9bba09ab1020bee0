"""A quick look at every surveyed spot."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from app.positioning.arrays import Floats


@dataclass(frozen=True, eq=False)
class SpotRanking(ABC):
    weights: Floats  # for each transmitter: what a reading of it counts for

    @abstractmethod
    def scores(self, values: Floats) -> Floats:
        """scans × spots: their weighted cosines, times the scan's length."""

    def best_cosines(self, values: Floats) -> Floats:
        return np.asarray(self.scores(values).max(axis=1) / np.sqrt(values**2 @ self.weights))


@dataclass(frozen=True, eq=False)
class Shortlist(SpotRanking):
    """The spots' maps in their main directions. Two thin matrices cost less than one of transmitters × spots."""

    projection: Floats  # transmitters × rank
    spots: Floats  # rank × spots

    def scores(self, values: Floats) -> Floats:
        # A scan hears a small part of a large site, and the rest of the projection need not be fetched from memory.
        (used,) = np.logical_or.reduce(values).nonzero()
        scores: Floats = values.take(used, axis=1).dot(self.projection.take(used, axis=0)).dot(self.spots)
        return scores
