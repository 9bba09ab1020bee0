"""One calibration: from a site's reports to a model, its record, and how it compares with the active one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.positioning.arrays import Bools, Ints
from app.positioning.geometry import Geometry
from app.positioning.methods.parts import Expert, Pipeline
from app.positioning.model import Model
from app.positioning.survey import NONE, Standing, Survey
from hereabouts.errors import ConflictError
from hereabouts.wire.records import Candidate, IgnoredDevice, PlaceError, Record
from workers.training.assembly import Outcome, Task, assembled, former_experts, hardware_fitter
from workers.training.dataset import Dataset, Recipe
from workers.training.equipment.alone import from_equipment_alone
from workers.training.equipment.fitting import HardwareFitter
from workers.training.equipment.mounts import Mounts
from workers.training.equipment.validation import validated
from workers.training.methods import knn
from workers.training.methods.csi.spots import spots_of
from workers.training.methods.levels import level_sets
from workers.training.prepare.preparation import prepare
from workers.training.refit import refitted
from workers.training.registry import RECIPES
from workers.training.screening.screen import Doubt
from workers.training.selection.basis import basis_of, may_stand
from workers.training.selection.blending import ValidationSet
from workers.training.selection.folds import UNMAPPED_WEIGHT, hold_out
from workers.training.selection.metrics import Errors, summarise
from workers.training.selection.model_selection import ModelSelection, Progress
from workers.training.selection.promotion import Comparison, HeldOut, compare
from workers.training.selection.radius import fit_radius

_TOO_FEW_VISITS = "There are too few visits to hold any out, so the errors are unknown and the radius is a guess."
_REFUTED = "The equipment is left out, as the survey contradicts it: check its unit, axes and origin."


@dataclass(frozen=True)
class Calibration:
    model: Model
    record: Record
    comparison: Comparison | None  # with the active model, if there was one
    doubt: Ints  # for each report: why it is held back
    trusted: Bools  # its location was neither held back nor too vague


def calibrate(
    survey: Survey,
    geometry: Geometry,
    method: str,
    active: Model | None,
    progress: Progress,
    news_from: int = 0,
    recipes: Sequence[Recipe] = RECIPES,
    earlier: Record | None = None,
) -> Calibration:
    """`news_from` is the first period since an admin rolled back, if one did.

    `earlier` is the active model's record. With it, `auto` only refits that model where little has changed.
    """
    if active:
        seen = (survey.standing == Standing.UNJUDGED) & (survey.period <= active.period)
        survey = replace(survey, standing=np.where(seen, Standing.ESTABLISHED, survey.standing))
    progress(0.0, "screening the reports")
    # Whoever names a method wants to see that method alone.
    listed = Mounts.of(geometry if method == "auto" else replace(geometry, equipment=()))
    earlier = earlier if method == "auto" else None
    briefly = bool(active and earlier and may_stand(active, earlier, survey))
    try:
        prepared = prepare(survey, geometry, active, briefly)
    except ConflictError as error:
        if geometry.equipment and method != "auto":
            raise ConflictError(
                f"only `auto` can do with equipment alone, and {method} needs reports from two places"
            ) from error
        if not len(listed):
            raise
        progress(0.1, "mapping the equipment")
        held = survey.standing == Standing.HELD
        doubt = np.where(held, Doubt.AS_BEFORE, Doubt.NONE)
        unproven = Comparison(better=False) if active else None
        return Calibration(*from_equipment_alone(survey, listed, geometry.cell_size_m), unproven, doubt, ~held)
    asked = tuple(recipe for recipe in recipes if method in ("auto", recipe.method))
    task = Task(prepared, listed, method, asked, int(survey.period.max()), progress)
    kept = refitted(task, active, earlier) if active and earlier else None
    if briefly and not kept:
        prepared = prepare(survey, geometry, active)
        task = replace(task, prepared=prepared)
    model, record, comparison = kept or _selected(task, active, news_from)

    doubt = prepared.doubt
    if comparison and comparison.harmed and method == "auto":
        doubt = np.where(prepared.unconfirmed, Doubt.HARMFUL, doubt)
    trusted = (doubt == Doubt.NONE) & ~prepared.vague
    record.ignored_devices, record.ignored_reports = _ignored_devices(survey, doubt), int(np.count_nonzero(~trusted))
    return Calibration(model, record, comparison, doubt, trusted)


def _selected(task: Task, active: Model | None, news_from: int) -> Outcome:
    """Tries the candidates on held-out reports."""
    dataset = task.prepared.dataset
    fold, unmapped = hold_out(dataset)
    held = fold != NONE
    validation = (
        ValidationSet(replace(dataset, weight=dataset.weight * np.where(unmapped, UNMAPPED_WEIGHT, 1)).take(held))
        if held.any()
        else None
    )
    result = ModelSelection(dataset, fold, validation, active, task.progress).run(task.recipes)
    recognises = spots_of(dataset, result.experts + result.fallbacks) is not None
    radius = fit_radius(dataset, result.errors, fold, result.unproven, recognises)
    option, errors, refuted = 0, result.errors, False
    if fitter := hardware_fitter(task):
        option, errors, refuted = validated(fitter, dataset, fold, validation, result.scores, radius)
    if refuted:
        fitter = HardwareFitter(task.listed.take(np.zeros(0, int)), dataset.survey, dataset.cells, dataset.cell_size_m)
        option, errors, _ = validated(fitter, dataset, fold, validation, result.scores, radius)

    model, record = assembled(task, result.experts, result.fallbacks, radius, fitter, option)
    model = replace(model, former=former_experts(task, result.experts, active))
    record.candidates, held_out = result.candidates, None
    if validation is None:
        record.notes.append(_TOO_FEW_VISITS)
    if refuted:
        record.notes.append(_REFUTED)
    if validation and errors:
        held_out = HeldOut(validation.dataset, errors, unmapped[held])
        record.held_out = summarise(errors, validation.dataset.weight)
        record.place_errors = _place_errors(validation.dataset, errors)
        record.candidates += _never_updated(dataset, held, validation)
        if task.method == "auto" and not refuted:
            record.basis = basis_of(dataset, task.period, option)
    comparison = compare(active, model, task.prepared, held_out, news_from) if active else None
    record.candidates += [comparison.active] if comparison and comparison.active else []
    return model, record, comparison


def _ignored_devices(survey: Survey, doubt: Ints) -> list[IgnoredDevice]:
    """The named ones whose located reports are mostly held back."""
    located, held = (
        np.bincount(survey.source, rows) for rows in (survey.labelled, survey.labelled & (doubt != Doubt.NONE))
    )
    return [
        IgnoredDevice(device, f"{held[number]:,.0f} of its {located[number]:,.0f} located reports are held back")
        for number in np.flatnonzero(held > located / 2)
        if (device := survey.sources[number].device)
    ]


def _place_errors(held: Dataset, result: Errors) -> list[PlaceError]:
    measured = ~np.isnan(result.error_m)
    cells, numbers = np.unique(held.cell[measured], return_inverse=True)
    weight = held.weight[measured]
    errors = np.bincount(numbers, weight * result.error_m[measured]) / np.bincount(numbers, weight)
    columns = held.cells.places[cells].round(2).tolist(), held.cells.floor[cells].tolist(), errors.round(2).tolist()
    return [PlaceError(x, y, floor, error_m) for (x, y), floor, error_m in zip(*columns, strict=True)]


def _never_updated(dataset: Dataset, held: Bools, validation: ValidationSet) -> list[Candidate]:
    """What calibration buys: kNN on the first survey as it was measured, scored like every other candidate."""
    measured = replace(dataset, survey=dataset.as_measured())
    first = dataset.labelled & ~dataset.new & ~held
    first &= dataset.survey.period == dataset.survey.period[first].min(initial=dataset.survey.period.max())
    sets = level_sets(measured.take(first)) if first.any() and dataset.new.any() else []
    if not sets:
        return []
    expert = Expert("knn, never updated", tuple(Pipeline(each.encoder, knn.fit(each, None)) for each in sets))
    score = summarise(validation.errors(validation.scores(expert).logits), validation.dataset.weight)
    return [Candidate(name=expert.name, score=score, note="a baseline")]
