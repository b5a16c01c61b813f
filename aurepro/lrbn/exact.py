"""The exact learner: Eq. 8's likelihood and Eq. 10's gradient as sums over h, under L-BFGS."""

import math
import warnings

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from aurepro.lrbn.network import all_states
from aurepro.lrbn.nodes import BLOCK_OPERATIONS, NOT_CODED, Nodes
from aurepro.lrbn.objective import count_hidden, frequencies, join, to_network
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.jit import kernel, thread_map

MAX_ITERATIONS = 1000
TOLERANCE = 1e-5  # an iteration's relative gain; less no longer shows on held-out frames
MAX_BLOCKS = 8  # each holds its own counts


@kernel(fast=True)
def _expected_counts(
    shares: FloatArray, tables: FloatArray, patterns: Nodes, counts: IntArray
) -> tuple[float, FloatArray]:
    """The log likelihood, and the expected number of frames by [node, value, h].

    Sorted patterns are the leaves of a tree: neighbours share the product over their common first
    nodes on the way down, and pool their posteriors on the way up.
    """
    n_nodes, size = len(tables), len(shares)
    prefix, pooled = np.empty((n_nodes + 1, size)), np.zeros((n_nodes + 1, size))
    expected = np.zeros((n_nodes, 3, size))
    for k in range(size):
        prefix[0, k] = shares[k]
    log_likelihood, fork = 0.0, 0
    for row in range(len(patterns)):
        for node in range(fork, n_nodes):
            value = patterns[row, node]
            for k in range(size):
                factor = 1.0 if value == NOT_CODED else tables[node, value, k]
                prefix[node + 1, k] = prefix[node, k] * factor
        total = 1e-290  # a wild trial step must not underflow to a likelihood of 0
        for k in range(size):
            total += prefix[n_nodes, k]
        log_likelihood += counts[row] * np.log(total)
        for k in range(size):
            pooled[n_nodes, k] = prefix[n_nodes, k] * (counts[row] / total)
        fork = 0
        while row + 1 < len(patterns) and patterns[row, fork] == patterns[row + 1, fork]:
            fork += 1
        for node in range(n_nodes - 1, fork - 1, -1):
            value = patterns[row, node]
            for k in range(size):
                expected[node, value, k] += pooled[node + 1, k]
                pooled[node, k] += pooled[node + 1, k]
                pooled[node + 1, k] = 0.0
    return log_likelihood, expected


def log_likelihood(
    parameters: FloatArray, patterns: Nodes, counts: IntArray
) -> tuple[float, FloatArray]:
    """Σ_m log Σ_h P(v, h) over `distinct_rows` (Eq. 8), and its gradient (Eq. 10).

    Eqs. 18, 22 and 26 are the same sum over other visible nodes. Uncoded labels drop out.
    """
    network = to_network(parameters, patterns.shape[1])
    shares, tables = network.mixture()
    n_blocks = min(1 + len(patterns) * tables.size // (8 * BLOCK_OPERATIONS), MAX_BLOCKS)
    size = math.ceil(len(patterns) / n_blocks)
    parts = thread_map(
        lambda rows: _expected_counts(shares, tables, patterns[rows], counts[rows]),
        [slice(start, start + size) for start in range(0, len(patterns), size)],
        worth_it=n_blocks > 1,
    )
    value, expected = parts[0]
    for more_value, more_expected in parts[1:]:
        value, expected = value + more_value, expected + more_expected
    states, frames = all_states(len(network.hidden_bias)), expected[0].sum(axis=0)
    residuals = expected[:, 1] * tables[:, 0] - expected[:, 0] * tables[:, 1]
    hidden = frames @ states - frames.sum() * expit(network.hidden_bias)
    return value, join(residuals @ (states - 0.5), residuals.sum(axis=1), hidden)


def _curvatures(patterns: Nodes, counts: IntArray, n_hidden: int) -> FloatArray:
    """Roughly, the log likelihood's second derivative along each parameter."""
    frequency, n_coded = frequencies(patterns, counts)
    visible = n_coded * frequency * (1 - frequency)
    return join(np.repeat(visible / 4, n_hidden), visible, np.full(n_hidden, n_coded.mean() / 4))


def learn_exactly(
    start: FloatArray, precisions: FloatArray, patterns: Nodes, counts: IntArray, max_iter: int
) -> tuple[FloatArray, int]:
    """The parameters at a maximum of the penalised likelihood, and the iterations it took."""
    n_visible = patterns.shape[1]
    n_frames = counts @ (patterns < NOT_CODED).mean(axis=1)
    # In these units, a rare or seldom coded AU converges as fast as the others.
    curvatures = _curvatures(patterns, counts, count_hidden(start, n_visible)) + precisions
    units = np.sqrt(n_frames / curvatures)

    def loss(scaled: FloatArray) -> tuple[float, FloatArray]:
        parameters = scaled * units
        value, gradient = log_likelihood(parameters, patterns, counts)
        pull = precisions * parameters
        return (pull @ parameters / 2 - value) / n_frames, (pull - gradient) * units / n_frames

    options = {"maxiter": max_iter, "ftol": TOLERANCE, "gtol": 0.0}
    result = minimize(loss, start / units, jac=True, method="L-BFGS-B", options=options)
    if result.nit >= max_iter:
        warnings.warn(
            f"The LRBN stopped at max_iter={max_iter}, with a gradient of up to "
            f"{np.abs(result.jac / units).max():.1e} per frame.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return result.x * units, result.nit
