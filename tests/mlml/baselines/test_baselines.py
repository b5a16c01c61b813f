import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from aurepro.evaluation import hide_labels, mean_metric
from aurepro.mlml.baselines import MLRGL, SMSE2, MCPos, MLMLExact
from aurepro.mlml.baselines.base import MAX_FRAMES
from aurepro.mlml.baselines.completion import shrink_singular_values
from aurepro.runtime.errors import InputError
from tests.naive import baselines as naive

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
every_baseline = pytest.mark.parametrize("kind", [SMSE2, MLMLExact, MLRGL, MCPos])
seeds = st.integers(0, 10_000)


def problem(seed, n_frames=12, n_features=4, n_aus=3, share=0.7):
    """Features, the truth, and the given labels, of which the last quarter of rows has none."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_frames, n_features))
    truth = (X @ rng.normal(size=(n_features, n_aus)) > 0.3).astype(float)
    Y = hide_labels(truth, share, seed)
    Y[-n_frames // 4 :] = np.nan
    return X, truth, Y


@pytest.mark.parametrize(("kind", "absent"), [(SMSE2, 0), (MLMLExact, -1)])
@given(seed=seeds, mu=st.sampled_from([0, 0.5, 20]), nu=st.sampled_from([0, 0.1, 3]))
def test_the_sylvester_methods_reach_their_optimum(kind, absent, seed, mu, nu):
    X, _, Y = problem(seed, n_frames=40)
    scores, optimum = naive.smoothed_labels(X, (Y == 1) + absent * (Y == 0.0) * 1.0, mu, nu)
    model = kind(mu=mu, nu=nu).fit(X, Y)
    assert model.objective_ == pytest.approx(optimum, rel=1e-5, abs=1e-9)
    np.testing.assert_allclose(model.scores_, scores, atol=1e-4)


@settings(max_examples=10)
@given(seed=seeds, C=st.sampled_from([0.1, 1, 10]), width=st.sampled_from([0.5, 2]))
def test_mlr_gl_reaches_its_optimum(seed, C, width):
    X, _, Y = problem(seed, n_aus=4)
    scores, optimum = naive.group_lasso_ranking(X, Y, C, width)
    model = MLRGL(C, width, tol=1e-7).fit(X, Y)
    assert model.objective_ == pytest.approx(optimum, rel=1e-4, abs=1e-8)
    np.testing.assert_allclose(model.scores_, scores, atol=5e-3)
    assert MLRGL(C, width).fit(X, Y).objective_ == pytest.approx(optimum, rel=1.1e-3, abs=1e-8)


@settings(max_examples=10)
@given(
    seed=seeds,
    n_features=st.sampled_from([3, 14]),
    mu=st.sampled_from([0.003, 0.03]),
    lam=st.sampled_from([0.1, 1]),
)
def test_mc_pos_reaches_its_optimum(seed, n_features, mu, lam):
    X, _, Y = problem(seed, n_features=n_features)
    scores, optimum = naive.matrix_completion(X - X.min(axis=0, initial=0), Y, mu, lam)
    model = MCPos(mu, lam, tol=1e-6).fit(X, Y)
    assert model.objective_ == pytest.approx(optimum, rel=1e-5)
    np.testing.assert_allclose(model.scores_, scores, atol=0.02)
    assert MCPos(mu, lam).fit(X, Y).objective_ == pytest.approx(optimum, rel=1e-3)


def test_mc_pos_takes_histograms_as_they_are():
    X, _, Y = problem(0)
    counts = np.round(np.abs(X)) + np.array([0, 0, 1, 5])
    _, optimum = naive.matrix_completion(counts, Y, 0.01, 1)
    assert MCPos(0.01, 1, tol=1e-6).fit(counts, Y).objective_ == pytest.approx(optimum, rel=1e-5)


@given(seed=seeds, shape=st.tuples(st.integers(1, 9), st.integers(1, 9)))
def test_shrinkage_equals_that_of_a_full_svd(seed, shape):
    matrix = np.random.default_rng(seed).normal(size=shape)
    U, singular, Vt = np.linalg.svd(matrix, full_matrices=False)
    expected = (U * np.maximum(singular - 1, 0)) @ Vt
    np.testing.assert_allclose(shrink_singular_values(matrix, 1), expected, atol=1e-10)


@every_baseline
def test_a_baseline_ranks_the_labels_of_uncoded_frames_and_keeps_the_given_ones(kind):
    X, truth, Y = problem(1, n_frames=80, n_aus=5, share=1)
    model = pickle.loads(pickle.dumps(clone(kind()).fit(X, Y)))
    prevalence = np.tile(truth.mean(axis=0), (20, 1))
    blind = mean_metric("ap", truth[60:], prevalence)
    assert mean_metric("ap", truth[60:], model.scores_[60:]) > blind + 0.1
    assert model.transduction_.dtype == int  # as MLML's
    np.testing.assert_array_equal(model.transduction_[:60], Y[:60])
    np.testing.assert_array_equal(model.transduction_[60:], model.scores_[60:] > model.threshold)


@every_baseline
@pytest.mark.parametrize("case", ["no labels", "one class", "equal frames", "two frames", "one AU"])
def test_ordinary_corner_cases_give_finite_scores(kind, case):
    X, _, Y = problem(2)
    X, Y = {
        "no labels": (X, np.full_like(Y, np.nan)),
        "one class": (X, np.ones_like(Y)),
        "equal frames": (np.ones_like(X), Y),
        "two frames": (X[:2], Y[:2]),
        "one AU": (X, Y[:, :1]),
    }[case]
    model = kind().fit(X, Y)
    assert model.scores_.shape == Y.shape
    assert np.isfinite(model.scores_).all() and np.isfinite(model.objective_)


@pytest.mark.parametrize("model", [MLRGL(C=10, max_iter=2), MCPos(max_iter=2)])
def test_a_solver_that_stops_short_says_how_far(model):
    X, _, Y = problem(3)
    with pytest.warns(ConvergenceWarning, match=r"after 2 iterations with a .* of \d.*tolerance"):
        model.fit(X, Y)


@pytest.mark.parametrize(
    ("kind", "shape"),
    [(kind, (MAX_FRAMES + 1, 2)) for kind in (SMSE2, MLMLExact, MLRGL, MCPos)]
    + [(MCPos, (1_100, 5_000))],
)
def test_too_large_an_input_is_refused_before_anything_dense_is_allocated(kind, shape):
    X, Y = np.zeros(shape), np.zeros((shape[0], 2))
    tracemalloc.start()
    with pytest.raises(InputError, match="at most"):
        kind().fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4 + 1e6


@every_baseline
def test_bad_input_is_named(kind):
    X, _, Y = problem(4)
    with pytest.raises(InputError, match="found -1"):
        kind().fit(X, -np.ones_like(Y))
    with pytest.raises(InputError, match="finite"):
        kind().fit(X * np.nan, Y)
    with pytest.raises(InputError, match="shapes do not match"):
        kind().fit(X[1:], Y)
    setting = "C" if kind is MLRGL else "mu"
    with pytest.raises(InputError, match=f"{setting} is -1"):
        kind(**{setting: -1}).fit(X, Y)
