"""Where a ranging anchor hangs, and how its ranges err, from ranges that were taken at known places."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import leastsq
from scipy.spatial.distance import cdist

from app.positioning.arrays import Floats
from app.positioning.equipment.range_map import DEGREES_OF_FREEDOM, RTT_BIAS_M, RTT_SCALE

# How far an anchor is likely to be from its listed place, and its bias, scale and height from the usual ones.
PLACE_M, BIAS_M, SCALE, RISE_M = 0.25, 0.4, 0.025, 1.0
# The search for an unlisted one starts from the best of so many directions around its shortest range.
DIRECTIONS, ANYWHERE_M = 12, 1e3
# It takes so many spots.
MIN_SPOTS = 4


class RangeErrors(NamedTuple):
    """range = bias + scale · distance, give or take noise + growth · range."""

    bias_m: float
    scale: float
    noise_m: float
    growth: float


WIFI_RTT = RangeErrors(RTT_BIAS_M, RTT_SCALE, 0.4, 0.03)
UWB = RangeErrors(0.0, 1.0, 0.12, 0.01)
# Until scans show which of them it is.
EITHER = RangeErrors(0.0, 1.0, 0.45, 0.04)


class Anchor(NamedTuple):
    point: Floats  # x, y and height
    errors: RangeErrors

    def ranges_m(self, points: Floats) -> Floats:
        return np.asarray(self.errors.bias_m + self.errors.scale * cdist(self.point[None], points)[0])


def found_anchor(points: Floats, ranges_m: Floats, errors: RangeErrors) -> Anchor:
    """One that could be anywhere on the floor of its shortest range."""
    nearest = np.argsort(ranges_m)[:3]
    turns = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
    reach = np.maximum((ranges_m[nearest, None] - errors.bias_m) / errors.scale, 0.1) * turns
    steps = np.stack([reach.real, reach.imag, np.zeros(reach.shape)], axis=-1)
    starts = [Anchor(point, errors) for point in (points[nearest, None] + steps).reshape(-1, 3)]
    best = min(starts, key=lambda start: float(np.sum(_misfits(start, points, ranges_m) ** 2)))
    return multilaterated(points, ranges_m, best, ANYWHERE_M)


def _misfits(anchor: Anchor, points: Floats, ranges_m: Floats) -> Floats:
    """Their squares sum to twice the negative log-likelihood by Student's t."""
    off = (anchor.ranges_m(points) - ranges_m) / (anchor.errors.noise_m + anchor.errors.growth * np.abs(ranges_m))
    return np.asarray(np.sign(off) * np.sqrt((DEGREES_OF_FREEDOM + 1) * np.log1p(off * off / DEGREES_OF_FREEDOM)))


def multilaterated(points: Floats, ranges_m: Floats, usual: Anchor, doubt_m: float) -> Anchor:
    """Robust least squares on the anchor's place, bias and scale. `usual.point` may be off by `doubt_m`."""
    if not len(points):
        return usual
    point, errors = usual
    offsets = points - point
    # In units of how far each is likely to stray: the place, the bias and the scale.
    units = np.array([doubt_m, doubt_m, RISE_M, BIAS_M * errors.noise_m / WIFI_RTT.noise_m, SCALE])

    def changed(steps: Floats) -> Anchor:
        moves = steps * units
        return Anchor(moves[:3], errors._replace(bias_m=errors.bias_m + moves[3], scale=errors.scale + moves[4]))

    def residuals(steps: Floats) -> Floats:
        return np.append(_misfits(changed(steps), offsets, ranges_m), steps)

    # `least_squares` takes several times as long over so small a problem, and a site may have thousands.
    steps, *_ = leastsq(residuals, np.zeros(5), full_output=True, diag=np.maximum(units, 1), xtol=1e-3, ftol=1e-3)
    best = changed(steps)
    return best._replace(point=best.point + point)
