"""The likeliest few of many cells."""

import numpy as np

from app.positioning.arrays import Floats, Ints

# So few are found one by one. Partitioning is very slow where most are equally unlikely.
_FEW_CELLS = 32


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
