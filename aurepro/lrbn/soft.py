"""A classifier's probabilities as measurements, and how far to trust them. Not in the paper.

Classifiers that see one face share their errors, so their probabilities are not the independent
evidence that Eq. 6 assumes. Each AU's log odds are therefore

    slope · logit(p) + offset + strength · what the other nodes say of it through the prior.

With a strength of 0 this is Platt's recalibration of each AU alone, so the prior is used only as
far as it adds to that.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from aurepro.evaluation.metrics import defined_mean
from aurepro.lrbn.network import Network
from aurepro.lrbn.posterior import marginals
from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.blas import one_blas_thread

TEMPERS = (0.25, 0.5, 1.0)
PULL = 0.04  # toward the probabilities as given; it matters only for an AU with hardly any codes
ALIKE = 1.0  # a classifier is about as overconfident for one AU as for another
LEAST = 1e-12
STRONGEST = 12.0  # a log likelihood ratio; more would only cost precision


class Trust(NamedTuple):
    """How a classifier's probabilities become the AUs' log odds.

    Parameters
    ----------
    floor : float
        A probability counts as at least this far from 0 and from 1.
    alone, jointly : ndarray of shape (2, n_aus)
        Each AU's slope and offset on logit(p): without the prior, and beside it.
    temper : float
        The power to which the other nodes' likelihood ratios are raised.
    strength : float
        The weight of the prior's correction, from 0 (none) to 1.
    """

    floor: float
    alone: FloatArray
    jointly: FloatArray
    temper: float
    strength: float


def posterior(
    trust: Trust, network: Network, probabilities: FloatArray, expression: FloatArray
) -> FloatArray:
    """P(present) for each AU. `expression` holds the log likelihood ratios of any further nodes."""
    given = _log_odds(probabilities, trust.floor)
    usual, correction = _through_prior(network, _line(given, trust.alone), expression, trust.temper)
    corrected = _line(given, trust.jointly) + trust.strength * correction
    # Where the classifier gave no answer, the prior has nothing to repeat.
    return expit(np.where(np.isnan(given), usual + correction, corrected))


def learn_trust(
    probabilities: FloatArray,
    expression: FloatArray,
    labels: Labels,
    parts: Sequence[tuple[IntArray, Network]],
) -> Trust:
    """The trust with the least log loss.

    `parts` divide the frames, each with a network that was learned without it: a prior would
    always seem to know the frames that it was fitted to.
    """
    # A forest's 0 means "less than one tree", and not "impossible".
    margins = np.minimum(probabilities, 1 - probabilities)
    floor = max(margins.min(where=margins > 0, initial=0.5) / 2, LEAST)
    given = _log_odds(probabilities, floor)
    _, alone, _ = _regress(given, np.zeros_like(given), labels)
    calibrated = _line(given, alone)
    corrections = {temper: np.zeros_like(given) for temper in TEMPERS}
    for (temper, correction), (rows, network) in product(corrections.items(), parts):
        _, correction[rows] = _through_prior(network, calibrated[rows], expression[rows], temper)
    fits = {temper: _regress(given, each, labels) for temper, each in corrections.items()}
    temper = min(fits, key=lambda each: fits[each][0])
    _, jointly, strength = fits[temper]
    share = _share_borne_out(given, corrections[temper], labels, [rows for rows, _ in parts])
    return Trust(floor, alone, alone + share * (jointly - alone), temper, share * strength)


def _share_borne_out(
    given: FloatArray, correction: FloatArray, labels: Labels, parts: Sequence[IntArray]
) -> float:
    """How much of the prior's gain to believe, from how well the parts agree on it.

    Frames of one video are near copies, so a gain on thousands of them may still be luck. This is
    the share of the held-out gain that is left after taking off two standard errors.
    """
    gains = []
    for rows in parts:
        others, losses = labels.copy(), []
        others[rows] = np.nan
        for each in (np.zeros_like(correction), correction):
            _, coefficients, strength = _regress(given, each, others)
            log_odds = _line(given[rows], coefficients) + strength * each[rows]
            losses.append(-np.nansum(log_expit((2 * labels[rows] - 1) * log_odds)))
        gains.append(losses[0] - losses[1])
    gain, error = np.mean(gains), np.std(gains, ddof=1) / np.sqrt(len(gains))
    return float(1 - 2 * error / gain) if gain > 2 * error else 0.0


def _log_odds(probabilities: FloatArray, floor: float) -> FloatArray:
    return logit(probabilities.clip(floor, 1 - floor))


def _line(values: FloatArray, coefficients: FloatArray) -> FloatArray:
    slopes, offsets = coefficients
    return slopes * values + offsets


def _through_prior(
    network: Network, log_odds: FloatArray, expression: FloatArray, temper: float
) -> tuple[FloatArray, FloatArray]:
    """Each AU's log odds under the prior, and how far the evidence on the others moves them."""
    n_aus = log_odds.shape[1]

    def believed(evidence: FloatArray) -> FloatArray:
        present = marginals(network, np.exp(evidence), surely_ratios=True)
        return _log_odds(present[:, :n_aus], LEAST)

    usual = believed(np.zeros((1, len(network.weights))))
    evidence = temper * np.nan_to_num(np.hstack([log_odds - usual, expression]))
    evidence = evidence.clip(-STRONGEST, STRONGEST)
    return usual, believed(evidence) - usual - evidence[:, :n_aus]


@one_blas_thread()
def _regress(
    given: FloatArray, correction: FloatArray, labels: Labels
) -> tuple[float, FloatArray, float]:
    """One logistic regression for all AUs: its loss, their slopes and offsets, and the strength."""
    counted = ~np.isnan(given + labels)
    # The solver needs the log odds standardised: a classifier's may span 0.1 or 50.
    centres = np.nan_to_num(defined_mean(given, axis=0))
    spreads = np.sqrt(np.nan_to_num(defined_mean((given - centres) ** 2, axis=0))).clip(min=1e-6)
    standard, present = np.nan_to_num((given - centres) / spreads), np.nan_to_num(labels)
    as_given = np.r_[spreads, centres, 0.0]
    pattern = np.r_[spreads / np.linalg.norm(spreads), np.zeros(len(spreads) + 1)]
    unlike = np.diag(pattern > 0) - np.outer(pattern, pattern)  # what equal slopes leave over

    def loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        log_odds = _line(standard, parameters[:-1].reshape(2, -1)) + parameters[-1] * correction
        value = np.vdot(counted, np.logaddexp(0, log_odds) - present * log_odds)
        errors = counted * (expit(log_odds) - present)
        gradient = [*(errors * standard).sum(0), *errors.sum(0), np.vdot(errors, correction)]
        moved = parameters - as_given
        pull = PULL * moved + ALIKE * unlike @ moved
        return value + pull @ moved / 2, gradient + pull

    bounds = [(None, None)] * (len(as_given) - 1) + [(0, 1)]
    found = minimize(loss, np.zeros_like(as_given), jac=True, method="L-BFGS-B", bounds=bounds)
    slopes, offsets = found.x[:-1].reshape(2, -1)
    coefficients = np.array([slopes / spreads, offsets - slopes * centres / spreads])
    return found.fun, coefficients, float(found.x[-1])
