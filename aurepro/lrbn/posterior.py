"""Exact sums over the hidden nodes, given evidence on the visible ones.

Evidence is a likelihood ratio per frame and node, P(seen | present) / P(seen | absent): 0 for a
node known to be absent, infinity for one known to be present, and 1 or NaN for no evidence.
A frame's result does not depend on the other frames, to the last bit.
"""

import numpy as np
from numpy.typing import ArrayLike

from aurepro.lrbn.codes import Codes, in_blocks
from aurepro.lrbn.network import Mixture, Network, all_states, mix
from aurepro.runtime.arrays import FloatArray, as_matrix
from aurepro.runtime.errors import InputError
from aurepro.runtime.jit import kernel

LABEL_RATIOS = np.array([0.0, np.inf, 1.0])
"""The evidence in a label's code: absent, present, not coded."""

RESCALE_EVERY = 8  # nodes; a product over all 64 could underflow


@kernel(inline=True)
def _likelihoods(ratio: float) -> tuple[float, float]:
    """A ratio as the likelihoods of absent and present, the larger being 1."""
    if ratio > 1:
        return 1 / ratio, 1.0
    return 1.0, (ratio if ratio < 1 else 1.0)


@kernel(fast=True)
def _condition(
    shares: FloatArray, tables: FloatArray, ratios: FloatArray, posterior: FloatArray
) -> float:
    """Write P(h | one frame's evidence) into `posterior`, and return log P(evidence)."""
    for k in range(len(shares)):
        posterior[k] = shares[k]
    log_evidence = 0.0
    for node in range(len(ratios)):
        absent, present = _likelihoods(ratios[node])
        if absent != present:
            for k in range(len(shares)):
                posterior[k] *= absent * tables[node, 0, k] + present * tables[node, 1, k]
        if (len(ratios) - 1 - node) % RESCALE_EVERY == 0:
            total = 0.0
            for k in range(len(shares)):
                total += posterior[k]
            for k in range(len(shares)):
                posterior[k] /= total
            log_evidence += np.log(total)
    return log_evidence


@kernel(fast=True)
def _visible(shares: FloatArray, tables: FloatArray, ratios: FloatArray, out: FloatArray) -> None:
    posterior = np.empty(len(shares))
    for frame in range(len(ratios)):
        _condition(shares, tables, ratios[frame], posterior)
        for node in range(len(tables)):
            absent, present = _likelihoods(ratios[frame, node])
            if absent == 0 or present == 0:
                out[frame, node] = present
                continue
            total = 0.0
            for k in range(len(shares)):
                on = present * tables[node, 1, k]
                total += posterior[k] * on / (on + absent * tables[node, 0, k])
            out[frame, node] = min(total, 1.0)


@kernel(fast=True)
def _hidden(
    shares: FloatArray, tables: FloatArray, ratios: FloatArray, states: FloatArray, out: FloatArray
) -> None:
    posterior = np.empty(len(shares))
    for frame in range(len(ratios)):
        out[frame, -1] = _condition(shares, tables, ratios[frame], posterior)
        for node in range(len(states)):
            total = 0.0
            for k in range(len(shares)):
                total += posterior[k] * states[node, k]
            out[frame, node] = min(total, 1.0)


def marginals(network: Network, ratios: ArrayLike) -> FloatArray:
    """P(v_i = 1 | a frame's evidence), shaped like the likelihood ratios: frames by nodes."""
    evidence = as_matrix(ratios, "ratios")
    if evidence.shape[1] != len(network.weights):
        raise InputError(
            f"The shapes do not match: ratios has {evidence.shape[1]} columns, "
            f"and the network {len(network.weights)} visible nodes."
        )
    if (evidence < 0).any():
        raise InputError("A likelihood ratio is negative. Give ratios, not their logarithms.")
    shares, tables = network.mixture()
    out = np.empty(evidence.shape)
    in_blocks(
        lambda rows: _visible(
            shares, tables, np.array(evidence[rows], float, order="C"), out[rows]
        ),
        len(out),
        tables.size // 4,
    )
    return out


def explain(network: Network, labels: Codes) -> tuple[FloatArray, FloatArray]:
    """P(h_j = 1 | v) and log P(v) for each frame. A label that is not coded is summed out."""
    shares, tables = network.mixture()
    states = all_states(len(network.hidden_bias)).T.copy()
    out = np.empty((len(labels), len(states) + 1))
    in_blocks(
        lambda rows: _hidden(shares, tables, LABEL_RATIOS[labels[rows]], states, out[rows]),
        len(out),
        tables.size // 4,
    )
    return out[:, :-1], out[:, -1]


def tabulate_marginals(mixture: Mixture, likelihoods: FloatArray, n_wanted: int) -> FloatArray:
    """The first nodes' marginals for every binary measurement, numbered as in `all_states`.

    `likelihoods` is indexed [node, measured, v]. Measurements are independent given h, so they
    form a mixture of their own; clamping a node to present gives its joint probability with them.
    """
    shares, tables = mixture
    measured = likelihoods @ tables
    joint = np.empty((n_wanted, 1 << len(tables)))
    for node in range(n_wanted):
        clamped = measured.copy()
        clamped[node] = likelihoods[node, :, 1:] * tables[node, 1]
        joint[node] = mix(shares, clamped)
    joint /= mix(shares, measured)
    return np.minimum(joint.T, 1.0, order="C")
