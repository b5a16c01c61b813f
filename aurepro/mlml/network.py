"""Flow networks in which most edges join a node to the few that follow it.

Those edges are stored as bare capacities, with no ends and no adjacency lists. Only the others,
the links, name their ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.jit import kernel


class Network(NamedTuple):
    """Sending flow changes a network in place, and the cost of every cut by the same amount."""

    excess: FloatArray
    """Each node's capacity from the source, or if negative, to the sink."""
    reach: IntArray
    """Node v has an edge to each of v + 1, ..., v + reach[v]. That last node never goes back."""
    links: IntArray
    """The two ends of each further edge, one after the other."""
    residual: FloatArray
    """The capacity of edge e, forward at 2e and backward at 2e + 1. The links come last."""


def restrict(network: Network, kept: BoolArray, on_source: BoolArray) -> Network:
    """The network of the kept nodes. The others merge into the source, or else into the sink."""
    excess, reach, links, residual = _restrict(*network, kept, on_source)
    return Network(excess[kept], reach[kept], links.copy(), residual.copy())


def join(networks: Sequence[Network], links: IntArray, capacities: FloatArray) -> Network:
    """Number the networks' nodes one after another, and add links among them."""
    excess, reach, own_links, _ = zip(*networks)
    starts = np.cumsum([0, *map(len, excess)]).tolist()
    bands, rest = zip(*(np.split(each.residual, [2 * each.reach.sum()]) for each in networks))
    return Network(
        np.concatenate(excess),
        np.concatenate(reach),
        np.concatenate([ends + start for ends, start in zip(own_links, starts)] + [links]),
        np.concatenate([*bands, *rest, capacities]),
    )


@kernel()
def _restrict(
    excess: FloatArray,
    reach: IntArray,
    links: IntArray,
    residual: FloatArray,
    kept: BoolArray,
    on_source: BoolArray,
) -> tuple[FloatArray, IntArray, IntArray, FloatArray]:
    """Move the edges among kept nodes to the front, in place, and the others into the excess."""

    def keep(v: int, u: int, arc: int, end: int) -> int:
        forward, backward = residual[arc], residual[arc + 1]
        if kept[v] and kept[u]:
            residual[end], residual[end + 1] = forward, backward
            return 1
        if kept[v]:
            excess[v] += backward if on_source[u] else -forward
        elif kept[u]:
            excess[u] += forward if on_source[v] else -backward
        return 0

    number = np.empty(len(excess), np.int32)
    arc = end = n_kept = n_ends = 0
    for v in range(len(excess)):
        number[v], start = n_kept, end
        n_kept += kept[v]
        for u in range(v + 1, v + 1 + reach[v]):
            end += 2 * keep(v, u, arc, end)
            arc += 2
        reach[v] = (end - start) // 2
    for link in range(0, len(links), 2):
        v, u = links[link], links[link + 1]
        if keep(v, u, arc + link, end + n_ends):
            links[n_ends], links[n_ends + 1] = number[v], number[u]
            n_ends += 2
    return excess, reach, links[:n_ends], residual[: end + n_ends]
