"""The hybrid networks of §IV and §V: an LRBN over the true labels, and a measurement below each."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from aurepro.evaluation.metrics import mean_metric
from aurepro.lrbn import inference, nodes, soft
from aurepro.lrbn.estimator import LRBN
from aurepro.lrbn.network import MAX_VISIBLE, Network
from aurepro.lrbn.nodes import NOT_CODED, Nodes
from aurepro.lrbn.search import MAX_MAP_NODES
from aurepro.runtime import arrays
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels
from aurepro.runtime.errors import InputError

N_LEVELS = 6
PAPER_BITS = 3  # §VI-A spells an expression's number on three nodes
N_TRUST_PARTS = 5
MAX_TRUST_FRAMES = 20_000  # plenty for two numbers per AU


def measurement_tables(true: Nodes, seen: Nodes, possible: BoolArray) -> FloatArray:
    """P(a′ | a), indexed [node, a, a′], counted for each node alone (Eqs. 9, 15 and 19).

    `possible` says which values each node can take. This is also the P(a′ | v, a) of Eqs. 21, 23
    and 27: v is a function of a, so it tells nothing more about a′.
    """
    size = possible.shape[1] + 1  # the last value stands for NaN
    counts = [np.bincount(a * size + b, minlength=size**2) for a, b in zip(true.T, seen.T)]
    return _smoothed(np.reshape(counts, (-1, size, size))[:, :-1, :-1], possible)


def intensity_tables(true: Nodes, possible: BoolArray) -> tuple[FloatArray, BoolArray, FloatArray]:
    """Each node's mean, its v for each intensity a, and P(a | v) as [node, v, a] (Eqs. 23, 27)."""
    levels = np.arange(N_LEVELS)
    counts = np.array([np.bincount(a, minlength=N_LEVELS)[:N_LEVELS] for a in true.T])
    means = counts @ levels / np.maximum(counts.sum(axis=1), 1)
    # The highest level counts as above even where it is the mean, so that no side is empty.
    highest = possible.sum(axis=1) - 1
    above = (levels > means[:, None]) | (levels >= highest[:, None])
    sides = [_smoothed(counts[:, None], side & possible) for side in (~above, above)]
    return means, above, np.concatenate(sides, axis=1)


def _smoothed(counts: IntArray, possible: BoolArray) -> FloatArray:
    """Frequencies by [node, condition, value], with one added to each possible value's count."""
    padded = np.where(possible[:, None], counts + 1, 0)
    return padded / padded.sum(axis=-1, keepdims=True)


class HybridBN(BaseEstimator):
    """The base of `OccurrenceBN` and `IntensityBN`, which differ in the tables below the prior."""

    prior: LRBN
    n_features_in_: int
    measurement_tables_: FloatArray
    _label_tables: FloatArray  # P(a | v), indexed [node, v, a]
    _highest: int
    _metric: str
    trust_: soft.Trust | None = None
    predict_proba: Callable[..., FloatArray]

    def fit(
        self,
        measured: ArrayLike,
        Y: ArrayLike,
        expression: ArrayLike | None = None,
        measured_expression: ArrayLike | None = None,
    ) -> Self:
        """Count how measurements err, and fit a clone of the prior to the true labels.

        Eq. 7 shows that the two can be learned apart. The prior solves Eq. 8, or Eq. 22 for
        intensity. With expressions it gains their nodes, as in Eqs. 18 and 26 and Algorithm 2.

        Parameters
        ----------
        measured : array-like of shape (n_frames, n_aus)
            A classifier's answers, and NaN where it gave none. `OccurrenceBN` also takes its
            probabilities, which should come from frames that it was not trained on.
        Y : array-like of shape (n_frames, n_aus)
            The true labels, and NaN where not coded.
        expression, measured_expression : array-like of shape (n_frames,), optional
            Each frame's true expression and a classifier's guess at it, as text or numbers.
            Give both or neither.

        Returns
        -------
        self
            The fitted estimator.
        """
        if not isinstance(getattr(self.prior, "estimator", self.prior), LRBN):
            raise InputError(f"prior is {self.prior!r}. It must be an LRBN, such as LRBN().")
        if (expression is None) != (measured_expression is None):
            raise InputError("Give both expression and measured_expression, or neither.")
        seen = self._measured_nodes(measured, fitting=True)
        true = nodes.label_nodes(Y, "Y", self._highest)
        _check_paired(measured, Y, seen, true)
        self.__dict__.pop("prior_", None)  # a fit that fails must not leave half of an earlier one
        arrays.remember_columns(self, measured, seen.shape[1])
        self.expressions_ = None if expression is None else self._classes(expression)
        true = self._with_expression(true, expression, "expression")
        seen = self._with_expression(seen, measured_expression, "measured_expression")
        _check_size(true.shape[1], MAX_VISIBLE, "An LRBN")
        visible = self._fit_tables(true, seen)
        prior = clone(self.prior).fit(visible, y=None)
        if len(prior.weights_) != true.shape[1]:
            raise InputError(
                f"The frozen prior has {len(prior.weights_)} visible nodes, "
                f"and the labels need {true.shape[1]}."
            )
        self._fit_trust(measured, seen, visible)
        self.prior_ = prior
        return self

    def predict(
        self, measured: ArrayLike, measured_expression: ArrayLike | None = None
    ) -> IntArray:
        """The most probable labels of each frame, exactly (Eqs. 16, 20, 24 and 28).

        A model that was fitted to probabilities gives each AU's more probable label.

        Parameters
        ----------
        measured : array-like of shape (n_frames, n_aus)
            The classifier's answers. A NaN is no evidence.
        measured_expression : array-like of shape (n_frames,), optional
            The guessed expressions, which a model that was fitted with expressions needs.

        Returns
        -------
        ndarray of int8, of shape (n_frames, n_aus)
            The corrected labels.
        """
        check_is_fitted(self)
        if self.trust_ is not None:
            return (self.predict_proba(measured, measured_expression) > 0.5).astype(np.int8)
        _check_size(len(self.measurement_tables_), MAX_MAP_NODES, "Unlike predict_proba, the MAP")
        return inference.most_probable(*self._query(measured, measured_expression))

    def score(
        self, measured: ArrayLike, Y: ArrayLike, measured_expression: ArrayLike | None = None
    ) -> float:
        """Score `predict` with the paper's metric, over the coded cells.

        Parameters
        ----------
        measured : array-like of shape (n_frames, n_aus)
            The classifier's answers. A NaN is no evidence.
        Y : array-like of shape (n_frames, n_aus)
            The true labels, and NaN where not coded.
        measured_expression : array-like of shape (n_frames,), optional
            The guessed expressions, which a model that was fitted with expressions needs.

        Returns
        -------
        float
            The mean over the AUs of F1, or of ICC for intensity.
        """
        predicted = self.predict(measured, measured_expression)
        truth = arrays.check_labels(Y, highest=self._highest)
        _check_paired(measured, Y, predicted, truth)
        return mean_metric(self._metric, truth, predicted)

    def _query(
        self, measured: ArrayLike, measured_expression: ArrayLike | None
    ) -> tuple[Network, FloatArray, Nodes, int]:
        """The arguments of the functions in `inference`."""
        check_is_fitted(self)
        if self.expressions_ is None and measured_expression is not None:
            raise InputError(
                "The model was fitted without expressions, so it takes no measured_expression."
            )
        if self.expressions_ is not None and measured_expression is None:
            raise InputError(
                "The model was fitted with expressions, so it needs measured_expression. "
                "Write NaN for a frame that has none."
            )
        seen = self._measured_nodes(measured, fitting=False)
        arrays.check_columns(self, measured, seen.shape[1], "measured")
        seen = self._with_expression(seen, measured_expression, "measured_expression")
        lower = inference.lower_layers(self._label_tables, self.measurement_tables_)
        return self.prior_.network_, lower, seen, self.n_features_in_

    def _measured_nodes(self, measured: ArrayLike, fitting: bool) -> Nodes:
        return nodes.label_nodes(measured, "measured", self._highest)

    def _with_expression(self, aus: Nodes, values: ArrayLike | None, name: str) -> Nodes:
        if values is None:
            return aus
        expression = self._expression_nodes(values, name)
        arrays.check_same_rows(**{"measured": aus, name: expression})
        return np.hstack([aus, expression])

    def _classes(self, expression: ArrayLike) -> Any:
        return nodes.expression_classes(expression)

    def _expression_nodes(self, values: ArrayLike, name: str) -> Nodes:
        raise NotImplementedError

    def _fit_tables(self, true: Nodes, seen: Nodes) -> Labels:
        """Set the tables below the visible nodes, and return those nodes' values v."""
        raise NotImplementedError

    def _fit_trust(self, measured: ArrayLike, seen: Nodes, visible: Labels) -> None:
        """Set `trust_`, in a network that takes probabilities."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "prior_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


class OccurrenceBN(HybridBN):
    """Correct a classifier's AU occurrences with a prior (Wang, Hao and Ji 2019, §IV).

    The joint distribution is Eq. 6, or Eq. 17 with expressions. Fitted to probabilities in place of
    0 and 1, it recalibrates them, and learns how much the prior adds to that.

    Parameters
    ----------
    prior : LRBN
        The prior, of which `fit` fits a clone. To keep one that is already fitted, wrap it in
        scikit-learn's `FrozenEstimator`.

    Attributes
    ----------
    prior_ : LRBN
        The fitted prior, over the AUs and then the binary digits of the expression's number.
    measurement_tables_ : ndarray of shape (n_nodes, 2, 2)
        P(measured | true), indexed [node, true, measured].
    expressions_ : ndarray or None
        The expressions in the order of their numbers.
    trust_ : Trust or None
        What it learned of the probabilities, such as the prior's `strength`. None for 0 and 1.
    """

    _highest = 1
    _metric = "f1"
    _label_tables = np.eye(2)[None]  # at every node, a is v itself

    def __init__(self, prior: LRBN) -> None:
        self.prior = prior

    @property
    def classes_(self) -> IntArray:
        """The AUs' columns, as scikit-learn numbers the labels of a multi-label problem."""
        return np.arange(self.n_features_in_)

    def predict_proba(
        self, measured: ArrayLike, measured_expression: ArrayLike | None = None
    ) -> FloatArray:
        """The probability of each AU, given all the frame's measurements.

        Parameters
        ----------
        measured : array-like of shape (n_frames, n_aus)
            The classifier's answers: 0 or 1, or probabilities if `fit` had those. A NaN is no
            evidence.
        measured_expression : array-like of shape (n_frames,), optional
            The guessed expressions, which a model that was fitted with expressions needs.

        Returns
        -------
        ndarray of shape (n_frames, n_aus)
            P(present).
        """
        network, lower, seen, n_aus = self._query(measured, measured_expression)
        if self.trust_ is None:
            return inference.node_marginals(network, lower, seen, n_aus)
        probabilities = arrays.as_matrix(measured, "measured").astype(float)
        return soft.posterior(self.trust_, network, probabilities, self._expression_evidence(seen))

    def _measured_nodes(self, measured: ArrayLike, fitting: bool) -> Nodes:
        """The classifier's answers, with any probabilities rounded."""
        matrix = arrays.as_matrix(measured, "measured")
        with suppress(InputError):
            return nodes.label_nodes(matrix, "measured")
        if fitting or self.trust_ is not None:
            wrong = (matrix < 0) | (matrix > 1)
            advice = "Write 0 and 1, or probabilities between them, and NaN for no answer."
        else:
            wrong = ~np.isin(matrix, (0, 1)) & ~np.isnan(matrix)
            advice = (
                "The model was fitted to 0 and 1, so it takes those, and NaN for no answer. "
                "To give it probabilities, fit it to probabilities."
            )
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            found = matrix[row, column]
            raise InputError(f"measured, row {row}, column {column}: found {found:g}. {advice}")
        return nodes.label_nodes(matrix.round(), "measured")

    def _fit_trust(self, measured: ArrayLike, seen: Nodes, visible: Labels) -> None:
        self.trust_ = None
        probabilities, n_aus = arrays.as_matrix(measured, "measured"), self.n_features_in_
        if not ((probabilities > 0) & (probabilities < 1)).any():
            return
        rows = np.flatnonzero(~np.isnan(probabilities + visible[:, :n_aus]).all(axis=1))
        rows = rows[:: 1 + len(rows) // MAX_TRUST_FRAMES]
        if len(rows) < 2:
            raise InputError("Learning from probabilities needs two coded frames that have some.")
        visible = visible[rows]
        # In the order of the rows, which keeps most subjects within one part.
        parts = np.array_split(np.arange(len(rows)), min(N_TRUST_PARTS, len(rows)))
        priors = [clone(self.prior).fit(np.delete(visible, part, 0), y=None) for part in parts]
        self.trust_ = soft.learn_trust(
            probabilities[rows].astype(float),
            self._expression_evidence(seen[rows]),
            visible[:, :n_aus],
            [(part, prior.network_) for part, prior in zip(parts, priors)],
        )

    def _expression_evidence(self, seen: Nodes) -> FloatArray:
        """The log likelihood ratio of each of the expression's nodes."""
        tables = self.measurement_tables_[self.n_features_in_ :]
        log_ratios = np.pad(np.log(tables[:, 1] / tables[:, 0]), [(0, 0), (0, 1)])
        return log_ratios[np.arange(len(tables)), seen[:, self.n_features_in_ :]]

    def _expression_nodes(self, values: ArrayLike, name: str) -> Nodes:
        classes: Any = self.expressions_
        n_bits = max(PAPER_BITS, (len(classes) - 1).bit_length())
        spellings = nodes.binary_digits(np.arange(len(classes)), n_bits)
        return nodes.class_nodes(values, name, classes, spellings, NOT_CODED)

    def _fit_tables(self, true: Nodes, seen: Nodes) -> Labels:
        self.measurement_tables_ = measurement_tables(true, seen, np.ones((true.shape[1], 2), bool))
        return np.where(true == NOT_CODED, np.nan, true)


class IntensityBN(HybridBN):
    """Correct a classifier's AU intensities with a prior (Wang, Hao and Ji 2019, §V).

    The prior's visible nodes say whether each intensity, 0 to 5, exceeds its training mean. The
    joint distribution is Eq. 21, or Eq. 25 with expressions.

    Parameters
    ----------
    prior : LRBN
        The prior, of which `fit` fits a clone. To keep one that is already fitted, wrap it in
        scikit-learn's `FrozenEstimator`.
    expression_kind : {"category", "level"}, default "category"
        "category" gives each expression a binary node. "level" takes the expression as one more
        intensity from 0 to 5, such as the level of pain.

    Attributes
    ----------
    prior_ : LRBN
        The fitted prior, over the AUs and then the expression's nodes.
    thresholds_ : ndarray of shape (n_nodes,)
        Each node's training mean.
    intensity_tables_ : ndarray of shape (n_nodes, 2, 6)
        P(true | v), indexed [node, v, true].
    measurement_tables_ : ndarray of shape (n_nodes, 6, 6)
        P(measured | true), indexed [node, true, measured].
    expressions_ : ndarray or None
        The categories in the order of their nodes, or the levels.
    """

    _highest = N_LEVELS - 1
    _metric = "icc"

    def __init__(self, prior: LRBN, expression_kind: str = "category") -> None:
        self.prior = prior
        self.expression_kind = expression_kind

    def predict_proba(
        self, measured: ArrayLike, measured_expression: ArrayLike | None = None
    ) -> FloatArray:
        """The exact probability of each intensity, given all the frame's measurements.

        Parameters
        ----------
        measured : array-like of shape (n_frames, n_aus)
            The classifier's answers, from 0 to 5. A NaN is no evidence.
        measured_expression : array-like of shape (n_frames,), optional
            The guessed expressions, which a model that was fitted with expressions needs.

        Returns
        -------
        ndarray of shape (n_frames, n_aus, 6)
            P(intensity), which sums to 1 along the last axis.
        """
        return inference.label_marginals(*self._query(measured, measured_expression))

    def _classes(self, expression: ArrayLike) -> Any:
        if self.expression_kind == "level":
            return np.arange(N_LEVELS)
        return super()._classes(expression)

    def _expression_nodes(self, values: ArrayLike, name: str) -> Nodes:
        if self.expression_kind == "level":
            numbers, distinct = nodes.expression_numbers(values, name)
            levels = np.array([*distinct, np.nan], dtype=object)[numbers, None]
            return nodes.label_nodes(levels, name, self._highest)
        classes: Any = self.expressions_
        spellings = np.eye(len(classes), dtype=np.uint8)
        return nodes.class_nodes(values, name, classes, spellings, N_LEVELS)

    def _fit_tables(self, true: Nodes, seen: Nodes) -> Labels:
        arrays.check_choice("expression_kind", self.expression_kind, ("category", "level"))
        possible = np.ones((true.shape[1], N_LEVELS), bool)
        if self.expression_kind == "category":
            possible[self.n_features_in_ :, 2:] = False
        self.thresholds_, above, self.intensity_tables_ = intensity_tables(true, possible)
        self._label_tables = self.intensity_tables_
        self.measurement_tables_ = measurement_tables(true, seen, possible)
        visible = np.column_stack([above, np.full(len(above), np.nan)])
        return visible[np.arange(len(above)), true]


def _check_paired(measured: Any, Y: Any, seen: np.ndarray, true: np.ndarray) -> None:
    if seen.shape != true.shape:
        raise InputError(
            f"The shapes do not match: measured is {seen.shape} and Y is {true.shape}. "
            "Each needs a row per frame and a column per AU."
        )
    ours, theirs = arrays.column_names(measured), arrays.column_names(Y)
    if ours and theirs and ours != theirs and set(ours) & set(theirs):
        raise InputError(f"measured has the columns {ours}, and Y has {theirs}. They must match.")


def _check_size(n_nodes: int, most: int, what: str) -> None:
    if n_nodes > most:
        raise InputError(
            f"Too many nodes: the AUs and any expression nodes make {n_nodes}. "
            f"{what} takes at most {most}."
        )
