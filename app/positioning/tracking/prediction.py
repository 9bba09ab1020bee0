"""Where a tracked device has probably got to, before its next scan is looked at."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from app.positioning.walks.measurements import STANDING_SPEED_M_S
from app.positioning.walks.motion import Change, State, gain_change, slip_variance
from app.positioning.walks.reckoning import Legs, reckon
from app.positioning.walks.sensors import MAX_SILENCE_S
from hereabouts.wire.walks import Imu

Belief = State[complex, float]

# Motion rows are used if they follow the walker for this share of the time since the last scan.
MIN_COVERAGE = 0.5
# North is averaged over this much walking, as long as the rows join up and the compass is not plainly elsewhere.
COMPASS_MEMORY_M, MAX_JOIN_GAP_S, MAX_JOIN_DEG = 50.0, 0.05, 60.0
# In m²/s. A wheelchair, a trolley or a travelator moves a phone without any steps.
GLIDE_PER_S = 0.3
# Without steps: how long a device keeps a velocity.
VELOCITY_MEMORY_S = 40.0


class Pace(NamedTuple):
    speed_m_s: float
    jitter_per_s: float  # in m²/s: the part of the motion that no velocity explains


LINGERING, WALKING = Pace(0.25, 0.02), Pace(1.0, 1.2)


class Facing(Struct, array_like=True, frozen=True, gc=False):
    """Where the phone pointed at its last sensor row, and how many metres of compass readings say so."""

    angle: float
    backing_m: float


def steps_since(
    imu: Imu | None, elapsed_s: float, rotation_deg: float, facing: Facing | None
) -> tuple[Legs | None, Facing | None]:
    """The one leg since the last scan, if the motion rows give it with a direction, and the facing after it.

    A few seconds of compass are easily bent. So the rows' heading is joined on to where the last rows ended.
    """
    if imu is None or not imu.accelerometer:
        return None, None
    earliest_s = -elapsed_s - MAX_SILENCE_S
    recent = [row for row in imu.accelerometer if earliest_s <= row[0] <= MAX_SILENCE_S]
    reckoning = reckon(replace(imu, accelerometer=recent), -elapsed_s, 0.0, rotation_deg)
    legs = reckoning.legs(np.array([-elapsed_s, 0.0]))
    if not reckoning.knows_north or legs.unseen_s.item() > (1 - MIN_COVERAGE) * elapsed_s:
        return None, None
    first, last = reckoning.facing.tolist()
    backing_m, turn = legs.walked_m.item() + STANDING_SPEED_M_S * elapsed_s, 1 + 0j
    if facing and first and legs.unseen_s.item() < MAX_JOIN_GAP_S:
        kept_m, apart = min(facing.backing_m, COMPASS_MEMORY_M), cmath.rect(1, facing.angle) / first
        if abs(cmath.phase(apart)) < math.radians(MAX_JOIN_DEG):
            backing_m, turn = backing_m + kept_m, cmath.rect(1, cmath.phase(backing_m + kept_m * apart))
    return legs._replace(moves=legs.moves * turn), Facing(cmath.phase(last * turn), backing_m) if last else None


def step(belief: Belief, legs: Legs, elapsed_s: float) -> None:
    """Moves a belief whose gain corrects stride and heading."""
    slip = slip_variance(legs).item() + GLIDE_PER_S * elapsed_s
    belief.advance(legs.moves.item(), slip, Change(*(term.item() for term in gain_change(legs, False))))


def coast(belief: Belief, pace: Pace, elapsed_s: float) -> None:
    """Moves a belief whose gain is the velocity: an integrated Ornstein-Uhlenbeck process."""
    # The velocity fades as exp(−t/τ), which carries the device on for τ·(1 − keep) seconds. The rest is unknown.
    keep = math.exp(-elapsed_s / VELOCITY_MEMORY_S)
    coasted_s = VELOCITY_MEMORY_S * (1 - keep)
    unknown_s2 = 2 * VELOCITY_MEMORY_S * (elapsed_s - coasted_s) - coasted_s**2
    slip = pace.speed_m_s**2 * unknown_s2 + pace.jitter_per_s * elapsed_s
    belief.advance(complex(coasted_s), slip, Change(keep, 0.0, (1 - keep**2) * pace.speed_m_s**2))
