import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator

from aurepro.lrbn import LRBN, IntensityBN, Network, OccurrenceBN
from aurepro.runtime.errors import InputError
from tests.naive import lrbn as naive

N_FRAMES = 80
seeds = st.integers(0, 2**32)


def noisy_labels(rng, n_columns, n_values):
    """True and measured labels of uneven frequencies, both with NaN cells."""
    shape = (N_FRAMES, n_columns)
    true = rng.binomial(n_values - 1, rng.uniform(0.1, 0.7, n_columns), shape)
    wrong = rng.random(shape) < rng.uniform(0.1, 0.8, n_columns)
    seen = np.where(wrong, rng.integers(n_values, size=shape), true)
    return naive.with_gaps(rng, true, 0.1), naive.with_gaps(rng, seen, 0.05)


def frozen_prior(rng, n_nodes):
    return FrozenEstimator(naive.model_of(naive.random_network(rng, n_nodes, 3, spread=3)))


def assert_equals_enumeration(model, arguments, true, seen, n_values):
    """Batches on few nodes go through the look-up tables, and single frames never do."""
    n_aus = arguments[0].shape[1]
    labels, probabilities = model.predict(*arguments), model.predict_proba(*arguments)
    for frame in range(8):
        vectors, posterior = naive.hybrid_posterior(
            model.prior_.network_, true, seen, seen[frame], n_values
        )
        aus, alone = vectors[:, :n_aus], [each[[frame]] for each in arguments]
        assert_allclose(posterior[(aus == labels[frame]).all(axis=1)].max(), posterior.max(), 1e-6)
        expected = np.tensordot(posterior, aus[..., None] == np.arange(n_values[0]), 1)
        assert_allclose(probabilities[frame], expected if n_values[0] > 2 else expected[:, 1])
        assert_array_equal(model.predict(*alone)[0], labels[frame])
        assert_allclose(model.predict_proba(*alone)[0], probabilities[frame])


@given(seeds, st.integers(1, 9))
def test_occurrence_equals_enumeration(seed, n_aus):
    rng = np.random.default_rng(seed)
    true, seen = noisy_labels(rng, n_aus, 2)
    model = OccurrenceBN(frozen_prior(rng, n_aus)).fit(seen, true)
    assert_equals_enumeration(model, [seen], true, seen, [2] * n_aus)


@given(seeds, st.integers(1, 5), st.integers(2, 10))
def test_occurrence_with_expressions_equals_enumeration(seed, n_aus, n_classes):
    rng = np.random.default_rng(seed)
    (true, seen), (kind, guess) = noisy_labels(rng, n_aus, 2), noisy_labels(rng, 1, n_classes)
    kind[:n_classes, 0] = np.arange(n_classes)
    places = 2 ** np.arange(3 if n_classes <= 8 else 4)
    model = OccurrenceBN(frozen_prior(rng, n_aus + len(places))).fit(seen, true, kind, guess)
    nodes = np.c_[true, kind // places % 2], np.c_[seen, guess // places % 2]
    assert_equals_enumeration(model, [seen, guess], *nodes, [2] * (n_aus + len(places)))


@given(seeds, st.integers(1, 4))
def test_intensity_equals_enumeration(seed, n_aus):
    rng = np.random.default_rng(seed)
    true, seen = noisy_labels(rng, n_aus, 6)
    model = IntensityBN(frozen_prior(rng, n_aus)).fit(seen, true)
    assert_equals_enumeration(model, [seen], true, seen, [6] * n_aus)


@given(seeds, st.integers(1, 3))
def test_intensity_with_levels_equals_enumeration(seed, n_aus):
    rng = np.random.default_rng(seed)
    true, seen = noisy_labels(rng, n_aus + 1, 6)
    model = IntensityBN(frozen_prior(rng, n_aus + 1), "level")
    model.fit(seen[:, :-1], true[:, :-1], true[:, -1], seen[:, -1])
    assert_equals_enumeration(model, [seen[:, :-1], seen[:, -1]], true, seen, [6] * (n_aus + 1))


@given(seeds, st.integers(1, 3), st.integers(1, 3))
def test_intensity_with_categories_equals_enumeration(seed, n_aus, n_classes):
    rng = np.random.default_rng(seed)
    (true, seen), (kind, guess) = noisy_labels(rng, n_aus, 6), noisy_labels(rng, 1, n_classes)
    kind[:n_classes, 0] = np.arange(n_classes)
    model = IntensityBN(frozen_prior(rng, n_aus + n_classes)).fit(seen, true, kind, guess)
    hot = [np.where(np.isnan(each), np.nan, each == np.arange(n_classes)) for each in (kind, guess)]
    nodes = np.c_[true, hot[0]], np.c_[seen, hot[1]]
    assert_equals_enumeration(model, [seen, guess], *nodes, [6] * n_aus + [2] * n_classes)


@pytest.mark.parametrize(("estimator", "highest"), [(OccurrenceBN, 1), (IntensityBN, 5)])
def test_one_class_aus_keep_their_class_and_an_uncoded_au_is_absent(estimator, highest):
    Y = np.tile([[0, 0, highest, np.nan], [highest, 0, highest, np.nan]], (20, 1))
    model = estimator(LRBN(2, random_state=0)).fit(np.nan_to_num(Y), Y)
    measured = highest * naive.states(4)
    for frames in (measured, measured[-1:]):
        assert_array_equal(model.predict(frames), frames * [1, 0, 0, 0] + [0, 0, highest, 0])
        assert np.isfinite(model.predict_proba(frames)).all()


def independent_model(n_nodes):
    """A model whose posterior has a closed form, with measurements and their log posterior odds."""
    rng = np.random.default_rng(0)
    bias, (true, seen) = rng.normal(size=n_nodes), noisy_labels(rng, n_nodes, 2)
    prior = naive.model_of(Network(np.zeros((n_nodes, 1)), bias, np.zeros(1)))
    model = OccurrenceBN(FrozenEstimator(prior)).fit(seen, true)
    measured = rng.integers(2, size=(2, n_nodes))
    likelihoods = model.measurement_tables_[np.arange(n_nodes), :, measured]
    return model, measured, bias + np.log(likelihoods[..., 1] / likelihoods[..., 0])


def test_the_map_takes_24_nodes():
    model, measured, log_odds = independent_model(24)
    assert_array_equal(model.predict(measured), log_odds > 0)


@pytest.mark.parametrize("n_nodes", [25, 64])
def test_beyond_24_nodes_the_map_is_refused_and_marginals_work(n_nodes):
    model, measured, log_odds = independent_model(n_nodes)
    assert_allclose(model.predict_proba(measured), 1 / (1 + np.exp(-log_odds)))
    with pytest.raises(InputError, match=f"make {n_nodes}.*at most 24"):
        model.predict(measured)


def test_the_prior_mends_a_measurement_that_its_partners_contradict():
    rng = np.random.default_rng(0)
    Y = np.repeat(rng.integers(2, size=(200, 1)), 4, axis=1)
    model = OccurrenceBN(LRBN(1, random_state=0)).fit(Y ^ (rng.random(Y.shape) < 0.15), Y)
    assert_array_equal(model.predict([[1, 0, 1, 1], [0, 0, 1, 0]]), [[1] * 4, [0] * 4])
