"""The nodes of the instance graphs: the distinct frames, in an order of their own."""

from functools import cached_property

import numpy as np
from scipy import sparse

from aurepro.mlml.graphs import instance_graph, laplacian
from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.jit import kernel, thread_map

CHUNK_ROWS = 2048


class FrameSet:
    """The distinct frames of a feature matrix, in an order that only their values decide.

    Frames with equal features are one node, which carries all their labels. Otherwise a still
    stretch of video would fill its own neighbour lists and be cut off from every coded frame.
    Since ties and sums follow the nodes' order, no result depends on the order of the rows.

    Parameters
    ----------
    features : array of shape (n_frames, n_features)
        All the frames, coded or not.
    n_neighbors : int, default 20
        How many others each node is joined to (Eq. 3).

    Attributes
    ----------
    rows : array of shape (n_nodes,)
        A row of `features` for each node.
    nodes : array of shape (n_frames,)
        The node of each row.
    """

    def __init__(self, features: FloatArray, n_neighbors: int = 20) -> None:
        self.features = np.ascontiguousarray(features, dtype=float)
        self.n_neighbors = n_neighbors
        keys = _hash(self.features)
        order = keys.argsort()
        keys = keys[order]
        new = np.concatenate(([True], keys[1:] != keys[:-1]))
        self.rows = order[new]
        self.nodes = np.empty_like(order)
        self.nodes[order] = new.cumsum() - 1

    @cached_property
    def shared_laplacian(self) -> sparse.csr_array:
        """L_X of Eq. 4 over the nodes, from all features. It is built once, on first use."""
        return laplacian(instance_graph(self.features[self.rows], self.n_neighbors))

    @one_blas_thread()
    def project(self, directions: FloatArray) -> FloatArray:
        """The nodes' projections, x^k of Eq. 3.

        Parameters
        ----------
        directions : array of shape (n_features, n_aus)
            From `lda_directions`.

        Returns
        -------
        array of shape (n_aus, n_nodes)
        """
        projections = np.empty((directions.shape[1], len(self.rows)))

        def fill(start: int) -> None:
            chunk = slice(start, start + CHUNK_ROWS)
            projections[:, chunk] = directions.T @ self.features[self.rows[chunk]].T

        starts = range(0, len(self.rows), CHUNK_ROWS)
        thread_map(fill, starts, worth_it=len(starts) > 4)
        return projections

    def sorted_rows(self, labels: Labels) -> IntArray:
        """An order in which to sum the frames, such that the caller's order does not matter.

        Parameters
        ----------
        labels : array of shape (n_frames, n_aus)
            They order the rows within a node.

        Returns
        -------
        array of shape (n_frames,)
            All the rows, by node.
        """
        if len(self.rows) == len(self.nodes):
            return self.rows
        return np.lexsort((_hash(np.nan_to_num(labels, nan=-1)), self.nodes))

    def by_row(self, z: FloatArray) -> FloatArray:
        """Give each of the caller's rows the values of its node.

        Parameters
        ----------
        z : array of shape (n_aus, n_nodes)
            Laid out as the paper's Z.

        Returns
        -------
        array of shape (n_frames, n_aus)
        """
        return z.take(self.nodes, axis=1).T


def _hash(values: FloatArray) -> IntArray:
    """A key per row. `np.unique` on the rows would double the memory of a fit."""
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
