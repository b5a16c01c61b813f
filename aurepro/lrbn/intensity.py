"""AU intensity: a three-node network below each visible node."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aurepro.lrbn.codes import Codes
from aurepro.lrbn.expressions import class_nodes, class_numbers, level_node
from aurepro.lrbn.hybrid import HybridBN, smoothed
from aurepro.lrbn.inference import label_marginals
from aurepro.lrbn.model import LRBN
from aurepro.runtime.arrays import FloatArray, IntArray, check_choice

N_LEVELS = 6


class IntensityBN(HybridBN):
    """Correct a classifier's AU intensities with a prior (Wang, Hao and Ji 2019, Eqs. 24 and 28).

    The prior's visible nodes say whether each intensity, 0 to 5, exceeds its training mean.

    Parameters
    ----------
    prior : an `LRBN`, as for `OccurrenceBN`.
    expression_kind : "category" gives each expression a binary node; "level" takes the expression
        as one more intensity from 0 to 5, such as the level of pain.

    Attributes
    ----------
    prior_ : the fitted LRBN, over the AUs and then the expression's nodes.
    thresholds_ : each node's training mean.
    intensity_tables_ : P(true | v), indexed [node, v, true].
    measurement_tables_ : P(measured | true), indexed [node, true, measured].
    expressions_ : the categories in the order of their nodes, the levels, or None.
    """

    _highest = N_LEVELS - 1
    _metric = "icc"

    def __init__(self, prior: LRBN, expression_kind: str = "category") -> None:
        self.prior = prior
        self.expression_kind = expression_kind

    def predict_proba(
        self, measured: ArrayLike, measured_expression: ArrayLike | None = None
    ) -> FloatArray:
        """P(intensity | all the frame's measurements), exactly, of shape (n_frames, n_aus, 6)."""
        return label_marginals(*self._query(measured, measured_expression))

    def _classes(self, expression: ArrayLike) -> Any:
        return (
            np.arange(N_LEVELS) if self.expression_kind == "level" else super()._classes(expression)
        )

    def _expression_nodes(self, values: ArrayLike, name: str) -> Codes:
        if self.expression_kind == "level":
            return level_node(values, name, self._highest)
        numbers = class_numbers(values, self.expressions_, name)
        return class_nodes(numbers, np.eye(len(self.expressions_), dtype=int), N_LEVELS)

    def _fit_tables(self, counts: IntArray) -> FloatArray:
        check_choice("expression_kind", self.expression_kind, ("category", "level"))
        levels, totals = np.arange(N_LEVELS), counts[:, :-1].sum(axis=2)
        highest = np.full((len(counts), 1), self._highest)
        if self.expression_kind == "category":
            highest[self.n_features_in_ :] = 1
        self.thresholds_ = totals @ levels / np.maximum(totals.sum(axis=1), 1)
        # The highest level counts as above even where it is the mean, so that no side is empty.
        above = (levels > self.thresholds_[:, None]) | (levels >= highest)
        possible = (levels <= highest)[:, None]
        sides = np.stack([~above, above], axis=1)
        self.intensity_tables_ = smoothed(totals[:, None], sides & possible)
        self.measurement_tables_ = smoothed(counts[:, :-1, :-1], possible)
        return np.column_stack([above, np.full(len(counts), np.nan)])

    def _label_tables(self) -> FloatArray:
        return self.intensity_tables_
