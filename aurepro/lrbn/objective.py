"""What both learners share: the parameters as one vector, its start, and its penalty.

They learn the bias c = b + ½ Σ_j W_ij, a node's log odds with every hidden node half on. Unlike b,
it need not move whenever a weight does, so the climb is shorter.
"""

import numpy as np
from scipy.special import logit

from aurepro.lrbn.network import Network
from aurepro.lrbn.nodes import Nodes
from aurepro.runtime.arrays import FloatArray, IntArray

BIAS_PRECISION = 0.03  # only enough to keep the bias of an AU with one class finite
START_SPREAD = 0.5


def join(weights: FloatArray, visible: FloatArray, hidden: FloatArray) -> FloatArray:
    """One vector of W, c and d, or of anything shaped like them."""
    return np.concatenate([weights.ravel(), visible, hidden])


def count_hidden(parameters: FloatArray, n_visible: int) -> int:
    """The number of hidden nodes that the vector's length implies."""
    return (len(parameters) - n_visible) // (n_visible + 1)


def to_network(parameters: FloatArray, n_visible: int) -> Network:
    """The network that a vector of W, c and d stands for."""
    n_weights = count_hidden(parameters, n_visible) * n_visible
    weights = parameters[:n_weights].reshape(n_visible, -1)
    centred = parameters[n_weights : n_weights + n_visible]
    return Network(weights, centred - weights.sum(axis=1) / 2, parameters[n_weights + n_visible :])


def frequencies(patterns: Nodes, counts: IntArray) -> tuple[FloatArray, IntArray]:
    """Each node's smoothed share of present labels, and the number of its coded ones."""
    absent, present = (np.einsum("p,pi->i", counts, patterns == value) for value in (0, 1))
    return (present + 0.5) / (absent + present + 1), absent + present


def starting_point(
    patterns: Nodes, counts: IntArray, n_hidden: int, rng: np.random.Generator
) -> FloatArray:
    """Random weights around each node's own frequency. A node that is never coded has none."""
    frequency, n_coded = frequencies(patterns, counts)
    weights = rng.normal(0, START_SPREAD, (patterns.shape[1], n_hidden))
    weights[n_coded == 0] = 0
    return join(weights, logit(frequency), np.zeros(n_hidden))


def precisions(n_visible: int, n_hidden: int, alpha: float) -> FloatArray:
    """The precision of each parameter's Gaussian prior. Without one, weights grow for ever."""
    return join(
        np.full(n_visible * n_hidden, alpha),
        np.full(n_visible, BIAS_PRECISION),
        np.full(n_hidden, alpha),
    )
