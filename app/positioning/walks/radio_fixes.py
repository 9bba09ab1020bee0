"""What the served model makes of a walk's scans."""

from collections.abc import Sequence

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.beliefs import Fix
from app.positioning.model import Model
from app.positioning.observation import Observation
from app.positioning.walks.evidence import RadioFixes
from app.positioning.walks.measurements import (
    ALTERNATIVES,
    RADIO_MEMORY_M,
    PositionMeasurements,
    distinct,
    independence,
)
from app.positioning.walks.plane import VARIANCE_PER_SQUARED_RADIUS, Points, as_points
from app.positioning.walks.reckoning import Reckoning

# A scan that matches the map less well was probably taken off it, where the model's answer is its nearest edge.
MIN_TRUST = 0.8
# Cells within this many of the model's usual errors from a peak are one alternative.
PEAK_REACH = 4.0
# Keeps scans × cells small on a large site.
SCANS_AT_ONCE = 128
# The map's own error around a walk, as a share of the least variance of one radio fix.
SHARED_MAP_ERROR = 0.25


def fixes_by_model(
    model: Model, times: Floats, observations: Sequence[Observation], reckoning: Reckoning
) -> RadioFixes:
    cells = np.nan_to_num(as_points(model.cells.places))
    least_variance = VARIANCE_PER_SQUARED_RADIUS * max(model.radius.base_m, model.cell_size_m) ** 2
    chosen = distinct(times, reckoning)
    found = []
    for first in range(0, len(chosen), SCANS_AT_ONCE):
        scans = chosen[first : first + SCANS_AT_ONCE]
        beliefs = model.beliefs([[observations[scan]] for scan in scans])
        rows = model.cells.estimate(beliefs.probabilities).probabilities
        on_map = (beliefs.trust >= MIN_TRUST) & ~np.array(beliefs.outside)
        answers = model.positions(beliefs, 0, 0)
        for scan, row, usable, answer, fix in zip(scans, rows, on_map, answers, beliefs.fixes, strict=True):
            if usable and answer is not None and answer.floor is not None:
                peaks = _one_peak(fix) if fix and observations[scan].ranges else _peaks(row, cells, least_variance)
                found.append((times[scan], answer.floor, *peaks))
    if not found:
        return RadioFixes.none()
    seen_s, floors, places, variances, odds = map(np.array, zip(*found, strict=True))
    shares = independence(seen_s, reckoning, RADIO_MEMORY_M)
    measurements = PositionMeasurements(seen_s, places, variances, odds, np.zeros(len(found), bool), shares)
    return RadioFixes(measurements, floors, SHARED_MAP_ERROR * float(variances[:, 0].min()))


def _one_peak(fix: Fix) -> tuple[Points, Floats, Floats]:
    """Ranges are finer than the cells."""
    variances = np.full(ALTERNATIVES, VARIANCE_PER_SQUARED_RADIUS * fix.accuracy_m**2)
    return np.full(ALTERNATIVES, complex(fix.x, fix.y)), variances, np.eye(ALTERNATIVES)[0]


def _peaks(probabilities: Floats, cells: Points, least_variance: float) -> tuple[Points, Floats, Floats]:
    """The means, variances and odds of a few Gaussians that sum the cells' probabilities up."""
    left = probabilities.copy()
    places = np.full(ALTERNATIVES, cells[left.argmax()])
    variances, odds = np.full(ALTERNATIVES, least_variance), np.zeros(ALTERNATIVES)
    for peak in range(ALTERNATIVES):
        if not left.any():
            break
        near = np.flatnonzero(np.abs(cells - cells[left.argmax()]) ** 2 <= PEAK_REACH**2 * least_variance)
        odds[peak] = left[near].sum()
        weights = left[near] / odds[peak]
        places[peak] = weights @ cells[near]
        variances[peak] += weights @ np.abs(cells[near] - places[peak]) ** 2
        left[near] = 0
    return places, variances, odds / odds.sum()
