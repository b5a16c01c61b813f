"""The contents of labels.csv and summary.csv, and the rates that trials.csv shares with them."""

import numpy as np
import pandas as pd

from aurepro.coder.model import Model
from aurepro.coder.time.clock import clock_of, nearest_codes
from aurepro.coder.time.timing import REACH
from aurepro.data.columns import feature_columns
from aurepro.data.events import in_order, runs
from aurepro.data.frames import INTENSITY, KEY, au_column, occurrence_columns
from aurepro.features.people import people
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray

LEAST_SEPARATION = 0.1  # an AU that is learned any worse is widened no further


def label_table(frames: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """labels.csv: each frame's key, its labels, and its time."""
    return pd.concat([frames[KEY], labels], axis=1).assign(time=frames.get("time", np.nan))


def usable_frames(frames: pd.DataFrame) -> BoolArray:
    """Whether each frame has a usable face. Readers make the other frames all NaN."""
    return frames[feature_columns(frames)[0]].notna().to_numpy()


def summarise(frames: pd.DataFrame, labels: pd.DataFrame, model: Model) -> pd.DataFrame:
    """summary.csv: each sequence's rate of each AU, the share that a person coded, and events."""
    footage = in_order(frames)
    rows, video = footage.rows, footage.video
    heads = np.flatnonzero(np.diff(video, prepend=-1))
    summary = {key: frames[key].array[rows[heads]] for key in KEY[:2]}
    summary["frames"] = np.bincount(video)
    summary["usable_frames"] = np.bincount(video[usable_frames(frames)[rows]], minlength=len(heads))
    shares, more = rates(labels, model, rows, video, len(heads)), {}
    for au, rate in shares.items():
        onsets, _ = runs(labels[au].to_numpy()[rows] == 1, footage.follows)
        more[f"{au}_coded"] = group_means(video, labels[f"{au}_coded"].to_numpy()[rows], len(heads))
        more[f"{au}_events"] = count_events(video[onsets], rate)
    return pd.DataFrame(summary | shares | more).round(4)


def count_events(group: IntArray, rate: FloatArray) -> pd.arrays.IntegerArray:
    """How many events each group has; empty where it has no rate."""
    return pd.arrays.IntegerArray(np.bincount(group, minlength=len(rate)), np.isnan(rate))


def rates(
    labels: pd.DataFrame, model: Model, rows: IntArray, group: IntArray, size: int
) -> dict[str, FloatArray]:
    """The share of each group's frames that show each AU. `group` goes with `rows` of the labels.

    Labels would overcount rare AUs, since their thresholds are chosen for F1, and probabilities
    are shrunk toward the usual rate. So away from the codes, probabilities are widened until they
    vary as much as codes do. Calibrated ones have `sensitivity - false_alarm` of that variance.

    Rogan and Gladen divide by that share, and we by its root. Their count takes errors to be alike
    in all videos, but AUs come together, and it overstates the differences between BP4D's tasks.
    """
    found, aus = {}, occurrence_columns(labels)
    for au, remote in zip(aus, _remoteness(labels, model, aus).T):
        k, p, remote = model.aus.index(au), labels[f"{au}_p"].to_numpy(float)[rows], remote[rows]
        separation = model.sensitivity[k] - model.false_alarm[k]
        usual = model.false_alarm[k] / max(1 - separation, 1e-9)
        widening = max(separation, LEAST_SEPARATION) ** -0.5 - 1
        is_open = remote > 0
        # However the open frames are widened, they cannot undo what a person coded.
        lowest = group_means(group, p * ~is_open, size)
        highest = group_means(group, p * ~is_open + is_open, size)
        found[au] = group_means(group, p + remote * widening * (p - usual), size).clip(
            lowest, highest
        )
        if au in model.unlearned:
            found[au][group_means(group, is_open, size) > 0] = np.nan
    return found


def _remoteness(labels: pd.DataFrame, model: Model, aus: list[str]) -> FloatArray:
    """Per frame and AU: 0 on a code, rising to 1 where the face alone decides."""
    codes = np.full((len(labels), len(aus)), np.nan, np.float32)
    for column, au in zip(codes.T, aus):
        is_known = labels[f"{au}_coded"] == 1
        if (rated := f"{au_column(au, INTENSITY)}_coded") in labels:  # a rating may settle it
            is_known |= (labels[rated] == 1) & labels[f"{au}_p"].isin((0, 1))
        column[is_known] = 0
    remote = np.isnan(codes).astype(np.float32)
    if model.timing is not None and not remote.all():
        everyone = people(labels)
        order = np.concatenate([person.rows for person in everyone])
        distance = nearest_codes(clock_of(everyone, model.timing.frame_rate), codes[order])[1]
        remote[order] = np.minimum(distance / REACH, 1)
    return remote


def group_means(
    group: IntArray, values: np.ndarray, size: int, weights: FloatArray | float = 1
) -> FloatArray:
    """The mean of each group's known values, and NaN for a group with none."""
    is_known = ~np.isnan(values)
    weights = weights * is_known
    total = np.bincount(group, weights, size)
    sums = np.bincount(group, weights * np.where(is_known, values, 0), size)
    return sums / np.where(total > 0, total, np.nan)
