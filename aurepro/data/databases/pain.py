"""The UNBC-McMaster shoulder pain archive (Lucey et al. 2011), in its publisher's layout.

The layout is known from other people's loaders: this reader has not met the real files.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.databases import publishers
from aurepro.data.databases.publishers import Files, Key
from aurepro.data.selection import intensity_names
from aurepro.facs import pspi

EXAMPLE = "Frame_Labels/FACS/042-ll042/ll042t1aaaff/ll042t1aaaff001_facs.txt"
FRAME = r"([^/]+)/([^/]+)/\2(\d+)"  # the subject, the sequence, and the sequence again with a frame
PATTERNS = {
    "codes": rf"FACS/(?:.*/)?{FRAME}_facs\.txt",
    "pspi": rf"PSPI/(?:.*/)?{FRAME}(?:_\w+)?\.txt",
    "landmarks": rf"{FRAME}_aam\.txt",
}


def read(files: Files) -> pd.DataFrame:
    """Every coded frame. Where a frame has no PSPI file, the score follows from its AUs."""
    actions = [_actions(path) for path in files["codes"].values()]
    frames = pd.DataFrame(actions, _index(files["codes"]), intensity_names("pain"), dtype=float)
    frames = frames.fillna(0)
    scores = [
        publishers.read_number(path, 0, 16, "a PSPI score") for path in files["pspi"].values()
    ]
    frames["PSPI"] = pd.Series(scores, _index(files["pspi"]), dtype=float)
    frames["PSPI"] = frames["PSPI"].fillna(pspi(frames))
    if files["landmarks"]:
        points = np.stack(
            [publishers.read_points(path, 66) for path in files["landmarks"].values()]
        )
        frames = frames.join(publishers.landmark_table(points, _index(files["landmarks"])))
    return frames.sort_index().reset_index()


def _index(paths: dict[Key, Path]) -> pd.MultiIndex:
    return publishers.key_index([(who, sequence, int(frame)) for who, sequence, frame in paths])


def _actions(path: Path) -> dict[str, float]:
    aus, intensities = publishers.read_numbers(path, 4, "an AU, its intensity and two more").T[:2]
    publishers.check_actions(path, aus, intensities)
    intensities = np.where(aus == 43, 1, intensities)  # the eyes are closed or they are not
    return {f"AU{au:g}_intensity": intensity for au, intensity in zip(aus, intensities)}
