"""Fitting the candidates without the held-out reports, choosing among them, and refitting the chosen on everything."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Bools, Ints
from app.positioning.blending import Opinion, blend, opinions
from app.positioning.methods.parts import Expert, Reader
from app.positioning.model import Model
from app.positioning.survey import NONE
from hereabouts.wire.records import Candidate
from workers.training.judging import Outcome, summarise
from workers.training.layout import stacked
from workers.training.lesson import Lesson, Recipe, Start, TrainingSet
from workers.training.mixing import Exam, mix, sharpened

Progress = Callable[[float, str], None]

# No further candidate is begun after so much processor time, unless it is the first for its kind of measurement.
BUDGET_S = 40.0
BUDGET_PER_REPORT_S = 0.001
# A trial only has to rank the candidates and set their temperatures.
TRIAL_EFFORT = 0.35
# Errors within this share of each other are a tie. A network's may be larger, as it sheds some with full training.
TIE, HURRIED_TIE = 0.04, 0.12
# A cell this many widths from every surveyed one is beside none. Its score drops by so much that it never counts.
BESIDE_CELLS = 2.0
ABSENT_NATS = 1e3
_TRIALS_FROM, _REFITS_FROM = 0.1, 0.55


@dataclass(frozen=True)
class Result:
    experts: tuple[Expert, ...]
    fallbacks: tuple[Expert, ...]
    candidates: list[Candidate]
    outcome: Outcome | None  # of the blend, on the held-out reports


@dataclass
class _Trial:
    recipe: Recipe
    expert: Expert
    candidate: Candidate
    said: Opinion  # about the held-out reports


class _Fitter:
    """Fits recipes on one lesson, building each kind of training set once."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson = lesson
        self._sets: dict[object, list[TrainingSet]] = {}

    def sets(self, recipe: Recipe) -> list[TrainingSet]:
        if recipe.sets not in self._sets:
            self._sets[recipe.sets] = recipe.sets(self._lesson)
        return self._sets[recipe.sets]

    def readers(self, recipe: Recipe, starts: Sequence[Start]) -> tuple[Reader, ...]:
        def start_for(training: TrainingSet) -> Start | None:
            wanted = set(training.space.transmitters)
            return max(starts, key=lambda start: len(wanted.intersection(start.space.transmitters)), default=None)

        return tuple(Reader(each.space, recipe.fit(each, start_for(each))) for each in self.sets(recipe))


class Contest:
    """`fold` says when each report of `lesson` is held out. `exam` holds those reports, if there are any."""

    def __init__(self, lesson: Lesson, fold: Ints, exam: Exam | None, active: Model | None, progress: Progress) -> None:
        self._lesson, self._exam, self._active, self._progress = lesson, exam, active, progress
        self._exam_fold = fold[fold != NONE]
        self._whole = _Fitter(lesson)
        hasty = replace(lesson, effort=TRIAL_EFFORT)
        self._fitters = {number: _Fitter(hasty.hiding(fold == number)) for number in np.unique(self._exam_fold)}
        self._absent = {number: _absent_cells(lesson, fold == number) for number in self._fitters}

    def run(self, recipes: Sequence[Recipe]) -> Result:
        recipes = [recipe for recipe in recipes if self._whole.sets(recipe)]
        if self._exam is None or not recipes:
            return self._untested(recipes)
        exam = self._exam
        trials, candidates = self._try_in_time(recipes, exam)
        shares = _with_close_runner_up(_mixed(exam, trials), trials)
        for number, share in shares.items():
            trials[number].expert = replace(trials[number].expert, weight=share)
            trials[number].candidate.weight = round(share, 3)
        chosen = [trials[number] for number in shares]
        result = exam.outcome(blend([trial.expert for trial in chosen], [trial.said for trial in chosen]).scores)

        spares = []
        for kind in dict.fromkeys(trial.recipe.sets for trial in trials):
            if all(trial.recipe.sets != kind for trial in chosen):
                alike = [trial for trial in trials if trial.recipe.sets == kind]
                spares.append(alike[next(iter(_mixed(exam, alike)))])
                spares[-1].candidate.note = "answers the scans that the others cannot read"
        refitted = []
        for done, trial in enumerate(chosen + spares):
            self._report(_REFITS_FROM, 1, done / len(chosen + spares), f"refitting {trial.recipe.name}")
            starts = [Start(reader.space, reader.classifier, self._lesson.cells) for reader in trial.expert.readers]
            refitted.append(
                replace(trial.expert, readers=self._whole.readers(trial.recipe, self._starts(trial.recipe) or starts))
            )
        return Result(tuple(refitted[: len(chosen)]), tuple(refitted[len(chosen) :]), candidates, result)

    def _untested(self, recipes: Sequence[Recipe]) -> Result:
        """With nothing to choose by, all have an equal say, except beside a method that judges itself."""
        judged = {recipe.sets for recipe in recipes if recipe.calibrated}
        equals = [recipe for recipe in recipes if recipe.calibrated or recipe.sets not in judged]
        experts, candidates = [], []
        for done, recipe in enumerate(equals):
            self._report(_TRIALS_FROM, 1, done / len(equals), f"fitting {recipe.name}")
            began = time.process_time()
            experts.append(Expert(recipe.name, self._whole.readers(recipe, self._starts(recipe))))
            candidates.append(Candidate(name=recipe.name, weight=round(1 / len(equals), 3), seconds=_since(began)))
        return Result(tuple(experts), (), candidates, None)

    def _try_in_time(self, recipes: Sequence[Recipe], exam: Exam) -> tuple[list[_Trial], list[Candidate]]:
        deadline = time.process_time() + BUDGET_S + BUDGET_PER_REPORT_S * len(self._lesson)
        trials: list[_Trial] = []
        skipped = []
        for done, recipe in enumerate(recipes):
            if time.process_time() > deadline and any(trial.recipe.sets == recipe.sets for trial in trials):
                skipped.append(Candidate(name=recipe.name, note="skipped: the time budget was spent"))
            else:
                self._report(_TRIALS_FROM, _REFITS_FROM, done / len(recipes), f"trying {recipe.name}")
                trials.append(self._try(recipe, exam))
        return trials, [trial.candidate for trial in trials] + skipped

    def _try(self, recipe: Recipe, exam: Exam) -> _Trial:
        began, cells = time.process_time(), len(self._lesson.cells)
        said = Opinion(np.zeros((len(exam.scans), cells), np.float32), np.zeros(len(exam.scans), bool))
        for number, fitter in self._fitters.items():
            # From scratch, because the active model has learned from the old held-out reports.
            expert = Expert(recipe.name, fitter.readers(recipe, []))
            rows = np.flatnonzero(self._exam_fold == number)
            said.scores[rows], said.speaks[rows] = opinions([expert], [exam.scans[row] for row in rows], cells)[0]
            said.scores[rows] -= ABSENT_NATS * np.outer(said.speaks[rows], self._absent[number])
        if not recipe.calibrated:
            expert = sharpened(exam, expert, said)
        score = summarise(exam.outcome(blend([expert], [said]).scores), exam.lesson.weight * said.speaks)
        return _Trial(recipe, expert, Candidate(name=recipe.name, score=score, seconds=_since(began)), said)

    def _starts(self, recipe: Recipe) -> list[Start]:
        active = self._active
        if active is None:
            return []
        own = [expert for expert in active.experts + active.fallbacks if expert.name == recipe.name]
        return [Start(reader.space, reader.classifier, active.cells) for expert in own for reader in expert.readers]

    def _report(self, first: float, last: float, share: float, doing: str) -> None:
        self._progress(first + (last - first) * share, doing)


def _absent_cells(lesson: Lesson, held: Bools) -> Bools:
    """The cells that exist only because of the held-out reports, and so would give away where those were."""
    cells, kept = lesson.cells, np.unique(lesson.cell[lesson.survey.placed & ~held])
    points, absent = stacked(cells.places, cells.layer), ~np.isnan(cells.places[:, 0])
    absent[absent] = KDTree(points[kept]).query(points[absent])[0] > BESIDE_CELLS * lesson.cell_size_m
    return absent


def _mixed(exam: Exam, trials: Sequence[_Trial]) -> dict[int, float]:
    favourite = next((number for number, trial in enumerate(trials) if trial.recipe.favoured), None)
    return mix(exam, [trial.expert for trial in trials], [trial.said for trial in trials], favourite)


def _with_close_runner_up(shares: dict[int, float], trials: Sequence[_Trial]) -> dict[int, float]:
    """Where one of its kind only just lost to the winner, the exam cannot tell them apart, and each gets half."""
    errors = [(trial.candidate.score and trial.candidate.score.mean_m) or np.inf for trial in trials]
    winner, *others = shares
    for number in np.argsort(errors, kind="stable").tolist() if not others else ():
        recipe = trials[number].recipe
        close = errors[number] < (1 + (HURRIED_TIE if recipe.hurried else TIE)) * errors[winner]
        if (
            number != winner
            and close
            and recipe.sets == trials[winner].recipe.sets
            and not trials[winner].recipe.favoured
        ):
            return {winner: 0.5, number: 0.5}
    return shares


def _since(began: float) -> float:
    return round(time.process_time() - began, 2)
