"""The UNBC-McMaster shoulder pain archive (Lucey et al. 2011), in its publisher's layout.

The layout is known from other people's loaders: this reader has not met the real files.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aurepro.data.databases import publishers
from aurepro.data.databases.publishers import Files, Key
from aurepro.data.databases.spec import Database, FrameRule, PublisherReader, aus
from aurepro.data.frames import INTENSITY, KEY, au_column
from aurepro.data.simulator import stand_ins
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.parallel import progress

EXAMPLE = "Frame_Labels/FACS/042-ll042/ll042t1aaaff/ll042t1aaaff001_facs.txt"
FRAME = r"([^/]+)/([^/]+)/\2(\d+)"  # the subject, the sequence, and the sequence again with a frame
PATTERNS = {
    "codes": rf"FACS/(?:.*/)?{FRAME}_facs\.txt",
    "pspi": rf"PSPI/(?:.*/)?{FRAME}(?:_\w+)?\.txt",
    "landmarks": rf"{FRAME}_aam\.txt",
}
INTENSITIES = {au: au_column(au, INTENSITY) for au in aus(4, 6, 7, 9, 10, 12, 20, 25, 26, 43)}
COLUMNS = list(INTENSITIES.values())


def pspi(intensities: pd.DataFrame) -> pd.Series:
    """Prkachin and Solomon's pain score: AU4 + max(AU6, AU7) + max(AU9, AU10) + AU43.

    It reads a frame table's intensities, and is NaN where one of them is not coded.
    """
    au = {number: intensities[INTENSITIES[f"AU{number}"]] for number in (4, 6, 7, 9, 10, 43)}
    score = au[4] + np.maximum(au[6], au[7]) + np.maximum(au[9], au[10]) + np.minimum(au[43], 1)
    return score.rename("PSPI")


def pspi_level(pspi: ArrayLike) -> FloatArray:
    """Levels 0 to 5 for the scores 0, 1, 2, 3, 4–5 and 6 or more (Wang et al. 2019, §VI-A)."""
    scores = np.asarray(pspi, dtype=float)
    return np.where(scores >= 6, 5, np.minimum(scores, 4))


def read(files: Files) -> pd.DataFrame:
    """Every coded frame. Where a frame has no PSPI file, the score follows from its AUs."""
    actions = [_actions(path) for path in progress(files["codes"].values())]
    frames = pd.DataFrame(actions, _index(files["codes"]), COLUMNS, dtype=float)
    frames = frames.fillna(0)
    scores = [
        publishers.read_number(path, 0, 16, "a PSPI score") for path in files["pspi"].values()
    ]
    frames["PSPI"] = pd.Series(scores, _index(files["pspi"]), dtype=float)
    frames["PSPI"] = frames["PSPI"].fillna(pspi(frames))
    if files["landmarks"]:
        paths = progress(files["landmarks"].values())
        points = np.stack([publishers.read_points(path, 66) for path in paths])
        frames = frames.join(publishers.landmark_table(points, _index(files["landmarks"])))
    return frames.sort_index().reset_index()


def _index(paths: dict[Key, Path]) -> pd.MultiIndex:
    return publishers.key_index([(who, sequence, int(frame)) for who, sequence, frame in paths])


def _actions(path: Path) -> dict[str, float]:
    rows = publishers.read_numbers(path, 4, "an AU, its intensity and two more")
    numbers, intensities = rows.T[:2]
    publishers.check_actions(path, numbers, intensities)
    intensities = np.where(numbers == 43, 1, intensities)  # the eyes are closed or they are not
    return {au_column(f"AU{au:g}", INTENSITY): value for au, value in zip(numbers, intensities)}


def _with_pspi(path: Path, frames: pd.DataFrame) -> pd.DataFrame:
    if "PSPI" in frames:
        return frames
    try:
        return frames.assign(PSPI=pspi(frames))
    except KeyError as column:
        raise InputError(f"{path} has no column PSPI, nor {column} to compute it.") from None


def _simulate() -> pd.DataFrame:
    frames = stand_ins.pain(COLUMNS)
    frames.insert(len(KEY) + len(COLUMNS), "PSPI", pspi(frames))
    return frames


def _two_active(frames: pd.DataFrame) -> pd.DataFrame:
    return frames[(frames[COLUMNS] > 0).sum(axis=1) >= 2]


SPEC = Database(
    title="PAIN",
    reader=PublisherReader(EXAMPLE, PATTERNS, read),
    amend_table=_with_pspi,
    simulate=_simulate,
    intensity_aus=list(INTENSITIES),
    expression_level=lambda frames: pspi_level(frames["PSPI"]),
    frames=FrameRule("ten intensities, two of them above 0", COLUMNS, _two_active),
    n_folds=5,
    balance_training=True,
)
