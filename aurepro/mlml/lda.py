"""One regularised linear discriminant per AU, fitted on its provided labels (§3.3).

With two classes, the shrunk discriminant Σ⁻¹(μ₊ − μ₋) points the same way as a ridge regression
of the centred label. That needs only the frames' total scatter, which AUs coded on the same
frames share, and which can be taken among the frames when they are fewer than the features.
"""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.jit import kernel, thread_map

THREADED_VALUES = 200_000


class Discriminants(NamedTuple):
    """The LDAs of some AUs."""

    directions: FloatArray
    """Features by AUs: takes a frame to its projections x^k."""
    optimism: FloatArray
    """Per AU: how far to move a coded frame back along the projection, per unit of its W_Y."""


def lda_directions(features: FloatArray, labels: Labels) -> FloatArray:
    """The matrix, features by AUs, that takes a frame to its projections x^k."""
    return fit_lda(features, labels).directions


def fit_lda(features: FloatArray, labels: Labels, rows: IntArray | None = None) -> Discriminants:
    """Fit every AU's LDA; `rows` is the order in which to sum the frames.

    Only frames with a provided label count, also for the standardisation inside, so the features'
    units do not matter. An AU that lacks one of its two classes gets a direction of zeros.
    """
    features = np.ascontiguousarray(features, dtype=float)
    rows = np.arange(len(features)) if rows is None else rows
    rows, signs = _coded(np.ascontiguousarray(labels, dtype=float), rows)
    result = Discriminants(np.zeros((features.shape[1], len(signs))), np.zeros(len(signs)))
    if len(rows) < 2:
        return result
    groups = defaultdict(list)
    for au in np.flatnonzero(signs.max(axis=1) - signs.min(axis=1) == 2):
        groups[(signs[au] != 0).tobytes()].append(au)
    scale = _inverse_spread(features, rows)
    n_varying = int(np.count_nonzero(scale))
    if len(rows) < n_varying:
        standard = _standardised(features, rows, scale)
        fit = partial(_from_products, standard, standard @ standard.T, n_varying)
    else:
        fit = partial(_from_features, features, rows, scale, n_varying)
    large = len(groups) > 1 and len(rows) * len(scale) > THREADED_VALUES
    found = thread_map(fit, [signs[aus] for aus in groups.values()], worth_it=large)
    for aus, (directions, optimism) in zip(groups.values(), found):
        result.directions[:, aus], result.optimism[aus] = (directions * scale).T, optimism
    return result


def shrinkage(trace: float, squares: float, n_free: int, n_features: int) -> float:
    """How far to move the covariance within the classes toward a sphere, from 0 to 1.

    The oracle approximating shrinkage of Chen et al. (2010), from the sums of the eigenvalues
    and of their squares; but no less than a spherical prior worth one frame per feature. With
    less, each class's coded frames pile up on one point of the projection, and the uncoded
    frames find no coded neighbours.
    """
    unevenness = (n_free + 1) * (squares - trace**2 / n_features)
    if unevenness <= squares + trace**2:
        return 1.0
    return max((squares + trace**2) / unevenness, n_features / (n_features + n_free))


def _from_features(
    features: FloatArray, rows: IntArray, scale: FloatArray, n_varying: int, signs: IntArray
) -> tuple[FloatArray, FloatArray]:
    """The directions and optimism of AUs that are coded on the same frames."""
    coded, contrasts = _contrasts(signs)
    standard = _standardised(features, rows[coded], scale)
    if len(coded) < n_varying:
        mixtures, optimism = _ridge(standard @ standard.T, contrasts, len(coded), n_varying)
        return mixtures @ standard, optimism
    return _ridge(standard.T @ standard, contrasts @ standard, len(coded), n_varying)


def _from_products(
    standard: FloatArray, products: FloatArray, n_varying: int, signs: IntArray
) -> tuple[FloatArray, FloatArray]:
    """The same, from inner products of the frames that are computed once for all AUs."""
    coded, contrasts = _contrasts(signs)
    own = products[coded][:, coded]
    own -= own.mean(axis=0)
    own -= own.mean(axis=1, keepdims=True)
    mixtures = np.zeros(signs.shape)
    mixtures[:, coded], optimism = _ridge(own, contrasts, len(coded), n_varying)
    return mixtures @ standard, optimism


def _ridge(
    gram: FloatArray, targets: FloatArray, n: int, n_varying: int
) -> tuple[FloatArray, FloatArray]:
    """Regress each AU, with the penalty that its shrinkage amounts to.

    With fewer frames than features, the system is among the frames. A coded frame then owes much
    of its place to its own label, which opens a gap to the uncoded frames of its class that no
    edge crosses. The optimism takes back two thirds of that, reckoned by the mean leverage: enough
    to close the gap, where all of it would mix the classes.
    """
    wide = n < n_varying
    total, total_squares = gram.trace(), np.vdot(gram, gram)
    solutions, optimism = targets.copy(), np.zeros(len(targets))
    for au, target in enumerate(targets):
        # The scatter within the classes is the total less one term, that between their means.
        image = gram @ target
        lower = image if wide else target
        between, cross = lower @ target, lower @ image
        trace, squares = total - between, total_squares - 2 * cross + between**2
        if trace <= 1e-6 * total:
            continue
        share = shrinkage(trace, squares, n - 2, n_varying)
        weight = (1 - share) / share * n_varying / trace
        system = gram * weight
        system.flat[:: len(system) + 1] += 1
        solutions[au] = dposv(system.T, target, lower=True, overwrite_a=True)[1]
        if wide:
            optimism[au] = -2 / 3 * target.min() * trace**2 / (n * (weight * squares + trace))
    return solutions, optimism


@kernel()
def _coded(labels: Labels, rows: IntArray) -> tuple[IntArray, IntArray]:
    """The rows that have a label, and their labels as the paper writes them: −1, 0 or +1."""
    kept = np.empty(len(rows), np.int64)
    signs = np.empty((labels.shape[1], len(rows)), np.int8)
    n = 0
    for row in rows:
        any_label = False
        for au in range(labels.shape[1]):
            signs[au, n] = int(labels[row, au] == 1) - int(labels[row, au] == 0)
            any_label |= signs[au, n] != 0
        kept[n] = row
        n += int(any_label)
    return kept[:n], signs[:, :n]


@kernel()
def _contrasts(signs: IntArray) -> tuple[IntArray, FloatArray]:
    """Where these AUs are coded, and their labels there, centred and of unit length."""
    coded = signs[0].nonzero()[0]
    contrasts = np.empty((len(signs), len(coded)))
    for au in range(len(signs)):
        mean = signs[au].sum() / len(coded)
        length = np.sqrt(len(coded) * (1 - mean * mean))
        for i in range(len(coded)):
            contrasts[au, i] = (signs[au, coded[i]] - mean) / length
    return coded, contrasts


@kernel(fast=True)
def _inverse_spread(features: FloatArray, rows: IntArray) -> FloatArray:
    """One over each feature's standard deviation in the rows, and 0 for a constant feature."""
    sums, squares = np.zeros(features.shape[1]), np.zeros(features.shape[1])
    origin = features[rows[0]]  # measured from here, a constant is exactly 0
    for row in rows:
        for j in range(len(sums)):
            value = features[row, j] - origin[j]
            sums[j] += value
            squares[j] += value * value
    for j in range(len(sums)):
        variance = squares[j] / len(rows) - (sums[j] / len(rows)) ** 2
        squares[j] = 1 / np.sqrt(variance) if variance > 0 else 0.0
    return squares


@kernel()
def _standardised(features: FloatArray, rows: IntArray, scale: FloatArray) -> FloatArray:
    """The rows, scaled, less their mean."""
    standard, mean = np.empty((len(rows), len(scale))), np.zeros(len(scale))
    origin = features[rows[0]]
    for i in range(len(rows)):
        for j in range(len(scale)):
            standard[i, j] = (features[rows[i], j] - origin[j]) * scale[j]
            mean[j] += standard[i, j] * (1 / len(rows))
    for i in range(len(rows)):
        for j in range(len(scale)):
            standard[i, j] -= mean[j]
    return standard
