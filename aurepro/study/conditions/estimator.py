"""Conditions' means and differences from partly coded subjects, with subjects as the units.

This is the regression estimator of survey sampling, or prediction-powered inference with a tuned
weight. A condition's value is the mean of its hand codes, less what the predictions say is
untypical of the coded part. An error that the predictions make throughout a condition cancels.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from aurepro.runtime.arrays import BoolArray, FloatArray

LEVEL = 0.95
# Predictions may be of no use (a slope of 0) or right at face value (1). Few subjects cannot say.
USUAL_SLOPE, SLOPE_SPREAD, STEEPEST = 0.5, 0.5, 2.0
RULE_OF_THREE = 3  # what n looks never saw may still have a rate of 3 / n


class Cells(NamedTuple):
    """One code column, as arrays with a row per subject and a column per condition."""

    coded: FloatArray
    """The mean of the hand codes; NaN where there are none."""
    sampled: FloatArray
    """The mean prediction for those same frames."""
    predicted: FloatArray
    """The mean prediction for all frames; NaN where the subject did not meet the condition."""
    looks: FloatArray
    """At how many separate moments the codes were taken."""


class Estimates(NamedTuple):
    """The conditions' values, and what their intervals are made of."""

    value: FloatArray
    sway: FloatArray
    """How far each subject moves each value. Summed over subjects, its squares are the variance."""
    is_coded: BoolArray
    unseen: FloatArray
    """The rate that each condition's codes could have missed altogether."""


def estimate(cells: Cells) -> Estimates:
    """Each condition's value, with a jackknife over subjects. Each needs three coded subjects."""
    is_coded, is_met = ~np.isnan(cells.coded), ~np.isnan(cells.predicted)
    # Two things can be untypical: the coded frames of a subject, and the coded subjects.
    columns = np.stack([cells.sampled - cells.predicted, cells.predicted, cells.coded], axis=-1)
    means, centred = _leave_one_out(columns, is_coded)
    means[..., 1:2] -= _leave_one_out(cells.predicted[..., None], is_met)[0]
    slopes = _slopes(centred, is_coded)
    values = means[..., 2] - np.einsum("sck,sk->sc", means[..., :2], slopes)
    # Scaled per condition, so that fully coded subjects give the usual standard error.
    n = np.where(is_coded, is_coded.sum(axis=0), is_met.sum(axis=0))
    sway = (values[0] - values[1:]) * np.sqrt((n - 1) / n)
    return Estimates(values[0], sway, is_coded, RULE_OF_THREE / cells.looks.sum(axis=0))


def _leave_one_out(columns: FloatArray, present: BoolArray) -> tuple[FloatArray, FloatArray]:
    """The means over all subjects and then without each in turn; and each subject less the mean."""
    present = present[..., None]
    n, mean = present.sum(axis=0), columns.mean(axis=0, where=present)
    centred = np.where(present, columns - mean, 0)
    return np.concatenate([mean[None], mean - centred / (n - 1)]), centred


def _slopes(centred: FloatArray, is_coded: BoolArray) -> FloatArray:
    """Ridge slopes of the codes within conditions: from all subjects, then without each in turn."""
    n = is_coded.sum(axis=0)
    total = np.einsum("sci,scj->ij", centred, centred)
    own = np.einsum("sci,scj,c->sij", centred, centred, n / (n - 1))
    scatter = np.concatenate([total[None], total - own])
    freedom = (n - 1).sum() - np.r_[0, is_coded.sum(axis=1)]
    penalty = scatter[:, 2:, 2:].clip(1e-9) / freedom[:, None, None] / SLOPE_SPREAD**2
    slopes = np.linalg.solve(
        scatter[:, :2, :2] + penalty * np.eye(2), scatter[:, :2, 2:] + penalty * USUAL_SLOPE
    )
    return slopes[..., 0].clip(0, STEEPEST)


def margins(estimates: Estimates) -> FloatArray:
    """Half the width of each condition's interval."""
    error = np.linalg.norm(estimates.sway, axis=0)
    return np.maximum(_t(estimates.is_coded.sum(axis=0) - 1) * error, estimates.unseen)


def margins_between(estimates: Estimates, condition: int) -> FloatArray:
    """Half the width of the intervals of one condition less each of the later ones.

    The degrees of freedom are Welch's, but always fewer than the coded subjects. So full coding
    gives Welch's test between subjects, and the paired t-test within them.
    """
    one, others = slice(condition, condition + 1), slice(condition + 1, None)
    sway, is_coded = estimates.sway, estimates.is_coded
    variance = (sway**2).sum(axis=0) + 1e-30
    doubt = variance**2 / (is_coded.sum(axis=0) - 1)
    welch = (variance[one] + variance[others]) ** 2 / (doubt[one] + doubt[others])
    freedom = np.minimum(welch, (is_coded[:, one] | is_coded[:, others]).sum(axis=0) - 1)
    error = np.linalg.norm(sway[:, one] - sway[:, others], axis=0)
    unseen = np.maximum(estimates.unseen[one], estimates.unseen[others])
    return np.maximum(_t(freedom) * error, unseen)


def _t(freedom: FloatArray) -> FloatArray:
    return stdtrit(freedom, (1 + LEVEL) / 2)
