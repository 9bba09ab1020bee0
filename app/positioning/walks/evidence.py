"""What is kept of a walk, so that it can be placed again without its sensor rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.walks.gnss import SiteFix
from app.positioning.walks.measurements import PositionMeasurements, independence
from app.positioning.walks.plane import VARIANCE_PER_SQUARED_RADIUS, as_points
from app.positioning.walks.reckoning import Reckoning

TRACK_INTERVAL_S = 1.0
# A walk of more than a few hours gets its points further apart.
MAX_TRACK_POINTS = 10_000
# A receiver filters its fixes, and reflections last as long as the same walls are near.
FIX_MEMORY_M = 10.0
# A person is not a point.
MIN_ANCHOR_RADIUS_M = 0.1


@dataclass(frozen=True)
class RadioFixes:
    """Where the radio map puts some of a walk's scans."""

    measurements: PositionMeasurements
    floors: Ints
    shared_variance: float  # of the error that they all have in common, which no number of scans averages away

    @classmethod
    def none(cls) -> Self:
        return cls(
            PositionMeasurements.single(np.zeros(0), np.zeros(0, complex), np.zeros(0), np.zeros(0)),
            np.zeros(0, int),
            0.0,
        )

    def take(self, rows: Bools) -> Self:
        return type(self)(self.measurements.take(rows), self.floors[rows], self.shared_variance)


@dataclass(frozen=True)
class Evidence:
    """What a walk says about itself."""

    reckoning: Reckoning
    anchors: Floats  # rows of t, x, y, accuracy_m
    fixes: Floats  # rows of t, x, y, accuracy_m, in order of time
    rejections: dict[str, int]
    stated_floors: Floats  # rows of t, floor, in order of time
    scan_times: Floats
    fresh: Bools  # for each scan: it was not repeated from an earlier place
    # What the model made of the scans before it had learned from them, where refinement may be unable to replace that.
    first_radio_fixes: RadioFixes
    beyond_levels: bool  # it has CSI or ranges, and refinement compares signal strengths only

    @cached_property
    def track_times(self) -> Floats:
        start_s, end_s = self.reckoning.times[[0, -1]]
        interval_s = max(TRACK_INTERVAL_S, (end_s - start_s) / MAX_TRACK_POINTS)
        ticks = np.arange(np.ceil(start_s), end_s, interval_s)
        return np.unique(np.concatenate([[start_s, end_s], ticks, self.anchors[:, 0]]))

    @cached_property
    def times(self) -> Floats:
        """Every moment at which the place is measured or wanted."""
        return np.unique(np.concatenate([self.track_times, self.fixes[:, 0], self.scan_times]))

    @cached_property
    def own_measurements(self) -> PositionMeasurements:
        """The fixes, then the anchors."""
        shares = independence(self.fixes[:, 0], self.reckoning, FIX_MEMORY_M)
        return PositionMeasurements.joined(
            [_measurements(self.fixes, shares, False), _measurements(self.anchors, np.ones(len(self.anchors)), True)]
        )


def as_rows(fixes: Sequence[SiteFix]) -> Floats:
    return np.array(fixes, float).reshape(-1, len(SiteFix._fields))


def _measurements(rows: Floats, shares: Floats, certain: bool) -> PositionMeasurements:
    variances = VARIANCE_PER_SQUARED_RADIUS * np.maximum(rows[:, 3], MIN_ANCHOR_RADIUS_M) ** 2
    return PositionMeasurements.single(rows[:, 0], as_points(rows[:, 1:3]), variances, shares, certain)
