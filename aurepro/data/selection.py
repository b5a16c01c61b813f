"""Which AUs and frames of each database the papers use."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aurepro.data.databases import DATABASES, spec_of
from aurepro.data.frames import INTENSITY, au_column
from aurepro.runtime.arrays import IntArray, check_labels
from aurepro.runtime.errors import InputError

OCCURRENCE_AUS = {name: db.occurrence_aus for name, db in DATABASES.items() if db.occurrence_aus}
INTENSITY_AUS = {name: db.intensity_aus for name, db in DATABASES.items() if db.intensity_aus}
MLML_AUS = {name: db.mlml_aus for name, db in DATABASES.items() if db.mlml_aus}
FRAMES_PER_DRAW = 5


def intensity_names(name: str) -> list[str]:
    """The columns of a database that hold the intensities of the paper's AUs."""
    return [au_column(au, INTENSITY) for au in INTENSITY_AUS[name]]


def paper_frames(name: str, frames: pd.DataFrame) -> pd.DataFrame:
    """Pick the frames that the papers' experiments use (Wang et al. 2019, §VI-A).

    Parameters
    ----------
    name : {"ckplus", "semaine", "bp4d", "pain"}
        The database whose rule applies: CK+'s peaks with an emotion label, SEMAINE's coded frames,
        BP4D's apex frames, or PAIN's frames with two active AUs.
    frames : DataFrame
        Its frame table, as from `load_database`.

    Returns
    -------
    DataFrame
        The chosen rows, whether or not they have landmarks.
    """
    spec = spec_of(name)
    needed = dict.fromkeys([*spec.occurrence_aus, *spec.frames.coded])
    if missing := [column for column in needed if column not in frames]:
        raise InputError(f"The {name} database lacks {', '.join(missing)}.")
    chosen = frames.dropna(subset=spec.frames.coded)
    if spec.frames.narrow:
        chosen = spec.frames.narrow(chosen)
    if chosen.empty:
        raise InputError(f"The {name} database has no frame with {spec.frames.wanted}.")
    return chosen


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
