from itertools import accumulate
from operator import mul

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict, replace
from scipy.spatial.transform import Rotation

from app.positioning.walks.attitude import from_gyroscope
from app.positioning.walks.reckoning import reckon
from app.positioning.walks.sensors import TICK_S
from hereabouts.wire.walks import Imu
from tests.walks.walker import SENSORS, Walker

WALKER = Walker([0, 20, 20 + 15j, 5 + 25j])
RAW = SENSORS[:3]


def worst_miss(imu, walker=WALKER, rotation_deg=0.0):
    path = reckon(imu, 0, walker.end_s, rotation_deg).legs(walker.corner_s).moves.cumsum()
    return np.abs(path - walker.corners[1:] * np.exp(1j * np.radians(rotation_deg))).max()


def rows_changed(imu, change):
    return Imu(**{name: change(rows) for name, rows in asdict(imu).items()})


@pytest.mark.parametrize("pitch_deg", [0, 40, 85])
@pytest.mark.parametrize(
    "sensors", [SENSORS, RAW, ("accelerometer", "rotation_vector"), ("accelerometer", "magnetometer")]
)
def test_any_set_of_sensors_with_a_compass_follows_the_path(sensors, pitch_deg):
    assert worst_miss(WALKER.imu(sensors, pitch_deg=pitch_deg)) < 1.2


@pytest.mark.parametrize(("rate_hz", "within_m"), [(5, 3.5), (10, 1.5), (33, 1.2), (400, 1.2)])
def test_the_sampling_rate_hardly_matters(rate_hz, within_m):
    assert worst_miss(WALKER.imu(rate_hz=rate_hz)) < within_m


def test_repeated_and_shuffled_rows_change_nothing():
    imu, rng = WALKER.imu(), np.random.default_rng(0)
    untidy = rows_changed(imu, lambda rows: rng.permutation(rows + rows[::3]).tolist())
    assert worst_miss(untidy) == worst_miss(imu)


def test_the_path_is_in_the_axes_of_a_rotated_site():
    north = Walker([0, 20j])
    # With its y axis pointing east, the site's x axis points south.
    assert reckon(north.imu(), 0, north.end_s, 90).path[-1] == pytest.approx(-20, abs=1)


def test_standing_still_goes_nowhere_and_is_certain():
    walker = Walker([0, 10, 10, 20], pause_s=60)
    legs = reckon(walker.imu(), 0, walker.end_s, 0).legs(walker.corner_s[1:3] + np.array([1, -1]))
    assert (legs.walked_m.item(), legs.unseen_s.item()) == (0, 0)


def test_a_gap_is_unseen_time_and_the_walk_goes_on_after_it():
    imu = rows_changed(WALKER.imu(RAW), lambda rows: [row for row in rows if not 5 < row[0] < 15])
    legs = reckon(imu, 0, WALKER.end_s, 0).legs(np.array([0, 5, 15, WALKER.end_s]))
    assert legs.unseen_s == pytest.approx([0, 10, 0], abs=0.1)
    assert legs.moves[2] == pytest.approx(WALKER.corners[-1] - WALKER.at(15), abs=1.2)


def test_the_gyroscope_keeps_steel_from_bending_the_path():
    walker = Walker([0, 11, 33, 44, 66])
    bent = walker.imu(steel_deg=35)
    assert worst_miss(bent, walker) < 0.4 * worst_miss(replace(bent, gyroscope=[]), walker)


def test_a_dead_gyroscope_is_overruled_by_the_compass():
    imu = WALKER.imu()
    assert worst_miss(replace(imu, gyroscope=[(row[0], 0, 0, 0) for row in imu.gyroscope])) < 2


def test_without_a_compass_the_shape_is_right_and_north_is_unknown():
    reckoning = reckon(WALKER.imu(SENSORS[:2]), 0, WALKER.end_s, 0)
    moves = reckoning.legs(WALKER.corner_s).moves
    assert not reckoning.knows_north
    assert moves / moves[0] == pytest.approx(np.diff(WALKER.corners) / 20, abs=0.06)


def test_a_pause_reveals_the_gyroscopes_bias():
    walker = Walker([0, 20, 20, 40, 80], pause_s=3)
    imu = walker.imu(SENSORS[:2])
    biased = replace(imu, gyroscope=(np.array(imu.gyroscope) + np.radians([0, 0.5, -0.5, 1.5])).tolist())
    moves = reckon(biased, 0, walker.end_s, 0).legs(walker.corner_s).moves
    assert moves[3] / moves[0] == pytest.approx(2, abs=0.06)


def test_the_attitude_of_a_tumbling_phone_is_right_but_for_north():
    rng, up = np.random.default_rng(0), np.array([0, 0, 1.0])
    spin = np.repeat(rng.normal(0, 2, (60, 3)), 25, axis=0)
    turns = accumulate(Rotation.from_rotvec(spin * TICK_S), mul, initial=Rotation.from_rotvec([2.5, 1, 0]))
    true = Rotation.concatenate(list(turns)[1:])
    acceleration = true.inv().apply(9.81 * up + rng.normal(0, 1, spin.shape))
    error = Rotation.from_quat(from_gyroscope(spin, acceleration), scalar_first=True) * true.inv()
    assert np.abs(error.apply(up) - up).max() < 0.03
    assert (error * error[0].inv()).magnitude().max() < 0.04


@pytest.mark.parametrize("values", [4, 5])
def test_androids_whole_rotation_vector_gives_the_same_path(values):
    imu = WALKER.imu(("accelerometer", "rotation_vector"))
    rows = np.array(imu.rotation_vector)
    whole = np.column_stack([rows, np.sqrt(1 - (rows[:, 1:] ** 2).sum(axis=1)), np.full(len(rows), -1)])
    whole[::3, 1:5] *= -1  # the same rotations
    sent = msgspec.json.encode(asdict(imu) | {"rotation_vector": whole[:, : 1 + values].tolist()})
    assert worst_miss(msgspec.json.decode(sent, type=Imu)) == worst_miss(imu)


def test_without_a_compass_the_heading_carries_over_a_gap():
    imu = rows_changed(WALKER.imu(SENSORS[:2]), lambda rows: [row for row in rows if not 22 < row[0] < 23])
    moves = reckon(imu, 0, WALKER.end_s, 0).legs(WALKER.corner_s).moves
    assert moves[2] / moves[0] == pytest.approx((-15 + 10j) / 20, abs=0.06)


def test_a_long_recording_loses_nothing_between_its_pieces():
    walker = Walker([0, 1_500])
    assert worst_miss(walker.imu(rate_hz=20), walker) < 30


IN_UNITS_OF_G = replace(
    WALKER.imu(), accelerometer=(np.array(WALKER.imu().accelerometer) / (1, 9.8, 9.8, 9.8)).tolist()
)


@pytest.mark.parametrize(
    "imu", [Imu(), IN_UNITS_OF_G, WALKER.imu(SENSORS[:1]), WALKER.imu(rate_hz=1), WALKER.imu(SENSORS[1:])]
)
def test_sensors_that_cannot_follow_the_walker_leave_the_time_unseen(imu):
    reckoning = reckon(imu, 0, WALKER.end_s, 0)
    assert reckoning.walked_m[-1] == 0
    assert reckoning.unseen_s[-1] == pytest.approx(WALKER.end_s, rel=0.1)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(0, 10**6),
    st.lists(st.sampled_from([0, 1, 2, 30, 200]), min_size=4, max_size=4),
    st.sampled_from([0, 1, 10, 1e5]),
)
def test_any_rows_give_a_finite_path_on_a_rising_clock(seed, counts, size):
    rng = np.random.default_rng(seed)
    tables = [np.column_stack([rng.uniform(-1, 3, n).round(2), rng.uniform(-size, size, (n, 3))]) for n in counts]
    reckoning = reckon(Imu(*(table.tolist() for table in tables)), 0, 2, 0)
    assert np.isfinite([reckoning.path, reckoning.unseen_s]).all()
    assert (np.diff(reckoning.times) >= 0).all()
