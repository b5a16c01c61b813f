"""One regularised linear discriminant per AU, fitted on its provided labels (§3.3).

With two classes, the shrunk discriminant Σ⁻¹(μ₊ − μ₋) points the same way as a ridge regression
of the centred label. That regression can be solved among the frames, when they are fewer than the
features.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.jit import kernel, thread_map

THREADED_VALUES = 200_000


class Discriminants(NamedTuple):
    """The LDAs of some AUs."""

    directions: FloatArray
    """Features by AUs: takes a frame to its projections x^k."""
    optimism: FloatArray
    """Per AU: how far to move a coded frame back along the projection, per unit of its W_Y."""


def lda_directions(features: FloatArray, labels: Labels) -> FloatArray:
    """The matrix that takes a frame to its projections, x^k of Eq. 3.

    Parameters
    ----------
    features : array of shape (n_frames, n_features)
        The frames, in any units.
    labels : array of shape (n_frames, n_aus)
        1 for present, 0 for absent and NaN for not coded.

    Returns
    -------
    array of shape (n_features, n_aus)
        The directions of `fit_lda`.
    """
    return fit_lda(features, labels).directions


@one_blas_thread()
def fit_lda(features: FloatArray, labels: Labels, rows: IntArray | None = None) -> Discriminants:
    """Fit every AU's LDA, which selects the features x^k of Eq. 3.

    Only frames with a provided label count, also for the standardisation inside.

    Parameters
    ----------
    features : array of shape (n_frames, n_features)
        The frames, in any units.
    labels : array of shape (n_frames, n_aus)
        1 for present, 0 for absent and NaN for not coded.
    rows : array of shape (n_frames,), optional
        The order in which to sum the frames, which decides only the rounding.

    Returns
    -------
    directions : array of shape (n_features, n_aus)
        `features @ directions` are the projections. An AU that lacks one of its two classes gets
        a column of zeros.
    optimism : array of shape (n_aus,)
        For `build_problem`: how far to move a coded frame back, per unit of its W_Y. It is 0
        unless the AU has fewer coded frames than features.
    """
    features, labels = np.ascontiguousarray(features, dtype=float), np.asarray(labels, dtype=float)
    if rows is None:
        rows = np.arange(len(features))
    present, coded = (labels == 1).T.take(rows, axis=1), (labels >= 0).T.take(rows, axis=1)
    result = Discriminants(np.zeros((features.shape[1], len(coded))), np.zeros(len(coded)))
    if not coded.any():
        return result
    scale = _inverse_spread(features, rows[coded.any(axis=0)])
    n_varying = int(np.count_nonzero(scale))

    def fit_au(au: int) -> None:
        own = coded[au].nonzero()[0]
        is_present = present[au][own]
        if 0 < np.count_nonzero(is_present) < len(own):
            standard = _standardised(features, rows[own], scale)
            direction, result.optimism[au] = discriminant(standard, is_present, n_varying)
            result.directions[:, au] = direction * scale

    thread_map(fit_au, range(len(coded)), worth_it=features.size > THREADED_VALUES)
    return result


def discriminant(
    standard: FloatArray, present: BoolArray, n_varying: int
) -> tuple[FloatArray, float]:
    """One AU's direction and optimism, from its coded frames, standardised and centred.

    With fewer frames than features, a coded frame owes much of its place to its own label, which
    opens a gap to the uncoded frames of its class that no edge crosses. The optimism takes back
    two thirds of that, reckoned by the mean leverage: enough to close the gap, where all of it
    would mix the classes.
    """
    n, n_present = len(present), int(np.count_nonzero(present))
    contrast = (present - n_present / n) / (n_present * (n - n_present) / n) ** 0.5
    difference = contrast @ standard  # along μ₊ − μ₋
    wide = n < n_varying
    gram = standard @ standard.T if wide else standard.T @ standard

    # The scatter within the classes is the total less one term, that between their means.
    total, between, image = gram.trace(), difference @ difference, standard @ difference
    trace = total - between
    squares = np.vdot(gram, gram) - 2 * (image @ image) + between**2
    if trace <= 1e-6 * total:
        return difference, 0.0
    share = shrinkage(trace, squares, n - 2, n_varying)
    weight = (1 - share) / share * n_varying / trace  # one over the ridge's penalty

    system = weight * gram
    system.flat[:: len(system) + 1] += 1
    if not wide:
        return dposv(system.T, difference, lower=True, overwrite_a=True)[1], 0.0
    mixture = dposv(system.T, contrast, lower=True, overwrite_a=True)[1]
    optimism = -2 / 3 * contrast.min() * trace**2 / (n * (weight * squares + trace))
    return mixture @ standard, optimism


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
