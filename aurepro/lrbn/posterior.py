"""Exact sums of Eq. 4 over the hidden nodes, given evidence on the visible ones.

Evidence is a likelihood ratio per frame and node, P(seen | present) / P(seen | absent): 0 for a
node known to be absent, infinity for one known to be present, and 1 or NaN for no evidence.
A frame's result does not depend on the other frames, to the last bit.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from aurepro.lrbn.network import Network, all_states
from aurepro.lrbn.nodes import Nodes, in_blocks
from aurepro.runtime.arrays import FloatArray, as_matrix
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError
from aurepro.runtime.jit import kernel

LABEL_RATIOS = np.array([0.0, np.inf, 1.0])
"""The evidence in a label's value: absent, present, not coded."""

RESCALE_EVERY = 8  # nodes; a product over all 64 could underflow
MANY_FRAMES = 10


@kernel(inline=True)
def _likelihoods(ratio: float) -> tuple[float, float]:
    """A ratio as the likelihoods of absent and present, the larger being 1."""
    if ratio > 1:
        return 1 / ratio, 1.0
    if ratio < 1:
        return 1.0, ratio
    return 1.0, 1.0  # also for NaN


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


@one_blas_thread()
def marginals(network: Network, ratios: ArrayLike, *, surely_ratios: bool = False) -> FloatArray:
    """The exact probability of each visible node, given soft or hard evidence on all of them.

    Parameters
    ----------
    network : Network
        The prior, such as a fitted `LRBN`'s `network_`.
    ratios : array-like of shape (n_frames, n_visible)
        Likelihood ratios, P(seen | present) / P(seen | absent). 0 means absent, infinity means
        present, and 1 or NaN is no evidence. A classifier's probabilities are not ratios: give
        those to `OccurrenceBN`.
    surely_ratios : bool, default False
        Fractions of which none exceeds 1 look like probabilities. They get a warning, and are
        refused if they fill most of ten frames or more. True says that they are ratios.

    Returns
    -------
    ndarray of shape (n_frames, n_visible)
        P(v_i = 1 | the frame's evidence).
    """
    evidence = as_matrix(ratios, "ratios")
    if evidence.shape[1] != len(network.weights):
        raise InputError(
            f"The shapes do not match: ratios has {evidence.shape[1]} columns, "
            f"and the network {len(network.weights)} visible nodes."
        )
    if (evidence < 0).any():
        raise InputError("A likelihood ratio is negative. Give ratios, not their logarithms.")
    if not surely_ratios:
        _doubt_probabilities(evidence)
    shares, tables = network.mixture()
    out = np.empty(evidence.shape)

    def fill(rows: slice) -> None:
        _visible(shares, tables, np.array(evidence[rows], float, order="C"), out[rows])

    in_blocks(fill, len(out), tables.size // 4)
    return out


def _doubt_probabilities(evidence: FloatArray) -> None:
    """A true ratio averages 1 even where its label is absent, so among many, some exceed 1."""
    if ((evidence > 1) & (evidence < np.inf)).any():
        return
    fractions = (evidence > 0) & (evidence < 1)
    message = (
        "ratios look like probabilities: no finite one is above 1, so they can only speak against "
        "a label. Give a classifier's probabilities to OccurrenceBN, which learns how far to trust "
        "them. If these are likelihood ratios, pass surely_ratios=True."
    )
    if fractions.any(axis=1).sum() >= MANY_FRAMES and fractions.any(axis=0).mean() > 0.5:
        raise InputError(message)
    if fractions.any():
        warnings.warn(message, stacklevel=4)


@one_blas_thread()
def explain(network: Network, labels: Nodes) -> tuple[FloatArray, FloatArray]:
    """P(h_j = 1 | v) and log P(v) for each frame. A label that is not coded is summed out."""
    shares, tables = network.mixture()
    states = all_states(len(network.hidden_bias)).T.copy()
    out = np.empty((len(labels), len(states) + 1))

    def fill(rows: slice) -> None:
        _hidden(shares, tables, LABEL_RATIOS[labels[rows]], states, out[rows])

    in_blocks(fill, len(out), tables.size // 4)
    return out[:, :-1], out[:, -1]
