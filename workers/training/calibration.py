"""One calibration: from a site's reports to a model, its record, and whether to publish it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.positioning.arrays import Bools
from app.positioning.methods.parts import Expert, Reader
from app.positioning.model import Model, known_to
from app.positioning.survey import NONE, Survey
from hereabouts.errors import ConflictError
from hereabouts.wire.records import Candidate, PlaceError, Record
from workers.training import knn
from workers.training.contest import Contest, Progress
from workers.training.holdout import UNMAPPED_WEIGHT, hold_out
from workers.training.judging import Outcome, summarise
from workers.training.lesson import Lesson, Recipe
from workers.training.levels import level_sets
from workers.training.mixing import Exam
from workers.training.preparation import prepare
from workers.training.publishing import Decision, decide
from workers.training.radius import fit_radius, usual_hearing
from workers.training.registry import RECIPES


@dataclass(frozen=True)
class Calibration:
    model: Model
    record: Record
    publish: bool
    detail: str
    trusted: Bools  # for each report: false where its location was left out as a lie, a slip or too vague


def calibrate(
    survey: Survey,
    cell_size_m: float,
    method: str,
    active: Model | None,
    progress: Progress,
    must_beat_active: bool = False,
    recipes: Sequence[Recipe] = RECIPES,
) -> Calibration:
    """A named method always publishes. `auto` publishes what is no worse or, with `must_beat_active`, really better."""
    progress(0.0, "screening the reports")
    prepared = prepare(survey, cell_size_m, active.period if active else None)
    lesson, notes = prepared.lesson, prepared.notes
    fold, unmapped = hold_out(lesson)
    held = fold != NONE
    exam = (
        Exam(replace(lesson, weight=lesson.weight * np.where(unmapped, UNMAPPED_WEIGHT, 1)).take(held))
        if held.any()
        else None
    )
    if exam is None:
        notes.append("There are too few visits to hold any out, so the errors are unknown and the radius is a guess.")

    asked = [recipe for recipe in recipes if method in ("auto", recipe.method)]
    result = Contest(lesson, fold, exam, active, progress).run(asked)
    if not result.experts:
        raise ConflictError(
            f"{method} finds nothing that it can learn from in the located reports: "
            "send reports with signal strengths or CSI from at least two places"
        )

    expected, known_share = usual_hearing(lesson, known_to(result.experts + result.fallbacks))
    known_share *= prepared.common_share
    model = Model(
        cells=lesson.cells,
        cell_size_m=lesson.cell_size_m,
        period=int(survey.period.max()),
        experts=result.experts,
        fallbacks=result.fallbacks,
        radius=fit_radius(lesson, result.outcome, fold),
        expected=expected,
        known_share=known_share,
    )
    record = Record(
        method="+".join(expert.name for expert in result.experts),
        candidates=result.candidates,
        transmitters=prepared.transmitters,
        ignored_devices=prepared.ignored_devices,
        ignored_reports=int(np.count_nonzero(~prepared.trusted)),
        unknown_share=round(1 - known_share, 4),
        notes=notes,
    )
    if exam and result.outcome:
        record.held_out = summarise(result.outcome, exam.lesson.weight)
        record.place_errors = _place_errors(exam.lesson, result.outcome)
        record.candidates += _never_updated(lesson, held, exam)

    decision = Decision(True, "")
    if active:
        decision = decide(active, model, lesson, exam, result.outcome, unmapped[held], must_beat_active)
        record.candidates += [decision.active] if decision.active else []
    publish = decision.publish or method != "auto"
    error = (
        f", {record.held_out.mean_m:.2f} m off on held-out reports"
        if record.held_out and record.held_out.mean_m
        else ""
    )
    detail = f"trained {record.method}{error}" + ("" if publish else f"; the active model stays: {decision.reason}")
    return Calibration(model, record, publish, detail, prepared.trusted)


def _place_errors(held: Lesson, result: Outcome) -> list[PlaceError]:
    measured = ~np.isnan(result.error_m)
    cells, numbers = np.unique(held.cell[measured], return_inverse=True)
    weight = held.weight[measured]
    errors = np.bincount(numbers, weight * result.error_m[measured]) / np.bincount(numbers, weight)
    columns = held.cells.places[cells].round(2).tolist(), held.cells.floor[cells].tolist(), errors.round(2).tolist()
    return [PlaceError(x, y, floor, error_m) for (x, y), floor, error_m in zip(*columns, strict=True)]


def _never_updated(lesson: Lesson, held: Bools, exam: Exam) -> list[Candidate]:
    """What calibration buys: kNN on the first survey as it was measured, scored like every other candidate."""
    measured = replace(lesson, survey=replace(lesson.survey, levels=lesson.measured))
    first = lesson.labelled & ~lesson.new & ~held
    first &= lesson.survey.period == lesson.survey.period[first].min(initial=lesson.survey.period.max())
    sets = level_sets(measured.take(first)) if first.any() and lesson.new.any() else []
    if not sets:
        return []
    expert = Expert("knn, never updated", tuple(Reader(each.space, knn.fit(each, None)) for each in sets))
    score = summarise(exam.outcome(exam.opinion(expert).scores), exam.lesson.weight)
    return [Candidate(name=expert.name, score=score, note="a baseline")]
