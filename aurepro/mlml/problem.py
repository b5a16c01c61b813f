"""From features and labels to the terms of Eq. 9: min −wᵀz + zᵀ(βL_X + γL_C)z."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from aurepro.mlml.graphs import class_graph, instance_graph, laplacian
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels
from aurepro.runtime.jit import kernel, thread_map

T = TypeVar("T")

BATCH_CELLS = 16_000
"""Small problems are handled whole, and large ones an AU at a time, on all cores."""
CHUNK_ROWS = 2048


class FrameSet:
    """The distinct frames of a feature matrix, in an order that only their values decide.

    Frames with equal features are one node, which carries all their labels. Otherwise a still
    stretch of video would fill its own neighbour lists and be cut off from every coded frame.
    Since ties and sums follow the nodes' order, no result depends on the order of the rows.
    """

    def __init__(self, features: FloatArray, n_neighbors: int = 20) -> None:
        self.features = np.ascontiguousarray(features, dtype=float)
        self.n_neighbors = n_neighbors
        keys = _hash(self.features)
        order = keys.argsort()
        keys = keys[order]
        new = np.concatenate(([True], keys[1:] != keys[:-1]))
        self.rows = order[new]  # a row for each node
        self.nodes = np.empty_like(order)  # the node of each row
        self.nodes[order] = new.cumsum() - 1

    @cached_property
    def shared_laplacian(self) -> sparse.csr_array:
        """L_X over the nodes, from all features."""
        return laplacian(instance_graph(self.features[self.rows], self.n_neighbors))

    def project(self, directions: FloatArray) -> FloatArray:
        """The nodes' projections, a row per AU."""
        projections = np.empty((directions.shape[1], len(self.rows)))

        def fill(start: int) -> None:
            chunk = slice(start, start + CHUNK_ROWS)
            projections[:, chunk] = directions.T @ self.features[self.rows[chunk]].T

        starts = range(0, len(self.rows), CHUNK_ROWS)
        thread_map(fill, starts, worth_it=len(starts) > 4)
        return projections

    def sorted_rows(self, labels: Labels) -> IntArray:
        """All the rows, by node, and those of one node by their labels."""
        if len(self.rows) == len(self.nodes):
            return self.rows
        return np.lexsort((_hash(np.nan_to_num(labels, nan=-1)), self.nodes))

    def by_row(self, z: FloatArray) -> FloatArray:
        """From AUs by nodes back to the caller's rows by AUs."""
        return z.take(self.nodes, axis=1).T


class Problem(NamedTuple):
    """Eq. 9. Its matrices have a row per AU and a column per node, as in the paper."""

    frames: FrameSet
    weights: FloatArray
    projections: FloatArray
    projected: BoolArray
    """Which AUs have a graph of their own. The others use the shared one."""
    beta: float
    coupling: FloatArray
    """γL_C."""

    def map_batches(self, function: Callable[[slice], T]) -> list[T]:
        """Apply a function to runs of AUs with one kind of graph, the same for any thread count."""
        n_aus, n_nodes = self.weights.shape
        size, kinds = max(BATCH_CELLS // n_nodes, 1), self.projected.tolist()
        starts = [au for au in range(n_aus) if au % size == 0 or kinds[au] != kinds[au - 1]]
        batches = map(slice, starts, [*starts[1:], n_aus])
        return thread_map(function, batches, worth_it=n_aus > size)


def build_problem(
    frames: FrameSet,
    labels: Labels,
    directions: FloatArray | None = None,
    beta: float = 1.0,
    gamma: float = 0.01,
    n_class_neighbors: int = 4,
    optimism: FloatArray | None = None,
) -> Problem:
    """Eq. 9 with a graph per column of `directions`; the shared one for zeros, or for `None`.

    `optimism` comes from `fit_lda` on these same labels.
    """
    weights = label_weights(labels, frames.nodes).T
    if directions is None or not directions.any():
        projections, projected = weights[:, :0], np.zeros(len(weights), bool)
    else:
        projections, projected = frames.project(directions), np.abs(directions).max(axis=0) > 0
        if optimism is not None and optimism.any():
            # However often a frame is repeated, it moves as far as one label would move it.
            most = label_weights(labels).max(axis=0)[:, None]
            projections -= optimism[:, None] * weights.clip(-1, most)
    if weights[~projected].any():
        _ = frames.shared_laplacian  # now, or several threads would each build it
    coupling = gamma * laplacian(class_graph(labels, n_class_neighbors))
    return Problem(frames, weights, projections, projected, float(beta), coupling)


def label_weights(labels: Labels, nodes: IntArray | None = None) -> FloatArray:
    """Weigh each provided label so that an AU's rare positives count as much as its negatives.

    W_Y of Eq. 2, summed over the rows of each node. A label that was not coded weighs nothing.
    """
    nodes = np.arange(len(labels)) if nodes is None else nodes
    return _node_weights(np.ascontiguousarray(labels, dtype=float), nodes, nodes.max() + 1).T


@kernel()
def _node_weights(labels: Labels, nodes: IntArray, n_nodes: int) -> FloatArray:
    n, n_aus = labels.shape
    n_present, n_absent = np.zeros(n_aus), np.zeros(n_aus)
    for row in range(n):
        for au in range(n_aus):
            n_present[au] += labels[row, au] == 1
            n_absent[au] += labels[row, au] == 0
    weights = np.zeros((n_aus, n_nodes))
    for au in range(n_aus):
        both = n_present[au] > 0 and n_absent[au] > 0
        present, absent = (n_absent[au], n_present[au]) if both else (1.0, 1.0)
        # Whole numbers until the division, so that labels which balance give exactly 0.
        for row in range(n):
            label = labels[row, au]
            weights[au, nodes[row]] += present * (label == 1) - absent * (label == 0)
        for node in range(n_nodes):
            weights[au, node] /= absent
    return weights


def _hash(values: FloatArray) -> IntArray:
    with np.errstate(over="ignore"):  # it wraps on purpose, which NumPy reports with the JIT off
        return _row_hashes(np.ascontiguousarray(values, dtype=float).view(np.uint64))


@kernel()
def _row_hashes(bits: IntArray) -> IntArray:
    """64 bits for each row of floats, mixed as in SplitMix64. The two zeros count as equal."""
    hashes = np.empty(len(bits), np.uint64)
    for row in range(len(bits)):
        total = np.uint64(0)
        for j in range(bits.shape[1]):
            x = bits[row, j] if bits[row, j] << np.uint64(1) else np.uint64(0)
            x += np.uint64(j + 1) * np.uint64(0x9E3779B97F4A7C15)
            x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            total += x ^ (x >> np.uint64(31))
        hashes[row] = total
    return hashes
