from dataclasses import replace

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.survey import Survey
from tests.methods.venue import CELL_M, VENUE
from workers.training.methods.mkmmd.domains import Domains
from workers.training.prepare.preparation import prepare


@pytest.fixture(scope="module")
def dataset():
    return prepare(Survey.of(VENUE.reports(200) + VENUE.reports(80, seed=1, day=90)), Geometry(CELL_M), None).dataset


@pytest.mark.parametrize("hidden_share", [0, 0.5, 1])
def test_each_new_scan_meets_an_old_one_from_its_own_cell_or_the_likeliest_surveyed_one(dataset, hidden_share):
    rng = np.random.default_rng(0)
    asked = dataset.hiding(dataset.new & (rng.random(len(dataset)) < hidden_share))
    scores = rng.random((len(dataset), len(dataset.cells)))
    surveyed = set(dataset.cell[~dataset.new].tolist())

    old, new = np.split(Domains(asked).draw(200, scores.__getitem__, rng), 2)

    assert asked.new[new].all()
    assert not asked.new[old].any()
    for theirs, own, row in zip(asked.cell[old], asked.cell[new], new, strict=True):
        assert theirs == (own if own in surveyed else max(surveyed, key=scores[row].__getitem__))


def test_a_first_survey_has_nothing_to_compare(dataset):
    assert Domains(dataset).both
    assert not Domains(replace(dataset, new=np.zeros(len(dataset), bool))).both
