"""The best few of many cells or spots."""

import numpy as np

from app.positioning.arrays import Floats, Ints

# So few are found one by one. Partitioning is very slow where most are equally unlikely.
_FEW_CELLS = 32
# A maximum costs a small part of what partitioning does.
_GROUP_SIZE, _WORTH_GROUPING = 6, 8_000
# From so many rows, it pays that values are partitioned several times quicker than their indices.
_MANY_ROWS = 4


def take_likeliest(probabilities: Floats, count: int) -> tuple[Ints, Floats]:
    """Each row's likeliest cells in their order, and their probabilities. It spoils the rows."""
    rows, count = np.arange(len(probabilities)), min(count, probabilities.shape[1])
    if count > _FEW_CELLS:
        ranked = np.argsort(-probabilities, axis=1, kind="stable")[:, :count]
        return ranked, probabilities[rows[:, None], ranked].astype(float)
    cells, shares = np.empty((count, len(rows)), np.intp), np.empty((count, len(rows)))
    for rank in range(count):
        cells[rank] = best = probabilities.argmax(axis=1)
        shares[rank], probabilities[rows, best] = probabilities[rows, best], -1
    return cells.T, shares.T


def largest(scores: Floats, count: int) -> Ints:
    """The columns of each row's `count` largest scores, in no order."""
    rows, width = scores.shape
    groups = width // _GROUP_SIZE
    if groups < 2 * count or scores.size < _WORTH_GROUPING:
        return _largest_of_few(scores, count)
    # They lie in the groups with the largest maxima, or in the few columns that are left over.
    grouped = groups * _GROUP_SIZE
    best = largest(np.maximum.reduce(scores[:, :grouped].reshape(rows, _GROUP_SIZE, groups), axis=1), count)
    columns = np.empty((rows, count * _GROUP_SIZE + width - grouped), np.intp)
    columns[:, : count * _GROUP_SIZE] = (best[:, None] + np.arange(0, grouped, groups)[:, None]).reshape(rows, -1)
    columns[:, count * _GROUP_SIZE :] = np.arange(grouped, width)
    row_numbers = np.arange(rows)[:, None]
    return columns[row_numbers, largest(scores.take(columns + width * row_numbers), count)]


def _largest_of_few(scores: Floats, count: int) -> Ints:
    rows, width = scores.shape
    if rows >= _MANY_ROWS:
        least = np.partition(scores, -count, axis=1)[:, -count, None]
        # Unlike `>=`, this gives each row at least `count`, even with NaN.
        (places,) = (~(scores < least)).ravel().nonzero()
        if len(places) == rows * count:  # or there is a tie for last place
            return places.reshape(rows, count) - np.arange(0, scores.size, width)[:, None]
    return scores.argpartition(-count, axis=1)[:, -count:]
