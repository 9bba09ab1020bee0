"""Whether a new model is published, that is, takes the place of the active one. Nothing else decides that."""

from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Bools
from app.positioning.model import Model
from hereabouts.wire.records import Candidate
from workers.training.dataset import Dataset
from workers.training.selection.blending import ValidationSet
from workers.training.selection.metrics import Errors, advantage, errors, summarise
from workers.training.selection.radius import usual_hearing

MIN_VISITS = 5
STANDARD_ERRORS = 2.0
# The candidates were trained briefly and on part of the reports, so to be worse they must lose by this share too.
MIN_LOSS = 0.15
MIN_GAIN = 0.02
# A model that knows this much more of a recent scan has followed a change of hardware, which a few visits may not show.
MORE_KNOWN_SHARE = 0.2


class Comparison(NamedTuple):
    """How a new model did against the active one."""

    better: bool  # clearly so
    loss_m: float | None = None  # by how much it is clearly worse
    active: Candidate | None = None


def objection(method: str, comparison: Comparison | None, rolled_back: bool, chosen_meanwhile: bool) -> str | None:
    """Why the new model stays unpublished, if it does. There is no `comparison` after a cold start."""
    if comparison is None:
        return None
    if chosen_meanwhile:
        return "an admin chose a version meanwhile"
    if method != "auto":
        return None
    if rolled_back:
        return None if comparison.better else "it was chosen by hand, and the new one is not clearly better"
    return None if comparison.loss_m is None else f"it is {comparison.loss_m:.2f} m better on new reports"


def compare(
    active: Model,
    model: Model,
    dataset: Dataset,
    validation: ValidationSet | None,
    ours: Errors | None,
    unmapped: Bools,
) -> Comparison:
    """Compares the two on the held-out reports that the active model has not seen either.

    Without enough of those, the active model would win by having seen the answers. Its recipe was then among the
    candidates, refitted on the same split, so the winner is no worse. To count as clearly better, the winner must beat
    the active model even so.
    """
    knows_more = model.known_share > usual_hearing(dataset, active.transmitters)[1] + MORE_KNOWN_SHARE
    if validation is None or ours is None:
        return Comparison(knows_more)
    held = validation.dataset
    # The active model knows the places that were hidden from the candidates.
    rows = (held.survey.period > active.period) & ~unmapped
    fair = len(np.unique(held.visit[rows])) >= MIN_VISITS
    if not fair:
        rows = ~unmapped if not unmapped.all() else unmapped
    theirs = errors(active.cells, active.beliefs([[scan] for scan in validation.scans]).probabilities, held.survey)
    note = "scored on the reports that are new to it" if fair else "scored on reports that it has learned from"
    candidate = Candidate(name="active model", score=summarise(theirs, held.weight * rows), note=note)
    weight = held.weight[rows]
    gain_m, standard_error_m = advantage((theirs.cost_m - ours.cost_m)[rows], weight, held.visit[rows])
    doubt_m, their_m = STANDARD_ERRORS * standard_error_m, float(np.average(theirs.cost_m[rows], weights=weight))
    better = gain_m > max(doubt_m, MIN_GAIN * their_m) or (knows_more and gain_m > 0)
    worse = fair and not knows_more and -gain_m > max(doubt_m, MIN_LOSS * their_m)
    return Comparison(better, -gain_m if worse else None, candidate)
