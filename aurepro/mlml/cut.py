"""Eq. 9 solved exactly, as a minimum s-t cut (§3.6.1, Proposition 1).

Present is the source side. An edge costs 4|L_ij| when its ends differ, and a node 2|w_i| when it
disagrees with w. The class graph is weak, so most cells can be settled an AU at a time: a cell
is present if it is so even with all other AUs absent, and absent if it is so even with all of
them present. Only the cells left open enter one graph across the AUs.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from aurepro.mlml.maxflow import FlowGraph, arcs_by_node, restrict, source_side
from aurepro.mlml.problem import Problem, instance_laplacian, map_batches
from aurepro.runtime.arrays import FloatArray, IntArray

TIE = 1e-12
"""A lean toward absent, relative, so that rounding cannot decide a node tied to neither side."""


class Remainder(NamedTuple):
    """What is left of a batch of AUs: its open cells, as indices into z, and their graph."""

    cells: IntArray
    graph: FlowGraph
    roughness: float
    """zᵀL_X z, with the open cells absent."""


def minimum_cut(problem: Problem) -> tuple[FloatArray, float]:
    """The minimiser z of Eq. 9 with the fewest labels present, and its objective."""
    z = np.empty(problem.weights.shape)
    cells, graphs, roughness = map(list, zip(*map_batches(problem, partial(_settle, problem, z))))
    objective = problem.beta * sum(roughness) + np.vdot(problem.coupling, z @ z.T)
    objective -= np.vdot(problem.weights, z)

    open_cells = np.concatenate(cells)
    graph = _join(graphs, _class_edges(problem.coupling, z, open_cells))
    z.ravel()[open_cells[source_side(graph, arcs_by_node(graph), sweeps=10)]] = 1
    # Excess that found no way to the sink is what the present side gains over all being absent.
    return z, objective - graph.excess.clip(0).sum()


def _settle(problem: Problem, z: FloatArray, aus: slice) -> Remainder:
    """Write +1 to the cells of these AUs that are surely present, and −1 to all their others."""
    w, n = problem.weights[aus], z.shape[1]
    laplacian = instance_laplacian(problem, aus, np.float64)
    cells, tails, capacities = laplacian.edges()
    capacities *= 4 * problem.beta
    excess = 2 * w.ravel()[cells]
    excess -= TIE * (np.abs(excess) + problem.beta + problem.coupling.max())
    graph = FlowGraph(excess, tails, capacities)
    adjacency = arcs_by_node(graph)

    most_pull = np.repeat(-4 * problem.coupling[aus].clip(max=0).sum(axis=1), n)
    excess -= most_pull  # as if all other AUs were absent
    surely = source_side(graph, adjacency, sweeps=5)
    excess += 2 * most_pull  # as if all were present; the flow so far stays valid
    undecided = source_side(graph, adjacency, sweeps=0) & ~surely
    excess -= most_pull

    settled, product = z[aus], np.empty(w.shape)
    settled.ravel()[cells] = np.where(surely, 1.0, -1.0)
    laplacian.multiply(settled, product)
    remainder = restrict(graph, undecided, surely)
    return Remainder(cells[undecided] + aus.start * n, remainder, float(np.vdot(settled, product)))


def _class_edges(coupling: FloatArray, z: FloatArray, cells: IntArray) -> FlowGraph:
    """Eq. 8 among the open cells, with the pull of the settled ones as their excess."""
    nodes = np.full(z.shape, -1, np.int32)
    nodes.ravel()[cells] = np.arange(len(cells))
    is_open, costs = nodes >= 0, -4 * coupling.clip(max=0)
    pull = (costs @ np.where(is_open, 0, z)).ravel()[cells]
    aus, others = np.triu(costs).nonzero()
    pairs, frames = (is_open[aus] & is_open[others]).nonzero()
    tails = np.column_stack([nodes[aus[pairs], frames], nodes[others[pairs], frames]])
    return FlowGraph(pull, tails.ravel(), costs[aus, others][pairs].repeat(2))


def _join(graphs: list[FlowGraph], across: FlowGraph) -> FlowGraph:
    """Number the graphs' nodes one after another, and add a graph across them all.

    The list is emptied on the way, so that the arcs are never in memory twice.
    """
    excess = np.concatenate([graph.excess for graph in graphs]) + across.excess
    n_arcs = sum(len(graph.tails) for graph in graphs) + len(across.tails)
    tails, residual = np.empty(n_arcs, np.int32), np.empty(n_arcs)
    first_node = first_arc = 0
    while graphs:
        graph = graphs.pop(0)
        arcs = slice(first_arc, first_arc + len(graph.tails))
        tails[arcs], residual[arcs] = graph.tails + first_node, graph.residual
        first_node, first_arc = first_node + len(graph.excess), arcs.stop
    tails[first_arc:], residual[first_arc:] = across.tails, across.residual
    return FlowGraph(excess, tails, residual)
