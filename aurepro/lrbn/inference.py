"""Inference in the hybrid networks: Eqs. 16, 20, 24 and 28 of Wang, Hao and Ji (2019), as one.

Below each visible node v hang a true label a and its measurement a′. For occurrence, a is v
itself. In every function, `lower` is the result of `lower_layers`, and `seen` holds each frame's
a′. The first `n_aus` nodes are AUs, and the rest describe the expression.

Binary measurements can take only 2ⁿ forms. A long video's frames look their answers up in a table
of those forms.
"""

from collections.abc import Callable

import numpy as np

from aurepro.lrbn.network import Network, pattern_probabilities
from aurepro.lrbn.nodes import Nodes, in_blocks
from aurepro.lrbn.posterior import marginals
from aurepro.lrbn.search import best_labels, tabulate_labels
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.jit import kernel

MAX_TABULATED_MARGINALS = 20  # nodes: a table of 160 MiB


def lower_layers(label_tables: FloatArray, measurement_tables: FloatArray) -> FloatArray:
    """P(a | v) P(a′ | a), the factor that Eqs. 6, 17, 21 and 25 put before the LRBN's P(v, h).

    The tables are indexed [node, v, a] and [node, a, a′], and the result [node, a′, v, a]. Its
    last a′ stands for no measurement, which is equally likely under every a.
    """
    errors = np.pad(measurement_tables, [(0, 0), (0, 0), (0, 1)], constant_values=1.0)
    return np.einsum("iva,iam->imva", label_tables, errors, order="C")


def most_probable(network: Network, lower: FloatArray, seen: Nodes, n_aus: int) -> IntArray:
    """The AUs' labels in the most probable explanation (Eqs. 16, 20, 24 and 28).

    It maximises Π_i P(a_i | v_i) P(a′_i | a_i) Σ_h P(v, h) over a and v, expression nodes included.
    """

    def solve(frames: Nodes) -> IntArray:
        return best_labels(network, lower, frames, n_aus)

    n_frames, n_nodes = seen.shape
    if lower.shape[-1] == 2 and 2**n_nodes < 32 * n_frames:
        return _look_up(tabulate_labels(network, lower, n_aus), seen, solve)
    return solve(seen)


def node_marginals(network: Network, lower: FloatArray, seen: Nodes, n_aus: int) -> FloatArray:
    """P(v_i = 1 | all measurements) for the AUs' nodes, from the joint of Eq. 6, 17, 21 or 25."""
    n_frames, n_nodes = seen.shape
    likelihoods = lower.sum(axis=-1)  # P(a′ | v)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = likelihoods[..., 1] / likelihoods[..., 0]

    def solve(frames: Nodes) -> FloatArray:
        evidence = ratios[np.arange(n_nodes), frames]
        return marginals(network, evidence, surely_ratios=True)[:, :n_aus]

    if lower.shape[-1] == 2 and n_nodes <= MAX_TABULATED_MARGINALS and 2**n_nodes < 8 * n_frames:
        return _look_up(_tabulate_marginals(network, likelihoods[:, :2], n_aus), seen, solve)
    return solve(seen)


def label_marginals(network: Network, lower: FloatArray, seen: Nodes, n_aus: int) -> FloatArray:
    """P(a_i | all measurements), indexed [frame, AU, a]: given v, only its own a′ bears on a."""
    above = node_marginals(network, lower, seen, n_aus)
    given = lower[:n_aus] / lower[:n_aus].sum(axis=-1, keepdims=True)  # P(a | a′, v)
    out = np.empty((*above.shape, lower.shape[-1]))
    for au in range(n_aus):
        own, share = given[au, seen[:, au]], above[:, au, None]
        out[:, au] = (1 - share) * own[:, 0] + share * own[:, 1]
    return out


@one_blas_thread()
def _tabulate_marginals(network: Network, likelihoods: FloatArray, n_aus: int) -> FloatArray:
    """The AUs' marginals for every binary measurement, numbered as in `all_states`.

    `likelihoods` is indexed [node, a′, v]. Measurements are independent given h, so they form a
    mixture of their own; clamping a node to present gives its joint probability with them.
    """
    shares, tables = network.mixture()
    measured = likelihoods @ tables
    joint = np.empty((n_aus, 2 ** len(tables)))
    for node in range(n_aus):
        clamped = measured.copy()
        clamped[node] = likelihoods[node, :, 1:] * tables[node, 1]
        joint[node] = pattern_probabilities(shares, clamped)
    joint /= pattern_probabilities(shares, measured)
    return np.minimum(joint.T, 1.0, order="C")


@kernel()
def _number(seen: Nodes, numbers: IntArray) -> None:
    """Read each frame as a binary number, or as -1 if it lacks a measurement."""
    for frame in range(len(seen)):
        number = highest = np.int64(0)
        for node in range(seen.shape[1]):
            number |= np.int64(seen[frame, node]) << node
            highest |= seen[frame, node]
        numbers[frame] = number if highest <= 1 else -1


def _look_up(table: np.ndarray, seen: Nodes, solve: Callable[..., np.ndarray]) -> np.ndarray:
    """Each frame's row of the table. A frame that lacks a measurement has none, and is solved."""
    numbers = np.empty(len(seen), np.int64)
    out = np.empty((len(seen), table.shape[1]), table.dtype)

    def fill(rows: slice) -> None:
        _number(seen[rows], numbers[rows])
        table.take(numbers[rows], axis=0, out=out[rows], mode="clip")

    in_blocks(fill, len(seen), 2 * seen.shape[1])
    rest = np.flatnonzero(numbers < 0)
    if len(rest):
        out[rest] = solve(seen[rest])
    return out
