"""Training batches for a network: noisy scans, and scans made up for the places between the surveyed ones."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Floats, Ints
from workers.training.dataset import Dataset, TrainingSet
from workers.training.gridding import Spreading, Targets, centred, nearest_among, stacked

# A cell with n times the reports is drawn n^(1 − this) times as often, so that a busy wing does not attract the rest.
BALANCE = 0.7
# Each scan is crossed with one from about this many surveyed cells around it, and placed between the two.
NEARBY_CELLS = 9
# In a small survey they would be all of it, so partners are at most this many of its usual steps away.
MAX_STEPS_AWAY = 3.1
# In a dense survey the nearest cells are all but the same place, so partners come from up to this many cells away.
NEARBY_WIDTHS = 4.0
MAX_NEARBY_CELLS = 48
SCANS_AT_ONCE = 2_048
# Steps in which a target is centred on its place. Otherwise the edge of the survey would push it inwards.
TILTS, WIDE_TILTS = 3, 10


def chances(dataset: Dataset, rows: Ints) -> Floats:
    """How likely each of the labelled `rows` is to be drawn."""
    weight = dataset.weight[rows]
    cells, shares = dataset.targets(rows, blur_cells=1.0)
    crowding = np.bincount(cells.ravel(), (shares * weight[:, None]).ravel())[dataset.cell[rows]]
    weight = weight / crowding**BALANCE
    return np.asarray(weight / weight.sum())


def batches(
    training: TrainingSet, size: int, rng: np.random.Generator, sparse: bool = False
) -> Iterator[tuple[Floats | csr_array, Targets]]:
    """Features and their targets, without end. Only scans that can be crossed come `sparse`."""
    dataset = training.dataset
    spots = dataset.in_spots() if training.crossed else dataset
    rows = np.flatnonzero(dataset.labelled)
    rows = rows[np.argsort(spots.cell[rows], kind="stable")]
    ladder = np.append(0, chances(spots, rows).cumsum())
    partners = _Partners(spots, spots.cell[rows], ladder)
    places = dataset.survey.places[rows]
    spreading, blur_m = Spreading(dataset.cells), training.blur_cells * dataset.cell_size_m
    tilts = WIDE_TILTS if dataset.widened else TILTS
    while True:
        count = size * max(1, SCANS_AT_ONCE // size)
        first = _climb(ladder, rng.random(count))
        between = places[first]
        if training.crossed:
            second = partners.of(first, rng)
            share = rng.random(count, np.float32)
            between = between + share[:, None] * (places[second] - between)
            crossed = training.crossed(rows[first], rows[second], share, rng)
            values = crossed if sparse else crossed.toarray()
        else:
            values = training.noisy(rows[first], rng)
        targets = spreading.of(dataset.cell[rows[first]], between, blur_m)
        cells, shares = centred(targets, dataset.cells, between, blur_m, tilts) if training.crossed else targets
        for start in range(0, count, size):
            batch = slice(start, start + size)
            yield values[batch], Targets(cells[batch], shares[batch])


class _Partners:
    """Draws for a report another from a surveyed cell nearby, on its floor. A named zone is its own only neighbour."""

    def __init__(self, dataset: Dataset, cell: Ints, ladder: Floats) -> None:
        surveyed, starts, self._own = np.unique(cell, return_index=True, return_inverse=True)
        self._ladder, self._bounds = ladder, ladder[np.append(starts, len(cell))]
        places = dataset.cells.places[surveyed]
        layers = np.where(np.isnan(places[:, 0]), -1 - surveyed, dataset.cells.layer[surveyed])
        points = stacked(np.nan_to_num(places), layers)
        distances, self._near = nearest_among(points, MAX_NEARBY_CELLS)
        # The way to a remote cell, or to another floor, leads through places that nothing is known about.
        on_floor = np.where(layers[self._near] == layers[:, None], distances, np.inf)
        next_m, usual_m = np.median(on_floor[:, np.minimum([1, NEARBY_CELLS - 1], on_floor.shape[1] - 1)], axis=0)
        limit_m = max(min(usual_m * 1.01, MAX_STEPS_AWAY * next_m), NEARBY_WIDTHS * dataset.cell_size_m)
        self._counts = np.count_nonzero(on_floor < limit_m, axis=1)

    def of(self, reports: Ints, rng: np.random.Generator) -> Ints:
        own = self._own[reports]
        cell = self._near[own, rng.integers(self._counts[own])]
        return _climb(self._ladder, rng.uniform(self._bounds[cell], self._bounds[cell + 1]))


def _climb(ladder: Floats, heights: Floats) -> Ints:
    """The interval of cumulative chances that each height falls in."""
    return np.minimum(np.searchsorted(ladder, heights, side="right"), len(ladder) - 1) - 1
