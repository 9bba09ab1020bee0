"""Whether a new model should take the place of the active one."""

from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Bools
from app.positioning.model import Model
from hereabouts.wire.records import Candidate
from workers.training.judging import Outcome, advantage, outcome, summarise
from workers.training.lesson import Lesson
from workers.training.mixing import Exam
from workers.training.radius import usual_hearing

MIN_VISITS = 5
STANDARD_ERRORS = 2.0
# The candidates were trained briefly and on part of the reports, so to be worse they must lose by this share too.
MIN_LOSS = 0.15
MIN_GAIN = 0.02
# A model that knows this much more of a recent scan has followed a change of hardware, which a few visits may not show.
MORE_KNOWN_SHARE = 0.2


class Decision(NamedTuple):
    publish: bool
    reason: str  # why not
    active: Candidate | None = None


def decide(
    active: Model,
    model: Model,
    lesson: Lesson,
    exam: Exam | None,
    result: Outcome | None,
    unmapped: Bools,
    must_beat: bool,
) -> Decision:
    """Compares the two on the held-out reports that the active model has not seen either.

    Without enough of those, the active model would win by having seen the answers. Its recipe was then among the
    candidates, refitted on the same split, so the winner is no worse. To count as really better, the winner must beat
    the active model even so.
    """
    knows_more = model.known_share > usual_hearing(lesson, active.transmitters)[1] + MORE_KNOWN_SHARE
    if exam is None or result is None:
        return Decision(
            knows_more or not must_beat, "too few visits could be held out to show that the new one is better"
        )

    held = exam.lesson
    # The active model knows the places that were hidden from the candidates.
    rows = (held.survey.period > active.period) & ~unmapped
    fair = len(np.unique(held.visit[rows])) >= MIN_VISITS
    if not fair:
        rows = ~unmapped if not unmapped.all() else unmapped
    theirs = outcome(active.cells, active.beliefs([[scan] for scan in exam.scans]).probabilities, held.survey)
    note = "scored on the reports that are new to it" if fair else "scored on reports that it has learned from"
    candidate = Candidate(name="active model", score=summarise(theirs, held.weight * rows), note=note)

    weight = held.weight[rows]
    gain_m, standard_error_m = advantage((theirs.cost_m - result.cost_m)[rows], weight, held.visit[rows])
    doubt_m, their_m = STANDARD_ERRORS * standard_error_m, float(np.average(theirs.cost_m[rows], weights=weight))
    if must_beat:
        better = gain_m > max(doubt_m, MIN_GAIN * their_m) or (knows_more and gain_m > 0)
        return Decision(better, "it was chosen by hand, and the new one is not clearly better", candidate)
    worse = fair and not knows_more and -gain_m > max(doubt_m, MIN_LOSS * their_m)
    return Decision(not worse, f"it is {-gain_m:.2f} m better on new reports", candidate)
