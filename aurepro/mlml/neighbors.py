"""Exact nearest neighbours in any number of dimensions.

Points are cut into compact leaves. A query skips the leaves whose box is too far, screens the
others by a float32 matrix product, and measures in float64 only what passes.
"""

from typing import NamedTuple

import numpy as np

from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.jit import kernel, thread_map

LEAF, RUN = 256, 32
"""The most points in a leaf, and how many of them are screened by one vector comparison."""
BOX_AXES = 12
ERROR = 2.0**-22
"""A bound on the relative error of a float32 product, per column."""


class Cloud(NamedTuple):
    """Points, sorted into leaves. Leaf j holds `rows[starts[j] : starts[j + 1]]`."""

    rows: IntArray
    starts: IntArray
    exact: FloatArray
    rough: FloatArray
    """In float32, with two columns that make a query's product with a point their distance."""
    along: FloatArray
    """The coordinates along the boxes' axes, a row per axis."""
    lows: FloatArray
    highs: FloatArray

    def span(self, leaf: int) -> slice:
        return slice(self.starts[leaf], self.starts[leaf + 1])


def nearest(points: FloatArray, queries: FloatArray, k: int) -> tuple[FloatArray, IntArray]:
    """The distances and rows of each query's k nearest points, the nearest first."""
    if points.shape[1] == 1:
        return _nearest_on_line(points[:, 0], queries[:, 0], k)
    centre = points.mean(axis=0)
    unit = max(np.abs(points - centre).max(), np.abs(queries - centre).max(), 1e-100)
    axes = _main_axes((points[:: len(points) // 1000 + 1] - centre) / unit)
    stored = _cloud(points, centre, unit, axes)
    asked = stored if queries is points else _cloud(queries, centre, unit, axes)
    squares, found = np.empty((len(queries), k)), np.zeros((len(queries), k), np.int64)

    def search(leaf: int) -> None:
        gaps = np.maximum(stored.lows - asked.highs[leaf], asked.lows[leaf] - stored.highs)
        bounds = np.square(gaps.clip(0)).sum(axis=1)
        order = np.lexsort((gaps.sum(axis=1), bounds))
        own, home = asked.span(leaf), stored.span(order[0])
        squares[asked.rows[own]] = unit**2 * _ceiling(asked.rough[own], stored.rough[home], k)
        _search(stored, asked, leaf, order, bounds, unit**-2, squares, found)

    thread_map(search, range(len(asked.lows)), worth_it=len(queries) > 4 * LEAF)
    return np.sqrt(squares), found


def _nearest_on_line(
    points: FloatArray, queries: FloatArray, k: int
) -> tuple[FloatArray, IntArray]:
    """In sorted order they are a window, which moves on where a query passes its middle."""
    order = points.argsort()
    line = points[order]
    starts = np.searchsorted((line[:-k] + line[k:]) / 2, queries)[:, None]
    distances = np.abs(line[starts + np.arange(k)] - queries[:, None])
    return np.sort(distances), order[starts + distances.argsort()]


def _main_axes(sample: FloatArray) -> FloatArray:
    """Orthonormal rows near the principal axes, along which boxes are tight."""
    start = sample[:: len(sample) // BOX_AXES + 1]
    return np.linalg.svd(start @ sample.T @ sample, full_matrices=False)[2]


def _cloud(points: FloatArray, centre: FloatArray, unit: float, axes: FloatArray) -> Cloud:
    centred = points - centre
    along = centred @ axes.T
    leaves = _leaves(along, np.arange(len(points)))
    rows, starts = np.concatenate(leaves), np.cumsum([0, *map(len, leaves)])
    rough = np.ones((len(points), points.shape[1] + 2), np.float32)
    rough[:, :-2] = centred[rows] / unit
    norms = np.einsum("ij,ij->i", rough[:, :-2], rough[:, :-2])
    # Norms that are short by float32's worst error make the product a lower bound.
    rough[:, -1] = (1 - ERROR * rough.shape[1]) * norms
    along = along[rows]
    lows, highs = (f.reduceat(along, starts[:-1]) for f in (np.minimum, np.maximum))
    return Cloud(rows, starts, points[rows], rough, along.T.copy(), lows, highs)


def _leaves(along: FloatArray, rows: IntArray) -> list[IntArray]:
    """Split the rows across their widest axis, again and again, into full leaves."""
    if len(rows) <= LEAF:
        return [rows]
    axis = along[rows[:: len(rows) // 64]].var(axis=0).argmax()
    middle = LEAF * ((len(rows) - 1) // (2 * LEAF) + 1)
    rows = rows[along[rows, axis].argpartition(middle)]
    return _leaves(along, rows[:middle]) + _leaves(along, rows[middle:])


def _ceiling(queries: FloatArray, points: FloatArray, k: int) -> FloatArray:
    """A squared distance that k of these points are within: it spares most insertions."""
    if len(points) < k:
        return np.full((1, 1), np.inf)
    norms = (queries[:, -1:] + points[:, -1]) * (1 + 4 * ERROR * points.shape[1])
    upper = norms - 2 * queries[:, :-2] @ points[:, :-2].T
    return np.partition(upper, k - 1)[:, k - 1 : k].astype(float) + 1e-30


@kernel(fast=True)
def _search(
    stored: Cloud,
    asked: Cloud,
    leaf: int,
    order: IntArray,
    bounds: FloatArray,
    shrink: float,
    squares: FloatArray,
    found: IntArray,
) -> None:
    """Fill in the neighbours of one leaf of queries, from the stored leaves in the given order."""
    first, n = asked.starts[leaf], asked.starts[leaf + 1] - asked.starts[leaf]
    d = asked.exact.shape[1]
    worst, to_box = np.full(n, np.inf), np.empty(n)
    near, factors = np.empty(n, np.int64), np.empty((n, d + 2), np.float32)
    limit = np.inf
    for other in order:
        if bounds[other] > limit:
            break
        for i in range(n):
            to_box[i] = 0
        for axis in range(len(asked.along)):
            x = asked.along[axis, first:]
            low, high = stored.lows[other, axis], stored.highs[other, axis]
            for i in range(n):
                to_box[i] += max(low - x[i], x[i] - high, 0.0) ** 2
        count = 0
        for i in range(n):
            if to_box[i] <= worst[i]:
                rough, factor = asked.rough[first + i], factors[count]
                for j in range(d):
                    factor[j] = -2 * rough[j]
                factor[d], factor[d + 1], near[count] = rough[d + 1], 1, i
                count += 1
        span = slice(stored.starts[other], stored.starts[other + 1])
        points, rows = stored.exact[span], stored.rows[span]
        lower = np.dot(factors[:count], stored.rough[span].T)
        for c in range(count):
            query, row = asked.exact[first + near[c]], asked.rows[first + near[c]]
            _offer(query, points, rows, lower[c], shrink, squares[row], found[row])
            worst[near[c]] = squares[row, -1] * (1 + 1e-9)  # boxes are rounded differently
        limit = worst.max()


@kernel(fast=True)
def _offer(
    query: FloatArray,
    points: FloatArray,
    rows: IntArray,
    lower: FloatArray,
    shrink: float,
    squares: FloatArray,
    found: IntArray,
) -> None:
    """Insert into a query's sorted list each point that is nearer than its last."""
    bar = np.float32(squares[-1] * shrink + 1e-30)
    for start in range(0, len(lower), RUN):
        passes = np.int32(start + RUN > len(lower))
        if not passes:
            for j in range(RUN):
                passes |= np.int32(lower[np.uint64(start + j)] <= bar)
        if not passes:
            continue
        for j in range(np.uint64(start), np.uint64(min(start + RUN, len(lower)))):
            if lower[j] > bar:
                continue
            square = 0.0
            for axis in range(len(query)):
                square += (query[axis] - points[j, axis]) ** 2
            place = len(squares)
            while place and (square, rows[j]) < (squares[place - 1], found[place - 1]):
                if place < len(squares):
                    squares[place], found[place] = squares[place - 1], found[place - 1]
                place -= 1
            if place < len(squares):
                squares[place], found[place] = square, rows[j]
                bar = np.float32(squares[-1] * shrink + 1e-30)
