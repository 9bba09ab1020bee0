"""The places that a model chooses between."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints


class Estimates(NamedTuple):
    """What n rows of probabilities come to."""

    layer: Ints  # the likeliest layer
    probabilities: Floats  # n × cells: they sum to 1 over that layer, and are 0 elsewhere
    places: Floats  # n × (x, y): their weighted mean
    spread_m: Floats  # their root mean square distance from that mean


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells in layers: one for each floor, lowest first, then one of the zones that are known only by name."""

    places: Floats  # cells × (x, y), NaN for a named zone
    floor: Ints
    zone: tuple[str | None, ...]

    def __len__(self) -> int:
        return len(self.floor)

    @cached_property
    def placed(self) -> Bools:
        return ~np.isnan(self.places[:, 0])

    @cached_property
    def rooms(self) -> dict[str, int]:
        """The number of each zone that is known only by name."""
        return {name: number for number, name in enumerate(self.zone) if name}

    @cached_property
    def floors(self) -> frozenset[int]:
        return frozenset(self.floor[self.placed].tolist())

    @cached_property
    def layer(self) -> Ints:
        return np.unique(np.where(self.placed, self.floor, np.inf), return_inverse=True)[1]

    @cached_property
    def layer_starts(self) -> Ints:
        return np.unique(self.layer, return_index=True)[1]

    @cached_property
    def _centre(self) -> Floats:
        placed = self.places[self.placed]
        return np.asarray(placed.sum(axis=0) / max(len(placed), 1))

    @cached_property
    def _moments(self) -> list[tuple[slice, Floats]]:
        """For each layer: its cells, and a row each of their 1, x, y and x² + y²."""
        # Measured from the centre, because the squares of map coordinates would swamp a spread of metres.
        offsets = np.nan_to_num(self.places - self._centre)
        moments = np.column_stack([np.ones(len(self)), offsets, (offsets**2).sum(axis=1)])
        layers = starmap(slice, pairwise([*self.layer_starts.tolist(), len(self)]))
        return [(own, moments[own].T.copy()) for own in layers]

    @cached_property
    def _by_floor(self) -> dict[int, tuple[slice, Floats]]:
        return {
            int(self.floor[own.start]): (own, moments[1:3].astype(np.float32))
            for own, moments in self._moments
            if self.placed[own.start]
        }

    def take(self, numbers: Ints) -> "Cells":
        return Cells(self.places[numbers], self.floor[numbers], tuple(self.zone[each] for each in numbers.tolist()))

    def squared_distances(self, place: complex, floor: int) -> tuple[slice, Floats]:
        """The floor's cells, and how far each is from the place."""
        own, offsets = self._by_floor[floor]
        apart = offsets - np.array([[place.real - self._centre[0]], [place.imag - self._centre[1]]], np.float32)
        apart *= apart
        return own, apart[0] + apart[1]

    def estimate(self, probabilities: Floats) -> Estimates:
        """The mean m = Σ p·x and the spread √(Σ p·|x|² − |m|²), over each row's likeliest layer."""
        by_layer = np.array([np.matvec(moments, probabilities[:, own]) for own, moments in self._moments])
        layer = by_layer[..., 0].argmax(axis=0)
        sums = by_layer[layer, np.arange(len(layer))]
        moments, within = sums / sums[:, :1], probabilities / sums[:, :1].astype(probabilities.dtype)
        if len(by_layer) > 1:
            within *= self.layer == layer[:, None]
        mean = moments[:, 1:3]
        spread_m = np.sqrt(np.abs(moments[:, 3] - np.vecdot(mean, mean)))
        return Estimates(layer, within, mean + self._centre, spread_m)
