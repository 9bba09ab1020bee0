"""A calibration that keeps the active model's choice of methods."""

from dataclasses import replace

from app.positioning.model import Model
from hereabouts.wire.records import Record
from workers.training.assembly import Outcome, Task, assembled, former_experts, hardware_fitter
from workers.training.selection.basis import same_transmitters, still_stands
from workers.training.selection.model_selection import refitted_on
from workers.training.selection.promotion import ACTIVE_MODEL, compare

_REFITTED = "Little had changed, so the methods were only refitted. The scores are from when they were last compared."


def refitted(task: Task, active: Model, earlier: Record) -> Outcome | None:
    """The active model's methods, blend and radius on today's reports. None unless that is plainly enough."""
    dataset, chosen = task.prepared.dataset, active.experts + active.fallbacks
    usable = {expert.name for expert in chosen} <= {recipe.name for recipe in task.recipes}
    if not (earlier.basis and usable and still_stands(active, earlier, dataset)):
        return None
    task.progress(0.1, f"refitting {earlier.method}")
    fitted = refitted_on(dataset, chosen, task.recipes, active, briefly=True)
    if len(fitted) < len(chosen):
        return None
    experts, fallbacks = fitted[: len(active.experts)], fitted[len(active.experts) :]
    fitter = hardware_fitter(task)
    option = earlier.basis.equipment_option
    model, record = assembled(task, experts, fallbacks, active.radius, fitter, option, active.footprint)
    same_doubts = bool(task.prepared.former) == bool(active.former)
    if not (same_doubts and same_transmitters(active, earlier, model, record, dataset)):
        return None
    model = replace(model, former=former_experts(task, experts, active))
    comparison = compare(active, model, task.prepared)
    if comparison.established_loss_m or comparison.forgets:
        return None
    record.basis, record.refitted = earlier.basis, True
    record.held_out, record.place_errors = earlier.held_out, earlier.place_errors
    record.candidates = [each for each in earlier.candidates if each.name != ACTIVE_MODEL]
    record.notes.append(_REFITTED)
    return model, record, comparison
