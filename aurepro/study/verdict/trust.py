"""What held-out scores say about each AU, and about each given code."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from aurepro.coder.examples import Examples
from aurepro.coder.learner import obstacles
from aurepro.data.frames import au_of, is_intensity
from aurepro.evaluation.folds import MIN_GROUPS, Split
from aurepro.runtime.arrays import FloatArray, Labels

# Landis and Koch's (1977) substantial and moderate agreement, with the interval one step lower.
LEVELS = {"good": (0.6, 0.4), "fair": (0.4, 0.2)}
TASKS = ("", "_between", "_events")  # how the names of their columns end
MIN_CODES = 5  # present, and as many absent
MIN_EVENTS = 10
MISCOUNTS = {"good": 1.25, "fair": 1.5}  # by what factor the number of events may be off
MAX_SLIPS = 100
SLIP_LOG_ODDS = np.log(10)  # ten to one against the given code
SLIP_LEVELS = 2.5


def untested(examples: Examples, split: Split, n_events: FloatArray) -> pd.DataFrame:
    """Why each column cannot be tested in each task, or "" if it can. It looks at no score."""
    larger = {"sequences": examples.person} if examples.has_subjects else {}
    larger["blocks"] = examples.sequence
    rows, unlearned = [], obstacles(examples.aus, examples.codes)
    for column, codes, events in zip(examples.aus, examples.codes.T, n_events):
        unseen = between = unlearned.get(column) or _untestable(codes, split) or ""
        if (
            not unseen
            and split.unit in larger
            and pd.Series(codes).groupby(larger[split.unit]).nunique().max() < 2
        ):
            unit = "subject" if split.unit == "sequences" else "video"
            unseen = f"it never changes within a {unit}, so knowing the {unit} is enough"
        counted = unseen
        if is_intensity(column):
            counted = "an intensity has no events"
        elif events < MIN_EVENTS and not between:
            counted = f"fewer than {MIN_EVENTS} events were coded frame by frame"
        rows.append((unseen, between, counted))
    return pd.DataFrame(rows, examples.aus, TASKS)


def judge(ours: pd.DataFrame, reasons: pd.DataFrame) -> pd.DataFrame:
    """Each column's trust and the reason for it, in each task.

    Trust goes by kappa or ICC because, unlike F1, they are 0 for a guess.
    """
    scores = {(row.au, row.metric): row for row in ours.itertuples()}
    rows = []
    for column, (unseen, between, counted) in reasons.iterrows():
        au, metric = au_of(column), "icc" if is_intensity(column) else "kappa"
        row = [("unknown", unseen)] if unseen else [_level(scores[au, metric])]
        if between or (au, f"{metric}-between") not in scores:
            lack = "too few codes have uncoded frames and another code near them"
            row.append(("unknown", between or lack))
        else:
            row.append(_level(scores[au, f"{metric}-between"]))
        if counted or (au, "event-f1") not in scores:
            row.append(("unknown", counted or "all its events were coded in one place"))
        else:
            row.append(_event_level(scores[au, "event-f1"], scores[au, "event-ratio"]))
        rows.append([word for pair in row for word in pair])
    names = [f"{name}{task}" for task in TASKS for name in ("trust", "reason")]
    return pd.DataFrame(rows, reasons.index, names)


def _untestable(codes: Labels, split: Split) -> str | None:
    """Why no score on these codes could tell learning from luck, if none could."""
    if not split.folds:
        return (
            "the pictures are near-copies" if split.unit == "copies" else "too few frames are coded"
        )
    lowest = np.nanmin(codes)
    sides = {"present": codes > lowest, f"at {lowest:g}" if lowest else "absent": codes == lowest}
    for name, side in sides.items():
        if side.sum() < MIN_CODES:
            return f"{name} in fewer than {MIN_CODES} coded frames"
        if len(np.unique(split.groups[side])) < MIN_GROUPS:
            return f"{name} in fewer than {MIN_GROUPS} {split.unit}"
    return None


def _level(row: Any) -> tuple[str, str]:
    name = {"icc": "ICC", "kappa": "kappa", "event": "event F1"}[row.metric.partition("-")[0]]
    reason = f"{name} {row.value:z.2f}, from {row.low:z.2f} to {row.high:z.2f}"
    for level, (value, low) in LEVELS.items():
        if row.value >= value and row.low >= low:
            return level, reason
    if row.value < LEVELS["fair"][0]:
        return "poor", reason
    return "unknown", f"too uncertain to say: {reason}"


def _event_level(f1: Any, ratio: Any) -> tuple[str, str]:
    """Counts and durations need the right events, and about the right number of them."""
    level, reason = _level(f1)
    off_by = max(ratio.value, 1 / max(ratio.value, 1e-9))
    if level == "good" and off_by > MISCOUNTS["good"]:
        level = "fair"
    if level == "fair" and off_by > MISCOUNTS["fair"]:
        level = "poor"
    return level, f"{reason}, with {ratio.value:.2f} times as many events as were coded"


def find_slips(examples: Examples, expected: FloatArray) -> pd.DataFrame:
    """The codes that are furthest from what a model that never saw them `expected`, worst first."""
    found = []
    for k, au in enumerate(examples.aus):
        coded = np.flatnonzero(~np.isnan(examples.codes[:, k] + expected[:, k]))
        code, guess = examples.codes[coded, k], expected[coded, k].astype(float)
        if is_intensity(au):
            surprise = np.abs(code - guess) / SLIP_LEVELS
        else:
            surprise = logit(np.abs(code - guess).clip(1e-9, 1 - 1e-9)) / SLIP_LOG_ODDS
        # Neighbouring frames tend to be doubted together, and one of them is enough to look at.
        runs = np.cumsum((np.diff(examples.sequence[coded], prepend=0) != 0) | (surprise <= 1))
        doubted = np.flatnonzero(surprise > 1)
        for i in pd.Series(surprise[doubted], doubted).groupby(runs[doubted]).idxmax():
            found.append(
                (surprise[i], examples.places[coded[i]], au, int(code[i]), round(guess[i], 3))
            )
    slips = pd.DataFrame(found, columns=["surprise", "place", "au", "code", "expected"])
    slips = slips.sort_values("surprise", ascending=False, kind="stable").head(MAX_SLIPS)
    return slips.drop(columns="surprise").astype({"place": int}).reset_index(drop=True)
