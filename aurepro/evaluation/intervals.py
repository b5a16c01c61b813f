"""How sure a score is: a bootstrap over subjects, and Dietterich's 5×2cv test."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from aurepro.evaluation.folds import group_numbers
from aurepro.evaluation.metrics import PER_FRAME, defined_mean, from_sums, group_sums
from aurepro.runtime.arrays import FloatArray

if TYPE_CHECKING:
    import pandas as pd

N_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def _resample(
    name: str, truth: ArrayLike, predicted: ArrayLike, groups: ArrayLike, seed: int
) -> FloatArray:
    """The metric per AU and, last, its mean: on the data in row 0, then on each resample."""
    numbers, repeats = group_numbers(groups), np.asarray(predicted)
    repeats = repeats if repeats.ndim == 3 else repeats[None]
    return resample_sums(name, [group_sums(name, truth, each, numbers) for each in repeats], seed)


def resample_sums(name: str, repeats: Sequence[FloatArray], seed: int) -> FloatArray:
    """Like `_resample`, from each repeat's `group_sums`."""
    n_groups = len(repeats[0])
    draws = np.random.default_rng(seed).integers(n_groups, size=(N_RESAMPLES, n_groups))
    draws += n_groups * np.arange(N_RESAMPLES)[:, None]
    counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    weights: FloatArray = np.vstack([np.ones(n_groups), counts])
    values = [from_sums(name, np.tensordot(weights, sums, 1)) for sums in repeats]
    per_au = defined_mean(np.array(values), axis=0)
    return np.column_stack([per_au, defined_mean(per_au)])


def estimate_from(values: FloatArray) -> Estimate:
    """The first value, and the middle 95% of the others."""
    resampled = values[1:][~np.isnan(values[1:])]
    low, high = np.percentile(resampled, [2.5, 97.5]) if resampled.size else (np.nan, np.nan)
    return Estimate(float(values[0]), float(low), float(high))


def score(
    truth: ArrayLike,
    predicted: ArrayLike,
    groups: ArrayLike,
    aus: Sequence[str],
    metrics: Sequence[str] = ("f1",),
    seed: int = 0,
) -> "pd.DataFrame":
    """Score pooled predictions, with 95% intervals from a bootstrap over subjects.

    Parameters
    ----------
    truth : array of shape (n_frames, n_aus)
        The true labels or intensities. NaN is left out.
    predicted : array of shape (n_frames, n_aus) or (n_repeats, n_frames, n_aus)
        The scores of repeats (masks, say) are averaged.
    groups : array of shape (n_frames,)
        Each frame's subject: the unit that the bootstrap resamples.
    aus : sequence of str
        The columns' names.
    metrics : sequence of str
        Any that `metric` knows.
    seed : int
        Decides the resamples.

    Returns
    -------
    DataFrame
        Rows of `metric, au, value, low, high`, per AU and for `mean`.
    """
    import pandas as pd  # the estimators use the metrics, and should not wait for pandas

    rows = []
    for name in metrics:
        values = _resample(name, truth, predicted, groups, seed).T
        if name not in PER_FRAME:
            rows += [(name, au, *estimate_from(v)) for au, v in zip(aus, values[:-1], strict=True)]
        rows.append((name, "mean", *estimate_from(values[-1])))
    return pd.DataFrame(rows, columns=["metric", "au", *Estimate._fields])


def gain(
    name: str, truth: ArrayLike, new: ArrayLike, old: ArrayLike, groups: ArrayLike, seed: int = 0
) -> Estimate:
    """The mean metric of `new` minus that of `old`, with its paired interval.

    Parameters
    ----------
    name : str
        Any metric that `metric` knows.
    truth : array of shape (n_frames, n_aus)
        The true labels or intensities. NaN is left out.
    new, old : arrays
        Two methods' predictions, as for `score`.
    groups : array of shape (n_frames,)
        Each frame's subject: the unit that the bootstrap resamples.
    seed : int
        Decides the resamples.

    Returns
    -------
    Estimate
        The difference and its 95% interval.
    """
    after, before = (_resample(name, truth, each, groups, seed)[:, -1] for each in (new, old))
    return estimate_from(after - before)


def t_test_5x2cv(differences: ArrayLike) -> tuple[float, float]:
    """Dietterich's (1998) paired t-test.

    Parameters
    ----------
    differences : array of shape (10,)
        One method's score less the other's, on each of the `subject_halves`.

    Returns
    -------
    t, p : float
        The statistic, on 5 degrees of freedom, and its two-sided p.
    """
    paired = np.reshape(differences, (5, 2))
    variance = paired.var(axis=1, ddof=1).mean()
    if paired[0, 0] == 0:
        return 0.0, 1.0
    with np.errstate(divide="ignore"):
        t = paired[0, 0] / np.sqrt(variance)
    return float(t), float(2 * stdtr(5, -abs(t)))
