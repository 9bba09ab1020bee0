"""`match`, and scans from beyond the survey, in a simulated venue."""

import numpy as np
import pytest

from app.positioning.model_file import dump_model, load_model
from app.positioning.observation import Observation
from tests.methods.venue import VENUE, answers, calibrated, errors
from workers.training.registry import RECIPES

MATCH = [recipe for recipe in RECIPES if recipe.name == "match"]
SURVEY, LATER = VENUE.reports(300), VENUE.reports(200, seed=1)


def matched(entries):
    return calibrated(entries, "auto", recipes=MATCH).model


@pytest.fixture(scope="module")
def model():
    return matched(SURVEY)


def east_of(x_m, entries):
    return [entry for entry in entries if entry.x > x_m]


def test_it_beats_nearest_neighbours_and_its_radius_holds_most_errors(model):
    own = errors(model, LATER)
    assert own.mean() < 0.9 * errors(calibrated(SURVEY).model, LATER).mean()
    assert 0.55 < np.mean(own <= [answer.accuracy_m for answer in answers(model, LATER)]) < 0.9


@pytest.mark.parametrize("gain_db", [-6, 6])
def test_another_phones_gain_costs_little(model, gain_db):
    other = VENUE.reports(200, seed=1, gain_db=gain_db)
    assert errors(model, other).mean() < 1.25 * errors(model, LATER).mean()
    assert max(answer.accuracy_m for answer in answers(model, other)) < 20


def test_a_scan_gets_the_same_answer_alone_in_a_batch_and_from_the_stored_model(model):
    stored = load_model(dump_model(model))
    for entry, together in zip(LATER[:40], answers(model, LATER[:40]), strict=True):
        (alone,) = answers(stored, [entry])
        assert (alone.x, alone.y, alone.floor) == pytest.approx((together.x, together.y, together.floor), abs=0.01)


@pytest.mark.parametrize("learn", [matched, lambda entries: calibrated(entries, "knn").model])
def test_a_radio_without_wifi_is_not_drawn_to_where_wifi_is_faint(learn):
    def with_beacons(entry, wifi):
        levels = entry.observation.wifi
        beacons = {name: dbm for name, dbm in levels.items() if int(name[2:]) % 3 == 0}
        others = {name: dbm for name, dbm in levels.items() if name not in beacons and wifi}
        return entry._replace(observation=Observation(others, ble=beacons))

    tags = [with_beacons(entry, wifi=False) for entry in LATER]
    mixed, own = (learn([with_beacons(entry, wifi) for entry in SURVEY]) for wifi in (True, False))
    assert errors(mixed, tags).mean() < 1.15 * errors(own, tags).mean()


def test_it_leads_a_first_survey():
    record = calibrated(SURVEY, "auto").record
    assert next(each.weight for each in record.candidates if each.name == "match") >= 0.7


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_a_scan_from_beyond_the_survey_gets_a_radius_that_holds_it(method):
    half = calibrated(VENUE.reports(200, east_m=20), method).model
    beyond, within = east_of(32, LATER), [entry for entry in LATER if entry.x < 20]
    assert np.mean(errors(half, beyond) <= [answer.accuracy_m for answer in answers(half, beyond)]) > 0.9
    assert max(answer.accuracy_m for answer in answers(half, within)) < 15


def test_a_site_of_named_rooms_says_none_of_these():
    def named(entry):
        return entry._replace(x=None, y=None, floor=0, zone=f"room {entry.floor}.{entry.x // 10:.0f}")

    rooms = matched([named(entry) for entry in VENUE.reports(200, east_m=20)])
    within, beyond = [entry for entry in LATER if entry.x < 20], east_of(32, LATER)
    right = [answer.zone == named(entry).zone for entry, answer in zip(within, answers(rooms, within), strict=True)]
    assert np.mean(right) > 0.85
    refused = [entry for entry, answer in zip(beyond, answers(rooms, beyond), strict=True) if answer is None]
    assert len(refused) > 0.9 * len(beyond)
    assert "none of the surveyed places" in rooms.explain_miss([refused[0].observation])
