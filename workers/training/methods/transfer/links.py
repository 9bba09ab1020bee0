"""HTL-CD's graph W of scans that should stay close. Only each scan's strongest links are kept, so it is sparse."""

import numpy as np
from scipy.sparse import csr_array, vstack

from app.positioning.arrays import Floats, Ints
from workers.training.methods.transfer.domains import averages, blocks

# With every link kept, the many weak ones outweigh the few that matter, and all scans are mapped towards their mean.
LINKS = 10


def profiles(values: Floats) -> Floats:
    """Rows whose inner products are the Pearson correlations ρ of the rows of `values`. A flat row has none."""
    centred = values - values.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    return np.asarray(centred / np.where(lengths > 0, lengths, 1))


def within(scans: Floats) -> csr_array:
    """W(i, j) = ρ(x_i, x_j) for each scan's strongest links to the others. It is symmetric."""
    shapes = profiles(scans)
    found = []
    for block in blocks(len(shapes)):
        correlations = shapes[block] @ shapes.T
        np.fill_diagonal(correlations[:, block], 0)
        found.append(_strongest(correlations))
    links = csr_array(vstack(found))
    return links.maximum(links.T)


def co_occurrences(old: Floats, old_cell: Ints, new: Floats, new_cell: Ints) -> tuple[Floats, Floats]:
    """The pairs (u, v): each located new scan v in a surveyed cell, and the mean u of the old scans there."""
    paired = np.isin(new_cell, old_cell)
    cells, which = np.unique(new_cell[paired], return_inverse=True)
    return (averages(old_cell, cells) @ old)[which].astype(old.dtype), new[paired]


def across(old: Floats, new: Floats, pairs: tuple[Floats, Floats]) -> csr_array:
    """new × old: W(j, i) = max over p of ρ(x_i, u_p) · ρ(x_j, v_p), for each new scan's strongest links.

    Negative correlations count as 0. A link through p can be among the strongest only if x_i is among the old scans
    most like u_p, so trying only those loses nothing.
    """
    u, v = map(profiles, pairs)
    if not len(u):
        return csr_array((len(new), len(old)))
    old, new = profiles(old), profiles(new)
    like_u = vstack([_strongest(u[block] @ old.T) for block in blocks(len(u))]).tocoo()
    found = []
    for block in blocks(len(new)):
        like_v = np.maximum(v @ new[block].T, 0)
        best = np.zeros((len(old), like_v.shape[1]), like_v.dtype)
        np.maximum.at(best, like_u.col, like_u.data[:, None] * like_v[like_u.row])
        found.append(_strongest(best.T))
    return csr_array(vstack(found))


def _strongest(weights: Floats) -> csr_array:
    count = min(LINKS, weights.shape[1])
    columns = np.argpartition(-weights, count - 1, axis=1)[:, :count]
    kept = np.maximum(np.take_along_axis(weights, columns, axis=1), 0)
    return csr_array((kept.ravel(), columns.ravel(), count * np.arange(len(weights) + 1)), shape=weights.shape)
