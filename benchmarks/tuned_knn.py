"""The best that nearest neighbours can do on a split, with their settings chosen by looking at the test's answers."""

import math
from collections.abc import Iterator

from scipy.spatial.distance import cdist

from app.positioning.arrays import Floats
from app.positioning.survey import Survey
from workers.training.evaluation.plain_knn import features, nearest, voted
from workers.training.evaluation.results import Results, scored

MAX_NEIGHBOURS = 25
POWERS = 1, math.e
_LEVEL_SPAN_DB = 100


def tuned_knn(learned: Survey, asked: Survey) -> Results:
    """The lowest mean error of 150 settings: each k, three distances, and the levels plain or raised to a power."""

    def tried() -> Iterator[Results]:
        known, questions = (each.toarray() / _LEVEL_SPAN_DB for each in features(learned, asked))
        for power in POWERS:
            for distances in _distances(questions**power, known**power):
                rows, weights = nearest(distances, MAX_NEIGHBOURS)
                for k in range(1, MAX_NEIGHBOURS + 1):
                    yield scored(voted(learned, rows[:, :k], weights[:, :k]), asked)

    return min(tried(), key=lambda results: results.error_m.mean())


def _distances(questions: Floats, known: Floats) -> Iterator[Floats]:
    """Euclidean, Manhattan and Sørensen."""
    yield cdist(questions, known)
    yield (manhattan := cdist(questions, known, "cityblock"))
    yield manhattan / (questions.sum(axis=1)[:, None] + known.sum(axis=1))
