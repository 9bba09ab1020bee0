"""Which addresses are copies of each other, so that `match` can compare them as one."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack, vstack

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.methods.pools import Readings
from app.positioning.survey import NONE

# Pooling stops once a scan has about so many readings. Shorter ones need what little each address adds.
ENOUGH_READINGS = 90
# Copies are pooled in this order of their correlation, and none below the last.
LIKENESSES = 0.9, 0.8, 0.7, 0.6
# Over fewer spots than these, such a correlation may be chance.
MIN_SPOTS = 50
_SCANS_AT_ONCE = 500


def pools_of(scans: csr_array, likenesses: Iterable[Floats], spot_counts: Ints, band: Ints) -> Ints | None:
    """Each transmitter's pool, where scans are long. `spot_counts` are of the spots that heard it."""
    sample = scans[:: scans.shape[0] // _SCANS_AT_ONCE + 1]
    most = ENOUGH_READINGS * sample.shape[0]
    if sample.nnz <= most:
        return None
    likeness = csc_array(hstack([csc_array(part * (part > LIKENESSES[-1])) for part in likenesses], format="csc"))
    for least in LIKENESSES:
        pools = _gathered(likeness, likeness.data > least, spot_counts, band)
        if pooled(sample, pools).nnz <= most:
            break
    return pools if pools.max() + 1 < len(pools) else None


def pooled(scans: csr_array, pools: Ints) -> csr_array:
    parts = []
    for first in range(0, scans.shape[0], _SCANS_AT_ONCE):
        some = scans[first : first + _SCANS_AT_ONCE]
        starts, column, level = Readings(some.indptr, some.indices, some.data).pooled(pools)
        parts.append(csr_array((level, column, starts), (some.shape[0], pools.max() + 1)))
    return csr_array(vstack(parts, format="csr"))


def _gathered(pairs: csc_array, alike: Bools, spot_counts: Ints, band: Ints) -> Ints:
    """From the most heard on, each transmitter that is still alone takes its copies on its band."""
    leader = np.where(spot_counts < MIN_SPOTS, np.arange(len(band)), NONE)
    for one in np.argsort(-spot_counts, kind="stable").tolist():
        if leader[one] == NONE:
            own = slice(*pairs.indptr[one : one + 2])
            copies = pairs.indices[own][alike[own]]
            leader[copies[(leader[copies] == NONE) & (band[copies] == band[one])]] = leader[one] = one
    return np.unique(leader, return_inverse=True)[1]
