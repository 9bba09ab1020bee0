"""A simulated venue under limits that make it a large site."""

from dataclasses import replace

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.methods.spot_index import SpotIndex
from app.positioning.model_file import dump_model, load_model
from app.positioning.survey import Survey
from tests.methods.venue import CELL_M, VENUE, answers, errors, hearing_also, matched
from workers.training import gridding
from workers.training.methods import spot_maps
from workers.training.methods.levels import level_sets
from workers.training.methods.mkmmd.batches import batches
from workers.training.prepare import preparation

SURVEY, ASKED = VENUE.reports(600), VENUE.reports(300, seed=1)


@pytest.fixture(scope="module")
def own():
    return matched(SURVEY).model


@pytest.fixture
def widened(own, monkeypatch):
    monkeypatch.setattr(preparation, "MAX_SQUARES", 64)


def dataset_of(entries):
    return preparation.prepare(Survey.of(entries), Geometry(CELL_M), None).dataset


def places(model):
    return np.array([(answer.x, answer.y) for answer in answers(model, ASKED)])


def test_wide_cells_give_the_answers_of_the_sites_own(own, widened):
    wide = matched(SURVEY).model
    assert wide.cell_size_m == 4 * CELL_M
    assert np.linalg.norm(places(wide) - places(own), axis=1).mean() < 0.1 * CELL_M
    assert errors(wide, ASKED).mean() < 1.03 * errors(own, ASKED).mean()


@pytest.mark.parametrize(("limit", "most"), [("MAX_SPOTS", 100), ("MAX_FLOOR_SPOTS", 50)])
def test_too_many_spots_are_widened_too(widened, monkeypatch, limit, most):
    monkeypatch.setattr(gridding, limit, most)
    assert dataset_of(SURVEY).spot_size_m == 2 * CELL_M


def test_a_networks_target_over_wide_cells_is_centred_on_its_place(widened):
    [training] = level_sets(dataset_of(SURVEY))
    dataset, drawn = training.dataset, []

    def crossed(rows, others, shares, rng):
        first, second = dataset.survey.places[rows], dataset.survey.places[others]
        drawn.append((first + shares[:, None] * (second - first), np.linalg.norm(second - first, axis=1)))
        return training.crossed(rows, others, shares, rng)

    _, (cells, shares) = next(batches(replace(training, crossed=crossed), 2048, np.random.default_rng(0)))
    [(between, apart_m)] = drawn
    centres = (dataset.cells.places[cells] * shares[..., None]).sum(axis=1)
    assert np.linalg.norm(centres - between, axis=1).mean() < 0.1 * CELL_M
    assert apart_m.mean() < dataset.cell_size_m


def test_a_place_far_from_every_cell_goes_to_the_nearest(own):
    far = np.array([[200.0, 8.0]])
    targets = gridding.Spreading(own.cells).of(np.array([0]), far, CELL_M / 2)
    cells, shares = gridding.centred(targets, own.cells, far, CELL_M / 2, steps=30)
    assert shares.sum() == pytest.approx(1)
    assert own.cells.places[cells[0, shares.argmax()], 0] == own.cells.places[:, 0].max()


def test_one_surveys_stops_in_a_wide_cell_are_no_revisits(widened):
    assert not dataset_of(SURVEY).revisited
    assert dataset_of([entry._replace(device=f"phone-{n % 5}") for n, entry in enumerate(SURVEY)]).revisited


def test_an_index_of_the_spots_finds_what_a_look_at_all_does(own, monkeypatch):
    monkeypatch.setattr(spot_maps, "MIN_INDEXED_SPOTS", 0)
    monkeypatch.setattr(spot_maps, "MAX_ENTRIES_A_SPOT", 100)
    indexed = load_model(dump_model(matched(SURVEY).model))
    [pipeline] = indexed.experts[0].pipelines
    assert isinstance(pipeline.classifier.shortlist, SpotIndex)
    values = pipeline.encoder.encode([hearing_also(entry, stranger=-50).observation for entry in ASKED]).values
    cosines = own.footprint.spots.scores(values)
    np.testing.assert_allclose(indexed.footprint.spots.scores(values), cosines, atol=1e-4)
    assert errors(indexed, ASKED).mean() == pytest.approx(errors(own, ASKED).mean(), rel=1e-3)
