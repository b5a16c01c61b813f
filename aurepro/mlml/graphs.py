"""The graph over frames and the graph over AUs, as ordinary matrices (§3.3 and §3.4)."""

from typing import Any

import numpy as np
from scipy import sparse

from aurepro.mlml.neighbors import nearest
from aurepro.runtime.arrays import FloatArray, IntArray, Labels

SCALE_NEIGHBOR = 7
"""ε in Eq. 3 is the distance to this neighbour (Zelnik-Manor and Perona 2004)."""


def scale_floor(points: FloatArray, axis: int | None = None) -> FloatArray:
    """The least ε, for points that coincide: as small as the points' own rounding."""
    return np.finfo(float).eps * np.abs(points).max(axis=axis) + 1e-150


def instance_graph(features: FloatArray, n_neighbors: int = 20) -> sparse.csr_array:
    """W_X of Eq. 3 between each frame and its nearest others; an edge stays if either chose it."""
    features = np.asarray(features, dtype=float)
    n = len(features)
    if n == 1:
        return sparse.csr_array((1, 1))
    distances, others = nearest(features, features, min(max(n_neighbors, SCALE_NEIGHBOR) + 1, n))
    scale = np.maximum(distances[:, min(SCALE_NEIGHBOR, n - 1)], scale_floor(features))
    # Among frames that coincide, a frame need not come first in its own list.
    others = np.where(others == np.arange(n)[:, None], others[:, :1], others)
    distances, others = distances[:, 1 : n_neighbors + 1], others[:, 1 : n_neighbors + 1]
    weights = np.exp(-(distances / scale[:, None]) * (distances / scale[others]))
    chosen = _by_rows(weights, others, n)
    return chosen.maximum(chosen.T)


def interpolate(
    points: FloatArray, z: FloatArray, queries: FloatArray, n_neighbors: int
) -> FloatArray:
    """The mean z of each query's nearest points, weighted as in Eq. 3 with the query's own ε."""
    distances, others = nearest(points, queries, min(n_neighbors, len(points)))
    scale = np.maximum(distances[:, :SCALE_NEIGHBOR][:, -1:], scale_floor(points))
    weights = np.exp(-np.square(distances / scale))
    weights /= weights.sum(axis=1, keepdims=True)
    return (_by_rows(weights, others, len(points)) @ z).clip(-1, 1)


def _by_rows(values: FloatArray, columns: IntArray, n_columns: int) -> sparse.csr_array:
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), n_columns))


def class_graph(labels: Labels, n_neighbors: int = 4) -> FloatArray:
    """W_C of Eq. 6 between each AU and its most similar others; an edge stays if either chose it.

    Of AUs that are equally similar, the earlier column is chosen.
    """
    present = (np.asarray(labels) == 1).astype(np.float32)
    together = (present.T @ present).astype(float)
    counts = np.maximum(together.diagonal(), 1)
    cosine = np.sqrt(together**2 / (counts[:, None] * counts))  # equal ratios round alike
    np.fill_diagonal(cosine, 0)
    chosen = np.argsort(-cosine, axis=1, kind="stable").argsort(axis=1) < n_neighbors
    return cosine * (chosen | chosen.T)


def laplacian(weights: Any) -> Any:
    """I − D^(−1/2) W D^(−1/2) of Eq. 4, dense or sparse like W; a lone node has a zero row."""
    degrees = weights.sum(axis=1)
    joined = (degrees > 0).astype(float)
    scale = joined / np.sqrt(np.where(joined, degrees, 1))
    if not sparse.issparse(weights):
        return np.diag(joined) - scale[:, None] * weights * scale
    scaled = sparse.csr_array(weights, copy=True)
    scaled.data *= np.repeat(scale, np.diff(scaled.indptr))
    scaled.data *= scale[scaled.indices]
    return sparse.diags_array(joined, format="csr") - scaled
