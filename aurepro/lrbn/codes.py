"""Labels as one byte a cell, checked on the way in; and work on blocks of their rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aurepro.runtime.arrays import IntArray, as_matrix, check_labels
from aurepro.runtime.jit import kernel, thread_map

Codes = NDArray[np.uint8]
"""Frames by nodes: a label's value, and one more than the highest value where it is NaN."""

NOT_CODED = 2  # the code of NaN among binary labels
READ_IN_PLACE = (np.dtype(np.float64), np.dtype(np.int64), np.dtype(np.int8))
BLOCK_OPERATIONS = 2_000_000  # about a millisecond: enough to pay for handing it to a thread


def in_blocks(work: Callable[[slice], Any], n_rows: int, operations_per_row: int) -> list[Any]:
    """Share rows among the threads, in blocks that do not depend on how many threads there are."""
    size = max(1, BLOCK_OPERATIONS // operations_per_row)
    blocks = [slice(start, start + size) for start in range(0, n_rows, size)]
    return thread_map(work, blocks, worth_it=len(blocks) > 3)


@kernel()
def _encode(values: NDArray[Any], highest: int, codes: Codes) -> int:
    n_wrong = 0
    for cell in range(len(values)):
        value = values[cell]
        level = value if value == value else highest + 1
        level = level if 0 <= level <= highest else highest + 1
        code = np.int32(level)
        n_wrong += (value == value) & ((code != value) | (code > highest))
        codes[cell] = code
    return n_wrong


def as_codes(labels: ArrayLike, name: str, highest: int = 1) -> Codes:
    """Check and convert in a single pass, since reading the input is most of a look-up's cost."""
    matrix = labels if type(labels) is np.ndarray else as_matrix(labels, name)
    if matrix.dtype not in READ_IN_PLACE or matrix.ndim != 2 or matrix.size == 0:
        matrix = as_matrix(matrix, name).astype(np.float64, copy=False)
    codes = np.empty(matrix.shape, np.uint8)
    n_wrong = in_blocks(
        lambda rows: _encode(matrix[rows].ravel(), highest, codes[rows].ravel()), *matrix.shape
    )
    if any(n_wrong):
        check_labels(matrix, name, highest=highest)  # finds the cell, and raises
    return codes


def distinct_rows(codes: Codes) -> tuple[Codes, IntArray]:
    """The distinct rows of binary labels, in lexical order, and how often each occurs.

    A row with no coded label tells nothing, and is left out.
    """
    ranks = np.zeros(len(codes), np.int64)
    for start in range(0, codes.shape[1], 20):  # a rank and 20 base-3 digits fit in 63 bits
        for column in codes.T[start : start + 20]:
            ranks *= 3
            ranks += column
        _, ranks, counts = np.unique(ranks, return_inverse=True, return_counts=True)
    examples = np.empty(len(counts), np.intp)
    examples[ranks] = np.arange(len(codes))
    n_kept = len(counts) - (codes[examples[-1]] == NOT_CODED).all()  # such a row sorts last
    return codes[examples[:n_kept]], counts[:n_kept]
