"""Let a frame's given codes inform its other AUs, through an LRBN of how AUs go together.

`aurepro.lrbn` is imported where it is used: frames without given codes should not wait for Numba.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from aurepro.coder.examples import Examples, spread
from aurepro.data.frames import is_intensity
from aurepro.runtime.arrays import BoolArray, FloatArray, Labels

MAX_GROUPS = 6
MAX_ROWS = 4_000
# The classifiers all see one face, so their evidence is far from independent: it counts for half.
TEMPER = 0.5
STRENGTHS, USUAL_STRENGTH = np.array([0, 0.25, 0.5, 0.75, 1]), 0.5


@dataclass(frozen=True)
class Prior:
    """An LRBN over some code columns, and how much of its correction held-out frames bore out."""

    columns: list[int]
    weights: FloatArray
    visible_bias: FloatArray
    hidden_bias: FloatArray
    temper: float
    strength: float

    def correction(self, log_odds: FloatArray, given: Labels) -> FloatArray:
        """How far the network's log-odds move when codes replace the classifiers' evidence."""
        from aurepro.lrbn import Network, marginals

        network = Network(self.weights, self.visible_bias, self.hidden_bias)

        def posterior(ratios: FloatArray) -> FloatArray:
            return logit(marginals(network, ratios, surely_ratios=True).clip(1e-6, 1 - 1e-6))

        soft = np.exp(self.temper * (log_odds - posterior(np.ones((1, len(self.columns))))))
        hard = np.where(np.isnan(given), soft, np.where(given == 1, np.inf, 0))
        return self.strength * (posterior(hard) - posterior(soft))

    def tested(self, log_odds: FloatArray, codes: Labels, rng: np.random.Generator) -> FloatArray:
        """Each cell's correction from about half of its frame's other codes, never from its own."""
        half = rng.random(codes.shape) < 0.5
        from_half = self.correction(log_odds, np.where(half, codes, np.nan))
        from_rest = self.correction(log_odds, np.where(half, np.nan, codes))
        return np.where(half, from_rest, from_half)

    def inform(self, scores: FloatArray, given: Labels) -> None:
        """Correct, in place, the scores of the frames that are coded in part."""
        if self.strength == 0:
            return
        rows = np.flatnonzero(partly_coded(given[:, self.columns]))
        for start in range(0, len(rows), 50_000):
            cells = np.ix_(rows[start : start + 50_000], np.array(self.columns))
            scores[cells] += self.correction(scores[cells], given[cells])


NO_PRIOR = Prior([], np.zeros((0, 0)), np.zeros(0), np.zeros(0), TEMPER, 0.0)


def partly_coded(codes: Labels) -> BoolArray:
    """Which frames have some of their codes, and lack others."""
    missing = np.isnan(codes)
    return np.asarray(missing.any(axis=1) & ~missing.all(axis=1))


def _fit(codes: Labels, columns: list[int], seed: int) -> Prior:
    from aurepro.lrbn import LRBN

    network = LRBN(min(MAX_GROUPS, len(columns) - 1), random_state=seed).fit(codes).network_
    return Prior(columns, *network, TEMPER, 1.0)


def learn_prior(examples: Examples, held_out: FloatArray, seed: int) -> Prior:
    """Fit the network. If a frame is partly coded, choose its strength on frames it did not see."""
    is_occurrence = [not is_intensity(au) for au in examples.aus]
    columns = np.flatnonzero(is_occurrence & ~np.isnan(held_out[0])).tolist()
    if len(columns) < 2:
        return NO_PRIOR
    codes, log_odds = examples.codes[:, columns], held_out[:, columns]
    sample = spread(np.flatnonzero(~np.isnan(codes).all(axis=1)), MAX_ROWS)
    prior = _fit(codes[sample], columns, seed)
    if not partly_coded(codes).any():
        return replace(prior, strength=USUAL_STRENGTH)
    rng = np.random.default_rng(seed)
    losses = (STRENGTHS - USUAL_STRENGTH) ** 2  # settles it when next to no frame has two codes
    for fold in examples.split(seed).folds:
        train, test = (np.intersect1d(rows, sample) for rows in fold)
        if len(train) and len(test):
            correction = _fit(codes[train], columns, seed).tested(log_odds[test], codes[test], rng)
            trials = log_odds[test] + STRENGTHS[:, None, None] * correction
            losses += np.nansum(np.logaddexp(0, trials) - codes[test] * trials, axis=(1, 2))
    return replace(prior, strength=float(STRENGTHS[losses.argmin()]))
