"""Measurements of where the walker was, whatever their source."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.walks.plane import Points
from app.positioning.walks.reckoning import WALKING_SPEED_M_S, Reckoning

# A scan can fit several places. More than these few say nothing useful.
ALTERNATIVES = 3
# A wrong measurement is typically this far off, with a tail that reaches kilometres.
WRONG_VARIANCE = 30.0**2
# How often a fix or a scan's match is simply wrong.
USUAL_DOUBT = 0.1
# Errors of place come from the surroundings, so they change with the way walked, and slowly while one stands.
STANDING_SPEED_M_S = 0.1
# How far one walks before the error of a radio match is a new one.
RADIO_MEMORY_M = 15.0
SCAN_SPACING_M = 0.5
# Over a way this many times their error, measurements should plainly move with the walker.
STUCK_SPAN = 4.0


@dataclass(frozen=True)
class PositionMeasurements:
    """Each measurement says: at this time the walker was near one of these places, unless the measurement is wrong."""

    times: Floats
    places: Points  # measurements × ALTERNATIVES
    variances: Floats  # measurements × ALTERNATIVES
    odds: Floats  # measurements × ALTERNATIVES, each row summing to 1
    certain: Bools  # it is never wrong
    shares: Floats  # how much of an independent measurement it is worth

    @classmethod
    def single(cls, times: Floats, places: Points, variances: Floats, shares: Floats, certain: bool = False) -> Self:
        """Measurements with one place each."""
        odds = np.zeros((len(times), ALTERNATIVES))
        odds[:, 0] = 1
        places, variances = places[:, None].repeat(ALTERNATIVES, 1), variances[:, None].repeat(ALTERNATIVES, 1)
        return cls(times, places, variances, odds, np.full(len(times), certain), shares)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def fit(misses: Points, variances: Floats, odds: Floats) -> Floats:
    """The density of each alternative: odds × exp(−|miss|² / variance) / variance, leaving out 1/π."""
    return np.asarray(odds * np.exp(-(misses.real**2 + misses.imag**2) / variances) / variances)


def misfit(misses: Points, variances: Floats) -> Floats:
    """The density of a wrong measurement, on the scale of `fit`: a Student's t with two degrees of freedom."""
    spread = variances + WRONG_VARIANCE
    return np.asarray(1 / (spread * (1 + np.abs(misses) ** 2 / spread) ** 2))


def progress_m(times: Floats, reckoning: Reckoning) -> Floats:
    """How much the surroundings have changed by each time, as metres of walking."""
    _, walked_m, unseen_s = reckoning.totals(times)
    return np.asarray(walked_m + WALKING_SPEED_M_S * unseen_s + STANDING_SPEED_M_S * times)


def independence(times: Floats, reckoning: Reckoning, memory_m: float) -> Floats:
    """Shares for measurements of one source, in order of time, whose errors last for `memory_m` of walking.

    Each is one over their number within that reach, so a stretch counts the same however often it was measured.
    """
    progress = progress_m(times, reckoning)
    crowd = np.searchsorted(progress, progress + memory_m / 2, "right") - np.searchsorted(
        progress, progress - memory_m / 2
    )
    return np.asarray(1 / crowd)


def distinct(times: Floats, reckoning: Reckoning) -> Ints:
    """Which scans to use, in order of time: the first of each `SCAN_SPACING_M`, since the rest say the same."""
    order = np.argsort(times, kind="stable")
    return order[np.unique(progress_m(times[order], reckoning) // SCAN_SPACING_M, return_index=True)[1]]


def stuck(measurements: PositionMeasurements, reckoning: Reckoning) -> Bools:
    """Which radio fixes, in order of time, stay put while the steps go on.

    A map can only name places that it has, so a walker who leaves it is seen standing at its edge.
    """
    found = np.zeros(len(measurements), bool)
    if len(measurements):
        span_m = STUCK_SPAN * np.sqrt(np.median(measurements.variances[:, 0]))
        path, walked_m, _ = reckoning.totals(measurements.times)
        for other in np.searchsorted(walked_m, (walked_m - span_m, walked_m + span_m)).clip(max=len(measurements) - 1):
            stepped_m = np.abs(path[other] - path)
            found |= (stepped_m > span_m / 2) & (
                np.abs(measurements.places[other, 0] - measurements.places[:, 0]) < stepped_m / 3
            )
    return found
