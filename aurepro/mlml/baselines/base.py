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

    Attributes
    ----------
    scores_ : array of shape (n_frames, n_aus)
        Higher where an AU is more likely present.
    objective_ : float
        The value that the solver reached.
    transduction_ : array of shape (n_frames, n_aus)
        The given labels, and `scores_ > threshold` elsewhere.
    """

    threshold: float

    @staticmethod
    @abstractmethod
    def prepare(X: FloatArray) -> Any:
        """The work that depends on the features alone.

        Parameters
        ----------
        X : array of shape (n_frames, n_features)
            All the frames, coded or not.

        Returns
        -------
        object
            What `solve` takes.
        """

    @abstractmethod
    def solve(self, prepared: Any, labels: Labels) -> tuple[FloatArray, float]:
        """Minimise the method's objective.

        Parameters
        ----------
        prepared : object
            What `prepare` gave.
        labels : array of shape (n_frames, n_aus)
            1 for present, 0 for absent and NaN for not coded.

        Returns
        -------
        scores : array of shape (n_frames, n_aus)
            Higher where an AU is more likely present.
        objective : float
            The objective's value at the solution.
        """

    def fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        """Label every frame of X.

        Parameters
        ----------
        X : array or DataFrame of shape (n_frames, n_features)
            The coded frames and the frames to label, together: at most 5,000.
        Y : array or DataFrame of shape (n_frames, n_aus)
            1 for present, 0 for absent and NaN for not coded.

        Returns
        -------
        Baseline
            This model, with the completed labels in `transduction_`.
        """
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
        stacklevel=4,
    )
