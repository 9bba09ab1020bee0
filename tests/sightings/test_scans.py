"""From sightings to scans: order, repeats, paces, clocks and thinning."""

import random
from datetime import UTC, datetime

import msgspec
import pytest

from app.positioning.sightings import thinning
from app.positioning.sightings.heard import Delivery, Heard
from app.positioning.sightings.logs import reports_of
from app.positioning.sightings.windows import Window
from app.services.sighting.tag_memory import TagMemory
from hereabouts import CsiEntry, Location, Sighting

NOW, LONG_AGO = 1_800_000_000.0, 1_500_000_000.0
SEEDS = range(10)


class Tag:
    """Its memory is stored and read back between deliveries, as in the service."""

    def __init__(self):
        self.memory, self.sweeps = TagMemory(), []

    def hear(self, arrived_s, *heard):
        self.sweeps += self.memory.take("tag", [Delivery(arrived_s, "key", [Heard(*each) for each in heard])])
        self.memory = msgspec.msgpack.decode(msgspec.msgpack.encode(self.memory), type=TagMemory)
        return self.sweeps[-1].sweep.ble

    @property
    def time_s(self):
        return self.sweeps[-1].time.timestamp()


def log(rng, seconds=30):
    packets = [LONG_AGO + 0.4 * n for n in range(int(seconds / 0.4))]
    return [(name, time_s, rng.randint(-90, -50)) for time_s in packets for name in "abc" if rng.random() < 0.9]


def test_a_level_is_the_mean_power_of_the_last_second():
    assert Tag().hear(NOW, ("a", NOW - 1.2, -30), ("a", NOW - 0.5, -60), ("a", NOW, -70)) == {"a": -62.6}


@pytest.mark.parametrize("seed", SEEDS)
def test_order_and_repeats_change_no_scan_and_every_second_has_one(seed):
    rng = random.Random(seed)
    heard, plain, jumbled = log(rng), Tag(), Tag()
    plain.hear(NOW, *heard)
    again = heard + rng.sample(heard, 50)
    jumbled.hear(NOW, *rng.sample(again, len(again)))
    jumbled.hear(NOW + 1, *heard[-100:])
    assert jumbled.sweeps == plain.sweeps
    assert len(plain.sweeps) == 30


@pytest.mark.parametrize("start_s", [LONG_AGO, LONG_AGO + 0.123])
def test_one_sighting_a_second_makes_one_scan_each(start_s):
    tag = Tag()
    for first, last in (0, 2), (2, 4), (4, 40):
        tag.hear(NOW, *[("a", start_s + n, -50 - n) for n in range(first, last)])
    assert [each.sweep.ble["a"] for each in tag.sweeps] == [-50 - n for n in range(40)]


@pytest.mark.parametrize("pace_s", [5, 40, 65])
def test_slow_receivers_share_a_scan_until_one_has_missed_two_turns(pace_s):
    tag = Tag()
    for turn in range(12):
        time_s = NOW + turn * pace_s / 3
        levels = tag.hear(time_s, ("abc"[turn % 3], time_s, -70))
        assert len(levels) == min(turn + 1, 3)
        assert (tag.sweeps[-1].sweep.news, tag.sweeps[-1].sweep.whole) == (1 / len(levels), turn >= 3)
    later = [set(tag.hear(NOW + n * pace_s, ("a", NOW + n * pace_s, -70))) for n in (4, 5, 7)]
    assert later == [set("abc"), set("abc"), {"a"}]


def test_a_gateway_that_scans_in_bursts_is_held_through_its_pauses_beside_a_fast_receiver():
    tag, heard_by = Tag(), []
    for second in range(400):
        time_s = NOW + second
        bursting = [("gateway", time_s, -70)] * (second % 65 < 10)
        heard_by.append(set(tag.hear(time_s, *[("fast", time_s, -60)] * (second < 390), *bursting)))
    assert all(each == {"fast", "gateway"} for each in heard_by[130:390])
    assert heard_by[-1] == {"gateway"}


def test_one_absence_does_not_make_a_fast_receiver_pass_for_a_slow_one():
    tag = Tag()
    for second in range(100):
        levels = tag.hear(
            NOW + second, ("a", NOW + second, -60), *[("b", NOW + second, -70)] * (second in (0, 1, 2, 90))
        )
    assert set(levels) == {"a"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("replayed", [True, False])
def test_receivers_with_wrong_clocks_come_to_share_each_scan(seed, together, replayed):
    rng, tag = random.Random(seed), Tag()
    start_s = LONG_AGO if replayed else NOW
    errors = {"right": 0, **{name: rng.choice([-start_s + 500, -7_200, -300, -20, 20, 300, 7_200]) for name in "bc"}}
    for second in range(40):
        arrived_s = NOW + second * (0.01 if replayed else 1)
        heard = [(name, start_s + second + error, -50 - second) for name, error in errors.items()]
        rng.shuffle(heard)
        for lot in [heard] if together else [[each] for each in heard]:
            levels = tag.hear(arrived_s, *lot)
        if second >= 5:
            assert levels == dict.fromkeys(errors, pytest.approx(-50 - second, abs=0.6))
            assert replayed or tag.time_s == pytest.approx(arrived_s, abs=2)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("together", [True, False])
def test_receivers_that_miss_many_packets_do_not_push_the_clock_on(seed, together):
    rng, tag = random.Random(seed), Tag()
    for start in range(0, 1_500, 10):
        lots = [
            [(name, LONG_AGO + start + n / 2, -70) for n in range(20) if rng.random() < share]
            for name, share in {"a": 0.9, "b": 0.8, "c": 0.3, "d": 0.2}.items()
        ]
        for lot in [[each for own in lots for each in own]] if together else filter(None, lots):
            tag.hear(NOW + start / 1_000, *lot)
    assert not (together and any(each.offset_s for each in tag.memory.clock.receivers.values()))
    assert tag.time_s == pytest.approx(LONG_AGO + 1_500, abs=10)


@pytest.mark.parametrize("error_s", [-NOW + 100, -3_600, -30, 30, 3_600])
def test_a_clock_that_all_receivers_share_is_corrected_once_it_has_run_steadily(error_s):
    tag = Tag()
    for second in range(12):
        tag.hear(NOW + second, ("a", NOW + second + error_s, -60), ("b", NOW + second + error_s, -70))
    assert tag.time_s == pytest.approx(NOW + 11, abs=0.1)


def live(errors_at, seconds=200):
    """Each second's last scan, or None, with how far its time is off. Each receiver posts on its own."""
    tag, scans = Tag(), []
    for second in range(seconds):
        before = len(tag.sweeps)
        for order, (name, error_s) in enumerate(errors_at(second)):
            tag.hear(NOW + second + order / 100, (name, NOW + second + error_s, -50 - second % 30))
        scans.append((tag.sweeps[-1].sweep.ble, tag.time_s - NOW - second) if len(tag.sweeps) > before else None)
    return scans


def assert_follows(scans, seconds, receivers="ab"):
    for second in seconds:
        levels, off_s = scans[second]
        assert [levels[name] for name in receivers] == pytest.approx([-50 - second % 30] * len(receivers), abs=0.01)
        assert abs(off_s) <= 2


@pytest.mark.parametrize("first", [0, 3, 60])
@pytest.mark.parametrize("pace_s", [1, 5, 30, 60])
@pytest.mark.parametrize("ahead_s", [30, 120, 300])
def test_a_slow_receiver_that_is_ahead_shuts_out_no_other(ahead_s, pace_s, first):
    scans = live(lambda s: [("c", ahead_s)] * (s >= first and (s - first) % pace_s == 0) + [("a", 0), ("b", 0)])
    assert_follows(scans, range(first + 1, 200))
    assert all("c" in scans[second][0] for second in range(first + pace_s, 200, pace_s))


@pytest.mark.parametrize("when", [0, 3, 50])
@pytest.mark.parametrize("name", ["a", "passing"])
@pytest.mark.parametrize("ahead_s", [30, 100, 300, 590, 3e7])
def test_one_sighting_from_the_future_freezes_nothing(ahead_s, name, when):
    scans = live(lambda s: [("a", 0), ("b", 0)] + [(name, ahead_s)] * (s == when), 80)
    assert all(scans)
    assert_follows(scans, range(when + 2, 80))  # until then, a's mean holds the odd sighting too
    assert when < 10 or abs(scans[when][1]) <= 2


@pytest.mark.parametrize("back_s", [10, 60, 140, 3_600])
@pytest.mark.parametrize("were_right", [True, False])
def test_all_clocks_may_step_back(back_s, were_right):
    scans = live(lambda s: [(name, back_s * ((s < 50) - were_right)) for name in "ab"], 100)
    assert_follows(scans, range(55, 100))


def test_a_receiver_whose_clock_is_set_is_believed_at_once():
    tag = Tag()
    for second in range(20):
        levels = tag.hear(NOW + second, ("a", NOW + second, -60), ("b", second + NOW * (second >= 10), -50 - second))
        assert second < 2 or levels["b"] == -50 - second
    assert tag.time_s == NOW + 19


@pytest.mark.parametrize("start_s", [LONG_AGO, NOW])
def test_a_replayed_log_keeps_its_own_times(start_s):
    tag = Tag()
    for second in range(1_000):
        tag.hear(NOW + second / 50, ("a", start_s + second, -60), ("b", start_s + second, -70))
    assert [each.time.timestamp() for each in tag.sweeps] == [start_s + second for second in range(1_000)]


def test_a_backlog_or_an_old_log_does_not_move_a_tag_that_is_being_heard():
    tag = Tag()
    for second in range(10):
        old = [("b", NOW - 600 + 50 * second + n, -40) for n in range(50)] + [("c", LONG_AGO + 50 * second, -40)]
        tag.hear(NOW + second, ("a", NOW + second, -60))
        assert tag.hear(NOW + second, *old) == {"a": -60}


def test_an_earlier_log_may_follow_a_later_one():
    tag = Tag()
    tag.hear(NOW, ("a", LONG_AGO, -60))
    assert tag.hear(NOW + 1, ("a", LONG_AGO - 86_400, -70)) == {"a": -70}
    assert (tag.time_s, tag.sweeps[-1].restarts) == (LONG_AGO - 86_400, True)


def sighted(receiver, time_s, rssi, x=None, **more):
    location = None if x is None else Location(x=x, y=0)
    return Sighting(receiver, "tag", rssi, datetime.fromtimestamp(time_s, UTC), location=location, **more)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_surveys_scan_never_mixes_two_places_whatever_the_order(seed):
    rng = random.Random(seed)
    places = [x for x in range(20) for _ in range(rng.randint(1, 12))]
    heard = [sighted(name, LONG_AGO + 0.3 * n, -50 - x, x) for n, x in enumerate(places) for name in "abc"]
    reports = list(reports_of(heard))
    assert {report.location.x for report in reports} == set(places)
    assert all([each.rssi for each in report.ble] == [-50 - report.location.x] * 3 for report in reports)
    assert len({report.id for report in reports}) == len(reports)
    assert list(reports_of(rng.sample(heard * 2, 2 * len(heard)))) == reports


def test_a_surveys_first_scan_waits_until_each_slow_receiver_has_had_its_turn():
    heard = [sighted("abc"[turn % 3], LONG_AGO + 2 * turn, -60, x=turn // 6) for turn in range(12)]
    assert [len(report.ble) for report in reports_of(heard)] == [3] * 8


def test_a_logs_csi_stands_under_its_receiver():
    [report] = reports_of([sighted("a", LONG_AGO, -60, csi=CsiEntry(amplitude=[[[1.0, 2.0]]]))])
    assert ([each.bssid for each in report.csi], [each.bssid for each in report.wifi]) == (["a"], ["a"])


def kept(levels_at, seconds, step_s=1, may_move=True):
    thinned, window = thinning.Thinning(), Window()
    times = range(0, seconds, step_s)
    sweeps = (window.sweep([Heard(name, t, dbm) for name, dbm in levels_at(t).items()]) for t in times)
    return sum(thinned.keeps(sweep, may_move) for sweep in sweeps)


def test_a_carried_tag_teaches_much_and_one_that_lies_still_little():
    rng = random.Random(0)
    places = [{name: rng.uniform(-90, -55) for name in "abcdef"} for _ in range(84)]

    def around(place, noise_db=4):
        return {name: rng.gauss(dbm, noise_db) for name, dbm in place.items()}

    assert 250 < kept(lambda t: around(places[t // 30]), 2_500) < 800
    assert kept(lambda _: around(places[0]), 2 * 86_400, step_s=10) < 100
    assert kept(lambda _: around(places[0], 20), 86_400, step_s=10) <= thinning.ALLOWANCE + thinning.DAILY_ALLOWANCE
    assert kept(lambda _: around(places[0], 20), 86_400, step_s=10, may_move=False) < 40
