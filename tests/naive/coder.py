"""The model of time, the slow and obvious way."""

from itertools import product

import numpy as np


def forward_backward(ratio, on, off):
    """One chain, by weighing every path. Before the first frame the AU is absent."""
    paths = np.array(list(product((0, 1), repeat=len(ratio))))
    change = np.diff(paths, axis=1, prepend=0)
    factors = np.where(paths, ratio, 1) * np.select([change == 1, change == -1], [on, off], 1)
    weights = factors.prod(axis=1)
    chances = weights / weights.sum()
    return chances @ paths, chances @ (change == 1), chances @ (change == -1), np.log(weights.sum())


def rises(scores, clock, span):
    """The mean score within a span from each frame on, less that within a span before it."""
    found = np.zeros(scores.shape)
    for t, now in enumerate(clock):
        before = (clock < now) & (clock >= now - span)
        if t and now - clock[t - 1] <= 100:
            before[t - 1] = True
        if before.any():
            after = (clock >= now) & (clock < now + span)
            found[t] = scores[after].mean(axis=0) - scores[before].mean(axis=0)
    return found


def kriging(ticks, coded, values, memory):
    """The mean of an Ornstein-Uhlenbeck process, given all its known values."""

    def covariance(a, b):
        return np.exp(-np.abs(a[:, None] - b) / memory)

    return covariance(ticks, coded) @ np.linalg.solve(covariance(coded, coded), values)


def event_counts(truth, labels):
    """The numbers of true events, of predicted ones, and of pairs that overlap by half."""

    def events(values):
        edges = np.flatnonzero(np.diff(values, prepend=0, append=0))
        return [set(range(start, end)) for start, end in zip(edges[::2], edges[1::2])]

    true, found = events(truth), events(labels)
    return len(true), len(found), sum(2 * len(a & b) >= len(a | b) for a in true for b in found)
