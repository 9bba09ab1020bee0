import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.survey import Entry, Survey
from tests.methods.venue import (
    CELL_M,
    DAY_S,
    VENUE,
    Venue,
    as_beacons,
    as_loudest_only,
    as_one_link,
    calibrated,
    errors,
)
from workers.training.prepare.preparation import prepare
from workers.training.prepare.weights import report_weights

SURVEY = VENUE.reports(600)
ASKED = VENUE.reports(300, seed=1)


def prepared(entries):
    return prepare(Survey.of(entries), Geometry(CELL_M), None)


def distrusted(entries):
    result = prepared(entries)
    return set(np.flatnonzero(result.doubt | result.vague).tolist())


def crowd(claim):
    """Ten phones, of which the first two say `claim(entry, another entry)`."""
    entries, others = VENUE.reports(500, day=5, accuracy_m=1.5), VENUE.reports(500, seed=2)
    return [
        (claim(entry, other) if number % 10 < 2 else entry)._replace(device=f"phone-{number % 10}")
        for number, (entry, other) in enumerate(zip(entries, others, strict=True))
    ]


def test_an_honest_crowd_is_trusted():
    assert distrusted(SURVEY + crowd(lambda entry, _: entry)) == set()


@pytest.mark.parametrize(
    "claim",
    [
        lambda entry, other: entry._replace(x=other.x, y=other.y, floor=other.floor),
        lambda entry, _: entry._replace(x=5.0, y=5.0, floor=0),
        lambda entry, _: entry._replace(x=48 - entry.x),
        lambda entry, _: entry._replace(floor=1 - entry.floor),
    ],
    ids=["anywhere", "always at the desk", "mirrored", "other floor"],
)
@pytest.mark.parametrize("survey", [SURVEY, []], ids=["surveyed", "crowd only"])
def test_devices_that_lie_are_left_out_and_named(claim, survey):
    result = calibrated(survey + crowd(claim))
    assert {ignored.device for ignored in result.record.ignored_devices} == {"phone-0", "phone-1"}
    assert np.count_nonzero(~result.trusted) == 100


def test_a_phone_with_another_gain_is_no_liar():
    assert distrusted(SURVEY + VENUE.reports(100, day=1, gain_db=-8, device="faint")) == set()


@pytest.mark.parametrize("other_radio", [as_beacons, as_one_link, as_loudest_only])
def test_a_device_with_another_kind_of_radio_is_no_liar(other_radio):
    assert distrusted(SURVEY + other_radio(VENUE.reports(200, day=1, device="board"))) == set()


@pytest.mark.parametrize("seed", range(3))
def test_a_sparse_survey_of_a_large_hall_is_trusted(seed):
    rng = np.random.default_rng(seed)
    hall = Venue({f"ap{number}": (rng.uniform(0, 400), rng.uniform(0, 100), 0) for number in range(12)})
    points = [(x, y) for x in range(0, 401, 50) for y in (0, 50, 100) for _ in range(3)]
    entries = [Entry(hall.scan(x, y, 0, rng, gain_db=25), 600 * (n // 3) + n, x, y) for n, (x, y) in enumerate(points)]
    assert distrusted(entries) == set()


def test_a_device_that_maps_a_new_wing_or_floor_is_no_liar():
    wing = [entry for entry in VENUE.reports(300, day=1, device="pioneer") if entry.x > 24 or entry.floor]
    ground = [entry for entry in VENUE.reports(700, east_m=24) if not entry.floor]
    assert distrusted(ground + wing) == set()


def test_the_first_few_reports_from_another_floor_are_kept():
    upstairs = [entry for entry in VENUE.reports(12, day=1) if entry.floor]
    assert distrusted([entry for entry in SURVEY if not entry.floor] + upstairs) == set()


@pytest.mark.parametrize(
    "slip",
    [lambda e: e._replace(floor=7), lambda e: e._replace(floor=1 - e.floor), lambda e: e._replace(x=e.x + 500)],
    ids=["no such floor", "the other floor", "500 m away"],
)
@pytest.mark.parametrize("count", [1, 12])
def test_slips_in_a_first_survey_are_left_out(slip, count):
    assert distrusted([*map(slip, SURVEY[:count]), *SURVEY[count:]]) == set(range(count))


def test_a_batch_with_the_wrong_origin_is_left_out_but_a_second_building_is_not():
    shifted = [entry._replace(x=entry.x + 500) for entry in VENUE.reports(200, day=1)]
    annex = [entry._replace(y=entry.y + 500) for entry in VENUE.renamed(VENUE.hung).reports(200, day=2)]
    assert distrusted(shifted + SURVEY + annex) == set(range(200))


def test_a_far_point_gets_no_cell_even_in_a_small_survey():
    entries = VENUE.reports(30, east_m=12)
    assert calibrated([entries[0]._replace(y=-500.0), *entries[1:]]).model.cells.places[:, 1].min() > -5


def scattered(off_m, accuracy_m):
    rng, entries = np.random.default_rng(0), VENUE.reports(3000, day=300, accuracy_m=accuracy_m)
    return [entry._replace(x=entry.x + rng.normal(0, off_m), y=entry.y + rng.normal(0, off_m)) for entry in entries]


def test_outdoor_grade_fixes_do_not_spoil_a_survey():
    fixes = scattered(15, accuracy_m=20)
    assert (
        errors(calibrated(SURVEY + fixes).model, ASKED).mean() < 1.03 * errors(calibrated(SURVEY).model, ASKED).mean()
    )


@pytest.mark.parametrize("off_m", [15, 40])
def test_fixes_that_are_further_off_than_they_claim_are_known_by_what_they_hear(off_m):
    left_out = distrusted(SURVEY + scattered(off_m, accuracy_m=8))
    assert min(left_out) >= len(SURVEY)
    assert len(left_out) > 2990


@pytest.mark.parametrize("accuracy_m", [None, 40])
def test_loose_locations_do_not_make_access_points_travel(accuracy_m):
    assert "travelling" not in {each.state for each in prepared(scattered(40, accuracy_m)).transmitters}


def test_vague_fixes_are_used_where_there_is_nothing_better():
    assert distrusted(VENUE.reports(200, accuracy_m=20)) == set()


def test_old_and_vague_reports_weigh_less():
    now = SURVEY[0]._replace(time_s=1000 * DAY_S)
    weights = report_weights(Survey.of([now, now, now._replace(time_s=910 * DAY_S), now._replace(accuracy_m=3.0)]))
    assert weights.tolist() == [1, 1, 0.5, 0.5]
