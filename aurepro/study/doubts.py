"""Stop where the faces plainly contradict a sheet, since all that follows would be wrong.

Each check first asks something cheap of the codes alone, and fits a regression only if that
leaves room for doubt. It takes the evidence of held-out frames to stop a run.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from aurepro.coder.examples import Examples, gather_examples, spread
from aurepro.coder.learner import learn_regression
from aurepro.coder.time.clock import TICKS_PER_SECOND, clock_of, nearest_codes, usual_frame_rate
from aurepro.data.frames import KEY, is_intensity
from aurepro.evaluation import mean_metric
from aurepro.features.table import FeatureTable
from aurepro.runtime.arrays import BoolArray, FloatArray
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import listing

MAX_ROWS, MIN_ROWS = 1_500, 20
OVERRULE = "If the codes are as you mean them, add --trust-codes."


@one_blas_thread()
def doubt_codes(table: FeatureTable, codes: pd.DataFrame, examples: Examples, name: str) -> None:
    """Raise an `InputError` about the sheet `name` if the measurements give good cause."""
    sample = replace(examples, clips=None).take(spread(np.arange(len(examples.codes)), MAX_ROWS))
    if len(sample.codes) < MIN_ROWS:
        return
    doubt = (
        _shifted(table, codes, sample) or _only_action(table, codes) or _skipped_aus(table, sample)
    )
    if doubt:
        raise InputError(f"{name} {doubt} {OVERRULE}")


def _held_out(examples: Examples) -> FloatArray:
    return learn_regression(examples, examples.split(0).folds, 0)[2]


def _fit_of(examples: Examples) -> float:
    """How well held-out scores follow the codes, from 0 for not at all to 1."""
    return float(np.nan_to_num(mean_metric("pcc", examples.codes, _held_out(examples))))


def _shifted(table: FeatureTable, codes: pd.DataFrame, sample: Examples) -> str:
    """Numbered pictures, whose codes belong to the picture before or after."""
    frames = table.frames[KEY]
    if table.recipe.reaches or frames.duplicated(KEY[:2]).mean() < 0.5:
        return ""  # in video, a frame's neighbour looks the same
    if (as_given := _fit_of(sample)) > 0.6:
        return ""
    sheet = codes.set_axis(pd.MultiIndex.from_frame(frames)).iloc[table.rows[sample.places]]
    for shift, cure in ((1, "Add 1 to"), (-1, "Take 1 from")):
        moved = sheet.reindex(
            pd.MultiIndex.from_frame(frames.assign(frame=frames["frame"] - shift))
        )
        if moved.notna().any(axis=1).sum() < max(len(sheet) / 2, MIN_ROWS):
            continue
        if (fit := _fit_of(gather_examples(table, moved, 0))) > max(as_given, 0.1) + 0.25:
            return (
                f"fits the pictures far better if it is shifted by one: the correlation rises from "
                f"{as_given:z.2f} to {fit:.2f}. {cure} each frame number of the sheet."
            )
    return ""


def _only_action(table: FeatureTable, codes: pd.DataFrame) -> str:
    """Video in which only the frames where something happens have a row."""
    coded = codes.notna().any(axis=1).to_numpy()
    if not table.recipe.reaches or (codes[coded] > 0).any(axis=1).mean() < 0.98:
        return ""
    # The frames to compare with lie in the coded videos, in gaps that are wider than usual.
    coded, clock = coded[table.rows], clock_of(table.people, usual_frame_rate(table.people))
    away = nearest_codes(clock, np.where(coded, 1, np.nan)[:, None])[1][:, 0]
    others = np.isfinite(away) & (away > np.quantile(np.diff(clock[coded]), 0.25))
    # Being coded is learned as if it were an AU.
    column = np.full(len(coded), np.nan)
    for value, these in ((1, coded), (0, others)):
        column[table.rows[spread(np.flatnonzero(these), MAX_ROWS // 2)]] = value
    examples = gather_examples(table, pd.DataFrame({"AU0": column}), 0)
    has_row = examples.codes[:, 0] == 1
    if min(has_row.sum(), (~has_row).sum()) < MIN_ROWS:
        return ""
    # Were the coded frames typical, the area would be a half, give or take its standard error.
    n_apart = 1 + np.sum(np.diff(examples.clock[has_row]) >= TICKS_PER_SECOND)
    area = roc_auc_score(has_row, _held_out(examples)[:, 0])
    if n_apart < 8 or area < max(0.5 + 2.5 / np.sqrt(12 * n_apart), 0.6):
        return ""
    return (
        "has an AU in nearly every row, and its frames look plainly unlike the other frames of "
        "their videos. If only frames with an AU got a row, every rate would come out too high. "
        "Add rows with 0 for the frames that were watched and showed nothing, or give the codes "
        "as events with --watched."
    )


def _skipped_aus(table: FeatureTable, sample: Examples) -> str:
    """An AU that was looked for in some people only, and so seems absent in the others."""
    by_person = pd.DataFrame(sample.codes).groupby(sample.person)
    silent = ((by_person.transform("max") == 0) & (by_person.transform("count") >= 10)).to_numpy()
    suspects = [
        k
        for k, au in enumerate(sample.aus)
        if not is_intensity(au)
        and len(np.unique(sample.person[silent[:, k]])) >= 2
        and np.nansum(sample.codes[:, k]) >= max(MIN_ROWS, 0.1 * np.sum(~silent[:, k]))
    ]
    if not suspects:
        return ""
    codes = np.where(silent, np.nan, sample.codes)[:, suspects]
    scores = _held_out(replace(sample, aus=[sample.aus[k] for k in suspects], codes=codes))
    for k, column, score in zip(suspects, codes.T, scores.T):
        if (showing := _plainly_shown(sample, column, score, silent[:, k])).any():
            frames = table.frames.iloc[table.rows[sample.places[showing]]]
            names = frames["subject" if sample.has_subjects else "sequence"].unique()
            return (
                f"never gives {sample.aus[k]} to {listing(names)}, whose faces plainly show it. If "
                "it was not coded for them, give the sheet a column per AU and leave those cells "
                "empty, since an AU that is missing from a FACS string counts as absent."
            )
    return ""


def _plainly_shown(
    sample: Examples, codes: FloatArray, scores: FloatArray, silent: BoolArray
) -> BoolArray:
    """The frames of those silent people who show the AU about as much as the others do."""
    nobody = np.zeros(len(codes), bool)
    if np.isnan(scores).any():
        return nobody
    plain = scores > np.median(scores[codes == 1])
    usual, by_mistake = plain[~np.isnan(codes)].mean(), plain[codes == 0].mean()
    if by_mistake > usual / 3:  # even a high score proves little
        return nobody
    shares = pd.Series(plain).groupby(sample.person).transform("mean").to_numpy()
    showing = silent & (shares >= (usual + by_mistake) / 2)
    n_showing, n_silent = (len(np.unique(sample.person[each])) for each in (showing, silent))
    # Among many people, a few have resting faces that look like the AU.
    needed = max(2, n_silent / 2, len(np.unique(sample.person)) / 6)
    moments = sample.clock[plain & showing]
    if sample.recipe.reaches:  # in video, the frames of one second say the same
        moments = np.unique(moments // TICKS_PER_SECOND)
    return showing if n_showing >= needed and len(moments) >= 10 else nobody
