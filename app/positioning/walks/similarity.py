"""Which scans sound alike, and how far apart scans that sound so alike usually are.

A scan is a row of length 1, as `directions` makes it. The dissimilarity of two is one minus their product.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.sparse import csr_array

from app.positioning.arrays import Floats, Ints
from app.positioning.survey import NONE
from app.positioning.walks.plane import Points

NEIGHBOURS = 6
# Up to this many candidates are compared exactly. Beyond it, each of a few random trees narrows them to this many.
LEAF_SIZE, TREES = 1_500, 3
QUERIES_AT_ONCE = 2_000
SEED = 0
# Scans that have less than half in common say nothing of each other's place.
MAX_DISSIMILARITY = 0.5
# Fewer pairs give no usable curve.
MIN_PAIRS = 20
# Pairs this many scans apart give the curve its range of distances. Successive ones may share cached readings.
PAIR_LAGS = (2, 3, 4, 6, 8, 11, 15, 20, 27, 36)


@dataclass(frozen=True)
class DistanceCurve:
    """Root mean square metres by dissimilarity, learned from pairs whose distance is known without any map.

    Those are two scans of one walk, a counted number of steps apart, or two located reports.
    """

    dissimilarity: Floats
    metres: Floats

    @classmethod
    def learn(cls, prints: csr_array, rows: Ints, places: Points, groups: Ints) -> "DistanceCurve | None":
        """Distances between the `places` of `rows` are known within each of `groups`. None with too few pairs."""
        unlike, apart = [], []
        for lag in PAIR_LAGS:
            first = np.flatnonzero(groups[lag:] == groups[:-lag])
            unlike.append(1 - prints[rows[first]].multiply(prints[rows[first + lag]]).sum(axis=1))
            apart.append(np.abs(places[first] - places[first + lag]))
        dissimilarity, metres = np.concatenate(unlike), np.concatenate(apart)
        if len(metres) < MIN_PAIRS:
            return None
        order = np.argsort(dissimilarity)
        return cls(dissimilarity[order], np.sqrt(isotonic_regression(metres[order] ** 2).x))

    def __call__(self, dissimilarity: Floats) -> Floats:
        """Infinite for scans less alike than any pair that it learned from."""
        metres = np.interp(dissimilarity, self.dissimilarity, self.metres, right=np.inf)
        return np.where(dissimilarity > MAX_DISSIMILARITY, np.inf, metres)


def most_alike(prints: csr_array, walks: Ints, asked: Ints, known: Ints) -> tuple[Ints, Floats]:
    """For each row in `asked`, the likest rows in `known` that are of another walk, and their dissimilarity.

    Both are asked × NEIGHBOURS. Where there are too few, the rest are `NONE` and infinite.
    """
    random = np.random.default_rng(SEED)
    trees = 1 if len(known) <= LEAF_SIZE else TREES
    found = np.full((len(asked), trees, NEIGHBOURS), NONE)
    dissimilarity = np.full(found.shape, np.inf)
    for tree in range(trees):
        for queries, candidates in _leaves(prints, asked, np.arange(len(asked)), known, random):
            candidate_prints = prints[candidates]
            heard = np.unique(candidate_prints.indices)
            dense = candidate_prints[:, heard].toarray().T
            for first in range(0, len(queries), QUERIES_AT_ONCE):
                some = queries[first : first + QUERIES_AT_ONCE]
                unlike = 1 - prints[asked[some]][:, heard].toarray() @ dense
                unlike[walks[asked[some], None] == walks[candidates]] = np.inf
                count = min(NEIGHBOURS, len(candidates))
                best = np.argpartition(unlike, count - 1, axis=1)[:, :count]
                found[some, tree, :count] = candidates[best]
                dissimilarity[some, tree, :count] = np.take_along_axis(unlike, best, axis=1)
    return _best_once(found.reshape(-1, trees * NEIGHBOURS), dissimilarity.reshape(-1, trees * NEIGHBOURS))


def _leaves(
    prints: csr_array, asked: Ints, queries: Ints, candidates: Ints, random: np.random.Generator
) -> Iterator[tuple[Ints, Ints]]:
    """A random projection tree: halves the candidates along a line through two of them (Dasgupta and Freund, 2008)."""
    if not len(queries) or not len(candidates):
        return
    if len(candidates) <= LEAF_SIZE:
        yield queries, candidates
        return
    one, other = prints[random.choice(candidates, 2, replace=False)].toarray()
    along = prints[candidates] @ (one - other)
    order, half = np.argsort(along), len(candidates) // 2
    below = prints[asked[queries]] @ (one - other) < along[order[half]]
    yield from _leaves(prints, asked, queries[below], candidates[order[:half]], random)
    yield from _leaves(prints, asked, queries[~below], candidates[order[half:]], random)


def _best_once(found: Ints, dissimilarity: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(found, axis=1)
    found, dissimilarity = np.take_along_axis(found, order, axis=1), np.take_along_axis(dissimilarity, order, axis=1)
    dissimilarity[:, 1:][found[:, 1:] == found[:, :-1]] = np.inf
    best = np.argsort(dissimilarity, axis=1)[:, :NEIGHBOURS]
    found, dissimilarity = np.take_along_axis(found, best, axis=1), np.take_along_axis(dissimilarity, best, axis=1)
    return np.where(np.isfinite(dissimilarity), found, NONE), dissimilarity
