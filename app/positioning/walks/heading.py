"""Which way the phone points. A heading is a complex number of length 1: east is 1, and north is i.

Indoors a compass is bent by steel for metres at a time, and the rotation vector follows it. A gyroscope knows nothing
of north but is steady for minutes. So turns come from the gyroscope, and north from the compass's long-run mean.
"""

from dataclasses import dataclass

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.walks.attitude import from_gravity, from_gyroscope, rotated
from app.positioning.walks.plane import Points
from app.positioning.walks.sensors import around, blurred, resampled

# How long north is averaged, tried in turn: the longest over which gyroscope and compass still agree is used.
NORTH_BLURS_S = (40, 10, 2)
# The length of the mean of unit vectors. Steel scatters them by about 20°, and 0.85 stands for 33°.
MIN_AGREEMENT = 0.85


@dataclass(frozen=True)
class Orientation:
    """The sensors that tell direction, each as rows of (t, x, y, z) in order."""

    gyroscope: Floats
    magnetometer: Floats
    rotation_vector: Floats

    def headings(self, ticks: Floats, acceleration: Floats, steps: Ints) -> tuple[Points | None, bool]:
        """The heading at the ticks `steps`, if any sensor tells it, and whether it is counted from north."""
        spin, field, rotation = (
            around(rows, ticks) for rows in (self.gyroscope, self.magnetometer, self.rotation_vector)
        )
        attitude = None if spin is None else from_gyroscope(resampled(spin, ticks), acceleration)
        turns = None if attitude is None else _pointing(attitude[steps, 0], attitude[steps, 3])
        if rotation is not None:
            compass = _from_rotation_vector(rotation, ticks[steps])
        elif field is not None and field[:, 1:].any():
            tilt = from_gravity(acceleration) if attitude is None else attitude
            compass = _from_field(resampled(field, ticks)[steps], tilt[steps])
        else:
            return turns, False
        return (compass if turns is None else _steadied(compass, turns, ticks[steps])), True


def _pointing(w: Floats, z: Floats) -> Points:
    """Where the phone's top points once its screen is tipped level: the twist of a quaternion about the vertical."""
    return np.asarray(1j * np.exp(2j * np.arctan2(z, w)))


def _from_rotation_vector(rows: Floats, times: Floats) -> Points:
    w = np.sqrt(np.maximum(1 - (rows[:, 1:] ** 2).sum(axis=1), 0))
    return _unit(np.interp(times, rows[:, 0], _pointing(w, rows[:, 3])))


def _from_field(field: Floats, attitude: Floats) -> Points:
    level = rotated(field, attitude)  # its level part points north
    return _pointing(attitude[:, 0], attitude[:, 3]) * 1j * _unit(level[:, 0] - 1j * level[:, 1])


def _steadied(compass: Points, turns: Points, times: Floats) -> Points:
    """Averages over steps and not over ticks, so that a wait beside a lift does not outvote the rest."""
    seconds = (times - times[0]).astype(int)
    offsets = compass / turns
    sums = [
        np.bincount(seconds, weights).astype(float) for weights in (offsets.real, offsets.imag, np.ones(len(times)))
    ]
    for blur_s in NORTH_BLURS_S:
        real, imaginary, count = (blurred(total, blur_s)[seconds] for total in sums)
        offset = (real + 1j * imaginary) / count
        if np.abs(offset).mean() >= MIN_AGREEMENT:
            return turns * _unit(offset)
    return compass


def _unit(directions: Points) -> Points:
    return np.asarray(np.exp(1j * np.angle(directions)))
