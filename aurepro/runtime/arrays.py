"""Array types, and the checks that estimators make once, at their boundary."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aurepro.runtime.errors import InputError

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
Labels = FloatArray
"""Frames by AUs: 0 or 1 (intensities 0 to 5), and NaN where not coded."""


def as_matrix(values: ArrayLike, name: str) -> FloatArray:
    """A non-empty 2-D float array, without a copy where the input already is one."""
    try:
        if hasattr(values, "to_numpy"):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        elif isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(float), np.nan)
        matrix = np.asarray(values)
        if matrix.dtype != np.float32:
            matrix = matrix.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense table of numbers: {error}") from None
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(
            f"{name} has shape {matrix.shape}. It needs two dimensions, a row per frame, "
            "and at least one row and one column."
        )
    return matrix


def check_labels(values: ArrayLike, name: str = "Y", *, highest: int = 1) -> Labels:
    """Labels as float64: whole numbers from 0 to `highest`, and NaN where not coded."""
    labels = as_matrix(values, name).astype(np.float64, copy=False)
    wrong = (labels < 0) | (labels > highest) | (labels > np.floor(labels))
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        present = "1 for present" if highest == 1 else f"1 to {highest} for an intensity"
        raise InputError(
            f"{name}, row {row}, column {column}: found {labels[row, column]:g}. "
            f"Write 0 for absent, {present}, and NaN for not coded."
        )
    return labels


def check_features(values: ArrayLike, name: str = "X") -> FloatArray:
    """Features as a float matrix with no NaN and no infinity."""
    features = as_matrix(values, name)
    if not np.isfinite(features).all():
        row, column = np.argwhere(~np.isfinite(features))[0]
        raise InputError(
            f"{name}, row {row}, column {column}: found {features[row, column]}. Features must be "
            "finite, with no NaN: drop the frames where tracking failed."
        )
    return features


def check_same_rows(**arrays: Any) -> None:
    """Refuse arrays, given by name, that differ in their number of frames."""
    if len({len(array) for array in arrays.values()}) > 1:
        counts = ", ".join(f"{name} has {len(array)} rows" for name, array in arrays.items())
        raise InputError(f"The shapes do not match: {counts}. Each needs one row per frame.")


def column_names(table: Any) -> list[str] | None:
    """A DataFrame's column names, where they are text."""
    names = list(getattr(table, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def remember_columns(model: Any, table: Any, n_columns: int) -> None:
    """Set scikit-learn's `n_features_in_` and, for a DataFrame, `feature_names_in_`."""
    model.n_features_in_ = n_columns
    vars(model).pop("feature_names_in_", None)
    if names := column_names(table):
        model.feature_names_in_ = np.array(names, dtype=object)


def check_columns(model: Any, table: Any, n_columns: int, name: str) -> None:
    """Refuse other columns than those that `remember_columns` saw."""
    if n_columns != model.n_features_in_:
        raise InputError(
            f"The shapes do not match: {name} has {n_columns} columns, "
            f"and the model was fitted on {model.n_features_in_}."
        )
    for found, fitted in zip(column_names(table) or (), getattr(model, "feature_names_in_", ())):
        if found != fitted:
            raise InputError(
                f"{name} has the column {found!r} where the model was fitted on {fitted!r}."
            )


def check_number(
    name: str, value: Any, lowest: float, highest: float = np.inf, *, whole: bool = False
) -> None:
    """Refuse a setting that is not a finite number within its range."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and np.isfinite(value) and lowest <= float(value) <= highest):
        span = f"of at least {lowest}" if highest == np.inf else f"from {lowest} to {highest}"
        raise InputError(f"{name} is {value!r}. It must be a {'whole ' * whole}number {span}.")


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    """Refuse a setting that is not one of its choices."""
    if value not in choices:
        raise InputError(f"{name} is {value!r}. Choose from {', '.join(map(repr, choices))}.")
