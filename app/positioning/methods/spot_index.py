"""A quick look at the spots of a wide site, at a cost that follows what a scan hears."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.methods.pools import Readings
from app.positioning.methods.shortlist import SpotRanking

_NEGLIGIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class SpotIndex(SpotRanking):
    """For each transmitter in turn, the spots at which it is heard."""

    starts: Ints  # each transmitter's first entry, and then the end of the last
    spots: Ints
    levels: Floats  # its weighted part in each one's map, which has unit length
    spot_count: int

    def scores(self, values: Floats) -> Floats:
        readings, scores = Readings.of(values), np.tile(self._tie_breakers, (len(values), 1))
        first = self.starts.take(readings.column)
        counts = self.starts.take(readings.column + 1) - first
        for scan, row in enumerate(scores):
            own = slice(*readings.starts[scan : scan + 2])
            lengths = counts[own]
            entries = (first[own] + lengths - lengths.cumsum()).repeat(lengths)
            entries += np.arange(len(entries))
            np.add.at(row, self.spots.take(entries), self.levels.take(entries) * readings.level[own].repeat(lengths))
        return scores

    @cached_property
    def _tie_breakers(self) -> Floats:
        """Most spots share nothing with a scan, and choosing the best is very slow among many equal scores."""
        return np.random.default_rng(0).random(self.spot_count, np.float32) * np.float32(_NEGLIGIBLE)
