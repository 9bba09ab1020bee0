"""Nearest neighbours: the baseline, and the classifier of the methods that only transform features."""

from dataclasses import replace

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.methods.neighbours import Neighbours
from app.positioning.survey import NONE
from workers.training.dataset import SEED, Dataset, TrainingSet, WarmStart
from workers.training.gridding import Spreading, Targets, centred

NEIGHBOURS = 12
# Every locate reads all references, so they are held to 16 MB.
MAX_REFERENCE_VALUES = 4_000_000
# Votes stay close to their own cell: the neighbours already spread them.
VOTE_BLUR_CELLS = 0.5
VOTE_CELLS = 4
# Steps in which a vote is centred on its place. What is left over is a share of a cell, so wide ones take more.
TILTS, WIDE_TILTS = 5, 30


def fit(training: TrainingSet, _start: WarmStart | None) -> Neighbours:
    rows = reference_rows(training.dataset, training.features(np.arange(1)).size)
    return replace(neighbours(training.features(rows), training.dataset, rows), bands=training.bands)


def obstacle(training: TrainingSet) -> str | None:
    dataset = training.dataset
    work = len(np.unique(dataset.cell[dataset.labelled])) * training.features(np.arange(1)).size
    return "the site is too wide for it to keep a scan of each cell" if work > MAX_REFERENCE_VALUES else None


def reference_rows(dataset: Dataset, width: int) -> Ints:
    """The labelled rows, or a sample by weight where so many of `width` features would be too much to serve."""
    rows, limit = np.flatnonzero(dataset.labelled), max(1, MAX_REFERENCE_VALUES // width)
    if len(rows) <= limit:
        return rows
    chances = dataset.weight[rows] / dataset.weight[rows].sum()
    return np.sort(np.random.default_rng(SEED).choice(rows, limit, replace=False, p=chances))


def neighbours(values: Floats, dataset: Dataset, rows: Ints, count: int = NEIGHBOURS) -> Neighbours:
    """A classifier whose references are `values`, one for each of the dataset's labelled `rows`."""
    cells, shares = votes(dataset, dataset.cell[rows], dataset.survey.places[rows])
    # In a small survey, more neighbours than a cell has reports would outvote the right cell.
    usual_reports = int(np.median(np.unique(dataset.cell[rows], return_counts=True)[1]))
    zone = dataset.survey.zone[rows]
    if (zone != NONE).any():
        # A named zone has no neighbouring cells to stand in for it, so even the thinnest must be able to win the vote.
        count = min(count, 2 * int(np.unique(zone[zone != NONE], return_counts=True)[1].min()) - 1)
    return Neighbours(
        references=values.reshape(len(rows), -1).astype(np.float32),
        cells=cells,
        shares=shares,
        cell_count=len(dataset.cells),
        count=min(count, max(usual_reports, int(np.sqrt(len(rows)) / 3), 1)),
    )


def votes(dataset: Dataset, cell: Ints, places: Floats) -> Targets:
    """How a reference at each of these places splits its vote."""
    blur_m = VOTE_BLUR_CELLS * dataset.cell_size_m
    targets = Spreading(dataset.cells).of(cell, places, blur_m)
    largest = np.argsort(-targets.shares, axis=1, kind="stable")[:, :VOTE_CELLS]
    targets = Targets(np.take_along_axis(targets.cells, largest, 1), np.take_along_axis(targets.shares, largest, 1))
    cells, shares = centred(targets, dataset.cells, places, blur_m, WIDE_TILTS if dataset.widened else TILTS)
    return Targets(cells.astype(np.int32), shares)
