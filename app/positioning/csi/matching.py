"""Recognising a surveyed spot by the detail of its CSI."""

from dataclasses import dataclass

import numpy as np

from app.positioning.arrays import Floats, Ints
from app.positioning.methods.parts import Classifier

# Regression on more neighbours than these costs their cube, and changes next to nothing.
NEIGHBOURS = 40
# The share of an exemplar's detail that is taken to be noise.
RIDGE = 0.03
# Scans whose neighbours are gathered at once: 16 MB at the widest.
_CHUNK = 64


@dataclass(frozen=True, eq=False)
class Exemplars:
    """The detail of each surveyed visit."""

    details: Floats  # exemplars × features, each of length 1
    cells: Ints
    cell_count: int
    decay: float  # γ in the kernel k(u, v) = exp(γ(u·v − 1))

    def similarity(self, cosines: Floats) -> Floats:
        """Scans × cells, from each scan's inner products with `details`: near 1 for a match and near 0 for none.

        It is kernel ridge regression of the cell's indicator on the scan's nearest exemplars: the sum over the cell
        of α = (K + λI)⁻¹k. Unlike a vote, it discounts what those exemplars share, such as the day's drift.
        """
        count = min(NEIGHBOURS, len(self.details))
        found = np.zeros((len(cosines), self.cell_count), np.float32)
        for first in range(0, len(cosines), _CHUNK):
            some = cosines[first : first + _CHUNK]
            scans = np.arange(len(some))[:, None]
            nearest = np.argpartition(some, -count, axis=1)[:, -count:]
            neighbours, closeness = self.details[nearest], some[scans, nearest]
            gram = np.exp(self.decay * (neighbours @ neighbours.mT - 1))
            # An exemplar at -∞ is left out: cut off from the others, it gets α = 0.
            kept = np.isfinite(closeness)
            gram = gram * (kept[:, None] & kept[:, :, None]) + RIDGE * np.eye(count, dtype=np.float32)
            alphas = np.linalg.solve(gram, np.exp(self.decay * (closeness - 1))[..., None])
            np.add.at(found, (first + scans, self.cells[nearest]), alphas[..., 0])
        return found


@dataclass(frozen=True, eq=False)
class Matcher:
    """P(cell) ∝ (1 + exp(steepness · (similarity − threshold))) · exp(lean · similarity).

    The first exponential is the odds that the scan was taken on a surveyed spot of the cell and not just somewhere in
    it. For a scan that matches no spot it vanishes everywhere, and the second only tilts the answer.
    """

    exemplars: Exemplars
    steepness: float
    threshold: float
    lean: float = 0.0

    def scores(self, values: Floats) -> Floats:
        log_odds = self.log_odds(values)
        return np.asarray(np.logaddexp(np.float32(0), log_odds) + self.lean / self.steepness * log_odds)

    def log_odds(self, values: Floats) -> Floats:
        return self.steepness * (self.exemplars.similarity(values @ self.exemplars.details.T) - self.threshold)


@dataclass(frozen=True, eq=False)
class Gated:
    """P(cell) ∝ (1 + odds · q) · q^lean, with the classifier's P(cell) as q.

    The odds are the matcher's that the scan is from any surveyed spot. A network names some spot for every scan, and
    between the spots its choice is mostly noise.
    """

    classifier: Classifier
    matcher: Matcher
    lean: float = 0.0

    def scores(self, values: Floats) -> Floats:
        scores = self.classifier.scores(values)
        log_odds = np.logaddexp.reduce(self.matcher.log_odds(values), axis=1) - np.logaddexp.reduce(scores, axis=1)
        return np.asarray(np.logaddexp(np.float32(0), scores + log_odds[:, None]) + self.lean * scores)
