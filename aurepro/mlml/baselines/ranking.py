"""MLR-GL: kernel label ranking, with a group lasso over the ranking errors."""

import numpy as np
from sklearn.metrics import euclidean_distances

from aurepro.mlml.baselines.base import Baseline, refuse_large, warn_stopped_short
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels, check_number
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.jit import kernel


class MLRGL(Baseline):
    """Multi-label ranking with group lasso (Bucak, Jin and Jain 2011).

        min  ½ Σ_c ‖f_c‖² + C Σ_i Σ_(l unassigned) √(Σ_(k assigned) e_ikl²),
        where e_ikl = max(0, 1 − f_k(x_i) + f_l(x_i))

    Each AU has a function f_c in the space of the kernel exp(−‖x − x'‖² / (`width` · the mean
    squared distance)). A label is assigned if it is given as present: missing counts as absent.
    The dual is solved a frame at a time.

    Parameters
    ----------
    C : float, default 1
        The weight of the ranking errors.
    width : float, default 1
        The kernel's width, in mean squared distances.
    threshold : float, default 0
        A label that was not coded is present where its score is above this.
    tol : float, default 1e-3
        The solver stops when the duality gap is this share of the objective.
    max_iter : int, default 5,000
        The solver warns if this many iterations do not get it there.
    """

    def __init__(
        self,
        C: float = 1.0,
        width: float = 1.0,
        threshold: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = 5_000,
    ) -> None:
        self.C = C
        self.width = width
        self.threshold = threshold
        self.tol = tol
        self.max_iter = max_iter

    @staticmethod
    @one_blas_thread()
    def prepare(X: FloatArray) -> FloatArray:
        """Measure the distances between the frames.

        Parameters
        ----------
        X : array of shape (n_frames, n_features)
            All the frames, coded or not.

        Returns
        -------
        array of shape (n_frames, n_frames)
            The squared distances, as multiples of their mean.
        """
        refuse_large(X)
        distances = euclidean_distances(X - X.mean(axis=0, dtype=float), squared=True)
        if distances.any():
            distances /= distances.mean()
        return distances

    @one_blas_thread()
    def solve(self, prepared: FloatArray, labels: Labels) -> tuple[FloatArray, float]:
        """Learn each AU's function f_c, and evaluate it on all frames.

        Parameters
        ----------
        prepared : array of shape (n_frames, n_frames)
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
        for name in ("C", "width", "tol"):
            check_number(name, getattr(self, name), 1e-12)
        check_number("max_iter", self.max_iter, 1, whole=True)
        # A frame with no assigned label has no pair to rank.
        ranked = np.flatnonzero((labels == 1).any(axis=1))
        similarity = np.exp(prepared[:, ranked] / -self.width)
        coefficients, objective = self._solve_dual(similarity[ranked], labels[ranked] == 1)
        return similarity @ coefficients, objective

    def _solve_dual(self, gram: FloatArray, assigned: BoolArray) -> tuple[FloatArray, float]:
        """The coefficients of each f_c on the frames, and the primal objective."""
        n_frames, n_aus = assigned.shape
        aus, counts = np.argsort(~assigned, axis=1, kind="stable"), assigned.sum(axis=1)
        duals = np.zeros((n_frames, n_aus, counts.max(initial=0)))
        coefficients, scores = np.zeros((n_frames, n_aus)), np.zeros((n_aus, n_frames))
        # Coordinate ascent is much slower in a fixed order. The optimum does not depend on it.
        rng = np.random.default_rng(0)
        for _ in range(self.max_iter):
            order = rng.permutation(n_frames)
            _sweep(gram, aus, counts, float(self.C), order, duals, coefficients, scores)
            norm = np.vdot(coefficients.T, scores)
            objective = norm / 2 + self.C * _ranking_loss(scores, aus, counts)
            gap = objective - (duals.sum() - norm / 2)
            if gap <= self.tol * objective:
                break
        else:
            reached = gap / objective
            warn_stopped_short("MLR-GL", "relative duality gap", reached, self.tol, self.max_iter)
        return coefficients, float(objective)


@kernel(fast=True)
def _sweep(
    gram: FloatArray,
    aus: IntArray,
    counts: IntArray,
    C: float,
    order: IntArray,
    duals: FloatArray,
    coefficients: FloatArray,
    scores: FloatArray,
) -> None:
    """One pass of block coordinate ascent over the frames, in place.

    `aus[i]` lists frame i's `counts[i]` assigned AUs first. Each unassigned AU has one dual per
    assigned AU; together they are non-negative and at most C long.
    """
    n_aus, n_frames = scores.shape
    proposed, change = np.empty(n_aus), np.empty(n_aus)
    for i in order:
        n_assigned = counts[i]
        step = 1 / (n_assigned + 1)  # the block's Hessian is I + 11ᵀ, as the kernel's diagonal is 1
        change[:] = 0
        for low in aus[i, n_assigned:]:
            length = 0.0
            for k in range(n_assigned):
                high = aus[i, k]
                margin = scores[high, i] + change[high] - scores[low, i]
                proposed[k] = max(duals[i, low, k] + step * (1 - margin), 0.0)
                length += proposed[k] ** 2
            shrink = C / np.sqrt(length) if length > C * C else 1.0
            for k in range(n_assigned):
                moved = shrink * proposed[k] - duals[i, low, k]
                duals[i, low, k] = shrink * proposed[k]
                change[aus[i, k]] += moved
                change[low] -= moved
        for au in range(n_aus):
            moved = change[au]
            if moved != 0:
                coefficients[i, au] += moved
                for j in range(n_frames):
                    scores[au, j] += moved * gram[i, j]


@kernel(fast=True)
def _ranking_loss(scores: FloatArray, aus: IntArray, counts: IntArray) -> float:
    loss = 0.0
    for i in range(len(aus)):
        for low in aus[i, counts[i] :]:
            squares = 0.0
            for k in range(counts[i]):
                squares += max(1 - scores[aus[i, k], i] + scores[low, i], 0.0) ** 2
            loss += np.sqrt(squares)
    return loss
