"""Where a scan can be, judged only by what changes smoothly. This is what places it between surveyed points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.positioning.arrays import Bools, Floats, Ints
from app.positioning.methods.parts import Classifier

# Errors follow Student's t with so many degrees of freedom: one blocked or moved access point must not decide.
_FREEDOM = 4.0
# Most scans come from a receiver like the survey's, so a shift of all levels is this much less likely than none.
_SHIFT_NATS = 2.0


@dataclass(frozen=True, eq=False)
class TrendMap:
    """What each of a `CsiEncoder`'s trends should be in each cell."""

    heard: Floats  # transmitters × cells: log P(a transmitter that is heard in the cell is this one)
    means: Floats  # (levels and factors) × cells
    spreads: Floats  # how far each level or factor strays from its mean at a place that was not surveyed
    families: Ints  # 0 for the levels, and another number for each factor, whichever transmitter it is of
    prior: Floats  # log P(cell)
    weights: Floats  # what the three kinds of `evidence` are worth, since their terms are not independent
    looseness: Floats | None = None  # for each cell, a factor on the levels' spreads: more, the further from a survey

    @cached_property
    def _mapped(self) -> Bools:
        """A level that the survey never measured would miss in every cell, and so favour the loosest."""
        return np.asarray(self.means.any(axis=1) | (self.looseness is None))

    def evidence(self, trends: Floats) -> Floats:
        """Scans × 3 × cells: the log-likelihood of who was heard, of their levels, and of the CSI factors.

        A transmitter that the scan lacks counts for nothing: it may be switched off, or have sent no packet.
        Another receiver or a noisier day shifts a whole family at once. So its n misses z are scored as z − z̄ and
        √n·z̄. For Gaussians that changes nothing, but with heavy tails the shift costs one outlier and not n.
        """
        count = len(self.heard)
        found = np.empty((len(trends), 3, len(self.prior)), np.float32)
        for row, scan in zip(found, trends, strict=True):
            row[0] = self.heard[scan[:count] > 0].sum(0)
            measured = np.flatnonzero(scan[count:] * self._mapped)
            misses = (self.means[measured] - scan[count + measured, None]) / self.spreads[measured, None]
            levels = np.searchsorted(measured, count)
            if self.looseness is not None:
                misses[:levels] /= self.looseness
            families = np.flatnonzero(np.bincount(self.families[measured]))
            members = (families[:, None] == self.families[measured]).astype(np.float32)
            members /= np.sqrt(members.sum(1, keepdims=True))
            shifts = members @ misses
            by_family = _log_density(shifts) + (members > 0) @ _log_density(misses - members.T @ shifts)
            row[1], row[2] = by_family[families == 0].sum(0), by_family[families > 0].sum(0)
            if self.looseness is not None and levels:
                row[1] = np.logaddexp(row[1] - _SHIFT_NATS, _log_density(misses[:levels]).sum(0))
                row[1] -= levels * np.log(self.looseness)
        return found

    def scores(self, trends: Floats) -> Floats:
        return self.weights @ self.evidence(trends) + self.prior


def _log_density(misses: Floats) -> Floats:
    return np.log1p(misses * misses / _FREEDOM) * (-(_FREEDOM + 1) / 2)


@dataclass(frozen=True, eq=False)
class Guided:
    """P(cell) ∝ P(cell | trends) · P(cell | detail). Where the detail says nothing, the trends decide alone."""

    by_detail: Classifier
    by_trends: TrendMap

    def scores(self, values: Floats) -> Floats:
        split = values.shape[1] - len(self.by_trends.heard) - len(self.by_trends.means)
        detail = np.ascontiguousarray(values[:, :split])
        return self.by_detail.scores(detail) + self.by_trends.scores(values[:, split:])
