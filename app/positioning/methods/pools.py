"""Encoded scans as lists of readings, in which the addresses of one radio may count as one."""

from typing import NamedTuple, Self

import numpy as np

from app.positioning.arrays import Floats, Ints


class Readings(NamedTuple):
    """Those of each scan in turn."""

    starts: Ints  # each scan's first, and then the end of the last
    column: Ints
    level: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        (places,) = (values.ravel() > 0).nonzero()
        return cls._at(places, values.take(places), *values.shape)

    def pooled(self, pools: Ints | None) -> Self:
        """A pool's level is the mean of its members that were heard. Which of them a phone lists is mostly chance."""
        if pools is None:
            return self
        scans, width = len(self.starts) - 1, int(pools.max()) + 1
        slots = np.arange(0, scans * width, width).repeat(np.diff(self.starts)) + pools.take(self.column)
        counts = np.bincount(slots)
        (places,) = (counts > 0).nonzero()
        means = np.bincount(slots, self.level).take(places) / counts.take(places)
        return self._at(places, means.astype(np.float32), scans, width)

    @classmethod
    def _at(cls, places: Ints, levels: Floats, scans: int, width: int) -> Self:
        row_starts = np.arange(0, (scans + 1) * width, width)
        starts = places.searchsorted(row_starts)
        return cls(starts, places - row_starts[:-1].repeat(starts[1:] - starts[:-1]), levels)


def pool_weights(weights: Floats, pools: Ints | None) -> Floats:
    return weights if pools is None else np.bincount(pools, weights).astype(np.float32)
