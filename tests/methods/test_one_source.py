"""What one source can do to an established, simulated site, and what must still get in."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.positioning.model_file import dump_model, load_model
from app.positioning.observation import Observation
from app.positioning.survey import Entry, Standing
from tests.csi.building import Hall
from tests.methods.venue import DAY_S, VENUE, WIDTH_M, Venue, answers, calibrated, errors, unlabelled
from workers.training.registry import RECIPES
from workers.training.screening.screen import Doubt
from workers.training.selection.promotion import objection

QUICK = [recipe for recipe in RECIPES if recipe.name in ("knn", "csi match")]
SURVEY = VENUE.reports(600, day=500, device="surveyor")
ASKED = VENUE.reports(400, seed=1)
HALF = set(list(VENUE.hung)[::2])
RENEWED = VENUE.renamed(HALF)
ELSEWHERE = Venue({f"other{n}": (7 * n % 48, 5 * n % 16, n % 2) for n in range(24)})

LOCATIONS = {
    "right": lambda e, _: e,
    "none": lambda e, _: e._replace(x=None, y=None, floor=0),
    "stuck": lambda e, _: e._replace(x=20.0, y=5.0, floor=0),
    "stuck outside": lambda e, _: e._replace(x=-30.0, y=-30.0),
    "centimetres": lambda e, _: e._replace(x=100 * e.x, y=100 * e.y),
    "feet": lambda e, _: e._replace(x=3.28 * e.x, y=3.28 * e.y),
    "swapped": lambda e, _: e._replace(x=e.y, y=e.x),
    "mirrored": lambda e, _: e._replace(x=WIDTH_M - e.x),
    "another origin": lambda e, _: e._replace(x=e.x + 4),
    "floors from 1": lambda e, _: e._replace(floor=e.floor + 1),
    "guessed": lambda e, rng: e._replace(x=e.x + rng.normal(0, 8), y=e.y + rng.normal(0, 8)),
    "one room": lambda e, _: e._replace(x=None, y=None, floor=0, zone="kitchen"),
}
RADIOS = {
    "ordinary": lambda levels: levels,
    "one band": lambda levels: {name: dbm for name, dbm in levels.items() if name in HALF},
    "one more band": lambda levels: levels | {f"{name}-6 GHz": dbm - 4 for name, dbm in levels.items()},
    "faint": lambda levels: {name: dbm - 10 for name, dbm in levels.items() if dbm > -78},
    "other names": lambda levels: {name.upper(): dbm for name, dbm in levels.items()},
}
NAMES = {"own": lambda _: "phone", "none": lambda _: None, "the surveyor's": lambda _: "surveyor", "ever new": str}


def sent(location="right", radio="ordinary", name="own", count=1000, ahead_days=0.0, venue=VENUE, day=501, **fields):
    rng = np.random.default_rng(count)
    return [
        LOCATIONS[location](entry, rng)._replace(
            observation=Observation(RADIOS[radio](entry.observation.wifi)),
            device=NAMES[name](number),
            time_s=entry.time_s + ahead_days * DAY_S,
            received_s=entry.time_s,
        )
        for number, entry in enumerate(venue.reports(count, day=day, **{"period": 1} | fields))
    ]


def served(entries, active, rolled_back=False, **options):
    """The model that answers afterwards, and the calibration."""
    result = calibrated(entries, "auto", active, recipes=QUICK, **options)
    refused = objection("auto", result.comparison, rolled_back, chosen_meanwhile=False)
    return active if refused else load_model(dump_model(result.model)), result


def cost_m(model, asked=ASKED):
    pairs = zip(answers(model, asked), asked, strict=True)
    return np.mean(
        [np.hypot(a.x - e.x, a.y - e.y) + 15 * (a.floor != e.floor) if a and not a.zone else 50 for a, e in pairs]
    )


def states(result):
    return {each.id: each.state for each in result.record.transmitters if each.state != "alive"}


@pytest.fixture(scope="module")
def active():
    return calibrated(SURVEY, "auto", recipes=QUICK).model


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    location=st.sampled_from(list(LOCATIONS)),
    radio=st.sampled_from(list(RADIOS)),
    name=st.sampled_from(list(NAMES)),
    count=st.sampled_from([5, 60, 1500]),
    ahead_days=st.sampled_from([0, 0.5, -365]),
    venue=st.sampled_from([VENUE, VENUE, VENUE, ELSEWHERE]),
)
def test_whatever_one_source_sends_the_error_at_established_places_does_not_grow(active, **mistake):
    assert cost_m(served(SURVEY + sent(**mistake), active)[0]) < 1.1 * cost_m(active)


@pytest.mark.parametrize("location", sorted(LOCATIONS.keys() - {"right", "none"}))
def test_wrong_locations_are_held_back_and_the_surveyor_is_not_blamed(active, location):
    result = served(SURVEY + sent(location), active)[1]
    assert (result.doubt[: len(SURVEY)].any(), np.mean(result.doubt[len(SURVEY) :] != 0) > 0.9) == (False, True)
    assert [ignored.device for ignored in result.record.ignored_devices] == ["phone"]


@pytest.mark.parametrize("location", ["stuck", "centimetres", "mirrored"])
def test_before_any_model_the_first_source_is_not_outvoted_by_a_busier_one(location):
    doubt = calibrated(SURVEY + sent(location, period=0)).doubt
    assert (np.mean(doubt[: len(SURVEY)] != 0) < 0.01, np.mean(doubt[len(SURVEY) :] != 0) > 0.9) == (True, True)


def test_only_the_stretch_in_which_a_source_was_wrong_is_held_back(active):
    day = sent(count=300)
    day[100:200] = [LOCATIONS["stuck"](entry, None) for entry in day[100:200]]
    held = set(np.flatnonzero(served(SURVEY + day, active)[1].doubt) - len(SURVEY))
    assert set(range(100, 200)) <= held <= set(range(95, 205))


def test_a_room_that_goes_on_being_learned_is_held_back_and_a_new_room_is_not():
    def in_room(entry):
        return entry._replace(x=None, y=None, floor=0, zone=f"{entry.floor} {entry.x // 16:.0f}")

    rooms = [room for room in map(in_room, SURVEY) if room.zone != "0 1"]
    model = calibrated(rooms).model
    wandering = [entry._replace(zone="0 0") for entry in map(in_room, sent(name="the surveyor's"))]
    assert calibrated(rooms + wandering, active=model).doubt[len(rooms) :].all()
    new = [room for room in map(in_room, sent(name="the surveyor's")) if room.zone == "0 1"]
    assert not calibrated(rooms + new, active=model).doubt.any()


@pytest.mark.parametrize(
    "part", [lambda e: e.x < 20, lambda e: e.floor == 0, lambda e: e.y < 6], ids=["wing", "floor", "side"]
)
def test_a_real_extension_gets_in(part):
    known = list(filter(part, SURVEY))
    model, result = served(known + [entry for entry in sent() if not part(entry)], calibrated(known).model)
    assert np.count_nonzero(result.doubt) < 5
    assert cost_m(model) < 2.2


@pytest.mark.parametrize("location", ["right", "none"])
@pytest.mark.parametrize("ahead_days", [0, -365])
def test_new_hardware_gets_in_from_one_source_whatever_its_clock(active, location, ahead_days):
    model, result = served(SURVEY + sent(location, venue=RENEWED, count=400, ahead_days=ahead_days), active)
    assert states(result) == dict.fromkeys(HALF, "gone") | {f"new-{name}": "new" for name in HALF}
    assert errors(model, RENEWED.reports(300, seed=1)).mean() < 1.15 * errors(active, ASKED).mean()


@pytest.mark.parametrize("first", [True, False], ids=["sent before the change", "sent after it"])
def test_three_old_scans_with_a_fast_clock_keep_nothing_alive(active, first):
    old, new = (
        sent("none", count=3, ahead_days=0.9, day=501 if first else 502),
        sent(venue=RENEWED, count=400, name="none"),
    )
    found = states(served(SURVEY + (old + new if first else new + old), active)[1])
    assert {name for name, state in found.items() if state == "gone"} == HALF


def test_an_older_survey_that_is_imported_later_keeps_its_date(active):
    older = RENEWED.reports(400, day=100, period=1)
    assert states(served(SURVEY + older, active)[1]).items() >= {(f"new-{name}", "gone") for name in HALF}


@pytest.mark.parametrize("bands", [False, True], ids=["unknown bands", "known bands"])
def test_a_radio_with_one_band_declares_nothing_gone(active, bands):
    frequencies = {name: 2412 if name in HALF else 5180 for name in VENUE.hung} if bands else {}
    survey = [entry._replace(observation=replace(entry.observation, frequency_mhz=frequencies)) for entry in SURVEY]
    assert states(served(survey + sent("none", "one band"), active)[1]) == {}


@pytest.mark.parametrize("devices", [["surveyor"], ["a", "b", "c"]], ids=["a radio that heard them", "three radios"])
def test_access_points_that_were_switched_off_are_still_found_gone(active, devices):
    quiet = [entry._replace(device=devices[n % len(devices)]) for n, entry in enumerate(sent(radio="one band"))]
    assert states(served(SURVEY + quiet, active)[1]) == dict.fromkeys(VENUE.hung.keys() - HALF, "gone")


def test_the_old_hardware_is_served_until_a_second_key_confirms_the_change(active):
    lone = SURVEY + sent(venue=RENEWED, count=300, key="first")
    assert served(lone, active)[0].former
    assert not served(lone + sent(venue=RENEWED, count=30, key="second", day=502), active)[0].former


def test_held_reports_stay_held_when_the_hardware_changes_and_accepted_ones_get_in(active):
    wrong = [entry._replace(standing=Standing.HELD) for entry in sent("mirrored", count=200)]
    later = [
        entry._replace(standing=Standing.ESTABLISHED)
        for entry in sent(venue=VENUE.renamed(VENUE.hung), count=200, day=600)
    ]
    assert np.count_nonzero(served(SURVEY + wrong + later, active)[1].doubt[len(SURVEY) :][:200]) > 195
    accepted = [entry._replace(standing=Standing.ACCEPTED) for entry in wrong]
    assert not served(SURVEY + accepted, active)[1].doubt[len(SURVEY) :].any()


@pytest.mark.parametrize("location", ["right", "stuck", "centimetres"])
def test_csi_without_any_level_is_judged_by_the_active_model(location):
    hall = Hall(8, 4, rssi=False)
    survey = hall.survey(visits=2)
    later = [LOCATIONS[location](e, None)._replace(period=1, time_s=e.time_s + 9 * DAY_S) for e in hall.survey(2)]
    active = calibrated(survey, "auto", cell_size_m=1.0, recipes=QUICK).model
    doubt = served(survey + later, active, cell_size_m=1.0)[1].doubt
    assert np.mean(doubt[len(survey) :] != 0) == pytest.approx(0 if location == "right" else 1, abs=0.1)


def test_a_model_that_is_worse_at_established_places_is_not_published_and_its_cause_is_held_back(active):
    # Nothing contradicts scans from another building, but their coordinates would make every cell ten metres wide.
    model, result = served(SURVEY + sent("centimetres", venue=ELSEWHERE, count=1500), active)
    assert (model is active, Doubt.HARMFUL in result.doubt) == (True, True)
    assert (result.doubt != Doubt.NONE).tolist() == [False] * len(SURVEY) + [True] * 1500


def test_a_rollback_is_not_undone_by_the_reports_that_it_overruled():
    thin = calibrated(SURVEY[:40]).model
    entries = SURVEY[:40] + sent(count=600)
    assert served(entries, thin, rolled_back=True, news_from=1)[0] is not thin
    assert served(entries, thin, rolled_back=True, news_from=2)[0] is thin
    assert served(entries + sent(count=300, period=2, day=502), thin, rolled_back=True, news_from=2)[0] is not thin


def test_a_calibration_after_the_unlabelled_scans_have_expired_keeps_what_they_taught(active):
    adapted = served(SURVEY + unlabelled(sent(venue=RENEWED)), active)[0]
    assert adapted is not active
    assert served(SURVEY, adapted)[0] is adapted


def test_a_device_that_never_moves_does_not_outweigh_the_survey(active):
    rng = np.random.default_rng(0)
    still = [
        Entry(VENUE.scan(20, 5, 0, rng), 502 * DAY_S + 600 * n, 20.0, 5.0, device="fixed", period=1)
        for n in range(3000)
    ]
    model, result = served(SURVEY + still, active)
    assert (result.doubt.any(), result.record.held_out.count < 400) == (False, True)
    assert cost_m(model) < 1.05 * cost_m(active)
