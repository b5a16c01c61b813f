"""A simulated second coder, who errs as people do: by the event, and not by the frame."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from aurepro.data.events import runs
from aurepro.data.frames import KEY
from aurepro.data.simulator.face import AUS
from aurepro.data.simulator.video import INTENSITIES
from aurepro.runtime.arrays import FloatArray

OVERLOOKED = {1: 0.4, 2: 0.15, 3: 0.05, 4: 0.02, 5: 0.01}  # by an event's peak intensity
# AUs that the FACS manual takes pains to tell apart.
LOOK_ALIKES = [("AU6", "AU7"), ("AU9", "AU10"), ("AU12", "AU14"), ("AU23", "AU24")]
MISTAKEN_FOR = {one: other for pair in LOOK_ALIKES for one, other in (pair, pair[::-1])}
MISTAKEN = 0.06
ONSET_ERROR, OFFSET_ERROR = 0.08, 0.16  # in seconds: an AU's end is harder to see
MISGRADED = 0.3  # the chance that a whole event is rated one step too high or too low


def recode(rng: Generator, truth: pd.DataFrame, fps: float) -> pd.DataFrame:
    """The same frames, whose videos are whole and in order, as a second coder codes them."""
    levels = truth[INTENSITIES].to_numpy()
    videos = truth.groupby(KEY[:2], sort=False).indices.values()
    levels = np.vstack([_recode_video(rng, levels[rows], fps) for rows in videos])
    return truth.assign(**dict(zip([*AUS, *INTENSITIES], np.hstack([levels > 0, levels]).T)))


def _recode_video(rng: Generator, truth: FloatArray, fps: float) -> FloatArray:
    levels = np.zeros_like(truth)
    for au, true in zip(AUS, truth.T):
        for first, last in zip(*runs(true > 0, np.ones(len(true), bool))):
            if rng.random() < OVERLOOKED[int(true[first : last + 1].max())]:
                continue
            named = MISTAKEN_FOR.get(au, au) if rng.random() < MISTAKEN else au
            early, late = np.rint(fps * rng.normal(0, (ONSET_ERROR, OFFSET_ERROR))).astype(int)
            rows = np.arange(max(first - early, 0), min(last + late + 1, len(true)))
            step = rng.choice((-1, 1)) if rng.random() < MISGRADED else 0
            strongest = 1 if au == "AU43" else 5  # closed or not
            rated = np.clip(true[rows.clip(first, last)] + step, 1, strongest)
            column = AUS.index(named)
            levels[rows, column] = np.maximum(levels[rows, column], rated)
    return levels
