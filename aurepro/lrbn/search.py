"""The exact MAP pattern of the visible nodes, with the hidden nodes summed out.

Log probabilities are held as integers, in steps of 2⁻²⁷, above 24 low bits from which a pattern's
own number is subtracted. Sums are then exact in any order, a plain maximum carries its argument
along, and a tie goes to the lowest pattern (to absent), whichever route finds it.
"""

import numpy as np

from aurepro.lrbn.codes import Codes, in_blocks
from aurepro.lrbn.network import Mixture, mix
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.jit import kernel

MAX_MAP_NODES = 24
PATTERN_BITS = (1 << MAX_MAP_NODES) - 1
STEPS_PER_NAT = 2.0**27
LOWEST = -(1 << 63)


def _to_scores(probabilities: FloatArray) -> IntArray:
    """Overwrites its argument, which at 24 nodes takes 128 MiB."""
    np.maximum(probabilities, np.finfo(float).tiny, out=probabilities)
    np.log(probabilities, out=probabilities)
    probabilities *= STEPS_PER_NAT
    scores = probabilities.astype(np.int64)
    scores <<= MAX_MAP_NODES
    return scores


def prior_scores(mixture: Mixture) -> IntArray:
    """The score of log P(v), for every pattern."""
    return _to_scores(mix(*mixture))


def evidence_gains(factors: FloatArray) -> IntArray:
    """From factors [node, measured, v], what a pattern's score gains when the node is present."""
    ratios = np.clip(factors[..., 1], 1e-20, None) / np.clip(factors[..., 0], 1e-20, None)
    return _to_scores(ratios) - (1 << np.arange(len(factors)))[:, None]


@kernel(inline=True)
def _subset_sums(gains: IntArray, measured: Codes, first: int, sums: IntArray) -> int:
    """Fill `sums` with the gain of each state of the nodes from `first` on; return the largest."""
    sums[0] = largest = 0
    node, size = first, 1
    while size < len(sums):
        gain = gains[node, measured[node]]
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
    grid: IntArray, peaks: IntArray, gains: IntArray, measured: Codes, patterns: IntArray
) -> None:
    row_gains, column_gains = np.empty(len(grid), np.int64), np.empty(grid.shape[1], np.int64)
    for frame in range(len(measured)):
        slack = _subset_sums(gains, measured[frame], 0, column_gains)
        _subset_sums(gains, measured[frame], len(gains) // 2, row_gains)
        promising = LOWEST
        for row in range(len(grid)):
            promising = max(promising, peaks[row] + row_gains[row])
        first = (-promising & PATTERN_BITS) >> len(gains) // 2
        best = row_gains[first] + _row_maximum(grid, first, column_gains)
        for row in range(len(grid)):
            if peaks[row] + row_gains[row] + slack > best and row != first:
                best = max(best, row_gains[row] + _row_maximum(grid, row, column_gains))
        patterns[frame] = -best & PATTERN_BITS


def search(prior: IntArray, gains: IntArray, measured: Codes) -> IntArray:
    """Each frame's best pattern, by branch and bound.

    The prior is a grid, with a row for each state of the upper half of the nodes. A row is read
    only if its peak, with the most that evidence on the lower half could add, beats the best yet.
    """
    grid = prior.reshape(-1, 1 << len(gains) // 2)
    peaks, patterns = grid.max(axis=1), np.empty(len(measured), np.int32)
    in_blocks(
        lambda rows: _search(grid, peaks, gains, measured[rows], patterns[rows]),
        len(measured),
        8 * len(grid),
    )
    return patterns


@kernel()
def _max_product(scores: IntArray, gains: IntArray) -> None:
    for node in range(len(gains)):
        size, if_absent, if_present = 1 << node, gains[node, 0], gains[node, 1]
        for start in range(0, len(scores), 2 * size):
            for offset in range(size):
                low, high = np.uint64(start + offset), np.uint64(start + size + offset)
                absent, present = scores[low], scores[high]
                scores[low] = max(absent, present + if_absent)
                scores[high] = max(absent, present + if_present)


def tabulate_patterns(prior: IntArray, gains: IntArray) -> IntArray:
    """The best pattern for every binary measurement, numbered as in `all_states`.

    One max-product pass per node swaps the node's true value for its measured one.
    """
    scores = prior.copy()
    _max_product(scores, gains)
    return -scores.astype(np.int32) & PATTERN_BITS
