"""Which located reports are kept from the candidates, to score them on."""

from math import ceil
from typing import NamedTuple

import numpy as np

from app.positioning.arrays import Bools, Ints
from app.positioning.survey import NONE
from workers.training.dataset import SEED, Dataset
from workers.training.gridding import numbered, square_numbers

# Of the visits, in each fold. More of the new ones, because they are few and say most about tomorrow.
OLD_SHARE, NEW_SHARE = 0.12, 0.25
# People also stand between the surveyed points. A revisit flatters a model, and the hole that a whole point leaves
# does it an injustice, so both kinds are held out.
PLACE_SHARE = 0.07
# Such a hole is twice as wide as the gaps that people really stand in, so its reports count for less.
UNMAPPED_WEIGHT = 0.4
MIN_VISITS = 5
# Each fold costs a fit of every candidate, so there are several only until this many visits are held out.
ENOUGH_VISITS = 50
# With fewer places than this, those of one fold are too few to judge by.
FEW_PLACES = 100
MAX_FOLDS = 5
MAX_REPORTS_IN_FOLDS = 20_000
MAX_REPORTS = 3_000
# What one source measures next within a stride shares most of its error, so such reports are held out in blocks.
STRIDE_M, BLOCK_M = 1.1, 5.0
# A scan in which under this share of the readings has changed is the one before, in part refreshed.
REPEATED_BELOW = 0.5
GOLDEN = (5**0.5 - 1) / 2


class Split(NamedTuple):
    fold: Ints  # the one in which each report is held out, or `NONE`
    unmapped: Bools  # held out with every other stop in its cell


def hold_out(dataset: Dataset) -> Split:
    """Whole visits and whole places. With too few of them, nothing is held out."""
    rng, labelled = np.random.default_rng(SEED), dataset.labelled
    visit = dataset.visit if dataset.revisited else _blocks(dataset)
    stays = numbered(np.column_stack([visit, dataset.cell])[labelled])[0]
    stops = dataset.survey.placed & (np.bincount(stays[:, 0], minlength=visit.max() + 1) == 1)[visit]
    reports, visits, places = (
        len(np.unique(each)) for each in (np.flatnonzero(labelled), visit[labelled], dataset.cell[stops])
    )
    wanted = max(
        ceil(ENOUGH_VISITS / (visits * (OLD_SHARE + PLACE_SHARE * stops[labelled].mean()))),
        1 + (0 < places < FEW_PLACES),
    )
    folds = max(1, min(wanted, MAX_FOLDS, MAX_REPORTS_IN_FOLDS // reports))
    scale = min(1.0, MAX_REPORTS / (folds * reports * (NEW_SHARE + PLACE_SHARE)))
    fold = np.full(len(dataset), NONE)

    def deal(group: Ints, among: Bools, share: float) -> Bools:
        distinct = np.unique(group[among])
        # Golden-ratio steps spread each fold evenly. Chance alone would hide neighbours together and leave a hole.
        turn = ((np.arange(len(distinct)) * GOLDEN + rng.random()) % 1 / (share * scale)).astype(np.int64)
        turns = np.full(group.max() + 2, NONE)  # the last one is for `NONE`
        turns[distinct] = np.where(turn < folds, turn, NONE)
        dealt: Bools = labelled & (turns[group] != NONE)
        fold[dealt] = turns[group[dealt]]
        return dealt

    deal(visit, labelled & ~dataset.new, OLD_SHARE)
    deal(visit, labelled & dataset.new, NEW_SHARE)
    unmapped = deal(np.where(stops, dataset.cell, NONE), stops, PLACE_SHARE)

    # A floor or a named zone with nothing left to learn from would only measure the split.
    home = np.where(dataset.survey.placed, -1 - dataset.cells.layer[dataset.cell], dataset.cell)
    for number in range(folds):
        rest = labelled & (fold != number)
        fold[~rest & ~(np.isin(home, home[rest]) & (len(np.unique(dataset.cell[rest])) > 1))] = NONE
    if len(np.unique(visit[fold != NONE])) < MIN_VISITS:
        fold[:] = NONE
    return Split(fold, unmapped & (fold != NONE))


def _blocks(dataset: Dataset) -> Ints:
    """The visits, joined by squares where they follow each other within a stride or repeat a scan that a phone kept.

    A table without times has no runs, although it may have been measured in one go. CSI differs within a stride.
    """
    survey, order = dataset.survey, np.argsort(dataset.survey.source, kind="stable")
    before, after = dataset.measured[order[:-1]], dataset.measured[order[1:]]
    repeated = np.diff((before - after).indptr) < REPEATED_BELOW * np.diff(after.indptr)
    follows = np.zeros(len(dataset), bool)
    follows[order[1:]] = repeated | (np.linalg.norm(np.diff(survey.places[order], axis=0), axis=1) <= STRIDE_M)
    follows &= survey.placed & np.array([not channels for channels in survey.channels])
    _, first, visit = np.unique(dataset.visit, return_index=True, return_inverse=True)
    # A visit goes where its first report does.
    close = follows[first][visit]
    block = np.where(close, dataset.visit.max() + 1 + square_numbers(survey, BLOCK_M)[first][visit], dataset.visit)
    # A small room has too few to judge by.
    return block if len(np.unique(block[dataset.labelled])) >= ENOUGH_VISITS else dataset.visit
