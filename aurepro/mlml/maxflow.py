"""An exact minimum s-t cut, by the algorithm of Boykov and Kolmogorov (2004).

Search trees grow from the source and from the sink. Where they touch, flow is sent along the
path; the nodes that this cuts off look for new parents. It ends when the source's cannot grow.
"""

from typing import NamedTuple

import numpy as np

from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.jit import kernel

SOURCE, FREE, SINK = 1, 0, -1
TERMINAL, ORPHAN = -1, -2
"""The parents that are no node."""
OVERRELAXATION = 1.7


class FlowGraph(NamedTuple):
    """Sending flow changes a graph in place, and the cost of every cut by the same amount.

    Edge e is two arcs, 2e and 2e + 1, so `arc ^ 1` is the way back along an arc.
    """

    excess: FloatArray
    """Each node's capacity from the source, or if negative, to the sink."""
    tails: IntArray
    """The node that each arc leaves."""
    residual: FloatArray
    """The capacity that each arc has left."""


class Forest(NamedTuple):
    """The search trees, with an entry per node."""

    side: IntArray
    parent: IntArray
    via: IntArray
    """The arc between a node and its parent, in the direction of the flow."""
    depth: IntArray
    checked: IntArray
    """The augmentation after which `depth` was last known to be right."""


def source_side(graph: FlowGraph, adjacency: tuple[IntArray, IntArray], sweeps: int) -> BoolArray:
    """Send a maximum flow, and return the smallest source side of a minimum cut.

    `adjacency` is the graph's `arcs_by_node`. `sweeps` of levelling come first, and change only
    how long it takes.
    """
    _level(*graph, sweeps)
    n = len(graph.excess)
    side = np.sign(graph.excess).astype(np.int8)
    parent, depth = np.full(n, TERMINAL, np.int32), np.zeros(n, np.int32)
    forest = Forest(side, parent, np.empty(n, np.int64), depth, np.zeros(n, np.int64))
    _search(*graph, *adjacency, forest)
    return side == SOURCE


def restrict(graph: FlowGraph, kept: BoolArray, on_source: BoolArray) -> FlowGraph:
    """The graph of the kept nodes. The others merge into the source, or else into the sink.

    The given graph is used up.
    """
    n_arcs = _merge(*graph, kept, on_source)
    numbers = kept.cumsum(dtype=np.int32) - 1
    tails, residual = numbers[graph.tails[:n_arcs]], graph.residual[:n_arcs].copy()
    return FlowGraph(graph.excess[kept], tails, residual)


@kernel()
def _merge(
    excess: FloatArray, tails: IntArray, residual: FloatArray, kept: BoolArray, on_source: BoolArray
) -> int:
    """Move the arcs among kept nodes to the front, and the others into the excess."""
    n_arcs = 0
    for arc in range(0, len(tails), 2):
        v, u, forward, backward = tails[arc], tails[arc + 1], residual[arc], residual[arc + 1]
        if kept[v] and kept[u]:
            tails[n_arcs], tails[n_arcs + 1] = v, u
            residual[n_arcs], residual[n_arcs + 1] = forward, backward
            n_arcs += 2
        elif kept[v]:
            excess[v] += backward if on_source[u] else -forward
        elif kept[u]:
            excess[u] += forward if on_source[v] else -backward
    return n_arcs


@kernel()
def _level(excess: FloatArray, tails: IntArray, residual: FloatArray, sweeps: int) -> None:
    """Let excess run along every edge from more to less, a few times over.

    Any flow is a valid start. This one cancels most excess against its opposite, and leaves the
    search a fraction of its paths.
    """
    for _ in range(sweeps):
        for edge in range(len(tails) // 2):
            forward, backward = np.uint64(2 * edge), np.uint64(2 * edge + 1)
            v, u = np.uint32(tails[forward]), np.uint32(tails[backward])
            flow = OVERRELAXATION / 2 * (excess[v] - excess[u])
            flow = min(max(flow, -residual[backward]), residual[forward])
            residual[forward] -= flow
            residual[backward] += flow
            excess[v] -= flow
            excess[u] += flow


@kernel()
def arcs_by_node(graph: FlowGraph) -> tuple[IntArray, IntArray]:
    """A counting sort, after which `arcs[starts[v] : starts[v + 1]]` leave node v."""
    tails, n_nodes = graph.tails, len(graph.excess)
    starts, arcs = np.zeros(n_nodes + 1, np.uint32), np.empty(len(tails), np.int32)
    for v in tails:
        starts[np.uint32(v)] += 1
    for v in range(n_nodes):
        starts[v + 1] += starts[v]
    for arc in range(len(tails) - 1, -1, -1):
        v = np.uint32(tails[arc])
        starts[v] -= 1
        arcs[starts[v]] = arc
    return starts, arcs


@kernel()
def _search(
    excess: FloatArray,
    tails: IntArray,
    residual: FloatArray,
    starts: IntArray,
    arcs: IntArray,
    forest: Forest,
) -> None:
    """Only the source's roots start active: its tree alone must be complete at the end."""
    side, parent, via, depth, checked = forest
    n = len(excess)
    queue, waiting, orphans = np.empty(n, np.int64), np.zeros(n, np.bool_), np.empty(n, np.int64)
    first = last = time = 0

    def activate(v: int, last: int) -> int:
        if waiting[v]:
            return last
        queue[last % n], waiting[v] = v, True
        return last + 1

    for v in range(n):
        if side[v] == SOURCE:
            last = activate(v, last)
    while first < last:
        v, bridge = queue[first % n], -1
        if side[v] != FREE:
            for k in range(starts[v], starts[v + 1]):
                u, arc = tails[arcs[k] ^ 1], arcs[k] if side[v] == SOURCE else arcs[k] ^ 1
                if side[u] != side[v] and residual[arc] > 0:
                    if side[u] != FREE:
                        bridge = arc
                        break
                    side[u], parent[u], via[u] = side[v], v, arc
                    depth[u], checked[u] = depth[v] + 1, checked[v]
                    last = activate(u, last)
        if bridge < 0:
            waiting[v], first = False, first + 1
            continue
        time += 1
        n_orphans = _augment(excess, residual, forest, v, np.int64(u), bridge, orphans)
        while n_orphans:
            n_orphans -= 1
            v = orphans[n_orphans]
            leaving = arcs[starts[v] : starts[v + 1]]
            if _adopt(tails, residual, forest, v, leaving, time):
                continue
            for out in leaving:  # v leaves its tree, which may grow back into it later
                u, arc = tails[out ^ 1], out ^ 1 if side[v] == SOURCE else out
                if side[u] == side[v] and residual[arc] > 0:
                    last = activate(u, last)
                if side[u] == side[v] and parent[u] == v:
                    parent[u], orphans[n_orphans] = ORPHAN, u
                    n_orphans += 1
            side[v] = FREE


@kernel()
def _augment(
    excess: FloatArray,
    residual: FloatArray,
    forest: Forest,
    v: int,
    u: int,
    bridge: int,
    orphans: IntArray,
) -> int:
    """Fill the path through the bridge between v and u. Lists the orphans, and counts them."""
    side, parent, via, _, _ = forest
    flow, n_orphans = residual[bridge], 0
    for node in (v, u):
        while parent[node] != TERMINAL:
            flow, node = min(flow, residual[via[node]]), parent[node]
        flow = min(flow, abs(excess[node]))
    residual[bridge] -= flow
    residual[bridge ^ 1] += flow
    for node in (v, u):
        while node != TERMINAL:
            above = parent[node]
            if above == TERMINAL:
                excess[node] -= side[node] * flow
                left = excess[node]
            else:
                residual[via[node]] -= flow
                residual[via[node] ^ 1] += flow
                left = residual[via[node]]
            if left == 0:
                parent[node], orphans[n_orphans] = ORPHAN, node
                n_orphans += 1
            node = above
    return n_orphans


@kernel()
def _adopt(
    tails: IntArray, residual: FloatArray, forest: Forest, v: int, leaving: IntArray, time: int
) -> bool:
    """Give the orphan v the neighbour nearest to its terminal as a parent, if one leads there."""
    side, parent, via, depth, checked = forest
    best, least = ORPHAN, len(side)
    for out in leaving:
        u, arc = tails[out ^ 1], out ^ 1 if side[v] == SOURCE else out
        if side[u] != side[v] or residual[arc] <= 0:
            continue
        steps, top = 0, u
        while checked[top] != time and parent[top] >= 0:
            steps, top = steps + 1, parent[top]
        if parent[top] == ORPHAN:
            continue
        steps += depth[top]
        if steps < least:
            best, least, via[v] = u, steps, arc
        while u != top:  # spares the next orphans this walk
            depth[u], checked[u] = steps, time
            steps, u = steps - 1, parent[u]
    if best != ORPHAN:
        parent[v], depth[v], checked[v] = best, least + 1, time
    return best != ORPHAN
