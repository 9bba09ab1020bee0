"""Calibrating at each step of a plan, as the service would have, and scoring the answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.positioning.geometry import Geometry
from app.positioning.model import Model
from app.positioning.survey import Standing, Survey
from hereabouts.wire.records import Record
from workers.training.calibration import Calibration, calibrate
from workers.training.evaluation.plan import ReplayPlan
from workers.training.evaluation.results import Results, results_of
from workers.training.selection.model_selection import Progress
from workers.training.selection.promotion import objection

BASELINE = "knn, never updated"


def quietly(_done: float, _detail: str) -> None:
    """Progress that nobody watches."""


def recalibrated(
    survey: Survey, geometry: Geometry, method: str, active: Model | None, progress: Progress = quietly
) -> Model:
    """The model that serves after a calibration."""
    return _serving(calibrate(survey, geometry, method, active, progress), method, active)


def _serving(result: Calibration, method: str, active: Model | None) -> Model:
    refused = objection(method, result.comparison, rolled_back=False, chosen_meanwhile=False)
    return active if active and refused else result.model


def replay(
    survey: Survey, geometry: Geometry, plan: ReplayPlan, methods: Sequence[str], progress: Progress = quietly
) -> dict[str, Results]:
    """Each method's results over all steps. Going forward in time, the first step's kNN is kept as the baseline."""
    if plan.forward:
        survey = replace(survey, period=np.sum([~step.learned for step in plan.steps], axis=0))
    names = [*methods, BASELINE] if plan.forward else list(methods)
    parts: dict[str, list[Results]] = {name: [] for name in names}
    serving: dict[str, Model] = {}
    records: dict[str, Record | None] = {}
    standing = {name: survey.standing.copy() for name in names}
    done, total = 0, len(names) * len(plan.steps)

    def report(share: float, _detail: str) -> None:
        progress((done + share) / total, f"step {done // len(names) + 1} of {len(plan.steps)}: {name}")

    for step in plan.steps:
        asked = survey.take(step.asked)
        for name in names:
            report(0, name)
            if name != BASELINE or name not in serving:
                active = serving.get(name) if plan.forward else None
                learned = replace(survey, standing=standing[name]).take(step.learned)
                method = "knn" if name == BASELINE else name
                result = calibrate(learned, geometry, method, active, report, earlier=records.get(name))
                serving[name] = _serving(result, method, active)
                records[name] = result.record if serving[name] is result.model else None
                if plan.forward:
                    standing[name][step.learned] = np.where(result.doubt, Standing.HELD, Standing.ESTABLISHED)
            parts[name].append(results_of(serving[name], asked))
            done += 1
    return {name: Results.joined(each) for name, each in parts.items()}
