from types import SimpleNamespace

import numpy as np
from scipy import stats
from scipy.optimize import minimize
from scipy.special import softmax

from app.positioning.cells import Cells
from app.positioning.csi.matching import NEIGHBOURS, RIDGE, Exemplars, Gated, Matcher
from app.positioning.csi.trend_map import TrendMap
from workers.training.methods.csi.encoder import smooth_factors
from workers.training.methods.csi.kriging import EXPONENT, krige
from workers.training.prepare.weights import fair_share


def unit_rows(count: int, seed: int) -> np.ndarray:
    rows = np.random.default_rng(seed).normal(size=(count, 8))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def test_likeness_is_what_numerical_ridge_regression_predicts():
    details, (scan,), cells = unit_rows(9, 0), unit_rows(1, 1), np.arange(9) % 3
    gram = np.array([[np.exp(-(np.linalg.norm(u - v) ** 2)) for u in details] for v in details], float)
    to_scan = np.array([np.exp(-(np.linalg.norm(u - scan) ** 2)) for u in details])

    def predicted(target: np.ndarray) -> float:
        return to_scan @ minimize(lambda a: ((gram @ a - target) ** 2).sum() + RIDGE * a @ gram @ a, np.zeros(9)).x

    found = Exemplars(details, cells, 3, decay=2.0).similarity((details @ scan)[None])

    np.testing.assert_allclose(found[0], [predicted(cells == cell) for cell in range(3)], atol=1e-3)


def test_leaving_exemplars_out_is_the_same_as_never_having_them():
    details, scans, cells = unit_rows(NEIGHBOURS, 0), unit_rows(100, 1), np.arange(NEIGHBOURS) % 5
    kept = cells != 2

    masked = Exemplars(details, cells, 5, 2.0).similarity(np.where(kept, scans @ details.T, -np.inf))
    without = Exemplars(details[kept], cells[kept], 5, 2.0).similarity(scans @ details[kept].T)

    np.testing.assert_allclose(masked, without, atol=1e-4)


def test_the_trend_map_scores_what_was_measured_by_students_t():
    rng = np.random.default_rng(0)
    heard, means, spreads = np.log(rng.random((2, 4))), rng.random((3, 4)), np.array([0.1, 0.2, 0.3])
    trend_map = TrendMap(
        heard, means, spreads, families=np.array([0, 0, 1]), prior=np.zeros(4), weights=np.array([1, 0.5, 0.25])
    )

    (found,) = trend_map.scores(np.array([[0, 0.1, 0, 0.4, 0.7]]))

    level, factor = stats.t.logpdf(0.4, 4, means[1], 0.2), stats.t.logpdf(0.7, 4, means[2], 0.3)
    expected = heard[1] + 0.5 * level + 0.25 * factor
    np.testing.assert_allclose(found - found[0], expected - expected[0], atol=1e-5)


def test_a_shift_of_every_level_counts_as_one_miss():
    means = np.full((9, 1), 0.2)
    trend_map = TrendMap(np.zeros((9, 1)), means, np.full(9, 0.01), np.zeros(9, int), np.zeros(1), np.ones(3))

    shifted, exact = trend_map.scores(np.array([[0] * 9 + [0.23] * 9, [0] * 9 + [0.2] * 9]))

    np.testing.assert_allclose(shifted - exact, stats.t.logpdf(3 * 9**0.5, 4) - stats.t.logpdf(0, 4), rtol=1e-4)


def test_a_slow_wave_is_found_beneath_stronger_noise_and_noise_alone_gives_no_factor():
    rng = np.random.default_rng(0)
    wave, noise = np.sin(np.arange(400) / 10), rng.normal(0, 2, (400, 6))
    mixing = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    values, adjacent = np.column_stack([wave, noise[:, 1:]]) @ mixing, np.column_stack([range(399), range(1, 400)])

    (factor,) = (values @ smooth_factors(values, adjacent)).T

    assert abs(np.corrcoef(factor, wave)[0, 1]) > 0.99
    assert smooth_factors(noise, adjacent).size == 0


def test_a_limit_takes_from_crowded_groups_first():
    group, merit = np.array([0, 0, 0, 0, 1, 2, 2]), np.array([5.0, 9, 7, 8, 1, 2, 3])

    assert fair_share(group, merit, 4).tolist() == [1, 3, 4, 6]


def test_kriging_is_what_a_gaussian_process_predicts_and_keeps_to_each_floor():
    rng = np.random.default_rng(0)
    places, floor = rng.uniform(0, 5, (10, 2)), np.repeat([0, 1], [9, 1])
    values, surveyed = rng.normal(size=10), np.arange(10) > 0
    # Up to a constant, which a large one makes irrelevant, a covariance is the variogram's negative.
    covariance = 1e6 - (np.linalg.norm(places[:9, None] - places[:9], axis=2) / 2) ** EXPONENT + 0.3 * np.eye(9)
    expected = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])

    weights, variances = krige(Cells(places, floor, (None,) * 10), surveyed * 1.0, spacing_m=2, nugget=0.3)

    np.testing.assert_allclose((weights @ values)[[0, 9]], [expected @ values[1:9], values[9]], atol=1e-3)
    np.testing.assert_allclose(variances[0], covariance[0, 0] - expected @ covariance[0, 1:], atol=1e-3)


def test_a_network_has_a_say_only_where_a_surveyed_spot_matches():
    details = np.eye(4, dtype=np.float32)
    always_the_first = SimpleNamespace(scores=lambda values: np.tile([9.0, 0, 0], (len(values), 1)))
    gated = Gated(always_the_first, Matcher(Exemplars(details[:3], np.arange(3), 3, 5.0), steepness=20, threshold=0.5))

    on_a_spot, elsewhere = softmax(gated.scores(details[[1, 3]]), axis=1)

    assert on_a_spot[0] > 0.99
    np.testing.assert_allclose(elsewhere, 1 / 3, atol=1e-3)
