"""The paper's learner: Gibbs sampling with stochastic approximation (Algorithms 1 and 2).

It departs from the printed algorithms in three ways. It takes a fixed number of steps, where they
run until convergence. Frames with equal labels share one chain. And it climbs in a re-centred
visible bias, as `objective` explains.

Within a mini-batch, arrays have the frames on their last axis, so that the chains advance side by
side in vector registers. Each chain carries the odds of every visible node, which a flip of a
hidden node only multiplies: a sweep takes no logarithm and no exponential.
"""

import numpy as np

from aurepro.lrbn.nodes import NOT_CODED, Nodes
from aurepro.lrbn.objective import count_hidden
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.jit import kernel

BATCH_SIZE = 64
FIRST_RATE = 4.0  # on simulated labels, a higher rate stops further from the exact optimum
MIN_STEPS = 2000
MIN_VISITS = 20
STEPS_PER_CALL = 500  # bounds the memory of the random numbers


@kernel(fast=True)
def _set_odds(parameters: FloatArray, hidden: Nodes, odds: FloatArray) -> FloatArray:
    """Write the odds of each visible node given h (Eq. 3), and return exp(W)."""
    (n_visible, n_frames), n_hidden = odds.shape, len(hidden)
    factors = np.empty((n_visible, n_hidden))
    for i in range(n_visible):
        bias = parameters[n_visible * n_hidden + i]
        for j in range(n_hidden):
            factors[i, j] = np.exp(parameters[i * n_hidden + j])
            bias -= parameters[i * n_hidden + j] / 2
        odds[i] = np.exp(bias)
        for j in range(n_hidden):
            factor = factors[i, j]
            for f in range(n_frames):
                odds[i, f] *= factor if hidden[j, f] else 1.0
    return factors


@kernel(fast=True)
def sweep(
    parameters: FloatArray, labels: Nodes, hidden: Nodes, uniform: FloatArray, odds: FloatArray
) -> None:
    """Draw each hidden node in turn given all others (Eqs. 11, 12); leave P(v_i | h) as odds."""
    (n_visible, n_frames), n_hidden = labels.shape, len(hidden)
    factors, ratio = _set_odds(parameters, hidden, odds), np.empty(n_frames)
    for j in range(n_hidden):
        ratio[:] = np.exp(parameters[n_visible * (n_hidden + 1) + j])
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
def batch_gradient(
    parameters: FloatArray, labels: Nodes, hidden: Nodes, odds: FloatArray, out: FloatArray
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
    patterns: Nodes,
    chains: Nodes,
    batches: IntArray,
    uniforms: FloatArray,
    rates: FloatArray,
) -> None:
    """Lines 4 to 7 of Algorithm 1, once for each mini-batch."""
    n_frames = batches.shape[1]
    odds, gradient = np.empty((patterns.shape[1], n_frames)), np.empty(len(parameters))
    for step, rows in enumerate(batches):
        labels, hidden = patterns[rows].T.copy(), chains[rows].T.copy()
        sweep(parameters, labels, hidden, uniforms[step], odds)
        for (j, f), state in np.ndenumerate(hidden):  # `chains[rows] = ` takes seconds to compile
            chains[rows[f], j] = state
        batch_gradient(parameters, labels, hidden, odds, gradient)
        for p in range(len(parameters)):
            # The penalty's step is implicit, so that it is stable however few the frames.
            parameters[p] += rates[step] * gradient[p] / n_frames
            parameters[p] /= 1 + rates[step] * decay[p]


def default_steps(patterns: Nodes, counts: IntArray) -> int:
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
    patterns: Nodes,
    counts: IntArray,
    n_steps: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Algorithm 1, for `n_steps` steps, with one persistent chain for each distinct pattern.

    Algorithm 2 is the same, on patterns that include the expression's nodes.
    """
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
