"""Many linear SVMs on one feature matrix, solved together.

Model selection fits tens of thousands of small SVMs that differ only in their labels and costs.
Stepping them side by side turns nearly all the work into two matrix products per iteration.
"""

import warnings

import numpy as np

from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.jit import kernel

TOLERANCE = 0.05  # on the weights, relative; the objective is then within 0.25% of its minimum
MAX_ITERATIONS = 5000


@kernel(fast=True)
def _line_search(
    residual: FloatArray, change: FloatArray, pull: FloatArray, slope: float, curvature: float
) -> float:
    """The best step along a direction that moves each frame's decision value by `change`.

    `slope` and `curvature` are the regulariser's. The objective's derivative is piecewise linear
    and rising, so this is Newton's method, kept within a bracket.
    """
    step, low, high = 0.0, 0.0, np.inf
    for _ in range(30):
        t, force, stiffness = np.float32(step), np.float32(0), np.float32(0)
        for i in range(len(residual)):
            left = residual[i] - t * change[i]
            lever = abs(pull[i]) * change[i] * np.float32(left * pull[i] > 0)
            force += lever * left
            stiffness += lever * change[i]
        derivative = slope + curvature * step - force
        newton = float(step - derivative / (curvature + stiffness))
        if abs(newton - step) <= 0.1 * abs(newton):
            return newton
        low, high = (step, high) if derivative < 0 else (low, step)
        step = newton if low < newton < high else (low + min(high, step)) / 2
    return step


@kernel(fast=True)
def _advance(
    running: IntArray,
    directions: FloatArray,
    changes: FloatArray,
    pulls: FloatArray,
    weights: FloatArray,
    residuals: FloatArray,
) -> FloatArray:
    """Move each running SVM to the best point along its direction, in place.

    Overwrites `changes` with the force that each frame then exerts, and returns the total cost of
    the frames inside each margin.
    """
    inside = np.empty(len(running), np.float32)
    for row, svm in enumerate(running):
        direction, change = directions[row], changes[row]
        weight, residual, pull = weights[svm], residuals[svm], pulls[svm]
        slope, curvature = 0.0, 0.0
        for j in range(len(weight)):
            slope += weight[j] * direction[j]
            curvature += direction[j] * direction[j]
        step = np.float32(_line_search(residual, change, pull, slope, curvature))
        for j in range(len(weight)):
            weight[j] += step * direction[j]
        total = np.float32(0)
        for i in range(len(residual)):
            left = residual[i] - step * change[i]
            cost = abs(pull[i]) * np.float32(left * pull[i] > 0)
            residual[i], change[i] = left, cost * left
            total += cost
        inside[row] = total
    return inside


def fit_svms(features: FloatArray, signed_costs: FloatArray) -> FloatArray:
    """A row of weights for each row of `signed_costs`, which holds yᵢ·cᵢ for each frame i.

    Minimises ‖w‖²/2 + Σ cᵢ·max(0, 1 − yᵢ·w·xᵢ)², the objective of scikit-learn's `LinearSVC`, by
    Polak-Ribière conjugate gradients. On the features' principal axes the Hessian is nearly
    diagonal, and that diagonal is the preconditioner.
    """
    moments, axes = np.linalg.eigh(features.T @ features / len(features))
    rotated, moments = (features @ axes).astype(np.float32), np.abs(moments, dtype=np.float32)
    pulls = np.multiply(signed_costs, 2, dtype=np.float32, order="C")
    residuals, inside = np.sign(pulls), np.abs(pulls).sum(axis=1)
    weights = np.zeros((len(pulls), len(axes)), np.float32)
    running, forces = np.arange(len(pulls)), pulls
    directions, previous = np.zeros_like(weights), np.ones_like(weights)
    for _ in range(MAX_ITERATIONS):
        current = weights[running]
        gradients = current - forces @ rotated
        hessians = 1 + inside[:, None] * moments
        scaled = gradients / hessians
        turn = np.vecdot(scaled, gradients - previous) / np.vecdot(previous / hessians, previous)
        directions = np.maximum(turn, 0)[:, None] * directions - scaled
        # The objective is 1-strongly convex, so the gradient's length bounds the weights' error.
        allowed = TOLERANCE**2 * np.maximum(np.vecdot(current, current), 0.01)
        unsolved = np.vecdot(gradients, gradients) > allowed
        running, directions, previous = running[unsolved], directions[unsolved], gradients[unsolved]
        if not running.size:
            break
        forces = directions @ rotated.T
        inside = _advance(running, directions, forces, pulls, weights, residuals)
    else:
        warnings.warn(f"{running.size} SVMs stopped short of their tolerance.", stacklevel=2)
    return weights @ axes.T
