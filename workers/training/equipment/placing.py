"""What a model's record says of its hardware."""

from math import dist, isnan

import numpy as np

from app.positioning.equipment.hardware import Hardware
from app.positioning.survey import Survey
from hereabouts.wire.records import BEACON_MARK, Placing, TransmitterPlace
from workers.training.equipment.fitting import HardwareFitter
from workers.training.equipment.inferring import inferred_places
from workers.training.equipment.mounts import STOREY_M, Mounts


def method_names(hardware: Hardware | None, survey: Survey) -> list[str]:
    if hardware is None:
        return []
    return ["equipment"] * bool(hardware.equipment) + ["ranges"] * bool(hardware.ranging and survey.ranged.any())


def places_of(
    survey: Survey, listed: Mounts, fitter: HardwareFitter | None, hardware: Hardware | None
) -> list[TransmitterPlace]:
    """Where the model takes each transmitter and anchor to hang."""
    found: dict[str, TransmitterPlace] = {}
    if fitter:
        mounts, numbers = fitter.mounts, {name: number for number, name in enumerate(fitter.mounts.ids)}
        for name, number in numbers.items():
            how: Placing = "misplaced" if name in fitter.moved else "listed"
            found[name] = _at(mounts, number, TransmitterPlace(id=name, how=how))
        for name, first in fitter.siblings.items():
            found[name] = _at(mounts, numbers[first], TransmitterPlace(id=name, how="sibling", of=first))
    if hardware and (ranging := hardware.ranging):
        for name, (x, y, height_m) in zip(ranging.ids, ranging.anchors.tolist(), strict=True):
            if name not in found and not np.isnan(x):
                floor = round(height_m / STOREY_M)
                found[name] = TransmitterPlace(id=name, how="inferred", x=round(x, 1), y=round(y, 1), floor=floor)
    places = [*found.values(), *inferred_places(survey, set(found))]
    given = {name: (x, y) for name, (x, y) in zip(listed.ids, listed.places.tolist(), strict=True) if not isnan(x)}
    for place in places:
        # A listed one is inferred only where the whole list was left out.
        if place.how in ("misplaced", "inferred") and (name := place.id.removeprefix(BEACON_MARK)) in given:
            place.id, place.how = name, "misplaced"
            place.off_m = round(dist(given[name], (place.x or 0.0, place.y or 0.0)), 1)
    return places


def _at(mounts: Mounts, number: int, place: TransmitterPlace) -> TransmitterPlace:
    if mounts.placed[number]:
        (place.x, place.y), place.floor = mounts.places[number].round(2).tolist(), int(mounts.floor[number])
    place.zone = mounts.zone[number]
    return place
