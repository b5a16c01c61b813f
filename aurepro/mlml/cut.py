"""Eq. 9 solved exactly, as a minimum s-t cut (§3.6.1).

Present is the source side. An edge costs 4|L_ij| when its ends differ, and a node 2|w_i| when it
disagrees with w. The class graph is weak, so most cells can be settled an AU at a time: a cell
is present if it is so even with all other AUs absent, and absent if it is so even with all of
them present. Only the cells left open enter one network across the AUs.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from aurepro.mlml.band import band_edges, band_graphs, band_product
from aurepro.mlml.maxflow import source_side
from aurepro.mlml.network import Network, join, restrict
from aurepro.mlml.problem import Problem
from aurepro.runtime.arrays import FloatArray, IntArray

TIE = 1e-12
"""A lean toward absent, relative, so that rounding cannot decide a node tied to neither side."""


class Remainder(NamedTuple):
    """What is left of a batch of AUs: its open cells, as indices into z, and their network."""

    cells: IntArray
    network: Network
    roughness: float
    """zᵀL_X z, with the open cells absent."""


def minimum_cut(problem: Problem) -> tuple[FloatArray, float]:
    """The minimiser z with the fewest labels present, and its objective."""
    z = np.empty(problem.weights.shape)
    cells, networks, roughness = zip(*problem.map_batches(partial(_settle, problem, z)))
    objective = problem.beta * sum(roughness) + np.vdot(problem.coupling, z @ z.T)
    objective -= np.vdot(problem.weights, z)

    open_cells = np.concatenate(cells)
    pull, links, capacities = _class_edges(problem.coupling, z, open_cells)
    network = join(networks, links, capacities)
    del networks
    np.add(network.excess, pull, out=network.excess)
    z.ravel()[open_cells[source_side(network, sweeps=10)]] = 1
    # Excess that found no way to the sink is what the present side gains over all being absent.
    return z, objective - network.excess.clip(0).sum()


def _settle(problem: Problem, z: FloatArray, aus: slice) -> Remainder:
    """Write +1 to the cells of these AUs that are surely present, and −1 to all their others."""
    w, coupling = problem.weights[aus], problem.coupling[aus]
    n_aus, n = w.shape
    starts = n * np.arange(n_aus)[:, None]
    if own := problem.projected[aus.start]:
        bands = band_graphs(problem.projections[aus], problem.frames.n_neighbors, np.float64)
        cells, links = (bands.order + starts).ravel(), np.empty(0, np.int32)
        reach, capacities = band_edges(bands, 4 * problem.beta)
    else:
        upper = sparse.triu(problem.frames.shared_laplacian, 1)
        links = (np.column_stack(upper.coords).ravel() + starts).astype(np.int32).ravel()
        cells, reach = np.arange(w.size), np.zeros(w.size, np.int32)
        capacities = np.tile(np.repeat(-4 * problem.beta * upper.data, 2), n_aus)
    excess = 2 * w.ravel()[cells]
    excess -= TIE * (np.abs(excess) + problem.beta + problem.coupling.max())
    network = Network(excess, reach, links, capacities)

    most_pull = np.repeat(-4 * coupling.clip(max=0).sum(axis=1), n)
    excess -= most_pull
    surely = source_side(network, sweeps=5)
    excess += 2 * most_pull  # the flow so far stays valid
    undecided = source_side(network, sweeps=0) & ~surely
    excess -= most_pull

    settled, product = z[aus], np.empty(w.shape)
    settled.ravel()[cells] = np.where(surely, 1.0, -1.0)
    if own:
        band_product(*bands, settled, product)
    else:
        product[:] = (problem.frames.shared_laplacian @ settled.T).T
    remainder = restrict(network, undecided, surely)
    return Remainder(cells[undecided] + aus.start * n, remainder, float(np.vdot(settled, product)))


def _class_edges(
    coupling: FloatArray, z: FloatArray, cells: IntArray
) -> tuple[FloatArray, IntArray, FloatArray]:
    """The pull of settled cells on the open ones, and the links and capacities among those."""
    nodes = np.full(z.shape, -1, np.int32)
    nodes.ravel()[cells] = np.arange(len(cells))
    is_open, costs = nodes >= 0, -4 * coupling.clip(max=0)
    pull = (costs @ np.where(is_open, 0, z)).ravel()[cells]
    aus, others = np.triu(costs).nonzero()
    pairs, frames = (is_open[aus] & is_open[others]).nonzero()
    links = np.column_stack([nodes[aus[pairs], frames], nodes[others[pairs], frames]])
    return pull, links.ravel(), costs[aus, others][pairs].repeat(2)
