"""When each scan was really taken. The order of scans decides which transmitters are gone, and clocks can be wrong."""

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.survey import Survey
from workers.training.gridding import numbered

# A report is late if one that arrived before it is dated this much after it.
LATE_S = 3_600
# So many reports around a moment show which transmitters there were.
CONTEMPORARIES = 500
# Late reports are of their date if this share of their readings is of transmitters that were heard then,
USUAL_KNOWN_SHARE = 0.75
# unless this much more of them is of those that were heard when they arrived.
CLEAR_LEAD = 0.1
MAX_CHECKED_SITTINGS = 200


def true_times(survey: Survey) -> Floats:
    """`survey` is in order of arrival.

    No scan was taken after it arrived. One that is dated long before may have waited in a queue. But if it hears the
    transmitters of its arrival, its clock is behind, and it is put there. An imported file's dates are believed.
    """
    time_s = np.fmin(survey.time_s, survey.received_s)
    before_s = np.maximum.accumulate(time_s)
    late = (time_s < before_s - LATE_S) & ~np.isnan(survey.received_s)
    if not late.any():
        return np.asarray(time_s)
    punctual = np.flatnonzero(~late)
    punctual = punctual[np.argsort(time_s[punctual], kind="stable")]
    punctual_s, sitting = time_s[punctual], numbered(np.column_stack([survey.source, survey.period]))[1]

    def known_share(rows: Ints, moment_s: float) -> float:
        first = max(int(np.searchsorted(punctual_s, moment_s)) - CONTEMPORARIES, 0)
        around = np.arange(first, min(first + 2 * CONTEMPORARIES, len(punctual)))
        nearest = punctual[around[np.argsort(np.abs(punctual_s[around] - moment_s), kind="stable")[:CONTEMPORARIES]]]
        readings = survey.levels[rows].indices
        return float(np.isin(readings, survey.levels[nearest].indices).mean()) if len(readings) else 1.0

    counts = np.bincount(sitting[late])
    for number in np.argsort(-counts, kind="stable")[: min(MAX_CHECKED_SITTINGS, np.count_nonzero(counts))]:
        rows = np.flatnonzero(late & (sitting == number))
        then, now = known_share(rows, float(np.median(time_s[rows]))), known_share(rows, before_s[rows[0]])
        if now > then + CLEAR_LEAD or (then < USUAL_KNOWN_SHARE and now > then - CLEAR_LEAD):
            time_s[rows] += before_s[rows[0]] + 1 - time_s[rows].min()
    return np.asarray(time_s)
