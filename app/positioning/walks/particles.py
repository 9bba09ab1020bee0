"""The particle filter, which decides what to believe.

Given which measurements are right, which alternative each one means and when the phone's grip changed, the track is
linear and Gaussian. So a particle is one history of those choices, with a Kalman filter for place, stride and heading
bias: a mixture Kalman filter (Chen and Liu, Journal of the Royal Statistical Society B, 2000).
"""

from dataclasses import dataclass, fields

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.walks.measurements import ALTERNATIVES, USUAL_DOUBT, PositionMeasurements, fit, misfit
from app.positioning.walks.motion import Change, State, gain_change, slip_variance, usual_gain
from app.positioning.walks.plane import Points
from app.positioning.walks.reckoning import Reckoning

PARTICLES = 128
SEED = 0
WRONG = ALTERNATIVES
# Wrong measurements come in runs: along a corridor that the map lacks, or beside a wall that reflects the satellites.
DOUBT_AFTER_WRONG = 0.7
# How often a phone with a compass does not point the way of walking.
LOOSE_ODDS = 0.02
# Phones go into a pocket or come out of one about every kilometre.
REGRIPS_PER_M = 1e-3
# Rare events are drawn this many times too often, and weighted down to match, so that some particle tries each.
EXPLORATION = 15.0
# Resampling follows the weights to this power only, which keeps unlikely histories until they can be judged.
PATIENCE = 0.4
# Nobody's stride is further than this factor from the assumed one. A shorter one would fold a walk onto a wrong fix.
STRIDE_RANGE = 1.6
STRIDE_PENALTY_PER_M = 2.0
# Before the first measurement the walker may be anywhere.
UNKNOWN_PLACE_VARIANCE = 1e8


@dataclass(frozen=True)
class History:
    """One particle's choices, one for each measurement."""

    alternative: Ints  # `WRONG` for a measurement that it disbelieves
    loose: Bools  # on the way to the measurement, the phone may have pointed anywhere
    regripped: Bools  # the gain began afresh after the measurement before


def likeliest_history(reckoning: Reckoning, measurements: PositionMeasurements) -> History:
    """Runs the filter forward, and traces the best particle's ancestors back. `measurements` are in order of time."""
    count = len(measurements)
    if count == 1:
        return History(measurements.odds.argmax(axis=1), np.array([not reckoning.knows_north]), np.array([False]))
    legs = reckoning.legs(np.append(measurements.times[0], measurements.times))
    slips = slip_variance(legs)
    changes = np.stack([gain_change(legs, False), gain_change(legs, True)], axis=-1)  # terms × measurements × grips
    swarm = _Swarm(measurements.places[0, 0], reckoning.knows_north)
    choices = np.zeros((3, count, PARTICLES), np.int8)
    parents = np.zeros((count, PARTICLES), np.int16)
    for index in range(count):
        parents[index] = swarm.resample()
        choices[2, index] = swarm.regrip(legs.walked_m[index])
        choices[1, index] = swarm.loose
        swarm.state.advance(legs.moves[index], slips[index], Change(*changes[:, index, choices[1, index]]))
        choices[0, index] = swarm.weigh(measurements, index)
        swarm.doubt_odd_strides(legs.walked_m[index])

    lineage = np.zeros(count, int)
    lineage[-1] = swarm.log_weights.argmax()
    for index in range(count - 1, 0, -1):
        lineage[index - 1] = parents[index, lineage[index]]
    alternative, loose, regripped = choices[:, np.arange(count), lineage]
    return History(alternative, loose.astype(bool), regripped.astype(bool))


class _Swarm:
    def __init__(self, near: complex, knows_north: bool) -> None:
        self._random = np.random.default_rng(SEED)
        self._knows_north = knows_north
        self._all = np.arange(PARTICLES)
        self._doubt = np.full(PARTICLES, USUAL_DOUBT)
        self.log_weights = np.zeros(PARTICLES)
        self.loose = self._happens(LOOSE_ODDS) if knows_north else np.ones(PARTICLES, bool)
        gain, gain_variance = usual_gain(self.loose)
        anywhere = np.full(PARTICLES, UNKNOWN_PLACE_VARIANCE)
        self.state: State[Points, Floats] = State(
            np.full(PARTICLES, near), gain.astype(complex), anywhere, gain_variance, np.zeros(PARTICLES, complex)
        )

    def resample(self) -> Ints:
        """Systematic resampling, once half of the particles have stopped mattering. Gives each one's parent."""
        self.log_weights -= self.log_weights.max()
        chances = np.exp(PATIENCE * self.log_weights)
        total = chances.sum()
        if total**2 > PARTICLES / 2 * (chances @ chances):
            return self._all
        parents: Ints = np.searchsorted(chances.cumsum(), (self._all + self._random.random()) * (total / PARTICLES))
        parents = np.minimum(parents, PARTICLES - 1)
        self.state = State(*(getattr(self.state, field.name)[parents] for field in fields(State)))
        self.loose, self._doubt = self.loose[parents], self._doubt[parents]
        self.log_weights = (1 - PATIENCE) * self.log_weights[parents]
        return parents

    def regrip(self, walked_m: float) -> Bools:
        regripped = self._happens(min(REGRIPS_PER_M * walked_m, 0.5))
        if regripped.any():
            if self._knows_north:
                # A loose phone is as likely to be taken in hand as to be put away again.
                self.loose = np.where(regripped, ~self.loose | (self._random.random(PARTICLES) < 0.5), self.loose)
            self.state.gain[regripped], self.state.gain_variance[regripped] = usual_gain(self.loose[regripped])
            self.state.covariance[regripped] = 0
        return regripped

    def weigh(self, measurements: PositionMeasurements, index: int) -> Ints:
        """Draws what each particle makes of a measurement from its exact posterior, and corrects the particle by it."""
        state, places, variances, share = (
            self.state,
            measurements.places[index],
            measurements.variances[index],
            measurements.shares[index],
        )
        misses = places - state.place[:, None]
        if measurements.certain[index]:
            spread = state.place_variance + variances[0]
            self.log_weights -= np.abs(misses[:, 0]) ** 2 / spread + np.log(spread)
            state.measure(places[0], 1 / variances[0])
            return np.zeros(PARTICLES, int)
        densities = np.empty((PARTICLES, ALTERNATIVES + 1))
        densities[:, :WRONG] = fit(misses, state.place_variance[:, None] + variances, measurements.odds[index])
        densities[:, :WRONG] *= (1 - self._doubt)[:, None]
        densities[:, WRONG] = self._doubt * misfit(misses[:, 0], state.place_variance)
        bounds = densities.cumsum(axis=1)
        drawn: Ints = (bounds[:, :WRONG] <= (self._random.random(PARTICLES) * bounds[:, WRONG])[:, None]).sum(axis=1)
        self.log_weights += share * np.log(bounds[:, WRONG])
        believed, meant = drawn != WRONG, drawn % ALTERNATIVES
        state.measure(places[meant], believed * share / variances[meant])
        self._doubt = np.where(believed, USUAL_DOUBT, DOUBT_AFTER_WRONG)
        return drawn

    def doubt_odd_strides(self, walked_m: float) -> None:
        stride = 0.5 * np.log(np.abs(self.state.gain) ** 2 + self.state.gain_variance)
        self.log_weights -= STRIDE_PENALTY_PER_M * walked_m * np.maximum(np.abs(stride) - np.log(STRIDE_RANGE), 0) ** 2

    def _happens(self, probability: float) -> Bools:
        if not probability:
            return np.zeros(PARTICLES, bool)
        tried = min(EXPLORATION * probability, 0.5)
        happened = self._random.random(PARTICLES) < tried
        self.log_weights += np.where(happened, np.log(probability / tried), np.log((1 - probability) / (1 - tried)))
        return happened
