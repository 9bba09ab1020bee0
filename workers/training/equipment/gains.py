"""How much louder each listed radio is than the others, from scans that need not say where they were."""

import numpy as np

from app.positioning.arrays import Floats
from workers.training.equipment.inferring import peaks_dbm
from workers.training.equipment.listening import MIN_HEARINGS, Listening
from workers.training.equipment.mounts import NEIGHBOURLY_M, Mounts
from workers.training.gridding import nearest_among, stacked

# Everyone comes about equally near to each radio, so this quantile of its levels shows its power,
PEAK_QUANTILE = 0.97
# but only by this share: one that hangs behind a wall seems quiet too.
BELIEVED_SHARE, MAX_GAIN_DB = 0.4, 12.0
# A radio was approached if it is within so much of the loudest in so many scans. A quiet one never is, so it is judged
# by its neighbours.
LEAD_DB, MIN_LEADS, LEAD_SHARE, NEIGHBOURS = 3.0, 3, 0.25, 6


def gains_db(listening: Listening, mounts: Mounts) -> Floats:
    scan, radio, dbm = listening.flat(np.ones(len(mounts), bool))
    loudest = peaks_dbm(scan, dbm, len(listening.rows))
    hearings = np.bincount(radio, minlength=len(mounts))
    leads = np.bincount(radio, dbm >= loudest[scan] - LEAD_DB, len(mounts))
    led = leads >= max(MIN_LEADS, LEAD_SHARE * leads.sum() / len(mounts))
    if not led.any():
        return np.zeros(len(mounts), np.float32)
    ranked = dbm[np.lexsort((dbm, radio))]
    peaks = ranked[hearings.cumsum() - 1 - ((1 - PEAK_QUANTILE) * hearings).astype(np.int64)]
    distances, near = nearest_among(stacked(np.nan_to_num(mounts.places), mounts.floor), NEIGHBOURS)
    around = np.average(led[near], axis=1, weights=distances < NEIGHBOURLY_M)
    approached = np.clip(2 * around - 0.6, 0, 1) * min(1, 1.3 * led[hearings > 0].mean()) * (hearings >= MIN_HEARINGS)
    gains = (peaks - np.median(peaks[led])).clip(-MAX_GAIN_DB, MAX_GAIN_DB)
    return np.asarray(BELIEVED_SHARE * approached * gains, np.float32)
