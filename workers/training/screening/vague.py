"""Fixes of outdoor grade, which give way to sharper reports."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from app.positioning.arrays import Bools
from app.positioning.sparse import row_numbers
from app.positioning.survey import NONE, Survey
from workers.training.gridding import stacked
from workers.training.prepare.weights import VAGUE_M

# A vague fix gives way where there are enough reports that are so many times sharper.
SHARPER_TIMES = 3.0
SHARPER_REPORTS = 10
EARSHOT_DB = 6.0
# A walk's accuracy is our own estimate, and honest, so its weight takes care of it for longer.
VAGUE_WALK_M = 12.0


def vague_fixes(survey: Survey) -> Bools:
    """Outdoor-grade fixes where sharper reports have been, by their claim or by what they hear. The others stay."""
    accuracy_m, vague = np.nan_to_num(survey.accuracy_m), np.zeros(len(survey), bool)
    doubtful = survey.placed & (accuracy_m >= np.where(survey.walk == NONE, VAGUE_M, VAGUE_WALK_M))
    bands = np.floor(np.log2(np.maximum(accuracy_m / VAGUE_M, 1)))
    for band in np.unique(bands[doubtful]):
        rows = np.flatnonzero(doubtful & (bands == band))
        sharp = np.flatnonzero(survey.placed & (accuracy_m <= VAGUE_M * 2**band / SHARPER_TIMES))
        if len(sharp) >= SHARPER_REPORTS:
            points = stacked(survey.places, survey.floor)
            distances, _ = KDTree(points[sharp], balanced_tree=False).query(points[rows], k=[SHARPER_REPORTS])
            near = np.ravel(distances) < SHARPER_TIMES * accuracy_m[rows]
            vague[rows] = near | within_earshot(survey.levels[rows], survey.levels[sharp])
    return vague


def within_earshot(levels: csr_array, mapped: csr_array) -> Bools:
    """Whether each scan's loudest transmitter is one that enough `mapped` scans hear, some about as loudly."""
    rows = row_numbers(levels)
    loudest, ceiling = np.full(levels.shape[0], -np.inf, np.float32), np.full(levels.shape[1], -np.inf, np.float32)
    np.maximum.at(loudest, rows, levels.data)
    np.maximum.at(ceiling, mapped.indices, mapped.data)
    ceiling[np.bincount(mapped.indices, minlength=len(ceiling)) < SHARPER_REPORTS] = -np.inf
    familiar = (levels.data == loudest[rows]) & (levels.data <= ceiling[levels.indices] + EARSHOT_DB)
    return np.asarray(np.bincount(rows[familiar], minlength=len(loudest)) > 0)
