"""HTL-CD: a linear map from the old scans into the space of the new ones, which may share no transmitter with them.

"Co-Occurrence Fingerprint Data-Based Heterogeneous Transfer Learning Framework for Indoor Positioning",
Sensors 22(23), 9127, 2022.
"""

import numpy as np
from scipy.linalg import solve
from scipy.sparse import block_array, csr_array, diags_array

from app.positioning.arrays import Floats
from app.positioning.methods.parts import Classifier
from workers.training.dataset import TrainingSet, WarmStart
from workers.training.methods import knn
from workers.training.methods.transfer import links
from workers.training.methods.transfer.domains import Domains, flat, principal_axes, settle, split

# α: what all the links of one new scan weigh, where its part in the discrepancy weighs 1. More blurs the map.
GRAPH_WEIGHT = 0.1
# β, for old scans that are scaled to a mean squared length of 1: it takes a few reports to move them.
RIDGE = 2.0


def fit(training: TrainingSet, start: WarmStart | None) -> Classifier:
    domains = split(training)
    if domains is None:
        return knn.fit(training, start)
    original = flat(training.original(domains.old_rows))
    original = original - original.mean(axis=0)
    source, scans = _source(original), np.vstack([domains.old, domains.new])
    graph = GRAPH_WEIGHT * _laplacian(original, domains)
    graph_terms = terms(source, scans, graph)

    def adapt(gaps: csr_array) -> Classifier:
        mapping = best_mapping(source, scans, gaps, graph_terms, RIDGE)
        return domains.classifier(domains.old + source @ mapping, domains.new)

    return settle(domains, adapt)


def terms(source: Floats, scans: Floats, graph: csr_array) -> tuple[Floats, Floats]:
    """Xsᵀ Ns Xs and Xsᵀ [Ns, Nst] Z₀: the graph's part in the equations, which is the same in every round."""
    pulled = graph[:, : len(source)] @ source
    return source.T @ pulled[: len(source)], pulled.T @ scans


def best_mapping(
    source: Floats, scans: Floats, gaps: csr_array, graph_terms: tuple[Floats, Floats], ridge: float
) -> Floats:
    """The A (ds × dt) that minimises tr(ZᵀHZ) + β‖A‖², where Z = [X₀ + Xs A; Xt] and H = EᵀE + αN:

        A = −(Xsᵀ Hs Xs + βI)⁻¹ Xsᵀ (Hs X₀ + Hst Xt)

    `source` is Xs (ns × ds), `scans` is Z₀ = [X₀; Xt] and `gaps` is E. X₀ holds what the old scans read from the
    transmitters that survive, so that those stay as they are where the new scans say nothing. With X₀ = 0 this is
    the paper's solution.
    """
    means = gaps[:, : len(source)] @ source
    normal = means.T @ means + graph_terms[0] + ridge * np.eye(source.shape[1])
    return -solve(normal, means.T @ (gaps @ scans) + graph_terms[1], assume_a="pos").astype(scans.dtype)


def _source(centred: Floats) -> Floats:
    """Xs: the old scans on their principal axes, and a column of ones that lets the map shift them."""
    length = np.sqrt(np.square(centred).sum() / len(centred)) or 1.0
    return np.column_stack([centred @ principal_axes(centred) / length, np.ones(len(centred), centred.dtype)])


def _laplacian(original: Floats, domains: Domains) -> csr_array:
    """N = D − W. Links between two new scans are left out: neither end moves, so they cannot change A."""
    # Measured from their domain's mean, scans correlate by what tells places apart, not by which transmitters are loud.
    new = domains.new - domains.new.mean(axis=0)
    between = links.across(original, new, links.co_occurrences(original, domains.old_cell, new, domains.new_cell))
    # However large the old survey, its own links must not outweigh what the new scans say.
    among_old = links.within(original) * (len(new) / len(original))
    weights: csr_array = block_array([[among_old, csr_array(between.T)], [between, None]], format="csr")
    return csr_array((diags_array(weights.sum(axis=1)) - weights) / links.LINKS)
