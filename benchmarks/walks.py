"""The figures of docs/walks.md, from the public data sets: `python -m benchmarks.walks FOLDER [--seed N]`.

Only Wi-Fi is used. The truth is each scan's place between the surveyor's waypoints.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from app.formats.importing import ImportOptions, read_path
from app.positioning.freshness import observe
from app.positioning.model import Model
from app.positioning.origin import Origin
from app.positioning.survey import Entry, Survey
from app.positioning.tracking.tracker import Step, follow_all
from app.positioning.walks.fusing import Placement
from app.positioning.walks.placing import ScannedWalk, place_walk
from app.positioning.walks.refining import refine_walks
from benchmarks.accuracy import MALL_FOLDS, MALL_GRID
from benchmarks.public_sets import PublicSets
from benchmarks.service import LIBRARY
from hereabouts.wire.positions import Position
from hereabouts.wire.reports import Report
from hereabouts.wire.walks import Imu, TrackPoint, Walk
from workers.training.evaluation.replay import recalibrated

GOOD_FIX_M = 5


@dataclass
class Log:
    recording: ScannedWalk
    origin: Origin | None
    truth: dict[int, complex]  # by the number of the scan

    @classmethod
    def read(cls, path: Path) -> "Log":
        [walk] = read_path(path, ImportOptions()).items
        assert isinstance(walk, Walk)
        surveyed = read_path(path, ImportOptions(survey=True)).items
        marks = [each.location for each in surveyed if isinstance(each, Report) and each.location]
        first = walk.anchors[0]
        origin = Origin(first.lat, first.lon) if first.lat and first.lon else None
        places = [origin.to_site(at.lat or 0, at.lon or 0) if origin else (at.x or 0, at.y or 0) for at in marks]
        # The survey leaves out the scans before the first waypoint, on stairs, and after the last waypoint.
        stairs = [(a.t, b.t) for a, b in zip(walk.anchors, walk.anchors[1:], strict=False) if a.floor != b.floor]
        kept = [n for n, s in enumerate(walk.scans) if s.t >= first.t and not any(a < s.t <= b for a, b in stairs)]
        truth = {n: complex(*place) for n, place in zip(kept, places, strict=False)}
        heard = [n for n, scan in enumerate(walk.scans) if scan.wifi]
        recording = _recording(structs.replace(walk, scans=[walk.scans[n] for n in heard]))
        return cls(recording, origin, {number: truth[n] for number, n in enumerate(heard) if n in truth})

    def without_anchors(self) -> "Log":
        return replace(self, recording=replace(self.recording, walk=structs.replace(self.recording.walk, anchors=[])))

    def placed(self, model: Model | None = None) -> Placement:
        return place_walk(self.recording, self.origin, model)

    def scored(self, answers: Iterable[TrackPoint | Position | None]) -> list[tuple[float, float]]:
        """The miss and the radius of each answer whose scan has a true place."""
        return [
            (abs(complex(answer.x or 0, answer.y or 0) - self.truth[number]), answer.accuracy_m or 0)
            for number, answer in enumerate(answers)
            if answer and number in self.truth
        ]

    def tracked(self, model: Model, with_past: bool, with_motion: bool) -> list[Position | None]:
        answers, track, before_s = [], None, 0.0
        tables = structs.asdict(self.recording.walk.imu).items()
        for now_s, scan in zip(self.recording.scan_times, self.recording.observations, strict=True):
            rows = {name: [(t - now_s, *xyz) for t, *xyz in table if before_s < t <= now_s] for name, table in tables}
            imu, past = Imu(**rows) if with_motion else None, track if with_past else None
            [(track, answer, *_)], _ = follow_all(model, [Step(past, [scan], now_s, imu)], MALL_GRID, 1, 1)
            answers.append(answer)
            before_s = now_s
        return answers


def mall(logs: list[Log], seed: int) -> None:
    learned = [log for number, log in enumerate(logs) if number % MALL_FOLDS != seed % MALL_FOLDS]
    asked = logs[seed % MALL_FOLDS :: MALL_FOLDS]
    alone = [log.placed() for log in learned]
    together = _refined(learned, alone)
    _show("each walk alone", learned, [each.scan_places for each in alone])
    _show("refined together", learned, [each.scan_places for each in together])
    walked = recalibrated(_survey(learned, together), MALL_GRID, "auto", None)
    _show("single scans on the walks' map", asked, [log.tracked(walked, False, False) for log in asked])

    entries = (
        Entry(log.recording.observations[number], _time_s(log, number), place.real, place.imag)
        for log in learned
        for number, place in log.truth.items()
    )
    model = recalibrated(Survey.of(entries), MALL_GRID, "auto", None)
    _show("single scans on the surveyed map", asked, [log.tracked(model, False, False) for log in asked])
    _show("  tracked", asked, [log.tracked(model, True, False) for log in asked])
    _show("  tracked with motion rows", asked, [log.tracked(model, True, True) for log in asked])
    _show("  as walks with no anchor", asked, [log.without_anchors().placed(model).scan_places for log in asked])

    for times in (1, 10):
        survey, evidence = _survey(learned * times), dict(enumerate(each.evidence for each in alone * times))
        _time(f"refining {len(evidence)} walks", lambda: refine_walks(evidence, survey))  # noqa: B023
    for minutes in (6, 60):
        recording = _recording(LIBRARY.walk(60 * minutes, seed=0))
        _time(f"placing a simulated walk of {minutes} minutes", lambda: place_walk(recording, None, None))  # noqa: B023


def museum(logs: list[Log]) -> None:
    interpolated = []
    for log in logs:
        assert log.origin
        good = [fix for fix in log.recording.walk.gnss if fix.accuracy_m and fix.accuracy_m <= GOOD_FIX_M]
        places = [complex(*log.origin.to_site(fix.lat, fix.lon)) for fix in good]
        at_scans = np.interp(log.recording.scan_times, [fix.t for fix in good], np.array(places))
        interpolated.append([TrackPoint(0, place.real, place.imag, 0, GOOD_FIX_M) for place in at_scans])
    _show("museum: good fixes alone", logs, interpolated)
    _show("museum: fixes and raw sensors", logs, [log.without_anchors().placed().scan_places for log in logs])


def _recording(walk: Walk) -> ScannedWalk:
    return ScannedWalk(walk, [scan.t for scan in walk.scans], [observe(scan.wifi, []) for scan in walk.scans])


def _time_s(log: Log, scan: int) -> float:
    start = log.recording.walk.start
    return (start.timestamp() if start else 0) + log.recording.scan_times[scan]


def _survey(logs: list[Log], placements: list[Placement] | None = None) -> Survey:
    entries = []
    for walk, log in enumerate(logs):
        for number, scan in enumerate(log.recording.observations):
            entry = Entry(scan, _time_s(log, number), walk=walk)
            if placements and (at := placements[walk].scan_places[number]):
                entry = entry._replace(x=at.x, y=at.y, floor=at.floor, accuracy_m=at.accuracy_m)
            entries.append(entry)
    return Survey.of(entries)


def _refined(logs: list[Log], alone: list[Placement]) -> list[Placement]:
    return list(refine_walks(dict(enumerate(each.evidence for each in alone)), _survey(logs)).values())


def _show(name: str, logs: list[Log], answers: Iterable[Iterable[TrackPoint | Position | None]]) -> None:
    misses, radii = np.array([row for log, each in zip(logs, answers, strict=True) for row in log.scored(each)]).T
    answered = len(misses) / sum(len(log.truth) for log in logs)
    print(f"{name}: {misses.mean():.2f} m, {np.mean(misses <= radii):.0%} inside, {answered:.0%} answered", flush=True)


def _time(name: str, work: Callable[[], object]) -> None:
    began = time.process_time()
    work()
    print(f"{name}: {time.process_time() - began:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="which fifth of the mall's walks is held out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        museum([Log.read(path) for path in sorted((arguments.folder / "gnss").glob("*.xz"))])
        traces = sorted(PublicSets(arguments.folder, Path(scratch)).unpacked("mall").glob("path_data_files/*.txt"))
        mall([Log.read(path) for path in traces], arguments.seed)


if __name__ == "__main__":
    main()
