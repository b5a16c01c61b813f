"""Labels and expressions as the values of a network's nodes, checked on the way in."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aurepro.runtime.arrays import FloatArray, IntArray, as_matrix, check_labels
from aurepro.runtime.errors import InputError
from aurepro.runtime.jit import kernel, thread_map

Nodes = NDArray[np.uint8]
"""Frames by nodes: a label's value, and one more than the highest value where it is NaN."""

NOT_CODED = 2  # the value of NaN among binary labels
BLOCK_OPERATIONS = 2_000_000  # about a millisecond: enough to pay for handing it to a thread


def in_blocks(work: Callable[[slice], Any], n_rows: int, operations_per_row: int) -> list[Any]:
    """Share rows among the threads, in blocks that do not depend on how many threads there are."""
    size = max(1, BLOCK_OPERATIONS // operations_per_row)
    blocks = [slice(start, start + size) for start in range(0, n_rows, size)]
    return thread_map(work, blocks, worth_it=len(blocks) > 3)


@kernel()
def _encode(labels: FloatArray, highest: int, out: Nodes) -> int:
    """Write each label as a byte, and count those that are neither a whole level nor NaN."""
    n_wrong = 0
    for cell in range(len(labels)):
        label = labels[cell]
        is_level = (label >= 0) & (label <= highest) & (label == np.floor(label))
        out[cell] = np.int32(label if is_level else highest + 1)
        n_wrong += not (is_level | np.isnan(label))
    return n_wrong


def label_nodes(labels: ArrayLike, name: str, highest: int = 1) -> Nodes:
    """Check and convert in a single pass, since reading the input is most of a look-up's cost."""
    matrix = as_matrix(labels, name).astype(np.float64, copy=False)
    out = np.empty(matrix.shape, np.uint8)

    def fill(rows: slice) -> int:
        return _encode(matrix[rows].ravel(), highest, out[rows].ravel())

    if any(in_blocks(fill, len(out), len(out[0]))):
        check_labels(matrix, name, highest=highest)  # finds the cell, and raises
    return out


def distinct_rows(labels: Nodes) -> tuple[Nodes, IntArray]:
    """The distinct rows of binary labels, in lexical order, and how often each occurs.

    A row with no coded label tells nothing, and is left out.
    """
    # As one string of bytes, a row sorts far faster than under `np.unique(axis=0)`.
    rows, counts = np.unique(labels.view(f"V{labels.shape[1]}"), return_counts=True)
    patterns = rows[:, None].view(np.uint8)
    is_coded = (patterns != NOT_CODED).any(axis=1)
    return patterns[is_coded], counts[is_coded]


def binary_digits(numbers: IntArray, n_digits: int) -> Nodes:
    """Each number, spelt on a row of binary nodes. Node i is bit i."""
    as_bytes = numbers.astype("<u4")[:, None].view(np.uint8)
    return np.unpackbits(as_bytes, axis=1, count=n_digits, bitorder="little")


def expression_numbers(expression: Any, name: str) -> tuple[IntArray, list[Any]]:
    """Each frame's place among the distinct values, or −1 for None and NaN; and those values."""
    import pandas as pd  # slow to import, and only models with expressions need it

    if not isinstance(expression, np.ndarray):
        expression = np.asarray(expression, dtype=object)
    if expression.ndim == 0 or expression.size != len(expression):
        raise InputError(f"{name} has shape {expression.shape}. It needs one value per frame.")
    if np.ma.isMaskedArray(expression):
        expression = np.array(expression.tolist(), dtype=object)  # None where it is masked
    numbers, distinct = pd.factorize(expression.ravel())
    return numbers, distinct.tolist()


def expression_classes(expression: Any) -> NDArray[Any]:
    """The expressions that occur, sorted. None, NaN and empty text mean not known."""
    _, distinct = expression_numbers(expression, "expression")
    classes = [each for each in distinct if each != ""]
    if not classes:
        raise InputError("expression is not known for any frame.")
    if len({isinstance(each, str) for each in classes}) > 1:
        raise InputError("expression mixes text and numbers.")
    return np.array(sorted(classes))


def class_nodes(
    expression: Any, name: str, classes: NDArray[Any], spellings: Nodes, missing: int
) -> Nodes:
    """Each frame's row of `spellings`, or `missing` throughout if its class is not in `classes`."""
    numbers, distinct = expression_numbers(expression, name)
    for value in distinct:
        if value != "" and isinstance(value, str) != (classes.dtype.kind == "U"):
            raise InputError(f"{name} holds {value!r}, but the expressions are {classes.tolist()}.")
    spelling_of = dict(zip(classes.tolist(), spellings))
    unknown = np.full(spellings.shape[1], missing)
    rows = [spelling_of.get(value, unknown) for value in distinct]
    return np.array([*rows, unknown], np.uint8)[numbers]
