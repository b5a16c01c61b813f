"""The labels of the most and of the least coded video over time, as SVG paths."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aurepro.data.frames import KEY, code_columns, is_intensity
from aurepro.runtime.arrays import BoolArray, IntArray
from aurepro.study.conditions.effects import STRONGEST

if TYPE_CHECKING:
    from aurepro.study.results import Study

MOST_LANES = 20
BINS = 200
SHORTEST = 20  # frames
LANE_HEIGHT = 20


def timelines_of(study: "Study") -> list[dict[str, Any]]:
    """No timeline for still pictures, or where nothing was learned."""
    columns = [name for name in code_columns(study.labels) if name not in study.model.unlearned]
    if study.model.timing is None or not columns:
        return []
    coded = study.labels[[f"{name}_coded" for name in columns]].to_numpy().any(axis=1)
    sequence = study.labels.groupby(KEY[:2], sort=False).ngroup().to_numpy()
    lengths = np.bincount(sequence)
    shares = np.bincount(sequence, coded) / lengths
    long = np.flatnonzero(lengths >= SHORTEST)
    ranked = long[np.argsort(-shares[long], kind="stable")].tolist()
    return [
        _timeline(study, np.flatnonzero(sequence == chosen), coded, columns[:MOST_LANES])
        for chosen in dict.fromkeys(ranked[:1] + ranked[-1:])
    ]


def _timeline(
    study: "Study", rows: IntArray, coded: BoolArray, columns: list[str]
) -> dict[str, Any]:
    """One sequence's probabilities and intensities, averaged over at most `BINS` stretches."""
    labels, coded = study.labels.iloc[rows], coded[rows]
    frame = labels["frame"].to_numpy()
    # Bins hold equal numbers of measured frames, so a detector that skips frames leaves no holes.
    bins = frame.argsort().argsort() * min(BINS, len(rows)) // len(rows)
    heights = {
        name: labels[name] / STRONGEST if is_intensity(name) else labels[f"{name}_p"]
        for name in columns
    }
    means = pd.DataFrame(heights).groupby(bins).mean()
    return {
        **labels[KEY].iloc[0],
        "first": frame.min(),
        "last": frame.max(),
        "n_coded": int(coded.sum()),
        "n_frames": len(rows),
        "width": len(means),
        "coded": _area(pd.Series(coded).groupby(bins).max().astype(float)),
        "empty": _area(means.isna().all(axis=1).astype(float)),
        "lanes": {name: _area(means[name]) for name in columns},
    }


def _area(shares: pd.Series) -> str:
    """An SVG path of steps, one unit wide each, that rise from the bottom of a lane."""
    heights = np.rint(LANE_HEIGHT * (1 - shares.fillna(0).to_numpy())).astype(int)
    starts = np.flatnonzero(np.diff(heights, prepend=-1))
    steps = zip(heights[starts], [*starts[1:], len(heights)])
    return f"M0 {LANE_HEIGHT}{''.join(f'V{y}H{x}' for y, x in steps)}V{LANE_HEIGHT}Z"
