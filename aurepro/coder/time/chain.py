"""Occurrence in time: a chain of two states per AU, solved by forward-backward.

A path of 0 and 1 weighs the product of `ratio` over its present frames, of `on` over its onsets
and of `off` over its offsets. This is a conditional random field (Lafferty, McCallum and Pereira
2001), of which a hidden Markov model is a special case. Where `on` and `off` are 1, a frame owes
nothing to the one before, so that is how a video starts.
"""

from math import log
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from aurepro.coder.time.evidence import SPANS, Evidence, Movement
from aurepro.runtime.arrays import FloatArray, Labels
from aurepro.runtime.jit import kernel

# What is expected before any code is seen. Neighbouring frames repeat each other's errors, so a
# tick's log-odds count for little, and an AU switches every few seconds.
USUAL_TRUST, TRUST_SPREAD = 0.01, 0.03
USUAL_TICKS, LOG_RATE_SPREAD = 150, 1.5
OWN_RATE_SPREAD, LEAN_SPREAD, MOVEMENT_SPREAD = 0.5, 3.0, 0.7
NATS = 0.05  # learning stops when a step gains less


class Posterior(NamedTuple):
    """What forward-backward finds: frames by AUs, and the log of all paths' weight per AU."""

    present: FloatArray
    onset: FloatArray
    offset: FloatArray
    log_weight: FloatArray


def forward_backward(ratio: FloatArray, on: FloatArray, off: FloatArray) -> Posterior:
    """The probability that each AU is present, switches on, and switches off in each frame."""
    arrays = (np.ascontiguousarray(each) for each in (ratio, on, off))
    present, onset, offset = np.empty((3, *ratio.shape), ratio.dtype)
    posterior = Posterior(present, onset, offset, np.zeros(ratio.shape[1]))
    _forward_backward(*arrays, *posterior)
    return posterior


@kernel(fast=True)
def _forward_backward(
    ratio: FloatArray,
    on: FloatArray,
    off: FloatArray,
    present: FloatArray,
    onset: FloatArray,
    offset: FloatArray,
    log_weight: FloatArray,
) -> None:
    """With two states a message is one number, the odds of present. The AUs go side by side."""
    n, n_aus = ratio.shape
    odds, weight = np.zeros(n_aus), np.ones(n_aus)
    for t in range(n):
        for k in range(n_aus):
            to_absent, to_present = 1 + odds[k] * off[t, k], odds[k] + on[t, k]
            # Kept for the way back: given the state now, the chance that it has just switched.
            onset[t, k], offset[t, k] = on[t, k] / to_present, odds[k] * off[t, k] / to_absent
            odds[k] = ratio[t, k] * to_present / to_absent
            weight[k] *= to_absent
        if t % 8 == 7 or t == n - 1:  # before the product can overflow
            for k in range(n_aus):
                if weight[k] > 1e100 or t == n - 1:
                    log_weight[k] += np.log(weight[k])
                    weight[k] = 1.0
    log_weight += np.log1p(odds)
    p = odds / (1 + odds)
    for t in range(n - 1, -1, -1):
        for k in range(n_aus):
            came, went = p[k] * onset[t, k], (1 - p[k]) * offset[t, k]
            present[t, k], onset[t, k], offset[t, k] = p[k], came, went
            p[k] += went - came


class Chain(NamedTuple):
    """How the scores bear on the chains. The AUs share all but their lean and their rate."""

    trust: FloatArray
    """One number: how much of a score's log-odds counts, per tick."""
    leans: FloatArray
    log_rates: FloatArray
    """Of switching, per tick."""
    rise_weights: FloatArray
    """Per span: how much a rising score favours an onset, and a falling one an offset."""
    stir_weights: FloatArray
    """Per span: how much a moving face favours either."""

    def log_ratios(self, evidence: Evidence) -> FloatArray:
        """What each frame says for present. The AUs are the evidence's first columns."""
        scores = evidence.scores[:, : len(self.leans)]
        return evidence.lasts * (self.trust * scores + self.leans)

    def switches(self, evidence: Evidence, moving: Movement) -> tuple[FloatArray, FloatArray]:
        """The weights `on` and `off`."""
        ticks = evidence.steps * np.exp(self.stir_weights @ np.log(moving.stir))[:, None]
        expected = ticks * np.exp(self.log_rates)
        either = expected / (1 + expected)
        tilt = np.exp(np.tensordot(self.rise_weights, moving.rises, 1)[:, : len(self.leans)])
        on, off = either * tilt, either / tilt
        on[evidence.starts] = off[evidence.starts] = 1
        return on, off


def code_ratios(codes: Labels, slip: float) -> FloatArray:
    """What each code says for present, if a share `slip` of codes are mistakes."""
    odds = np.float32((1 - slip) / slip)
    return np.select([codes == 1, codes == 0], [odds, 1 / odds], np.float32(1))


def learn_chain(evidence: Evidence, moving: Movement, codes: Labels, slip: float) -> Chain:
    """Make the codes as likely as can be, given the scores, under a Gaussian prior.

    The likelihood is the weight of the paths that the codes allow, over that of all paths. It
    needs no two codes to be neighbours.
    """
    n_aus, n_spans = codes.shape[1], len(SPANS)
    scores = np.ascontiguousarray(evidence.scores[:, :n_aus])
    evidence, centre = evidence._replace(scores=scores), scores.mean(axis=0)
    moving = moving._replace(rises=np.ascontiguousarray(moving.rises[..., :n_aus]))
    said, log_stir = code_ratios(codes, slip), np.log(moving.stir)
    lasts, centred = evidence.lasts[:, 0], evidence.lasts * (scores - centre)
    # Codes that are far apart can show only slow changes, and those are what they can tell of.
    spacing = float(lasts.sum() * n_aus / max(np.sum(~np.isnan(codes)), 1))
    ticks = max(USUAL_TICKS, 4 * spacing)
    sizes = [1, 1, n_aus, n_aus, n_spans, n_spans]
    spreads = np.repeat(
        [
            TRUST_SPREAD,
            LOG_RATE_SPREAD,
            LEAN_SPREAD / ticks,
            OWN_RATE_SPREAD,
            *[MOVEMENT_SPREAD] * 2,
        ],
        sizes,
    )

    def chain_at(point: FloatArray) -> Chain:
        """The point is in standard deviations of the prior."""
        parts = np.split((point * spreads).astype(np.float32), np.cumsum(sizes)[:-1])
        trust, log_rate, leans, own_rates, *weights = parts
        trust += USUAL_TRUST
        return Chain(trust, leans - trust * centre, log_rate + own_rates - log(ticks), *weights)

    def loss(point: FloatArray) -> tuple[float, FloatArray]:
        chain = chain_at(point)
        ratio, (on, off) = np.exp(chain.log_ratios(evidence)), chain.switches(evidence, moving)
        free, coded = forward_backward(ratio, on, off), forward_backward(ratio * said, on, off)
        # The gradient is what the free chain expects, less what it expects given the codes.
        present, onset, offset, log_weight = (a - b for a, b in zip(free, coded))
        either = (onset + offset) * (1 - np.sqrt(on * off))
        by_rate = either.sum(axis=0, dtype=float)
        gradient: list[Any] = [
            [np.vdot(present, centred), by_rate.sum()],
            lasts @ present,
            by_rate,
            moving.rises.reshape(n_spans, -1) @ (onset - offset).ravel(),
            log_stir @ either.sum(axis=1),
        ]
        return log_weight.sum() + point @ point / 2, np.concatenate(gradient) * spreads + point

    start = np.zeros(len(spreads))
    bounds = [
        (-USUAL_TRUST / TRUST_SPREAD, 6),
        *[(-6, 6)] * (len(start) - 1),
    ]  # trust is not negative
    # L-BFGS's tolerance is relative, and the loss is large by an arbitrary constant.
    options = {"maxiter": 30, "ftol": NATS / max(abs(loss(start)[0]), 1)}
    return chain_at(minimize(loss, start, jac=True, bounds=bounds, options=options).x)
