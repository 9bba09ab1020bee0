"""The model of a site that has equipment, and reports from fewer than two places."""

import numpy as np

from app.positioning.beliefs import Radius
from app.positioning.equipment.hardware import EQUIPMENT_BASE_M, EQUIPMENT_GAIN
from app.positioning.model import Model
from app.positioning.survey import Survey
from hereabouts.wire.records import Record
from workers.training.equipment.fitting import HardwareFitter
from workers.training.equipment.ground import NO_CELLS
from workers.training.equipment.mounts import Mounts
from workers.training.equipment.placing import method_names, places_of
from workers.training.prepare.preparation import unscreened


def from_equipment_alone(site: Survey, listed: Mounts, cell_size_m: float) -> tuple[Model, Record]:
    survey = unscreened(site, cell_size_m)
    fitter = HardwareFitter(listed, survey, NO_CELLS, cell_size_m)
    hardware = fitter.options()[0]
    known = set(hardware.transmitters)
    is_known = np.array([name in known for name in survey.transmitters], bool)
    # With no scan to go by, no share of unknown readings is a sign of change.
    known_share = float(is_known[survey.levels.indices].mean()) if survey.levels.nnz else 0.0
    model = Model(
        cells=hardware.cells,
        cell_size_m=float(fitter.ground.widths_m.min()),
        period=int(site.period.max(initial=0)),
        experts=(),
        fallbacks=(),
        radius=Radius(EQUIPMENT_BASE_M, EQUIPMENT_GAIN, reach_m=0.0),
        expected=np.zeros(len(hardware.cells), np.float32),
        known_share=known_share,
        hardware=hardware,
    )
    return model, Record(
        method="+".join(method_names(hardware, survey)),
        equipment=places_of(survey, listed, fitter, hardware),
        unknown_share=round(1 - known_share, 4),
        notes=[
            "Positions come from where the equipment hangs. Their errors are unknown until some places are surveyed."
        ],
    )
