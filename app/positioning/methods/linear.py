"""Scores that are linear in a scan's features, as the radio maps of release 0.1.0 are."""

from dataclasses import dataclass

import numpy as np

from app.positioning.arrays import Floats


def levelled(values: Floats) -> Floats:
    """Squared, which favours loud readings, and over the root of its length, which takes out much of a phone's gain."""
    loud = values * values
    return np.asarray(loud * ((np.vecdot(loud, loud) + 1e-12) ** -0.25)[:, None])


@dataclass(frozen=True, eq=False)
class Linear:
    """scores = levelled(x) · projection · centres + bias. Two thin matrices cost less than one of features × cells."""

    projection: Floats  # features × rank
    centres: Floats  # rank × cells
    bias: Floats

    def scores(self, values: Floats) -> Floats:
        # A scan hears a small part of a large site, and the rest of the projection need not be fetched from memory.
        used = np.flatnonzero(values.any(axis=0))
        return np.asarray(levelled(values[:, used]) @ self.projection[used] @ self.centres + self.bias)
