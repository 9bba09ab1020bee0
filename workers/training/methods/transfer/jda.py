"""JDA: a projection under which the old and the new scans of each cell look alike.

Long, Wang, Ding, Sun and Yu, "Transfer Feature Learning with Joint Distribution Adaptation", ICCV 2013.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from app.positioning.arrays import Floats
from app.positioning.methods.parts import Classifier
from app.positioning.methods.projection import Projection
from workers.training.dataset import TrainingSet, WarmStart
from workers.training.methods import knn
from workers.training.methods.transfer.domains import flat, principal_axes, settle, split

# k, as in the paper.
DIMENSIONS = 100
# λ for each new scan, as a share of the total variance. Far less would let chance differences steer the projection.
RIDGE = 0.03
# JDA works within one space. An old scan has no place in it if less of its signal comes from surviving transmitters.
MIN_SURVIVING_SHARE = 0.1


def fit(training: TrainingSet, start: WarmStart | None) -> Classifier:
    domains = split(training)
    if domains is None:
        return knn.fit(training, start)
    original = flat(training.original(domains.old_rows))
    shared = np.vecdot(domains.old, domains.old) > MIN_SURVIVING_SHARE * np.vecdot(original, original)
    if not (shared.any() or domains.located):
        return knn.fit(training, start)
    domains = replace(domains, old_rows=domains.old_rows[shared], old=domains.old[shared])
    if not shared.any():
        return domains.classifier(domains.old, domains.new)

    scans = np.vstack([domains.old, domains.new])
    centre = scans.mean(axis=0)
    scans -= centre
    axes = principal_axes(scans)
    reduced = (scans @ axes).astype(np.float64)
    ridge = RIDGE * len(domains.new) * (float(reduced.var(axis=0).sum()) or 1.0)

    def adapt(gaps: csr_array) -> Classifier:
        directions = best_directions(reduced, gaps, ridge, DIMENSIONS) * np.sqrt(ridge)
        old, new = np.split(reduced @ directions, [len(domains.old)])
        return Projection(centre, (axes @ directions).astype(np.float32), domains.classifier(old, new))

    return settle(domains, adapt)


def best_directions(centred: Floats, gaps: csr_array, ridge: float, count: int) -> Floats:
    """The `count` solutions a of (XᵀMX + λI) a = φ XᵀHX a with the smallest φ, as columns.

    They have the least discrepancy for their variance. X is `centred`, so that HX = X, and M = EᵀE for E = `gaps`.
    The problem is solved for 1 / φ, as XᵀX may be singular. Each a is scaled so that aᵀ(XᵀMX + λI)a = 1, where the
    paper gives each a variance of 1: that would make a direction of pure noise count as much as the best one.
    """
    differences, width = gaps @ centred, centred.shape[1]
    penalty = differences.T @ differences + ridge * np.eye(width)
    return np.asarray(eigh(centred.T @ centred, penalty, subset_by_index=(max(width - count, 0), width - 1))[1])
