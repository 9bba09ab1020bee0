"""Noticing a scan that does not fit the surveyed ground, which every method would still answer with confidence."""

from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.methods.levels import LevelEncoder, loudness
from app.positioning.methods.shortlist import SpotRanking
from app.positioning.observation import Observation

# Either sign alone is common: another phone hears louder, and a scan with readings missing resembles nothing.
LOUDER_DB = 6.0
LEAST_COSINE = 0.75
# All that is known of such a scan is that it hears the site, and Wi-Fi carries about this far indoors.
OUTSIDE_RADIUS_M = 50.0


@dataclass(frozen=True, eq=False)
class Footprint:
    encoder: LevelEncoder
    loudest_dbm: Floats  # for each transmitter, in the located reports
    spots: SpotRanking
    loud: Ints  # cells × transmitters, as packed bits: around there it has been among the loudest of a report

    def excludes(self, values: Floats) -> Bools:
        """Which encoded scans hear a transmitter louder than any report did, and are like no surveyed spot."""
        excluded: Bools = np.logical_or.reduce(values > self._limits, axis=1)
        if np.count_nonzero(excluded):
            # Squared, since faint readings are much the same on both sides of the edge.
            excluded[excluded] = self.spots.best_cosines(values[excluded] ** 2) < LEAST_COSINE
        return excluded

    def contradicts(self, scan: Observation, cell: int) -> bool:
        """One of its two loudest transmitters belongs elsewhere, as when access points have changed places."""
        levels, columns = (scan.wifi, self.encoder.columns.wifi) if scan.wifi else (scan.ble, self.encoder.columns.ble)
        for address in () if scan.channels else nlargest(2, levels, key=levels.__getitem__):
            if (column := columns.get(address)) is not None and not self.loud.item(cell, column // 8) >> column % 8 & 1:
                return True
        return False

    @cached_property
    def _limits(self) -> Floats:
        return loudness(self.loudest_dbm + LOUDER_DB, self.encoder.silence_dbm).astype(np.float32)
