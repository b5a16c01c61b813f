"""Inference in the hybrid networks: Eqs. 16, 20, 24 and 28 of Wang, Hao and Ji (2019), as one.

Below each visible node v hang a true label a and its measurement a′. `channels` holds
P(a, a′ | v), indexed [node, a′, v, a]; its last a′ stands for no measurement. For occurrence, a
is v itself. The first `n_aus` nodes are AUs, and the rest describe the expression.
"""

import numpy as np

from aurepro.lrbn.codes import Codes, in_blocks
from aurepro.lrbn.network import Network
from aurepro.lrbn.posterior import marginals, tabulate_marginals
from aurepro.lrbn.search import evidence_gains, prior_scores, search, tabulate_patterns
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.jit import kernel

MAX_TABULATED_MARGINALS = 20  # nodes: a table of 160 MiB


@kernel()
def _number(measured: Codes, numbers: IntArray) -> None:
    for frame in range(len(measured)):
        number = seen = np.int64(0)
        for node in range(measured.shape[1]):
            number |= np.int64(measured[frame, node]) << node
            seen |= measured[frame, node]
        numbers[frame] = number if seen <= 1 else -1


def _look_up(table: np.ndarray, measured: Codes) -> tuple[np.ndarray, IntArray]:
    """Each frame's row of the table, and the frames that have none: they lack a measurement."""
    numbers = np.empty(len(measured), np.int64)
    out = np.empty((len(measured), *table.shape[1:]), table.dtype)

    def fill(rows: slice) -> None:
        _number(measured[rows], numbers[rows])
        table.take(numbers[rows], axis=0, out=out[rows], mode="clip")

    in_blocks(fill, len(measured), 2 * measured.shape[1])
    return out, np.flatnonzero(numbers < 0)


@kernel()
def _decode(patterns: IntArray, measured: Codes, best_labels: IntArray, out: IntArray) -> None:
    for frame in range(len(out)):
        for au in range(out.shape[1]):
            out[frame, au] = best_labels[
                au, measured[frame, au], np.uint8(patterns[frame] >> au & 1)
            ]


def most_probable(network: Network, channels: FloatArray, measured: Codes, n_aus: int) -> IntArray:
    """The AU labels of the most probable explanation, maximising over a and v together."""
    prior, gains = prior_scores(network.mixture()), evidence_gains(channels.max(axis=-1))
    best_labels = channels.argmax(axis=-1)

    def decode(patterns: IntArray, seen: Codes) -> IntArray:
        out = np.empty((len(seen), n_aus), np.int8)
        in_blocks(lambda r: _decode(patterns[r], seen[r], best_labels, out[r]), *out.shape)
        return out

    # A table costs n·2ⁿ steps, and a search some multiple of √2ⁿ for each frame.
    if channels.shape[-1] > 2 or len(measured) ** 2 <= 4 * len(prior):
        return decode(search(prior, gains, measured), measured)
    table = tabulate_patterns(prior, gains)
    if 2 * len(table) < len(measured):  # decode whichever has fewer rows
        # An occurrence is its node's value, whatever was measured.
        out, rest = _look_up(decode(table, np.zeros((len(table), n_aus), np.uint8)), measured)
    else:
        patterns, rest = _look_up(table, measured)
        out = decode(patterns, measured)
    out[rest] = decode(search(prior, gains, measured[rest]), measured[rest])
    return out


def node_marginals(
    network: Network, channels: FloatArray, measured: Codes, n_aus: int
) -> FloatArray:
    """P(v_i = 1 | all measurements) for the AUs' nodes."""
    n_frames, n_nodes = measured.shape
    likelihoods = channels.sum(axis=-1)
    if (
        channels.shape[-1] == 2
        and n_nodes <= MAX_TABULATED_MARGINALS
        and 1 << n_nodes < 8 * n_frames
    ):
        table = tabulate_marginals(network.mixture(), likelihoods[:, :2], n_aus)
        out, rest = _look_up(table, measured)
    else:
        out, rest = np.empty((n_frames, n_aus)), np.arange(n_frames)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = likelihoods[..., 1] / likelihoods[..., 0]
    for start in range(0, len(rest), 1 << 16):
        rows = rest[start : start + (1 << 16)]
        out[rows] = marginals(network, ratios[np.arange(n_nodes), measured[rows]])[:, :n_aus]
    return out


def label_marginals(
    network: Network, channels: FloatArray, measured: Codes, n_aus: int
) -> FloatArray:
    """P(a_i | all measurements), indexed [frame, AU, a]: given v, only its own a′ bears on a."""
    above = node_marginals(network, channels, measured, n_aus)
    given = channels[:n_aus] / channels[:n_aus].sum(axis=-1, keepdims=True)
    out = np.empty((*above.shape, channels.shape[-1]))

    def fill(rows: slice) -> None:
        sides = np.stack([1 - above[rows], above[rows]], axis=-1)
        own = given[np.arange(n_aus), measured[rows, :n_aus]]
        np.einsum("fiv,fiva->fia", sides, own, out=out[rows])

    in_blocks(fill, len(out), 16 * out[0].size)
    return out
