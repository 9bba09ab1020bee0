import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.survey import Survey
from tests.methods.venue import (
    CELL_M,
    VENUE,
    Venue,
    as_beacons,
    as_loudest_only,
    as_one_link,
    calibrated,
    errors,
    hearing_also,
    unlabelled,
)
from workers.training.prepare.preparation import prepare

SURVEY = VENUE.reports(800)
HALF = set(list(VENUE.hung)[::2])


def changes(entries):
    listed = prepare(Survey.of(entries), Geometry(CELL_M), None).transmitters
    return {each.id: (each.state, each.twin) for each in listed if each.state != "alive"}


def succession(names):
    return dict.fromkeys(names, ("gone", None)) | {f"new-{name}": ("new", name) for name in names}


def test_an_unchanged_site_has_only_live_transmitters():
    assert changes(SURVEY + VENUE.reports(300, day=200)) == {}


def test_the_order_of_a_file_without_times_is_no_history():
    rows = SURVEY + VENUE.renamed({"ap0"}).reports(400, seed=1)
    file = [entry._replace(time_s=number / 1_000) for number, entry in enumerate(rows)]
    assert changes(file) == {}
    assert changes(file + VENUE.renamed({"ap0"}).reports(300, day=1, period=1))["ap0"] == ("gone", None)


def test_a_replaced_access_point_is_matched_to_its_twin():
    assert changes(SURVEY + VENUE.renamed(HALF).reports(150, day=200)) == succession(HALF)


def test_twins_are_found_without_any_label():
    third = set(list(VENUE.hung)[::3])
    assert changes(SURVEY + unlabelled(VENUE.renamed(third).reports(400, day=200))) == succession(third)


def test_two_that_change_places_take_over_each_others_maps_without_any_label():
    swapped = VENUE.changed(ap0=VENUE.hung["ap9"], ap9=VENUE.hung["ap0"])
    crowd = [entry for n in range(3) for entry in swapped.reports(120, day=200, seed=n, device=f"phone-{n}", period=1)]
    assert changes(SURVEY + unlabelled(crowd)) == {"ap0": ("moved", "ap9"), "ap9": ("moved", "ap0")}


def test_twins_are_found_when_no_address_survives():
    assert changes(SURVEY + VENUE.renamed(VENUE.hung).reports(150, day=200)) == succession(VENUE.hung)


def test_the_first_survey_still_serves_after_two_generations_of_hardware():
    second = VENUE.renamed(VENUE.hung)
    third = second.renamed(second.hung)
    model = calibrated(SURVEY + second.reports(120, day=200) + third.reports(120, day=400)).model
    fresh = errors(calibrated(SURVEY).model, VENUE.reports(300, seed=1)).mean()
    assert errors(model, third.reports(300, seed=1)).mean() < 1.1 * fresh


def test_hardware_that_hangs_elsewhere_is_learned_from_the_new_reports():
    rng = np.random.default_rng(0)
    rewired = Venue({f"other{n}": (rng.uniform(0, 48), rng.uniform(4, 12), n % 2) for n in range(24)})
    later, asked = rewired.reports(200, day=200), rewired.reports(300, seed=1)
    assert errors(calibrated(SURVEY + later).model, asked).mean() < 1.2 * errors(calibrated(later).model, asked).mean()


def test_a_quiet_weekend_kills_nobody():
    assert changes(SURVEY + VENUE.reports(3, day=300)) == {}


@pytest.mark.parametrize("label", [list, unlabelled])
def test_reports_from_one_wing_say_nothing_about_the_other(label):
    assert changes(SURVEY + label(VENUE.reports(1000, day=300, east_m=8))) == {}


@pytest.mark.parametrize("other_radio", [as_beacons, as_one_link, as_loudest_only])
def test_reports_from_another_kind_of_radio_are_not_silence(other_radio):
    assert changes(SURVEY + other_radio(VENUE.reports(600, day=100))) == {}


def test_a_phone_that_lies_still_for_hours_kills_nobody_around_it():
    rng = np.random.default_rng(0)
    resting = VENUE.reports(1, day=300)[0]
    shielded = VENUE.changed(ap2=None, ap3=None)
    stay = [
        resting._replace(observation=shielded.scan(24, 8, 0, rng), x=24, y=8, floor=0, time_s=resting.time_s + n)
        for n in range(500)
    ]
    assert changes(SURVEY + stay) == {}


def test_an_access_point_in_a_newly_surveyed_wing_is_used():
    later = [entry for entry in VENUE.reports(400, day=100) if entry.x > 16]
    model = calibrated(VENUE.reports(300, east_m=16) + later).model
    assert model.transmitters == {("wifi", name) for name in VENUE.hung}


def test_a_moved_access_point_is_noticed_and_its_old_readings_are_dropped():
    moved = VENUE.changed(ap0=(42, 8, 0))
    entries = SURVEY + moved.reports(300, day=100) + moved.reports(100, day=200)
    assert {name: state for name, (state, _) in changes(entries).items()} == {"ap0": "moved"}
    survey = prepare(Survey.of(entries), Geometry(CELL_M), None).dataset.survey
    loud = survey.levels[:, [survey.transmitters.index(("wifi", "ap0"))]].toarray()[:, 0]
    assert survey.places[(loud < 0) & (loud > -65), 0].min() > 24


def test_a_surveyors_own_hotspot_is_ignored():
    rng = np.random.default_rng(0)
    carried = [hearing_also(entry, hotspot=rng.normal(-45, 4)) for entry in SURVEY]
    result = calibrated(carried)
    assert changes(carried) == {"hotspot": ("travelling", None)}
    assert result.model.transmitters == {("wifi", name) for name in VENUE.hung}


def test_a_hotspot_that_rests_in_a_new_place_each_day_is_ignored():
    entries = list(SURVEY)
    for day, x in enumerate((4, 40, 22, 8, 44, 30), start=1):
        rng = np.random.default_rng(day)
        for entry in VENUE.reports(150, day=day):
            distance = np.hypot(entry.x - x, entry.y - 8)
            near = distance < 7 and entry.floor == day % 2
            entries.append(hearing_also(entry, hotspot=-42 - 2 * distance + rng.normal(0, 3)) if near else entry)
    assert changes(entries) == {"hotspot": ("travelling", None)}
