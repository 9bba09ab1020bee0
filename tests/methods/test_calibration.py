import time
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.model_file import dump_model
from app.positioning.observation import Observation
from app.positioning.survey import NONE, Entry, Survey
from hereabouts.errors import ConflictError
from tests.methods.venue import CELL_M, VENUE, answers, calibrated, errors, inside_radius, unlabelled
from workers.training.methods import knn
from workers.training.prepare import preparation, weights
from workers.training.prepare.visits import find_visits
from workers.training.registry import RECIPES
from workers.training.selection.folds import hold_out
from workers.training.selection.metrics import advantage
from workers.training.selection.promotion import objection

SURVEY = VENUE.reports(600)
ASKED = VENUE.reports(400, seed=1)
QUICK = [recipe for recipe in RECIPES if recipe.name == "knn"]
ROOMS = {"kitchen": (4, 4, 0), "hall": (24, 8, 0), "study": (44, 12, 1)}


def stops(places, scans=4, days=(0,), seed=0):
    rng = np.random.default_rng(seed)
    return [
        Entry(VENUE.scan(*place, rng), day * 86_400 + 60 * number + second, *place)
        for day in days
        for number, place in enumerate(places)
        for second in range(scans)
    ]


def in_rooms(**options):
    names = {place: name for name, place in ROOMS.items()}
    return [Entry(e.observation, e.time_s, zone=names[e.x, e.y, e.floor]) for e in stops(ROOMS.values(), **options)]


def refusal(result, method="auto", rolled_back=False):
    return objection(method, result.comparison, rolled_back, chosen_meanwhile=False)


@pytest.fixture(scope="module")
def active():
    return calibrated(SURVEY).model


@pytest.mark.parametrize(
    ("entries", "cure"),
    [
        ([], "with a location"),
        (unlabelled(SURVEY), "with a location"),
        (SURVEY[:1], "one other"),
        (stops([(5, 5, 0)], 50), "one other"),
        (in_rooms()[:4], "one other"),
        ([entry._replace(observation=Observation({})) for entry in SURVEY], "signal strengths, CSI or ranges"),
    ],
)
def test_too_little_to_learn_from_says_what_to_do(entries, cure):
    with pytest.raises(ConflictError, match=cure):
        calibrated(entries, "auto")


def test_auto_records_every_candidate_and_is_as_good_as_it_says():
    result = calibrated(SURVEY, "auto")
    scores = {candidate.name: candidate.score.mean_m for candidate in result.record.candidates if candidate.score}
    assert {"match", "knn"} <= set(scores)
    assert {candidate.name for candidate in result.record.candidates} == {*scores, "mkmmd", "htlcd", "jda"}
    assert sum(candidate.weight for candidate in result.record.candidates) == pytest.approx(1, abs=0.01)
    assert result.record.held_out.mean_m <= 1.02 * min(scores.values())
    assert errors(result.model, ASKED).mean() == pytest.approx(result.record.held_out.mean_m, rel=0.2)
    # A first survey's radius allows for other days and phones, which these scans do not have.
    assert 0.6 < inside_radius(result.model, ASKED) < 0.82


def test_the_radius_holds_between_the_points_of_a_sparse_survey():
    grid = [(x, y, floor) for floor in (0, 1) for x in range(3, 48, 6) for y in (2, 8, 14)]
    assert inside_radius(calibrated(stops(grid, days=range(5))).model, ASKED) > 0.6


@pytest.mark.parametrize("method", ["auto", "knn", "mkmmd"])
@pytest.mark.parametrize(
    "entries",
    [[entry._replace(time_s=0) for entry in in_rooms(scans=3)], in_rooms(days=range(8))],
    ids=["one stamp", "revisited"],
)
def test_a_site_of_named_zones_answers_with_a_zone(method, entries):
    asked = in_rooms(seed=1)
    located = answers(calibrated(entries, method).model, asked)
    assert [(answer.zone, answer.x, answer.floor) for answer in located] == [
        (entry.zone, None, None) for entry in asked
    ]


def test_a_zone_with_two_scans_is_not_outvoted_by_fuller_ones():
    full = in_rooms(scans=60)
    model = calibrated(full[:122]).model
    assert {answer.zone for answer in answers(model, full[122:])} == {"study"}


def test_the_radius_allows_for_the_error_of_the_walks_that_made_the_map():
    walked = [entry._replace(walk=number // 10, accuracy_m=4.0) for number, entry in enumerate(SURVEY)]
    assert np.median([answer.accuracy_m for answer in answers(calibrated(walked).model, ASKED)]) > 4


def test_a_site_may_mix_named_zones_and_places():
    ground = [entry for entry in SURVEY if not entry.floor]
    study = [entry for entry in in_rooms(days=range(8)) if entry.zone == "study"]
    result = calibrated(ground + study)
    placed, named = answers(result.model, [ground[0], in_rooms(seed=1)[-1]])
    assert (placed.zone, placed.floor, named.zone, named.x) == (None, 0, "study", None)


def test_reports_within_one_cell_get_a_radius_of_their_own_size():
    entries = [entry for entry in SURVEY if entry.x < 16 and not entry.floor]
    model = calibrated(entries, cell_size_m=20).model
    assert inside_radius(model, entries) > 0.6
    assert max(answer.accuracy_m for answer in answers(model, entries)) < 20


def test_map_coordinates_lose_no_precision(active):
    def projected(entries):
        return [entry._replace(x=entry.x + 500_000, y=entry.y + 9_000_000) for entry in entries]

    far = answers(calibrated(projected(SURVEY)).model, ASKED)
    near = answers(active, ASKED)
    assert np.allclose([(a.x - 500_000, a.accuracy_m) for a in far], [(a.x, a.accuracy_m) for a in near], atol=0.3)


def test_a_large_site_is_sampled_and_gets_wider_cells(monkeypatch):
    monkeypatch.setattr(weights, "MAX_LABELLED", 400)
    monkeypatch.setattr(preparation, "MAX_SQUARES", 200)
    result = calibrated(SURVEY)
    assert (len(result.model.cells), result.model.cell_size_m) == (168, 2 * CELL_M)
    assert "sample of 400" in " ".join(result.record.notes)
    assert errors(result.model, ASKED).mean() < 3
    assert 0.55 < inside_radius(result.model, ASKED) < 0.8


def test_candidates_that_tie_share_the_blend():
    twice = [*QUICK, replace(QUICK[0], name="knn again")]
    assert [candidate.weight for candidate in calibrated(SURVEY, "auto", recipes=twice).record.candidates] == [0.5, 0.5]


def test_a_slow_machine_makes_the_same_model(monkeypatch):
    def made():
        result = calibrated(SURVEY[:60] + VENUE.reports(20, day=90), "auto")
        return dump_model(result.model), [(each.name, each.score, each.note) for each in result.record.candidates]

    usual = made()
    for clock in ("process_time", "thread_time", "perf_counter", "monotonic"):
        monkeypatch.setattr(time, clock, count(step=3600.0).__next__)
    assert made() == usual
    assert [name for name, score, _ in usual[1] if score][:4] == ["match", "knn", "htlcd", "jda"]


def test_candidates_that_a_site_is_too_wide_for_are_skipped_unless_named(monkeypatch):
    monkeypatch.setattr(knn, "MAX_REFERENCE_VALUES", 2_000)
    entries = SURVEY[:200] + VENUE.reports(20, day=90)
    notes = {each.name: each.note or "" for each in calibrated(entries, "auto").record.candidates}
    assert [name for name in notes if "too wide" in notes[name]] == ["knn", "htlcd", "jda"]
    assert calibrated(entries, "knn").record.method == "knn"


def test_near_copies_are_one_visit():
    walk = [entry._replace(walk=7) for entry in SURVEY[:5]]
    carried = [SURVEY[0]._replace(time_s=5000 + 2 * step, x=2.0 * step, device="phone") for step in range(6)]
    visit = find_visits(Survey.of(walk + carried + stops([(5, 5, 0), (9, 5, 0)], days=(1, 2))), CELL_M)
    assert np.diff(np.flatnonzero(np.diff(visit, prepend=-1, append=-1))).tolist() == [5, 6, 4, 4, 4, 4]


def test_no_visit_is_split_by_holding_out():
    grid = [(x, y, 0) for x in range(3, 48, 6) for y in (2, 8, 14)]
    dataset = preparation.prepare(Survey.of(stops(grid, days=range(4))), Geometry(CELL_M), None).dataset
    fold = hold_out(dataset).fold
    assert 0 < np.count_nonzero(fold != NONE) < len(fold)
    assert len(set(zip(dataset.visit, fold, strict=True))) == len(set(dataset.visit))


def test_copies_within_a_visit_do_not_shrink_the_standard_error():
    gains = np.random.default_rng(0).normal(size=30)
    expected = gains.mean(), gains.std(ddof=1) / np.sqrt(30)
    assert advantage(gains.repeat(10), np.ones(300), np.arange(30).repeat(10)) == pytest.approx(expected)


@pytest.mark.parametrize("label", [list, unlabelled])
def test_a_model_that_follows_new_hardware_is_published_even_after_a_rollback(active, label):
    renewed = VENUE.renamed(set(list(VENUE.hung)[::2]))
    entries = SURVEY + label(renewed.reports(300, day=100, period=1))
    result = calibrated(entries, "auto", active, recipes=QUICK)
    assert refusal(result, rolled_back=True) is None
    assert result.model.period == 1
    asked = renewed.reports(300, seed=1)
    assert errors(result.model, asked).mean() < 0.8 * errors(active, asked).mean()


@pytest.mark.parametrize("more", [[], VENUE.reports(60, day=1, period=1)], ids=["nothing new", "more of the same"])
def test_a_rollback_stands_while_nothing_is_really_better(active, more):
    result = calibrated(SURVEY + more, "auto", active, recipes=QUICK)
    assert refusal(result) is None
    assert "chosen by hand" in refusal(result, rolled_back=True)


def test_auto_keeps_a_better_active_model_and_a_named_method_replaces_it(active):
    thin = SURVEY[:20] + VENUE.reports(60, day=1, period=1)
    result = calibrated(thin, "auto", active, recipes=QUICK)
    scores = {candidate.name: candidate.score.mean_m for candidate in result.record.candidates}
    assert scores["active model"] < scores["knn"]
    assert "better" in refusal(result)
    assert refusal(result, "knn") is None
