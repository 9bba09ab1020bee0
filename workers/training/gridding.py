"""From reports to the cells of a model, and to how a report's location spreads over them."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Floats, Ints
from app.positioning.cells import Cells
from app.positioning.grid import grid_squares
from app.positioning.survey import NONE, Survey

# A location spreads over at most this many cells: a disc seven wide.
TARGET_CELLS = 37
# `match` keeps about 10 kB for each surveyed square, and its smooth map costs the cube of their number on one floor.
MAX_SPOTS, MAX_FLOOR_SPOTS = 15_000, 5_000
# Puts floors so far apart that no search for neighbours crosses from one to another.
_LAYER_GAP_M = 1e9
# Squares widen by one cell at a time at first, and then by leaps.
_SMALL_STEPS, _LEAP = 8, 2
# A tilt changes no share by more than e to this power. For a place far from its cells, all would otherwise become 0.
_STEEPEST_NATS = 10.0
_AROUND = np.array([(0, column, row) for column in (-1, 0, 1) for row in (-1, 0, 1)])


class Targets(NamedTuple):
    """Sparse probabilities over cells."""

    cells: Ints  # rows × a few
    shares: Floats  # the same shape, each row summing to 1


class Gridding(NamedTuple):
    cells: Cells
    cell: Ints  # each report's, `NONE` without a label
    cell_size_m: float


def numbered(rows: Ints) -> tuple[Ints, Ints]:
    """The distinct rows in order, and each row's number among them: `np.unique(axis=0)` at a tenth of the cost."""
    order = np.lexsort(rows.T[::-1])
    starts = np.ones(len(rows), bool)
    starts[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    numbers = np.empty(len(rows), np.int64)
    numbers[order] = starts.cumsum() - 1
    return rows[order[starts]], numbers


def square_numbers(survey: Survey, size_m: float) -> Ints:
    """Numbers the occupied squares of a grid, and the named zones, from 0. An unlabelled report gets `NONE`."""
    labelled, placed = survey.labelled, survey.placed
    squares = grid_squares(np.nan_to_num(survey.places), survey.floor * placed, size_m)
    numbers = np.full(len(survey), NONE)
    numbers[labelled] = numbered(np.column_stack([survey.zone, squares])[labelled])[1]
    return numbers


def lay_out(survey: Survey, weight: Floats, cell_size_m: float, max_squares: float) -> Gridding:
    """The surveyed squares, those beside them and the named zones.

    Where that would be more than `max_squares`, the squares are two, three or more cells wide.
    """
    placed, named = survey.placed, survey.zone != NONE
    for grid in _ever_wider(survey, cell_size_m):
        size_m, surveyed, own = grid
        squares, numbers = numbered(np.vstack([surveyed, (surveyed[:, None] + _AROUND).reshape(-1, 3)]))
        if len(squares) <= max_squares or len(surveyed) <= 4 * len(np.unique(surveyed[:, 0])):
            break
    zones, zone_numbers = np.unique(survey.zone[named], return_inverse=True)
    cell = np.full(len(survey), NONE)
    cell[placed], cell[named] = numbers[own], len(squares) + zone_numbers

    places = (squares[:, 1:] + 0.5) * size_m
    totals = np.bincount(cell[placed], weight[placed], len(squares))
    for axis in (0, 1):
        sums = np.bincount(cell[placed], weight[placed] * survey.places[placed, axis], len(squares))
        np.divide(sums, totals, out=places[:, axis], where=totals > 0)
    cells = Cells(
        places=np.vstack([places, np.full((len(zones), 2), np.nan)]),
        floor=np.concatenate([squares[:, 0], np.zeros(len(zones), np.int64)]),
        zone=(None,) * len(squares) + tuple(survey.zones[zone] for zone in zones),
    )
    return Gridding(cells, cell, size_m)


def spot_size_m(survey: Survey, cell_size_m: float, widest_m: float) -> float:
    """The least multiple of the cell size that leaves few enough surveyed squares, or else `widest_m`."""
    return next(
        size_m
        for size_m, squares, _ in _ever_wider(survey, cell_size_m)
        if size_m >= widest_m
        or (len(squares) <= MAX_SPOTS and np.unique_counts(squares[:, 0]).counts.max(initial=0) <= MAX_FLOOR_SPOTS)
    )


def _ever_wider(survey: Survey, cell_size_m: float) -> Iterator[tuple[float, Ints, Ints]]:
    """Grids: the size of their squares, those that are surveyed, and each placed report's number among these."""
    places, floor = survey.places[survey.placed], survey.floor[survey.placed]
    for width in count(1):
        size_m = cell_size_m * width * _LEAP ** max(0, width - _SMALL_STEPS)
        yield size_m, *numbered(grid_squares(places, floor, size_m))


def centred(targets: Targets, cells: Cells, places: Floats, blur_m: float, steps: int) -> Targets:
    """The cells lie unevenly around a place, so its shares are tilted until their mean is near the place itself."""
    # Each row holds one cell of every place, since NumPy is slow along short rows.
    shares = targets.shares.T.astype(np.float32, order="C")
    offsets = (cells.places.T.take(targets.cells.T, axis=1) - places.T[:, None]).astype(np.float32) / np.float32(blur_m)
    offsets[..., np.isnan(places[:, 0])] = 0
    for _ in range(steps):
        shares /= shares.sum(axis=0)
        tilt = np.einsum("acp,ap->cp", offsets, np.einsum("acp,cp->ap", offsets, shares) / -2)
        shares *= np.exp(tilt.clip(-_STEEPEST_NATS, _STEEPEST_NATS, out=tilt), out=tilt)
    return Targets(targets.cells, np.ascontiguousarray((shares / shares.sum(axis=0)).T))


def stacked(places: Floats, layers: Ints) -> Floats:
    """Places as points in three dimensions, in which only those of one layer are near each other."""
    return np.column_stack([places, layers * _LAYER_GAP_M])


def nearest_among(points: Floats, most: int) -> tuple[Floats, Ints]:
    """For each point, the distances and numbers of up to `most` of them, nearest first, starting with itself."""
    distances, numbers = KDTree(points).query(points, k=list(range(1, max(1, min(most, len(points))) + 1)))
    return np.asarray(distances), np.asarray(numbers)


class Spreading:
    """Turns places into probabilities over the cells around them."""

    def __init__(self, cells: Cells) -> None:
        self._layer = cells.layer
        self._points = stacked(cells.places, cells.layer)[cells.placed]
        self._tree = KDTree(self._points)
        self._around = nearest_among(self._points, TARGET_CELLS)[1]
        self._few = self._around.shape[1]
        self._offsets = (self._points[self._around] - self._points[:, None]).astype(np.float32)
        self._squared = np.vecdot(self._offsets, self._offsets)

    def nearest(self, cell: Ints, places: Floats) -> Ints:
        """The cell nearest to each place, on the floor of `cell`. Without a place, `cell` itself."""
        nearest, placed = cell.copy(), ~np.isnan(places[:, 0])
        nearest[placed] = self._tree.query(stacked(places[placed], self._layer[cell[placed]]))[1]
        return nearest

    def of(self, cell: Ints, places: Floats, width_m: float) -> Targets:
        """A Gaussian of `width_m` around each place, on the floor of `cell`. A named zone keeps to its own cell."""
        around, shares = np.tile(cell[:, None], self._few), np.ones((len(cell), self._few), np.float32)
        placed = ~np.isnan(places[:, 0])
        nearest = self.nearest(cell, places)[placed]
        shift = (places[placed] - self._points[nearest, :2]).astype(np.float32)
        # |offset − shift|² − |shift|², which is 0 for the nearest cell and more for the others.
        further = self._squared[nearest] - 2 * (self._offsets[nearest, :, :2] @ shift[..., None])[..., 0]
        around[placed], shares[placed] = self._around[nearest], np.exp(-np.maximum(further, 0) / (2 * width_m**2))
        return Targets(around, shares / shares.sum(axis=1, keepdims=True))
