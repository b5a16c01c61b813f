"""BP4D-Spontaneous (Zhang et al. 2014), in its publisher's layout or that of FERA 2015."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from aurepro.data.databases import publishers
from aurepro.data.databases.publishers import Files
from aurepro.data.databases.spec import Database, FrameRule, PublisherReader, aus
from aurepro.data.frames import INTENSITY, au_column
from aurepro.data.simulator import stand_ins
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.parallel import progress

EXAMPLE = "AUCoding/AU_OCC/F001_T1.csv"
PATTERNS = {
    "codes": r"(?:AUCoding|AU_OCC)/(?:.*/)?([FM]\d+)_T([1-8])\.csv",
    "intensity": r"([FM]\d+)_T([1-8])_AU0?(\d+)\.csv",
    "landmarks": r"2DFeatures/(?:.*/)?([FM]\d+)_T([1-8])\.mat",
}
NOT_CODED = 9
OCCURRENCES = aus(1, 2, 4, 6, 7, 10, 12, 14, 15, 17, 23, 24)
INTENSITIES = {au: au_column(au, INTENSITY) for au in aus(6, 10, 12, 14, 17)}
# What tasks T1 to T8 are meant to evoke.
TASKS = ("happiness", "sadness", "surprise", "embarrassment", "fear", "pain", "anger", "disgust")


def read(files: Files) -> pd.DataFrame:
    """Every frame of the occurrence files, with the twelve AUs and five intensities in wide use."""
    sequences = [_sequence(files, *key) for key in progress(sorted(files["codes"]))]
    return pd.concat(sequences, ignore_index=True)


def _sequence(files: Files, subject: str, task: str) -> pd.DataFrame:
    frames = _read_occurrence(files["codes"][subject, task])
    for au, column in INTENSITIES.items():
        path = files["intensity"].get((subject, task, au[2:]))
        frames[column] = _read_intensity(path, au) if path else np.nan
    if path := files["landmarks"].get((subject, task)):
        points = _tracked_points(path, frames.index.to_numpy())
        frames = frames.join(publishers.landmark_table(points, frames.index))
    frames = frames.reset_index()
    frames.insert(0, "subject", subject)
    frames.insert(1, "sequence", f"{subject}_T{task}")
    frames.insert(3, "expression", TASKS[int(task) - 1])
    return frames


def _read_occurrence(path: Path) -> pd.DataFrame:
    numbers = publishers.read_numbers(
        path, None, "a frame and a code per AU, under a header 0 to 99"
    )
    wanted = [0, *(int(au[2:]) for au in OCCURRENCES)]
    header = numbers[:1].ravel().tolist()
    if not set(wanted) <= set(header):
        raise InputError(f"{path} is not an occurrence file: its header is not 0, 1, 2 and so on.")
    rows = numbers[1:, [header.index(number) for number in wanted]]
    return _codes(path, rows, OCCURRENCES, highest=1)


def _read_intensity(path: Path, au: str) -> pd.Series:
    rows = publishers.read_numbers(path, 2, "a frame and an intensity")
    return _codes(path, rows, [au], highest=5)[au]


def _codes(path: Path, rows: FloatArray, names: list[str], highest: int) -> pd.DataFrame:
    """Rows of a frame number and its codes, checked, as a table in frame order."""
    rows = np.unique(rows, axis=0)
    frame, codes = rows[:, 0], rows[:, 1:]
    if (odd := ~np.isfinite(frame) | (frame < 0) | (frame != np.floor(frame))).any():
        raise InputError(f"{path}: found {frame[odd][0]:g} where a frame's number belongs.")
    if (twice := np.flatnonzero(np.diff(frame) == 0)).size:
        raise InputError(f"{path}: two rows disagree about frame {frame[twice[0]]:g}.")
    if (wrong := np.argwhere(~np.isin(codes, [*range(highest + 1), NOT_CODED]))).size:
        row, column = wrong[0]
        raise InputError(
            f"{path}, frame {frame[row]:g}, {names[column]}: found {codes[row, column]:g}. "
            f"Codes are 0 to {highest}, or {NOT_CODED} for not coded."
        )
    index = pd.Index(frame.astype(np.int64), name="frame")
    return pd.DataFrame(np.where(codes == NOT_CODED, np.nan, codes), index, names)


def _tracked_points(path: Path, frames: np.ndarray) -> FloatArray:
    """The 49 points of the given frames, which count from 1; NaN where tracking failed."""
    points = np.full((len(frames), 2, 49), np.nan)
    try:
        with h5py.File(path) as mat:
            references = mat["fit/pred"][()].ravel()
            for row in np.flatnonzero((frames >= 1) & (frames <= len(references))):
                # h5py's low-level calls: its Dataset objects cost more than reading 98 numbers.
                fit = h5py.h5r.dereference(references[frames[row] - 1], mat.id)
                shape = fit.shape
                if shape == (2, 49):
                    fit.read(h5py.h5s.ALL, h5py.h5s.ALL, points[row])
                elif len(shape) > 1 and 0 not in shape:  # MATLAB stores an empty array as 1-D
                    raise ValueError(f"frame {frames[row]} has shape {shape}")
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or is no MATLAB 7.3 file with 49 points a frame in fit/pred: "
            f"{error}"
        ) from None
    return points.transpose(0, 2, 1)


def _apex(frames: pd.DataFrame) -> pd.DataFrame:
    """Each sequence's frames of greatest total intensity, and of those the ones with most AUs.

    The paper does not define its apex frames. This rule gives the twelve counts of its Table I.
    """
    peaks = frames[["subject", "sequence"]].reset_index(drop=True)
    peaks["total"] = frames[list(INTENSITIES.values())].to_numpy().sum(axis=1)
    peaks["active"] = (frames[OCCURRENCES].to_numpy() == 1).sum(axis=1)
    peaks = peaks[(peaks["total"] > 0) & (peaks["active"] > 0)]
    for measure in ("total", "active"):
        greatest = peaks.groupby(["subject", "sequence"])[measure].transform("max")
        peaks = peaks[peaks[measure] == greatest]
    return frames.iloc[peaks.index]


SPEC = Database(
    title="BP4D",
    reader=PublisherReader(EXAMPLE, PATTERNS, read),
    simulate=partial(stand_ins.bp4d, TASKS, ["expression", *OCCURRENCES, *INTENSITIES.values()]),
    occurrence_aus=OCCURRENCES,
    intensity_aus=list(INTENSITIES),
    expressions=TASKS,
    frames=FrameRule(
        "an active AU and five intensities, one above 0", list(INTENSITIES.values()), _apex
    ),
    n_folds=3,
)
