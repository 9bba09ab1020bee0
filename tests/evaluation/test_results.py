"""Marks and their table, against figures worked out by hand."""

import numpy as np
import pytest

from app.positioning.geometry import Geometry
from app.positioning.observation import Observation
from app.positioning.survey import Entry, Survey
from benchmarks.accuracy import Benchmark
from benchmarks.public_sets import PublicSets
from workers.training.evaluation.replay import BASELINE, recalibrated
from workers.training.evaluation.results import Results, results_of, table


def test_the_table_gives_metres_for_places_and_a_rate_for_zones():
    error_m = np.array([*range(10), 21, np.nan, np.nan])
    right = np.array([True] * 10 + [False, True, False])

    headings, [row] = table({"knn": Results(np.zeros(13), error_m, right, error_m < 5, np.arange(13) > 0)})

    assert dict(zip(headings, row, strict=True)) == {
        "method": "knn",
        "mean (m)": "6.00",
        "median (m)": "5.00",
        "90% (m)": "9.00",
        "right floor": "90.9%",
        "right zone": "50.0%",
        "inside radius": "45.5%",
        "answered": "92.3%",
    }


def test_a_scan_with_no_answer_is_marked_as_a_guess_at_the_middle():
    ends = [Entry(Observation({name: -50}), 0, x, 0.5) for name, x in (("west", 0.5), ("east", 20.5))]
    model = recalibrated(Survey.of(ends), Geometry(1), "knn", None)

    result = results_of(model, Survey.of([ends[0], ends[0]._replace(observation=Observation({"stranger": -50}))]))

    assert result.error_m == pytest.approx([0, 10], abs=0.3)
    assert result.answered.tolist() == result.right.tolist() == [True, False]
    assert not len(results_of(model, Survey.of([])).answered)  # a step may only learn


def test_htlcd_carries_the_library_past_the_replacement_of_every_address(public_data, tmp_path):
    results = Benchmark(PublicSets(public_data, tmp_path), seed=1, methods=["htlcd"]).replaced()

    assert results["htlcd"].error_m.mean() < 2.8
    assert not results[BASELINE].answered.any()
