"""Newer CSI against the active model, which recognises surveyed spots where signal strength cannot."""

from dataclasses import replace

import numpy as np

from app.positioning.arrays import Bools, Ints
from app.positioning.model import Model
from app.positioning.survey import Survey
from workers.training.gridding import square_numbers
from workers.training.prepare.visits import worth
from workers.training.screening.stretches import AGREES, CONTRADICTS, MUTE, wrong_stretches

MAX_ASKED = 2_000
SCANS_AT_ONCE = 128
# An answer whose radius is within so many cells has recognised its spot. It contradicts a claim so many radii away.
SURE_CELLS, FAR_RADII = 1.0, 4.0
# No transmitter's CSI is captured from places this far apart.
FAR_M = 100.0


def contradicted_by(active: Model, survey: Survey, visit: Ints, newer: Bools) -> Bools:
    newer = newer & survey.placed & np.array([bool(each) for each in survey.channels], bool)
    rows = np.flatnonzero(newer)
    rows = rows[:: len(rows) // MAX_ASKED + 1]
    if not len(rows):
        return np.zeros(len(survey), bool)
    answers = []
    for some in np.array_split(rows, len(rows) // SCANS_AT_ONCE + 1):
        answers += active.positions(active.beliefs([[survey.observation(row)] for row in some]), top=0, version=0)
    x, y, floor, radius_m = np.array([(a.x, a.y, a.floor, a.accuracy_m) if a else [None] * 4 for a in answers], float).T
    error_m = np.hypot(*(survey.places[rows] - np.column_stack([x, y])).T) - np.nan_to_num(survey.accuracy_m[rows])
    size_m, same_floor = active.cell_size_m, floor == survey.floor[rows]
    far = (radius_m <= SURE_CELLS * size_m) & (~same_floor | (error_m > FAR_RADII * np.maximum(radius_m, size_m)))
    far |= error_m > FAR_M + FAR_RADII * radius_m
    sign, evidence = np.full(len(survey), MUTE), np.zeros(len(survey))
    sign[rows] = np.select([far, same_floor & (error_m <= radius_m + size_m)], [CONTRADICTS, AGREES], MUTE)
    found = replace(survey.take(rows), places=np.column_stack([x, y]))
    evidence[rows] = worth(visit[rows], square_numbers(found, size_m))
    return wrong_stretches(survey, newer, sign, evidence)
