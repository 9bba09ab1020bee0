"""How far to trust twins that only unlabelled scans have chosen.

Held-out reports cannot tell: they were rewritten with those very twins. But where a newcomer hangs elsewhere than its
twin did, today's scans fit the map worse than the rewritten ones, and their errors grow with that.
"""

import numpy as np

from app.positioning.arrays import Bools, Ints
from app.positioning.sparse import directions, heard
from workers.training.dataset import Dataset
from workers.training.prepare.coarse_map import CoarseRadioMap

# So many located scans show where a newcomer is.
PROVING_HEARINGS = 10
# Unproven transmitters matter in a scan from this share of its readings, and so many such scans can be judged.
MIN_SHARE, MIN_SCANS = 0.1, 10
# Time alone worsens the fit by this factor. Beyond it, errors grow by this power of the misfit in simulated buildings.
USUAL_MISFIT, ERROR_POWER = 1.15, 0.7
MAX_GROWTH = 3.0


def error_growth(dataset: Dataset, held: Bools) -> float:
    """The factor by which errors exceed those of the `held` reports."""
    hearings = heard(dataset.measured)
    unproven = dataset.renewed & (dataset.labelled @ hearings < PROVING_HEARINGS)
    used = unproven & (dataset.labelled @ heard(dataset.survey.levels) > 0)
    recent = np.flatnonzero(~dataset.labelled & (hearings @ used > MIN_SHARE * np.diff(hearings.indptr)))
    if len(recent) < MIN_SCANS or not held.any():
        return 1.0
    coarse_map, scans = CoarseRadioMap.over(dataset.survey, dataset.cell_size_m), directions(dataset.survey.levels)

    def misfit(rows: Ints) -> float:
        matches = coarse_map.matches(scans, (dataset.labelled & ~held) * 1.0, rows)
        return max(1e-6, 1 - float(np.median(np.concatenate([cosines.max(axis=1) for _, cosines in matches]))))

    excess = misfit(recent) / misfit(np.flatnonzero(held)) / USUAL_MISFIT
    return float(np.clip(excess**ERROR_POWER, 1, MAX_GROWTH))
