"""From the coded frames of trials to what they say of each subject in each condition."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from aurepro.data.events import runs
from aurepro.data.trials import Trials
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.study.conditions.estimator import Cells
from aurepro.study.labels import group_means

# Codes within the same two seconds are one look at the face; with no time, within 50 frames.
LOOK_SECONDS, LOOK_FRAMES = 2, 50
NEARLY_ALL = 0.95
# Coded frames are held to be hand-picked only on strong evidence of a shift that matters.
LEAST_SHIFT, BY_CHANCE = 0.05, 1e-5


def gather_cells(
    trials: Trials, cell: IntArray, shape: tuple[int, int], codes: FloatArray, blind: FloatArray
) -> Cells:
    """Average frames into trials, and trials into cells. `cell` is each trial's flat place.

    `codes` and `blind` go with the trials' frames, and `blind` is NaN where the face is lost. Lost
    frames count only in trials where a person coded some of them.
    """
    n_trials, is_lost, is_coded = len(cell), np.isnan(blind), ~np.isnan(codes)
    predicted = group_means(trials.trial, blind, n_trials)
    sees_lost = np.bincount(trials.trial[is_lost & is_coded], minlength=n_trials) > 0
    if sees_lost.any():
        predicted[sees_lost & np.isnan(predicted)] = np.nan_to_num(blind).mean()
        blind = np.where(is_lost & sees_lost[trials.trial], predicted[trials.trial], blind)
    counted = ~np.isnan(blind)
    weights = frame_weights(trials.trial[counted], is_coded[counted])
    trial, onset, frame = trials.trial[is_coded], trials.onset[is_coded], trials.frame[is_coded]
    moment = np.where(np.isnan(onset), frame // LOOK_FRAMES, np.nan_to_num(onset) // LOOK_SECONDS)
    per_trial = (
        group_means(trial, codes[is_coded], n_trials, weights),
        group_means(trial, blind[is_coded], n_trials, weights),
        predicted,
    )
    size = shape[0] * shape[1]
    is_new = (np.diff(trial, prepend=-1) != 0) | (np.diff(moment, prepend=-1) != 0)
    looks = np.bincount(cell[trial], is_new, size)
    per_cell: list[np.ndarray] = [*(group_means(cell, each, size) for each in per_trial), looks]
    return Cells(*(each.reshape(shape) for each in per_cell))


def frame_weights(trial: IntArray, is_coded: BoolArray) -> FloatArray:
    """How many of its trial's frames each coded frame stands for.

    A run of coded frames stands for itself and for half of the gap on either side, so a part that
    was coded densely counts no more than the rest. The trial is taken as a ring, since otherwise
    its first moments, when faces react, would count for less. No run reaches further than the
    usual distance between runs, so that a lone code at the edge of a long gap does not take over.
    """
    first, last = runs(is_coded, np.diff(trial, prepend=-1) == 0)
    owner = trial[first]
    length = np.bincount(trial)[owner]
    head, tail = np.searchsorted(owner, owner), np.searchsorted(owner, owner, "right") - 1
    run = np.arange(len(first))
    following = np.where(run == tail, head, run + 1)
    gaps = (first[following] - last - 1) % length
    after = np.minimum(gaps / 2, length / (tail - head + 1))
    before = np.empty_like(after)
    before[following] = after
    sizes = last - first + 1
    return np.repeat((before + sizes + after) / sizes, sizes)


def hand_picked(cells: Cells, highest: float) -> BoolArray:
    """For each condition, whether the face alone tells its coded frames from the others.

    That cannot be so in a random sample. It is if people code only the peaks of expressions.
    """
    shifts = pd.DataFrame((cells.sampled - cells.predicted) / highest)
    shift = shifts.mean().abs()
    by_chance = 2 * stdtr(shifts.count() - 1, -shift / shifts.sem())
    return ((shift > LEAST_SHIFT) & (by_chance < BY_CHANCE)).to_numpy()


def complete_ratings(
    intensity: FloatArray, occurrence: FloatArray, video: IntArray
) -> FloatArray | None:
    """An AU's intensities as a fair sample of its frames, or None if they cannot be made one.

    Labs often rate an AU only where it is present. Then its absent frames are 0.
    """
    present, absent, rated = occurrence == 1, occurrence == 0, ~np.isnan(intensity)
    if present.any() and rated[present].mean() >= NEARLY_ALL:
        usual = intensity[present & rated].mean()
        return np.select([rated, present, absent], [intensity, usual, 0], np.nan)
    # Otherwise, in the videos that have ratings, being rated must not hang on being present.
    among = (present | absent) & np.isin(video, video[rated])
    shares = pd.Series(rated[among]).groupby(present[among]).agg(["mean", "size"])
    if len(shares) == 2:
        gap, overall = np.ptp(shares["mean"]), rated[among].mean()
        chance = np.sqrt(overall * (1 - overall) * (1 / shares["size"]).sum())
        if gap > max(1 - NEARLY_ALL, 3 * chance):
            return None
    return intensity
