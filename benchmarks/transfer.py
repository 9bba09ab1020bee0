"""What the MMD terms are worth, for docs/transfer.md: `python -m benchmarks.transfer FOLDER [--only PART]`."""

import argparse
import random
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.positioning.geometry import Geometry
from app.positioning.model import Model
from app.positioning.survey import Entry, Survey
from benchmarks.accuracy import LIBRARY_GRID, OFFICE_GRID, OFFICE_SURVEY_DAYS, RENEWED_SHARES, point_of, unlocated
from benchmarks.markdown import print_table
from benchmarks.public_sets import OFFICE_POINTS, PublicSets
from hereabouts.wire.sites import SiteSettings
from workers.training.calibration import calibrate
from workers.training.dataset import Recipe
from workers.training.evaluation.plan import DAY_S
from workers.training.evaluation.replay import quietly
from workers.training.evaluation.results import results_of
from workers.training.methods.csi import cnn
from workers.training.methods.mkmmd import network as mkmmd
from workers.training.registry import RECIPES

DAYS_A_PERIOD = 3
BUILDINGS = ("CETC331", "DSI2", "HCXY", "TUT5", "UJI1")
HEADINGS = ("kNN, never updated", "JDA", "network without MMD", "network", "network / JDA")
_WITHOUT_MMD = {"mkmmd": partial(mkmmd.fit, mmd_weight=0), "csi mkmmd": partial(cnn.fit, mmd_weight=0)}

Period = tuple[list[Entry], list[Entry]]  # the reports that it brings, and the scans that are asked after it


class Comparison:
    """Every method starts from its own model of one survey, and each period goes on from the one before."""

    def __init__(self, survey: list[Entry], grid: Geometry, prefix: str = "") -> None:
        self._survey, self._grid = survey, grid
        by_name = {recipe.name: recipe for recipe in RECIPES}
        knn, jda, network = (by_name[prefix + name] for name in ("knn", "jda", "mkmmd"))
        # A first survey has one domain. So no MMD goes into its network, and its JDA is kNN.
        self._first_knn, first_network = (self._calibrated(survey, recipe, None) for recipe in (knn, network))
        ablated = replace(network, fit=_WITHOUT_MMD[network.name])
        self._starts = (jda, self._first_knn), (ablated, first_network), (network, first_network)

    def row(self, name: str, periods: Sequence[Period]) -> list[str]:
        errors_m = []
        for models in ([self._first_knn] * len(periods), *(self._models(periods, *start) for start in self._starts)):
            results = (results_of(model, Survey.of(asked)) for model, (_, asked) in zip(models, periods, strict=True))
            errors_m.append(np.concatenate([each.error_m for each in results]).mean())
        return [name, *(f"{each:.{2 if each >= 1 else 3}f}" for each in errors_m), f"{errors_m[3] / errors_m[1]:.2f}"]

    def _models(self, periods: Sequence[Period], recipe: Recipe, model: Model) -> Iterator[Model]:
        history = list(self._survey)
        for number, (reports, _) in enumerate(periods, start=1):
            history += [report._replace(period=number) for report in reports]
            yield (model := self._calibrated(history, recipe, model))

    def _calibrated(self, reports: list[Entry], recipe: Recipe, active: Model | None) -> Model:
        return calibrate(Survey.of(reports), self._grid, recipe.method, active, quietly, recipes=[recipe]).model


def renewal(sets: PublicSets, seed: int) -> Iterator[list[str]]:
    """Office CSI. In each period, a share of the cells is reported with a location, and the rest without."""
    days = sets.office()
    survey = [scan for day in days[:OFFICE_SURVEY_DAYS] for session in day for point in session for scan in point]
    comparison = Comparison(survey, OFFICE_GRID, prefix="csi ")
    for share in (0, *RENEWED_SHARES):
        rng, count, periods = random.Random(seed), round(share * len(OFFICE_POINTS)), []
        for first in range(OFFICE_SURVEY_DAYS, len(days), DAYS_A_PERIOD):
            morning, *rest = chain(*days[first : first + DAYS_A_PERIOD])
            points = rng.sample(morning, len(morning))
            reports = [*chain(*points[:count]), *map(unlocated, chain(*points[count:]))]
            periods.append((reports, [scan for session in rest for point in session for scan in point]))
        yield comparison.row(f"{share:.0%} renewed", periods)


def unlabelled(sets: PublicSets, seed: int) -> Iterator[list[str]]:
    """Signal strength. Scans of other phones or days come without a location, and those of other points are asked."""
    period = list(map(unlocated, sets.library(25, "trn", [2]))), sets.library(25, "tst", range(6, 11))
    yield Comparison(sets.library(25, "trn", [1]), LIBRARY_GRID).row("Library, second phone", [period])
    for name in BUILDINGS:
        survey, scans = sets.building(name)
        points = sorted(set(map(point_of, scans)))
        sent = set(random.Random(seed).sample(points, len(points) // 2))
        # These files have no clock, so the scans come a day after the survey, and a minute apart.
        began_s = max(scan.time_s for scan in survey) + DAY_S
        reports = [
            unlocated(scan)._replace(time_s=began_s + 60 * number)
            for number, scan in enumerate(scans)
            if point_of(scan) in sent
        ]
        asked = [scan for scan in scans if point_of(scan) not in sent]
        yield Comparison(survey, Geometry(SiteSettings().cell_size_m)).row(name, [(reports, asked)])


def main() -> None:
    parts = {part.__name__: part for part in (renewal, unlabelled)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds office, library and buildings, as folders or .tar.xz files")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="run only these parts")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for name in arguments.only:
            print(f"\n### {parts[name].__doc__}\n")
            print_table(
                ("mean error (m)", *HEADINGS), parts[name](PublicSets(arguments.folder, Path(scratch)), arguments.seed)
            )


if __name__ == "__main__":
    main()
