"""Public buildings under default settings, each beside a kNN that is tuned for it in hindsight.

python -m benchmarks.buildings FOLDER [--only NAME ...] [--method auto]
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

from threadpoolctl import threadpool_limits

from app.positioning.geometry import Geometry
from app.positioning.survey import Survey
from benchmarks.accuracy import METHODS
from benchmarks.markdown import print_table
from benchmarks.public_sets import PublicSets
from benchmarks.tuned_knn import tuned_knn
from hereabouts.errors import HereaboutsError, NotFoundError
from hereabouts.wire.sites import SiteSettings
from workers.training.calibration import calibrate
from workers.training.evaluation.replay import quietly
from workers.training.evaluation.results import results_of

HEADINGS = (
    *("building", "error (m)", "tuned kNN (m)", "ratio", "right floor", "kNN's right floor"),
    *("inside radius", "held-out error (m)", "answered", "calibration (s)"),
)


def rows(sets: PublicSets, names: Sequence[str], method: str) -> Iterator[list[str | None]]:
    """One for each building, and then the geometric mean of their ratios."""
    ratios = []
    for name in names:
        learned, asked = map(Survey.of, sets.building(name))
        began = time.process_time()
        calibration = calibrate(learned, Geometry(SiteSettings().cell_size_m), method, None, quietly)
        taken_s, held_out = time.process_time() - began, calibration.record.held_out
        ours, knn = results_of(calibration.model, asked), tuned_knn(learned, asked)
        assert ours.inside is not None
        error_m, knn_m = ours.error_m.mean(), knn.error_m.mean()
        ratios.append(error_m / knn_m)
        yield [
            name,
            *(f"{figure:.2f}" for figure in (error_m, knn_m, ratios[-1])),
            *(f"{marks.mean():.1%}" for marks in (ours.right, knn.right, ours.inside)),
            f"{held_out.mean_m:.2f}" if held_out and held_out.mean_m is not None else None,
            f"{ours.answered.mean():.1%}",
            f"{taken_s:.0f}",
        ]
    summary = {"building": "geometric mean", "ratio": f"{geometric_mean(ratios):.2f}"}
    yield [summary.get(heading) for heading in HEADINGS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds buildings, as a folder or a .tar.xz file")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="run only these buildings")
    parser.add_argument("--method", choices=METHODS, default="auto")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        sets = PublicSets(arguments.folder, Path(scratch))
        if not (found := sets.buildings()):
            raise NotFoundError(f"{arguments.folder} has no buildings/NAME/survey.csv: see docs/evaluating.md")
        if unknown := [name for name in arguments.only or () if name not in found]:
            raise NotFoundError(f"there is no building {unknown[0]}: choose from {', '.join(found)}")
        print_table(HEADINGS, rows(sets, arguments.only or found, arguments.method))


if __name__ == "__main__":
    try:
        main()
    except HereaboutsError as error:
        sys.exit(f"error: {error}")
