"""Dead reckoning: how the walker moved, going by the motion sensors alone."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.walks.heading import Orientation
from app.positioning.walks.plane import Points
from app.positioning.walks.sensors import TICK_S, in_order, resampled, unbroken_stretches
from app.positioning.walks.steps import half_steps
from hereabouts.wire.walks import Imu

WALKING_SPEED_M_S = 1.2
# How long people keep to one direction indoors. Unseen for longer, they wander like a random walk.
STRAIGHT_S = 5.0
# A slow half step. What came before it was standing.
MAX_HALF_STEP_S = 0.5
# In m/s². Rows in other units, or without gravity, show no steps, and must not pass for standing still.
GRAVITY_RANGE = (7.0, 16.0)


class Legs(NamedTuple):
    """What the sensors say of each interval between given times."""

    moves: Points  # in the site's axes, before any correction of stride and heading
    walked_m: Floats
    unseen_s: Floats  # time in which the sensors could not follow the walker


@dataclass(frozen=True)
class Reckoning:
    """Running totals at `times`, straight in between."""

    times: Floats
    path: Points
    walked_m: Floats
    unseen_s: Floats
    knows_north: bool
    facing: Points  # the heading at the first and last sensor row, or 0 where it is not known

    def totals(self, times: Floats) -> Legs:
        """For each time, the one leg from the start to it."""
        walked_m, unseen_s = (np.interp(times, self.times, sums) for sums in (self.walked_m, self.unseen_s))
        return Legs(np.interp(times, self.times, self.path), walked_m, unseen_s)

    def legs(self, times: Floats) -> Legs:
        path, walked_m, unseen_s = self.totals(times)
        return Legs(np.diff(path), np.diff(walked_m), np.diff(unseen_s))


class _Part(NamedTuple):
    """Times, and the moves and unseen seconds that end at them."""

    times: Floats
    moves: Points
    unseen_s: Floats
    knows_north: bool = False
    facing: tuple[complex, complex] = (0j, 0j)


def reckon(imu: Imu, start_s: float, end_s: float, rotation_deg: float) -> Reckoning:
    """From `start_s` to `end_s`, or as much further as the rows go. `rotation_deg` is the bearing of the y axis."""
    accelerometer = in_order(imu.accelerometer)
    orientation = Orientation(in_order(imu.gyroscope), in_order(imu.magnetometer), in_order(imu.rotation_vector))
    seen_until_s = min(start_s, accelerometer[0, 0]) if len(accelerometer) else start_s
    parts = [_silence(seen_until_s, seen_until_s)]
    for ticks in unbroken_stretches(accelerometer[:, 0]):
        if stretch := _stretch(ticks, accelerometer, orientation, parts[-1].facing[1]):
            parts += [_silence(seen_until_s, max(ticks[0], seen_until_s)), stretch]
            seen_until_s = ticks[-1] + TICK_S
    stretches = parts[2::2] or parts[:1]
    parts.append(_silence(seen_until_s, max(end_s, seen_until_s)))

    to_site = cmath.rect(1, math.radians(rotation_deg))
    moves = np.concatenate([part.moves for part in parts])
    without_north_m = sum(np.abs(part.moves).sum() for part in stretches if not part.knows_north)
    return Reckoning(
        times=np.maximum.accumulate(np.concatenate([part.times for part in parts])),
        path=moves.cumsum() * to_site,
        walked_m=np.abs(moves).cumsum(),
        unseen_s=np.concatenate([part.unseen_s for part in parts]).cumsum(),
        knows_north=bool(without_north_m <= np.abs(moves).sum() / 2),
        facing=np.array([stretches[0].facing[0], stretches[-1].facing[1]]) * to_site * stretches[-1].knows_north,
    )


def unseen_variance(unseen_s: Floats) -> Floats:
    """How far, in m², a walker may have got while the sensors could not follow."""
    return np.asarray(WALKING_SPEED_M_S**2 * STRAIGHT_S * unseen_s)


def _silence(start_s: float, end_s: float) -> _Part:
    # In a short silence one gets less far than a random walk would say: speed × time at most.
    duration_s = end_s - start_s
    return _Part(np.array([end_s]), np.zeros(1, complex), np.array([duration_s * min(duration_s / STRAIGHT_S, 1)]))


def _stretch(ticks: Floats, accelerometer: Floats, orientation: Orientation, faced: complex) -> _Part | None:
    """None if the rows cannot be a carried phone's. `faced` is the last heading of the stretch before, or 0."""
    first, last = np.searchsorted(accelerometer[:, 0], (ticks[0], ticks[-1]))
    acceleration = resampled(accelerometer[max(first - 1, 0) : last + 1], ticks)
    if not GRAVITY_RANGE[0] < np.linalg.norm(acceleration, axis=1).mean() < GRAVITY_RANGE[1]:
        return None
    steps, lengths_m = half_steps(acceleration)
    headings, knows_north = orientation.headings(ticks, acceleration, np.concatenate([[0], steps, [len(ticks) - 1]]))

    # Each half step gets a start and an end, so that a pause stays a pause.
    ends = ticks[steps]
    starts = np.maximum(ends - MAX_HALF_STEP_S, np.append(ticks[0], ends)[:-1])
    times = np.append(np.column_stack([starts, ends]), ticks[-1] + TICK_S)
    moves, unseen_s = np.zeros(len(times), complex), np.zeros(len(times))
    if headings is None:
        unseen_s[1::2] = lengths_m / WALKING_SPEED_M_S
        return _Part(times, moves, unseen_s)
    if faced and not knows_north:
        headings = headings * (faced / headings[0])
    moves[1::2] = lengths_m * headings[1:-1]
    return _Part(times, moves, unseen_s, knows_north, (headings[0], headings[-1]))
