"""What the regressions' scores show over time: how high they are, and where they rise and fall."""

from typing import NamedTuple

import numpy as np

from aurepro.coder.time.clock import APART, nearest
from aurepro.runtime.arrays import BoolArray, FloatArray
from aurepro.runtime.jit import kernel

SPANS = (2, 6, 16)  # ticks before and after a frame, between which the scores are compared
STEADY_SPAN = 3
LONGEST_FRAME = 25  # ticks for which a frame may speak, if the next is further away


class Evidence(NamedTuple):
    """A row per frame, and a column per code column that was learned."""

    clock: FloatArray
    starts: BoolArray
    """Whether a frame is the first of its video."""
    steps: FloatArray
    """The ticks since the frame before."""
    lasts: FloatArray
    """The ticks for which a frame speaks; 0 where the face was lost."""
    scores: FloatArray
    steady: FloatArray
    """The scores, averaged over a quarter of a second."""
    rises: FloatArray
    """[span, frame, column]: the mean score from this frame on, less that before it."""


def gather_evidence(scores: FloatArray, clock: FloatArray) -> Evidence:
    """The evidence in scores that are NaN where the face was lost."""
    usable = ~np.isnan(scores[:, 0])
    if not usable.all():  # the face stands still while it is lost
        scores = scores[usable][nearest(clock, clock[usable])]
    scores = np.ascontiguousarray(scores, np.float32)
    steps = np.diff(clock, prepend=-APART, append=clock[-1] + APART)
    lasts = np.minimum(np.minimum(steps[:-1], steps[1:]), LONGEST_FRAME) * usable
    steady, rises = np.empty_like(scores), np.empty((len(SPANS), *scores.shape), np.float32)
    _windows(scores, clock, np.array(SPANS, float), steady, rises)
    since, lasts = (each.astype(np.float32)[:, None] for each in (steps[:-1], lasts))
    return Evidence(clock, steps[:-1] >= APART, since, lasts, scores, steady, rises)


@kernel()
def _windows(
    scores: FloatArray, clock: FloatArray, spans: FloatArray, steady: FloatArray, rises: FloatArray
) -> None:
    n, n_columns = scores.shape
    sums = np.zeros((n + 1, n_columns))
    for t in range(n):
        for k in range(n_columns):
            sums[t + 1, k] = sums[t, k] + scores[t, k]
    first = last = 0
    for t in range(n):
        while clock[first] < clock[t] - STEADY_SPAN:
            first += 1
        while last < n and clock[last] <= clock[t] + STEADY_SPAN:
            last += 1
        for k in range(n_columns):
            steady[t, k] = (sums[last, k] - sums[first, k]) / (last - first)
    for s in range(len(spans)):
        first = last = 0
        for t in range(n):
            # Even in slow video, the frame before counts as before.
            while first < t and clock[first] < clock[t] - spans[s]:
                if first == t - 1 and clock[t] - clock[first] <= 4 * LONGEST_FRAME:
                    break
                first += 1
            while last < n and clock[last] < clock[t] + spans[s]:
                last += 1
            after, before = 1 / (last - t), 1 / max(t - first, 1)
            for k in range(n_columns):
                rise = (sums[last, k] - sums[t, k]) * after - (sums[t, k] - sums[first, k]) * before
                rises[s, t, k] = rise if first < t else 0.0


class Movement(NamedTuple):
    """The rises in standard deviations, tamed, and how much all the scores move together."""

    rises: FloatArray
    """[span, frame, column]"""
    stir: FloatArray
    """[span, frame], near 1 on average."""


def movement(evidence: Evidence, scales: FloatArray) -> Movement:
    """Standardise the rises by their `scales` in training, which are indexed [span, column]."""
    standard = evidence.rises / scales[:, None]
    stir = np.sqrt(np.einsum("stk,stk->st", standard, standard) / standard.shape[2]) + 0.2
    tamed = np.log(np.abs(standard) + np.sqrt(standard**2 + 1))  # a third of np.arcsinh's time
    return Movement(np.copysign(tamed, standard), stir)
