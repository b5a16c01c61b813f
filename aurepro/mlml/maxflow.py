"""An exact minimum s-t cut, by the algorithm of Boykov and Kolmogorov (2004).

Search trees grow from the source and from the sink. Where they touch, flow is sent along the
path; the nodes that this cuts off look for new parents. It ends when the source's cannot grow.
"""

from typing import NamedTuple

import numpy as np

from aurepro.mlml.network import Network
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.jit import kernel

SOURCE, FREE, SINK = 1, 0, -1
TERMINAL, ORPHAN = -1, -2
"""The parents that are no node."""
OVERRELAXATION = 1.7


class Adjacency(NamedTuple):
    """Where to find each node's arcs in a `Network`."""

    lowest: IntArray
    """The first node that reaches this one."""
    first_arc: IntArray
    first_link: IntArray
    link_arcs: IntArray
    links: IntArray


class Forest(NamedTuple):
    """The search trees, with an entry per node."""

    side: IntArray
    parent: IntArray
    via: IntArray
    """The arc between a node and its parent, in the direction of the flow."""
    depth: IntArray
    checked: IntArray
    """The augmentation after which `depth` was last known to be right."""


def source_side(network: Network, sweeps: int) -> BoolArray:
    """Send a maximum flow, and return the smallest source side of a minimum cut.

    `sweeps` of levelling come first. They change only how long it takes.
    """
    _level(*network, sweeps)
    n = len(network.excess)
    adjacency = Adjacency(*_adjacency(network.reach, network.links))
    side = (network.excess > 0).astype(np.int8) - (network.excess < 0)
    parent, depth = np.full(n, TERMINAL, np.int32), np.zeros(n, np.int32)
    forest = Forest(side, parent, np.empty(n, np.int64), depth, np.zeros(n, np.int64))
    _search(network.excess, network.residual, adjacency, forest)
    return side == SOURCE


@kernel()
def _level(
    excess: FloatArray, reach: IntArray, links: IntArray, residual: FloatArray, sweeps: int
) -> None:
    """Let excess run along every edge from more to less, a few times over.

    Any flow is a valid start. This one cancels most excess against its opposite, and leaves the
    search a fraction of its paths.
    """

    def pour(difference: float, arc: int) -> float:
        forward, backward = np.uint64(arc), np.uint64(arc + 1)
        flow = min(max(OVERRELAXATION / 2 * difference, -residual[backward]), residual[forward])
        residual[forward] -= flow
        residual[backward] += flow
        return flow

    for _ in range(sweeps):
        arc = 0
        for v in range(len(excess)):
            held = excess[v]
            for u in range(np.uint64(v + 1), np.uint64(v + 1 + reach[v])):
                flow = pour(held - excess[u], arc)
                held, excess[u], arc = held - flow, excess[u] + flow, arc + 2
            excess[v] = held
        for link in range(0, len(links), 2):
            tail, head = np.uint32(links[link]), np.uint32(links[link + 1])
            flow = pour(excess[tail] - excess[head], arc + link)
            excess[tail] -= flow
            excess[head] += flow


@kernel()
def _adjacency(reach: IntArray, links: IntArray) -> tuple[IntArray, ...]:
    n = len(reach)
    first_arc, first_link = np.zeros(n + 1, np.int64), np.zeros(n + 2, np.int64)
    lowest, link_arcs = np.empty(n, np.int32), np.empty(len(links), np.int32)
    u = 0
    for v in range(n):
        first_arc[v + 1] = first_arc[v] + 2 * reach[v]
        while u + reach[u] < v:
            u += 1
        lowest[v] = u
    for v in links:  # a counting sort of the links' arcs by the node that they leave
        first_link[v + 2] += 1
    for v in range(n):
        first_link[v + 2] += first_link[v + 1]
    for arc in range(len(links)):
        link_arcs[first_link[links[arc] + 1]] = arc
        first_link[links[arc] + 1] += 1
    return lowest, first_arc, first_link, link_arcs, links


@kernel()
def _list_arcs(v: int, adjacency: Adjacency, heads: IntArray, arcs: IntArray) -> int:
    """List the arcs that leave v, and return their number. `arc ^ 1` is the way back."""
    lowest, first_arc, first_link, link_arcs, links = adjacency
    n = 0
    for u in range(lowest[v], v):
        heads[n], arcs[n] = u, first_arc[u] + 2 * (v - u) - 1
        n += 1
    for k in range((first_arc[v + 1] - first_arc[v]) // 2):
        heads[n], arcs[n] = v + k + 1, first_arc[v] + 2 * k
        n += 1
    for k in range(first_link[v], first_link[v + 1]):
        heads[n], arcs[n] = links[link_arcs[k] ^ 1], first_arc[-1] + link_arcs[k]
        n += 1
    return n


@kernel()
def _search(excess: FloatArray, residual: FloatArray, adjacency: Adjacency, forest: Forest) -> None:
    """Only the source's roots start active: its tree alone must be complete at the end."""
    side, parent, via, depth, checked = forest
    n = len(excess)
    queue, waiting, orphans = np.empty(n, np.int64), np.zeros(n, np.bool_), np.empty(n, np.int64)
    heads, arcs = np.empty(2 * n, np.int64), np.empty(2 * n, np.int64)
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
        for k in range(_list_arcs(v, adjacency, heads, arcs) if side[v] != FREE else 0):
            u, arc = heads[k], arcs[k] ^ int(side[v] == SINK)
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
        n_orphans = _augment(excess, residual, forest, v, u, bridge, orphans)
        while n_orphans:
            n_orphans -= 1
            v = orphans[n_orphans]
            count = _list_arcs(v, adjacency, heads, arcs)
            if _adopt(residual, forest, v, heads, arcs, count, time):
                continue
            for k in range(count):  # v leaves its tree, which may grow back into it later
                u = heads[k]
                if side[u] == side[v] and residual[arcs[k] ^ int(side[v] == SOURCE)] > 0:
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
    residual: FloatArray,
    forest: Forest,
    v: int,
    heads: IntArray,
    arcs: IntArray,
    count: int,
    time: int,
) -> bool:
    """Give the orphan v the neighbour nearest to its terminal as a parent, if one leads there."""
    side, parent, via, depth, checked = forest
    best, least = ORPHAN, len(side)
    for k in range(count):
        u, arc = heads[k], arcs[k] ^ int(side[v] == SOURCE)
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
