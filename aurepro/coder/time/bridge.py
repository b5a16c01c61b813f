"""Intensity in time: a bridge from one code to the next, which follows the scores on its way.

What the scores get wrong fades as in an Ornstein-Uhlenbeck process, on a clock that runs faster
while the face moves.
"""

from typing import NamedTuple

import numpy as np

from aurepro.coder.time.evidence import Evidence, Movement
from aurepro.runtime.arrays import FloatArray, IntArray, Labels

# The candidates, the most usual first.
FOLLOWS = np.array([0.5, 0.7, 0.3, 0.9, 0.15, 0.0])
MEMORIES = (150.0, 400.0, 60.0, 1500.0)
SKIPS = (1, 4, 16, 64)  # how many codes away the neighbours of a tested code are
FURTHEST_TEST = 64  # ticks
MAX_TESTED = 2_000
FORGOTTEN = 1e6  # ticks, after which no memory is left


class Bridge(NamedTuple):
    """What all intensity columns share."""

    follow: float
    """How much of a change in the score is a change in the intensity."""
    memory: float
    """In ticks: how long an error of the score lasts."""


class Crossing(NamedTuple):
    """The codes on either side of some frames, by their number, and how much each one counts."""

    before: IntArray
    after: IntArray
    left: FloatArray
    right: FloatArray

    def of(self, values: FloatArray) -> FloatArray:
        """Carry values from the coded frames to these. Far from any code they fade to 0."""
        padded = np.r_[0, values, 0]
        return self.left * padded[self.before] + self.right * padded[self.after]


def moving_clock(evidence: Evidence, moving: Movement, column: int) -> FloatArray:
    """Ticks that count for more where the column's own score, or the whole face, moves."""
    pace = (np.abs(moving.rises[1, :, column]) + moving.stir[1]) / 1.6
    return np.cumsum(np.minimum(pace * evidence.steps[:, 0], FORGOTTEN), dtype=float)


def cross(ticks: FloatArray, coded: FloatArray, memory: float, skip: int = 0) -> Crossing:
    """Bridge some ticks from the `coded` ones around them.

    With `skip`, the ticks are coded themselves, and are bridged from that many codes away.
    """
    ends, own = np.r_[-np.inf, coded, np.inf], np.searchsorted(coded, ticks, side="right")
    before, after = np.maximum(own - skip, 0), np.minimum(own + max(skip, 1), len(coded) + 1)
    a, b = np.exp((ends[before] - ticks) / memory), np.exp((ticks - ends[after]) / memory)
    total = 1 - (a * b) ** 2 + 1e-12
    left, right = a * (1 - b**2) / total, b * (1 - a**2) / total
    return Crossing(before, after, left, right)


def bridge_levels(
    bridge: Bridge, scores: FloatArray, clock: FloatArray, codes: Labels
) -> FloatArray:
    """One column's intensities, with scores and codes less their usual level."""
    coded, path = ~np.isnan(codes), bridge.follow * scores
    crossing = cross(clock, clock[coded], bridge.memory)
    return path + crossing.of((codes - path)[coded])


def learn_bridge(evidence: Evidence, moving: Movement, codes: Labels, first: int) -> Bridge:
    """The bridge that agrees best with codes that it is not shown.

    The intensities are the columns from `first` on, and their codes and scores are centred.
    """
    # For each skip, memory and follow: twice the covariance, both variances, and the codes' own.
    shared, total, spread = np.zeros((3, len(SKIPS), len(MEMORIES), len(FOLLOWS)))
    n_tested = 0
    for k in range(first, codes.shape[1]):
        coded = ~np.isnan(codes[:, k])
        if coded.sum() < 2:
            continue
        clock, gap = moving_clock(evidence, moving, k)[coded], np.diff(evidence.clock[coded])
        levels, scores = codes[coded, k], evidence.steady[coded, k]
        tested = slice(None, None, len(levels) // MAX_TESTED + 1)
        n_tested += len(levels[tested])
        for s, skip in enumerate(SKIPS):
            if skip > 1 and skip * np.median(gap) > FURTHEST_TEST:
                break
            for m, memory in enumerate(MEMORIES):
                crossing = cross(clock[tested], clock, memory, skip)
                surprise = scores[tested] - crossing.of(scores)
                guesses = crossing.of(levels) + FOLLOWS[:, None] * surprise
                shared[s, m] += 2 * guesses @ levels[tested]
                total[s, m] += np.sum(guesses**2, axis=1) + np.sum(levels[tested] ** 2)
                spread[s, m] += np.sum(levels[tested] ** 2)
    # ICC alone would favour following the scores' noise, and squared error alone a flat line.
    icc, error = shared / (total + 1e-9), (total - shared) / (spread + 1e-9)
    agreement = np.sum(icc - error, axis=0)
    # A handful of codes cannot outvote the usual choice.
    unusual = np.add.outer(np.arange(len(MEMORIES)), np.arange(len(FOLLOWS))) / (n_tested + 1)
    spacing = (
        evidence.lasts.sum()
        * codes[:, first:].shape[1]
        / max(np.isfinite(codes[:, first:]).sum(), 1)
    )
    unusual[:-1][np.array(MEMORIES[:-1]) < 1.2 * spacing] = np.inf  # it would forget on the way
    m, f = divmod(int(np.argmax(agreement - unusual)), len(FOLLOWS))
    return Bridge(float(FOLLOWS[f]), MEMORIES[m])
