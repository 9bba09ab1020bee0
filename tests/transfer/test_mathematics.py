"""The closed forms and sparse short cuts, against dense definitions and a numerical optimiser."""

import tracemalloc

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.sparse import csr_array

from app.positioning.survey import NONE
from workers.training.methods.transfer import htlcd, jda, links
from workers.training.methods.transfer.domains import MAX_AXES, discrepancy, principal_axes

seeded = settings(derandomize=True, deadline=None, max_examples=25)
seeds = st.integers(0, 2**32 - 1)


def pearson(a, b):
    return np.corrcoef(a, b)[: len(a), len(a) :]


def strongest(dense):
    weakest_kept = np.sort(dense, axis=1)[:, -min(links.LINKS, dense.shape[1]), None]
    return np.where(dense >= weakest_kept, dense, 0).clip(0)


def random_problem(rng, old=30, new=20, cells=4):
    weights = np.triu(rng.random((old + new, old + new)) * (rng.random((old + new, old + new)) < 0.2), 1)
    weights += weights.T
    gaps = discrepancy(rng.integers(0, cells, old), rng.integers(NONE, cells, new))
    return gaps, weights, np.diag(weights.sum(axis=1)) - weights


@seeded
@given(seeds, st.integers(1, 30), st.integers(1, 30))
def test_the_discrepancy_is_the_distance_between_cell_means(seed, old_count, new_count):
    rng = np.random.default_rng(seed)
    old, new = rng.normal(size=(old_count, 3)), rng.normal(size=(new_count, 3))
    old_cell, new_cell = rng.integers(0, 5, old_count), rng.integers(NONE, 7, new_count)
    conditional, shift, count = 0.0, np.zeros(3), 0
    for cell in set(old_cell) & set(new_cell):
        there = new[new_cell == cell]
        gap = old[old_cell == cell].mean(axis=0) - there.mean(axis=0)
        conditional, shift, count = conditional + len(there) * gap @ gap, shift + len(there) * gap, count + len(there)

    measured = np.square(discrepancy(old_cell, new_cell) @ np.vstack([old, new])).sum()

    assert np.isclose(measured, conditional + shift @ shift / max(count, 1))


def test_reports_from_one_wing_are_no_discrepancy():
    fingerprints = np.random.default_rng(0).normal(size=(6, 4))
    old_cell, new_cell = np.arange(6).repeat(3), np.array([0, 0, 0, 1])

    assert np.allclose(discrepancy(old_cell, new_cell) @ fingerprints[np.append(old_cell, new_cell)], 0)


def test_the_closed_form_is_the_numerical_optimum():
    rng = np.random.default_rng(1)
    source, scans, ridge = rng.normal(size=(30, 4)), rng.normal(size=(50, 3)), 0.7
    gaps, weights, graph = random_problem(rng)

    def cost(flat):
        moved = scans + np.vstack([source @ flat.reshape(4, 3), np.zeros((20, 3))])
        apart = np.square(moved[:, None] - moved).sum(axis=2)
        return np.square(gaps @ moved).sum() + (weights * apart).sum() / 2 + ridge * flat @ flat

    mapping = htlcd.best_mapping(source, scans, gaps, htlcd.terms(source, scans, csr_array(graph)), ridge)

    assert np.allclose(mapping.ravel(), minimize(cost, np.zeros(12)).x, atol=1e-5)


def test_with_no_surviving_transmitter_the_mapping_is_the_papers():
    rng = np.random.default_rng(2)
    xs, xt, ridge = rng.normal(size=(4, 30)), rng.normal(size=(3, 20)), 0.5
    gaps, _, graph = random_problem(rng)
    h = (gaps.T @ gaps).toarray() + graph
    scans = np.vstack([np.zeros((30, 3)), xt.T])

    mapping = htlcd.best_mapping(xs.T, scans, gaps, htlcd.terms(xs.T, scans, csr_array(graph)), ridge)

    assert np.allclose(mapping.T, -xt @ h[30:, :30] @ xs.T @ np.linalg.inv(xs @ h[:30, :30] @ xs.T + ridge * np.eye(4)))


@seeded
@given(seeds, st.integers(2, 300))
def test_links_within_a_domain_are_the_strongest_correlations(seed, count):
    scans = np.random.default_rng(seed).normal(size=(count, 6))
    kept = strongest(pearson(scans, scans) * (1 - np.eye(count)))

    assert np.allclose(links.within(scans).toarray(), np.maximum(kept, kept.T))


@seeded
@given(seeds, st.integers(1, 60), st.integers(1, 300), st.integers(1, 25))
def test_links_across_domains_are_the_strongest_of_the_dense_matrix(seed, old_count, new_count, pair_count):
    rng = np.random.default_rng(seed)
    old, new = rng.normal(size=(old_count, 5)), rng.normal(size=(new_count, 8))
    u, v = rng.normal(size=(pair_count, 5)), rng.normal(size=(pair_count, 8))
    dense = (pearson(new, v).clip(0)[:, None] * pearson(old, u).clip(0)).max(axis=2)

    assert np.allclose(links.across(old, new, (u, v)).toarray(), strongest(dense))


def test_a_located_report_in_a_surveyed_cell_is_a_pair():
    old, new = np.array([[1.0, 0], [3, 0], [9, 9]]), np.array([[5.0], [6], [7], [8]])

    u, v = links.co_occurrences(old, np.array([4, 4, 2]), new, np.array([2, 7, 4, NONE]))

    assert (u.tolist(), v.tolist()) == ([[9, 9], [2, 0]], [[5], [7]])


def test_the_memory_of_the_links_grows_with_the_scans_and_not_their_square():
    def peak(count):
        scans = np.random.default_rng(0).normal(size=(count, 8)).astype(np.float32)
        tracemalloc.start()
        links.within(scans)
        links.across(scans, scans, (scans[:100], scans[:100]))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(4_000) < 5 * peak(1_000)


@seeded
@given(seeds)
def test_jda_solves_its_eigenproblem_for_the_smallest_eigenvalues(seed):
    rng = np.random.default_rng(seed)
    x, (gaps, _, _), ridge = rng.normal(size=(50, 7)) + 3, random_problem(rng), 0.3
    left = x.T @ (gaps.T @ gaps).toarray() @ x + ridge * np.eye(7)
    right = x.T @ (np.eye(50) - 1 / 50) @ x
    smallest = np.sort(np.linalg.eigvals(np.linalg.solve(right, left)).real)[:3]

    directions = jda.best_directions(x - x.mean(axis=0), gaps, ridge, 3)

    assert np.allclose(left @ directions, right @ directions * smallest[::-1])
    assert np.allclose(directions.T @ left @ directions, np.eye(3))


def test_principal_axes_keep_all_of_wide_scans_that_vary_in_few_ways():
    rng = np.random.default_rng(3)
    scans = (rng.normal(size=(400, 20)) @ rng.normal(size=(20, 2_500))).astype(np.float32)

    axes = principal_axes(scans)

    assert axes.shape == (2_500, MAX_AXES)
    assert np.allclose(scans @ axes @ axes.T, scans, atol=1e-3)
