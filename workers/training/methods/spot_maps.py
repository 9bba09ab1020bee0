"""The surveyed spots, and a smooth map of the signals around each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import qr, solve
from scipy.sparse import csr_array, vstack
from scipy.spatial.distance import cdist

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.cells import Cells
from app.positioning.methods.matching import RARE
from app.positioning.methods.shortlist import Shortlist
from app.positioning.methods.spot_index import SpotIndex
from app.positioning.sparse import heard, unit_rows, with_data
from workers.training.dataset import SEED, TrainingSet
from workers.training.gridding import numbered
from workers.training.methods.pooling import pooled

# A named zone is larger than a cell, so it is split by time into up to so many spots, of at least so many scans.
MAX_ZONE_SPOTS, ZONE_SPOT_SCANS = 8, 8
# Walls shade signals over about this distance, in any building.
LENGTH_M = 10.0
# The noise of a spot's mean, as a share of the map's variance: a + b / reports. Repeats soon stop helping.
SPOT_NOISE, REPORT_NOISE, MAX_REPEATS = 0.02, 0.12, 4.0
# Two transmitters are copies of each other by this power of the correlation of what the map leaves unexplained.
COPY_POWER = 4
# The shortlist has as many directions as keep this share of the maps, which a large campus needs more of.
KEPT_SHARE, MIN_RANK, MAX_RANK = 0.97, 64, 512
# An index beats it beyond so many spots, where a scan has at most so many entries to look up for each of them.
MIN_INDEXED_SPOTS, MAX_ENTRIES_A_SPOT = 3_000, 4
CHUNK = 1_000
# So many lengths away a spot says nothing, and smaller numbers would slow the processor down.
_FAR = 20


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows that belong together."""

    number: Ints  # each row's group
    row_weight: Floats
    count: int

    @cached_property
    def weight(self) -> Floats:
        return np.bincount(self.number, self.row_weight, self.count).astype(float)

    @cached_property
    def averaging(self) -> csr_array:
        """groups × rows: multiplying by it gives each group's weighted mean."""
        shares, rows = (self.row_weight / self.weight[self.number]).astype(np.float32), len(self.number)
        return csr_array((shares, (self.number, np.arange(rows))), (self.count, rows))

    def runs(self, count: Ints | int) -> Ints:
        """Splits each group's rows, in their order, into at most `count` runs of about equal weight."""
        order, middle = np.argsort(self.number, kind="stable"), np.empty(len(self.number))
        middle[order] = self.row_weight[order].cumsum() - self.row_weight[order] / 2
        share = (middle - (self.weight.cumsum() - self.weight)[self.number]) / self.weight[self.number]
        return np.asarray(np.clip(share * count, 0, count - 1).astype(np.int64))


@dataclass(frozen=True, eq=False)
class SpotMaps:
    scans: csr_array  # the features of the located reports
    members: Groups  # of those
    cell: Ints
    rates: csr_array  # spots × transmitters: how often each is heard around the spot
    means: csr_array  # stored alike: its mean loudness, in which silence is 0

    @classmethod
    def of(cls, training: TrainingSet) -> Self:
        dataset = training.dataset
        rows = np.flatnonzero(dataset.labelled)
        assert training.sparse is not None
        scans = training.sparse[rows].sorted_indices()
        in_cells = Groups(dataset.cell[rows], dataset.weight[rows] / dataset.weight[rows].mean(), len(dataset.cells))
        return cls._mapped(scans, *_spots(in_cells, named=~dataset.survey.placed[rows]), dataset.cells)

    @classmethod
    def _mapped(cls, scans: csr_array, cell: Ints, members: Groups, cells: Cells) -> Self:
        noise = (SPOT_NOISE + REPORT_NOISE / np.minimum(members.weight, MAX_REPEATS)).astype(np.float32)
        own_rates, own_means = members.averaging @ heard(scans), members.averaging @ scans
        # Cells are in order of their layers, and so are the spots.
        layers = np.split(np.arange(len(cell)), np.flatnonzero(np.diff(cells.layer[cell])) + 1)
        maps = [_maps(cells.places[cell[on]], noise[on], own_rates[on], own_means[on]) for on in layers]
        rates, means = (csr_array(vstack(parts, format="csr")) for parts in zip(*maps, strict=True))
        return cls(scans, members, cell, rates, means)

    def pooled(self, pools: Ints, cells: Cells) -> Self:
        return self._mapped(pooled(self.scans, pools), self.cell, self.members, cells)

    def likenesses(self) -> Iterator[Floats]:
        """transmitters × some of them in turn: how they stray from the map together, as one radio's addresses do."""
        strays = unit_rows(csr_array((self.members.averaging @ self.scans - self.means).T))
        for first in range(0, strays.shape[0], CHUNK):
            yield strays @ strays[first : first + CHUNK].T.toarray()

    def index(self) -> SpotIndex | None:
        """None unless the site is so wide that a scan shares transmitters with a small part of it."""
        spots, entries = self.members.count, np.bincount(self.means.indices)[self.scans.indices].sum()
        if spots < MIN_INDEXED_SPOTS or entries > MAX_ENTRIES_A_SPOT * spots * self.scans.shape[0]:
            return None
        weights, roots, maps = self._directions()
        listed = with_data(maps, maps.data * roots[maps.indices]).tocsc()
        return SpotIndex(weights, listed.indptr, listed.indices.astype(np.int32), listed.data.astype(np.float32), spots)

    def shortlist(self) -> Shortlist:
        weights, roots, maps = self._directions()
        sketch = np.random.default_rng(SEED).standard_normal((len(roots), min(MAX_RANK, *maps.shape)), np.float32)
        for _ in range(2):
            sketch = qr(maps.T @ (maps @ sketch), mode="economic")[0]
            spots = maps @ sketch
            kept = np.vecdot(spots.T, spots.T).cumsum() / len(spots)
            sketch = sketch[:, : max(MIN_RANK, int(np.searchsorted(kept, KEPT_SHARE)))]
        return Shortlist(weights, np.ascontiguousarray(sketch * roots[:, None]), spots.T[: sketch.shape[1]].copy())

    def _directions(self) -> tuple[Floats, Floats, csr_array]:
        """The transmitters' weights, their roots, and the maps times those at unit length."""
        weights = self._weights()
        roots = np.sqrt(weights)
        return weights, roots, unit_rows(with_data(self.means, self.means.data * roots[self.means.indices]))

    def _weights(self) -> Floats:
        """Copies share one say. A usual reading's is 1."""
        weights = 1 / np.concatenate([(part.clip(0) ** COPY_POWER).sum(axis=0) for part in self.likenesses()]).clip(1)
        return np.asarray(weights / weights[self.scans.indices].mean())


def _spots(in_cells: Groups, named: Bools) -> tuple[Ints, Groups]:
    """Each spot's cell, and its reports."""
    cell = in_cells.number
    parts = np.where(named, np.clip(np.bincount(cell)[cell] // ZONE_SPOT_SCANS, 1, MAX_ZONE_SPOTS), 1)
    distinct, spot = numbered(np.column_stack([cell, in_cells.runs(parts)]))
    return distinct[:, 0], Groups(spot, in_cells.row_weight, len(distinct))


def _maps(places: Floats, noise: Floats, own_rates: csr_array, own_means: csr_array) -> tuple[csr_array, csr_array]:
    """One layer's rates and means, for the transmitters that each spot heard or that are not rare around it."""
    present = np.unique(own_rates.indices)
    own = np.hstack([each[:, present].toarray() for each in (own_rates, own_means)])
    smooth = own if np.isnan(places).any() else _smoothed(places, own, noise)
    rates, means = np.hsplit(smooth.clip(0), 2)
    spots, columns = np.nonzero((rates > 2 * RARE) | (own[:, : len(present)] > 0))
    layout = present[columns], np.searchsorted(spots, np.arange(len(places) + 1))
    return (
        csr_array((rates[spots, columns].clip(max=1), *layout), own_rates.shape),
        csr_array((means[spots, columns], *layout), own_rates.shape),
    )


def _smoothed(places: Floats, values: Floats, noise: Floats) -> Floats:
    """By a Gaussian process with a Matérn 3/2 kernel. Its mean is 0: far from where it was heard, nothing is."""
    distances = np.minimum(cdist(places, places) / LENGTH_M, _FAR).astype(np.float32)
    covariance = (1 + distances) * np.exp(-distances) + np.diag(noise)
    return np.asarray(values - noise[:, None] * solve(covariance, values, assume_a="pos"))
