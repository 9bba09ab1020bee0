"""Where transmitters hang, and how a signal fades on its way from there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.cells import Cells
from app.positioning.equipment.radios import with_siblings
from app.positioning.geometry import Geometry
from workers.training.gridding import nearest_among, stacked

DEVICE_HEIGHT_M, STOREY_M = 1.2, 3.5
# Closer than this, antenna patterns and fading matter more than the distance.
NEAR_M = 2.0
# A room that is known only by name is taken to be this far from everything outside it, walls included.
NAMED_APART_M = 8.0
# A mount's spacing is the mean distance to so many others on its floor, within these bounds.
SPACING_NEIGHBOURS, SPACING_RANGE_M, LONE_SPACING_M = 4, (3.0, 25.0), 8.0
# Mounts further apart than this are in different buildings, or one of them is a mistake.
NEIGHBOURLY_M = 50.0
# Keeps amplitudes within single precision.
FAINTEST_DBM = -300.0
RADIOS_AT_ONCE = 128


class Fading(NamedTuple):
    """The log-distance model: level = at 1 m − slope · log₁₀ distance − a loss for each floor between."""

    at_1_m_dbm: float = -30.0
    slope_db: float = 34.0
    floor_db: float = 12.0


class Place(NamedTuple):
    x: float
    y: float
    floor: int

    @classmethod
    def at(cls, place: Floats, floor: float) -> Self:
        return cls(float(place[0]), float(place[1]), round(floor))


@dataclass(frozen=True, eq=False)
class Mounts:
    ids: tuple[str, ...]
    places: Floats  # NaN in a zone that is known only by name
    floor: Ints
    zone: tuple[str | None, ...]  # that name
    rise_m: Floats  # above a device on its floor, as far as is known
    vague_m: Floats  # how far off the place may be, where it is the middle of a zone

    @classmethod
    def of(cls, geometry: Geometry) -> Self:
        listed = geometry.equipment
        found = list(map(geometry.place_of, listed))
        everywhere = cls(
            ids=tuple(each.id for each in listed),
            places=np.array([(each.x, each.y) for each in found], float).reshape(-1, 2),
            floor=np.array([0 if each.x is None else each.floor for each in found], np.int64),
            zone=tuple(each.zone if each.x is None else None for each in found),
            rise_m=np.array(
                [0 if each.height_m is None else each.height_m - DEVICE_HEIGHT_M for each in listed], float
            ),
            vague_m=np.array([each.accuracy_m or 0 for each in found], float),
        )
        # A latitude is nowhere once the site has lost its origin.
        return everywhere.take(np.flatnonzero([each.x is not None or bool(each.zone) for each in found]))

    @classmethod
    def at(cls, ids: tuple[str, ...], places: Floats, floor: Ints) -> Self:
        return cls(ids, places, floor, (None,) * len(ids), *np.zeros((2, len(ids))))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, numbers: Ints) -> Self:
        ids, zone = (tuple(each[number] for number in numbers.tolist()) for each in (self.ids, self.zone))
        return replace(self, ids=ids, zone=zone, **{name: getattr(self, name)[numbers] for name in _ARRAYS})

    def moved(self, found: dict[str, Place]) -> Self:
        places, floor = self.places.copy(), self.floor.copy()
        for number, name in enumerate(self.ids):
            if place := found.get(name):
                places[number], floor[number] = (place.x, place.y), place.floor
        return replace(self, places=places, floor=floor)

    @property
    def placed(self) -> Bools:
        return ~np.isnan(self.places[:, 0])

    @cached_property
    def points(self) -> Floats:
        points = in_space(self.places, self.floor)
        points[:, 2] += self.rise_m
        return points

    @cached_property
    def with_siblings(self) -> tuple[str, ...]:
        places = zip(np.nan_to_num(self.places).round().tolist(), self.floor.tolist(), self.zone, strict=True)
        return tuple(with_siblings({name: (*xy, *rest) for name, (xy, *rest) in zip(self.ids, places, strict=True)}))

    @cached_property
    def spacing_m(self) -> Floats:
        spacing_m = np.full(len(self), LONE_SPACING_M)
        if self.placed.any():
            points, own = np.unique(stacked(self.places, self.floor)[self.placed], axis=0, return_inverse=True)
            distances = nearest_among(points, SPACING_NEIGHBOURS + 1)[0][:, 1:]
            near = distances < NEIGHBOURLY_M
            means = (distances * near).sum(axis=1) / near.sum(axis=1).clip(1)
            spacing_m[self.placed] = np.where(near.any(axis=1), means.clip(*SPACING_RANGE_M), LONE_SPACING_M)[own]
        return spacing_m

    def distances_m(self, cells: Cells) -> Floats:
        """mounts × cells, on the level."""
        distances = np.nan_to_num(cdist(self.places, cells.places).astype(np.float32), nan=NAMED_APART_M, copy=False)
        for number, name in enumerate(self.zone):
            if name in cells.rooms:
                distances[number, cells.rooms[name]] = 0
        return distances

    def usual_levels(self, cells: Cells) -> Floats:
        """mounts × cells, by the usual `Fading`."""
        levels = np.empty((len(self), len(cells)), np.float32)
        for some in in_parts(len(self)):
            levels[some] = levels_along(self.take(some).paths(cells), Fading())
        return levels

    def paths(self, cells: Cells) -> tuple[Floats, Floats]:
        """mounts × cells: what `Fading` multiplies, that is log₁₀ of the distance, and the floors between."""
        least = (NEAR_M**2 + self.vague_m**2).astype(np.float32)[:, None]
        distance = self.distances_m(cells)
        distance **= 2
        distance += least
        np.log10(distance, out=distance)
        distance /= 2
        between = np.subtract.outer(self.floor, cells.floor, dtype=np.float32)
        between *= np.outer(self.placed, cells.placed)
        return distance, np.abs(between, out=between)


_ARRAYS = "places", "floor", "rise_m", "vague_m"


def in_parts(count: int) -> list[Ints]:
    """The numbers of so many radios, a few at a time. A large site's whole tables take hundreds of megabytes each."""
    return [np.arange(first, min(first + RADIOS_AT_ONCE, count)) for first in range(0, count, RADIOS_AT_ONCE)]


def in_space(places: Floats, floor: Ints) -> Floats:
    """x, y and the height above a device on floor 0."""
    return np.column_stack([places, STOREY_M * floor])


def levels_along(paths: tuple[Floats, Floats], fading: Fading) -> Floats:
    levels = fading.at_1_m_dbm - fading.slope_db * paths[0]
    levels -= fading.floor_db * paths[1]
    return np.asarray(np.maximum(levels, FAINTEST_DBM, out=levels))
