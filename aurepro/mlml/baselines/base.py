"""What the baselines share: the transductive interface, a size limit, and a warning."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from aurepro.runtime.arrays import FloatArray, Labels, check_features, check_labels, check_same_rows
from aurepro.runtime.errors import InputError

MAX_FRAMES = 5_000


class Baseline(BaseEstimator, ABC):
    """Completes a label matrix in which a test frame's row is NaN.

    `fit` is `solve` after `prepare`. `prepare` depends on no label and no setting, so an
    experiment can call it once and solve for many masks and settings.

    Fitted attributes: `scores_`, shaped like Y; `objective_`, the value reached; and
    `transduction_`, the given labels, and `scores_ > threshold` elsewhere.
    """

    threshold: float

    @staticmethod
    @abstractmethod
    def prepare(X: FloatArray) -> Any:
        """The work that depends on the features alone."""

    @abstractmethod
    def solve(self, prepared: Any, labels: Labels) -> tuple[FloatArray, float]:
        """The scores of all frames, and the objective's value there."""

    def fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        features, labels = check_features(X), check_labels(Y)
        check_same_rows(X=features, Y=labels)
        self.scores_, self.objective_ = self.solve(self.prepare(features), labels)
        present = np.where(np.isnan(labels), self.scores_ > self.threshold, labels)
        self.transduction_ = present.astype(int)
        return self


def refuse_large(X: FloatArray) -> None:
    """Refuse more frames than dense matrices can hold, before any of them is allocated."""
    if len(X) > MAX_FRAMES:
        raise InputError(
            f"X has {len(X):,} frames, and the baselines take at most {MAX_FRAMES:,} because their "
            "matrices are dense. Give fewer frames, or use MLML, whose graphs are sparse."
        )


def warn_stopped_short(name: str, measure: str, reached: float, tol: float, steps: int) -> None:
    """Say how far from its tolerance a solver was when it ran out of iterations."""
    warnings.warn(
        f"{name} stopped after {steps} iterations with a {measure} of {reached:.2g}, short of its "
        f"tolerance of {tol:.2g}. Raise max_iter.",
        ConvergenceWarning,
        stacklevel=3,
    )
