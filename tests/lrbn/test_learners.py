from collections import Counter

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from aurepro.lrbn import LRBN, OccurrenceBN, exact, gibbs, nodes, objective
from aurepro.lrbn.nodes import distinct_rows, label_nodes
from tests.naive import lrbn as naive

small_problems = given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 3))
both_solvers = pytest.mark.parametrize("solver", ["exact", "gibbs"])
compiled = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="minutes without the compiler")


def random_problem(seed, n_visible, n_hidden):
    rng = np.random.default_rng(seed)
    Y = naive.with_gaps(rng, rng.integers(2, size=(15, n_visible)))
    return rng.normal(0, 1.5, n_visible * n_hidden + n_visible + n_hidden), Y


@given(st.integers(0, 2**32), st.integers(1, 64))
def test_distinct_rows_are_counted_and_sorted(seed, n_nodes):
    rng = np.random.default_rng(seed)
    rows = np.tile(rng.integers(3, size=n_nodes, dtype=np.uint8), (40, 1))
    rows[np.arange(40), rng.integers(n_nodes, size=40)] = rng.integers(3, size=40)
    expected = sorted(Counter(tuple(row) for row in rows if row.min() < 2).items())
    assert [(tuple(row), count) for row, count in zip(*distinct_rows(rows))] == expected


@small_problems
def test_exact_likelihood_and_gradient_equal_finite_differences(seed, n_visible, n_hidden):
    parameters, Y = random_problem(seed, n_visible, n_hidden)

    def enumerated(at):
        return naive.log_likelihood(objective.to_network(at, n_visible), Y).sum()

    value, gradient = exact.log_likelihood(parameters, *distinct_rows(label_nodes(Y, "Y")))
    assert_allclose(value, enumerated(parameters))
    assert_allclose(gradient, naive.gradient(enumerated, parameters), atol=1e-6)


@small_problems
def test_gibbs_chains_visit_states_as_often_as_the_exact_posterior(seed, n_visible, n_hidden):
    parameters, Y = random_problem(seed, n_visible, n_hidden)
    rng, n_chains = np.random.default_rng(seed), 40 if numba.config.DISABLE_JIT else 2000
    labels = np.repeat(label_nodes(Y[:1], "Y").T, n_chains, axis=1)
    hidden, visits = np.zeros((n_hidden, n_chains), np.uint8), []
    for _ in range(40):
        uniform = rng.random(hidden.shape, np.float32)
        gibbs.sweep(parameters, labels, hidden, uniform, np.empty(labels.shape))
        visits.append(2 ** np.arange(n_hidden)[::-1] @ hidden)
    frequencies = np.bincount(np.ravel(visits[15:]), minlength=2**n_hidden) / (25 * n_chains)
    expected = naive.hidden_posterior(objective.to_network(parameters, n_visible), Y[0])
    assert_allclose(frequencies, expected, atol=0.6 / np.sqrt(n_chains))


@small_problems
def test_the_gibbs_learner_takes_the_steps_of_its_numpy_twin(seed, n_visible, n_hidden):
    start, Y = random_problem(seed, n_visible, n_hidden)
    problem = (
        start,
        objective.precisions(n_visible, n_hidden, 0.3),
        *distinct_rows(label_nodes(Y, "Y")),
    )
    rates, sizes = gibbs.learning_rates(8), (gibbs.BATCH_SIZE, gibbs.STEPS_PER_CALL)
    ours = gibbs.learn_by_sampling(*problem, len(rates), np.random.default_rng(seed))
    twin = naive.gibbs_learner(*problem, rates, np.random.default_rng(seed), *sizes)
    assert_allclose(ours, twin, atol=1e-9)


@compiled
@pytest.mark.parametrize("uncoded", [0, 0.5])
@pytest.mark.parametrize("seed", range(4))
def test_both_learners_come_close_to_the_truth_on_held_out_frames(seed, uncoded):
    rng = np.random.default_rng(seed)
    network = naive.random_network(rng, 10, 3, spread=3)
    Y, held_out = (
        naive.with_gaps(rng, network.sample(5000, rng), uncoded),
        network.sample(5000, rng),
    )
    by_exact, by_gibbs = (LRBN(4, each, seed).fit(Y).score(held_out) for each in ("exact", "gibbs"))
    assert by_exact > naive.model_of(network).score(held_out) - 0.05
    assert abs(by_gibbs - by_exact) < 0.05


@compiled
@both_solvers
def test_fifty_frames_generalise_better_than_independent_labels(solver):
    gains = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        Y, held_out = np.split(naive.random_network(rng, 12, 3, 3).sample(2050, rng), [50])
        rates = (Y.sum(axis=0) + 1) / 52
        independent = np.log(np.where(held_out, rates, 1 - rates)).sum(axis=1).mean()
        gains.append(LRBN(6, solver, seed).fit(Y).score(held_out) - independent)
    assert min(gains) > 0


@compiled
@both_solvers
@pytest.mark.parametrize("n_frames", [2, 200_000])
def test_weights_stay_bounded_on_copied_constant_and_uncoded_columns(solver, n_frames):
    Y = np.tile([[0, 0, 1, 0, 1, np.nan], [1, 1, 0, 0, 1, np.nan]], (n_frames // 2, 1))
    model = LRBN(6, solver, 0).fit(Y)
    assert max(np.abs(each).max() for each in model.network_) < 40
    never, always, unknown = model.predict_proba(np.full((1, 6), np.nan))[0, 3:]
    assert never < 0.1 and always > 0.9 and unknown == pytest.approx(0.5)


@both_solvers
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_row_order_and_uncoded_rows_do_not_change_the_fit(solver):
    _, Y = random_problem(0, 4, 2)
    padded = np.vstack([np.full((100, 4), np.nan), Y[::-1]])
    first, second = (LRBN(2, solver, 0, max_iter=10).fit(each) for each in (Y, padded))
    assert_array_equal(first.weights_, second.weights_)


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    for module in (nodes, exact):
        monkeypatch.setattr(module, "BLOCK_OPERATIONS", 50)
    _, Y = random_problem(0, 6, 2)
    results = []
    for n_threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", n_threads)
        model = OccurrenceBN(LRBN(2, random_state=0)).fit(Y[::-1], Y)
        results.append([model.predict(Y), model.predict_proba(Y), model.prior_.transform(Y)])
    assert_array_equal(*map(np.hstack, results))


def test_stopping_short_warns_and_says_how_far():
    with pytest.warns(ConvergenceWarning, match="max_iter=2, with a gradient of up to"):
        LRBN(2, random_state=0, max_iter=2).fit(random_problem(0, 4, 2)[1])
