"""The hybrid networks: an LRBN over the true labels, and a measurement below each of them."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from aurepro.evaluation.metrics import mean_metric
from aurepro.lrbn.codes import Codes, as_codes
from aurepro.lrbn.expressions import expression_classes
from aurepro.lrbn.inference import most_probable
from aurepro.lrbn.model import LRBN
from aurepro.lrbn.network import MAX_VISIBLE, Network
from aurepro.lrbn.search import MAX_MAP_NODES
from aurepro.runtime.arrays import (
    FloatArray,
    IntArray,
    check_columns,
    check_labels,
    check_same_rows,
    column_names,
    remember_columns,
)
from aurepro.runtime.errors import InputError


def _pair_counts(true: Codes, measured: Codes, n_values: int) -> IntArray:
    """Frames by [node, true, measured], where the last of each stands for NaN."""
    size = n_values + 1
    counts = [np.bincount(a * size + b, minlength=size**2) for a, b in zip(true.T, measured.T)]
    return np.reshape(counts, (-1, size, size))


def smoothed(counts: IntArray, possible: Any = True) -> FloatArray:
    """Frequencies along the last axis, with one added to the count of each possible value."""
    padded = (counts + 1) * possible
    return padded / padded.sum(axis=-1, keepdims=True)


class HybridBN(BaseEstimator):
    """What occurrence and intensity share. They differ in the tables below each visible node."""

    prior: LRBN
    n_features_in_: int
    measurement_tables_: FloatArray
    expressions_: Any
    _highest: int
    _metric: str

    def fit(
        self,
        measured: ArrayLike,
        Y: ArrayLike,
        expression: ArrayLike | None = None,
        measured_expression: ArrayLike | None = None,
    ) -> Self:
        """Count how measurements err, and fit a clone of the prior to the true labels.

        `measured` holds a classifier's answers for the frames and AUs of `Y`; either may have NaN.
        With `expression` and a classifier's guess at it, the prior gains expression nodes.
        """
        if not isinstance(getattr(self.prior, "estimator", self.prior), LRBN):
            raise InputError(f"prior is {self.prior!r}. It must be an LRBN, such as LRBN().")
        if (expression is None) != (measured_expression is None):
            raise InputError("Give both expression and measured_expression, or neither.")
        seen, true = as_codes(measured, "measured", self._highest), as_codes(Y, "Y", self._highest)
        _check_paired(measured, Y, seen, true)
        self.__dict__.pop("prior_", None)  # a fit that fails must not leave half of an earlier one
        remember_columns(self, measured, seen.shape[1])
        self.expressions_ = None if expression is None else self._classes(expression)
        true = self._with_expression(true, expression, "expression")
        seen = self._with_expression(seen, measured_expression, "measured_expression")
        _check_size(true.shape[1], MAX_VISIBLE, "An LRBN")
        visible = self._fit_tables(_pair_counts(true, seen, self._highest + 1))
        prior = clone(self.prior).fit(visible[np.arange(len(visible)), true], y=None)
        if len(prior.weights_) != len(visible):
            raise InputError(
                f"The frozen prior has {len(prior.weights_)} visible nodes, "
                f"and the labels need {len(visible)}."
            )
        self.prior_ = prior
        return self

    def predict(
        self, measured: ArrayLike, measured_expression: ArrayLike | None = None
    ) -> IntArray:
        """The most probable labels of each frame, exactly. A NaN measurement is no evidence."""
        check_is_fitted(self)
        _check_size(len(self.measurement_tables_), MAX_MAP_NODES, "Unlike predict_proba, the MAP")
        return most_probable(*self._query(measured, measured_expression))

    def score(
        self, measured: ArrayLike, Y: ArrayLike, measured_expression: ArrayLike | None = None
    ) -> float:
        """The paper's metric over the coded cells, averaged over AUs: F1, or ICC for intensity."""
        predicted = self.predict(measured, measured_expression)
        truth = check_labels(Y, highest=self._highest)
        _check_paired(measured, Y, predicted, truth)
        return mean_metric(self._metric, truth, predicted)

    def _query(
        self, measured: ArrayLike, measured_expression: ArrayLike | None
    ) -> tuple[Network, FloatArray, Codes, int]:
        """The arguments of the functions in `inference`."""
        check_is_fitted(self)
        if (measured_expression is None) != (self.expressions_ is None):
            raise InputError(
                "The model was fitted without expressions, so it takes no measured_expression."
                if self.expressions_ is None
                else "The model was fitted with expressions, so it needs measured_expression. "
                "Write NaN for a frame that has none."
            )
        seen = as_codes(measured, "measured", self._highest)
        check_columns(self, measured, seen.shape[1], "measured")
        seen = self._with_expression(seen, measured_expression, "measured_expression")
        errors = np.insert(self.measurement_tables_, self._highest + 1, 1.0, axis=2)
        channels = np.einsum("iva,iam->imva", self._label_tables(), errors, order="C")
        return self.prior_.network_, channels, seen, self.n_features_in_

    def _with_expression(self, aus: Codes, values: ArrayLike | None, name: str) -> Codes:
        if values is None:
            return aus
        nodes = self._expression_nodes(values, name)
        check_same_rows(**{"measured": aus, name: nodes})
        return np.hstack([aus, nodes])

    def _classes(self, expression: ArrayLike) -> Any:
        return expression_classes(expression)

    def _expression_nodes(self, values: ArrayLike, name: str) -> Codes:
        raise NotImplementedError

    def _fit_tables(self, counts: IntArray) -> FloatArray:
        """Set the tables below the visible nodes, and return v by [node, a true label's code]."""
        raise NotImplementedError

    def _label_tables(self) -> FloatArray:
        """P(a | v), indexed [node, v, a]."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "prior_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


def _check_paired(measured: Any, Y: Any, seen: np.ndarray, true: np.ndarray) -> None:
    if seen.shape != true.shape:
        raise InputError(
            f"The shapes do not match: measured is {seen.shape} and Y is {true.shape}. "
            "Each needs a row per frame and a column per AU."
        )
    ours, theirs = column_names(measured), column_names(Y)
    if ours and theirs and ours != theirs and set(ours) & set(theirs):
        raise InputError(f"measured has the columns {ours}, and Y has {theirs}. They must match.")


def _check_size(n_nodes: int, most: int, what: str) -> None:
    if n_nodes > most:
        raise InputError(
            f"Too many nodes: the AUs and any expression nodes make {n_nodes}. "
            f"{what} takes at most {most}."
        )
