import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from app.positioning import model_file
from app.positioning.blending import Scores, blend
from app.positioning.methods.parts import Expert
from app.positioning.model_file import UnreadableModelError, dump_model, load_model
from app.positioning.observation import Observation
from tests.methods.venue import VENUE, answers, calibrated, errors

ASKED = VENUE.reports(120, seed=1)


@pytest.fixture(scope="module", params=["knn", "mkmmd"])
def model(request):
    return calibrated(VENUE.reports(400), request.param).model


def locate(model, *scans, top=5):
    return model.positions(model.beliefs([[Observation(levels) for levels in scans]]), top, 1)[0]


def test_the_position_is_the_weighted_mean_of_one_floors_cells(model):
    for answer in answers(model, ASKED[:20], top=10_000):
        shares = [cell.probability for cell in answer.cells]
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(1, abs=1e-4)
        assert {cell.floor for cell in answer.cells} == {answer.floor}
        assert np.dot(shares, [(cell.x, cell.y) for cell in answer.cells]) == pytest.approx(
            (answer.x, answer.y), abs=0.005
        )


def test_a_short_list_is_the_head_of_the_full_one(model):
    levels = ASKED[0].observation.wifi
    full = locate(model, levels, top=10_000)
    assert locate(model, levels, top=3) == structs.replace(full, cells=full.cells[:3])
    assert locate(model, levels, top=0) == structs.replace(full, cells=[])


def test_a_stored_model_gives_the_same_answers(model):
    assert answers(load_model(dump_model(model)), ASKED) == answers(model, ASKED)


def test_a_model_of_another_format_is_refused(model, monkeypatch):
    data = dump_model(model)
    monkeypatch.setattr(model_file, "FORMAT", model_file.FORMAT + 1)
    with pytest.raises(UnreadableModelError, match="format"):
        load_model(data)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(0, 0.999))
def test_a_model_that_was_cut_short_is_refused(model, share):
    data = dump_model(model)
    with pytest.raises(UnreadableModelError):
        load_model(data[: int(share * len(data))])


def test_answers_do_not_depend_on_order_company_or_threads(model):
    with ThreadPoolExecutor(8) as pool:
        alone = list(pool.map(lambda entry: locate(model, dict(reversed(entry.observation.wifi.items()))), ASKED))
    together = answers(model, ASKED)
    assert np.allclose(
        [(a.x, a.y, a.accuracy_m) for a in alone], [(a.x, a.y, a.accuracy_m) for a in together], atol=0.011
    )


def test_a_scan_from_elsewhere_has_no_answer_and_an_explanation(model):
    elsewhere = Observation({"stranger": -50})
    located = model.positions(model.beliefs([[elsewhere], [ASKED[0].observation], [Observation({})]]), 5, 1)
    assert [answer is None for answer in located] == [True, False, True]
    assert "none of the scan's 1 transmitters" in model.explain_miss([elsewhere])


def test_a_scan_with_two_known_addresses_in_thirty_claims_no_small_radius(model):
    usual_m = np.median([answer.accuracy_m for answer in answers(model, ASKED)])
    strangers = {f"stranger{number}": -60 for number in range(28)}
    for entry in ASKED[:30]:
        loudest = dict(sorted(entry.observation.wifi.items(), key=lambda reading: -reading[1])[:2])
        assert locate(model, strangers | loudest).accuracy_m > 2.5 * usual_m


def test_a_burst_beats_a_single_scan_and_skips_scans_that_say_nothing(model):
    rng = np.random.default_rng(0)
    bursts = [[VENUE.scan(entry.x, entry.y, entry.floor, rng).wifi for _ in range(6)] for entry in ASKED]
    places = [(answer.x, answer.y) for answer in (locate(model, *burst) for burst in bursts)]
    burst_errors = np.linalg.norm(np.subtract(places, [(entry.x, entry.y) for entry in ASKED]), axis=1)
    assert burst_errors.mean() < errors(model, ASKED).mean()
    assert locate(model, *bursts[0], {}).x == pytest.approx(places[0][0], abs=0.01)


def test_a_trackers_sharper_belief_narrows_the_radius(model):
    beliefs = model.beliefs([[ASKED[0].observation]])
    sharper = beliefs.probabilities**8
    tracked = replace(beliefs, probabilities=sharper / sharper.sum())
    assert model.positions(tracked, 1, 1)[0].accuracy_m < model.positions(beliefs, 1, 1)[0].accuracy_m


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(st.sampled_from([*VENUE.hung, "stranger"]), st.floats(-130, 10)))
def test_any_scan_gets_proper_probabilities_and_an_answer_inside_the_map(model, levels):
    beliefs = model.beliefs([[Observation(levels)]])
    assert beliefs.probabilities.sum() == pytest.approx(1, abs=1e-4)
    answer = model.positions(beliefs, 5, 1)[0]
    assert answer is None or (-3 < answer.x < 51 and 0 < answer.accuracy_m < 100)


def test_an_expert_that_abstains_leaves_the_others_their_own_sharpness():
    experts = [Expert("a", (), sharpness=2, weight=0.75), Expert("b", (), sharpness=3, weight=0.25)]
    first = Scores(np.array([[1.0, 0], [0, 0], [0, 0]]), np.array([True, False, False]))
    second = Scores(np.array([[0, 1.0], [0, 1], [0, 0]]), np.array([True, True, False]))
    scores, valid = blend(experts, [first, second])
    assert scores.tolist() == [[1.5, 0.75], [0, 3], [0, 0]]
    assert valid.tolist() == [True, True, False]


def test_serving_imports_neither_torch_nor_scipy():
    probe = "import sys, app.positioning.model; sys.exit(bool({'torch', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0
