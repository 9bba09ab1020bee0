"""How the experts, the equipment and the ranges do together on the held-out reports."""

from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Ints
from app.positioning.beliefs import Beliefs, Radius
from app.positioning.blending import Scores, abstention, softmax
from app.positioning.cells import Cells
from app.positioning.equipment.hardware import Hardware
from app.positioning.survey import NONE, Survey
from workers.training.dataset import Dataset
from workers.training.equipment.fitting import HardwareFitter
from workers.training.selection.blending import ValidationSet
from workers.training.selection.metrics import Errors, advantage, errors

SCANS_AT_ONCE = 32
# Another option than the first must gain so many standard errors.
STANDARD_ERRORS = 1.5
# A list is wrong as a whole if it makes the errors at so many places this many times as large.
MIN_PLACES, REFUTING_TIMES = 5, 1.5


class Validated(NamedTuple):
    option: int
    errors: Errors | None
    refuted: bool = False  # the survey does far better without the list


def validated(
    fitter: HardwareFitter,
    dataset: Dataset,
    fold: Ints,
    validation: ValidationSet | None,
    scores: Scores | None,
    radius: Radius,
) -> Validated:
    """The best of the fitter's options. `scores` are the experts' about the held-out reports."""
    if validation is None:
        return Validated(0, None)
    scores = scores or abstention(len(validation.dataset), len(dataset.cells))
    own_fold, held = fold[fold != NONE], validation.dataset
    chunks, found, new_place = [], [], np.zeros(len(held), bool)
    for number in np.unique(own_fold):
        options, rows = fitter.options(fold == number), np.flatnonzero(own_fold == number)
        new_place[rows] = ~np.isin(held.cell[rows], dataset.cell[fold != number])
        for some in np.array_split(rows, len(rows) // SCANS_AT_ONCE + 1):
            chunks.append(some)
            found.append([_errors(each, validation, some, scores, radius) for each in options])
    order = np.argsort(np.concatenate(chunks))
    results = [
        Errors(*(np.concatenate(each)[order] for each in zip(*parts, strict=True)))
        for parts in zip(*found, strict=True)
    ]

    # A revisit would flatter the fingerprints, however sparse they are.
    best = 0
    for number in range(1, len(results)) if new_place.any() else ():
        gains_m = (results[best].cost_m - results[number].cost_m)[new_place]
        gain_m, standard_error_m = advantage(gains_m, held.weight[new_place], held.cell[new_place])
        best = number if gain_m > STANDARD_ERRORS * standard_error_m else best
    # A wrong list throws a few answers very far, which no standard error would call significant.
    judged = new_place & scores.valid & held.survey.placed
    with_m, without_m = (
        each.cost_m @ (held.weight * judged) for each in (results[best], validation.errors(scores.logits))
    )
    refuted = (
        len(fitter.listed) and len(np.unique(held.cell[judged])) >= MIN_PLACES and with_m > REFUTING_TIMES * without_m
    )
    return Validated(best, results[best], bool(refuted))


def _errors(hardware: Hardware, validation: ValidationSet, rows: Ints, scores: Scores, radius: Radius) -> Errors:
    count, (heard, known, expected) = len(rows), np.ones((3, len(rows)), np.float32)
    probabilities, trust = softmax(scores.logits[rows]), scores.valid[rows].astype(np.float32)
    outside, base_m, nothing = [False] * count, [radius.base_m] * count, [None] * count
    before = Beliefs(probabilities, heard, known, expected, trust, outside, base_m, nothing, nothing)
    after = hardware.refine(before, [validation.scans[row] for row in rows], radius)
    return errors_of(after, hardware.cells, validation.dataset.survey.take(rows))


def errors_of(beliefs: Beliefs, cells: Cells, truth: Survey) -> Errors:
    result = errors(cells, beliefs.probabilities, truth)
    for row, fix in enumerate(beliefs.fixes):
        if fix and not np.isnan(result.error_m[row]):
            result.error_m[row] = np.hypot(*(truth.places[row] - (fix.x, fix.y)))
    return result
