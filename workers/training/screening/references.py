"""Where believed reports put other reports' scans.

Scans are compared with scans, on no grid. So places and named zones are treated alike, and no claim, however wild, can
coarsen the comparison.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.ranking import take_likeliest
from app.positioning.sparse import unit_rows
from app.positioning.survey import Survey
from workers.training.dataset import SEED
from workers.training.gridding import numbered, square_numbers
from workers.training.prepare.weights import fair_share

# Up to so many scans of one stop are averaged into one reference. Those of a named zone may be from anywhere in it.
SCANS_A_REFERENCE = 6
MAX_REFERENCES = 4_000
NEIGHBOURS = 8
# A reference whose cosine is lower by 1 / this counts e times less.
SHARPNESS = 40.0
# A named zone has no other places to be tested from, so there only so many reports around a scan are hidden from it.
HIDDEN_REPORTS = 6
# So many scans' cosines stay in the processor's cache.
CHUNK_ROWS = 64
MIN_COMPARED, COMPARED_REFERENCES = 10, 400
# New ground may be more open than the old: signals may carry this much further there, and places be this much liker.
CEILING_QUANTILE, CEILING_STRETCH, CEILING_MARGIN, LEAST_CEILING = 0.95, 3.0, 0.05, 0.6


class Matches(NamedTuple):
    """For each of some located reports."""

    best: Floats  # the cosine between its scan and the likest reference
    support: Floats  # the same among the references nearest to its claim. NaN on a floor or in a zone that has none
    gap_m: Floats  # from its claim to the nearest reference
    likest: Ints  # that reference
    layer: Ints  # the floor or named zone that the scan seems to be from
    places: Floats  # and where on that floor


def layers(survey: Survey) -> Ints:
    """Even numbers for floors, and odd ones for named zones."""
    return np.where(survey.placed, 2 * survey.floor, 2 * survey.zone + 1)


@dataclass(frozen=True, eq=False)
class References:
    survey: Survey  # in order of time
    scans: csr_array  # its scans, at unit length
    visit: Ints
    cell_size_m: float
    believed: Ints
    rows: Ints  # the first report of each reference
    means: Floats  # transmitters × references, at unit length

    @classmethod
    def of(cls, survey: Survey, scans: csr_array, visit: Ints, believed: Ints, cell_size_m: float) -> Self:
        square = square_numbers(survey, cell_size_m)[believed]
        stop = numbered(np.column_stack([visit[believed], square]))[1]
        order, rank = np.argsort(stop, kind="stable"), np.empty(len(believed), np.int64)
        rank[order] = np.arange(len(believed)) - np.searchsorted(stop[order], stop[order])
        group = numbered(np.column_stack([stop, np.where(survey.placed[believed], rank // SCANS_A_REFERENCE, rank)]))[1]
        first = np.unique(group, return_index=True)[1]
        kept = fair_share(square[first], np.random.default_rng(SEED).random(len(first)), MAX_REFERENCES)
        members = csr_array((np.ones(len(group), np.float32), (group, believed)), shape=(len(first), len(survey)))
        means = unit_rows(members[kept] @ scans).T.tocsr().toarray()
        return cls(survey, scans, visit, cell_size_m, believed, believed[first[kept]], means)

    def __len__(self) -> int:
        return len(self.rows)

    def match(self, rows: Ints, near_m: float, own: bool = False) -> Matches:
        """References up to `near_m` beyond the nearest count as support. `own` reports are kept from their copies."""
        parts = [self._match(some, near_m, own) for some in np.array_split(rows, len(rows) // CHUNK_ROWS + 1)]
        return Matches(*map(np.concatenate, zip(*parts, strict=True)))

    def greatest_cosine(self, apart_m: Floats) -> Floats:
        """How alike two places can sound here at such distances. Beyond the site's size, as at its greatest."""
        if not len(apart_m):
            return apart_m
        placed = np.flatnonzero(self.survey.placed[self.rows])
        some = placed[:: len(placed) // COMPARED_REFERENCES + 1]
        cosines = self.means[:, some].T @ self.means[:, placed]
        between_m = cdist(self.survey.places[self.rows[some]], self.survey.places[self.rows[placed]])
        ceilings = np.full(len(apart_m), np.inf)
        for reach_m in self.cell_size_m * 2.0 ** np.arange(2, 12, 0.5):
            if not (reached := apart_m >= CEILING_STRETCH * reach_m).any():
                break
            beyond = between_m >= reach_m
            if np.count_nonzero(far := beyond.any(axis=1)) < max(MIN_COMPARED, len(some) / 2):
                break
            ceiling = np.quantile((cosines * beyond).max(axis=1)[far], CEILING_QUANTILE) + CEILING_MARGIN
            ceilings[reached] = max(ceiling, LEAST_CEILING)
        return ceilings

    @cached_property
    def _layer(self) -> Ints:
        return layers(self.survey)

    @cached_property
    def _places(self) -> Floats:
        """Each report's. Those of a named zone all lie together."""
        return np.nan_to_num(self.survey.places)

    def _match(self, rows: Ints, near_m: float, own: bool) -> Matches:
        survey, layer_of, places = self.survey, self._layer[self.rows], self._places[self.rows]
        cosines, apart_m = self.scans[rows] @ self.means, cdist(self._places[rows], places)
        apart_m[self._layer[rows, None] != layer_of] = np.inf
        if own:
            hidden = self._copies(rows, apart_m)
            cosines[hidden], apart_m[hidden] = 0, np.inf
        gap_m = apart_m.min(axis=1)
        near = apart_m <= (gap_m + near_m + np.nan_to_num(survey.accuracy_m[rows]))[:, None]
        support = np.where(gap_m < np.inf, (cosines * near).max(axis=1), np.nan)

        nearest, likeness = take_likeliest(cosines, NEIGHBOURS)
        best, voters = likeness[:, 0], layer_of[nearest]
        weights = np.exp(SHARPNESS * (likeness - best[:, None]))
        votes = np.vecdot(voters[:, :, None] == voters[:, None], weights[:, None])
        winner = voters[np.arange(len(rows)), votes.argmax(axis=1)]
        weights *= voters == winner[:, None]
        found = (weights[:, None] @ places[nearest])[:, 0] / weights.sum(axis=1, keepdims=True)
        return Matches(best, support, gap_m, nearest[:, 0], winner, found)

    def _copies(self, rows: Ints, apart_m: Floats) -> Bools:
        copies: Bools = (apart_m < self.cell_size_m / 2) | (self.visit[rows, None] == self.visit[self.rows])
        named = ~self.survey.placed[rows]
        copies[named] = (apart_m[named] == 0) & (np.abs(rows[named, None] - self.rows) <= HIDDEN_REPORTS)
        return copies
