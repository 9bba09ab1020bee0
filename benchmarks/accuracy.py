"""The figures of docs/accuracy.md, from the public data sets: `python -m benchmarks.accuracy FOLDER`."""

import argparse
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from app.positioning.geometry import Geometry
from app.positioning.model import Model
from app.positioning.observation import Observation
from app.positioning.survey import Entry, Survey
from benchmarks.markdown import print_table
from benchmarks.public_sets import PublicSets
from hereabouts.errors import HereaboutsError
from hereabouts.wire.methods import MethodName
from workers.training.calibration import calibrate
from workers.training.evaluation.plan import ReplayPlan, Step
from workers.training.evaluation.replay import BASELINE, quietly, recalibrated, replay
from workers.training.evaluation.results import Results, results_of, table
from workers.training.methods.mkmmd import network as mkmmd
from workers.training.registry import RECIPES

METHODS = get_args(MethodName)
LIBRARY_GRID, OFFICE_GRID, MALL_GRID = Geometry(1.2), Geometry(0.2), Geometry(2.0)
LATER_MONTHS = (12, 16, 20, 24)
LOCATED_REPORTS = 100
RENEWED_SHARES = (0.3, 0.5, 0.7)
OFFICE_SURVEY_DAYS, OFFICE_POINTS_A_DAY, OFFICE_DAYS_A_STEP = 3, 4, 4
MALL_FOLDS = 5
PARTS = ("survey", "drift", "unlabelled", "replaced", "other-phone", "renewal", "office", "mall")

ByMethod = dict[str, Results]


class Benchmark:
    """Each of `PARTS` is a method. `seed` draws the reports that are sent and the walks that are held out."""

    def __init__(self, sets: PublicSets, seed: int, methods: list[str]) -> None:
        self._sets, self._seed, self._methods = sets, seed, methods
        self._surveyed: dict[str, Model] = {}

    def survey(self) -> ByMethod:
        """Library, in the month of its survey"""
        asked = Survey.of(self._sets.library(1, "tst"))
        return {method: results_of(self._first_model(method), asked) for method in self._methods}

    def drift(self) -> ByMethod:
        """Library, one to two years later, with 100 located reports"""
        return _joined(self._later(LOCATED_REPORTS))

    def unlabelled(self) -> ByMethod:
        """Library, one to two years later, with no located report"""
        return _joined(self._later(0))

    def replaced(self) -> ByMethod:
        """Library, one to two years later, with 100 located reports and every address replaced"""
        return _joined(self._later(LOCATED_REPORTS, prefix="replaced-"))

    def other_phone(self) -> ByMethod:
        """Library, surveyed with one phone and asked by another"""
        return self._once(self._sets.library(25, "trn", [1]), self._sets.library(25, "tst", range(6, 11)), LIBRARY_GRID)

    def renewal(self) -> ByMethod:
        """Library, one to two years later: MK-MMD and the same network without it, by share of the points renewed"""
        return _joined(self._renewals())

    def office(self) -> ByMethod:
        """Office, CSI over five months"""
        rng, days = random.Random(self._seed), self._sets.office()
        history = [scan for day in days[:OFFICE_SURVEY_DAYS] for session in day for point in session for scan in point]
        ends = [(len(history), [])]
        for number, (morning, *rest) in enumerate(days[OFFICE_SURVEY_DAYS:], start=1):
            history += chain.from_iterable(rng.sample(morning, OFFICE_POINTS_A_DAY))
            if number % OFFICE_DAYS_A_STEP == 0 and rest:
                ends.append((len(history), [scan for session in rest for point in session for scan in point]))
        survey = Survey.of(chain(history, *(asked for _, asked in ends)))
        rows, first, steps = np.arange(len(survey)), len(history), []
        for learned, asked in ends:
            steps.append(Step(rows < learned, rows[first : first + len(asked)]))
            first += len(asked)
        return replay(survey, OFFICE_GRID, ReplayPlan(steps, forward=True), self._methods)

    def mall(self) -> ByMethod:
        """Mall, a fifth of the walks held out"""
        learned, asked = [], []
        for number, walk in enumerate(self._sets.mall()):
            (asked if number % MALL_FOLDS == self._seed % MALL_FOLDS else learned).extend(walk)
        return self._once(learned, asked, MALL_GRID)

    def _once(self, learned: list[Entry], asked: list[Entry], grid: Geometry) -> ByMethod:
        rows = np.arange(len(learned) + len(asked))
        plan = ReplayPlan([Step(rows < len(learned), rows[len(learned) :])], forward=False)
        return replay(Survey.of(learned + asked), grid, plan, self._methods)

    def _first_model(self, method: str) -> Model:
        if method not in self._surveyed:
            self._surveyed[method] = recalibrated(self._after_survey([]), LIBRARY_GRID, method, None)
        return self._surveyed[method]

    def _after_survey(self, reports: list[Entry]) -> Survey:
        return Survey.of(chain(self._sets.library(1, "trn"), (report._replace(period=1) for report in reports)))

    def _later(self, located: int, prefix: str = "") -> Iterator[tuple[str, Results]]:
        for month in LATER_MONTHS:
            scans = _renamed(self._sets.library(month, "trn", [1]), prefix)
            random.Random(self._seed + month).shuffle(scans)
            learned = self._after_survey(scans[:located] + [unlocated(scan) for scan in scans[located:]])
            asked = Survey.of(_renamed(self._sets.library(month, "tst"), prefix))
            for method in self._methods:
                yield (
                    method,
                    results_of(recalibrated(learned, LIBRARY_GRID, method, self._first_model(method)), asked),
                )
            yield BASELINE, results_of(self._first_model("knn"), asked)

    def _renewals(self) -> Iterator[tuple[str, Results]]:
        [adapting] = [recipe for recipe in RECIPES if recipe.name == "mkmmd"]
        recipes = {"mkmmd": adapting, "without MMD": replace(adapting, fit=partial(mkmmd.fit, mmd_weight=0))}
        first = self._first_model("mkmmd")  # a first survey has one domain, so no MMD went into it
        for month in LATER_MONTHS:
            scans, asked = self._sets.library(month, "trn", [1]), Survey.of(self._sets.library(month, "tst"))
            points = sorted({point_of(scan) for scan in scans})
            random.Random(self._seed + month).shuffle(points)
            for share in RENEWED_SHARES:
                renewed = set(points[: round(share * len(points))])
                learned = self._after_survey([scan if point_of(scan) in renewed else unlocated(scan) for scan in scans])
                for name, recipe in recipes.items():
                    model = calibrate(learned, LIBRARY_GRID, "mkmmd", first, quietly, recipes=[recipe]).model
                    yield f"{share:.0%} renewed, {name}", results_of(model, asked)


def _joined(parts: Iterable[tuple[str, Results]]) -> ByMethod:
    by_name = defaultdict(list)
    for name, result in parts:
        by_name[name].append(result)
    return {name: Results.joined(result) for name, result in by_name.items()}


def point_of(scan: Entry) -> tuple:
    return scan.floor, scan.x, scan.y


def unlocated(scan: Entry) -> Entry:
    return scan._replace(x=None, y=None, floor=0)


def _renamed(scans: list[Entry], prefix: str) -> list[Entry]:
    return [
        scan._replace(observation=Observation({prefix + name: dbm for name, dbm in scan.observation.wifi.items()}))
        for scan in scans
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds library, office and mall, as folders or .tar.xz files")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="run only these parts")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS, help="try only these methods")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        benchmark = Benchmark(PublicSets(arguments.folder, Path(scratch)), arguments.seed, list(arguments.methods))
        for name in arguments.only:
            part, began = getattr(benchmark, name.replace("-", "_")), time.process_time()
            results = part()
            print(f"\n### {part.__doc__}\n")
            print_table(*table(results))
            print(f"\n`{name}` took {time.process_time() - began:.0f} s of CPU.", flush=True)


if __name__ == "__main__":
    try:
        main()
    except HereaboutsError as error:
        sys.exit(f"error: {error}")
