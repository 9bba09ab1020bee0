"""Fitting the candidates without the held-out reports, choosing among them, and refitting the chosen on everything."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from app.positioning.arrays import Bools, Ints
from app.positioning.blending import Scores, blend, expert_scores
from app.positioning.methods.parts import Expert, Pipeline
from app.positioning.model import Model
from app.positioning.survey import NONE
from hereabouts.wire.records import Candidate
from workers.training.dataset import Dataset, Recipe, TrainingSet, WarmStart
from workers.training.gridding import stacked
from workers.training.selection.blending import ValidationSet, mix, sharpened
from workers.training.selection.metrics import Errors, summarise

Progress = Callable[[float, str], None]

# A trial only has to rank the candidates and set their temperatures.
TRIAL_EFFORT = 0.35
# Where it is repeated for several folds, one that can be hurried spends this share of that on each.
REPEATED_TRIAL_SHARE = 0.7
# A first network goes on from its trial with this much. A site so small that it needs several folds needs less.
FINISHING_EFFORT, SMALL_FINISHING_EFFORT = 0.65, 0.5
# A network that has learned all but a few of the reports only has to take those in.
REFIT_EFFORT = 0.12
# Errors within this share of each other are a tie. A network's may be larger, as it sheds some with full training.
TIE, HURRIED_TIE = 0.04, 0.12
# A cell this many widths from every surveyed one is beside none. Its score drops by so much that it never counts.
BESIDE_CELLS = 2.0
ABSENT_NATS = 1e3
_TRIALS_FROM, _REFITS_FROM = 0.1, 0.55


@dataclass(frozen=True)
class Selection:
    experts: tuple[Expert, ...]
    fallbacks: tuple[Expert, ...]
    candidates: list[Candidate]
    errors: Errors | None  # of the blend, on the held-out reports
    unproven: bool = False  # those are from the survey's own occasions, so the leader's own doubts count too
    scores: Scores | None = None  # of the blend, about them


@dataclass
class _Trial:
    recipe: Recipe
    expert: Expert
    candidate: Candidate
    scores: Scores  # about the held-out reports


class _Fitter:
    """Fits recipes on one dataset, building each kind of training set once."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._sets: dict[object, list[TrainingSet]] = {}

    def sets(self, recipe: Recipe) -> list[TrainingSet]:
        if recipe.sets not in self._sets:
            self._sets[recipe.sets] = recipe.sets(self._dataset)
        return self._sets[recipe.sets]

    def pipelines(self, recipe: Recipe, starts: Sequence[WarmStart], effort: float = 1.0) -> tuple[Pipeline, ...]:
        """`effort` is a factor on the dataset's own, for a recipe that can be hurried."""

        def start_for(training: TrainingSet) -> WarmStart | None:
            wanted = set(training.encoder.transmitters)
            return max(starts, key=lambda start: len(wanted.intersection(start.encoder.transmitters)), default=None)

        sets = self.sets(recipe)
        if recipe.hurried:
            sets = [replace(each, dataset=replace(each.dataset, effort=effort * each.dataset.effort)) for each in sets]
        return tuple(Pipeline(each.encoder, recipe.fit(each, start_for(each))) for each in sets)


class ModelSelection:
    """`fold` says when each report of `dataset` is held out. `validation` holds those reports, if there are any."""

    def __init__(
        self, dataset: Dataset, fold: Ints, validation: ValidationSet | None, active: Model | None, progress: Progress
    ) -> None:
        self._dataset, self._validation, self._active, self._progress = dataset, validation, active, progress
        self._validation_fold = fold[fold != NONE]
        self._whole = _Fitter(dataset)
        hasty = replace(dataset, effort=TRIAL_EFFORT)
        self._fitters = {number: _Fitter(hasty.hiding(fold == number)) for number in np.unique(self._validation_fold)}
        self._absent = {number: _absent_cells(dataset, fold == number) for number in self._fitters}

    def run(self, recipes: Sequence[Recipe]) -> Selection:
        recipes = [recipe for recipe in recipes if self._whole.sets(recipe)]
        if self._validation is None or not recipes:
            return self._untested(recipes)
        validation = self._validation
        trials, candidates = self._try_all(recipes, validation)
        revisited = self._dataset.revisited
        shares = _mixed(validation, trials, revisited)
        leader = trials[next(iter(shares))].recipe
        unproven = leader.frugal and not revisited
        # A trial that was cut short and still won leaves no tie.
        if not (leader.favoured or leader.hurried or unproven):
            shares = _with_close_runner_up(shares, trials)
        for number, share in shares.items():
            trials[number].expert = replace(trials[number].expert, weight=share)
            trials[number].candidate.weight = round(share, 3)
        chosen = [trials[number] for number in shares]
        scores = blend([trial.expert for trial in chosen], [trial.scores for trial in chosen])

        spares = []
        for kind in dict.fromkeys(trial.recipe.sets for trial in trials):
            if all(trial.recipe.sets != kind for trial in chosen):
                alike = [trial for trial in trials if trial.recipe.sets == kind]
                spares.append(alike[next(iter(_mixed(validation, alike, revisited)))])
                spares[-1].candidate.note = "answers the scans that the others cannot read"
        refitted = []
        for done, trial in enumerate(chosen + spares):
            self._report(_REFITS_FROM, 1, done / len(chosen + spares), f"refitting {trial.recipe.name}")
            refitted.append(replace(trial.expert, pipelines=self._finished(trial)))
        experts, fallbacks = tuple(refitted[: len(chosen)]), tuple(refitted[len(chosen) :])
        return Selection(experts, fallbacks, candidates, validation.errors(scores.logits), unproven, scores)

    def _finished(self, trial: _Trial) -> tuple[Pipeline, ...]:
        """Fitted on everything. What goes on from its own hurried trial needs only the rest of its training."""
        if starts := _starts(self._active, trial.recipe.name):
            return self._whole.pipelines(trial.recipe, starts)
        starts = [WarmStart(each.encoder, each.classifier, self._dataset.cells) for each in trial.expert.pipelines]
        effort = SMALL_FINISHING_EFFORT if len(self._fitters) > 1 else FINISHING_EFFORT
        return self._whole.pipelines(trial.recipe, starts, effort)

    def _untested(self, recipes: Sequence[Recipe]) -> Selection:
        """With nothing to choose by, all have an equal say, except beside a method that judges itself."""
        judged = {recipe.sets for recipe in recipes if recipe.calibrated}
        equals = [recipe for recipe in recipes if recipe.calibrated or recipe.sets not in judged]
        experts, candidates = [], []
        for done, recipe in enumerate(equals):
            self._report(_TRIALS_FROM, 1, done / len(equals), f"fitting {recipe.name}")
            began = time.process_time()
            experts.append(Expert(recipe.name, self._whole.pipelines(recipe, _starts(self._active, recipe.name))))
            candidates.append(Candidate(name=recipe.name, weight=round(1 / len(equals), 3), seconds=_since(began)))
        return Selection(tuple(experts), (), candidates, None)

    def _try_all(self, recipes: Sequence[Recipe], validation: ValidationSet) -> tuple[list[_Trial], list[Candidate]]:
        trials: list[_Trial] = []
        skipped = []
        for done, recipe in enumerate(recipes):
            if note := self._reason_to_skip(recipe, [trial.recipe for trial in trials]):
                skipped.append(Candidate(name=recipe.name, note=note))
            else:
                self._report(_TRIALS_FROM, _REFITS_FROM, done / len(recipes), f"trying {recipe.name}")
                trials.append(self._try(recipe, validation))
        return trials, [trial.candidate for trial in trials] + skipped

    def _reason_to_skip(self, recipe: Recipe, tried: Sequence[Recipe]) -> str | None:
        """It follows from the reports alone, never from a clock, so that every machine tries the same candidates."""
        if not (alike := [each for each in tried if each.sets == recipe.sets]):
            return None
        if recipe.hurried and any(each.frugal for each in alike) and not self._dataset.revisited:
            return "skipped until most places have had three visits"
        obstacles = [recipe.obstacle(each) for each in self._whole.sets(recipe)]
        return f"skipped: {obstacles[0]}" if all(obstacles) else None

    def _try(self, recipe: Recipe, validation: ValidationSet) -> _Trial:
        began, cells = time.process_time(), len(self._dataset.cells)
        scores = Scores(np.zeros((len(validation.scans), cells), np.float32), np.zeros(len(validation.scans), bool))
        effort = REPEATED_TRIAL_SHARE if len(self._fitters) > 1 else 1.0
        for number, fitter in self._fitters.items():
            # From scratch, because the active model has learned from the old held-out reports.
            expert = Expert(recipe.name, fitter.pipelines(recipe, [], effort))
            rows = np.flatnonzero(self._validation_fold == number)
            scores.logits[rows], scores.valid[rows] = expert_scores(
                [expert], [validation.scans[row] for row in rows], cells
            )[0]
            scores.logits[rows] -= ABSENT_NATS * np.outer(scores.valid[rows], self._absent[number])
        if not recipe.calibrated:
            expert = sharpened(validation, expert, scores)
        score = summarise(validation.errors(blend([expert], [scores]).logits), validation.dataset.weight * scores.valid)
        return _Trial(recipe, expert, Candidate(name=recipe.name, score=score, seconds=_since(began)), scores)

    def _report(self, first: float, last: float, share: float, doing: str) -> None:
        self._progress(first + (last - first) * share, doing)


def refitted_on(
    dataset: Dataset, experts: Sequence[Expert], recipes: Sequence[Recipe], active: Model | None, briefly: bool = False
) -> tuple[Expert, ...]:
    """The same blend, learned from other reports. It goes on from the active model's likest weights."""
    fitter, by_name = _Fitter(dataset), {recipe.name: recipe for recipe in recipes}

    def refitted(expert: Expert) -> Expert:
        recipe, starts = by_name[expert.name], _starts(active, expert.name)
        return replace(expert, pipelines=fitter.pipelines(recipe, starts, REFIT_EFFORT if briefly else 1.0))

    return tuple(expert for expert in map(refitted, experts) if expert.pipelines)


def _starts(active: Model | None, name: str) -> list[WarmStart]:
    if active is None:
        return []
    own = [expert for expert in active.experts + active.fallbacks + active.former if expert.name == name]
    return [
        WarmStart(each.encoder, each.classifier, active.surveyed_cells) for expert in own for each in expert.pipelines
    ]


def _absent_cells(dataset: Dataset, held: Bools) -> Bools:
    """The cells that exist only because of the held-out reports, and so would give away where those were."""
    cells, kept = dataset.cells, np.unique(dataset.cell[dataset.survey.placed & ~held])
    points, absent = stacked(cells.places, cells.layer), cells.placed.copy()
    absent[absent] = KDTree(points[kept]).query(points[absent])[0] > BESIDE_CELLS * dataset.cell_size_m
    return absent


def _mixed(validation: ValidationSet, trials: Sequence[_Trial], revisited: bool) -> dict[int, float]:
    experts, scores = [trial.expert for trial in trials], [trial.scores for trial in trials]
    favourite = next((number for number, trial in enumerate(trials) if trial.recipe.favoured), None)
    frugal = next((number for number, trial in enumerate(trials) if trial.recipe.frugal), None)
    if favourite is None and frugal is not None and not revisited:
        return mix(validation, experts, scores, frugal, alone=True)
    return mix(validation, experts, scores, favourite)


def _with_close_runner_up(shares: dict[int, float], trials: Sequence[_Trial]) -> dict[int, float]:
    """Where one of its kind only just lost to the winner, validation cannot tell them apart, and each gets half."""
    errors = [(trial.candidate.score and trial.candidate.score.mean_m) or np.inf for trial in trials]
    winner, *others = shares
    for number in np.argsort(errors, kind="stable").tolist() if not others else ():
        recipe = trials[number].recipe
        close = errors[number] < (1 + (HURRIED_TIE if recipe.hurried else TIE)) * errors[winner]
        if number != winner and close and recipe.sets == trials[winner].recipe.sets:
            return {winner: 0.5, number: 0.5}
    return shares


def _since(began: float) -> float:
    return round(time.process_time() - began, 2)
