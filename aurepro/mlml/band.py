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
    """The graphs of some AUs, each over the frames in its own order."""

    order: IntArray
    """[au, place]: the frame at that place."""
    weights: FloatArray
    """[au, tile, k, i]: W between the tile's place i and the place k + 1 further on."""
    scale: FloatArray
    """[au, place]: one over the root of the degree, and 0 for a frame without edges."""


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
    """Write log W, and −inf where neither end is within the other's radius of neighbours."""
    n_aus, n_tiles, width, size = out.shape
    n, margin = order.shape[1], max(width, scale_neighbor)
    radius, inverse = np.empty(size + width), np.empty(size + width)
    line = np.empty(size + width + 2 * margin)
    for au in range(n_aus):
        for tile in range(n_tiles):
            for i in range(len(line)):
                place = tile * size - margin + i
                inside = 0 <= place < n
                line[i] = projections[au, order[au, place]] if inside else (place + 0.5) * np.inf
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
    ones, degrees = np.zeros(size + width, weights.dtype), np.zeros(size + width, weights.dtype)
    ones[:] = 1
    for au in range(n_aus):
        for tile in range(n_tiles):
            _tile_product(weights[au, tile], ones, degrees)
            for i in range(size):
                scale[au, unsigned(tile * size + i)] = degrees[i] ** -0.5 if degrees[i] > 0 else 0
    return scale


@kernel(fast=True)
def band_product(
    order: IntArray, weights: FloatArray, scale: FloatArray, x: FloatArray, out: FloatArray
) -> None:
    """Write L_X x to `out`. Both have a row per AU, with the frames unsorted."""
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
                own[i] = own[i] * (scales[i] > 0) - scales[i] * pulled[i]
            for i in range(n_written):
                out[au, unsigned(frames[i])] = own[i]


def band_edges(bands: Bands, factor: float) -> tuple[IntArray, FloatArray]:
    """The bands end to end, without their empty corners.

    Returns how many of the following places each place reaches, and `factor` times |L_X| for
    each such edge, twice: once for either direction.
    """
    reach = np.empty(bands.order.shape, np.int32)
    values = np.empty(2 * reach.size * bands.weights.shape[2])
    return reach.ravel(), values[: _edges(bands.weights, bands.scale, factor, reach, values)]


@kernel()
def _edges(
    weights: FloatArray, scale: FloatArray, factor: float, reach: IntArray, values: FloatArray
) -> int:
    n_aus, n_tiles, width, size = weights.shape
    end = extent = 0
    for au in range(n_aus):
        for tile in range(n_tiles):
            for i in range(min(size, reach.shape[1] - tile * size)):
                place, least = tile * size + i, max(extent - 1, 0)
                extent = width
                while extent > least and weights[au, tile, extent - 1, i] == 0:
                    extent -= 1
                reach[au, place] = extent
                for k in range(extent):
                    value = weights[au, tile, k, i] * scale[au, place]
                    value *= factor * scale[au, unsigned(place + k + 1)]
                    values[unsigned(end)] = values[unsigned(end + 1)] = value
                    end += 2
    return end
