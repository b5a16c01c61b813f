"""The contents of labels.csv and summary.csv."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from aurepro.data.columns import feature_columns
from aurepro.data.frames import KEY, occurrence_columns


def label_table(frames: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """labels.csv: each frame's key, its labels, and its time."""
    return pd.concat([frames[KEY], labels], axis=1).assign(time=frames.get("time", np.nan))


def summarise(
    frames: pd.DataFrame, labels: pd.DataFrame, unlearned: Collection[str]
) -> pd.DataFrame:
    """The share of each sequence's frames that show each AU, as the mean of its probabilities.

    Labels would overcount rare AUs, because their thresholds are chosen for F1.
    """
    aus = occurrence_columns(labels)
    chances = labels[[f"{au}_p" for au in aus]].set_axis(aus, axis=1).astype(float)
    chances = chances.assign(**{au: np.nan for au in aus if au in unlearned})
    usable = frames[feature_columns(frames)[0]].notna()  # readers make the other frames all NaN
    sequences = chances.assign(usable=usable).groupby([frames[key] for key in KEY[:2]])
    counts = sequences["usable"].agg(frames="size", usable_frames="sum")
    return counts.join(sequences[aus].mean().round(4)).reset_index()
