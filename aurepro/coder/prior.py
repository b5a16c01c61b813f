"""Let a frame's given codes inform its other AUs, through an LRBN of how AUs go together.

`aurepro.lrbn` is imported where it is used: frames without given codes should not wait for Numba.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from aurepro.coder.examples import Examples, split, spread
from aurepro.runtime.arrays import FloatArray, Labels

MAX_GROUPS = 6
MAX_ROWS = 4_000
# The classifiers all see one face, so their evidence is far from independent: it counts for half.
TEMPER = 0.5
STRENGTHS = np.array([0, 0.25, 0.5, 0.75, 1])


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
            return logit(marginals(network, ratios).clip(1e-6, 1 - 1e-6))

        soft = np.exp(self.temper * (log_odds - posterior(np.ones((1, len(self.columns))))))
        hard = np.where(np.isnan(given), soft, np.where(given == 1, np.inf, 0))
        return self.strength * (posterior(hard) - posterior(soft))

    def inform(self, scores: FloatArray, given: Labels) -> None:
        """Correct, in place, the scores of the frames that are coded in part."""
        n_given = np.sum(~np.isnan(given[:, self.columns]), axis=1)
        partly = (n_given > 0) & (n_given < len(self.columns)) & (self.strength > 0)
        rows = np.flatnonzero(partly)
        for start in range(0, len(rows), 50_000):
            cells = np.ix_(rows[start : start + 50_000], np.array(self.columns))
            scores[cells] += self.correction(scores[cells], given[cells])


def _fit(codes: Labels, columns: list[int], seed: int) -> Prior:
    from aurepro.lrbn import LRBN

    network = LRBN(min(MAX_GROUPS, len(columns) - 1), random_state=seed).fit(codes).network_
    return Prior(columns, *network, TEMPER, 1.0)


def learn_prior(examples: Examples, held_out: FloatArray, seed: int) -> Prior:
    """Fit the network, and choose its strength by hiding codes of frames that it did not see."""
    is_occurrence = [not au.endswith("_intensity") for au in examples.aus]
    columns = np.flatnonzero(is_occurrence & ~np.isnan(held_out[0])).tolist()
    if len(columns) < 2:
        return Prior([], np.zeros((0, 0)), np.zeros(0), np.zeros(0), TEMPER, 0.0)
    codes, log_odds = examples.codes[:, columns], held_out[:, columns]
    coded = np.flatnonzero(~np.isnan(codes).all(axis=1))
    sample, rng = spread(coded, MAX_ROWS), np.random.default_rng(seed)
    losses = (STRENGTHS - 0.5) ** 2  # settles it when next to no frame has two codes
    for fold in split(examples, seed)[2]:
        train, test = (np.intersect1d(rows, sample) for rows in fold)
        if not (len(train) and len(test)):
            continue
        prior, half = _fit(codes[train], columns, seed), rng.random(codes[test].shape) < 0.5
        for shown in (half, ~half):
            correction = prior.correction(log_odds[test], np.where(shown, codes[test], np.nan))
            trials = log_odds[test] + STRENGTHS[:, None, None] * correction
            cells = np.logaddexp(0, trials) - codes[test] * trials
            losses += np.nansum(cells[:, ~shown], axis=1)
    return replace(_fit(codes[sample], columns, seed), strength=float(STRENGTHS[losses.argmin()]))
