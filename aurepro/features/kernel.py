"""The Gaussian kernel, and Nyström's map from it to plain features (Williams and Seeger 2001)."""

import numpy as np
from scipy.linalg import solve_triangular

from aurepro.runtime.arrays import FloatArray


def similarity(points: FloatArray, centres: FloatArray, gamma: float) -> FloatArray:
    """The Gaussian kernel, exp(−gamma · squared distance), from each point to each centre."""
    exponent = points @ centres.T
    exponent -= np.einsum("ij,ij->i", points, points)[:, None] / 2
    exponent -= np.einsum("ij,ij->i", centres, centres) / 2
    exponent *= 2 * gamma
    return np.exp(exponent, out=exponent)


def nystroem(centres: FloatArray, gamma: float, jitter: float) -> FloatArray:
    """The matrix that takes similarities to the centres to features whose products are the kernel.

    Among the centres themselves the kernel is then exact, but for `jitter` on its diagonal, which
    keeps the matrix small where two centres are nearly the same.
    """
    exact, identity = centres.astype(float), np.eye(len(centres))
    root = np.linalg.cholesky(similarity(exact, exact, gamma) + jitter * identity)
    return solve_triangular(root, identity, lower=True).T.astype(centres.dtype)
