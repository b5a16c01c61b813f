import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import rbf_kernel

from aurepro.coder import calibration, examples
from aurepro.coder.ridge import redundancy, ridge_weights
from aurepro.features.kernel import nystroem, similarity
from aurepro.study.advice import NOISE, reduce_variance
from aurepro.study.verdict.baselines import best_threshold
from tests.coder import labs

seeds = st.integers(0, 1000)


@given(st.integers(2, 30), st.integers(1, 12), seeds)
def test_ridge_equals_scikit_learn_with_few_rows_or_many(n_rows, n_columns, seed):
    rng = np.random.default_rng(seed)
    table, penalties = rng.normal(size=(n_rows, n_columns + 4)), np.array([[0.1, 3], [1, 9]])
    used = np.r_[True, rng.random(n_rows - 1) < 0.7]
    weights, nothing = ridge_weights(table, [used, used & False], penalties)
    for k, p in np.ndindex(2, 2):
        features, target = table[used][:, np.r_[:n_columns, k - 4]], table[used, k - 2]
        ridge = Ridge(penalties[k, p], fit_intercept=False).fit(features, target)
        np.testing.assert_allclose(weights[p, :, k], ridge.coef_, atol=1e-8)
    assert not nothing.any()


def test_few_points_get_the_exact_kernel():
    points = np.random.default_rng(0).normal(size=(40, 30)).astype(np.float32)
    gamma = 0.02
    mapped = similarity(points, points, gamma) @ nystroem(points, gamma, 1e-3)
    np.testing.assert_allclose(mapped @ mapped.T, rbf_kernel(points, gamma=gamma), atol=2e-3)


def test_redundancy_is_near_the_length_of_runs():
    codes = np.random.default_rng(0).integers(2, size=2000).astype(float)
    assert redundancy(codes) < 1.1
    assert 15 < redundancy(np.repeat(codes, 10)) < 25


@given(seeds, st.integers(1, 200), st.floats(0.01, 0.9))
def test_the_link_maximises_its_posterior(seed, n_codes, rate):
    rng = np.random.default_rng(seed)
    codes = (rng.random(n_codes) < rate).astype(float)
    scores = codes + rng.normal(0, rng.random(), n_codes)
    prior = calibration.USUAL_LINK

    def loss(link):
        log_odds = link[0] * (scores - calibration.PIVOT) + link[1]
        misfit = np.sum(np.logaddexp(0, log_odds) - codes * log_odds)
        return misfit + np.sum(((link - prior) / calibration.LINK_SPREAD) ** 2) / 2

    found = calibration.fit_link(scores, codes, prior, 1)
    np.testing.assert_allclose(found, minimize(loss, prior).x, atol=1e-3)


def test_the_cut_gives_the_best_f1_of_calibrated_scores():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-2, 1.5, 50_000)
    codes = rng.random(len(log_odds)) < expit(log_odds)
    best = best_threshold(log_odds, codes.astype(float))[0]
    assert f1_score(codes, log_odds > calibration.f1_cut(log_odds)) > best - 0.004


@given(seeds)
def test_the_tuned_threshold_is_the_best(seed):
    rng = np.random.default_rng(seed)
    scores, codes = rng.integers(5, size=20), np.r_[1.0, rng.integers(2, size=19)]
    f1, threshold = best_threshold(scores, codes)
    assert f1 == pytest.approx(max(f1_score(codes, scores >= cut) for cut in range(5)))
    assert f1 == pytest.approx(f1_score(codes, scores > threshold))


@given(seeds)
def test_each_advised_frame_leaves_the_least_variance(seed):
    kernel = rbf_kernel(np.random.default_rng(seed).normal(size=(12, 2)))

    def variance_left(rows):
        among = kernel[np.ix_(rows, rows)] + NOISE * np.eye(len(rows))
        return np.trace(kernel - kernel[:, rows] @ np.linalg.solve(among, kernel[rows]))

    picks = reduce_variance(kernel, np.ones(12), 4)
    for k in range(4):
        best = min(variance_left([*picks[:k], row]) for row in set(range(12)) - set(picks[:k]))
        assert variance_left(picks[: k + 1]) == pytest.approx(best)


def test_sampling_keeps_a_seldom_coded_au_whole(monkeypatch):
    frames, codes = labs.embedding()
    codes.loc[20:, "AU3"] = np.nan
    monkeypatch.setattr(examples, "MAX_CODES", 50)
    sample = labs.examples(frames, codes)
    assert 50 <= len(sample.places) <= 70
    assert np.sum(~np.isnan(sample.codes[:, 2])) == 20
    np.testing.assert_array_equal(sample.codes, codes.to_numpy()[sample.places])
