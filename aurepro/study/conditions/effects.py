"""effects.csv: each condition's rate or mean intensity, and their differences."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.data.frames import au_of, code_columns, is_intensity
from aurepro.data.trials import Trials
from aurepro.runtime.arrays import BoolArray, FloatArray
from aurepro.runtime.words import count, listing
from aurepro.study.conditions.estimator import Cells, estimate, margins, margins_between
from aurepro.study.conditions.sampling import complete_ratings, gather_cells, hand_picked

MIN_SUBJECTS = 3
STRONGEST = 5
TOO_FEW = (
    f"fewer than {MIN_SUBJECTS} subjects are coded in {{}}. Code a few frames of every subject "
    "there: `aurepro plan` with --trials picks them."
)
PICKED = (
    "the frames coded in {} look unlike the others, so they are no random sample. Code those that "
    "`aurepro plan` picks, and give the frames that you chose yourself a `reason` in their sheet."
)


class Effects(NamedTuple):
    """effects.csv, and sentences that say what it lacks and what to code for it."""

    table: pd.DataFrame
    notes: list[str]


def compare_conditions(
    trials: Trials, codes: pd.DataFrame, blind: pd.DataFrame, usable: BoolArray, chosen: BoolArray
) -> Effects:
    """Estimate what full hand coding would find. All arguments but `trials` go with the frames.

    `blind` has predictions that owe nothing to the subject's own codes. Frames that were `chosen`
    for their doubt are no random sample, so their codes are set aside.
    """
    ids = trials.table
    subject, subjects = pd.factorize(ids["subject"], sort=True)
    condition, conditions = pd.factorize(ids["condition"], sort=True)
    cell, shape = subject * len(conditions) + condition, (len(subjects), len(conditions))
    named = np.asarray(subjects != "")
    video = ids.groupby(["subject", "sequence"]).ngroup().to_numpy()[trials.trial]
    usable, chosen = usable[trials.rows], chosen[trials.rows]

    def sample(column: str) -> FloatArray:
        if column not in codes:
            return np.full(len(chosen), np.nan)
        return np.where(chosen, np.nan, codes[column].to_numpy(float)[trials.rows])

    tables, lacking = [], defaultdict(list)
    for column in code_columns(codes):
        highest = STRONGEST if is_intensity(column) else 1
        values, obstacle = _fair_sample(column, sample(column), sample(au_of(column)), video)
        predictions = _filled(blind[column].to_numpy(float)[trials.rows], usable)
        everyone = gather_cells(trials, cell, shape, values, predictions)
        cells = Cells(*(part[named] for part in everyone))
        few = np.sum(~np.isnan(cells.coded), axis=0) < MIN_SUBJECTS
        picked = hand_picked(cells, highest) & ~few
        table = _rows(cells, ~few & ~picked, conditions.to_numpy(), highest)
        tables.append(table.assign(au=column)[["au", *table]])
        if few.any() and named.any():
            lacking[obstacle or TOO_FEW.format(listing(conditions[few]))].append(column)
        if picked.any():
            lacking[PICKED.format(listing(conditions[picked]))].append(column)
    notes = [f"No number for {listing(columns)}: {why}" for why, columns in lacking.items()]
    return Effects(pd.concat(tables, ignore_index=True), _design_notes(ids, chosen) + notes)


def _fair_sample(
    column: str, values: FloatArray, occurrence: FloatArray, video: np.ndarray
) -> tuple[FloatArray, str]:
    """The codes to count; or none, and why, where being coded hangs on what the face shows."""
    nothing = np.full_like(values, np.nan)
    if (occurrence == 1).any() and not (occurrence == 0).any():
        return nothing, "no frame is coded as absent. An empty cell means not coded: write 0."
    if not is_intensity(column):
        return values, ""
    ratings = complete_ratings(values, occurrence, video)
    if ratings is None:
        return nothing, (
            "frames that show the AU are rated more or less often than frames that do not, which "
            "would bias the mean. Rate every coded frame that shows it."
        )
    return ratings, ""


def _filled(blind: FloatArray, usable: BoolArray) -> FloatArray:
    """Where an AU could not be learned, a constant stands in, and the hand codes decide."""
    known = blind[~np.isnan(blind)]
    return np.where(usable, np.nan_to_num(blind, nan=known.mean() if len(known) else 0), np.nan)


def _rows(
    cells: Cells, has_number: BoolArray, conditions: np.ndarray, highest: float
) -> pd.DataFrame:
    """One column's rows: each condition, and then each pair."""
    is_met, is_coded = ~np.isnan(cells.predicted), ~np.isnan(cells.coded)
    value, margin = np.full(len(conditions), np.nan), np.full((len(conditions),) * 2, np.nan)
    able = np.flatnonzero(has_number)
    if len(able):
        estimates = estimate(Cells(*(part[:, able] for part in cells)))
        value[able] = estimates.value.clip(0, highest)
        margin[able, able] = margins(estimates)
        for place, condition in enumerate(able):
            margin[condition, able[place + 1 :]] = margins_between(estimates, place)
    one, other = np.hstack([np.diag_indices(len(conditions)), np.triu_indices(len(conditions), 1)])
    is_pair = one != other
    value = np.where(is_pair, value[one] - value[other], value[one])
    lowest = np.where(is_pair, -highest, 0)
    return pd.DataFrame(
        {
            "condition": conditions[one],
            "versus": np.where(is_pair, conditions[other], ""),
            "value": value,
            "low": np.maximum(value - margin[one, other], lowest),
            "high": np.minimum(value + margin[one, other], highest),
            "subjects": _in_either(is_met)[one, other],
            "coded_subjects": _in_either(is_coded)[one, other],
        }
    ).round(4)


def _in_either(present: BoolArray) -> np.ndarray:
    """For each two conditions, how many subjects are in one or both."""
    absent = (~present).astype(float)
    return len(present) - (absent.T @ absent).astype(int)


def _design_notes(ids: pd.DataFrame, chosen: BoolArray) -> list[str]:
    notes = []
    if len(unnamed := ids["sequence"][ids["subject"] == ""].unique()):
        notes.append(
            f"No subject is known for {listing(unnamed)}, and comparisons count subjects, so "
            "they leave those videos out. --subjects names them."
        )
    if ids["condition"].nunique() == 1:
        notes.append(
            f"All trials are in the condition {listing(ids['condition'].unique())}, so there is "
            "nothing to compare it with."
        )
    if chosen.any():
        notes.append(
            f"The codes of {count(int(chosen.sum()), 'frame')} from code_next.csv improve the "
            "labels, but are no random sample. To narrow the comparisons, code another "
            "`aurepro plan` with a new --seed."
        )
    return notes
