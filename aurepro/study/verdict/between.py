"""The second task: label the frames between and beside the codes of a video.

Only coded frames can be scored, and a hidden code is further from its neighbours than most
uncoded frames are. So the errors on hidden codes are scaled by how much more or less doubt the
coder has about the uncoded frames than about those, separately for each band of distance.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.coder.examples import Examples
from aurepro.coder.learner import learn_model
from aurepro.coder.model import Model
from aurepro.coder.time.clock import APART, nearest, nearest_codes
from aurepro.coder.time.timing import REACH, Prediction
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels
from aurepro.runtime.parallel import parallel_map
from aurepro.study.coding import Coding
from aurepro.study.verdict.scores import NEAREST, OURS

MAX_FRAMES = 100_000  # those of the people who are tested
BANDS = np.array([2, 8, 32, 128])  # ticks to the nearest code
MIN_IN_BAND = 20
DRIFT_TICKS = 50
# The further apart the codes, the more short events fall between them unseen. So in each band,
# this share of the logarithm of the scaling is given up for caution.
CAUTIONS = np.array([0.1, 0.1, 0.1, 0.25, 0.35])


class Guesses(NamedTuple):
    """Some frames, as labelled without a code of their own."""

    groups: IntArray
    distance: FloatArray
    labels: FloatArray
    """Indexed [frame, column, 0 for ours or 1 for the nearest code]."""
    doubt: FloatArray
    """The error that the coder expects of each label."""


class Between(NamedTuple):
    sums: dict[str, FloatArray]
    """As `group_sums` would be for the uncoded frames, if their truth were known."""
    expected: FloatArray
    """What its neighbours and the face say of each example; NaN where it was not tested."""


def label_between(coding: Coding, groups: IntArray) -> Between:
    """Hide codes in the coded videos, learn again, and label them from the codes that are left.

    `groups` are the held-out units of all the frames.
    """
    table, examples = coding.table, coding.examples
    expected = np.full(examples.codes.shape, np.nan)
    if coding.model.timing is None:
        return Between({}, expected)
    people = np.random.default_rng(coding.model.seed).permutation(np.unique(examples.person))
    n_frames = np.cumsum(np.bincount(table.person)[people])
    people = np.sort(people[: 1 + np.searchsorted(n_frames, MAX_FRAMES)])
    part, rows = table.only(people), np.flatnonzero(np.isin(table.person, people))
    clock, given, graded = coding.clock[rows], coding.given[rows], coding.model.graded
    delivered = Prediction(*(each[rows] for each in coding.prediction))
    uncoded = _guesses(delivered, clock, given, groups[rows], graded)
    distances = uncoded.distance[(uncoded.distance > 0) & (uncoded.distance <= REACH)]
    hidings = _hidings(examples.clock, float(np.quantile(distances, 0.9)) if len(distances) else 0)
    models = parallel_map(partial(_learn_without, examples, coding.model.seed), hidings)

    tested, truth, example = [], [], nearest(clock, examples.clock)
    for number, (hidden, model) in enumerate(zip(hidings, models)):
        shown = np.where(hidden[example, None], np.nan, given)
        found = model.predict(part, shown)
        which = np.flatnonzero(hidden & np.isin(examples.person, people))
        places = np.searchsorted(rows, examples.places[which])
        guesses = _guesses(found, clock, shown, groups[rows], graded)
        tested.append(Guesses._make(each[places] for each in guesses))
        truth.append(examples.codes[which])
        if number < 2:
            expected[which] = np.where(tested[-1].distance <= REACH, found.expected[places], np.nan)
    if not tested:
        return Between({}, expected)
    hidden_guesses = Guesses(*map(np.concatenate, zip(*tested)))
    sums = _carry_over(hidden_guesses, np.concatenate(truth), uncoded, graded, groups.max() + 1)
    return Between({OURS: sums[..., 0], NEAREST: sums[..., 1]}, expected)


def _hidings(clock: FloatArray, far: float) -> list[BoolArray]:
    """Which examples to hide: every other one and, if uncoded frames lie further off, runs."""
    gaps = np.diff(clock, prepend=-APART)
    if not (gaps < APART).any():
        return []
    usual, odd = np.median(gaps[gaps < APART]), np.arange(len(clock)) % 2 == 1
    if far <= 2 * usual:
        return [odd, ~odd]
    stretches = pd.Series(clock).groupby(np.cumsum(gaps > 10 * usual))
    start, end = stretches.transform("min"), stretches.transform("max")
    later = ((clock - start) // np.minimum((end - start + 1) / 2, REACH) % 2 == 1).to_numpy()
    return [odd, ~odd, later, ~later] if later.any() else [odd, ~odd]


def _learn_without(examples: Examples, seed: int, hidden: BoolArray) -> Model:
    return learn_model(examples.take(np.flatnonzero(~hidden)), seed, with_prior=False)


def _guesses(
    found: Prediction, clock: FloatArray, shown: Labels, groups: IntArray, graded: BoolArray
) -> Guesses:
    copied, distance = nearest_codes(clock, shown)
    distance[np.isnan(found.labels)] = np.inf
    labels = np.stack([found.labels, copied], axis=-1)
    chance_of_error = np.abs(labels - found.expected[..., None])
    drift = -np.expm1(-distance / DRIFT_TICKS)  # an intensity's squared error grows like this
    doubt = np.where(graded[:, None], drift[..., None], chance_of_error)
    return Guesses(groups, distance, labels, doubt)


def _carry_over(
    hidden: Guesses, truth: Labels, uncoded: Guesses, graded: BoolArray, n_groups: int
) -> FloatArray:
    """Sums of the uncoded frames, indexed [group, sum, column, method]."""
    sums = np.zeros((n_groups, 6, *hidden.labels.shape[1:]))
    for k, method in np.ndindex(sums.shape[2:]):
        tested = (hidden.distance[:, k] <= REACH) & ~np.isnan(truth[:, k])
        open_ = (uncoded.distance[:, k] > 0) & (uncoded.distance[:, k] <= REACH)
        weights = _weights(
            hidden.distance[tested, k],
            hidden.doubt[tested, k, method],
            uncoded.distance[open_, k],
            uncoded.doubt[open_, k, method],
            wrong=~graded[k] & (hidden.labels[tested, k, method] != truth[tested, k]),
            is_ours=method == 0,
        )
        if weights is None:
            continue
        t, p, given = (
            truth[tested, k],
            hidden.labels[tested, k, method],
            uncoded.labels[open_, k, method],
        )
        n, total, squares = (
            np.bincount(uncoded.groups[open_], term, n_groups) for term in (None, given, given**2)
        )
        # The labels' own sums are known. The truth's differ from them by the errors alone.
        more, more_squares, more_products = (
            np.bincount(hidden.groups[tested], weights * term, n_groups)
            for term in (t - p, t**2 - p**2, t * p - p**2)
        )
        sums[:, :, k, method] = np.transpose(
            [n, total + more, total, squares + more_squares, squares, squares + more_products]
        )
    return sums


def _weights(
    distance: FloatArray,
    doubt: FloatArray,
    open_distance: FloatArray,
    open_doubt: FloatArray,
    wrong: BoolArray,
    is_ours: bool,
) -> FloatArray | None:
    """For how many uncoded frames each hidden code's error stands; None with too few of either."""
    band: IntArray = np.searchsorted(BANDS, distance)
    open_band: IntArray = np.searchsorted(BANDS, open_distance)
    filled = np.flatnonzero(np.bincount(band) >= MIN_IN_BAND)
    if not len(filled) or not len(open_band):
        return None
    band, open_band = nearest(band, filled), nearest(open_band, filled)
    n_open, n_hidden = np.bincount(open_band, minlength=len(filled)), np.bincount(band)
    mean_open = np.bincount(open_band, open_doubt, len(filled)) / np.maximum(n_open, 1)
    # Errors that the coder did not expect are not multiplied by how little it expected them.
    seen = np.minimum(np.bincount(band, wrong) / n_hidden, mean_open)
    ratio = mean_open / (np.maximum(np.bincount(band, doubt) / n_hidden, seen) + 1e-4)
    cautious = ratio ** (1 - CAUTIONS[filled])
    if is_ours:  # to overstate the baseline's errors as well would flatter us
        cautious = np.maximum(cautious, ratio ** (1 + CAUTIONS[filled]))
    return (cautious * n_open / n_hidden)[band]
