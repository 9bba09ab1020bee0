"""What a model's record says of its hardware."""

import numpy as np

from app.positioning.equipment.hardware import Hardware
from app.positioning.survey import Survey
from hereabouts.wire.records import TransmitterPlace
from workers.training.equipment.fitting import HardwareFitter
from workers.training.equipment.inferring import inferred_places
from workers.training.equipment.mounts import STOREY_M, Mounts


def method_names(hardware: Hardware | None, survey: Survey) -> list[str]:
    if hardware is None:
        return []
    return ["equipment"] * bool(hardware.equipment) + ["ranges"] * bool(hardware.ranging and survey.ranged.any())


def places_of(
    survey: Survey, fitter: HardwareFitter | None = None, hardware: Hardware | None = None
) -> list[TransmitterPlace]:
    """Where the model takes each transmitter and anchor to hang."""
    found: dict[str, TransmitterPlace] = {}
    if fitter:
        listed, mounts = fitter.listed, fitter.mounts
        for number, name in enumerate(mounts.ids):
            found[name] = _at(mounts, number, TransmitterPlace(id=name, how="listed"))
            if name in fitter.moved:
                found[name].how = "misplaced"
                found[name].off_m = round(float(np.hypot(*(mounts.places[number] - listed.places[number]))), 1)
        numbers = {name: number for number, name in enumerate(mounts.ids)}
        for name, first in fitter.siblings.items():
            found[name] = _at(mounts, numbers[first], TransmitterPlace(id=name, how="sibling", of=first))
    if hardware and (ranging := hardware.ranging):
        for name, (x, y, height_m) in zip(ranging.ids, ranging.anchors.tolist(), strict=True):
            if name not in found and not np.isnan(x):
                floor = round(height_m / STOREY_M)
                found[name] = TransmitterPlace(id=name, how="inferred", x=round(x, 1), y=round(y, 1), floor=floor)
    return [*found.values(), *inferred_places(survey, set(found))]


def _at(mounts: Mounts, number: int, place: TransmitterPlace) -> TransmitterPlace:
    if mounts.placed[number]:
        (place.x, place.y), place.floor = mounts.places[number].round(2).tolist(), int(mounts.floor[number])
    place.zone = mounts.zone[number]
    return place
