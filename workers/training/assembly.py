"""Putting fitted experts together into a model and its record."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.positioning.beliefs import Radius
from app.positioning.footprint import Footprint
from app.positioning.methods.parts import Expert
from app.positioning.model import Model, known_to
from hereabouts.errors import ConflictError
from hereabouts.wire.records import Record
from workers.training.dataset import Recipe
from workers.training.equipment.fitting import HardwareFitter
from workers.training.equipment.mounts import Mounts
from workers.training.equipment.placing import method_names, places_of
from workers.training.methods.csi.gain import with_gain_states
from workers.training.methods.csi.spots import spots_of
from workers.training.prepare.preparation import Preparation
from workers.training.selection.footprint import footprint_of
from workers.training.selection.model_selection import Progress, refitted_on
from workers.training.selection.promotion import Comparison
from workers.training.selection.radius import known_share, usual_hearing


@dataclass(frozen=True)
class Task:
    """What one calibration works on."""

    prepared: Preparation
    listed: Mounts
    method: str
    recipes: tuple[Recipe, ...]  # those that answer to it
    period: int
    progress: Progress


Outcome = tuple[Model, Record, Comparison | None]


def hardware_fitter(task: Task) -> HardwareFitter | None:
    dataset, listed = task.prepared.dataset, task.listed
    if not (len(listed) or (task.method == "auto" and dataset.survey.ranged.any())):
        return None
    task.progress(1.0, "mapping the equipment and ranges")
    return HardwareFitter(listed, dataset.survey, dataset.cells, dataset.cell_size_m)


def assembled(
    task: Task,
    experts: tuple[Expert, ...],
    fallbacks: tuple[Expert, ...],
    radius: Radius,
    fitter: HardwareFitter | None,
    option: int,
    same_ground: Footprint | None = None,
) -> tuple[Model, Record]:
    """`option` numbers those of the `fitter`. `same_ground` is an earlier footprint of all that has been surveyed."""
    dataset, fitted = task.prepared.dataset, experts + fallbacks
    hardware = fitter.options()[option] if fitter else None
    if not (names := [expert.name for expert in experts] + method_names(hardware, dataset.survey)):
        raise ConflictError(
            f"{task.method} finds nothing that it can learn from in the located reports: "
            "send reports with signal strengths or CSI from at least two places, or with ranges from four"
        )
    known = known_to(fitted, hardware)
    share = known_share(dataset, known) * task.prepared.common_share
    model = Model(
        cells=hardware.cells if hardware else dataset.cells,
        cell_size_m=dataset.cell_size_m,
        period=task.period,
        experts=experts,
        fallbacks=fallbacks,
        radius=radius,
        expected=usual_hearing(dataset, known),
        known_share=share,
        footprint=footprint_of(dataset, fitted, same_ground),
        spots=spots_of(dataset, fitted),
        hardware=hardware,
    )
    return model, Record(
        method="+".join(names),
        transmitters=with_gain_states(task.prepared.transmitters, dataset, fitted),
        equipment=places_of(dataset.survey, task.listed, fitter, hardware),
        unknown_share=round(1 - share, 4),
        notes=list(task.prepared.notes),
    )


def former_experts(task: Task, chosen: Sequence[Expert], active: Model | None) -> tuple[Expert, ...]:
    """The methods that served before the change, if there were any: the reports in doubt had a say in today's."""
    before, recipes = task.prepared.former, task.recipes
    if before is None:
        return ()
    earlier = (active.former or active.experts) if active else ()
    usable = earlier and {expert.name for expert in earlier} <= {recipe.name for recipe in recipes}
    return refitted_on(before, earlier if usable else chosen, recipes, active)
