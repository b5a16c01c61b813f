"""The graph over frames and the graph over AUs, as ordinary matrices (§3.3 and §3.4)."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import KDTree, NearestNeighbors

from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.blas import one_blas_thread

SCALE_NEIGHBOR = 7
"""ε in Eq. 3 is the distance to this neighbour (Zelnik-Manor and Perona 2004)."""
TREE_FEATURES = 10
"""With more features than this, a search tree is slower than comparing all pairs."""
FEW_PAIRS = 250_000
"""Up to here, the threads of scikit-learn's search cost more than they save."""


def instance_graph(features: FloatArray, n_neighbors: int = 20) -> sparse.csr_array:
    """W_X of Eq. 3: exp(−‖x_i − x_j‖² / (ε_i ε_j)) between each frame and its nearest others.

    Parameters
    ----------
    features : array of shape (n_frames, n_features)
        The frames, or one AU's projections of them as a single column.
    n_neighbors : int, default 20
        How many others each frame chooses. An edge stays if either end chose it.

    Returns
    -------
    sparse array of shape (n_frames, n_frames)
        The symmetric weights, with zeros on the diagonal.
    """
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


@one_blas_thread()
def class_graph(labels: Labels, n_neighbors: int = 4) -> FloatArray:
    """W_C of Eq. 6: the cosine between the present labels of each AU and its most similar others.

    Parameters
    ----------
    labels : array of shape (n_frames, n_aus)
        1 for present, 0 for absent and NaN for not coded.
    n_neighbors : int, default 4
        How many others each AU chooses, the earlier column in a tie. An edge stays if either end
        chose it.

    Returns
    -------
    array of shape (n_aus, n_aus)
        The symmetric weights, with zeros on the diagonal.
    """
    present = (np.asarray(labels) == 1).astype(np.float32)
    together = (present.T @ present).astype(float)
    counts = np.maximum(together.diagonal(), 1)
    cosine = np.sqrt(together**2 / (counts[:, None] * counts))  # equal ratios round alike
    np.fill_diagonal(cosine, 0)
    chosen = np.argsort(-cosine, axis=1, kind="stable").argsort(axis=1) < n_neighbors
    return np.where(chosen | chosen.T, cosine, 0.0)


def laplacian(weights: Any) -> Any:
    """The normalised Laplacian I − D^(−1/2) W D^(−1/2): L_X of Eq. 4, or L_C of Eq. 7.

    Parameters
    ----------
    weights : dense or sparse array of shape (n_nodes, n_nodes)
        W, from `instance_graph` or `class_graph`.

    Returns
    -------
    array of shape (n_nodes, n_nodes)
        Dense or sparse like W. A node without edges has a zero row.
    """
    degrees = weights.sum(axis=1)
    joined = (degrees > 0).astype(float)
    scale = joined / np.sqrt(np.where(joined, degrees, 1))
    if not sparse.issparse(weights):
        return np.diag(joined) - scale[:, None] * weights * scale
    root = sparse.diags_array(scale, format="csr")
    return sparse.diags_array(joined, format="csr") - root @ weights @ root


def interpolate(
    points: FloatArray, z: FloatArray, queries: FloatArray, n_neighbors: int
) -> FloatArray:
    """The mean z of each query's nearest points, weighted as in Eq. 3 with the query's own ε."""
    distances, others = nearest(points, queries, min(n_neighbors, len(points)))
    scale = np.maximum(distances[:, :SCALE_NEIGHBOR].max(axis=1), scale_floor(points))
    weights = np.exp(-np.square(distances / scale[:, None]))
    weights /= weights.sum(axis=1, keepdims=True)
    return (_by_rows(weights, others, len(points)) @ z).clip(-1, 1)


def scale_floor(points: FloatArray, axis: int | None = None) -> FloatArray:
    """The least ε, for points that coincide: as small as the points' own rounding."""
    return np.finfo(float).eps * np.abs(points).max(axis=axis) + 1e-150


@one_blas_thread()
def nearest(points: FloatArray, queries: FloatArray, k: int) -> tuple[FloatArray, IntArray]:
    """The distances and rows of each query's k nearest points, the nearest first.

    scikit-learn compares all pairs as ‖x‖² − 2xy + ‖y‖², which rounds badly far from the centre,
    and breaks ties by the number of threads. So wherever rounding could swap the last neighbour
    with the next, its exact tree decides, and all the distances are measured afresh.
    """
    n_points, n_features = points.shape
    if n_features <= TREE_FEATURES or k == n_points:
        return KDTree(points).query(queries, k)
    centre = np.median(points, axis=0)
    rough, rows = _roughly_nearest(points - centre, queries - centre, k + 1)
    extent = np.linalg.norm(queries - centre, axis=1) + rough[:, k]
    rounding = 8 * n_features * np.finfo(float).eps * extent**2
    unsure = rough[:, k] ** 2 - rough[:, k - 1] ** 2 <= rounding
    rows = rows[:, :k]
    if unsure.any():
        rows[unsure] = KDTree(points).query(queries[unsure], k, return_distance=False)
    distances = np.column_stack([np.linalg.norm(points[each] - queries, axis=1) for each in rows.T])
    order = np.lexsort((rows, distances))
    return np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1)


def _roughly_nearest(
    points: FloatArray, queries: FloatArray, k: int
) -> tuple[FloatArray, IntArray]:
    if len(points) * len(queries) > FEW_PAIRS:
        return NearestNeighbors(n_neighbors=k, algorithm="brute").fit(points).kneighbors(queries)
    distances = euclidean_distances(queries, points)
    rows = distances.argsort(axis=1)[:, :k]
    return np.take_along_axis(distances, rows, 1), rows


def _by_rows(values: FloatArray, columns: IntArray, n_columns: int) -> sparse.csr_array:
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), n_columns))
