"""How the phone is held, as quaternions (w, x, y, z) from its axes to a level frame that knows no north.

The idea is that of VQF (Laidig and Seel, Information Fusion, 2023), for a whole recording at once: in the frame that
the gyroscope keeps still, a walker's accelerations cancel, and their mean is gravity.
"""

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.walks.sensors import TICK_S, blurred

UP = np.array([0.0, 0.0, 1.0])
# Several steps, in which a gyroscope drifts by well under a degree.
GRAVITY_BLUR_S = 2.0
# With no gyroscope, gravity must follow the hand. This is about one step.
TILT_BLUR_S = 0.3
# A phone rests once it has seemed to turn by no more than a poor gyroscope's bias (2°/s), unshaken, for a while.
MAX_BIAS_RAD_S, MAX_RESTING_SHAKE_M_S2, MIN_REST_S = 0.035, 0.5, 1.5


def from_gyroscope(spin: Floats, acceleration: Floats) -> Floats:
    """Both have a row (x, y, z) for each tick."""
    half_turns = (spin - _bias(spin, acceleration)) * (TICK_S / 2)
    angle = np.linalg.norm(half_turns, axis=1, keepdims=True)
    to_still = _running_product(np.hstack([np.cos(angle), half_turns * np.sinc(angle / np.pi)]))
    gravity = _mean_over(rotated(acceleration, to_still), GRAVITY_BLUR_S)
    # Following gravity from tick to tick adds no turn about the vertical, however far the still frame has drifted.
    to_level = _running_product(_shortest_turn(gravity, np.vstack([UP, gravity[:-1]])))
    return _product(to_level, to_still)


def from_gravity(acceleration: Floats) -> Floats:
    """The tilt alone."""
    return _shortest_turn(_mean_over(acceleration, TILT_BLUR_S), UP)


def rotated(vectors: Floats, turns: Floats) -> Floats:
    # v + 2 q × (q × v + w v) turns v by the quaternion (w, q).
    w, axis = turns[:, :1], turns[:, 1:]
    return np.asarray(vectors + 2 * np.cross(axis, np.cross(axis, vectors) + w * vectors))


def _bias(spin: Floats, acceleration: Floats) -> Floats:
    """What the gyroscope shows at rest. In motion, only the part that hardly affects the heading could be told."""
    shake = np.linalg.norm(acceleration - _mean_over(acceleration, TILT_BLUR_S), axis=1)
    stirring = (np.linalg.norm(spin, axis=1) > MAX_BIAS_RAD_S) | (shake > MAX_RESTING_SHAKE_M_S2)
    spell = np.cumsum(stirring)
    resting = ~stirring & (np.bincount(spell)[spell] * TICK_S > MIN_REST_S)
    return spin[resting].mean(axis=0) if resting.any() else np.zeros(3)


def _mean_over(vectors: Floats, blur_s: float) -> Floats:
    return np.column_stack([blurred(axis, blur_s / TICK_S) for axis in vectors.T])


def _shortest_turn(start: Floats, end: Floats) -> Floats:
    w = np.linalg.norm(start, axis=-1) * np.linalg.norm(end, axis=-1) + (start * end).sum(axis=1) + 1e-9
    turn = np.column_stack([w, np.cross(start, end)])
    return np.asarray(turn / np.linalg.norm(turn, axis=1, keepdims=True))


def _product(left: Floats, right: Floats) -> Floats:
    # A quaternion is a + b j for complex a and b, and j c = c̄ j.
    (a, b), (c, d) = left.view(complex).T, right.view(complex).T
    return np.column_stack([a * c - b * d.conj(), a * d + b * c.conj()]).view(float)


def _running_product(turns: Floats) -> Floats:
    """Row n becomes the product of rows 0 to n. Each pass doubles how many a row holds."""
    held = 1
    while held < len(turns):
        turns = np.vstack([turns[:held], _product(turns[:-held], turns[held:])])
        held *= 2
    return turns
