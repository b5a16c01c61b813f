"""Held-out labels as the rows of verdict.csv, with intervals that stay honest with few codes."""

from itertools import compress, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from aurepro.coder.examples import Examples
from aurepro.coder.learner import obstacle
from aurepro.data.frames import au_of, is_intensity
from aurepro.evaluation import Estimate, gain, score
from aurepro.runtime.arrays import FloatArray, IntArray, Labels

OURS, INFORMED = "aurepro", "aurepro-informed"
RANGES = {"f1": (0, 1), "kappa": (-1, 1), "rate": (0, np.inf), "icc": (-1, 1)}


def score_tables(
    examples: Examples, predictions: dict[str, Labels], groups: IntArray, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each method's scores, and our gains over it, on the learnable columns that it codes."""
    aus, n_groups = list(map(au_of, examples.aus)), len(np.unique(groups))
    able = np.array([not obstacle(column) for column in examples.codes.T])
    graded = np.array([is_intensity(au) for au in examples.aus])
    rows, gained = [], []
    for (method, predicted), metric in product(predictions.items(), RANGES):
        columns = able & (graded == (metric == "icc")) & ~np.isnan(predicted[0])
        if not columns.any():
            continue
        truth, theirs = examples.codes[:, columns], predicted[:, columns]
        names = list(compress(aus, columns))
        scored = score(truth, theirs, groups, names, [metric], seed)
        value, low, high = widen(scored[list(Estimate._fields)], n_groups, *RANGES[metric])
        if metric != "rate" and method != "always-present":
            n = [count_episodes(codes, groups, chance=metric != "f1") for codes in truth.T]
            lowest, highest = exact_interval(value, np.r_[n, sum(n)])
            low, high = np.fmin(low, lowest), np.fmax(high, highest)
        rows += [(method, au, metric, *ends) for au, *ends in zip(scored["au"], value, low, high)]
        if metric in ("f1", "kappa") and method != OURS:
            paired = gain(metric, truth, predictions[OURS][:, columns], theirs, groups, seed)
            gained.append((method, metric, *widen(paired, n_groups, -1, 1)))
    numbers = dict.fromkeys(Estimate._fields, float)
    return (
        pd.DataFrame(rows, columns=["method", "au", "metric", *numbers]).astype(numbers),
        pd.DataFrame(gained, columns=["baseline", "metric", *numbers]).astype(numbers),
    )


def widen(estimates: ArrayLike, n_groups: int, lowest: float, highest: float) -> FloatArray:
    """A bootstrap over few groups is too sure of itself: stretch it as Student's t would."""
    value, *ends = np.transpose(np.asarray(estimates))
    factor = stdtrit(n_groups - 1, 0.975) / 1.96 * np.sqrt(n_groups / (n_groups - 1))
    low, high = np.clip(value + factor * (ends - value), lowest, highest)
    return np.array([value, np.minimum(low, value), np.maximum(high, value)])


def count_episodes(codes: Labels, groups: IntArray, chance: bool) -> float:
    """How many unbroken runs of an AU there were to find.

    Agreement beyond `chance` rests on the rarer of present and absent, and less so near a half.
    """
    coded = ~np.isnan(codes)
    sought = codes[coded] > codes[coded].min()
    if chance and sought.mean() > 0.5:
        sought = ~sought
    starts = np.r_[True, np.diff(sought) | (np.diff(groups[coded]) != 0)]
    return np.sum(starts & sought) * (1 - chance * sought.mean())


def exact_interval(value: FloatArray, n_episodes: FloatArray) -> FloatArray:
    """An F1's interval, from Clopper and Pearson's for the share of hits among hits and errors.

    No resample of five hits holds a miss, so a bootstrap alone would run from 1 to 1.
    """
    hits, errors = n_episodes * value.clip(0, 1), 2 * n_episodes * (1 - value.clip(0, 1))
    share = np.array([betaincinv(hits, errors + 1, 0.025), betaincinv(hits + 1, errors, 0.975)])
    return 2 * share / (1 + share)
