from dataclasses import replace

import numpy as np

from app.positioning.blending import softmax
from app.positioning.geometry import Geometry
from app.positioning.survey import Survey
from tests.methods.venue import CELL_M, VENUE, unlabelled
from workers.training.dataset import WarmStart
from workers.training.methods.levels import level_sets
from workers.training.methods.mkmmd import network as mkmmd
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
