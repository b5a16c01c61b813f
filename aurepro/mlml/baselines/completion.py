"""MC-Pos: labels as the missing entries of a low-rank matrix that also holds the features."""

from collections.abc import Callable

import numpy as np

from aurepro.mlml.baselines.base import Baseline, refuse_large, warn_stopped_short
from aurepro.runtime.arrays import FloatArray, Labels, check_number
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError
from aurepro.runtime.jit import kernel

MAX_CELLS = 5_000_000
HISTORY = 5  # the iterates that Anderson acceleration mixes
RELAXATION = 1.5  # any value below 2 converges
NEWTON_STEPS = 100
NEWTON_TOL = 1e-4  # on a step; the error after it is about its square


class MCPos(Baseline):
    """Matrix completion for non-negative features (Cabral et al. 2011).

        min  μ ‖Z‖_* + mean (z − x)² / (z + x) + λ mean log(1 + exp(−y z))

    over Z = [labels; features; 1], with a column per frame, its feature rows non-negative and its
    last row fixed. The first mean is over all features x, the second over the given labels y = ±1.
    A feature with negative values is shifted to start at 0.

    The authors alternate gradient steps with singular-value shrinkage. Douglas-Rachford splitting
    reaches the same optimum in tens of steps, since the steepness of χ² near 0 does not limit
    it.

    Parameters
    ----------
    mu, lam : float, default 1e-4 and 0.1
        μ and λ, the weights of the nuclear norm and of the labels' loss.
    threshold : float, default 0
        A label that was not coded is present where its score is above this.
    tol : float, default 3e-3
        The solver stops when the subgradients of the two parts cancel to within `tol` · μ.
    max_iter : int, default 1,000
        The solver warns if this many iterations do not get it there.
    """

    def __init__(
        self,
        mu: float = 1e-4,
        lam: float = 0.1,
        threshold: float = 0.0,
        tol: float = 3e-3,
        max_iter: int = 1_000,
    ) -> None:
        self.mu = mu
        self.lam = lam
        self.threshold = threshold
        self.tol = tol
        self.max_iter = max_iter

    @staticmethod
    def prepare(X: FloatArray) -> FloatArray:
        """Shift each feature that has negative values to start at 0.

        Parameters
        ----------
        X : array of shape (n_frames, n_features)
            All the frames, coded or not.

        Returns
        -------
        array of shape (n_features, n_frames)
            The non-negative features.
        """
        refuse_large(X)
        if X.size > MAX_CELLS:
            raise InputError(
                f"X has {X.size:,} cells, and MC-Pos takes at most {MAX_CELLS:,} because its "
                "matrices are dense. Give fewer frames, or their principal components."
            )
        return np.ascontiguousarray((X - X.min(axis=0, initial=0)).T, dtype=float)

    @one_blas_thread()
    def solve(self, prepared: FloatArray, labels: Labels) -> tuple[FloatArray, float]:
        """Complete the matrix Z.

        Parameters
        ----------
        prepared : array of shape (n_features, n_frames)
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
        for name in ("mu", "lam", "tol"):
            check_number(name, getattr(self, name), 1e-12)
        check_number("max_iter", self.max_iter, 1, whole=True)
        features, signs = prepared, np.ascontiguousarray(np.nan_to_num(2 * labels.T - 1))
        n_aus, n_frames = signs.shape
        Z = np.vstack([signs, features, np.ones(n_frames)])
        # Any step converges; one near a typical singular value does so fastest.
        step = 0.6 * np.sqrt(n_frames * features.var(axis=1).mean().clip(min=1))
        label_step = step * self.lam / (self.mu * np.abs(signs).sum().clip(min=1))
        feature_step = step / (self.mu * features.size)

        def residual(point: FloatArray) -> FloatArray:
            _logistic_prox(point[:n_aus].ravel(), signs.ravel(), label_step, Z[:n_aus].ravel())
            _chi2_prox(point[n_aus:-1].ravel(), features.ravel(), feature_step, Z[n_aus:-1].ravel())
            return shrink_singular_values(2 * Z - point, step) - Z

        reached = _find_zero(residual, Z.copy(), self.tol * step, self.max_iter) / step
        if reached > self.tol:
            warn_stopped_short("MC-Pos", "residual", reached, self.tol, self.max_iter)
        return Z[:n_aus].T.copy(), self._objective(Z, features, signs)

    def _objective(self, Z: FloatArray, features: FloatArray, signs: FloatArray) -> float:
        squares = np.linalg.eigvalsh(Z @ Z.T if len(Z) < Z.shape[1] else Z.T @ Z)
        fitted = Z[len(signs) : -1]
        chi2 = (fitted - features) ** 2 / np.maximum(fitted + features, 1e-30)
        logistic = np.logaddexp(0, -(signs * Z[: len(signs)])[signs != 0])
        losses = chi2.mean() + self.lam * logistic.sum() / max(logistic.size, 1)
        return float(self.mu * np.sqrt(squares.clip(0)).sum() + losses)


def shrink_singular_values(matrix: FloatArray, amount: float) -> FloatArray:
    """The proximal map of the nuclear norm, from the Gram matrix of the shorter side."""
    if len(matrix) > matrix.shape[1]:
        return shrink_singular_values(matrix.T, amount).T
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    kept = squares > amount**2
    basis = vectors[:, kept]
    return (basis * (1 - amount / np.sqrt(squares[kept]))) @ (basis.T @ matrix)


def _find_zero(
    residual: Callable[[FloatArray], FloatArray], point: FloatArray, tol: float, max_iter: int
) -> float:
    """Follow `residual` with Anderson acceleration; return its norm at the last point tried."""
    targets, residuals = np.zeros((2, HISTORY, point.size))
    products = np.zeros((HISTORY, HISTORY))
    n_kept, last = 0, np.inf
    for _ in range(max_iter):
        move = residual(point).ravel()
        size = float(np.linalg.norm(move))
        if size <= tol:
            break
        if n_kept > 1 and size > last:  # a plain step never does worse: go back to it
            point, n_kept = targets[(n_kept - 1) % HISTORY].reshape(point.shape).copy(), 0
            continue
        slot, n_kept, last = n_kept % HISTORY, n_kept + 1, size
        targets[slot], residuals[slot] = point.ravel() + RELAXATION * move, move
        products[slot] = products[:, slot] = residuals @ move
        n = min(n_kept, HISTORY)
        mix = np.linalg.solve(products[:n, :n] + 1e-8 * size**2 * np.eye(n), np.ones(n))
        point = (mix / mix.sum() @ targets[:n]).reshape(point.shape)
    return size


@kernel(fast=True)
def _chi2_prox(point: FloatArray, features: FloatArray, step: float, z: FloatArray) -> None:
    """Move each z to the z ≥ 0 that minimises step · (z − x)² / (z + x) + ½ (z − point)².

    The derivative is concave and rising, so Newton's method converges from anywhere. Stepping all
    cells together lets the loop vectorise.
    """
    for _ in range(NEWTON_STEPS):
        n_moving = 0
        for i in range(len(z)):
            total = z[i] + features[i] + 1e-30
            inverse = 1 / total
            pull = 4 * step * (features[i] * inverse) ** 2
            moved = max(z[i] - (z[i] - point[i] + step - pull) / (1 + 2 * pull * inverse), 0.0)
            n_moving += abs(moved - z[i]) > NEWTON_TOL * total
            z[i] = moved
        if n_moving == 0:
            break


@kernel(fast=True)
def _logistic_prox(point: FloatArray, signs: FloatArray, step: float, z: FloatArray) -> None:
    """Set each z to the minimum of step · log(1 + exp(−y z)) + ½ (z − point)², where y is given."""
    for i in range(len(z)):
        if signs[i] == 0:
            z[i] = point[i]
            continue
        margin = 0.0  # from the derivative's inflection, Newton's method cannot overshoot
        for _ in range(NEWTON_STEPS):
            miss = 1 / (1 + np.exp(min(margin, 700.0)))
            move = (margin - signs[i] * point[i] - step * miss) / (1 + step * miss * (1 - miss))
            margin -= move
            if abs(move) < NEWTON_TOL:
                break
        z[i] = signs[i] * margin
