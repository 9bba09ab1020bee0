"""A split that someone else chose: every method learns from one survey, and is asked all of another."""

from collections.abc import Sequence

from app.positioning.equipment.radios import radio_of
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
    _check(learned, asked, geometry)
    answers: dict[str, Answers] = {}

    def report(share: float, _detail: str) -> None:
        progress((len(answers) + share) / len(methods), method)

    for method in methods:
        answers[method] = answers_of(recalibrated(learned, geometry, method, None, report), asked)
    return answers | ({PLAIN_KNN: plain_knn(learned, asked)} if learned.labelled.any() else {})


def copies(learned: Survey, asked: Survey) -> int:
    """How many of `asked` are too like one of `learned` to have been measured apart."""
    known = {content_of(learned, row) for row in range(len(learned))} - {None}
    return sum(content_of(asked, row) in known for row in range(len(asked)))


def _check(learned: Survey, asked: Survey, geometry: Geometry) -> None:
    if not (learned.labelled.any() or geometry.equipment):
        raise InvalidInputError("no training scan has a usable place, so there is no map to learn")
    if not len(asked):
        raise InvalidInputError("no test scan has a usable place, so there is nothing to measure an error against")
    listed = [geometry.place_of(entry) for entry in geometry.equipment]
    placed = learned.placed.any() or any(place.x is not None for place in listed)
    if not (placed and asked.placed.any()) and {*learned.zones, *(place.zone for place in listed)}.isdisjoint(
        asked.zones
    ):
        raise InvalidInputError(
            "the training and test scans share no kind of place: give both coordinates, or the same names of zones"
        )
    if (_radios(learned) | {radio_of(entry.id) for entry in geometry.equipment}).isdisjoint(_radios(asked)):
        raise InvalidInputError(
            "the test scans share no transmitter with the training scans or the equipment: "
            "check that the files spell them alike"
        )


def _radios(survey: Survey) -> set[str]:
    scans = map(survey.observation, range(len(survey)))
    return set(map(radio_of, {name for scan in scans for name in (*scan.wifi_addresses(), *scan.ble, *scan.ranges)}))
