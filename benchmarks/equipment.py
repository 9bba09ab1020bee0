"""Public buildings on the way from a list of their equipment to a full survey, by levels, ranges and receivers.

python -m benchmarks.equipment FOLDER
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from app.positioning.geometry import Geometry
from app.positioning.model import Model
from app.positioning.observation import Observation
from app.positioning.survey import Entry, Survey
from app.positioning.tracking.tracker import Step, follow_all
from benchmarks.markdown import print_table
from benchmarks.public_sets import PublicSets
from hereabouts.errors import HereaboutsError
from hereabouts.wire.equipment import Equipment
from hereabouts.wire.sites import SiteSettings
from workers.training.calibration import calibrate
from workers.training.evaluation.replay import quietly
from workers.training.evaluation.results import results_of

SPOTS = 10, 30, 100
HEADINGS = "building", "list alone", "unlabelled scans", *(f"{count} spots" for count in SPOTS), "all", "all, no list"


def figure(reports: Sequence[Entry], equipment: tuple[Equipment, ...], asked: Survey) -> str:
    """The mean error in metres, and the share of true places inside the radius."""
    geometry = Geometry(SiteSettings().cell_size_m, equipment=equipment)
    results = results_of(calibrate(Survey.of(reports), geometry, "auto", None, quietly).model, asked)
    assert results.inside is not None
    return f"{results.error_m.mean():.2f} ({results.inside.mean():.0%})"


def stages(survey: list[Entry], test: list[Entry], equipment: tuple[Equipment, ...]) -> list[str | None]:
    """Spots are spread evenly over the survey's, in order of x. The scans of all others lose their places."""
    spots, asked = sorted({(each.x, each.y, each.floor) for each in survey}), Survey.of(test)
    figures: list[str | None] = [figure([], equipment, asked)]
    for count in (0, *SPOTS):
        kept = {spots[number] for number in np.linspace(0, len(spots) - 1, count).astype(int)}
        reports = [each if (each.x, each.y, each.floor) in kept else each._replace(x=None, y=None) for each in survey]
        figures.append(figure(reports, equipment, asked) if count < len(spots) else None)
    return [*figures, figure(survey, equipment, asked), figure(survey, (), asked)]


def rows(sets: PublicSets) -> Iterator[list[str | None]]:
    for name in ("CETC331", "HCXY"):
        yield [name, *stages(*sets.building(name), sets.equipment("buildings", name))]
    for name in ("building", "office"):
        (survey, test), equipment = sets.building(name, "ranges"), sets.equipment("ranges", name)
        yield [f"{name}, levels only", *stages(_without_ranges(survey), _without_ranges(test), equipment)]
        yield [f"{name}, with ranges", *stages(survey, test, equipment)]


def tag_rows(sets: PublicSets) -> Iterator[list[str | None]]:
    survey, tracks = sets.receivers()
    geometry = Geometry(SiteSettings().cell_size_m, equipment=sets.equipment("receivers"))
    unlabelled = [each._replace(x=None, y=None) for each in survey]
    for name, reports in (("list alone", []), ("unlabelled scans", unlabelled), ("survey", survey)):
        model = calibrate(Survey.of(reports), geometry, "auto", None, quietly).model
        alone = results_of(model, Survey.of(chain.from_iterable(tracks))).error_m.mean()
        tracked = [_tracked(model, geometry, tracks, gain_db) for gain_db in (0, -8)]
        yield [name, f"{alone:.2f}", *tracked]


def _tracked(model: Model, geometry: Geometry, tracks: list[list[Entry]], gain_db: float) -> str:
    misses_m, radii_m = [], []
    for entries in tracks:
        track = None
        for entry in entries:
            scan = Observation(ble={name: dbm + gain_db for name, dbm in entry.observation.ble.items()})
            [(track, answer, *_)], _ = follow_all(model, [Step(track, [scan], entry.time_s)], geometry, 0, 0)
            assert answer is not None
            misses_m.append(np.linalg.norm(np.array([answer.x, answer.y], float) - np.array([entry.x, entry.y], float)))
            radii_m.append(answer.accuracy_m or 0.0)
    return f"{np.mean(misses_m):.2f} ({np.mean(np.less_equal(misses_m, radii_m)):.0%})"


def _without_ranges(entries: list[Entry]) -> list[Entry]:
    return [each._replace(observation=replace(each.observation, ranges={})) for each in entries]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds buildings, ranges and receivers, as folders or .tar.xz files")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        sets = PublicSets(parser.parse_args().folder, Path(scratch))
        print_table(("receivers", "single scans", "tracked", "tracked, 8 dB fainter"), tag_rows(sets))
        print_table(HEADINGS, rows(sets))


if __name__ == "__main__":
    try:
        main()
    except HereaboutsError as error:
        sys.exit(f"error: {error}")
