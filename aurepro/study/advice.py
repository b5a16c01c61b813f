"""Which frames to code next, and which given codes to look at again."""

from math import ceil

import numpy as np
import pandas as pd

from aurepro.coder.examples import spread
from aurepro.coder.learner import fit_scaler, kernel_gamma
from aurepro.coder.ridge import PENALTIES, USUAL_PENALTY
from aurepro.data.frames import KEY, code_columns, occurrence_columns
from aurepro.features.kernel import similarity
from aurepro.features.people import time_order
from aurepro.features.table import FeatureTable
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread
from aurepro.study.verdict.assessment import Assessment

MAX_FRAMES = 100
MAX_COMPARED = 1_000  # of the open frames, and of the coded ones
NOISE = float(PENALTIES[USUAL_PENALTY])


def code_next(table: FeatureTable, labels: pd.DataFrame, assessment: Assessment) -> pd.DataFrame:
    """code_next.csv: the frames whose coding should teach most, and then the possible slips."""
    uncertain = table.frames[KEY].iloc[most_informative(table, labels)].assign(reason="uncertain")
    advice = pd.concat(
        [uncertain, assessment.slips.assign(reason="possible slip")], ignore_index=True
    )
    return advice.astype({"code": "Int64", "expected": float})


@one_blas_thread()
def most_informative(table: FeatureTable, labels: pd.DataFrame) -> IntArray:
    """The row numbers of up to a fifth of the frames that are still open, best first.

    The most doubtful frames are often just odd ones, which teach less than random frames do. So
    each pick is the one that says most about all the doubtful frames that look like it.
    """
    aus = code_columns(labels)
    coded = labels[[f"{au}_coded" for au in aus]].to_numpy() == 1
    n_open = np.sum(labels[aus].notna().to_numpy() & ~coded, axis=1)
    doubt, order = _doubt(labels), time_order(table.frames)
    is_open, is_known = (n_open > 0) & (doubt > 0), coded.sum(axis=1) > n_open
    candidates, known = (spread(order[each[order]], MAX_COMPARED) for each in (is_open, is_known))
    if not len(candidates):
        return candidates
    rows, _, features = table.take(np.isin(np.arange(len(labels)), np.r_[candidates, known]))
    points, open_ = fit_scaler(table.recipe, features)(features), np.isin(rows, candidates)
    covariance = _unexplained(points[open_], points[is_known[rows]], kernel_gamma(points))
    n_wanted = min(MAX_FRAMES, ceil(len(covariance) / 5))
    return rows[open_][reduce_variance(covariance, doubt[rows[open_]], n_wanted)]


def _doubt(labels: pd.DataFrame) -> FloatArray:
    """Each frame's summed variance, with rare AUs weighing more; equal with only intensities."""
    variances = []
    for au in occurrence_columns(labels):
        p = labels[f"{au}_p"].fillna(0).to_numpy()
        variances.append(p * (1 - p) / np.sqrt(max(p.mean(dtype=float), 0.02)))
    return np.sum(variances, axis=0) if variances else np.ones(len(labels))


def _unexplained(points: FloatArray, known: FloatArray, gamma: float) -> FloatArray:
    """The kernel's covariance between points that is left once the `known` ones are coded."""
    across = similarity(known, points, gamma)
    among = similarity(known, known, gamma) + NOISE * np.eye(len(known), dtype=known.dtype)
    return similarity(points, points, gamma) - across.T @ np.linalg.solve(among, across)


def reduce_variance(covariance: FloatArray, weights: FloatArray, n_wanted: int) -> list[int]:
    """Greedy A-optimal design: pick in turn the point that removes most weighted variance."""
    left, weights = covariance.copy(), weights.astype(covariance.dtype)
    picks: list[int] = []
    for _ in range(n_wanted):
        gain = weights * (left**2 @ weights) / (np.diag(left) + NOISE)
        gain[picks] = -1
        picks.append(pick := int(gain.argmax()))
        left -= np.outer(left[pick], left[pick] / (left[pick, pick] + NOISE))
    return picks
