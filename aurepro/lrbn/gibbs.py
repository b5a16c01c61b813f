"""The paper's learner: Gibbs sampling with stochastic approximation (Algorithms 1 and 2).

Within a mini-batch, arrays have the frames on their last axis, so that the chains advance side by
side in vector registers. Each chain carries the odds of every visible node, which a flip of a
hidden node only multiplies: a sweep takes no logarithm and no exponential.
"""

import numpy as np

from aurepro.lrbn.codes import NOT_CODED, Codes
from aurepro.lrbn.objective import count_hidden
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.jit import kernel

BATCH_SIZE = 64
FIRST_RATE = 4.0  # on simulated labels, a higher rate stops further from the exact optimum
MIN_STEPS = 2000
MIN_VISITS = 20
STEPS_PER_CALL = 500  # bounds the memory of the random numbers


@kernel(fast=True)
def _set_odds(parameters: FloatArray, hidden: Codes, odds: FloatArray) -> FloatArray:
    """Write the odds of each visible node given h (Eq. 3), and return exp(W)."""
    (n_visible, n_frames), n_hidden = odds.shape, len(hidden)
    factors = np.empty((n_visible, n_hidden))
    for i in range(n_visible):
        bias = parameters[n_visible * n_hidden + i]
        for j in range(n_hidden):
            factors[i, j] = np.exp(parameters[i * n_hidden + j])
            bias -= parameters[i * n_hidden + j] / 2
        base = np.exp(bias)
        for f in range(n_frames):
            odds[i, f] = base
        for j in range(n_hidden):
            factor = factors[i, j]
            for f in range(n_frames):
                odds[i, f] *= factor if hidden[j, f] else 1.0
    return factors


@kernel(fast=True)
def sweep(
    parameters: FloatArray, labels: Codes, hidden: Codes, uniform: FloatArray, odds: FloatArray
) -> None:
    """Draw each hidden node in turn given all others (Eq. 12), and leave P(v_i | h) as odds."""
    (n_visible, n_frames), n_hidden = labels.shape, len(hidden)
    factors, ratio = _set_odds(parameters, hidden, odds), np.empty(n_frames)
    for j in range(n_hidden):
        prior_odds = np.exp(parameters[n_visible * (n_hidden + 1) + j])
        for f in range(n_frames):
            ratio[f] = prior_odds
        for i in range(n_visible):
            factor, inverse = factors[i, j], 1 / factors[i, j]
            for f in range(n_frames):
                off = odds[i, f] = odds[i, f] * (inverse if hidden[j, f] else 1.0)
                change = (factor if labels[i, f] == 1 else 1.0) * (1 + off) / (1 + off * factor)
                ratio[f] *= change if labels[i, f] < NOT_CODED else 1.0
        for f in range(n_frames):
            hidden[j, f] = uniform[j, f] < (1 - uniform[j, f]) * ratio[f]
        for i in range(n_visible):
            factor = factors[i, j]
            for f in range(n_frames):
                odds[i, f] *= factor if hidden[j, f] else 1.0


@kernel(fast=True)
def _gradient(
    parameters: FloatArray, labels: Codes, hidden: Codes, odds: FloatArray, out: FloatArray
) -> None:
    """Eq. 13, summed over a batch with one sample of h for each frame."""
    (n_visible, n_frames), n_hidden = labels.shape, len(hidden)
    residuals = np.empty(n_frames)
    for i in range(n_visible):
        total = 0.0
        for f in range(n_frames):
            residual = labels[i, f] - odds[i, f] / (1 + odds[i, f])
            residuals[f] = residual if labels[i, f] < NOT_CODED else 0.0
            total += residuals[f]
        out[n_visible * n_hidden + i] = total
        for j in range(n_hidden):
            active = 0.0
            for f in range(n_frames):
                active += residuals[f] * hidden[j, f]
            out[i * n_hidden + j] = active - total / 2
    for j in range(n_hidden):
        place, n_active = n_visible * (n_hidden + 1) + j, np.int64(0)
        for f in range(n_frames):
            n_active += np.int64(hidden[j, f])
        out[place] = n_active - n_frames / (1 + np.exp(-parameters[place]))


@kernel()
def _ascend(
    parameters: FloatArray,
    decay: FloatArray,
    patterns: Codes,
    chains: Codes,
    batches: IntArray,
    uniforms: FloatArray,
    rates: FloatArray,
) -> None:
    n_visible, n_hidden, n_frames = patterns.shape[1], chains.shape[1], batches.shape[1]
    labels = np.empty((n_visible, n_frames), np.uint8)
    hidden = np.empty((n_hidden, n_frames), np.uint8)
    odds, gradient = np.empty((n_visible, n_frames)), np.empty(len(parameters))
    for step in range(len(rates)):
        for f in range(n_frames):
            row = np.uint64(batches[step, f])
            for i in range(n_visible):
                labels[i, f] = patterns[row, i]
            for j in range(n_hidden):
                hidden[j, f] = chains[row, j]
        sweep(parameters, labels, hidden, uniforms[step], odds)
        for f in range(n_frames):
            row = np.uint64(batches[step, f])
            for j in range(n_hidden):
                chains[row, j] = hidden[j, f]
        _gradient(parameters, labels, hidden, odds, gradient)
        for p in range(len(parameters)):
            # The penalty's step is implicit, so that it is stable however few the frames.
            parameters[p] += rates[step] * gradient[p] / n_frames
            parameters[p] /= 1 + rates[step] * decay[p]


def default_steps(patterns: Codes, counts: IntArray) -> int:
    """Enough mini-batches to converge, and for every chain to keep up with the parameters.

    Weights are learned from pairs of labels, so gaps slow them by the square of the coded share.
    """
    coded = max(float(np.mean(patterns < NOT_CODED)), 0.2)
    n_draws = max(int(counts.sum()), MIN_VISITS * len(patterns))
    return max(round(MIN_STEPS / coded**2), n_draws // BATCH_SIZE)


def learning_rates(n_steps: int) -> FloatArray:
    """Rates that fall as 1/t, so that their sum diverges and that of their squares not (Eq. 14)."""
    return FIRST_RATE / (1 + 8 * np.arange(n_steps) / n_steps)


def learn_by_sampling(
    start: FloatArray,
    precisions: FloatArray,
    patterns: Codes,
    counts: IntArray,
    n_steps: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Climb the penalised likelihood, with one persistent chain for each distinct pattern."""
    n_hidden = count_hidden(start, patterns.shape[1])
    parameters, decay, rates = start.copy(), precisions / counts.sum(), learning_rates(n_steps)
    frames = np.repeat(np.arange(len(patterns)), counts)
    chains = rng.integers(2, size=(len(patterns), n_hidden), dtype=np.uint8)
    for first in range(0, n_steps, STEPS_PER_CALL):
        part = rates[first : first + STEPS_PER_CALL]
        batches = rng.choice(frames, (len(part), BATCH_SIZE))
        uniforms = rng.random((len(part), n_hidden, BATCH_SIZE), np.float32)
        _ascend(parameters, decay, patterns, chains, batches, uniforms, part)
    return parameters
