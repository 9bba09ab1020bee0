"""Which reports are learned from, and which are asked, at each step of a replay."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.survey import Survey
from hereabouts.errors import InvalidInputError
from workers.training.dataset import SEED, without_labels
from workers.training.gridding import square_numbers, stacked
from workers.training.prepare.visits import SAME_STOP_S, find_visits
from workers.training.screening.vague import vague_fixes

DAY_S = 86_400
# So many questions give a step's mean error to about 2%.
MAX_QUESTIONS = 2_000
# A question is fair only where the map exists: this near to a learned report, or twice the survey's spacing.
MIN_REACH_M = 5.0
# A survey takes up to this long. Within it, a replay starts only once this share of the later reports are revisits.
SURVEY_S = 7 * DAY_S
REVISITED_SHARE = 0.9
# A replay needs this many questions, or this share of a small history. Otherwise folds say more.
ENOUGH_QUESTIONS, ENOUGH_SHARE = 200, 0.25
# Two fresh scans do not agree on this many readings to the decibel: one is the phone's cached copy of the other.
MIN_COPIED_READINGS = 8


class Step(NamedTuple):
    learned: Bools
    asked: Ints


@dataclass(frozen=True)
class ReplayPlan:
    steps: list[Step]
    forward: bool  # each step learns from all that came before its questions. If false, they are folds of visits.


def make_plan(survey: Survey, cell_size_m: float, steps: int) -> ReplayPlan:
    """Forward in time by days, or failing that by visits. A single survey is split into folds of whole visits."""
    if not survey.labelled.any():
        raise InvalidInputError("no report says where it was taken, so there is nothing to measure an error against")
    survey = without_labels(survey, vague_fixes(survey))  # they are no truth to measure against
    judge, labelled = _Judge(survey, cell_size_m), survey.labelled
    began = np.full(judge.visit.max() + 1, np.inf)
    np.minimum.at(began, judge.visit, survey.time_s)
    for starts in (survey.time_s // DAY_S * DAY_S, began[judge.visit]):
        fair = judge.steps(list(_forward(survey.time_s, np.unique(starts[labelled]), steps)))
        fair = [step for step in fair if judge.follows_the_survey(step)]
        if sum(len(step.asked) for step in fair) >= min(ENOUGH_QUESTIONS, ENOUGH_SHARE * labelled.sum()):
            return ReplayPlan(list(map(_thinned, fair)), forward=True)

    folds = max(steps, 2)
    fold = (np.random.default_rng(SEED).permutation(len(began)) % folds)[judge.visit]
    if fair := judge.steps([(fold != number, fold == number) for number in range(folds)]):
        return ReplayPlan(list(map(_thinned, fair)), forward=False)
    raise InvalidInputError(
        "there is nothing fair to test on, as the scans of one visit are near copies of each other: "
        f"survey more places, or visit these again at least {SAME_STOP_S / 60:.0f} minutes later and record the time"
    )


def _forward(time_s: Floats, starts: Floats, steps: int) -> Iterator[tuple[Bools, Bools]]:
    """Parts with equally many `starts`. The first is only learned from."""
    cuts = [part[0] for part in np.array_split(starts, min(steps + 1, len(starts)))[1:]]
    for cut, end in pairwise([*cuts, np.inf]):
        yield time_s < cut, (cut <= time_s) & (time_s < end)


def _thinned(step: Step) -> Step:
    return Step(step.learned, np.sort(np.random.default_rng(SEED).permutation(step.asked)[:MAX_QUESTIONS]))


class _Judge:
    """Decides which reports are fair questions: on the map, and no near copy of a report that was learned from."""

    def __init__(self, survey: Survey, cell_size_m: float) -> None:
        self.visit = find_visits(survey, cell_size_m)
        self._survey, self._cell_size_m = survey, cell_size_m
        self._square = square_numbers(survey, cell_size_m)
        self._content = np.array([content_of(survey, row) or row for row in range(len(survey))])
        # Less than 1 apart on every axis: one device, at one spot, within one stop's time.
        spots = np.nan_to_num(survey.places) / (cell_size_m / 2)
        self._moments = np.column_stack([spots, survey.time_s / SAME_STOP_S, survey.floor, survey.zone, survey.source])

    def steps(self, splits: list[tuple[Bools, Bools]]) -> list[Step]:
        labelled, found = self._survey.labelled, []
        for learned, held in splits:
            if len(np.unique(self._square[learned & labelled])) > 1:
                asked = np.flatnonzero(held & labelled)
                asked = asked[self._on_map(asked, learned) & ~self._copies(asked, learned)]
                found.append(Step(learned, asked))
        return [step for step in found if len(step.asked)]

    def follows_the_survey(self, step: Step) -> bool:
        """Half way through a survey, the next places lie beyond the edge of the map, and every method looks bad."""
        survey = self._survey
        if survey.time_s[step.asked].min() - survey.time_s[survey.labelled].min() >= SURVEY_S:
            return True
        later = np.flatnonzero(survey.labelled & ~step.learned)
        return bool(self._on_map(later, step.learned, self._cell_size_m).mean() >= REVISITED_SHARE)

    def _copies(self, asked: Ints, learned: Bools) -> Bools:
        apart = KDTree(self._moments[learned & self._survey.labelled]).query(
            self._moments[asked], p=np.inf, distance_upper_bound=1
        )[0]
        same_visit = np.isin(self.visit[asked], self.visit[learned])
        return np.asarray(same_visit | (apart < 1) | np.isin(self._content[asked], self._content[learned]))

    def _on_map(self, asked: Ints, learned: Bools, reach_m: float | None = None) -> Bools:
        survey = self._survey
        placed = survey.placed[asked]
        on_map = ~placed & np.isin(survey.zone[asked], survey.zone[learned])
        known = np.flatnonzero(learned & survey.placed)
        if len(known) and placed.any():
            known = known[np.unique(self._square[known], return_index=True)[1]]
            points = stacked(survey.places, survey.floor)
            tree = KDTree(points[known])
            on_map[placed] = tree.query(points[asked[placed]])[0] <= (reach_m or _reach_m(tree))
        return on_map


def _reach_m(squares: KDTree) -> float:
    """`squares` holds one point of each surveyed square."""
    points = squares.data
    spacing_m = np.ravel(squares.query(points, k=[2])[0])
    spacing_m = spacing_m[spacing_m <= np.ptp(points[:, :2], axis=0).sum()]  # not to another floor
    return max(MIN_REACH_M, 2 * float(np.median(spacing_m))) if len(spacing_m) else MIN_REACH_M


def content_of(survey: Survey, row: int) -> int | None:
    """Equal for two reports whose measurements are too alike to have been made twice. None if too few to tell."""
    if channels := survey.channels[row]:
        return hash(channels[0].values.tobytes())
    scan = survey.observation(row)
    levels = frozenset([*scan.wifi.items(), *scan.ble.items(), *scan.ranges.items()])
    return hash(levels) if len(levels) >= MIN_COPIED_READINGS else None
