"""The instance graphs of one-dimensional projections, which are narrow bands once sorted.

A two-class LDA has one dimension. A frame's neighbours are then the frames beside it in sorted
order, so Eq. 3 needs no search and no indices: only as many diagonals as there are neighbours.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from aurepro.mlml.graphs import SCALE_NEIGHBOR, scale_floor
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.jit import kernel

TILE, LANES = 512, 32
"""A band is stored in tiles that fit the first-level cache, and fill whole vector registers."""
UNDERFLOW = -745.0
"""Below this exponent a float64 weight is 0, so there is no edge."""

# An unsigned index needs no test for wrapping around, which would stop a loop from vectorising.
unsigned = np.uint64


class Bands(NamedTuple):
    """L_X of Eq. 5 for some AUs, each with a graph over the frames in its own order."""

    order: IntArray
    """[au, place]: the frame at that place."""
    weights: FloatArray
    """[au, tile, k, i]: W between the tile's place i and the place k + 1 further on."""
    scale: FloatArray
    """[au, place]: one over the root of the degree, and 0 for a frame without edges."""

    def multiply(self, x: FloatArray, out: FloatArray) -> None:
        """Write L_X x to `out`. Both have a row per AU, with the frames unsorted."""
        _product(self.order, self.weights, self.scale, x, out)

    def edges(self) -> tuple[IntArray, IntArray, FloatArray]:
        """The cell of x at each place; and per edge, its two places and |L_X| once for each."""
        n_aus, n = self.order.shape
        cells = self.order + n * np.arange(n_aus)[:, None]
        return cells.ravel(), *_edges(self.weights, self.scale, n)


def band_graphs(projections: FloatArray, n_neighbors: int, dtype: type) -> Bands:
    """Eq. 3 for each row of projections, with weights of the given precision."""
    n_aus, n = projections.shape
    n_tiles = ceil(n / TILE)
    size = LANES * ceil(n / n_tiles / LANES)
    weights: FloatArray = np.empty((n_aus, n_tiles, min(n_neighbors, n - 1), size), dtype)
    order, floors = projections.argsort(axis=1), scale_floor(projections, axis=1)
    # float32 would lose a far outlier's edges. Raised to e⁻⁸⁰, they stay and still pull nothing.
    lowest = -80.0 if dtype is np.float32 else UNDERFLOW
    with np.errstate(invalid="ignore"):  # past the ends it meets inf − inf, and finds no edge
        _log_weights(projections, order, floors, min(SCALE_NEIGHBOR, n - 1), lowest, weights)
    np.exp(weights, out=weights)
    return Bands(order, weights, _inverse_root_degrees(weights))


@kernel(fast=True)
def _kth_distance(line: FloatArray, margin: int, k: int, out: FloatArray) -> None:
    """Each place's distance to its k-th nearest: the tightest window of k + 1 around it."""
    for i in range(len(out)):
        out[i] = np.inf
    here = line[margin:]
    for before in range(k + 1):
        left, right = line[margin - before :], line[margin + k - before :]
        for i in range(len(out)):
            out[i] = min(out[i], max(here[i] - left[i], right[i] - here[i]))


@kernel(fast=True)
def _log_weights(
    projections: FloatArray,
    order: IntArray,
    floors: FloatArray,
    scale_neighbor: int,
    lowest: float,
    out: FloatArray,
) -> None:
    """Write log W of Eq. 3, and −inf where neither end is among the other's neighbours."""
    n_aus, n_tiles, width, size = out.shape
    n, margin = order.shape[1], max(width, scale_neighbor)
    radius, inverse = np.empty(size + width), np.empty(size + width)
    line = np.empty(size + width + 2 * margin)
    for au in range(n_aus):
        for tile in range(n_tiles):
            for i in range(len(line)):
                place = tile * size - margin + i
                if place < 0:
                    line[i] = -np.inf
                elif place < n:
                    line[i] = projections[au, order[au, place]]
                else:
                    line[i] = np.inf
            _kth_distance(line, margin, width, radius)
            _kth_distance(line, margin, scale_neighbor, inverse)
            for i in range(len(inverse)):
                inverse[i] = 1 / max(inverse[i], floors[au])
            x = line[margin:]
            for k in range(width):
                for i in range(size):
                    j = unsigned(i + k + 1)
                    gap = x[j] - x[i]
                    exponent = -(gap * inverse[i]) * (gap * inverse[j])
                    joined = (gap <= max(radius[i], radius[j])) & (exponent > UNDERFLOW)
                    out[au, tile, k, i] = max(exponent, lowest) if joined else -np.inf


@kernel(fast=True)
def _tile_product(weights: FloatArray, x: FloatArray, out: FloatArray) -> None:
    """Write W x for the next tile. The end of `out` carries what one tile owes to the next."""
    width, size = weights.shape
    for i in range(width):
        out[i] = out[size + i]
    for i in range(size):
        out[unsigned(width + i)] = 0
    for k in range(width):
        for i in range(size):
            out[i] += weights[k, i] * x[unsigned(i + k + 1)]
        for i in range(size):
            out[unsigned(i + k + 1)] += weights[k, i] * x[i]


@kernel(fast=True)
def _inverse_root_degrees(weights: FloatArray) -> FloatArray:
    n_aus, n_tiles, width, size = weights.shape
    scale = np.empty((n_aus, n_tiles * size))
    ones, degrees = np.ones(size + width, weights.dtype), np.zeros(size + width, weights.dtype)
    for au in range(n_aus):
        for tile in range(n_tiles):
            _tile_product(weights[au, tile], ones, degrees)
            for i in range(size):
                scale[au, unsigned(tile * size + i)] = degrees[i] ** -0.5 if degrees[i] > 0 else 0
    return scale


@kernel(fast=True)
def _product(
    order: IntArray, weights: FloatArray, scale: FloatArray, x: FloatArray, out: FloatArray
) -> None:
    """Eq. 4's L_X x = x − D^(−1/2) W D^(−1/2) x, a tile at a time."""
    n_aus, n_tiles, width, size = weights.shape
    own = np.empty(size + width)
    scaled, pulled = np.zeros(size + width, weights.dtype), np.zeros(size + width, weights.dtype)
    for au in range(n_aus):
        for tile in range(n_tiles):
            frames, scales = order[au, tile * size :], scale[au, tile * size :]
            # The loops that jump about stand alone, so that the others vectorise.
            n_read, n_written = min(size + width, len(frames)), min(size, len(frames))
            for i in range(n_read):
                own[i] = x[au, unsigned(frames[i])]
            for i in range(n_read):
                scaled[i] = own[i] * scales[i]
            _tile_product(weights[au, tile], scaled, pulled)
            for i in range(n_written):
                own[i] = own[i] - scales[i] * pulled[i] if scales[i] > 0 else 0.0
            for i in range(n_written):
                out[au, unsigned(frames[i])] = own[i]


@kernel()
def _edges(weights: FloatArray, scale: FloatArray, n: int) -> tuple[IntArray, FloatArray]:
    n_aus, n_tiles, width, size = weights.shape
    # Room for every edge that could be. What is never written to takes no memory.
    ends, values = np.empty(2 * weights.size, np.int32), np.empty(2 * weights.size)
    arc = 0
    for au in range(n_aus):
        for tile in range(n_tiles):
            for k in range(width):
                for i in range(size):
                    if weights[au, tile, k, i] > 0:
                        place = tile * size + i
                        other = unsigned(place + k + 1)
                        value = weights[au, tile, k, i] * scale[au, place] * scale[au, other]
                        forward, backward = unsigned(arc), unsigned(arc + 1)
                        ends[forward], ends[backward] = au * n + place, au * n + place + k + 1
                        values[forward] = values[backward] = value
                        arc += 2
    return ends[:arc], values[:arc]
