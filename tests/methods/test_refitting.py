from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as with_fields

from app.positioning.geometry import Geometry
from app.positioning.model_file import dump_model
from app.positioning.observation import Observation
from app.positioning.survey import Standing, Survey
from tests.methods.venue import CELL_M, VENUE, as_beacons, as_one_link, calibrated, errors, matched, unlabelled
from workers.training.methods import matching
from workers.training.methods.mkmmd import network as mkmmd
from workers.training.prepare.coarse_map import CoarseRadioMap
from workers.training.prepare.preparation import prepare
from workers.training.registry import RECIPES
from workers.training.screening import peers
from workers.training.screening.screen import Doubt

SURVEY = VENUE.reports(1000)
ASKED = VENUE.reports(300, seed=1)


def later(count, period=1, venue=VENUE, **options):
    return venue.reports(count, day=period, period=period, **options)


def after(first, entries):
    return matched(entries, first.model, earlier=first.record)


@pytest.fixture(scope="module")
def first():
    return matched(SURVEY)


def test_a_few_more_reports_are_learned_without_trying_anything(first):
    entries = SURVEY + later(10)
    fits = []
    [recipe] = [each for each in RECIPES if each.name == "match"]
    counted = replace(recipe, fit=lambda *given: fits.append(given) or matching.fit(*given))
    result = calibrated(entries, "auto", first.model, recipes=[counted], earlier=first.record)
    assert result.record.refitted
    assert len(fits) == 1
    assert result.record.held_out == first.record.held_out
    selected = matched(entries, first.model).model
    assert dump_model(result.model) == dump_model(replace(selected, radius=first.model.radius))


def test_small_additions_add_up_to_a_full_selection(first):
    result, entries, refitted = first, SURVEY, []
    for period in range(1, 5):
        entries = entries + later(20, period)
        result = after(result, entries)
        refitted.append(result.record.refitted)
    assert refitted == [True, True, False, True]


@pytest.mark.parametrize(
    "entries",
    [
        SURVEY,
        SURVEY + later(100),
        SURVEY + unlabelled(later(100)),
        SURVEY[100:] + later(10),
        SURVEY + VENUE.reports(30, day=700, period=1),
        SURVEY + later(48, venue=VENUE.renamed({"ap4"})),
        SURVEY + later(12, venue=VENUE.renamed(VENUE.hung)),
        SURVEY + [entry._replace(y=entry.y + 40) for entry in later(5, venue=VENUE.renamed(VENUE.hung))],
        SURVEY + [e._replace(x=None, y=None, zone="shed") for e in later(5, venue=VENUE.renamed(VENUE.hung))],
        SURVEY + as_beacons(later(5)),
        SURVEY + as_one_link(later(5)),
        SURVEY + [e._replace(observation=Observation(e.observation.wifi, ranges={"ap4": 3.0})) for e in later(5)],
    ],
    ids=[
        *("nothing new", "many located", "many unlabelled", "many are gone", "few that weigh much"),
        *("one transmitter replaced", "drift", "new ground", "a new zone", "beacons", "csi", "ranges"),
    ],
)
def test_a_real_change_gets_a_full_selection(first, entries):
    assert not after(first, entries).record.refitted


def test_a_named_method_and_a_model_of_an_earlier_release_are_never_refitted(first):
    entries = SURVEY + later(10)
    named = calibrated(entries, "knn", first.model, earlier=first.record)
    assert (named.record.refitted, named.record.basis) == (False, None)
    assert not matched(entries, first.model, earlier=with_fields(first.record, basis=None)).record.refitted


def test_a_refit_still_holds_back_a_stuck_location(first):
    stuck = [entry._replace(x=2.0, y=2.0, floor=0, device="tablet") for entry in later(40, seed=2)]
    result = after(first, SURVEY + later(10) + stuck)
    assert result.record.refitted
    assert np.count_nonzero(result.doubt[-40:]) > 35


def test_a_refit_checks_what_is_new_and_only_a_sample_of_the_rest(first, monkeypatch):
    checked, matches = [], CoarseRadioMap.matches
    monkeypatch.setattr(peers, "GAUGING_REPORTS", 100)
    monkeypatch.setattr(CoarseRadioMap, "matches", lambda *given: checked.extend(given[-1]) or matches(*given))
    [slip, *honest] = later(10)
    result = after(first, [*SURVEY, slip._replace(floor=1 - slip.floor), *honest])
    assert result.record.refitted
    assert {row: result.doubt[row] for row in np.flatnonzero(result.doubt)} == {len(SURVEY): Doubt.SLIP}
    assert len(checked) < 150


def test_a_source_that_has_lied_a_little_at_a_time_answers_for_all_of_it(monkeypatch):
    monkeypatch.setattr(peers, "GAUGING_REPORTS", 100)
    crowd = [entry._replace(device=f"phone-{number % 5}") for number, entry in enumerate(SURVEY)]
    lies = [entry._replace(x=entry.x + 10) for entry in later(20, east_m=20, device="liar")]
    entries = [entry._replace(standing=Standing.ESTABLISHED) for entry in crowd + lies[:-2]] + lies[-2:]
    doubt = prepare(Survey.of(entries), Geometry(CELL_M), None, briefly=True).doubt
    assert doubt.tolist() == [Doubt.NONE] * len(crowd) + [Doubt.OUTVOTED] * len(lies)


def test_a_full_selection_screens_everything_even_after_few_reports(first):
    entries = [SURVEY[0]._replace(floor=1 - SURVEY[0].floor), *SURVEY[1:]]
    assert not after(first, entries + later(5)).doubt[0]
    assert after(first, entries + as_beacons(later(5))).doubt[0] == Doubt.SLIP


def test_a_refit_that_loses_at_established_places_is_dropped(first):
    def reversed_map(training, start):
        fitted = matching.fit(training, start)
        return replace(fitted, cells=fitted.cells[::-1])

    broken = [replace(each, fit=reversed_map) for each in RECIPES if each.name == "match"]
    result = calibrated(SURVEY + later(10), "auto", first.model, recipes=broken, earlier=first.record)
    assert not result.record.refitted
    assert result.comparison.harmed


def test_a_network_is_continued_briefly_and_stays_as_good(monkeypatch):
    monkeypatch.setattr(mkmmd, "MAX_WEIGHT_STEPS", 5e7)
    monkeypatch.setattr(mkmmd, "MIN_STEPS", 10)
    recipes = [each for each in RECIPES if each.name == "mkmmd"]
    first = calibrated(SURVEY, "auto", recipes=recipes)
    result = calibrated(SURVEY + later(10), "auto", first.model, recipes=recipes, earlier=first.record)
    assert result.record.refitted
    assert errors(result.model, ASKED).mean() < 1.03 * errors(first.model, ASKED).mean()
    assert np.array_equal(result.model.footprint.spots.projection, first.model.footprint.spots.projection)
