"""The signal strengths of a channel's packets."""

import numpy as np

from app.positioning.arrays import Floats
from hereabouts.wire.levels import is_measured


def without_gaps(dbm: Floats) -> Floats | None:
    """A channel has a level for every packet or for none. The median fills a gap without moving the whole."""
    known = list(map(is_measured, dbm.tolist()))
    if all(known):
        return dbm
    return np.where(known, dbm, np.median(dbm[known])) if any(known) else None
