"""Holding back the CSI of a new access point until it says more about the place than about where people have been.

Older reports do not have it, wherever they were taken. Used at once, it would draw every scan that hears it to the few
places that have been reported since.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.positioning.arrays import Bools
from app.positioning.observation import Channel, Observation
from app.positioning.sparse import heard
from app.positioning.survey import NONE, Entry, Survey
from workers.training.dataset import Dataset
from workers.training.gridding import square_numbers
from workers.training.prepare.visits import worth
from workers.training.transmitters.lifespans import find_lifespans
from workers.training.transmitters.states import AREA_M

# A newcomer is mapped once this share of the surveyed areas has been reported since it came.
MAPPED_SHARE = 0.6
# It is used before that if most scans that hear it have fewer mapped transmitters than this.
ENOUGH_TRANSMITTERS = 2
# Only hearing and silence matter here, so every transmitter gets one ordinary level.
_ANY_DBM = -70.0


def without_newcomers(dataset: Dataset, has_csi: Bools) -> Dataset:
    survey = dataset.survey
    names = ([channel.transmitter for channel in channels] for channels in survey.channels)
    senders = Survey.of(Entry(Observation(dict.fromkeys(each, _ANY_DBM)), time_s=0) for each in names)
    # A report without CSI shows nobody to be silent.
    area = np.where(has_csi, square_numbers(survey, max(AREA_M, dataset.cell_size_m)), NONE)
    as_levels = replace(survey, transmitters=senders.transmitters, levels=senders.levels)
    life = find_lifespans(as_levels, area, worth(dataset.visit, area))

    latest = np.full(area.max() + 1, NONE)
    np.maximum.at(latest, area[area != NONE], np.flatnonzero(area != NONE))
    mapped = (latest[latest != NONE, None] >= life.start).mean(0) >= MAPPED_SHARE
    hearings = heard(senders.levels)
    deprived = hearings @ mapped.astype(np.float32) < ENOUGH_TRANSMITTERS
    early = ~mapped & (deprived @ hearings <= hearings.sum(axis=0) / 2)
    if not early.any():
        return dataset
    unwanted = {senders.transmitters[column].address for column in np.flatnonzero(early)}
    channels: list[Sequence[Channel]] = [
        [channel for channel in each if channel.transmitter not in unwanted] for each in survey.channels
    ]
    return replace(dataset, survey=replace(survey, channels=channels))
