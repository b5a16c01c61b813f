"""Eq. 10, the relaxation on the box [−1, 1], by projected conjugate gradients (§3.6.2).

Clipping after a step spoils the line search, and can stall. So the projection comes first: a
trial step along the conjugate direction is projected into the box, and the line search runs
from z to that point. Every iterate is then feasible and no worse than the last, for one product
with L.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from operator import methodcaller

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from aurepro.mlml.problem import Problem, instance_laplacian, map_batches
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.jit import kernel, thread_map

THREADED_CELLS = 150_000
"""From here on a product with L takes longer than starting threads; a light pass, from 4 times."""
OVERSHOOT = 1.5
"""The trial step over the last best step: the line search can only shorten it."""
BLOCK = 1024


class DescentRows:
    """The rows of some AUs in the solver's arrays, and the three passes of an iteration."""

    def __init__(self, problem: Problem, z: FloatArray, moves: FloatArray, aus: slice) -> None:
        self.z, self.move, self.all_moves = z[aus], moves[aus], moves
        self.w, self.beta, self.coupling = problem.weights[aus], problem.beta, problem.coupling[aus]
        self.laplacian = None
        if self.w.any() or self.coupling.any():  # otherwise z stays 0 on any graph
            self.laplacian = instance_laplacian(problem, aus, np.float32)
        self.force = self.w.copy()  # minus the gradient: w − 2Lz
        self.product = np.zeros_like(self.force)  # L times the move

    def aim(self, trial: float, momentum: float) -> None:
        _aim(self.z, self.force, self.move, trial, momentum)

    def measure(self) -> tuple[float, float]:
        if self.laplacian is not None:
            self.laplacian.multiply(self.move, self.product)
        terms = self.beta, self.coupling, self.all_moves
        return _measure(*terms, self.move, self.force, self.product)

    def advance(self, share: float, trial: float, least: float) -> tuple[float, float, float]:
        return _advance(self.z, self.force, self.move, self.product, self.w, share, trial, least)


def descend(problem: Problem, tol: float, max_iter: int) -> Iterator[tuple[FloatArray, float]]:
    """Minimise Eq. 10 from z = 0. Yields z, which changes in place, and its objective."""
    z, moves = np.zeros(problem.weights.shape), np.zeros(problem.weights.shape)
    batches = map_batches(problem, partial(DescentRows, problem, z, moves))
    large, very_large = z.size > THREADED_CELLS, z.size > 4 * THREADED_CELLS
    discount = min(int(np.count_nonzero(problem.weights)) / 10, 20) * min(problem.beta, 1)
    # A Laplacian's eigenvalues are at most 2, so a gradient step this short is taken whole.
    safe = 0.25 / max(problem.beta + float(problem.coupling.max()), 1e-12)
    trial, momentum, objectives, converged = 4 * safe, 0.0, [0.0], False
    yield z, 0.0
    for _ in range(max_iter):
        thread_map(methodcaller("aim", trial, momentum), batches, worth_it=very_large)
        slopes, curvatures = zip(*thread_map(DescentRows.measure, batches, worth_it=large))
        slope, curvature = sum(slopes), sum(curvatures)
        if slope <= 0:
            best = 0.0
        elif curvature > 0:
            best = slope / (2 * curvature)
        else:
            best = 1.0
        trial = min(max(OVERSHOOT * min(best, 2) * trial, safe), 1e9 * safe)
        least = -1e-3 * objectives[-1] / len(z)
        advance = methodcaller("advance", min(best, 1.0), trial, least)
        parts, gaps, overlaps = zip(*thread_map(advance, batches, worth_it=very_large))
        objectives.append(sum(parts))
        yield z, objectives[-1]
        if converged:
            return
        converged = _error(objectives, max(gaps), max(discount, 1)) <= tol
        if converged:
            trial, momentum = safe, 0.0  # one plain step lands what was closing in on a bound
        elif best > 0 and curvature > 0:
            # Hestenes and Stiefel's coefficient, which makes the next move conjugate to this one.
            momentum = max(-sum(overlaps) / curvature, 0.0)
        else:
            momentum = 0.0
    if not converged:
        warnings.warn(
            f"CG stopped after {max_iter} iterations, short of its tolerance of {tol:g}: the "
            f"objective may be {max(gaps):.2g} above the optimum, relative. Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=6,  # the caller of `MLML.fit`
        )


def _error(objectives: list[float], gap: float, discount: float) -> float:
    """How far the objective is above the optimum, relative.

    The duality gap bounds it. With many labels and a β that is not small, that bound is hundreds
    of times too high. So it is discounted, as far as the last quarter of the iterations agrees.
    """
    fall = objectives[(len(objectives) - 1) * 3 // 4] - objectives[-1]
    return min(gap, max(gap / discount, 3 * fall / max(-objectives[-1], 1e-300)))


@kernel(fast=True)
def _aim(z: FloatArray, force: FloatArray, move: FloatArray, trial: float, momentum: float) -> None:
    """The move from z to the trial step's projection."""
    for au in range(z.shape[0]):
        for i in range(z.shape[1]):
            target = z[au, i] + trial * (force[au, i] + momentum * move[au, i])
            move[au, i] = min(max(target, -1.0), 1.0) - z[au, i]


@kernel(fast=True)
def _measure(
    beta: float,
    coupling: FloatArray,
    all_moves: FloatArray,
    move: FloatArray,
    force: FloatArray,
    product: FloatArray,
) -> tuple[float, float]:
    """Turn L_X times the move into Eq. 9's L times it. Returns the slope and curvature along it."""
    slope = curvature = 0.0
    for au in range(len(move)):
        for start in range(0, move.shape[1], BLOCK):
            block = range(np.uint64(start), np.uint64(min(start + BLOCK, move.shape[1])))
            for i in block:
                product[au, i] *= beta
            for other in range(len(all_moves)):
                weight = coupling[au, other]
                if weight != 0:
                    for i in block:
                        product[au, i] += weight * all_moves[other, i]
            for i in block:
                slope += force[au, i] * move[au, i]
                curvature += product[au, i] * move[au, i]
    return slope, curvature


@kernel(fast=True)
def _advance(
    z: FloatArray,
    force: FloatArray,
    move: FloatArray,
    product: FloatArray,
    w: FloatArray,
    share: float,
    trial: float,
    least: float,
) -> tuple[float, float, float]:
    """Take a share of the move.

    Returns these AUs' part of the objective; the largest duality gap, relative to its own AU's
    part (or to `least`), so that well coded AUs cannot hide one with few labels; and the
    projected force's overlap with `product`.
    """
    objective = worst = overlap = 0.0
    for au in range(z.shape[0]):
        part = gap = 0.0
        for i in range(z.shape[1]):
            x = min(max(z[au, i] + share * move[au, i], -1.0), 1.0)
            f = force[au, i] - 2 * share * product[au, i]
            z[au, i], force[au, i] = x, f
            part -= x * (f + w[au, i]) / 2
            gap += abs(f) - f * x
            overlap += (min(max(x + trial * f, -1.0), 1.0) - x) * product[au, i]
        objective += part
        worst = max(worst, gap / max(abs(part), least, 1e-100))
    return objective, worst, overlap / trial
