import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro.coder.time import chain
from aurepro.coder.time.bridge import cross
from aurepro.coder.time.clock import APART, nearest_codes
from aurepro.coder.time.evidence import SPANS, gather_evidence, movement
from tests.naive import coder as naive

seeds = st.integers(0, 1000)
steps = st.lists(st.sampled_from([0.5, 1, 1, 2, 9, 150, APART]), min_size=1, max_size=30)


@given(seeds, st.integers(1, 10))
def test_forward_backward_equals_the_sum_over_all_paths(seed, n_frames):
    ratio, on, off = np.exp(np.random.default_rng(seed).normal(0, 3, (3, n_frames, 3)))
    found = chain.forward_backward(ratio, on, off)
    for k in range(3):
        for ours, expected in zip(found, naive.forward_backward(ratio[:, k], on[:, k], off[:, k])):
            np.testing.assert_allclose(ours[..., k], expected, atol=1e-9)


def test_forward_backward_equals_hmmlearn_on_a_long_hidden_markov_model():
    hmm = pytest.importorskip("hmmlearn.hmm").CategoricalHMM(2, random_state=0)
    hmm.startprob_, hmm.transmat_ = np.array([0.5, 0.5]), np.array([[0.99, 0.01], [0.03, 0.97]])
    hmm.emissionprob_ = np.array([[0.7, 0.29, 0.01], [0.1, 0.4, 0.5]])
    seen = hmm.sample(3000)[0]
    ratio = hmm.emissionprob_[1, seen] / hmm.emissionprob_[0, seen]
    on, off = np.full(ratio.shape, 0.01 / 0.97), np.full(ratio.shape, 0.03 / 0.99)
    ratio[1:] *= 0.97 / 0.99
    on[0] = off[0] = 1
    found = chain.forward_backward(ratio, on, off).present[:, 0]
    np.testing.assert_allclose(found, hmm.predict_proba(seen)[:, 1], atol=1e-9)


@given(seeds, steps)
def test_rises_and_means_go_by_time_and_stay_within_a_video(seed, gaps):
    clock = np.cumsum(gaps)
    scores = np.random.default_rng(seed).normal(size=(len(clock), 2))
    evidence = gather_evidence(scores, clock)
    for span, rises in zip(SPANS, evidence.rises):
        np.testing.assert_allclose(rises, naive.rises(scores, clock, span), atol=1e-5)
    steady = [scores[np.abs(clock - now) <= 3].mean(axis=0) for now in clock]
    np.testing.assert_allclose(evidence.steady, steady, atol=1e-5)


@given(seeds, steps)
def test_two_neighbours_say_all_that_every_code_would(seed, gaps):
    rng, clock = np.random.default_rng(seed), np.cumsum(gaps)
    coded = clock[np.r_[True, rng.random(len(clock) - 1) < 0.4]]
    values = rng.normal(size=len(coded))
    expected = naive.kriging(clock, coded, values, 60)
    np.testing.assert_allclose(cross(clock, coded, 60).of(values), expected, atol=1e-6)


def test_the_nearest_code_is_never_in_another_video():
    clock, codes = np.array([1, 2, 5, 6, 6 + APART]), np.array([[1, np.nan, np.nan, 0, np.nan]]).T
    values, distances = nearest_codes(clock, codes)
    np.testing.assert_array_equal(values[:, 0], [1, 1, 0, 0, np.nan])
    np.testing.assert_array_equal(distances[:, 0], [0, 1, 1, 0, np.inf])


@pytest.mark.parametrize(("rate", "spacing"), [(0.02, 1), (0.02, 20), (0.004, 50)])
def test_the_rate_of_switching_is_learned_from_codes_however_far_apart(rate, spacing):
    rng, clock = np.random.default_rng(0), np.arange(20_000.0)
    truth = np.cumsum(rng.random((len(clock), 3)) < rate, axis=0) % 2
    codes = np.where(clock[:, None] % spacing == 0, truth, np.nan)
    evidence = gather_evidence(rng.normal(size=truth.shape), clock)
    moving = movement(evidence, evidence.rises.std(axis=1))
    on, off = chain.learn_chain(evidence, moving, codes, 0.002).switches(evidence, moving)
    assert np.sqrt(on * off)[1:].mean() == pytest.approx(rate, rel=0.2)
