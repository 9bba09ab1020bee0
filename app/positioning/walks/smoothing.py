"""The smoother: the whole track at once, from the steps and every measurement before and after each moment.

With the particle filter's choices fixed, the likeliest states s = (z₀, g₀, z₁, g₁, …) minimise

    Σ |z′ − z − g·d|² / slip + Σ |g′ − keep·g − pull|² / drift + Σ precision · |z − measurement|²,

whose normal equations N·s = b have two bands beside the diagonal. Time and memory are linear in the walk's length.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from app.positioning.arrays import Floats, Ints
from app.positioning.walks.measurements import ALTERNATIVES, USUAL_DOUBT, PositionMeasurements, fit, misfit
from app.positioning.walks.motion import gain_change, slip_variance, usual_gain
from app.positioning.walks.particles import UNKNOWN_PLACE_VARIANCE, WRONG, History, likeliest_history
from app.positioning.walks.plane import Points
from app.positioning.walks.reckoning import Reckoning

# The filter judged each measurement by the past alone. Each round judges them again by the whole track.
ROUNDS = 3


@dataclass(frozen=True)
class Equations:
    """N·s = b, with places counted from `centre` so that map coordinates lose no digits."""

    bands: Points  # 3 × 2n: bands[k, j] = N[j + k, j]
    target: Points
    centre: complex

    def with_measurements(self, nodes: Ints, places: Points, precisions: Floats) -> "Equations":
        bands, target, nodes = self.bands.copy(), self.target.copy(), np.broadcast_to(nodes, places.shape)
        np.add.at(bands[0], 2 * nodes, precisions)
        np.add.at(target, 2 * nodes, precisions * (places - self.centre))
        return Equations(bands, target, self.centre)

    def solve(self) -> tuple[Points, Points, Floats]:
        """Each node's place, gain, and variance of the place."""
        factor = cholesky_banded(self.bands, lower=True)
        states = cho_solve_banded((factor, True), self.target)
        return states[::2] + self.centre, states[1::2], _inverse_diagonal(factor)[::2]


@dataclass(frozen=True)
class Smoothed:
    """A track at the given times, and what became of the measurements."""

    places: Points
    gains: Points
    variances: Floats
    belief: Floats  # for each measurement, the probability that it is right
    steps: Equations  # without any measurement
    nodes: Ints  # for each measurement, its place among the times
    weights: Floats  # measurements × ALTERNATIVES: the precision that each was given

    def equations(self, measurements: PositionMeasurements, shares: Floats) -> Equations:
        """The steps, and each of the same `measurements` with a share of its weight."""
        return self.steps.with_measurements(self.nodes[:, None], measurements.places, self.weights * shares[:, None])


def smooth(reckoning: Reckoning, times: Floats, measurements: PositionMeasurements) -> Smoothed:
    """`times` rise and include those of the `measurements`, of which there is at least one."""
    order = np.argsort(measurements.times, kind="stable")
    measurements = measurements.take(order)
    history = likeliest_history(reckoning, measurements)
    nodes = np.searchsorted(times, measurements.times)
    steps = step_equations(reckoning, times, nodes, history, measurements.places[0, 0])
    beliefs: Floats = np.eye(ALTERNATIVES + 1)[history.alternative][:, :WRONG]
    for round_number in range(ROUNDS + 1):
        weights = beliefs * measurements.shares[:, None] / measurements.variances
        equations = steps.with_measurements(nodes[:, None], measurements.places, weights)
        places, gains, variances = equations.solve()
        if round_number == ROUNDS or measurements.certain.all():
            break
        beliefs = _judged(measurements, places[nodes], variances[nodes])
    given = order.argsort()
    return Smoothed(places, gains, variances, beliefs.sum(axis=1)[given], steps, nodes[given], weights[given])


def step_equations(reckoning: Reckoning, times: Floats, nodes: Ints, history: History, centre: complex) -> Equations:
    """The motion's part of the equations. `history` has one entry for each of `nodes`."""
    legs = reckoning.legs(times)
    loose = history.loose[np.minimum(np.searchsorted(nodes, np.arange(len(times))), len(nodes) - 1)]
    usual, variance = usual_gain(loose)
    keep, pull, drift = gain_change(legs, loose[1:])
    afresh = nodes[np.flatnonzero(history.regripped) - 1]
    keep[afresh], pull[afresh], drift[afresh] = 0, usual[afresh + 1], variance[afresh + 1]
    moves, firmness = legs.moves, 1 / slip_variance(legs)

    bands, target = np.zeros((3, 2 * len(times)), complex), np.zeros(2 * len(times), complex)
    z, g, next_z, next_g = slice(0, -2, 2), slice(1, -2, 2), slice(2, None, 2), slice(3, None, 2)
    # |z′ − z − g·d|² / slip
    bands[0, z] += firmness
    bands[0, next_z] += firmness
    bands[0, g] += firmness * np.abs(moves) ** 2
    bands[1, z] = firmness * moves.conj()
    bands[1, g] = -firmness * moves
    bands[2, z] = -firmness
    # |g′ − keep·g − pull|² / drift
    bands[0, g] += keep**2 / drift
    bands[0, next_g] += 1 / drift
    bands[2, g] = -keep / drift
    target[g] -= keep * pull / drift
    target[next_g] += pull / drift
    # The start: anywhere, with the usual gain.
    bands[0, :2] += 1 / UNKNOWN_PLACE_VARIANCE, 1 / variance[0]
    target[1] += usual[0] / variance[0]
    return Equations(bands, target, centre)


def _judged(measurements: PositionMeasurements, places: Points, variances: Floats) -> Floats:
    misses = measurements.places - places[:, None]
    right = (1 - USUAL_DOUBT) * fit(misses, measurements.variances + variances[:, None], measurements.odds)
    wrong = USUAL_DOUBT * misfit(misses[:, 0], variances)
    return np.where(measurements.certain[:, None], measurements.odds, right / (right.sum(axis=1) + wrong)[:, None])


def _inverse_diagonal(factor: Points) -> Floats:
    """The diagonal of Σ = (L·Lᴴ)⁻¹ from the bands of L, by Takahashi's recurrence, from the last row up.

    With u = L[j+1, j] / L[j, j] and v = L[j+2, j] / L[j, j]: Σ[i, j] = δᵢⱼ / L[j, j]² − u·Σ[i, j+1] − v·Σ[i, j+2].
    """
    pivots = factor[0].real
    diagonal = []
    first, second, between = 0.0, 0.0, 0j  # Σ[j+1, j+1], Σ[j+2, j+2] and Σ[j+2, j+1]
    for own, u, v in zip(*(row[::-1].tolist() for row in (pivots**-2, *(factor[1:] / pivots))), strict=True):
        below, further = -u * first - v * between.conjugate(), -u * between - v * second
        first, second, between = own - (u * below.conjugate() + v * further.conjugate()).real, first, below
        diagonal.append(first)
    return np.array(diagonal[::-1])
