"""Visits: runs of reports that are near copies of each other, and so are held out together or not at all."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.survey import NONE, Survey
from workers.training.gridding import numbered, square_numbers

# A phone that scans as it is carried reports every few seconds, and moves no faster than a brisk walk.
MAX_PAUSE_S = 5.0
MAX_SPEED_M_S = 2.5
# A phone that logs for hours has been to many places.
MAX_RUN_S = 120.0
# What one device hears in one cell changes little in this time.
SAME_STOP_S = 600.0
# However long a phone stays, it counts as no more than this many independent scans.
MAX_VISIT_WORTH = 3.0
# Some apps make up a name for each scan. One with fewer reports than this is no source of its own: its key is.
MIN_OWN_REPORTS = 5


def find_visits(survey: Survey, cell_size_m: float) -> Ints:
    """Numbers from 0, equal for the reports of one walk, one unbroken run or one stop in a cell."""
    order = np.lexsort([survey.time_s, survey.source])
    time_s = survey.time_s[order]
    pause_s = np.diff(time_s)
    step_m = np.nan_to_num(np.linalg.norm(np.diff(survey.places[order], axis=0), axis=1))
    joined = _alike(order, survey.source, survey.floor, survey.zone, survey.placed)
    joined &= (pause_s <= MAX_PAUSE_S) & (step_m <= MAX_SPEED_M_S * pause_s)
    began = np.maximum.accumulate(np.where(np.append(False, joined), 0, np.arange(len(order))))
    joined &= np.diff((time_s - time_s[began]) // MAX_RUN_S) == 0
    links = [(order[:-1][joined], order[1:][joined])]

    # Only those who stand still: the paths of passers-by would otherwise join up wherever they cross.
    run = np.empty(len(order), np.int64)
    run[order] = np.append(True, ~joined).cumsum() - 1
    cell = square_numbers(survey, cell_size_m)
    still = (np.bincount(numbered(np.column_stack([run, cell]))[0][:, 0]) == 1)[run] & (cell != NONE)
    order = np.lexsort([survey.time_s, cell, survey.source, still])
    joined = _alike(order, survey.source, cell, still, survey.time_s // SAME_STOP_S) & still[order[1:]]
    links.append((order[:-1][joined], order[1:][joined]))

    order = np.argsort(survey.walk, kind="stable")
    joined = _alike(order, survey.walk) & (survey.walk[order[1:]] != NONE)
    links.append((order[:-1][joined], order[1:][joined]))

    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1]), (ends[0], ends[1])), shape=(len(survey), len(survey)))
    return connected_components(graph, directed=False)[1]


def worth(visit: Ints, place: Ints) -> Floats:
    """What each report counts for as evidence: n scans of one visit to one place count as √n together."""
    group = numbered(np.column_stack([visit, place]))[1]
    sizes = np.bincount(group)[group]
    return np.asarray(np.minimum(np.sqrt(sizes), MAX_VISIT_WORTH) / sizes)


def witnesses(survey: Survey, among: Bools) -> Ints:
    """Each report's source, or its key if the source has no name or few `among` these. Keys are numbered last."""
    key = np.unique([source.key for source in survey.sources], return_inverse=True)[1]
    nameless = np.array([source.device is None for source in survey.sources])
    few = np.bincount(survey.source[among], minlength=len(key)) < MIN_OWN_REPORTS
    return np.asarray(np.where(few | nameless, len(key) + key, np.arange(len(key)))[survey.source])


def _alike(order: Ints, *columns: np.ndarray) -> np.ndarray:
    """Whether each row in `order` agrees with the next in all `columns`."""
    return np.asarray(np.logical_and.reduce([column[order[1:]] == column[order[:-1]] for column in columns]))
