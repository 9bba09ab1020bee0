"""Holding back the CSI of a new access point until it says more about the place than about where people have been.

Older reports do not have it, wherever they were taken. Used at once, it would draw every scan that hears it to the few
places that have been reported since.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.positioning.arrays import Bools
from app.positioning.observation import Channel, Observation
from app.positioning.survey import NONE, Entry, Survey
from workers.training.census import AREA_M
from workers.training.layout import square_numbers
from workers.training.lesson import Lesson
from workers.training.lifespans import find_lifespans
from workers.training.sparse import heard
from workers.training.visits import worth

# A newcomer is mapped once this share of the surveyed areas has been reported since it came.
MAPPED_SHARE = 0.6
# It is used before that if most scans that hear it have fewer mapped transmitters than this.
ENOUGH_TRANSMITTERS = 2
# Only hearing and silence matter here, so every transmitter gets one ordinary level.
_ANY_DBM = -70.0


def without_newcomers(lesson: Lesson, has_csi: Bools) -> Lesson:
    survey = lesson.survey
    names = ([channel.transmitter for channel in channels] for channels in survey.channels)
    senders = Survey.of(Entry(Observation(dict.fromkeys(each, _ANY_DBM)), time_s=0) for each in names)
    # A report without CSI shows nobody to be silent.
    area = np.where(has_csi, square_numbers(survey, max(AREA_M, lesson.cell_size_m)), NONE)
    as_levels = replace(survey, transmitters=senders.transmitters, levels=senders.levels)
    life = find_lifespans(as_levels, area, worth(lesson.visit, area))

    latest = np.full(area.max() + 1, NONE)
    np.maximum.at(latest, area[area != NONE], np.flatnonzero(area != NONE))
    mapped = (latest[latest != NONE, None] >= life.start).mean(0) >= MAPPED_SHARE
    hearings = heard(senders.levels)
    deprived = hearings @ mapped.astype(np.float32) < ENOUGH_TRANSMITTERS
    early = ~mapped & (deprived @ hearings <= hearings.sum(axis=0) / 2)
    if not early.any():
        return lesson
    unwanted = {senders.transmitters[column].address for column in np.flatnonzero(early)}
    channels: list[Sequence[Channel]] = [
        [channel for channel in each if channel.transmitter not in unwanted] for each in survey.channels
    ]
    return replace(lesson, survey=replace(survey, channels=channels))
