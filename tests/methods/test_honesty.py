"""Whether the radius, the held-out error and the drift tell the truth when the simulated venue misleads."""

from dataclasses import replace

import numpy as np
import pytest

from app.positioning import drift
from app.positioning.observation import Observation
from app.positioning.survey import Entry, Survey
from hereabouts.wire.health import SignalTotals
from tests.methods.venue import (
    CELL_M,
    VENUE,
    answers,
    calibrated,
    errors,
    hearing_also,
    inside_radius,
    matched,
    unlabelled,
)

SURVEY, LATER = VENUE.reports(400), VENUE.reports(200, seed=1)


@pytest.fixture(scope="module")
def first():
    return matched(SURVEY)


def reasons(calibration, reports=(), locates=()):
    model, totals = calibration.model, SignalTotals()
    if locates:
        drift.add_to_totals(totals, model.beliefs([[entry.observation] for entry in locates]))
    in_reports = drift.signs_in_reports(model, Survey.of(reports))
    return drift.judge(calibration.record, CELL_M, in_reports, drift.signs_in_totals(totals)).reasons


def swapped(*pairs):
    return VENUE.changed(**{f"ap{a}": VENUE.hung[f"ap{b}"] for pair in pairs for a, b in (pair, pair[::-1])})


def usual_radius_m(model, entries):
    return np.median([answer.accuracy_m for answer in answers(model, entries)])


def with_passers_by(entries, seed, lasting=1):
    """Twenty Bluetooth addresses in each scan, each of which is gone for good after `lasting` scans."""
    rng = np.random.default_rng(seed)
    crowds = (
        {f"{seed}-{phone}-{(number + phone) // lasting}": rng.uniform(-95, -55) for phone in range(20)}
        for number in range(len(entries))
    )
    return [
        entry._replace(observation=replace(entry.observation, ble=entry.observation.ble | crowd))
        for entry, crowd in zip(entries, crowds, strict=True)
    ]


@pytest.mark.parametrize(("method", "growth"), [("auto", 1.4), ("mkmmd", 2.2)])
def test_one_loud_reading_from_elsewhere_does_not_take_the_answer_there(method, growth):
    model, west = calibrated(SURVEY, method).model, [entry for entry in LATER if entry.x < 24]
    intruded = [hearing_also(entry, ap11=-45.0) for entry in west]
    assert errors(model, intruded).mean() < growth * errors(model, west).mean()


def test_access_points_that_change_places_are_drift_in_reports_and_in_locates(first):
    assert reasons(first, LATER, LATER) == []
    after = swapped((0, 9), (3, 10), (13, 20), (14, 23)).reports(100, seed=1)
    assert [reason.split(" of ")[1] for reason in reasons(first, after, after)] == [
        "new reports, a loud transmitter belongs elsewhere",
        "locates, a loud transmitter belongs elsewhere",
    ]


def test_located_reports_show_a_swap_that_carries_the_answers_with_it(first):
    after = swapped((0, 11), (1, 10), (2, 9), (3, 8)).reports(200, seed=1)
    assert any("belongs elsewhere" in reason for reason in reasons(first, after))


def test_a_few_contradicted_scans_are_no_drift(first):
    odd = [hearing_also(entry, ap11=-45.0) for entry in LATER if entry.x < 12][:5]
    assert reasons(first, locates=odd + LATER[:10]) == []


def test_random_bluetooth_addresses_in_a_locate_change_nothing(first):
    crowded = with_passers_by(LATER, seed=1)
    assert answers(first.model, crowded) == answers(first.model, LATER)
    assert reasons(first, crowded, crowded) == []


@pytest.mark.parametrize("lasting", [1, 15])
def test_random_bluetooth_addresses_in_the_survey_are_not_missed_later(first, lasting):
    result, crowded = matched(with_passers_by(SURVEY, seed=0, lasting=lasting)), with_passers_by(LATER, seed=1)
    assert errors(result.model, crowded).mean() < 1.05 * errors(first.model, LATER).mean()
    assert usual_radius_m(result.model, crowded) == pytest.approx(usual_radius_m(first.model, LATER), rel=0.2)
    assert reasons(result, crowded, crowded) == []


def test_beacons_that_were_all_replaced_are_still_drift():
    def beacons(entries, prefix=""):
        return [
            e._replace(observation=Observation(ble={prefix + name: dbm for name, dbm in e.observation.wifi.items()}))
            for e in entries
        ]

    assert "unknown transmitters" in reasons(matched(beacons(SURVEY)), locates=beacons(LATER, "new-"))[0]


@pytest.mark.parametrize("moved_m", [0, 5])
def test_twins_from_unlabelled_scans_widen_the_radius_as_far_as_they_are_wrong(first, moved_m):
    rng, names = np.random.default_rng(0), [name for name in VENUE.hung if int(name[2:]) % 4]
    shifts = zip(names, rng.normal(0, moved_m, (len(names), 2)), strict=True)
    rehung = {name: (*(VENUE.hung[name][:2] + shift), VENUE.hung[name][2]) for name, shift in shifts}
    venue = VENUE.changed(**rehung).renamed(names)
    crowd = [entry for n in range(3) for entry in venue.reports(120, day=100, seed=n, key=f"key-{n}", period=1)]
    model = matched(SURVEY + unlabelled(crowd), first.model).model
    assert 0.6 < inside_radius(model, venue.reports(200, seed=7)) < 0.85


@pytest.mark.parametrize(("count", "east_m"), [(20, 8), (150, 48)])
def test_a_hotspot_that_its_owner_carries_does_not_hold_them_where_they_reported(first, count, east_m):
    rng = np.random.default_rng(0)

    def carried(entries):
        return [hearing_also(entry, hotspot=rng.normal(-42, 4)) for entry in entries]

    own = carried(VENUE.reports(count, day=5, east_m=east_m, device="owner", period=1))
    model = matched(SURVEY + own, first.model).model
    assert ("wifi", "hotspot") not in model.transmitters
    assert inside_radius(model, carried(LATER)) > 0.6


def test_the_held_out_error_of_a_table_without_times_is_not_that_of_repeated_scans():
    """A phone that is asked at every step answers with its last scan three times in four."""
    rng, table = np.random.default_rng(0), []
    for floor, y, step in np.ndindex(2, 5, 48):
        place = step + 0.5, 1 + 3.5 * y, floor
        table.append(Entry(table[-1].observation if step % 4 else VENUE.scan(*place, rng), len(table) / 1e3, *place))
    result = matched(table, cell_size_m=1.0)
    assert result.record.held_out.mean_m > 0.85 * errors(result.model, LATER).mean()
