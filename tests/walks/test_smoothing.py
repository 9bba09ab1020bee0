import numpy as np
import pytest

from app.positioning.walks.measurements import PositionMeasurements
from app.positioning.walks.motion import Change, State, gain_change, slip_variance, usual_gain
from app.positioning.walks.particles import UNKNOWN_PLACE_VARIANCE
from app.positioning.walks.reckoning import reckon
from app.positioning.walks.smoothing import smooth
from tests.walks.walker import Walker

WALKER = Walker([0, 20, 20 + 15j, 5 + 25j], stride=1.15, compass_deg=10)
RECKONING = reckon(WALKER.imu(), 0, WALKER.end_s, 0)
TIMES = np.linspace(0, WALKER.end_s, 24)
LEGS = RECKONING.legs(TIMES)
NODES = np.array([0, 9, 15, 23])
CLUES = PositionMeasurements.single(
    TIMES[NODES], WALKER.at(TIMES[NODES]), np.array([1.0, 4, 2, 3]), np.ones(4), certain=True
)


def test_the_banded_smoother_equals_conditioning_a_dense_gaussian():
    keep = gain_change(LEGS, False).keep
    count, (_, variance) = len(LEGS.moves), usual_gain(False)
    fading = np.log(np.append(1, keep[:-1])).cumsum()
    gains = variance * np.exp(-np.abs(fading[:, None] - fading))
    before = np.tri(count + 1, count, -1)
    moves = before * LEGS.moves
    prior = 1e6 + moves @ gains @ moves.conj().T + before * slip_variance(LEGS) @ before.T
    pull = prior[:, NODES] @ np.linalg.inv(prior[np.ix_(NODES, NODES)] + np.diag(CLUES.variances[:, 0]))
    mean = moves.sum(axis=1)

    track = smooth(RECKONING, TIMES, CLUES)
    assert track.places == pytest.approx(mean + pull @ (CLUES.places[:, 0] - mean[NODES]), abs=1e-4)
    assert track.variances == pytest.approx(np.diag(prior - pull @ prior[NODES]).real, rel=1e-3)


def test_the_filter_ends_where_the_smoother_does():
    state = State(0j, 1 + 0j, UNKNOWN_PLACE_VARIANCE, float(usual_gain(False)[1]), 0j)
    changes, slips = np.transpose(gain_change(LEGS, False)), slip_variance(LEGS)
    for node in range(len(TIMES)):
        if node:
            state.advance(LEGS.moves[node - 1], slips[node - 1], Change(*changes[node - 1]))
        for measurement in np.flatnonzero(node == NODES):
            state.measure(CLUES.places[measurement, 0], 1 / CLUES.variances[measurement, 0])
    track = smooth(RECKONING, TIMES, CLUES)
    assert (state.place, state.gain, state.place_variance) == pytest.approx(
        (track.places[-1], track.gains[-1], track.variances[-1]), rel=1e-5
    )


def test_stride_and_heading_bias_are_estimated():
    measurements = PositionMeasurements.single(TIMES, WALKER.at(TIMES), np.ones(24), np.ones(24))
    gain = smooth(RECKONING, TIMES, measurements).gains.mean()
    assert abs(gain) == pytest.approx(1.15, abs=0.04)
    assert np.degrees(np.angle(gain)) == pytest.approx(-10, abs=2)


def test_the_steps_pick_the_less_likely_of_two_places_when_only_it_fits():
    true = WALKER.at(TIMES)
    mirrored = 60 - true.conj()
    odds = np.tile([0.55, 0.45, 0], (24, 1))
    measurements = PositionMeasurements(
        TIMES, np.column_stack([mirrored, true, true]), np.full((24, 3), 9.0), odds, np.zeros(24, bool), np.ones(24)
    )
    assert np.abs(smooth(RECKONING, TIMES, measurements).places - true).max() < 2


@pytest.mark.parametrize("wrong", [[0], [0, 1, 2], [10, 11, 12, 13], [23]])
def test_a_run_of_wrong_clues_is_disbelieved_wherever_it_comes(wrong):
    places = WALKER.at(TIMES)
    places[wrong] += 400
    measurements = PositionMeasurements.single(TIMES, places, np.full(24, 8.0), np.full(24, 0.3))
    assert np.flatnonzero(smooth(RECKONING, TIMES, measurements).belief < 0.5).tolist() == wrong
