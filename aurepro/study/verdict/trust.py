"""What held-out scores say about each AU, and about each given code."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from aurepro.coder.examples import Examples
from aurepro.coder.learner import obstacle
from aurepro.data.frames import KEY, au_of, is_intensity
from aurepro.evaluation.folds import MIN_GROUPS
from aurepro.runtime.arrays import FloatArray, IntArray, Labels

# Landis and Koch's (1977) substantial and moderate agreement, with the interval one step lower.
LEVELS = {"good": (0.6, 0.4), "fair": (0.4, 0.2)}
MIN_CODES = 5  # present, and as many absent
MAX_SLIPS = 100
SLIP_LOG_ODDS = np.log(10)  # ten to one against the given code
SLIP_LEVELS = 2.5


def judge(examples: Examples, ours: pd.DataFrame, kind: str, groups: IntArray) -> pd.DataFrame:
    """Each column's trust and the reason, from kappa or ICC: unlike F1, they are 0 for a guess."""
    scores = {(row.au, row.metric): row for row in ours.itertuples()}
    larger = {"sequences": examples.person} if examples.has_subjects else {}
    larger["blocks"] = examples.sequence
    verdicts = []
    for column, codes in zip(examples.aus, examples.codes.T):
        if reason := obstacle(codes, column) or _untestable(codes, kind, groups, larger.get(kind)):
            verdicts.append(("unknown", reason))
        else:
            verdicts.append(
                _level(scores[au_of(column), "icc" if is_intensity(column) else "kappa"])
            )
    return pd.DataFrame(verdicts, examples.aus, ["trust", "reason"])


def _untestable(codes: Labels, kind: str, groups: IntArray, larger: IntArray | None) -> str | None:
    """Why no score on these codes could tell learning from luck or memory, if none could."""
    if kind == "nothing":
        return "too few frames are coded"
    lowest = np.nanmin(codes)
    sides = {"present": codes > lowest, f"at {lowest:g}" if lowest else "absent": codes == lowest}
    for name, side in sides.items():
        if side.sum() < MIN_CODES:
            return f"{name} in fewer than {MIN_CODES} coded frames"
        if len(np.unique(groups[side])) < MIN_GROUPS:
            return f"{name} in fewer than {MIN_GROUPS} {kind}"
    if larger is not None and pd.Series(codes).groupby(larger).nunique().max() < 2:
        unit = "subject" if kind == "sequences" else "video"
        return f"it never changes within a {unit}, so knowing the {unit} would be enough"
    return None


def _level(row: Any) -> tuple[str, str]:
    name = "ICC" if row.metric == "icc" else "kappa"
    reason = f"{name} {row.value:z.2f}, from {row.low:z.2f} to {row.high:z.2f}"
    for level, (value, low) in LEVELS.items():
        if row.value >= value and row.low >= low:
            return level, reason
    if row.value < LEVELS["fair"][0]:
        return "poor", reason
    return "unknown", f"too uncertain to say: {reason}"


def find_slips(
    frames: pd.DataFrame, examples: Examples, scores: FloatArray, trusted: list[bool]
) -> pd.DataFrame:
    """The codes of trusted AUs that a model which never saw them finds least likely, worst first.

    `expected` is that model's probability, or its intensity.
    """
    found = []
    for k in np.flatnonzero(trusted):
        coded = np.flatnonzero(~np.isnan(examples.codes[:, k] + scores[:, k]))
        code, score = examples.codes[coded, k], scores[coded, k].astype(float)
        if is_intensity(examples.aus[k]):
            expected = score.clip(0, 5)
            surprise = np.abs(code - expected) / SLIP_LEVELS
        else:
            expected, surprise = expit(score), score * (1 - 2 * code) / SLIP_LOG_ODDS
        # Neighbouring frames tend to be doubted together, and one of them is enough to look at.
        runs = np.cumsum((np.diff(examples.sequence[coded], prepend=0) != 0) | (surprise <= 1))
        doubted = np.flatnonzero(surprise > 1)
        for i in pd.Series(surprise[doubted], doubted).groupby(runs[doubted]).idxmax():
            row = examples.rows[coded[i]]
            found.append((surprise[i], row, examples.aus[k], int(code[i]), round(expected[i], 3)))
    slips = pd.DataFrame(found, columns=["surprise", "row", "au", "code", "expected"])
    slips = slips.sort_values("surprise", ascending=False, kind="stable").head(MAX_SLIPS)
    keys = frames[KEY].iloc[slips["row"].to_numpy(int)].set_axis(slips.index)
    return keys.join(slips[["au", "code", "expected"]]).reset_index(drop=True)
