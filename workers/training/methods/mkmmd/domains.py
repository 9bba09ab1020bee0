"""The old and the new reports that the discrepancy is measured between."""

from collections.abc import Callable

import numpy as np

from app.positioning.arrays import Floats, Ints
from workers.training.dataset import Dataset


class Domains:
    def __init__(self, dataset: Dataset) -> None:
        old = np.flatnonzero(dataset.labelled & ~dataset.new)
        self._old, self._new = old[np.argsort(dataset.cell[old], kind="stable")], np.flatnonzero(dataset.new)
        self._cell = dataset.cell
        self._surveyed, starts = np.unique(dataset.cell[self._old], return_index=True)
        self._bounds = np.append(starts, len(old))
        self.both = len(self._old) > 0 and len(self._new) > 0

    def draw(self, count: int, scores_of: Callable[[Ints], Floats], rng: np.random.Generator) -> Ints:
        """`count` old rows, then as many new ones. Each old one is from its partner's cell, so like meets like.

        Otherwise scans from a single wing would look like drift, and be spread over the site. A scan without a
        location, or from a cell without old reports, goes with the surveyed cell that `scores_of` rates highest.
        """
        new = rng.choice(self._new, count)
        found = np.searchsorted(self._surveyed, self._cell[new]).clip(max=len(self._surveyed) - 1)
        if (lost := self._surveyed[found] != self._cell[new]).any():
            found[lost] = scores_of(new[lost])[:, self._surveyed].argmax(axis=1)
        return np.concatenate([self._old[rng.integers(self._bounds[found], self._bounds[found + 1])], new])
