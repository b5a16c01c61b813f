import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.frozen import FrozenEstimator

from aurepro import LRBN, InputError, OccurrenceBN
from aurepro.lrbn import Network, marginals
from tests.benchmarks.probabilities import log_loss, recalibrated
from tests.naive import lrbn as naive

TRAIN, TEST = np.arange(1500), np.arange(1500, 3000)
NETWORK = Network(np.repeat(5 * np.eye(2), 3, axis=0), np.full(6, -3.0), np.zeros(2))
TRUTH = NETWORK.sample(3000, np.random.default_rng(1))
NOISE = np.random.default_rng(2).normal(size=TRUTH.shape)
LOG_RATIOS = TRUTH - 0.5 + NOISE  # exactly, for two Gaussians one apart
CALIBRATED = expit(LOG_RATIOS + logit(TRUTH.mean(axis=0)))


def fitted(p, truth=TRUTH, *expression):
    model = OccurrenceBN(LRBN(2, random_state=0))
    return model.fit(p[TRAIN], truth[TRAIN], *(each[TRAIN] for each in expression))


@pytest.mark.parametrize(("slope", "offset"), [(1, 0), (4, 2), (0.02, -1)])
def test_independent_errors_however_miscalibrated_give_most_of_the_true_posteriors_gain(
    slope, offset
):
    p = expit(slope * logit(CALIBRATED) + offset)
    ideal = [naive.marginals(NETWORK, np.ones(6), np.exp(row)) for row in LOG_RATIOS[TEST][:500]]
    best, ours, alone = (
        log_loss(TRUTH[TEST][:500], np.array(each[:500]))
        for each in (ideal, fitted(p).predict_proba(p[TEST]), CALIBRATED[TEST])
    )
    assert ours < alone - 0.6 * (alone - best) < alone - 0.005


def test_probabilities_that_know_the_prior_already_are_left_as_good_as_they_are():
    p = marginals(NETWORK, np.exp(LOG_RATIOS))
    model = fitted(p)
    alone = log_loss(TRUTH[TEST], recalibrated(p, TRUTH, TRAIN, TEST))
    assert model.trust_.strength == 0
    assert log_loss(TRUTH[TEST], model.predict_proba(p[TEST])) < alone + 0.001


def test_gaps_certainties_and_an_uncoded_au_give_probabilities():
    rng = np.random.default_rng(0)
    p, truth = naive.with_gaps(rng, CALIBRATED.round(1)), naive.with_gaps(rng, TRUTH)
    truth[:, 0], p[:, 1] = np.nan, np.nan
    model = pickle.loads(pickle.dumps(fitted(p, truth)))
    present = model.predict_proba(p)
    assert ((present > 0) & (present < 1)).all()
    assert_array_equal(model.predict(p), present > 0.5)
    assert_allclose(model.predict_proba([[np.nan] * 6])[0, 1:], TRUTH.mean(axis=0)[1:], atol=0.05)


def test_a_good_guess_at_the_expression_helps():
    expression = np.where(TRUTH[:, 0], "joy", "fear")
    present = fitted(CALIBRATED, TRUTH, expression, expression).predict_proba(
        CALIBRATED[TEST], expression[TEST]
    )
    assert log_loss(TRUTH[TEST, 0], present[:, 0]) < log_loss(TRUTH[:, 0], CALIBRATED[:, 0]) / 2


def test_a_frozen_prior_serves_and_a_later_fit_to_answers_forgets_the_probabilities():
    model = OccurrenceBN(FrozenEstimator(naive.model_of(NETWORK))).fit(CALIBRATED, TRUTH)
    assert model.trust_.strength > 0.5
    assert model.fit(CALIBRATED > 0.5, TRUTH).trust_ is None
    with pytest.raises(InputError, match="fit it to probabilities"):
        model.predict(CALIBRATED)


def test_scores_are_not_taken_for_probabilities():
    with pytest.raises(InputError, match=r"measured, row 0, column \d: found .* probabilities"):
        fitted(LOG_RATIOS)


def test_marginals_tell_probabilities_from_ratios(recwarn):
    for ratios in (np.exp(LOG_RATIOS), [[0, 1, np.inf, np.nan, 1, 1]]):
        marginals(NETWORK, ratios)
    as_ratios = marginals(NETWORK, CALIBRATED, surely_ratios=True)
    assert not recwarn
    with pytest.raises(InputError, match="look like probabilities"):
        marginals(NETWORK, CALIBRATED)
    with pytest.warns(UserWarning, match="look like probabilities") as caught:
        assert_array_equal(marginals(NETWORK, CALIBRATED[:1]), as_ratios[:1])
    assert caught[0].filename == __file__
