"""How far to trust twins that only unlabelled scans have chosen.

Held-out reports cannot tell: they were rewritten with those very twins. But where a newcomer hangs elsewhere than its
twin did, today's scans fit the map worse than the rewritten ones.
"""

import numpy as np

from app.positioning.arrays import Bools, Ints
from app.positioning.sparse import directions, heard
from workers.training.dataset import Dataset
from workers.training.prepare.coarse_map import CoarseRadioMap

# So many located scans show where a newcomer is.
PROVING_HEARINGS = 10
# So many scans with unproven transmitters can be judged.
MIN_SCANS = 10
# Time alone worsens the fit by this factor.
USUAL_MISFIT = 1.15


def misled_share(dataset: Dataset, held: Bools) -> float:
    """Of the readings in today's unlabelled scans, the share that seems to have a wrong twin. `held` are the norm."""
    rows = np.flatnonzero(~dataset.labelled & (heard(dataset.measured) @ dataset.renewed > 0))
    unproven = dataset.renewed & (dataset.labelled @ heard(dataset.measured) < PROVING_HEARINGS)
    hearings = heard(dataset.survey.levels[rows])
    counts = hearings @ unproven
    if np.count_nonzero(counts) < MIN_SCANS or not held.any():
        return 0.0
    coarse_map, scans = CoarseRadioMap.over(dataset.survey, dataset.cell_size_m), directions(dataset.survey.levels)

    def misfit(asked: Ints) -> float:
        matches = coarse_map.matches(scans, (dataset.labelled & ~held) * 1.0, asked)
        return max(1e-6, 1 - float(np.median(np.concatenate([cosines.max(axis=1) for _, cosines in matches]))))

    unexplained = max(0.0, 1 - USUAL_MISFIT * misfit(np.flatnonzero(held)) / misfit(rows[counts > 0]))
    return float(unexplained * counts.sum() / hearings.nnz)
