import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_expit, logsumexp

from aurepro.lrbn import Network, marginals
from aurepro.runtime.errors import InputError
from tests.naive import lrbn as naive

small_networks = given(st.integers(0, 2**32), st.integers(1, 10), st.integers(1, 4))


@small_networks
def test_likelihood_hidden_nodes_and_filled_cells_equal_enumeration(seed, n_visible, n_hidden):
    rng = np.random.default_rng(seed)
    network = naive.random_network(rng, n_visible, n_hidden)
    model, Y = naive.model_of(network), naive.with_gaps(rng, rng.integers(2, size=(6, n_visible)))
    hidden = [naive.hidden_posterior(network, row) @ naive.states(n_hidden) for row in Y]
    filled = [naive.marginals(network, row != 1, row != 0) for row in Y]
    assert_allclose(model.score_samples(Y), naive.log_likelihood(network, Y), atol=1e-10)
    assert_allclose(model.transform(Y), hidden)
    assert_allclose(model.predict_proba(Y), filled)
    assert_array_equal(model.predict_proba(Y)[~np.isnan(Y)], Y[~np.isnan(Y)])


@small_networks
def test_marginals_under_soft_and_hard_evidence_equal_enumeration(seed, n_visible, n_hidden):
    rng = np.random.default_rng(seed)
    network = naive.random_network(rng, n_visible, n_hidden)
    present = rng.choice([0, 1e-200, 0.01, 0.3, 0.5, 0.9, 1], (6, n_visible))
    with np.errstate(divide="ignore"):
        ratios = np.where(present == 0.5, np.nan, present / (1 - present))
    expected = [naive.marginals(network, 1 - row, row) for row in present]
    assert_allclose(marginals(network, ratios, surely_ratios=True), expected)


def test_a_frame_has_the_same_bits_in_any_batch():
    rng = np.random.default_rng(0)
    network, ratios = naive.random_network(rng, 64, 5), rng.lognormal(0, 3, (12, 64))
    alone = np.vstack([marginals(network, row[None]) for row in ratios])
    assert_array_equal(marginals(network, np.asfortranarray(ratios[::-1]))[::-1], alone)


def test_sixty_four_unlikely_labels_do_not_underflow():
    network = Network(np.full((64, 2), 0.1), np.full(64, -20.0), np.zeros(2))
    per_state = 64 * log_expit(-20 + 0.1 * naive.states(2).sum(axis=1)) + np.log(0.25)
    Y = np.ones((1, 64))
    assert_allclose(naive.model_of(network).score_samples(Y), logsumexp(per_state))
    Y[0, 0] = np.nan
    assert_allclose(naive.model_of(network).predict_proba(Y)[0, 0], np.exp(-19.8), rtol=1e-2)


def test_samples_have_the_exact_frequencies():
    network = naive.random_network(np.random.default_rng(0), 4, 2)
    samples = naive.model_of(network).set_params(random_state=0).sample(100_000)
    frequencies = np.bincount(samples @ [8, 4, 2, 1], minlength=16) / len(samples)
    assert_allclose(frequencies, naive.joint(network).sum(axis=1), atol=0.005)


@pytest.mark.parametrize(("ratios", "cause"), [([[1, -1]], "negative"), ([[1]], "1 columns")])
def test_bad_ratios_are_refused(ratios, cause):
    with pytest.raises(InputError, match=cause):
        marginals(naive.random_network(np.random.default_rng(0), 2, 1), ratios)
