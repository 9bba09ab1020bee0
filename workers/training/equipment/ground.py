"""The cells of a site with equipment, and how likely someone is to be in each.

People are between the transmitters, which are hung for them: along a corridor, and not in the yard beside it.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt

import numpy as np
import shapely
from scipy.spatial import KDTree

from app.positioning.arrays import Floats, Ints
from app.positioning.cells import Cells
from app.positioning.grid import grid_squares
from app.positioning.survey import NONE, Survey
from workers.training.equipment.mounts import NEIGHBOURLY_M, Mounts
from workers.training.gridding import nearest_among, numbered, stacked

# The squares around the equipment are several cells wide where they would be more than this, or finer than is of use.
MAX_SQUARES, SQUARES_PER_SPACING = 4_000, 4
# A mount and so many of its neighbours enclose ground that people are on.
ENCLOSING = 3
# In spacings: how far beyond that the cells reach, and where someone is a quarter as likely to be.
REACH, FRINGE = 0.8, 0.12
# Ranges can place a device well outside a few anchors.
LEAST_REACH_M = 10.0
# A mount that is far from all the others is less likely to be right by so many nats.
STRAY_NATS = 5.0
NAMED_WIDTH_M = 4.0
NO_CELLS = Cells(np.zeros((0, 2)), np.zeros(0, np.int64), ())


@dataclass(frozen=True, eq=False)
class Ground:
    cells: Cells
    surveyed: Ints  # the numbers of the cells that a survey laid out
    centres: Floats  # of the squares
    widths_m: Floats
    areas: Floats  # of each cell, that no other has
    enclosure: Floats  # the log of how likely a place there is, going by the equipment: 0 at most

    @property
    def priors(self) -> Floats:
        enclosure = self.enclosure.copy()
        enclosure[self.surveyed] = 0
        return np.asarray(enclosure + np.log(self.areas), np.float32)

    @cached_property
    def placed(self) -> Ints:
        return np.flatnonzero(self.cells.placed)

    @cached_property
    def tree(self) -> KDTree:
        """Of the `placed` cells."""
        return KDTree(stacked(self.cells.places, self.cells.floor)[self.placed])

    def nearest(self, places: Floats, floor: Ints) -> Ints:
        """`NONE` for a place that is off the ground, or NaN."""
        cell, given = np.full(len(places), NONE), ~np.isnan(places[:, 0])
        found = self.tree.query(stacked(places, floor)[given], distance_upper_bound=2 * self.widths_m.max())[1]
        cell[given] = np.append(self.placed, NONE)[found]
        return cell

    def cells_of(self, survey: Survey) -> Ints:
        named = np.array([*(self.cells.rooms.get(name, NONE) for name in survey.zones), NONE])[survey.zone]
        return np.where(survey.placed, self.nearest(survey.places, survey.floor), named)


def lay_ground(mounts: Mounts, survey: Survey, surveyed: Cells, cell_size_m: float) -> Ground:
    """The `surveyed` cells, those around the placed mounts, and the rooms that mounts or reports name."""
    enclosed = _Enclosed(mounts.take(np.flatnonzero(mounts.placed)))
    on_grid = surveyed.placed
    taken = grid_squares(surveyed.places[on_grid], surveyed.floor[on_grid], cell_size_m)
    squares, width = enclosed.squares(cell_size_m)
    both, numbers = numbered(np.vstack([squares, taken // (1, width, width)]))
    free = width**2 - np.bincount(numbers[len(squares) :], minlength=len(both))[numbers[: len(squares)]]
    squares, free = squares[free > 0], free[free > 0]
    reported = [survey.zones[zone] for zone in np.unique(survey.zone) if zone != NONE]
    rooms = sorted({name for name in (*mounts.zone, *reported) if name}.difference(surveyed.zone))

    added = np.vstack([(squares[:, 1:] + 0.5) * width * cell_size_m, np.full((len(rooms), 2), np.nan)])
    centres = np.vstack([surveyed.places, added])
    centres[np.flatnonzero(on_grid)] = (taken[:, 1:] + 0.5) * cell_size_m
    named = np.isnan(centres[:, 0])
    cells = Cells(
        places=np.vstack([surveyed.places, added]),
        floor=np.concatenate([surveyed.floor, squares[:, 0], np.zeros(len(rooms), np.int64)]),
        zone=surveyed.zone + (None,) * len(squares) + tuple(rooms),
    )
    widths, areas = np.ones((2, len(cells)))
    widths[len(surveyed) :], areas[len(surveyed) : len(surveyed) + len(squares)] = width, free
    enclosure = np.zeros(len(cells))
    enclosure[~named] = enclosed.enclosure(centres[~named], cells.floor[~named])
    order = np.argsort(cells.layer, kind="stable")
    return Ground(
        cells=cells.take(order),
        surveyed=np.argsort(order)[: len(surveyed)],
        centres=centres[order],
        widths_m=np.where(named, NAMED_WIDTH_M, widths * cell_size_m)[order],
        areas=np.where(named, NAMED_WIDTH_M**2, areas * cell_size_m**2)[order],
        enclosure=enclosure[order],
    )


class _Enclosed:
    """For each place with equipment, the hull of it and its nearest neighbours."""

    def __init__(self, mounts: Mounts) -> None:
        points, first = np.unique(stacked(mounts.places, mounts.floor), axis=0, return_index=True)
        self._floor, self._spacing_m = mounts.floor[first], mounts.spacing_m[first]
        distances, near = nearest_among(points, ENCLOSING + 1)
        self._stray = nearest_among(points[:, :2], 2)[0][:, -1] > NEIGHBOURLY_M
        near = np.where(distances < NEIGHBOURLY_M, near, near[:, :1])
        self._hulls = np.asarray(shapely.convex_hull(shapely.multipoints(points[near, :2])))

    def enclosure(self, places: Floats, floor: Ints) -> Floats:
        """It falls with the distance from the nearest hull, in its spacings. On a floor with none, that is `REACH`."""
        spacings, stray = np.full(len(places), REACH), np.zeros(len(places), bool)
        for each in np.unique(self._floor):
            own, rows = np.flatnonzero(self._floor == each), np.flatnonzero(floor == each)
            (_, nearest), distances = shapely.STRtree(self._hulls[own]).query_nearest(
                shapely.points(places[rows]), return_distance=True, all_matches=False
            )
            spacings[rows], stray[rows] = distances / self._spacing_m[own[nearest]], self._stray[own[nearest]]
        return np.asarray(-2 * np.log1p((spacings / FRINGE) ** 2) - STRAY_NATS * stray)

    def squares(self, cell_size_m: float) -> tuple[Ints, int]:
        """The (floor, column, row) of those within reach, and how many cells wide they are."""
        reaches = shapely.buffer(self._hulls, np.maximum(REACH * self._spacing_m, LEAST_REACH_M), quad_segs=2)
        area = sum(shapely.union_all(reaches[self._floor == each]).area for each in np.unique(self._floor))
        useful_m = np.quantile(self._spacing_m, 0.25) / SQUARES_PER_SPACING if area else 0
        width = max(1, ceil(sqrt(area / MAX_SQUARES) / cell_size_m), round(useful_m / cell_size_m))
        size_m = width * cell_size_m
        found = [np.zeros((0, 3), np.int64)]
        for floor, reach in zip(self._floor, reaches, strict=True):
            west, south, east, north = (int(each // size_m) for each in reach.bounds)
            box = np.mgrid[floor : floor + 1, west : east + 1, south : north + 1].reshape(3, -1).T
            found.append(
                box[shapely.intersects(reach, shapely.box(*box[:, 1:].T * size_m, *(box[:, 1:].T + 1) * size_m))]
            )
        return numbered(np.vstack(found))[0], width
