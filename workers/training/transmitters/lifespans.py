"""When each transmitter came, went or moved, and which ones travel. Reports are in order of time.

Silence counts against a transmitter only where it used to be heard, and only as much as it used to be heard there.
So a quiet weekend, or reports from one wing, say nothing about the rest.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.methods.levels import SILENCE_DBM
from app.positioning.sparse import heard, masked, row_numbers, with_data
from app.positioning.survey import NONE, Survey
from workers.training.prepare.visits import witnesses
from workers.training.prepare.weights import VAGUE_M
from workers.training.transmitters.hearing import listeners

# Silence where this many hearings were due is no chance: e^−10 if scans were independent, and they are not quite.
MISSED_HEARINGS = 10.0
# So many hearings may be strays, such as old scans with a wrong date, if each is outweighed by that many missed ones.
STRAY_HEARINGS = (0, 3, 12, 50)
# A file without times arrives within this long, in no order of time. So that much of a first survey is one moment.
OPENING_S = 600.0
# Unlabelled scans show a move only if no one source sent over this share of them.
LONE_SHARE = 0.75
# Added to an area's count of scans, so that one hearing in one scan does not mean "always heard here".
RATE_DOUBT = 2.0
# A move is looked for at this many of the longest pauses, and of the latest starts of periods.
MOVE_TIMES = 6
# Maps a and b differ by Σ(a − b)² / Σ(a² + b²): 0 when equal, 1 when they do not overlap, 0.2 when one is halved.
MOVED_DIFFERENCE = 0.5
# It must have gained this much, and lost as much: five scans that hear −75 dBm in place of nothing.
MOVED_EVIDENCE_DB2 = 5 * 30.0**2
# One that has moved twice travels, until it has stayed put this long.
SETTLED_S = 30 * 86_400
# A fixed transmitter is this loud only within some ten metres.
LOUD_DBM = -60.0
LOUD_SPREAD_M = 25.0
# A loud transmitter travels if, over this many areas, place explains less than this share of its variance.
TRAVEL_AREAS = 8
TRAVEL_REPEATS = 16  # readings beyond the first of each area, from which that share is known
TRAVEL_EXPLAINED = 0.15


@dataclass(frozen=True)
class Lifespans:
    """For each transmitter: reports from `start` up to `end` would have heard it, where it is now or was last."""

    start: Ints
    end: Ints
    moved: Bools
    travelling: Bools
    reports: int

    @property
    def new(self) -> Bools:
        return self.start > 0

    @property
    def gone(self) -> Bools:
        return self.end < self.reports


class Exposure:
    """How much reporting each group of places got in any stretch of rows."""

    def __init__(self, group: Ints, weight: Floats) -> None:
        rows = np.flatnonzero(group != NONE)
        rows = rows[np.argsort(group[rows], kind="stable")]
        self._stride = np.int64(len(group) + 1)
        self._keys = group[rows] * self._stride + rows
        self._totals = np.append(0, weight[rows].cumsum())

    def before(self, group: Ints, row: Ints | int) -> Floats:
        """What each `group` got before its `row`. The two broadcast."""
        first, last = (np.searchsorted(self._keys, group * self._stride + each) for each in (0, row))
        return np.asarray(self._totals[last] - self._totals[first], np.float32)

    def between(self, groups: int, start: Ints, end: Ints) -> Floats:
        """groups × stretches."""
        bounds, numbers = np.unique(np.concatenate([start, end]), return_inverse=True)
        totals = self.before(np.arange(groups)[:, None], bounds)
        return np.asarray(totals[:, numbers[len(start) :]] - totals[:, numbers[: len(start)]])


def find_lifespans(survey: Survey, area: Ints, worth: Floats) -> Lifespans:
    """`area` numbers patches some metres wide. A report in none (`NONE`) shows who is alive, and not who is silent."""
    start, end = np.zeros((2, len(survey.transmitters)), np.int64)
    moved, travelling = np.zeros((2, len(start)), bool)
    for columns, listening in listeners(survey, area):
        life = _of_one_kind(replace(survey, levels=survey.levels[:, columns]), np.where(listening, area, NONE), worth)
        start[columns], end[columns], moved[columns], travelling[columns] = (
            life.start,
            life.end,
            life.moved,
            life.travelling,
        )
    return Lifespans(start, end, moved, travelling, len(survey))


def _of_one_kind(survey: Survey, area: Ints, worth: Floats) -> Lifespans:
    levels, reports = survey.levels, len(survey)
    rows = row_numbers(levels)
    opening = np.count_nonzero((survey.period == survey.period[0]) & (survey.time_s < survey.time_s[0] + OPENING_S))
    start, end = _lives(levels, _gathering(area, worth), Exposure(area, worth), int(opening))

    # An unlabelled scan is placed by the very levels that are in question, so one odd radio could move anything.
    guessed = ~survey.labelled & (area != NONE)
    counts = np.bincount(witnesses(survey, guessed)[guessed], minlength=1)
    worth = worth * ~(guessed & (counts.max() > LONE_SHARE * counts.sum()))
    gather, exposure = _gathering(area, worth), Exposure(area, worth)
    moved_at = _moves(survey, gather, exposure, start, end)
    earlier = _moves(survey, gather, exposure, start, moved_at)
    later = _moves(survey, gather, exposure, moved_at, end * (moved_at > 0))
    moved_at = np.maximum(moved_at, later)
    restless = (earlier + later > 0) & (survey.time_s[end - 1] - survey.time_s[moved_at] < SETTLED_S)
    settled = masked(levels, rows >= moved_at[levels.indices])
    travelling = restless | _travelling(survey, settled, gather)
    return Lifespans(np.maximum(start, moved_at), end, moved_at > 0, travelling, reports)


def _gathering(area: Ints, worth: Floats) -> csr_array:
    """areas × reports: multiplying by it sums the reports of each area."""
    known = np.flatnonzero((area != NONE) & (worth > 0))
    return csr_array((worth[known].astype(np.float32), (area[known], known)), shape=(area.max() + 1, len(area)))


def _lives(levels: csr_array, gather: csr_array, exposure: Exposure, opening: int) -> tuple[Ints, Ints]:
    """Each transmitter's first row and the one after its last, where it was missed often enough before or after."""
    reports, by_transmitter = levels.shape[0], levels.tocsc()
    counts, rows = np.diff(by_transmitter.indptr), np.append(by_transmitter.indices, 0).astype(np.int64)
    # A transmitter is due only in the areas where it was ever heard, which on a large site are few.
    hearings, start = gather @ heard(levels), np.zeros(len(counts), np.int64)
    area, column, end = row_numbers(hearings), hearings.indices, start + reports
    to_opening, in_all = exposure.before(area, opening), exposure.before(area, reports)
    best_before = best_after = np.full(len(counts), MISSED_HEARINGS)
    for strays in STRAY_HEARINGS:
        usable = counts > 4 * strays
        first = np.where(usable, rows[np.minimum(by_transmitter.indptr[:-1] + strays, len(rows) - 1)], 0)
        last = np.where(usable, rows[np.maximum(by_transmitter.indptr[1:] - 1 - strays, 0)] + 1, 0)
        to_first, to_last = (exposure.before(area, each[column]) for each in (first, last))
        rates = usable[column] * hearings.data / (to_last - to_first + RATE_DOUBT)
        before, after = (
            _column_sums(hearings, rates * silent) - strays * MISSED_HEARINGS
            for silent in (to_first * (first >= opening)[column], in_all - np.maximum(to_last, to_opening))
        )
        start, best_before = np.where(before >= best_before, first, start), np.maximum(before, best_before)
        end, best_after = np.where(after >= best_after, last, end), np.maximum(after, best_after)
    return start, end


def _moves(survey: Survey, gather: csr_array, exposure: Exposure, start: Ints, end: Ints) -> Ints:
    """The row between `start` and `end` from which each transmitter's map is most unlike its earlier one, or 0."""
    moved_at, columns = np.zeros_like(start), np.flatnonzero(end > start)
    if not len(columns):
        return moved_at
    start, end, levels = start[columns], end[columns], survey.levels[:, columns]
    rows = row_numbers(levels)
    levels = masked(levels, (start[levels.indices] <= rows) & (rows < end[levels.indices]))
    pauses = np.argsort(np.diff(survey.time_s), kind="stable")[-MOVE_TIMES:] + 1
    periods = np.flatnonzero(np.diff(np.maximum.accumulate(survey.period)))[-MOVE_TIMES:] + 1
    heights = with_data(levels, np.maximum(levels.data - SILENCE_DBM, 0))
    total = gather @ heights
    if not total.nnz:
        return moved_at
    area, column = row_numbers(total), total.indices
    to_start, to_end = (exposure.before(area, each[column]) for each in (start, end))
    largest = np.full(len(start), MOVED_DIFFERENCE)
    earlier, by_report = np.zeros_like(total.data), gather.tocsc()
    for last, row in pairwise([0, *np.union1d(pauses, periods)]):
        to_cut = np.clip(exposure.before(np.arange(total.shape[0]), row)[area], to_start, to_end)
        count_before, count_after = to_cut - to_start, to_end - to_cut
        earlier += (by_report[:, last:row].tocsr() @ heights[last:row]).sorted_indices()[area, column]
        before, after = earlier / count_before.clip(1e-6), (total.data - earlier) / count_after.clip(1e-6)
        # An area weighs by how well the difference of its two means is known.
        weight = count_before * count_after / (count_before + count_after).clip(1e-6)
        change = after - before
        power = _column_sums(total, weight * (before**2 + after**2))
        # Growing louder or fainter everywhere is no move: it must have gained in some places and lost in others.
        gained, lost = (_column_sums(total, weight * np.maximum(sign * change, 0) ** 2) for sign in (1, -1))
        difference = (gained + lost) / power.clip(1e-6)
        found = (difference > largest) & (np.minimum(gained, lost) > MOVED_EVIDENCE_DB2)
        moved_at[columns[found]], largest[found] = row, difference[found]
    return moved_at


def _column_sums(matrix: csr_array, values: Floats) -> Floats:
    """`values` take the place of those that `matrix` stores."""
    return np.bincount(matrix.indices, values, matrix.shape[1]).astype(float)


def _spans(matrix: csr_array, values: Floats) -> Floats:
    """For each row, the range of the `values` of its stored columns."""
    least, most = (np.full(matrix.shape[0], start) for start in (np.inf, -np.inf))
    np.minimum.at(least, row_numbers(matrix), values[matrix.indices])
    np.maximum.at(most, row_numbers(matrix), values[matrix.indices])
    return np.asarray(most - least)


def _travelling(survey: Survey, levels: csr_array, gather: csr_array) -> Bools:
    """Loud at places too far apart, or loud all over and no louder in one area than in another."""
    placed, sharp = survey.placed, ~(survey.accuracy_m >= VAGUE_M)
    gather = masked(gather, sharp[gather.indices])
    loud = heard(masked(levels, levels.data >= LOUD_DBM))
    # Each area has one say, so that a few mistyped places do not count for much.
    loud_in = csr_array((gather @ loud).T)
    loud_in = masked(loud_in, (gather @ placed > 0)[loud_in.indices])
    centres = (gather @ np.nan_to_num(survey.places)) / (gather @ placed).clip(1e-6)[:, None]
    scattered = np.zeros(levels.shape[1], bool)
    # One that is loud only within a small box need not be looked at.
    spans_m = np.hypot(*(_spans(loud_in, centres[:, axis]) for axis in (0, 1)))
    for column in np.flatnonzero((np.diff(loud_in.indptr) >= TRAVEL_AREAS / 2) & (spans_m > LOUD_SPREAD_M)):
        places = centres[loud_in.indices[loud_in.indptr[column] : loud_in.indptr[column + 1]]]
        scattered[column] = np.median(np.linalg.norm(places - np.median(places, axis=0), axis=1)) > LOUD_SPREAD_M

    ones = heard(gather)
    above = levels.data - LOUD_DBM
    counts, sums, squares = (ones @ with_data(levels, above**power) for power in (0, 1, 2))
    readings, areas, total = counts.sum(axis=0), heard(counts).sum(axis=0), sums.sum(axis=0)
    explained = sums.multiply(sums).multiply(with_data(counts, 1 / counts.data))
    within = (squares - explained).sum(axis=0) / (readings - areas).clip(1)
    overall = (squares.sum(axis=0) - total**2 / readings.clip(1)) / (readings - 1).clip(1)
    flat = (areas >= TRAVEL_AREAS) & (readings - areas >= TRAVEL_REPEATS) & (within >= (1 - TRAVEL_EXPLAINED) * overall)
    travelling: Bools = scattered | (flat & (total > 0))
    # If most of what is heard seems to travel, it is the locations that are loose.
    return travelling & bool(readings[travelling].sum() <= readings.sum() / 2)
