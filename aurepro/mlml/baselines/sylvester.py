"""SMSE2 and MLML-exact: least squares with two smoothness terms, a Sylvester equation."""

from abc import abstractmethod

import numpy as np

from aurepro.mlml import instance_graph, laplacian
from aurepro.mlml.baselines.base import Baseline, refuse_large
from aurepro.runtime.arrays import FloatArray, Labels, check_number
from aurepro.runtime.blas import one_blas_thread

Spectrum = tuple[FloatArray, FloatArray]
"""A Laplacian's eigenvalues, and its eigenvectors as columns."""


class _Sylvester(Baseline):
    """Solves (I + μ L_X) Z + ν Z L_C = T, which is diagonal in the Laplacians' eigenvectors."""

    mu: float
    nu: float

    @staticmethod
    @abstractmethod
    def targets(labels: Labels) -> FloatArray:
        """T, the numbers that the scores are fitted to."""

    @staticmethod
    @one_blas_thread()
    def prepare(X: FloatArray) -> Spectrum:
        """Decompose the graph that `MLML(features="shared")` uses.

        Parameters
        ----------
        X : array of shape (n_frames, n_features)
            All the frames, coded or not.

        Returns
        -------
        tuple of two arrays
            The eigenvalues of L_X, and its eigenvectors as columns.
        """
        refuse_large(X)
        return np.linalg.eigh(laplacian(instance_graph(X)).toarray())

    @one_blas_thread()
    def solve(self, prepared: Spectrum, labels: Labels) -> tuple[FloatArray, float]:
        """Solve the Sylvester equation for Z.

        Parameters
        ----------
        prepared : tuple of two arrays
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
        check_number("mu", self.mu, 0)
        check_number("nu", self.nu, 0)
        targets = self.targets(labels)
        frame_values, frame_vectors = prepared
        au_values, au_vectors = np.linalg.eigh(_class_laplacian(targets))
        rotated = frame_vectors.T @ targets @ au_vectors
        rotated /= 1 + self.mu * frame_values[:, None] + self.nu * au_values
        scores = frame_vectors @ rotated @ au_vectors.T
        # At the optimum of a quadratic, its quadratic part is half its linear part.
        return scores, float(np.vdot(targets, targets - scores))


def _class_laplacian(targets: FloatArray) -> FloatArray:
    lengths = np.linalg.norm(targets, axis=0)
    directions = targets / np.where(lengths > 0, lengths, 1)
    weights = np.exp(-10 * (1 - directions.T @ directions))
    np.fill_diagonal(weights, 0)
    return laplacian(weights)


class SMSE2(_Sylvester):
    """Semi-supervised multi-label learning by solving a Sylvester equation (Chen et al. 2008).

        min  ‖Z − T‖² + μ tr(Zᵀ L_X Z) + ν tr(Z L_C Zᵀ)

    T is 1 for a label given as present and 0 otherwise, so missing counts as absent. L_X is the
    normalised Laplacian of the shared instance graph, and L_C that of the class weights
    exp(−10 (1 − cosine)) between the columns of T.

    Parameters
    ----------
    mu, nu : float, default 1 and 0.01
        μ and ν, the weights of smoothness over frames and over AUs.
    threshold : float, default 0.15
        A label that was not coded is present where its score is above this.
    """

    def __init__(self, mu: float = 1.0, nu: float = 0.01, threshold: float = 0.15) -> None:
        self.mu = mu
        self.nu = nu
        self.threshold = threshold

    @staticmethod
    def targets(labels: Labels) -> FloatArray:
        """T: 1 for present, and 0 for absent or not coded.

        Parameters
        ----------
        labels : array of shape (n_frames, n_aus)
            1 for present, 0 for absent and NaN for not coded.

        Returns
        -------
        array of shape (n_frames, n_aus)
        """
        return (labels == 1).astype(float)


class MLMLExact(_Sylvester):
    """The exact solution of multi-label learning with missing labels (Wu et al. 2014).

        min  ‖Z − T‖² + μ tr(Zᵀ L_X Z) + ν tr(Z L_C Zᵀ)

    T is +1 for present, −1 for absent and 0 for missing, and the zeros are fitted too. The
    Laplacians are those of `SMSE2`.

    Parameters
    ----------
    mu, nu : float, default 1 and 0.01
        μ and ν, the weights of smoothness over frames and over AUs.
    threshold : float, default 0
        A label that was not coded is present where its score is above this.
    """

    def __init__(self, mu: float = 1.0, nu: float = 0.01, threshold: float = 0.0) -> None:
        self.mu = mu
        self.nu = nu
        self.threshold = threshold

    @staticmethod
    def targets(labels: Labels) -> FloatArray:
        """T: +1 for present, −1 for absent and 0 for not coded.

        Parameters
        ----------
        labels : array of shape (n_frames, n_aus)
            1 for present, 0 for absent and NaN for not coded.

        Returns
        -------
        array of shape (n_frames, n_aus)
        """
        return np.nan_to_num(2 * labels - 1)
