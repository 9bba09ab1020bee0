"""Whether a new model is published, that is, takes the place of the active one. Nothing else decides that.

The two are compared on what users would send: scans as they were measured, from places that were established before,
and from the latest reports.
"""

from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Bools
from app.positioning.beliefs import Beliefs
from app.positioning.model import Model
from app.positioning.sparse import heard
from app.positioning.survey import Standing, Survey
from hereabouts.wire.positions import Position
from hereabouts.wire.records import Candidate
from workers.training.dataset import Dataset
from workers.training.equipment.validation import errors_of
from workers.training.prepare.preparation import Preparation
from workers.training.selection.metrics import WRONG_LAYER_M, Errors, advantage, summarise
from workers.training.selection.probes import probes
from workers.training.selection.radius import known_share

ACTIVE_MODEL = "active model"
MIN_VISITS = 5
STANDARD_ERRORS = 2.0
# On new reports, the candidates were trained briefly and without some, so to be worse they must lose by this share too.
MIN_LOSS = 0.15
MIN_GAIN = 0.02
# At established places a model is worse if it loses by this share and this part of a cell. It is harmed by more.
SETBACK, HARM, LEAST_CELLS = 0.1, 0.25, 0.25
# A model that knows this much more of a recent scan has followed a change of hardware, which a few visits may not show.
MORE_KNOWN_SHARE = 0.2
# A scan with this share of its readings from transmitters that are gone is a thing of the past.
GONE_SHARE = 0.1
# The mean error is about this share of the radius that holds 68%, and so many answers name a wrong zone.
MEAN_PER_RADIUS, WRONG_ZONE_SHARE = 0.85, 0.15


class Comparison(NamedTuple):
    """How a new model did against the active one. Each loss is 0 unless it is clear."""

    better: bool  # clearly so
    new_loss_m: float = 0.0
    established_loss_m: float = 0.0
    harmed: bool = False  # that loss is too large for any honest change
    forgets: bool = False  # it no longer knows transmitters that are still in use
    active: Candidate | None = None


class HeldOut(NamedTuple):
    """The reports that the new model's candidates did not see, and how they were answered."""

    dataset: Dataset
    errors: Errors
    unmapped: Bools


def objection(method: str, comparison: Comparison | None, rolled_back: bool, chosen_meanwhile: bool) -> str | None:
    """Why the new model stays unpublished, if it does. There is no `comparison` after a cold start."""
    if comparison is None:
        return None
    if chosen_meanwhile:
        return "an admin chose a version meanwhile"
    if method != "auto":
        return None
    if rolled_back and not (comparison.better and not comparison.established_loss_m):
        return "it was chosen by hand, and the new one is not clearly better"
    if comparison.harmed:
        return f"it is {comparison.established_loss_m:.2f} m better at established places"
    if comparison.forgets:
        return "it knows transmitters that the new one lacks"
    return f"it is {comparison.new_loss_m:.2f} m better on new reports" if comparison.new_loss_m else None


def compare(
    active: Model,
    model: Model,
    prepared: Preparation,
    held_out: HeldOut | None = None,
    news_from: int = 0,
) -> Comparison:
    """Reports before the period `news_from` cannot show the new model to be better: an admin has overruled them."""
    dataset = prepared.dataset
    ours, theirs = (known_share(dataset, each.transmitters) for each in (model, active))
    has_news = dataset.survey.period.max() >= max(news_from, active.period + 1)
    knows_more = has_news and ours > theirs + MORE_KNOWN_SHARE
    # Unlabelled scans expire, and what they showed of new hardware with them.
    expired = len(active.transmitters.difference(dataset.survey.transmitters, model.transmitters)) / max(
        len(active.transmitters), 1
    )
    forgets = ours < theirs - MORE_KNOWN_SHARE or (expired > MORE_KNOWN_SHARE and not has_news)
    loss_m, harmed = _at_established_places(active, model, prepared)
    found = Comparison(knows_more, established_loss_m=loss_m, harmed=harmed, forgets=forgets)
    if held_out is None:
        return found

    held, errors, unmapped = held_out
    # The active model knows the places that were hidden from the candidates.
    rows = (held.survey.period >= max(news_from, active.period + 1)) & ~unmapped
    fair = len(np.unique(held.visit[rows])) >= MIN_VISITS
    if not fair:  # it has then seen the answers, so only a win says anything
        rows = ~unmapped if not unmapped.all() else unmapped
    before = _errors(active, held.as_measured())
    note = "scored on the reports that are new to it" if fair else "scored on reports that it has learned from"
    weight = held.weight[rows]
    gain_m, standard_error_m = advantage((before.cost_m - errors.cost_m)[rows], weight, held.visit[rows])
    doubt_m, their_m = STANDARD_ERRORS * standard_error_m, float(np.average(before.cost_m[rows], weights=weight))
    gains = gain_m > max(doubt_m, MIN_GAIN * their_m) and (fair or news_from <= active.period + 1)
    loses = fair and not knows_more and -gain_m > max(doubt_m, MIN_LOSS * their_m)
    return found._replace(
        better=gains or (knows_more and not (fair and gain_m < 0)),
        new_loss_m=-gain_m * loses,
        # The building has changed if the loss comes with a gain on reports that established ones agree with.
        harmed=harmed and not (fair and gains and not prepared.unconfirmed.any()),
        active=Candidate(name=ACTIVE_MODEL, score=summarise(before, held.weight * rows), note=note),
    )


def _at_established_places(active: Model, model: Model, prepared: Preparation) -> tuple[float, bool]:
    """The new model's loss, and whether that is harm. Only scans that both were made for count."""
    dataset = prepared.dataset
    among = dataset.labelled & (
        (dataset.survey.period <= active.period) | (dataset.survey.standing == Standing.ACCEPTED)
    )
    if not (prepared.established and among.any()):
        return 0.0, False
    asked, visit = probes(dataset, among, prepared.moved)
    before = _beliefs(active, asked)
    rows = np.flatnonzero((before.trust == 1) & ~_of_gone_hardware(asked, model, dataset.gone))
    if len(np.unique(visit[rows])) < 2:
        return 0.0, False
    theirs, ours = errors_of(before, active.cells, asked).cost_m[rows], _errors(model, asked.take(rows)).cost_m
    # A model that has learned these reports does better on them than on its users' scans, which is what it promises.
    answers = active.positions(before, top=0, version=0)
    promised_m = np.mean([_promised_m(answers[row]) for row in rows])
    loss_m, standard_error_m = advantage(ours - theirs, np.ones(len(rows)), np.arange(len(rows)))
    their_m = max(float(theirs.mean()), float(promised_m))
    loss_m -= their_m - theirs.mean()
    doubt_m = max(STANDARD_ERRORS * standard_error_m, LEAST_CELLS * active.cell_size_m)
    if loss_m <= max(doubt_m, SETBACK * their_m):
        return 0.0, False
    return loss_m, bool(loss_m > HARM * their_m)


def _of_gone_hardware(asked: Survey, model: Model, gone: Bools) -> Bools:
    """Nobody will send such scans again, unless the model has its doubts about that."""
    return np.asarray((heard(asked.levels) @ gone > GONE_SHARE * np.diff(asked.levels.indptr)) & (not model.former))


def _promised_m(answer: Position | None) -> float:
    if answer is None or answer.accuracy_m is None:
        return WRONG_ZONE_SHARE * WRONG_LAYER_M
    return MEAN_PER_RADIUS * answer.accuracy_m


def _beliefs(model: Model, asked: Survey) -> Beliefs:
    return model.beliefs([[asked.observation(row)] for row in range(len(asked))])


def _errors(model: Model, asked: Survey) -> Errors:
    return errors_of(_beliefs(model, asked), model.cells, asked)
