"""Which AUs, expressions and frames of each database the papers use."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aurepro.runtime.arrays import IntArray, check_choice, check_labels
from aurepro.runtime.errors import InputError


def _aus(*numbers: int) -> list[str]:
    return [f"AU{number}" for number in numbers]


OCCURRENCE_AUS = {
    "ckplus": _aus(1, 2, 4, 5, 6, 7, 9, 12, 17, 23, 24, 25, 27),
    "semaine": _aus(1, 2, 4, 5, 6, 7, 12, 17, 25, 26),
    "bp4d": _aus(1, 2, 4, 6, 7, 10, 12, 14, 15, 17, 23, 24),
}
INTENSITY_AUS = {
    "bp4d": _aus(6, 10, 12, 14, 17),
    "pain": _aus(4, 6, 7, 9, 10, 12, 20, 25, 26, 43),
}
MLML_AUS = {
    "ckplus": _aus(1, 2, 4, 5, 6, 7, 9, 12, 14, 15, 17, 20, 23, 24, 25, 27),
    "semaine": OCCURRENCE_AUS["semaine"],
}
EXPRESSIONS = {  # CK+'s emotions and BP4D's tasks are in the order of their numbers
    "ckplus": ("anger", "contempt", "disgust", "fear", "happiness", "sadness", "surprise"),
    "semaine": ("fear", "anger", "happiness", "sadness", "disgust", "contempt", "amusement"),
    "bp4d": ("happiness", "sadness", "surprise", "embarrassment", "fear", "pain", "anger",
             "disgust"),
}  # fmt: skip
FRAMES_PER_DRAW = 5


def intensity_names(name: str) -> list[str]:
    """The intensity columns of a database: `AU6_intensity` and so on."""
    return [f"{au}_intensity" for au in INTENSITY_AUS[name]]


def paper_frames(name: str, frames: pd.DataFrame) -> pd.DataFrame:
    """The frames that the papers' experiments use, tracked or not (Wang et al. 2019, §VI-A)."""
    rules = {
        "ckplus": ([*OCCURRENCE_AUS["ckplus"], "expression"], "an emotion label and FACS codes"),
        "semaine": (OCCURRENCE_AUS["semaine"], "all ten AUs coded"),
        "bp4d": (intensity_names("bp4d"), "an active AU and five intensities, one above 0"),
        "pain": (intensity_names("pain"), "ten intensities, two of them above 0"),
    }
    check_choice("The database", name, tuple(rules))
    needed, wanted = rules[name]
    if missing := [c for c in [*OCCURRENCE_AUS.get(name, []), *needed] if c not in frames]:
        raise InputError(f"The {name} database lacks {', '.join(dict.fromkeys(missing))}.")
    chosen = frames[frames[needed].notna().all(axis=1)]
    if name == "bp4d":
        chosen = _apex(chosen)
    if name == "pain":
        chosen = chosen[(chosen[needed] > 0).sum(axis=1) >= 2]
    if chosen.empty:
        raise InputError(f"The {name} database has no frame with {wanted}.")
    return chosen


def _apex(frames: pd.DataFrame) -> pd.DataFrame:
    """Each sequence's frames of greatest total intensity, and of those the ones with most AUs.

    The paper does not define its apex frames. This rule gives the twelve counts of its Table I.
    """
    peaks = frames[["subject", "sequence"]].reset_index(drop=True)
    peaks["total"] = frames[intensity_names("bp4d")].to_numpy().sum(axis=1)
    peaks["active"] = (frames[OCCURRENCE_AUS["bp4d"]].to_numpy() == 1).sum(axis=1)
    peaks = peaks[(peaks["total"] > 0) & (peaks["active"] > 0)]
    for measure in ("total", "active"):
        greatest = peaks.groupby(["subject", "sequence"])[measure].transform("max")
        peaks = peaks[peaks[measure] == greatest]
    return frames.iloc[peaks.index]


def balance(labels: ArrayLike, seed: int = 0) -> IntArray:
    """As many rows as there are, drawn with replacement so that the AUs are about equally common.

    After Chu et al. (2018): keep drawing a few frames of whichever AU is rarest so far.
    """
    active = check_labels(labels, "labels", highest=5) > 0
    active = active[:, active.any(axis=0)]
    if active.size == 0:
        return np.arange(len(active))
    rng = np.random.default_rng(seed)
    showing = [np.flatnonzero(column) for column in active.T]
    counts = np.zeros(len(showing), dtype=int)
    draws = []
    for _ in range(0, len(active), FRAMES_PER_DRAW):
        rarest = showing[counts.argmin()]
        draws.append(rarest[rng.integers(len(rarest), size=FRAMES_PER_DRAW)])
        counts += active[draws[-1]].sum(axis=0)
    return np.concatenate(draws)[: len(active)]


def inner_groups(frames: pd.DataFrame) -> np.ndarray:
    """What inner folds, halves and intervals keep together: subjects, or under three, sequences."""
    groups = frames["subject"].astype(str)
    if groups.nunique() < 3:
        groups += "/" + frames["sequence"].astype(str)  # both subjects may have a sequence 1
    return groups.to_numpy(dtype=str)
