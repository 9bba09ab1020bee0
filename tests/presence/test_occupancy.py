import random
import time

import pytest

from app.services.presence import keeping, occupancy
from app.storage import occupancy as stored
from hereabouts import InvalidInputError, NotFoundError, TooLargeError
from tests.presence.ward import HOUR, START, ZONES, Ward, note

DAY = 24 * HOUR


def stay(device, zone, since, until, **more):
    return [note(device, at, zone, **more) for at in range(since, until + 1, 60)]


def test_counts_visits_and_dwell_times_need_no_history(database):
    ward = Ward(database, away_after_s=120)
    ward.write(*stay("a", "Ward", 0, 1_740), *stay("a", "Lobby", 1_800, 5_400, floor=1), *stay("b", "Ward", 0, 900))
    present = ward.now()
    assert (present.site, present.floors, present.zones) == (2, {0: 1, 1: 1}, {"Ward": 1, "Lobby": 1, "Store": 0})
    ward.sweep(2 * HOUR)
    hourly = ward.series(0, 3 * HOUR)
    assert (hourly.zones["Ward"].mean, hourly.zones["Ward"].visits) == ([0.75, 0, 0], [2, 0, 0])
    assert (hourly.zones["Ward"].dwell_s, hourly.zones["Lobby"].dwell_s) == ([1_350, None, None], [None, 3_600, None])
    assert (hourly.floors[1].mean, hourly.site.mean, hourly.site.visits) == ([0.5, 0.5, 0], [1.25, 0.5, 0], [2, 0, 0])
    assert ward.series(0, HOUR, 900).zones["Ward"].mean == [2, 1, 0, 0]
    assert ward.series(0, 2 * HOUR, 2 * HOUR, "lobby").zones["Lobby"].mean == [0.5]
    assert (ward.now().site, ward.visits(), ward.track("a")) == (0, [], [])


@pytest.mark.parametrize("clock_s", [0, 946_684_800, START + 2 * HOUR])
def test_a_phone_whose_clock_is_unset_or_ahead_counts_when_its_scans_arrive(database, clock_s):
    ward = Ward(database, keep_history_days=7)
    ward.write(*(note("phone", clock_s - START + at, "Ward", arrived=at) for at in range(0, 1_801, 60)))
    assert (ward.series(0, HOUR).zones["Ward"].mean, ward.visits()) == ([0.5], [("phone", "Ward", 0, None)])


def test_a_log_of_years_ago_stores_no_step_that_is_too_old_to_keep(database):
    ward = Ward(database, away_after_s=DAY)
    ward.write(*(note("phone", day * DAY, "Ward", arrived=0) for day in range(-3_000, -2_000)))
    with database.read() as connection:
        assert [stored.oldest_s(connection, ward.pk, step_s) for step_s in (300, HOUR)] == [None, None]


def test_the_peak_is_the_most_at_once(database, monkeypatch):
    ward = Ward(database)
    for at, device, zone in [(0, "a", "Ward"), (10, "b", "Ward"), (20, "a", None), (30, "c", "Ward"), (310, "b", None)]:
        monkeypatch.setattr(occupancy.time, "time", lambda at=at: START + at)
        ward.see(device, at, zone)
    monkeypatch.undo()
    assert ward.series(0, 900, 300).zones["Ward"].peak == [2, 2, 0]


def test_a_replayed_log_puts_no_peak_into_the_present(database):
    ward = Ward(database)
    ward.write(*stay("a", "Ward", 0, 600), *stay("b", "Ward", 0, 600))
    ward.sweep(HOUR)
    assert set(ward.series(HOUR, 26 * HOUR).site.peak) == {0}


def test_the_mean_equals_the_time_in_the_visits(database):
    ward, rng = Ward(database, keep_history_days=7, away_after_s=200), random.Random(0)
    times = sorted(rng.uniform(0, 2 * HOUR) for _ in range(600))
    ward.write(*(note(f"phone-{rng.randrange(6)}", at, rng.choice(ZONES[:2])) for at in times))
    ward.sweep(3 * HOUR)
    visits = [(start, until) for *_, start, until in ward.visits(zone="Ward")]
    steps = range(0, 2 * HOUR, 600)
    expected = [sum(max(min(until, at + 600) - max(start, at), 0) for start, until in visits) / 600 for at in steps]
    assert ward.series(0, 2 * HOUR, 600).zones["Ward"].mean == pytest.approx(expected, abs=0.001)


def test_a_zone_is_crowded_each_time_that_it_passes_the_count(database):
    ward = Ward(database)
    hook, elsewhere = ward.subscribe("crowded", over=1), ward.subscribe("crowded", over=1, zones=["Store"])
    for at, (device, zone) in enumerate(
        [("a", "Ward"), ("b", "Ward"), ("c", "Ward"), ("b", None), ("c", None), ("d", "Ward")]
    ):
        ward.see(device, at, zone)
    assert [(each.data.zone, each.data.count) for each in ward.alerts(hook)] == [("Ward", 2), ("Ward", 2)]
    assert ward.alerts(elsewhere) == []


def test_occupancy_ages_out_and_shortening_it_is_warned_of(database):
    ward = Ward(database)
    ward.write(*(each for day in (-50, -20, 0) for each in stay("a", "Ward", day * DAY, day * DAY + 600)))

    def days_with_visits():
        keeping.remove_expired(database, ward.pk)
        return sum(ward.series(-60 * DAY, HOUR, DAY).site.visits)

    assert days_with_visits() == 3
    with database.read() as connection:
        assert stored.oldest_s(connection, ward.pk, 300) == START - 20 * DAY
    assert ward.change(dry_run=True, keep_occupancy_days=60).warnings == []
    assert "more than 30 days ago is deleted" in ward.change(dry_run=True, keep_occupancy_days=30).warnings[0]
    ward.change(keep_occupancy_days=30)
    assert sum(ward.series(-60 * DAY, HOUR, DAY).site.visits) == 2
    assert days_with_visits() == 2
    ward.change(keep_occupancy_days=0)
    ward.see("b", time.time() - START, "Ward")
    assert (days_with_visits(), ward.now().zones["Ward"]) == (0, 2)
    with database.read() as connection:
        assert stored.totals(connection, ward.pk) == []


def test_a_series_that_cannot_be_given_says_why(database):
    ward = Ward(database)
    with pytest.raises(TooLargeError, match="at most 10,000 steps"):
        ward.series(-500 * DAY, 0)
    with pytest.raises(InvalidInputError, match="whole hours"):
        ward.series(-40 * DAY, -39 * DAY, 300)
    with pytest.raises(NotFoundError, match="no zone 'Attic'"):
        ward.series(0, HOUR, zone="Attic")
