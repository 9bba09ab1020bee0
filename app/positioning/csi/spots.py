"""How exact an answer is if the scan was recognised as a surveyed spot."""

from dataclasses import dataclass

import numpy as np

from app.positioning.arrays import Floats
from app.positioning.csi.encoder import CsiEncoder
from app.positioning.csi.matching import Matcher
from app.positioning.methods.parts import Features

# A tenth of the scans between spots match one by chance, but only just. A small radius takes odds of 20 to 1.
_CAUTION_NATS = 3.0


@dataclass(frozen=True, eq=False)
class Spots:
    """It shares its encoder and matcher with one of the model's experts."""

    encoder: CsiEncoder
    matcher: Matcher
    radius_m: Floats  # for each cell: how far from its place its surveyed spots lie

    def radii_m(self, features: Features, elsewhere_m: float) -> Floats:
        """Scans × cells: the radius if the scan is from that cell, on one of its spots or else anywhere in it."""
        details = np.ascontiguousarray(features.values[:, : self.encoder.detail_width])
        log_odds = np.where(features.present[:, None], self.matcher.log_odds(details), -np.inf)
        between = np.exp(-np.logaddexp(0, log_odds - _CAUTION_NATS))
        return np.asarray(between * elsewhere_m + (1 - between) * np.minimum(self.radius_m, elsewhere_m))
