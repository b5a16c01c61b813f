"""Expressions, given as text or numbers, as the values of extra visible nodes."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aurepro.lrbn.codes import Codes, as_codes
from aurepro.runtime.arrays import IntArray
from aurepro.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PAPER_BITS = 3


def _as_series(values: Any, name: str) -> "pd.Series":
    import pandas as pd  # slow to import, and only models with expressions need it

    column = values if isinstance(values, np.ndarray) else np.asarray(values, dtype=object)
    if column.ndim == 0 or column.size != len(column):
        raise InputError(f"{name} has shape {column.shape}. It needs one value per frame.")
    return pd.Series(column.ravel())


def expression_classes(expression: Any) -> NDArray[Any]:
    """The expressions that occur, sorted. None, NaN and empty text mean not known."""
    classes = [
        each for each in _as_series(expression, "expression").dropna().unique() if each != ""
    ]
    if len({isinstance(each, str) for each in classes}) != 1:
        found = "mixes text and numbers" if classes else "is not known for any frame"
        raise InputError(f"expression {found}.")
    return np.array(sorted(classes))


def class_numbers(values: Any, classes: NDArray[Any], name: str) -> IntArray:
    """Each value's place among the classes; -1, for no evidence, where it is not one of them."""
    rows, distinct = _as_series(values, name).factorize()
    is_text = classes.dtype.kind == "U"
    for value in distinct:
        if value != "" and isinstance(value, str) != is_text:
            raise InputError(f"{name} holds {value!r}, but the expressions are {classes.tolist()}.")
    places = {value: place for place, value in enumerate(classes.tolist())}
    return np.array([*(places.get(value, -1) for value in distinct), -1])[rows]


def binary_code(n_classes: int) -> IntArray:
    """The class's number on three nodes (§VI-A), or on more where there are over eight classes."""
    n_bits = max(PAPER_BITS, (n_classes - 1).bit_length())
    return np.arange(n_classes)[:, None] >> np.arange(n_bits) & 1


def class_nodes(numbers: IntArray, code: IntArray, missing: int) -> Codes:
    """The row of `code` for each class number, and `missing` throughout for -1."""
    return np.vstack([code, np.full(code.shape[1], missing)]).astype(np.uint8)[numbers]


def level_node(values: Any, name: str, highest: int) -> Codes:
    """An expression's intensity, such as the level of pain, as one node."""
    return as_codes(_as_series(values, name).to_frame(), name, highest)
