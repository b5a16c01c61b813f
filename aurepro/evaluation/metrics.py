"""Metrics as functions of sums, so that a bootstrap over subjects is one matrix product."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, check_choice
from aurepro.runtime.errors import InputError


class Sums(NamedTuple):
    """Over the coded cells of each AU: their number, and sums of truth t and prediction p."""

    n: FloatArray
    t: FloatArray
    p: FloatArray
    tt: FloatArray
    pp: FloatArray
    tp: FloatArray

    @property
    def covariance(self) -> FloatArray:
        return self.n * self.tp - self.t * self.p

    @property
    def variances(self) -> tuple[FloatArray, FloatArray]:
        return self.n * self.tt - self.t**2, self.n * self.pp - self.p**2


def _ratio(above: FloatArray, below: FloatArray, otherwise: float = 0.0) -> FloatArray:
    return np.divide(above, below, out=np.full(np.shape(above), otherwise), where=below > 0)


PER_AU: dict[str, Callable[[Sums], FloatArray]] = {
    "f1": lambda s: _ratio(2 * s.tp, s.t + s.p),
    "kappa": lambda s: _ratio(2 * s.covariance, s.n * (s.t + s.p) - 2 * s.t * s.p),
    "rate": lambda s: _ratio(s.p, s.t, np.nan),
    "pcc": lambda s: _ratio(s.covariance, np.sqrt(np.abs(np.multiply(*s.variances)))),
    # ICC(3,1) of two raters, (BMS − EMS) / (BMS + EMS), reduces to this.
    "icc": lambda s: _ratio(2 * s.covariance, np.add(*s.variances)),
    "mse": lambda s: _ratio(s.tt - 2 * s.tp + s.pp, s.n),
}


def _average_precision(truth: FloatArray, scores: FloatArray, coded: BoolArray) -> FloatArray:
    """Label-ranking average precision of each frame; NaN where no AU is active."""
    active = coded & (truth == 1)
    total = np.zeros(len(truth))
    for au in range(truth.shape[1]):
        as_high = coded & (scores >= scores[:, [au]])
        total += active[:, au] * _ratio((as_high & active).sum(axis=1), as_high.sum(axis=1))
    return _ratio(total, active.sum(axis=1), np.nan)


def _exact_match(truth: FloatArray, predicted: FloatArray, coded: BoolArray) -> FloatArray:
    return np.where(coded.any(axis=1), ((truth == predicted) | ~coded).all(axis=1), np.nan)


PER_FRAME = {"ap": _average_precision, "exact-match": _exact_match}


def group_sums(name: str, truth: ArrayLike, predicted: ArrayLike, groups: IntArray) -> FloatArray:
    """The sums that a metric needs, of shape (groups, 6, AUs). NaN on either side is left out."""
    check_choice("The metric", name, (*PER_AU, *PER_FRAME))
    t, p = np.asarray(truth, dtype=float), np.asarray(predicted, dtype=float)
    if t.shape != p.shape or t.ndim != 2:
        raise InputError(f"Truth has shape {t.shape} and predictions {p.shape}: they must match.")
    if name in PER_FRAME:
        t = p = PER_FRAME[name](t, p, ~np.isnan(t + p))[:, None]
    sums = np.empty((groups.max() + 1, len(Sums._fields), t.shape[1]))
    for au in range(t.shape[1]):
        coded = ~np.isnan(t[:, au] + p[:, au])
        a, b, owner = t[coded, au], p[coded, au], groups[coded]
        for k, term in enumerate((None, a, b, a * a, b * b, a * b)):
            sums[:, k, au] = np.bincount(owner, term, len(sums))
    return sums


def from_sums(name: str, totals: FloatArray) -> FloatArray:
    """A metric per AU from sums of shape (..., 6, AUs); NaN for an AU with no coded cell."""
    sums = Sums(*np.moveaxis(totals, -2, 0))
    values = _ratio(sums.t, sums.n) if name in PER_FRAME else PER_AU[name](sums)
    return np.where(sums.n > 0, values, np.nan)


def defined_mean(values: FloatArray, axis: int = -1) -> FloatArray:
    """The mean of the values that are not NaN, and silently NaN where all are."""
    return _ratio(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis), np.nan)


def metric(name: str, truth: ArrayLike, predicted: ArrayLike) -> FloatArray:
    """Score predictions, AU by AU.

    An AU with no true positive has an F1 of 0, and a constant prediction has a correlation of 0.

    Parameters
    ----------
    name : {"f1", "kappa", "rate", "pcc", "icc", "mse", "ap", "exact-match"}
        `ap` takes scores, and counts the frames with an active AU.
    truth, predicted : arrays of shape (n_frames, n_aus)
        A cell that is NaN in either is ignored.

    Returns
    -------
    array
        A value per AU; for `ap` and `exact-match`, which judge whole frames, one value.
    """
    one_group = np.zeros(np.shape(truth)[0], dtype=np.intp)
    return from_sums(name, group_sums(name, truth, predicted, one_group)[0])


def mean_metric(name: str, truth: ArrayLike, predicted: ArrayLike) -> float:
    """A metric averaged over the AUs that have a coded cell.

    Parameters
    ----------
    name, truth, predicted
        As for `metric`.

    Returns
    -------
    float
        NaN if no cell is coded.
    """
    return float(defined_mean(metric(name, truth, predicted)))
