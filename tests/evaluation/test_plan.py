"""A replay never tests on what a model has seen, or on a near copy of it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.positioning.observation import Observation
from app.positioning.survey import Entry, Survey
from hereabouts.errors import InvalidInputError
from workers.training.evaluation.plan import DAY_S, MAX_QUESTIONS, make_plan

PLACES = [(x, y) for x in range(0, 40, 3) for y in (0, 3)]


def scans(day, places=PLACES, each=4, start_s=9 * 3600):
    """`each` scans in a row at every place, in the order given."""
    rng = np.random.default_rng(day * DAY_S + start_s)
    return [
        Entry(
            Observation({f"ap{n}": dbm for n, dbm in enumerate(rng.integers(-90, -40, 10).tolist())}),
            day * DAY_S + start_s + 60 * number + second,
            **({"zone": place} if isinstance(place, str) else {"x": place[0], "y": place[1]}),
        )
        for number, place in enumerate(places)
        for second in range(each)
    ]


def asked_of(plan):
    return np.concatenate([step.asked for step in plan.steps])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.sets(st.integers(0, 700), min_size=2, max_size=12), st.integers(1, 8), st.randoms())
def test_each_step_learns_only_from_before_its_questions(days, steps, rng):
    entries = [entry for day in days for entry in scans(day, each=2)]
    rng.shuffle(entries)
    survey = Survey.of(entries)

    plan = make_plan(survey, 1.2, steps)

    assert plan.forward
    assert len(plan.steps) == min(steps, len(days) - 1)
    assert all(survey.time_s[step.learned].max() < survey.time_s[step.asked].min() for step in plan.steps)
    assert len(set(asked_of(plan))) == len(asked_of(plan))


def test_a_stop_across_midnight_is_not_asked():
    straddling = scans(0, [(20, 1.5)], each=20, start_s=DAY_S - 10)
    survey = Survey.of(scans(0) + straddling + scans(1))

    assert survey.time_s[asked_of(make_plan(survey, 1.2, 5))].min() == DAY_S + 9 * 3600


def test_a_scan_that_is_sent_again_under_a_later_time_is_not_asked():
    first, later = scans(0), scans(30)
    copies = [entry._replace(time_s=entry.time_s + 31 * DAY_S) for entry in first[:20]]

    assert asked_of(make_plan(Survey.of(first + later + copies), 1.2, 5)).max() < len(first + later)


def test_a_wing_that_was_not_surveyed_yet_is_not_asked():
    survey = Survey.of(scans(0) + scans(30, [*PLACES, (200, 0), (203, 0)]))

    assert survey.places[asked_of(make_plan(survey, 1.2, 5)), 0].max() < 40


def test_two_laps_of_one_afternoon_are_replayed_in_time():
    rooms = ["hall", "kitchen", "study"]
    survey = Survey.of(scans(0, rooms) + scans(0, rooms, start_s=11 * 3600))

    plan = make_plan(survey, 1.2, 1)

    assert plan.forward
    assert asked_of(plan).tolist() == list(range(12, 24))


def test_a_survey_under_way_is_not_replayed_though_its_next_place_is_always_near():
    assert not make_plan(Survey.of(scans(0, PLACES[:12])), 1.2, 5).forward


def test_a_handful_of_later_reports_is_not_the_whole_test():
    assert not make_plan(Survey.of(scans(0) + scans(30, PLACES[:2])), 1.2, 5).forward


@pytest.mark.parametrize("timed", [True, False])
def test_a_single_pass_is_split_into_whole_places(timed):
    places = [(x, y) for x in range(0, 120, 3) for y in (0, 3)]
    survey = Survey.of(entry if timed else entry._replace(time_s=0) for entry in scans(0, places))

    plan = make_plan(survey, 1.2, 5)

    assert not plan.forward
    assert len(asked_of(plan)) > 0.9 * len(survey)
    for learned, asked in plan.steps:
        assert not set(map(tuple, survey.places[learned])) & set(map(tuple, survey.places[asked]))


def test_the_questions_of_a_step_are_bounded():
    plan = make_plan(Survey.of(scans(0) + scans(1, PLACES * 20)), 1.2, 1)

    assert len(plan.steps[0].asked) == MAX_QUESTIONS


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (scans(0, ["hall", "kitchen", "study"]), "visit these again"),
        (scans(0, [(1, 1)]) + scans(9, [(1, 1)]), "survey more places"),
        ([entry._replace(x=None, y=None) for entry in scans(0)], "no report says where"),
    ],
)
def test_a_history_with_no_fair_question_says_why(entries, cause):
    with pytest.raises(InvalidInputError, match=cause):
        make_plan(Survey.of(entries), 1.2, 5)
