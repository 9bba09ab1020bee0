from dataclasses import replace

import numpy as np
import pytest
import torch

from app.positioning.blending import softmax
from app.positioning.geometry import Geometry
from app.positioning.survey import Survey
from tests.methods.venue import CELL_M, VENUE, unlabelled
from workers.training.dataset import WarmStart
from workers.training.methods.levels import level_sets
from workers.training.methods.mkmmd import network as mkmmd
from workers.training.methods.mkmmd import wide
from workers.training.methods.mkmmd.batches import batches
from workers.training.prepare.preparation import prepare

SURVEY = VENUE.reports(500)


def training_set(entries, effort=1.0):
    return level_sets(replace(prepare(Survey.of(entries), Geometry(CELL_M), None).dataset, effort=effort))[0]


def mean_error(training, classifier, asked):
    scores = classifier.scores(training.encoder.encode([entry.observation for entry in asked]).values)
    places = training.dataset.cells.estimate(softmax(2 * scores)).places
    return np.linalg.norm(places - [(entry.x, entry.y) for entry in asked], axis=1).mean()


def test_a_warm_start_carries_over_to_other_transmitters_and_cells(monkeypatch):
    first = training_set(SURVEY, effort=0.5)
    start = WarmStart(first.encoder, mkmmd.fit(first, None), first.dataset.cells)
    extended = VENUE.changed(annex=(70, 8, 0))
    later = training_set(extended.reports(100, seed=3, east_m=70)[::-1] + SURVEY, effort=0)
    assert later.encoder.transmitters != first.encoder.transmitters
    assert len(later.dataset.cells) > len(first.dataset.cells)

    monkeypatch.setattr(mkmmd, "MIN_STEPS", 3)
    asked = VENUE.reports(200, seed=1)
    assert mean_error(later, mkmmd.fit(later, start), asked) < 0.4 * mean_error(later, mkmmd.fit(later, None), asked)


def test_unlabelled_scans_reach_the_network_only_through_the_discrepancy():
    def trained(gain_db, mmd_weight):
        training = training_set(SURVEY + unlabelled(VENUE.reports(50, day=90, gain_db=gain_db)), effort=0)
        return mkmmd.fit(replace(training, blur_cells=1.0), None, mmd_weight=mmd_weight).onnx

    assert trained(0, mmd_weight=0) == trained(1, mmd_weight=0)
    assert trained(0, mmd_weight=0.05) != trained(1, mmd_weight=0.05)


def test_made_up_scans_lie_between_their_parents_and_never_between_floors_or_buildings():
    points = [(x, 8, floor) for floor in (0, 1) for x in range(0, 48, 8)]
    rng = np.random.default_rng(0)
    entries = [SURVEY[0]._replace(observation=VENUE.scan(*p, rng), x=p[0], y=p[1], floor=p[2]) for p in points * 5]
    annex = [entry._replace(y=300.0) for entry in VENUE.renamed(VENUE.hung).reports(5, east_m=1)]
    training = training_set(entries + annex)
    cells, encoder = training.dataset.cells, training.encoder
    values, targets = next(batches(training, 1000, rng))

    assert all(len(set(cells.floor[row[shares > 0]])) == 1 for row, shares in zip(*targets, strict=True))
    in_annex = np.array([name.startswith("new-") for _, name in encoder.transmitters])
    foreign = np.minimum(*(np.count_nonzero(values[:, side], axis=1) for side in (in_annex, ~in_annex)))
    assert foreign.max() == 1  # a few scans get one intruder on purpose
    assert np.mean(cells.places[targets.cells[:, 0], 0] % 8 > 1) > 0.3


def test_sparse_scans_give_the_features_and_gradients_of_dense_ones():
    scans, _ = next(batches(training_set(SURVEY), 64, np.random.default_rng(0), sparse=True))
    layers = mkmmd.dense_backbone(scans.shape[1:]).layers

    def outcome(features):
        return features, *torch.autograd.grad(features.square().sum(), list(layers.parameters()))

    dense = outcome(layers(torch.from_numpy(scans.toarray())))
    wide.store_by_input(layers)
    torch.testing.assert_close(outcome(wide.through(layers, scans)), dense, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("near", [[3, 4, 5], [7, 7, 7]], ids=["a place", "a named zone"])
def test_the_sampled_softmax_sums_to_the_full_one_on_average(near):
    torch.manual_seed(0)
    head, features, near = torch.nn.Linear(8, 12), torch.randn(1, 8), torch.tensor([near])
    shares = [wide.sampled_log_softmax(head, features, near, drawn).exp() for drawn in torch.arange(12).split(4)]
    torch.testing.assert_close((1 / torch.stack(shares)).mean(dim=0), 1 / head(features).softmax(1).gather(1, near))


def test_a_wide_sites_network_learns_as_well_and_can_be_continued(monkeypatch):
    training, asked = training_set(SURVEY, effort=0.3), VENUE.reports(200, seed=1)
    usual_m = mean_error(training, mkmmd.fit(training, None), asked)
    for name, value in {"SPARSE_SHARE": 1, "MAX_SCORED_CELLS": 100, "DRAWN_CELLS": 64}.items():
        monkeypatch.setattr(wide, name, value)
    start = WarmStart(training.encoder, mkmmd.fit(training, None), training.dataset.cells)
    assert mean_error(training, start.classifier, asked) < 1.1 * usual_m

    monkeypatch.setattr(mkmmd, "MIN_STEPS", 3)
    assert mean_error(training, mkmmd.fit(training_set(SURVEY, effort=0), start), asked) < 1.5 * usual_m
