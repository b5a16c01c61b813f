"""AU occurrence: a two-node network below each visible node."""

import numpy as np
from numpy.typing import ArrayLike

from aurepro.lrbn.codes import NOT_CODED, Codes
from aurepro.lrbn.expressions import binary_code, class_nodes, class_numbers
from aurepro.lrbn.hybrid import HybridBN, smoothed
from aurepro.lrbn.inference import node_marginals
from aurepro.lrbn.model import LRBN
from aurepro.runtime.arrays import FloatArray, IntArray


class OccurrenceBN(HybridBN):
    """Correct a classifier's AU occurrences with a prior (Wang, Hao and Ji 2019, Eqs. 16 and 20).

    Parameters
    ----------
    prior : an `LRBN`, of which `fit` fits a clone. To keep one that is already fitted, wrap it in
        scikit-learn's `FrozenEstimator`.

    Attributes
    ----------
    prior_ : the fitted LRBN, over the AUs and then the binary digits of the expression's number.
    measurement_tables_ : P(measured | true), indexed [node, true, measured].
    expressions_ : the expressions in the order of their numbers, or None.
    """

    _highest = 1
    _metric = "f1"

    def __init__(self, prior: LRBN) -> None:
        self.prior = prior

    @property
    def classes_(self) -> IntArray:
        """The AUs' columns, as scikit-learn numbers the labels of a multi-label problem."""
        return np.arange(self.n_features_in_)

    def predict_proba(
        self, measured: ArrayLike, measured_expression: ArrayLike | None = None
    ) -> FloatArray:
        """P(present | all the frame's measurements), exactly, of shape (n_frames, n_aus)."""
        return node_marginals(*self._query(measured, measured_expression))

    def _expression_nodes(self, values: ArrayLike, name: str) -> Codes:
        numbers = class_numbers(values, self.expressions_, name)
        return class_nodes(numbers, binary_code(len(self.expressions_)), NOT_CODED)

    def _fit_tables(self, counts: IntArray) -> FloatArray:
        self.measurement_tables_ = smoothed(counts[:, :-1, :-1])
        return np.tile([0, 1, np.nan], (len(counts), 1))

    def _label_tables(self) -> FloatArray:
        return np.tile(np.eye(2), (len(self.measurement_tables_), 1, 1))
