"""Temperatures and blend weights, from what the candidates say about held-out reports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.blending import Scores, blend, expert_scores, softmax
from app.positioning.methods.parts import Expert
from app.positioning.observation import Observation
from workers.training.dataset import Dataset
from workers.training.selection.metrics import Errors, advantage, errors

SHARPNESSES = 2.0 ** np.arange(-2, 2.1, 0.5)
# Halving or doubling the sharpness must gain this share of the error, so that a few reports cannot push it far.
SHARPNESS_PENALTY = 0.01
# The error alone hardly minds overconfidence, but a tracker does. One nat of surprise costs this share of the error.
SURPRISE_COST = 0.03
LEAST_PROBABILITY = 1e-6
# A few answers that are lost altogether must not decide between candidates.
WORST_UNITS = 5.0
SHARES = (0.15, 0.3, 0.5)
# Every expert slows every locate, so it must gain this share of the error, and so many standard errors.
MIN_GAIN = 0.025
MIN_ERRORS = 1.0
# One split shows either revisits or new places, mostly. A favourite is an expert that is made for both: it keeps this
# share of the blend unless its loss is so many times the best one's.
FAVOURITE_SHARE = 0.5
FAVOUR = 1.5
# To unseat or dilute it takes this many standard errors, since the best of some thirty options is put against it.
FAVOURITE_ERRORS = 3.0


@dataclass(frozen=True, eq=False)
class ValidationSet:
    """The held-out reports."""

    dataset: Dataset

    @cached_property
    def groups(self) -> Ints:
        """Reports whose errors are not independent: those of visits that began in the same cell."""
        _, first, visit = np.unique(self.dataset.visit, return_index=True, return_inverse=True)
        return np.asarray(self.dataset.cell[first][visit])

    @cached_property
    def scans(self) -> list[Observation]:
        return [self.dataset.survey.observation(row) for row in range(len(self.dataset))]

    def scores(self, expert: Expert) -> Scores:
        return expert_scores([expert], self.scans, len(self.dataset.cells))[0]

    def errors(self, logits: Floats) -> Errors:
        return errors(self.dataset.cells, softmax(logits), self.dataset.survey)

    def losses(self, logits: Floats, unit_m: float) -> Floats:
        """For each report, its error in units of `unit_m`, plus a little for how unlikely its own cell was held."""
        dataset, probabilities = self.dataset, softmax(logits)
        surprise = -np.log(probabilities[np.arange(len(dataset)), dataset.cell] + LEAST_PROBABILITY)
        result = errors(dataset.cells, probabilities, dataset.survey)
        placed_loss = np.minimum(result.cost_m / unit_m, WORST_UNITS) + SURPRISE_COST * surprise
        # Whether a zone is right does not depend on the temperature, so there the surprise is all there is.
        return np.asarray(np.where(result.placed, placed_loss, surprise))

    def unit_m(self, scores: Sequence[Scores]) -> float:
        """The best candidate's mean error, to measure gains against."""
        costs = (np.average(self.errors(own.logits).cost_m, weights=self.dataset.weight) for own in scores)
        return max(float(min(costs)), self.dataset.cell_size_m / 4)


def sharpened(validation: ValidationSet, expert: Expert, scores: Scores) -> Expert:
    if not scores.valid.any():
        return expert
    weight, unit_m = validation.dataset.weight * scores.valid, validation.unit_m([scores])
    losses = [
        np.average(validation.losses(scores.logits * np.float32(each), unit_m), weights=weight) for each in SHARPNESSES
    ]
    best = np.argmin(losses + SHARPNESS_PENALTY * np.log2(SHARPNESSES) ** 2)
    return replace(expert, sharpness=float(SHARPNESSES[best]))


def mix(
    validation: ValidationSet,
    experts: Sequence[Expert],
    scores: Sequence[Scores],
    favourite: int | None,
    alone: bool = False,
) -> dict[int, float]:
    """Weights by the experts' numbers: the best one, which others join for a clear gain unless it is to be `alone`."""
    weight, unit_m = validation.dataset.weight, validation.unit_m(scores)

    def losses(shares: dict[int, float]) -> Floats:
        chosen = [replace(experts[number], weight=share) for number, share in shares.items()]
        return validation.losses(blend(chosen, [scores[number] for number in shares]).logits, unit_m)

    def best_of(options: list[dict[int, float]]) -> tuple[dict[int, float], Floats]:
        return min(((option, losses(option)) for option in options), key=lambda tried: float(weight @ tried[1]))

    shares, current = best_of([{number: 1.0} for number in range(len(experts))])
    if favourite is not None:
        own, heard = losses({favourite: 1.0}), weight * scores[favourite].valid
        excess, standard_error = (
            advantage(own - FAVOUR * current, heard, validation.groups) if heard.any() else (1.0, 0.0)
        )
        if excess <= FAVOURITE_ERRORS * standard_error:
            shares, current = {favourite: 1.0}, own
    while not alone and (others := [number for number in range(len(experts)) if number not in shares]):
        options = [{n: w * (1 - s) for n, w in shares.items()} | {other: s} for other in others for s in SHARES]
        options = [option for option in options if favourite not in shares or option[favourite] >= FAVOURITE_SHARE]
        if not options:
            break
        wider, better = best_of(options)
        # A favourite already weighs all that the others read.
        gain, standard_error = advantage(current - better, weight, validation.groups)
        needed = FAVOURITE_ERRORS if favourite in shares else MIN_ERRORS
        if gain < max(MIN_GAIN, needed * standard_error):
            break
        shares, current = wider, better
    return shares
