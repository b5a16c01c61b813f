"""MLML as a scikit-learn estimator."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from aurepro.evaluation.metrics import mean_metric
from aurepro.mlml.frameset import FrameSet
from aurepro.mlml.graphs import interpolate
from aurepro.mlml.lda import fit_lda
from aurepro.mlml.problem import Problem, build_problem
from aurepro.mlml.solvers import MAX_ITER, TOL, Solution, solve
from aurepro.runtime.arrays import (
    FloatArray,
    IntArray,
    Labels,
    check_choice,
    check_columns,
    check_features,
    check_labels,
    check_number,
    check_same_rows,
    column_names,
    remember_columns,
)
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError

LARGEST = 1e100
"""Beyond this, squared distances could overflow."""


class MLML(BaseEstimator):
    """Multi-label learning with missing labels (Li et al. 2016).

    The provided labels spread over a graph of similar frames and a graph of AUs that occur
    together. `fit` is transductive: give it the frames to label too, with NaN for their labels.

    Parameters
    ----------
    beta, gamma : float, default 1 and 0.01
        The weights of smoothness over frames and over AUs (Eq. 9).
    n_neighbors, n_class_neighbors : int, default 20 and 4
        How many others each frame, and each AU, is joined to (Eqs. 3 and 6).
    features : {"lda", "shared"}, default "lda"
        "lda" gives each AU its own graph, on a projection fitted to its provided labels; an AU
        that lacks one of its classes falls back to "shared": one graph on X as given.
    solver : {"cg", "cut"}, default "cg"
        "cg" solves the relaxation on [−1, 1] (Eq. 10), and "cut" the binary problem, exactly.
    tol, max_iter : float and int, default 1e-4 and 10,000
        "cg" stops once its objective is within `tol` of the optimum, relative, and
        warns if `max_iter` iterations do not get it there.

    Attributes
    ----------
    scores_, objective_, n_iter_
        The solver's z, shaped like Y; its objective; and the iterations taken (1 for "cut").
    transduction_ : array of shape (n_frames, n_aus)
        The provided labels, and z > 0 elsewhere.
    directions_ : array of shape (n_features, n_aus)
        `X @ directions_` are the projections. An AU on the shared graph has a column of zeros.
    """

    takes_missing_labels = True  # so `compare` gives it the labels with their gaps

    def __init__(
        self,
        beta: float = 1.0,
        gamma: float = 0.01,
        n_neighbors: int = 20,
        n_class_neighbors: int = 4,
        features: str = "lda",
        solver: str = "cg",
        tol: float = TOL,
        max_iter: int = MAX_ITER,
    ) -> None:
        self.beta = beta
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.n_class_neighbors = n_class_neighbors
        self.features = features
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        """Label every frame of X, by minimising Eq. 9.

        Parameters
        ----------
        X : array or DataFrame of shape (n_frames, n_features)
            The coded frames and the frames to label, together.
        Y : array or DataFrame of shape (n_frames, n_aus)
            1 for present, 0 for absent and NaN for not coded.

        Returns
        -------
        MLML
            This model, with the completed labels in `transduction_`.
        """
        self._check_settings()
        features, labels = _check_features(X), check_labels(Y)
        check_same_rows(X=features, Y=labels)
        frames = FrameSet(features, self.n_neighbors)
        directions, problem, solution = self._solve(frames, labels)
        self.scores_, self.objective_, self.n_iter_ = solution
        self.transduction_ = np.where(np.isnan(labels), self.scores_ > 0, labels == 1).astype(int)
        self.directions_, self.classes_ = directions, np.arange(labels.shape[1])
        remember_columns(self, X, features.shape[1])
        self._au_names = column_names(Y)
        self._rows, self._projections = frames.rows, problem.projections
        self._points = None if problem.projected.all() else features[frames.rows]
        return self

    def scores_by_mask(self, X: ArrayLike, masks: Iterable[ArrayLike]) -> FloatArray:
        """The `scores_` that `fit` would give for each of several Y, with one shared graph.

        Parameters
        ----------
        X : array or DataFrame of shape (n_frames, n_features)
            The coded frames and the frames to label, together.
        masks : arrays of shape (n_frames, n_aus)
            Each is a Y for `fit`.

        Returns
        -------
        array of shape (n_masks, n_frames, n_aus)
        """
        self._check_settings()
        frames, scores = FrameSet(_check_features(X), self.n_neighbors), []
        for labels in map(check_labels, masks):
            check_same_rows(X=frames.features, Y=labels)
            *_, solution = self._solve(frames, labels)
            scores.append(solution.scores)
        return np.array(scores)

    @one_blas_thread()
    def _solve(self, frames: FrameSet, labels: Labels) -> tuple[FloatArray, Problem, Solution]:
        if self.features == "lda":
            directions, optimism = fit_lda(frames.features, labels, frames.sorted_rows(labels))
        else:
            directions, optimism = np.zeros((frames.features.shape[1], labels.shape[1])), None
        problem = build_problem(
            frames, labels, directions, self.beta, self.gamma, self.n_class_neighbors, optimism
        )
        return directions, problem, solve(problem, self.solver, self.tol, self.max_iter)

    @one_blas_thread()
    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Scores in [−1, 1] for new frames: the mean z of their fitted neighbours in each graph.

        A frame's scores do not depend on the other new frames.

        Parameters
        ----------
        X : array or DataFrame of shape (n_frames, n_features)
            New frames, with the columns that `fit` saw.

        Returns
        -------
        array of shape (n_frames, n_aus)
            Above 0 where an AU is taken to be present.
        """
        check_is_fitted(self)
        features = _check_features(X)
        check_columns(self, X, features.shape[1], "X")
        projected = self.directions_.any(axis=0)
        z = self.scores_[self._rows]
        scores = np.empty((len(features), z.shape[1]))
        if self._points is not None:
            shared = z[:, ~projected]
            scores[:, ~projected] = interpolate(self._points, shared, features, self.n_neighbors)
        projections = features @ self.directions_
        for au in np.flatnonzero(projected):
            points, queries = self._projections[[au]].T, projections[:, [au]]
            scores[:, [au]] = interpolate(points, z[:, [au]], queries, self.n_neighbors)
        return scores

    def predict(self, X: ArrayLike) -> IntArray:
        """Label frames that `fit` did not see.

        Parameters
        ----------
        X : array or DataFrame of shape (n_frames, n_features)
            New frames, with the columns that `fit` saw.

        Returns
        -------
        array of shape (n_frames, n_aus)
            1 where `decision_function` is above 0, and 0 elsewhere.
        """
        return (self.decision_function(X) > 0).astype(int)

    def score(self, X: ArrayLike, Y: ArrayLike) -> float:
        """How well `predict` agrees with the true labels.

        Parameters
        ----------
        X : array or DataFrame of shape (n_frames, n_features)
            New frames, with the columns that `fit` saw.
        Y : array or DataFrame of shape (n_frames, n_aus)
            Their labels, with the AUs in the order that `fit` saw, and NaN for not coded.

        Returns
        -------
        float
            F1 (Eq. 11) over the coded cells of Y, averaged over the AUs.
        """
        predicted = self.predict(X)
        found, fitted = column_names(Y), self._au_names
        if found and fitted and found != fitted and set(found) & set(fitted):
            raise InputError(
                f"Y has the columns {found}, and the model was fitted on {fitted}. They must match."
            )
        return mean_metric("f1", check_labels(Y), predicted)

    def _check_settings(self) -> None:
        check_number("beta", self.beta, 0)
        check_number("gamma", self.gamma, 0)
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        check_number("n_class_neighbors", self.n_class_neighbors, 0, whole=True)
        check_choice("features", self.features, ("lda", "shared"))
        check_choice("solver", self.solver, ("cg", "cut"))
        check_number("tol", self.tol, 0)
        check_number("max_iter", self.max_iter, 1, whole=True)


def _check_features(X: ArrayLike) -> FloatArray:
    features = np.ascontiguousarray(check_features(X), dtype=float)
    largest = max(features.max(), -features.min())
    if largest > LARGEST:
        raise InputError(f"X holds a value of size {largest:g}. Scale it to below {LARGEST:g}.")
    return features
