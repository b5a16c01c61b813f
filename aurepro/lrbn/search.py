"""The exact search for the most probable labels, with the hidden nodes summed out.

Log probabilities are held as integers, in steps of 2⁻²⁷, above 24 low bits from which a pattern's
own number is subtracted. Sums are then exact in any order, a plain maximum carries its argument
along, and a tie goes to the lowest pattern (to absent), whichever route finds it.
"""

import numpy as np

from aurepro.lrbn.network import Network, pattern_probabilities
from aurepro.lrbn.nodes import Nodes, binary_digits, in_blocks
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.jit import kernel

MAX_MAP_NODES = 24
PATTERN_BITS = (1 << MAX_MAP_NODES) - 1
STEPS_PER_NAT = 2.0**27
LOWEST = -(1 << 63)


def best_labels(network: Network, lower: FloatArray, seen: Nodes, n_aus: int) -> IntArray:
    """For each frame, the first `n_aus` labels a at the maximum of P(v) Π_i P(a_i, a′_i | v_i).

    `lower` is indexed [node, a′, v, a]. Given v, a node's best a depends on its own a′ alone, so
    only v is searched, by branch and bound. The prior is a grid, with a row for each state of the
    upper half of the nodes. A row is read only if its peak, with the most that evidence on the
    lower half could add, beats the best yet.
    """
    prior, gains = _scores(network, lower)
    grid = prior.reshape(-1, 2 ** (len(gains) // 2))
    peaks, labels = grid.max(axis=1), lower.argmax(axis=-1)
    out = np.empty((len(seen), n_aus), np.int8)

    def fill(rows: slice) -> None:
        _search(grid, peaks, gains, labels, seen[rows], out[rows])

    in_blocks(fill, len(seen), 8 * len(grid))
    return out


def tabulate_labels(network: Network, lower: FloatArray, n_aus: int) -> IntArray:
    """`best_labels` for every binary measurement of occurrences, numbered as in `all_states`.

    One max-product pass per node swaps the node's true value for its measured one.
    """
    scores, gains = _scores(network, lower)
    for node, gain in enumerate(gains):
        absent, present = scores.reshape(-1, 2, 2**node).swapaxes(0, 1)  # views of `scores`
        absent[:], present[:] = [np.maximum(absent, present + gain[seen]) for seen in (0, 1)]
    return binary_digits(-scores & PATTERN_BITS, n_aus).view(np.int8)


@one_blas_thread()
def _scores(network: Network, lower: FloatArray) -> tuple[IntArray, IntArray]:
    """The score of each pattern's P(v), and by [node, a′] what it gains if the node is present."""
    factors = np.maximum(lower.max(axis=-1), 1e-20)
    gains = _to_scores(factors[..., 1] / factors[..., 0]) - (1 << np.arange(len(lower)))[:, None]
    return _to_scores(pattern_probabilities(*network.mixture())), gains


def _to_scores(probabilities: FloatArray) -> IntArray:
    """Overwrites its argument, which at 24 nodes takes 128 MiB."""
    np.maximum(probabilities, np.finfo(float).tiny, out=probabilities)
    np.log(probabilities, out=probabilities)
    probabilities *= STEPS_PER_NAT
    scores = probabilities.astype(np.int64)
    scores <<= MAX_MAP_NODES
    return scores


@kernel(inline=True)
def _subset_sums(gains: IntArray, seen: Nodes, first: int, sums: IntArray) -> int:
    """Fill `sums` with the gain of each state of the nodes from `first` on; return the largest."""
    sums[0] = largest = 0
    node, size = first, 1
    while size < len(sums):
        gain = gains[node, seen[node]]
        for state in range(size):
            sums[np.uint64(size + state)] = sums[state] + gain
        largest += max(gain, 0)
        node, size = node + 1, 2 * size
    return largest


@kernel(inline=True)
def _row_maximum(grid: IntArray, row: int, column_gains: IntArray) -> int:
    best = LOWEST
    for column in range(len(column_gains)):
        best = max(best, grid[row, column] + column_gains[column])
    return best


@kernel()
def _search(
    grid: IntArray,
    peaks: IntArray,
    gains: IntArray,
    labels: IntArray,
    seen: Nodes,
    out: IntArray,
) -> None:
    row_gains, column_gains = np.empty(len(grid), np.int64), np.empty(grid.shape[1], np.int64)
    half = len(gains) // 2
    for frame in range(len(seen)):
        slack = _subset_sums(gains, seen[frame], 0, column_gains)
        _subset_sums(gains, seen[frame], half, row_gains)
        promising = LOWEST
        for row in range(len(grid)):
            promising = max(promising, peaks[row] + row_gains[row])
        first = (-promising & PATTERN_BITS) >> half
        best = row_gains[first] + _row_maximum(grid, first, column_gains)
        for row in range(len(grid)):
            if peaks[row] + row_gains[row] + slack > best and row != first:
                best = max(best, row_gains[row] + _row_maximum(grid, row, column_gains))
        pattern = -best & PATTERN_BITS
        for au in range(out.shape[1]):
            out[frame, au] = labels[au, seen[frame, au], np.uint8((pattern >> au) & 1)]
