"""From features and labels to the terms of Eq. 9: min −wᵀz + zᵀ(βL_X + γL_C)z."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from aurepro.mlml.band import Bands, band_graphs
from aurepro.mlml.frameset import FrameSet
from aurepro.mlml.graphs import class_graph, laplacian
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels
from aurepro.runtime.jit import thread_map

T = TypeVar("T")

BATCH_CELLS = 16_000
"""Small problems are handled whole, and large ones an AU at a time, on all cores."""


class SharedGraphs(NamedTuple):
    """L_X of Eq. 5 for AUs that all have the same graph. It offers what `Bands` does."""

    laplacian: sparse.csr_array
    n_aus: int

    def multiply(self, x: FloatArray, out: FloatArray) -> None:
        """Write L_X x to `out`. Both have a row per AU."""
        out[:] = (self.laplacian @ x.T).T

    def edges(self) -> tuple[IntArray, IntArray, FloatArray]:
        """The cell of x at each place; and per edge, its two places and |L_X| once for each."""
        upper, n = sparse.triu(self.laplacian, 1), self.laplacian.shape[0]
        ends = np.column_stack(upper.coords).astype(np.int32).ravel()
        ends = np.concatenate([ends + au * n for au in range(self.n_aus)])
        return np.arange(self.n_aus * n), ends, np.tile(-upper.data.repeat(2), self.n_aus)


class Problem(NamedTuple):
    """Eq. 9, as `build_problem` gives it. As in the paper, a row is an AU and a column a frame.

    Attributes
    ----------
    frames : FrameSet
        The nodes that the columns stand for.
    weights : array of shape (n_aus, n_nodes)
        W_Y of Eq. 2.
    projections : array of shape (n_aus, n_nodes)
        x^k of Eq. 3. It has no columns if every AU uses the shared graph.
    projected : array of shape (n_aus,)
        Which AUs have a graph of their own. The others use the shared one.
    beta : float
        β, the weight of L_X.
    coupling : array of shape (n_aus, n_aus)
        γL_C of Eq. 7. Applied to every column, it is the Kronecker product of Eq. 8.
    """

    frames: FrameSet
    weights: FloatArray
    projections: FloatArray
    projected: BoolArray
    beta: float
    coupling: FloatArray


def instance_laplacian(problem: Problem, aus: slice, dtype: type) -> Bands | SharedGraphs:
    """L_X of Eq. 5, a block per AU, for one batch of `map_batches`."""
    if problem.projected[aus.start]:
        return band_graphs(problem.projections[aus], problem.frames.n_neighbors, dtype)
    return SharedGraphs(problem.frames.shared_laplacian, len(problem.weights[aus]))


def map_batches(problem: Problem, function: Callable[[slice], T]) -> list[T]:
    """Apply a function to runs of AUs with one kind of graph, the same for any thread count."""
    n_aus, n_nodes = problem.weights.shape
    size, kinds = max(BATCH_CELLS // n_nodes, 1), problem.projected.tolist()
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
    """Gather Eq. 9: label consistency (Eq. 1) and smoothness over frames and AUs (Eqs. 5 and 8).

    Parameters
    ----------
    frames : FrameSet
        All the frames, coded or not.
    labels : array of shape (n_frames, n_aus)
        1 for present, 0 for absent and NaN for not coded.
    directions : array of shape (n_features, n_aus), optional
        Each AU gets a graph on its own projection. An AU with a column of zeros gets the shared
        graph, and by default all do.
    beta, gamma : float, default 1 and 0.01
        The weights of smoothness over frames and over AUs.
    n_class_neighbors : int, default 4
        How many others each AU is joined to.
    optimism : array of shape (n_aus,), optional
        From `fit_lda` on these same labels.

    Returns
    -------
    Problem
        What `solve` and `cg_iterates` take.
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
    """W_Y of Eq. 2, by which an AU's rare positives count as much as its negatives in Eq. 1.

    Parameters
    ----------
    labels : array of shape (n_frames, n_aus)
        1 for present, 0 for absent and NaN for not coded.
    nodes : array of shape (n_frames,), optional
        `FrameSet.nodes`, to sum the weights over the rows of each node.

    Returns
    -------
    array of shape (n_frames, n_aus) or (n_nodes, n_aus)
        n₋/n₊ for present (1 if the AU is never absent), −1 for absent and 0 for not coded.
    """
    labels = np.asarray(labels)
    if nodes is None:
        nodes = np.arange(len(labels))
    weights = np.empty((labels.shape[1], nodes.max() + 1))
    for row, is_present, is_absent in zip(weights, (labels == 1).T, (labels == 0).T):
        present, absent = nodes[is_present], nodes[is_absent]
        n_present, n_absent = len(present), len(absent)
        if n_present == 0 or n_absent == 0:
            n_present = n_absent = 1
        # Whole numbers until the division, so that labels which balance give exactly 0.
        whole = n_absent * np.bincount(present, minlength=len(row))
        whole -= n_present * np.bincount(absent, minlength=len(row))
        np.divide(whole, n_present, out=row)
    return weights.T
