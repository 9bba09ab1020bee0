"""How much each report counts, and which ones a very large site learns from."""

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.survey import Survey
from workers.training.gridding import square_numbers

# A report this old counts half. The weight never reaches 0, so an old survey still maps what nobody revisits.
HALF_WEIGHT_AGE_S = 90 * 86_400
# A report that claims this accuracy counts half: signal strength itself is no finer.
HALF_WEIGHT_ACCURACY_M = 3.0
# A location that claims no better than this is of outdoor grade.
VAGUE_M = 6.0
# The newest data ends at this quantile, so that one report with a wrong clock does not age all the others.
NEWEST_QUANTILE = 0.999
MAX_LABELLED = 150_000
MAX_UNLABELLED = 10_000


def age_s(survey: Survey) -> Floats:
    return np.asarray(np.maximum(np.quantile(survey.time_s, NEWEST_QUANTILE, method="lower") - survey.time_s, 0))


def vagueness(survey: Survey) -> Floats:
    """1 + (accuracy / half-accuracy)². A report that claims no accuracy is exact."""
    return np.asarray(1 + (np.nan_to_num(survey.accuracy_m) / HALF_WEIGHT_ACCURACY_M) ** 2)


def report_weights(survey: Survey) -> Floats:
    """1 / (1 + age / half-age) / vagueness."""
    return np.asarray(1 / (1 + age_s(survey) / HALF_WEIGHT_AGE_S) / vagueness(survey))


def fair_share(group: Ints, merit: Floats, limit: int) -> Ints:
    """At most `limit` rows, in order: the best of every group, then the second best of every group, and so on."""
    order = np.lexsort((-merit, group))
    rank = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return np.sort(order[np.lexsort((-merit[order], rank))][:limit])


def sample(survey: Survey, cell_size_m: float, rng: np.random.Generator) -> Ints:
    """The rows to learn from, in order of time: the newest unlabelled ones, and as many from each cell as fit."""
    measured = survey.fingerprinted | survey.ranged
    labelled, unlabelled = np.flatnonzero(measured & survey.labelled), np.flatnonzero(measured & ~survey.labelled)
    if len(labelled) > MAX_LABELLED:
        cell = square_numbers(survey, cell_size_m)[labelled]
        # Sorting by an exponential draw over the weight samples by weight, without replacement.
        luck = rng.exponential(size=len(labelled)) / report_weights(survey)[labelled]
        labelled = labelled[fair_share(cell, -luck, MAX_LABELLED)]
    newest = unlabelled[np.argsort(survey.time_s[unlabelled], kind="stable")[-MAX_UNLABELLED:]]
    rows = np.sort(np.concatenate([labelled, newest]))
    return rows[np.argsort(survey.time_s[rows], kind="stable")]
