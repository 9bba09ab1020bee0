"""Noticing a scan from beyond the surveyed ground, which every method would put at its edge with confidence."""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from math import inf
from operator import gt

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.methods.levels import LevelEncoder
from app.positioning.methods.linear import Linear
from app.positioning.observation import Observation

# Either sign alone is common: another phone hears louder, and a scan with readings missing resembles nothing.
LOUDER_DB = 6.0
LEAST_COSINE = 0.7
# All that is known of such a scan is that it hears the site, and Wi-Fi carries about this far indoors.
OUTSIDE_RADIUS_M = 50.0


@dataclass(frozen=True, eq=False)
class Footprint:
    encoder: LevelEncoder
    loudest_dbm: Floats  # for each transmitter, in the located reports
    spots: Linear  # their cosines with a scan's squared levels, times the root of its length

    def excludes(self, scan: Observation) -> bool:
        """It hears a transmitter louder than any report did, and is like no surveyed spot."""
        wifi, ble = self._limits
        louder = any(map(gt, scan.wifi.values(), map(wifi.get, scan.wifi, repeat(inf))))
        louder = louder or any(map(gt, scan.ble.values(), map(ble.get, scan.ble, repeat(inf))))
        if scan.channels or not louder:
            return False
        values = self.encoder.encode([scan]).values
        return bool(self.spots.scores(values).max() < LEAST_COSINE * np.sqrt(np.linalg.norm(values * values)))

    @cached_property
    def _limits(self) -> tuple[dict[str, float], dict[str, float]]:
        limits: dict[str, dict[str, float]] = {"wifi": {}, "ble": {}}
        for (technology, address), dbm in zip(self.encoder.transmitters, self.loudest_dbm.tolist(), strict=True):
            limits[technology][address] = dbm + LOUDER_DB
        return limits["wifi"], limits["ble"]
