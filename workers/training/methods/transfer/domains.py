"""What HTL-CD and JDA share: the old and the new scans, the discrepancy between them, and the loop that guesses labels.

Throughout, a scan is a row. The papers write it as a column.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from app.positioning.arrays import Floats, Ints
from app.positioning.methods.parts import Classifier
from app.positioning.survey import NONE
from workers.training.dataset import SEED, Dataset, TrainingSet
from workers.training.methods import knn

# Every scan is compared with every other, so these bound the time: a few seconds. A linear map needs no more.
MAX_LABELLED, MAX_UNLABELLED = 8_000, 2_000
# Scans vary along few directions, however many transmitters there are. More than this many hold only noise.
MAX_AXES = 256
# Scans are compared with all others this many at a time, which keeps memory linear.
BLOCK_ROWS = 256
MAX_ROUNDS = 10
# The guesses have settled when no more than this share of them changes. A few on the edge of a cell never stop.
SETTLED_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Domains:
    """Rows of a dataset, and their features in today's space. The labelled new rows come first."""

    dataset: Dataset
    old_rows: Ints
    new_rows: Ints
    old: Floats  # 0 for a transmitter that the old reports never measured
    new: Floats

    @property
    def old_cell(self) -> Ints:
        return self.dataset.cell[self.old_rows]

    @property
    def new_cell(self) -> Ints:
        return self.dataset.cell[self.new_rows]

    @property
    def located(self) -> int:
        return int(np.count_nonzero(self.new_cell != NONE))

    def classifier(self, old: Floats, new: Floats) -> Classifier:
        """Nearest neighbours among the labelled scans, once a method has moved them to `old` and `new`."""
        rows = np.concatenate([self.old_rows, self.new_rows[: self.located]])
        return knn.neighbours(np.vstack([old, new[: self.located]]), self.dataset, rows)


def obstacle(training: TrainingSet) -> str | None:
    return knn.obstacle(training) if training.dataset.new.any() else "with no newer reports it is the same as knn"


def split(training: TrainingSet) -> Domains | None:
    """None where there is nothing to transfer from, or nothing to transfer to."""
    dataset = training.dataset
    labelled = _sample(knn.reference_rows(dataset, training.features(np.arange(1)).size), dataset, MAX_LABELLED)
    unlabelled = _sample(np.flatnonzero(dataset.new & ~dataset.labelled), dataset, MAX_UNLABELLED)
    old_rows = labelled[~dataset.new[labelled]]
    new_rows = np.concatenate([labelled[dataset.new[labelled]], unlabelled])
    if not (len(old_rows) and len(new_rows)):
        return None
    old = training.features(old_rows)
    if training.filled is not None:
        old = old * ~training.filled
    return Domains(dataset, old_rows, new_rows, flat(old), flat(training.features(new_rows)))


def _sample(rows: Ints, dataset: Dataset, limit: int) -> Ints:
    if len(rows) <= limit:
        return rows
    chances = dataset.weight[rows] / dataset.weight[rows].sum()
    return np.random.default_rng(SEED).choice(rows, limit, replace=False, p=chances)


def flat(values: Floats) -> Floats:
    return values.reshape(len(values), -1)


def blocks(count: int) -> Iterator[slice]:
    return (slice(first, first + BLOCK_ROWS) for first in range(0, count, BLOCK_ROWS))


def principal_axes(centred: Floats) -> Floats:
    """Orthonormal columns that span the rows of `centred`, or the `MAX_AXES` along which those vary most."""
    import torch  # slow to load, and most calibrations do without

    torch.manual_seed(SEED)
    axes: Floats = torch.svd_lowrank(torch.from_numpy(centred), q=min(MAX_AXES, *centred.shape))[2].numpy()
    return axes


def averages(cell: Ints, cells: Ints) -> csr_array:
    """cells × scans. Times the scans, it gives the mean of each of `cells`, which are sorted and all occur."""
    scans = np.flatnonzero(np.isin(cell, cells))
    group = np.searchsorted(cells, cell[scans])
    return csr_array((1 / np.bincount(group)[group], (group, scans)), shape=(len(cells), len(cell)))


def discrepancy(old_cell: Ints, new_cell: Ints) -> csr_array:
    """E such that the MMD matrix is M = EᵀE, over the old scans followed by the new. M itself is never built.

    For scans Z, with n_c new scans in cell c, n = Σ n_c, and d_c = (old mean in c) − (new mean in c):

        tr(ZᵀMZ) = ‖EZ‖² = Σ_c n_c ‖d_c‖² + n ‖Σ_c (n_c / n) d_c‖²

    The first term is the conditional discrepancy, over the cells that both domains have. The second is the marginal
    one, with the old cells mixed as the new ones are, so that reports from a single wing do not pass for drift.
    """
    cells, counts = np.unique(new_cell[np.isin(new_cell, old_cell)], return_counts=True)
    nobody_old, nobody_new = np.full(len(old_cell), NONE), np.full(len(new_cell), NONE)
    gaps = averages(np.append(old_cell, nobody_new), cells) - averages(np.append(nobody_old, new_cell), cells)
    mix = csr_array(counts[None] / np.sqrt(max(counts.sum(), 1)))
    return csr_array(vstack([diags_array(np.sqrt(counts), shape=(len(cells), len(cells))) @ gaps, mix @ gaps]))


def settle(domains: Domains, adapt: Callable[[csr_array], Classifier]) -> Classifier:
    """Adapts to the discrepancy, lets the result guess the cells of the unlabelled scans, and repeats."""
    cell = domains.new_cell.copy()
    guessed, unlabelled = cell[domains.located :], domains.new[domains.located :]
    for _ in range(MAX_ROUNDS):
        classifier = adapt(discrepancy(domains.old_cell, cell))
        before = guessed.copy()
        for block in blocks(len(unlabelled)):
            guessed[block] = classifier.scores(unlabelled[block]).argmax(axis=1)
        if np.count_nonzero(guessed != before) <= SETTLED_SHARE * len(guessed):
            break
    return classifier
