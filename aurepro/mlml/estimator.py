"""MLML as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from aurepro.evaluation.metrics import mean_metric
from aurepro.mlml.graphs import interpolate
from aurepro.mlml.lda import fit_lda
from aurepro.mlml.problem import FrameSet, build_problem
from aurepro.mlml.solvers import MAX_ITER, TOL, solve
from aurepro.runtime.arrays import (
    FloatArray,
    IntArray,
    check_choice,
    check_columns,
    check_features,
    check_labels,
    check_number,
    check_same_rows,
    remember_columns,
)
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError
from aurepro.runtime.jit import thread_map

LARGEST = 1e100
"""Beyond this, squared distances could overflow."""


class MLML(BaseEstimator):
    """Multi-label learning with missing labels (Li et al. 2016).

    The provided labels spread over a graph of similar frames and a graph of AUs that occur
    together. `fit` is transductive: give it the frames to label too, with NaN for their labels.

    Parameters
    ----------
    beta, gamma
        The weights of smoothness over frames and over AUs (Eq. 9).
    n_neighbors, n_class_neighbors
        How many others each frame, and each AU, is joined to.
    features
        "lda" gives each AU its own graph, on a projection fitted to its provided labels; an AU
        that lacks one of its classes falls back to "shared": one graph on X as given.
    solver
        "cg" solves the relaxation on [−1, 1], and "cut" the binary problem, exactly.
    tol, max_iter
        "cg" stops once its objective is within `tol` of the optimum, relative, and
        warns if `max_iter` iterations do not get it there.

    Attributes
    ----------
    scores_, objective_, n_iter_
        The solver's z, shaped like Y; its objective; and the iterations taken (1 for "cut").
    transduction_
        The provided labels, and z > 0 elsewhere.
    directions_
        `X @ directions_` are the projections. An AU on the shared graph has a column of zeros.
    """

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
        """Label every frame of X. Y is 1 for present, 0 for absent and NaN for not coded."""
        self._check_settings()
        features, labels = _check_features(X), check_labels(Y)
        check_same_rows(X=features, Y=labels)
        frames = FrameSet(features, self.n_neighbors)
        with one_blas_thread():
            if self.features == "lda":
                directions, optimism = fit_lda(features, labels, frames.sorted_rows(labels))
            else:
                directions, optimism = np.zeros((features.shape[1], labels.shape[1])), None
            problem = build_problem(
                frames, labels, directions, self.beta, self.gamma, self.n_class_neighbors, optimism
            )
            solution = solve(problem, self.solver, self.tol, self.max_iter)
        self.scores_, self.objective_, self.n_iter_ = solution
        self.transduction_ = ((labels == 1) | ((labels != 0) & (self.scores_ > 0))).astype(int)
        self.directions_, self.classes_ = directions, np.arange(labels.shape[1])
        remember_columns(self, X, features.shape[1])
        self._rows, self._projections = frames.rows, problem.projections
        self._points = None if problem.projected.all() else features[frames.rows]
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Scores in [−1, 1] for new frames: the mean z of their fitted neighbours in each graph.

        A frame's scores do not depend on the other new frames.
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

        def score_au(au: int) -> None:
            own = slice(au, au + 1)
            points, queries = self._projections[own].T, projections[:, own]
            scores[:, own] = interpolate(points, z[:, own], queries, self.n_neighbors)

        thread_map(score_au, np.flatnonzero(projected).tolist(), worth_it=len(features) > 1000)
        return scores

    def predict(self, X: ArrayLike) -> IntArray:
        """1 where a new frame's score is above 0, and 0 elsewhere."""
        return (self.decision_function(X) > 0).astype(int)

    def score(self, X: ArrayLike, Y: ArrayLike) -> float:
        """F1 over the coded cells of Y, averaged over the AUs."""
        return mean_metric("f1", check_labels(Y), self.predict(X))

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
    if (largest := max(features.max(), -features.min())) > LARGEST:
        raise InputError(f"X holds a value of size {largest:g}. Scale it to below {LARGEST:g}.")
    return features
