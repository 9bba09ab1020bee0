"""The places that a model chooses between."""

from dataclasses import dataclass
from functools import cached_property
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
    def _moments(self) -> Floats:
        # Measured from the centre, because the squares of map coordinates would swamp a spread of metres.
        offsets = np.nan_to_num(self.places - self._centre)
        return np.column_stack([offsets, (offsets**2).sum(axis=1)])

    def take(self, numbers: Ints) -> "Cells":
        return Cells(self.places[numbers], self.floor[numbers], tuple(self.zone[each] for each in numbers.tolist()))

    def on_likeliest_layer(self, probabilities: Floats) -> tuple[Ints, Floats]:
        """Each row's likeliest layer, and its probabilities given that layer."""
        layer = np.add.reduceat(probabilities, self.layer_starts, axis=1).argmax(axis=1)
        within = np.multiply(probabilities, self.layer == layer[:, None], dtype=np.float64)
        within /= np.add.reduce(within, axis=1, keepdims=True)
        return layer, within

    def estimate(self, probabilities: Floats) -> Estimates:
        """The mean m = Σ p·x and the spread √(Σ p·|x|² − |m|²), over each row's likeliest layer."""
        layer, within = self.on_likeliest_layer(probabilities)
        moments = within @ self._moments
        mean = moments[:, :2]
        spread_m = np.sqrt(np.abs(moments[:, 2] - np.vecdot(mean, mean)))
        return Estimates(layer, within, mean + self._centre, spread_m)
