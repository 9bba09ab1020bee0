"""What a method answered to some questions, as columns."""

from dataclasses import dataclass

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.model import Model
from app.positioning.survey import Survey

# Each answer has a probability for every cell, so this bounds the memory.
BATCH_SCANS = 256


@dataclass(frozen=True, eq=False)
class Answers:
    """One row for each question. An answer is a place and a floor, or the name of a zone."""

    places: Floats  # NaN where the answer has none
    floor: Ints
    zone: list[str | None]
    radius_m: Floats | None  # None for a method that never gives one
    middle: Floats  # of the map

    @property
    def placed(self) -> Bools:
        return np.asarray(~np.isnan(self.places[:, 0]))

    @property
    def answered(self) -> Bools:
        return np.asarray(self.placed | np.array([zone is not None for zone in self.zone], bool))


def answers_of(model: Model, asked: Survey) -> Answers:
    """Asks each report as a single scan."""
    positions = []
    for first in range(0, len(asked), BATCH_SCANS):
        rows = range(first, min(first + BATCH_SCANS, len(asked)))
        positions += model.positions(model.beliefs([[asked.observation(row)] for row in rows]), top=0, version=0)
    measures, floor = np.full((len(asked), 3), np.nan), np.zeros(len(asked), int)
    for row, position in enumerate(positions):
        if position and position.x is not None:
            measures[row], floor[row] = (position.x, position.y, position.accuracy_m), position.floor
    zone = [position.zone if position else None for position in positions]
    return Answers(measures[:, :2], floor, zone, measures[:, 2], middle_of(model.cells.places))


def middle_of(places: Floats) -> Floats:
    on_map = places[~np.isnan(places[:, 0])]
    return np.asarray(on_map.mean(axis=0)) if len(on_map) else np.zeros(2)
