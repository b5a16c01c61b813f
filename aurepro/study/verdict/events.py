"""How well events are found, which only stretches that were coded frame by frame can show."""

import numpy as np

from aurepro.data.events import runs
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels

SHORTEST_STRETCH = 50  # ticks: in less than two seconds, hardly an event is seen whole


def in_stretches(coded: BoolArray, follows: BoolArray, clock: FloatArray) -> BoolArray:
    """Which frames belong to a long, unbroken run of codes."""
    first, last = runs(coded, follows)
    inside = np.zeros(len(coded), bool)
    inside[coded] = np.repeat(clock[last] - clock[first] + 1 >= SHORTEST_STRETCH, last - first + 1)
    return inside


def event_sums(truth: Labels, labels: Labels, follows: BoolArray, groups: IntArray) -> FloatArray:
    """`group_sums` that count events in place of frames, where neither side is NaN.

    Two events match when they overlap by at least half of their union. Events that run on into
    uncoded video are left out, since cutting two events off at one place would make them alike.
    """
    sums = np.zeros((groups.max() + 1, 6, truth.shape[1]))
    for k, (coded, found) in enumerate(zip(truth.T, labels.T)):
        scored, open_ = ~np.isnan(coded + found), np.isnan(coded) & ~np.isnan(found)
        at_edge = (np.roll(open_, 1) & follows) | np.roll(open_ & follows, -1)
        true, guessed = (_whole(scored & (each == 1), follows, at_edge) for each in (coded, found))
        places = scored, true[0], guessed[0], true[0][_matched(*true, *guessed)]
        n, t, p, hits = (np.bincount(groups[each], minlength=len(sums)) for each in places)
        sums[:, :, k] = np.transpose([n, t, p, t, p, hits])
    return sums


def _whole(present: BoolArray, follows: BoolArray, at_edge: BoolArray) -> tuple[IntArray, IntArray]:
    first, last = runs(present, follows)
    whole = ~at_edge[first] & ~at_edge[last]
    return first[whole], last[whole]


def _matched(first: IntArray, last: IntArray, starts: IntArray, ends: IntArray) -> BoolArray:
    """Which true events have a match. Only a guess that covers an event's middle can be one."""
    matched = np.zeros(len(first), bool)
    for middle in [(first + last) // 2, (first + last + 1) // 2] if len(starts) else []:
        guess = np.maximum(np.searchsorted(starts, middle, side="right") - 1, 0)
        overlap = np.minimum(last, ends[guess]) - np.maximum(first, starts[guess]) + 1
        union = np.maximum(last, ends[guess]) - np.minimum(first, starts[guess]) + 1
        matched |= 2 * overlap >= union
    return matched
