"""A split that someone else chose: every method learns from one survey, and is asked all of another."""

from collections.abc import Sequence

from app.positioning.geometry import Geometry
from app.positioning.survey import Survey
from hereabouts.errors import InvalidInputError
from workers.training.evaluation.answers import Answers, answers_of
from workers.training.evaluation.plain_knn import PLAIN_KNN, plain_knn
from workers.training.evaluation.plan import content_of
from workers.training.evaluation.replay import quietly, recalibrated
from workers.training.selection.model_selection import Progress


def answer_split(
    learned: Survey, asked: Survey, geometry: Geometry, methods: Sequence[str], progress: Progress = quietly
) -> dict[str, Answers]:
    """Each method's answers, and then a plain kNN's. Nothing of `asked` reaches a calibration."""
    _check(learned, asked)
    answers: dict[str, Answers] = {}

    def report(share: float, _detail: str) -> None:
        progress((len(answers) + share) / len(methods), method)

    for method in methods:
        answers[method] = answers_of(recalibrated(learned, geometry, method, None, report), asked)
    return answers | {PLAIN_KNN: plain_knn(learned, asked)}


def copies(learned: Survey, asked: Survey) -> int:
    """How many of `asked` are too like one of `learned` to have been measured apart."""
    known = {content_of(learned, row) for row in range(len(learned))} - {None}
    return sum(content_of(asked, row) in known for row in range(len(asked)))


def _check(learned: Survey, asked: Survey) -> None:
    if not learned.labelled.any():
        raise InvalidInputError("no training scan has a usable place, so there is no map to learn")
    if not len(asked):
        raise InvalidInputError("no test scan has a usable place, so there is nothing to measure an error against")
    if not (learned.placed.any() and asked.placed.any()) and set(learned.zones).isdisjoint(asked.zones):
        raise InvalidInputError(
            "the training and test scans share no kind of place: give both coordinates, or the same names of zones"
        )
    if _addresses(learned).isdisjoint(_addresses(asked)):
        raise InvalidInputError(
            "the test scans share no transmitter with the training scans: check that the files spell them alike"
        )


def _addresses(survey: Survey) -> set[tuple[str, str]]:
    return {*survey.transmitters, *(("wifi", each.transmitter) for channels in survey.channels for each in channels)}
