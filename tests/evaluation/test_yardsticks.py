"""The plain kNN against answers worked out by hand, and the benchmark that tunes it."""

import csv

import numpy as np
import pytest

from app.positioning.observation import Channel, Observation
from app.positioning.survey import Entry, Survey
from benchmarks import buildings
from benchmarks.public_sets import PublicSets
from benchmarks.tuned_knn import tuned_knn
from tests.support import building
from workers.training.evaluation.plain_knn import plain_knn


def along_x(*levels_and_places):
    return Survey.of(Entry(Observation(levels), 0, x, 0, floor) for levels, x, floor in levels_and_places)


def test_three_neighbours_count_by_inverse_distance():
    learned = along_x(({"a": -49}, 0, 1), ({"a": -52}, 7, 0), ({"a": -54}, 14, 0), ({"a": -60}, 99, 0))

    answers = plain_knn(learned, along_x(({"unknown": -30, "a": -50}, 0, 0), ({"unknown": -30}, 0, 0)))

    assert answers.places[0] == pytest.approx([(7 / 2 + 14 / 4) / (1 + 1 / 2 + 1 / 4), 0], abs=1e-4)
    assert answers.floor[0] == 1
    assert answers.answered.tolist() == [True, False]


def test_csi_without_levels_is_matched_by_its_amplitudes():
    def heard(amplitude, x):
        return Entry(Observation(channels=[Channel("a", np.full((2, 1, 8), amplitude))]), 0, x, 0)

    answers = plain_knn(Survey.of(heard(n, 10 * n) for n in range(1, 6)), Survey.of([heard(4j, 0)]))

    assert answers.places[0] == pytest.approx([40, 0], abs=1e-3)


def test_the_tuned_knn_takes_whichever_k_suits_the_test():
    learned = along_x(({"a": -49}, 0, 0), ({"a": -51}, 10, 0), ({"a": -70}, 99, 0))
    assert tuned_knn(learned, along_x(({"a": -50}, 5, 0))).error_m == pytest.approx([0], abs=1e-3)
    assert tuned_knn(learned, along_x(({"a": -49.4}, 0, 0))).error_m == pytest.approx([0], abs=1e-3)


def test_the_benchmark_scores_a_building_with_its_landings(tmp_path):
    (folder := tmp_path / "buildings" / "hall").mkdir(parents=True)
    between = [building.report(3, 3), building.report(8, 6)]
    for name, reports, floor in (("survey", building.survey(), 0), ("test", between, 0.5)):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["x", "y", "floor", *(each["bssid"] for each in reports[0]["wifi"])])
            table.writerows([*r["location"].values(), floor, *(each["rssi"] for each in r["wifi"])] for r in reports)
    sets = PublicSets(tmp_path, tmp_path)

    hall, mean = (dict(zip(buildings.HEADINGS, row, strict=True)) for row in buildings.rows(sets, ["hall"], "knn"))

    assert sets.buildings() == ["hall"]
    assert (hall["right floor"], hall["ratio"]) == ("100.0%", mean["ratio"])
    assert max(float(hall["tuned kNN (m)"]), float(hall["error (m)"])) < 2
