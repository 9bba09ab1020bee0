"""Textbook nearest neighbours, with none of the product's preparation: a yardstick that anyone can rebuild."""

from collections.abc import Hashable
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from app.positioning.arrays import Floats, Ints
from app.positioning.observation import Channel
from app.positioning.survey import NONE, Survey
from workers.training.evaluation.answers import BATCH_SCANS, Answers, middle_of

PLAIN_KNN = "plain knn"
NEIGHBOURS = 3
# Keeps the weight of an exact match finite.
_LEAST_DISTANCE = 1e-6


def plain_knn(learned: Survey, asked: Survey) -> Answers:
    """Euclidean, and weighted by inverse distance. A scan that shares nothing with `learned` gets no answer."""
    learned = learned.take(learned.labelled)
    known, questions = features(learned, asked)
    lengths, found = (known * known).sum(axis=1), []
    for first in range(0, len(asked), BATCH_SCANS):
        some = questions[first : first + BATCH_SCANS]
        squares = (some * some).sum(axis=1)[:, None] + lengths - 2 * (some @ known.T).toarray()
        found.append(nearest(np.sqrt(squares.clip(0)), NEIGHBOURS))
    rows, weights = (np.concatenate(part) for part in zip(*found, strict=True))
    return voted(learned, rows, weights * (questions.sum(axis=1) > 0)[:, None])


def features(learned: Survey, asked: Survey) -> tuple[csr_array, csr_array]:
    """Decibels above one less than the weakest that was learned, and 0 for not heard. Without levels, CSI amplitudes.

    What only `asked` has is left out.
    """
    if not learned.levels.nnz:
        return _amplitudes(learned, learned), _amplitudes(asked, learned)
    return _levels(learned, learned), _levels(asked, learned)


def nearest(distances: Floats, count: int) -> tuple[Ints, Floats]:
    """For each row of `distances`, the `count` nearest columns in order, and their weights."""
    columns = np.argsort(distances, axis=1, kind="stable")[:, :count].copy()
    return columns, 1 / (np.take_along_axis(distances, columns, axis=1) + _LEAST_DISTANCE)


def voted(learned: Survey, rows: Ints, weights: Floats) -> Answers:
    """The floor or named zone with the most weight among each question's `rows`, and their weighted mean place."""
    floor, zone = learned.floor[rows], learned.zone[rows]
    agree = (zone[:, :, None] == zone[:, None]) & ((floor[:, :, None] == floor[:, None]) | (zone != NONE)[:, None])
    winner = rows[np.arange(len(rows)), (agree * weights[:, None]).sum(axis=2).argmax(axis=1)]
    shares = weights * learned.placed[rows] * learned.placed[winner, None]
    with np.errstate(invalid="ignore"):  # no weight makes no place
        places = (np.nan_to_num(learned.places[rows]) * shares[..., None]).sum(axis=1) / shares.sum(axis=1)[:, None]
    won = np.where(weights.any(axis=1), learned.zone[winner], NONE)
    names = [None if number == NONE else learned.zones[number] for number in won]
    return Answers(places, learned.floor[winner], names, None, middle_of(learned.places))


def _levels(survey: Survey, learned: Survey) -> csr_array:
    columns = {learned.transmitters[column]: column for column in np.unique(learned.levels.indices)}
    heard = survey.levels.tocoo()
    column = np.array([columns.get(name, NONE) for name in survey.transmitters], int)[heard.col]
    above = (heard.data.astype(float) - learned.levels.data.min() + 1).clip(0)
    kept = column != NONE
    return csr_array((above[kept], (heard.row[kept], column[kept])), shape=(len(survey), len(learned.transmitters)))


def _amplitudes(survey: Survey, learned: Survey) -> csr_array:
    """The mean over a scan's packets. Each transmitter and shape has columns of its own."""
    spans, width = dict[Hashable, slice](), 0
    for channel in chain.from_iterable(learned.channels):
        if (kind := _kind(channel)) not in spans:
            spans[kind] = slice(width, width := width + channel.values[0].size)
    amplitudes = np.zeros((len(survey), width))
    for row, channels in zip(amplitudes, survey.channels, strict=True):
        for channel in channels:
            if span := spans.get(_kind(channel)):
                row[span] = np.abs(channel.values).mean(axis=0).ravel()
    return csr_array(amplitudes)


def _kind(channel: Channel) -> Hashable:
    return channel.transmitter, channel.values.shape[1:]
