import subprocess
import sys
from itertools import pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.positioning.geometry import Geometry
from app.positioning.observation import Observation
from app.positioning.survey import Entry
from app.positioning.tracking.gain import Gain
from app.positioning.tracking.prediction import steps_since
from app.positioning.tracking.tracker import Step, Track, follow_all
from app.positioning.zones import Zones
from hereabouts.wire.sites import Zone
from hereabouts.wire.walks import Imu
from tests.methods.venue import VENUE, calibrated
from tests.walks.walker import Walker

WEST, EAST = ([(x, -5), (x + 30, -5), (x + 30, 20), (x, 20)] for x in (-6, 24))
HALVES = Zones([Zone(name="west", polygon=WEST), Zone(name="east", polygon=EAST)])
WALKER = Walker([3 + 3j, 44 + 3j, 44 + 13j, 4 + 13j, 4 + 4j, 40 + 8j], stride=1.1, compass_deg=7)


@pytest.fixture(scope="module")
def model():
    return calibrated(VENUE.reports(800)).model


@pytest.fixture(scope="module")
def named_model():
    reports = [each for each in VENUE.reports(800) if each.floor == 0]
    return calibrated(
        [Entry(each.observation, each.time_s, zone="west" if each.x < 24 else "east") for each in reports]
    ).model


class Phone:
    """Keeps its track as the service does: encoded between requests."""

    def __init__(self, model, seed=0, zones=HALVES):
        self.model, self.zones, self.rng, self.stored = model, zones, np.random.default_rng(seed), b"\xc0"

    def hear(self, place, floor=0):
        # 4 dB in all, with the venue's own 3.
        levels = VENUE.scan(place.real, place.imag, floor, self.rng).wifi
        return Observation({name: round(dbm + self.rng.normal(0, 7**0.5)) for name, dbm in levels.items()})

    def ask(self, scan, time_s, imu=None, top=5):
        track = msgspec.msgpack.decode(self.stored, type=Track | None)
        [(track, answer, *_)], _ = follow_all(
            self.model, [Step(track, [scan], time_s, imu)], Geometry(1, zones=self.zones), top, 1
        )
        self.stored = msgspec.msgpack.encode(track)
        return answer

    def stay(self, place, times, floor=0):
        return [self.ask(self.hear(place, floor), float(time_s)) for time_s in times]

    def alone(self, scan):
        return Phone(self.model, zones=self.zones).ask(scan, 0.0)


def miss(answer, place):
    return abs(complex(answer.x, answer.y) - place)


def changes(answers):
    return sum(a.zone != b.zone for a, b in pairwise(answers))


def rows_between(imu, start_s, end_s):
    tables = msgspec.structs.asdict(imu).items()
    return Imu(**{name: [(t - end_s, *xyz) for t, *xyz in rows if start_s < t <= end_s] for name, rows in tables})


@pytest.mark.parametrize("interval_s", [0.5, 2.0, 6.0])
def test_tracking_beats_single_scans_and_steps_beat_both(model, interval_s):
    plain, stepping, imu, misses = Phone(model), Phone(model), WALKER.imu(), []
    for time_s in np.arange(0, WALKER.end_s, interval_s).tolist():
        scan, rows = plain.hear(WALKER.at(time_s)), rows_between(imu, time_s - interval_s, time_s)
        answers = plain.alone(scan), plain.ask(scan, time_s), stepping.ask(scan, time_s, rows)
        misses.append([miss(answer, WALKER.at(time_s)) for answer in answers])
    single, tracked, stepped = np.mean(misses, axis=0)
    assert stepped < 0.9 * tracked
    assert tracked <= 1.005 * single


def test_a_tracked_position_is_the_weighted_mean_of_its_floors_cells(model):
    phone = Phone(model)
    phone.stay(10 + 8j, range(3))
    answer = phone.ask(phone.hear(12 + 8j), 3.0, top=10_000)
    assert sum(cell.probability for cell in answer.cells) == pytest.approx(1, abs=1e-4)
    assert miss(answer, sum(cell.probability * complex(cell.x, cell.y) for cell in answer.cells)) < 0.005
    assert {cell.floor for cell in answer.cells} == {0}


@pytest.mark.parametrize(
    ("place", "floor", "time_s"),
    [(44 + 8j, 0, 10.0), (5 + 8j, 1, 10.0), (8 + 8j, 0, 500.0), (8 + 8j, 0, -500.0), (8 + 8j, 0, 4.0)],
    ids=["a jump", "another floor", "a gap", "a clock set back", "a late scan"],
)
def test_the_past_has_no_say_after(model, place, floor, time_s):
    phone = Phone(model)
    phone.stay(5 + 8j, range(10))
    scan = phone.hear(place, floor)
    assert phone.ask(scan, time_s) == phone.alone(scan)


def test_late_and_unknown_scans_leave_the_track_as_it_was(model):
    phone = Phone(model)
    phone.stay(5 + 8j, range(10))
    before = phone.stored
    phone.stay(40 + 8j, [4])
    assert phone.ask(Observation({"unknown": -50}), 11.0) is None
    assert phone.stored == before


def test_scans_with_one_time_stamp_still_follow_the_walker(model):
    phone = Phone(model)
    assert miss([phone.stay(x + 8j, [0])[0] for x in range(4, 40, 2)][-1], 38 + 8j) < 4


@pytest.mark.parametrize("cached", ["the last", "a new one"])
@pytest.mark.parametrize("sensors", [False, True])
def test_after_90_s_of_silence_a_repeated_scan_does_not_shrink_the_radius(model, cached, sensors):
    phone, still = Phone(model), rows_between(Walker([0, 0]).imu(), 0, 2) if sensors else None
    scans = [phone.hear(20 + 8j) for _ in range(5)]
    for number in range(4):
        phone.ask(scans[number], 2.0 * number, still)
    scan = scans[3 if cached == "the last" else 4]
    radii = [phone.ask(scan, 96.0 + 2 * number, still).accuracy_m for number in range(20)]
    assert radii == sorted(radii)
    assert radii[0] >= 0.95 * phone.alone(scan).accuracy_m


def test_north_is_averaged_across_requests():
    imu, facing, joined, apart = Walker([0, 60]).imu(steel_deg=25), None, [], []
    for end_s in range(2, 50, 2):
        rows = rows_between(imu, end_s - 2, end_s)
        legs, facing = steps_since(rows, 2, 0, facing)
        joined.append(np.angle(legs.moves))
        apart.append(np.angle(steps_since(rows, 2, 0, None)[0].moves))
    assert np.abs(joined[10:]).mean() < 0.25 * np.abs(apart[10:]).mean()


def test_steps_carry_a_phone_on_while_it_repeats_a_cached_scan(model):
    walker, phone = Walker([5 + 8j, 30 + 8j]), Phone(model)
    imu, scan = walker.imu(), phone.hear(5 + 8j)
    answers = [phone.ask(scan, float(t), rows_between(imu, t - 2, t)) for t in range(0, 22, 2)]
    assert answers[-1].x - answers[0].x == pytest.approx(23, abs=2.5)
    assert answers[-1].accuracy_m > answers[0].accuracy_m


@pytest.mark.parametrize("seed", range(6))
def test_scans_of_one_or_two_readings_up_to_95_s_apart_do_not_throw_the_device(model, seed):
    phone, place, time_s = Phone(model, seed), 12 + 8j, 4.0
    phone.stay(place, range(5))
    for gap_s, readings in zip((2, 30, 95, 60, 95, 10, 95, 95), (1, 2) * 4, strict=True):
        heard = list(phone.hear(place).wifi.items())
        time_s += gap_s
        answer = phone.ask(Observation(dict(heard[n] for n in phone.rng.choice(len(heard), readings, False))), time_s)
        assert miss(answer, place) < 6
        assert answer.floor == 0
    scan = phone.hear(40 + 8j)
    assert miss(phone.ask(scan, time_s + 2), 40 + 8j) < 5


def test_a_track_survives_a_change_of_model(model):
    phone = Phone(model)
    phone.stay(20 + 8j, range(5))
    phone.model = calibrated(VENUE.reports(300, seed=5), cell_size_m=3).model
    scan = phone.hear(20 + 8j)
    answer = phone.ask(scan, 5.0)
    assert answer != phone.alone(scan)
    assert miss(answer, 20 + 8j) < 4
    phone.model = calibrated([each for each in VENUE.reports(300) if each.floor == 1]).model
    assert phone.ask(Observation({"ap12": -60}), 6.0).floor == 1


@pytest.mark.parametrize("kind", ["model", "named_model"])
@pytest.mark.parametrize("seed", range(4))
def test_a_phone_lying_at_the_edge_of_two_zones_does_not_flap(request, kind, seed):
    phone = Phone(request.getfixturevalue(kind), seed)
    scans = [phone.hear(24 + 8j) for _ in range(300)]
    assert changes([phone.alone(scan) for scan in scans]) > 50
    assert changes([phone.ask(scan, 2.0 * number) for number, scan in enumerate(scans)]) <= 1


@pytest.mark.parametrize("kind", ["model", "named_model"])
@pytest.mark.parametrize("seed", range(4))
def test_walking_into_a_zone_shows_within_a_few_scans(request, kind, seed):
    phone = Phone(request.getfixturevalue(kind), seed)
    answers = [phone.stay(x + 8j, [x / 1.2])[0] for x in np.arange(10, 44, 2.0)]
    assert changes(answers) == 1
    assert [answer.zone for answer in answers[11:]] == ["east"] * 6


def test_staying_just_inside_a_zone_shows_in_the_end(model):
    phone = Phone(model)
    phone.stay(20 + 8j, range(5))
    assert phone.stay(26.5 + 8j, range(5, 80))[-1].zone == "east"


def test_a_zone_within_another_is_entered_and_left(model):
    desk = Zone(name="desk", polygon=[(6, 2), (18, 2), (18, 14), (6, 14)])
    phone = Phone(model, zones=Zones([Zone(name="west", polygon=WEST), desk]))
    stays = [phone.stay(place, range(9 * n, 9 * n + 8))[-1] for n, place in enumerate([23 + 8j, 12 + 8j, 40 + 8j])]
    assert [answer.zone for answer in stays] == ["west", "desk", None]


STEPS = rows_between(WALKER.imu(), 0, 2)
REQUESTS = st.tuples(
    st.sampled_from([-3, 0, 1e-6, 1, 2, 119]), st.integers(0, 47), st.integers(0, 1), st.integers(1, 20), st.booleans()
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(REQUESTS, max_size=12))
def test_any_requests_give_finite_answers_and_a_small_track(model, requests):
    phone, time_s = Phone(model), 1.7e9
    for gap_s, x, floor, readings, stepping in requests:
        time_s += gap_s
        scan = Observation(dict(list(phone.hear(x + 8j, floor).wifi.items())[:readings]))
        answer = phone.ask(scan, time_s, STEPS if stepping else None)
        assert answer is None or (-5 < answer.x < 53 and 0 < answer.accuracy_m < 500)
        assert len(phone.stored) < 300


def test_importing_the_tracker_loads_nothing_slow():
    check = "import sys, app.positioning.tracking.tracker; sys.exit('scipy.signal' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_a_device_that_has_lain_still_is_not_left_behind_when_it_sets_off(model):
    phone = Phone(model)
    lying = phone.stay(6 + 8j, range(200))
    walking = [miss(phone.stay(6 + 1.3 * n + 8j, [199 + n])[0], 6 + 1.3 * n + 8j) for n in range(1, 28)]

    assert np.mean([miss(answer, 6 + 8j) for answer in lying]) < 0.8 * np.mean(
        [miss(phone.alone(phone.hear(6 + 8j)), 6 + 8j) for _ in range(100)]
    )
    assert max(walking) < 5.5
    assert np.mean(walking[8:]) < 2


@pytest.mark.parametrize("kind", ["model", "named_model"])
def test_a_device_that_only_one_transmitter_reaches_is_soon_in_its_zone(request, kind):
    phone = Phone(request.getfixturevalue(kind))
    phone.stay(5 + 8j, range(10))

    answers = [phone.ask(Observation({"ap10": -50}), 10.0 + 5 * number) for number in range(12)]

    assert [answer.zone for answer in answers[6:]] == ["east"] * 6


@pytest.mark.parametrize("kind", ["model", "named_model"])
@pytest.mark.parametrize("seed", range(4))
def test_minutes_between_scans_neither_make_a_zone_flap_nor_hide_a_move(request, kind, seed):
    lying, moving = (Phone(request.getfixturevalue(kind), seed) for _ in range(2))

    assert changes(lying.stay(24 + 8j, range(0, 108 * 150, 150))) <= 3
    assert [moving.stay(x + 8j, [150 * n])[0].zone for n, x in enumerate([5, 5, 43])] == ["west", "west", "east"]


def test_devices_are_followed_alike_alone_and_together(model):
    phone, geometry, tracks = Phone(model), Geometry(1, zones=HALVES), [None] * 4
    for time_s in (0.0, 1.0, 2.0):
        scans = [
            phone.hear(5 + 8j),
            phone.hear(30 + 3j, 1),
            Observation({"unknown": -50}),
            phone.hear(20 * time_s + 8j),
        ]
        steps = [Step(track, [scan], time_s) for track, scan in zip(tracks, scans, strict=True)]
        together, _ = follow_all(model, steps, geometry, 1, 1)
        tracks = [each.track for each in together]

        for step, (_, answer, *_) in zip(steps, together, strict=True):
            alone = follow_all(model, [step], geometry, 1, 1)[0][0].position
            assert answer is alone or (miss(answer, complex(alone.x, alone.y)) < 0.01 and answer.zone == alone.zone)


def test_identical_scans_change_the_zone_in_the_end(model):
    phone = Phone(model)
    phone.stay(20 + 8j, range(5))
    scan = next(each for each in iter(lambda: phone.hear(25 + 8j), None) if 24.5 < phone.alone(each).x < 25.5)

    assert [phone.ask(scan, 5.0 + number) for number in range(150)][-1].zone == "east"


def test_a_gain_is_dropped_by_a_model_that_could_not_correct_it(model):
    step = Step(Track(0.0, gain=Gain(-12.0, 50.0)), [Phone(model).hear(20 + 8j)], 1.0)

    assert follow_all(model, [step], Geometry(1), 1, 1)[0][0].track.gain == Gain()
