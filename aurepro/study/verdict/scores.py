"""Sums per held-out unit as the rows of verdict.csv, with intervals that allow for few codes."""

from collections.abc import Iterator, Mapping
from itertools import repeat

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from aurepro.data.frames import au_of, is_intensity
from aurepro.evaluation.intervals import estimate_from, resample_sums
from aurepro.evaluation.metrics import defined_mean
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels

OURS, INFORMED, NEAREST, SECOND_CODER = (
    "aurepro",
    "aurepro-informed",
    "nearest-code",
    "second-coder",
)
RANGES = {"f1": (0, 1), "kappa": (-1, 1), "rate": (0, np.inf), "icc": (-1, 1)}
NUMBERS = ["value", "low", "high"]

Row = tuple[str, str, str, float, float, float]


def score_rows(
    sums: Mapping[str, FloatArray],
    metrics: Mapping[str, str],
    columns: list[str],
    episodes: FloatArray,
    tested: BoolArray,
    seed: int,
) -> Iterator[Row]:
    """Each method's scores on the columns that it labels, and our paired gains over it.

    Parameters
    ----------
    sums : for each method, its `group_sums`
    metrics : for each metric's name in verdict.csv, its name in `evaluation`
    columns : the code columns
    episodes : [0 for F1 or 1 for agreement beyond chance, column], from `count_episodes`
    tested : the columns whose scores mean something. The mean is over these alone.
    """
    graded = np.array([is_intensity(column) for column in columns])
    for method, own in sums.items():
        units = np.count_nonzero(own[:, 0], axis=0)
        for name, metric in metrics.items():
            scored = (units >= 2) & (graded == (metric == "icc"))
            if not scored.any():
                continue
            aus, averaged = [au_of(column) for column in np.array(columns)[scored]], tested[scored]
            if averaged.any():
                aus.append("mean")  # or else `zip` leaves that row out
            n_groups = np.r_[units[scored], units[scored & tested].mean() if averaged.any() else 2]
            values = _resampled(metric, own[..., scored], averaged, seed)
            value, low, high = _intervals(values, n_groups, *RANGES[metric])
            if metric != "rate" and method != "always-present":
                n = episodes[int(metric != "f1"), scored]
                lowest, highest = exact_interval(value, np.r_[n, n[averaged].sum()])
                low, high = np.fmin(low, lowest), np.fmax(high, highest)
            yield from zip(repeat(method), aus, repeat(name), value, low, high)
            if metric != "rate" and method != OURS and OURS in sums:
                gains = _resampled(metric, sums[OURS][..., scored], averaged, seed) - values
                value, low, high = _intervals(gains, n_groups, -1, 1)
                yield from zip(repeat(f"{OURS}-vs-{method}"), aus, repeat(name), value, low, high)


def as_table(rows: list[Row]) -> pd.DataFrame:
    """verdict.csv."""
    table = pd.DataFrame(rows, columns=["method", "au", "metric", *NUMBERS])
    return table.astype(dict.fromkeys(NUMBERS, float))


def _resampled(metric: str, sums: FloatArray, averaged: BoolArray, seed: int) -> FloatArray:
    each = resample_sums(metric, [sums], seed)[:, :-1]
    return np.column_stack([each, defined_mean(each[:, averaged])])


def _intervals(
    resampled: FloatArray, n_groups: FloatArray, lowest: float, highest: float
) -> FloatArray:
    estimates = [estimate_from(each) for each in resampled.clip(lowest, highest).T]
    return widen(estimates, n_groups, lowest, highest)


def widen(estimates: ArrayLike, n_groups: FloatArray, lowest: float, highest: float) -> FloatArray:
    """A bootstrap over few groups is too sure of itself: stretch it as Student's t would."""
    value, *ends = np.transpose(np.asarray(estimates))
    factor = stdtrit(n_groups - 1, 0.975) / 1.96 * np.sqrt(n_groups / (n_groups - 1))
    low, high = np.clip(value + factor * (ends - value), lowest, highest)
    return np.array([value, np.minimum(low, value), np.maximum(high, value)])


def count_episodes(codes: Labels, groups: IntArray) -> FloatArray:
    """How many unbroken runs of each AU there were to find: for F1, and for agreement.

    Agreement beyond chance rests on the rarer of present and absent, and less so near a half.
    """
    counts = np.zeros((2, codes.shape[1]))
    for k, column in enumerate(codes.T):
        coded = ~np.isnan(column)
        if coded.any():
            present = column[coded] > column[coded].min()
            rarer = ~present if present.mean() > 0.5 else present
            starts = np.r_[True, np.diff(present) | (np.diff(groups[coded]) != 0)]
            counts[:, k] = np.sum(starts & present), np.sum(starts & rarer) * (1 - rarer.mean())
    return counts


def exact_interval(value: FloatArray, n_episodes: FloatArray) -> FloatArray:
    """An F1's interval, from Clopper and Pearson's for the share of hits among hits and errors.

    No resample of five hits holds a miss, so a bootstrap alone would run from 1 to 1.
    """
    hits, errors = n_episodes * value.clip(0, 1), 2 * n_episodes * (1 - value.clip(0, 1))
    share = np.array([betaincinv(hits, errors + 1, 0.025), betaincinv(hits + 1, errors, 0.975)])
    return 2 * share / (1 + share)
