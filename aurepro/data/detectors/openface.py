"""OpenFace 2."""

import re
from typing import Any

import numpy as np
import pandas as pd

from aurepro.data.columns import plain
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.files.checking import CheckedTable
from aurepro.data.frames import TIME


class OpenFace(Adapter):
    name = "OpenFace"

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(map(plain, header))
        return {"success", "x_0"} <= names or any(re.fullmatch(r"au\d+_[rc]", n) for n in names)

    def mend_keys(self, table: CheckedTable, keys: dict[str, Any]) -> dict[str, Any]:
        """A webcam's frames are all numbered 0, so count them by their timestamps."""
        if "timestamp" in table.cells and not keys["frame"].any():
            steps = np.diff(table.floats("timestamp"), prepend=-np.inf)
            if (steps >= 0).all() and steps[1:].any():
                return keys | {"frame": np.cumsum(steps > 0)}
        return keys

    def finish(self, frames: pd.DataFrame) -> pd.DataFrame:
        """Frames that all have the timestamp 0 came with no clock, as a folder of pictures does."""
        if TIME in frames and len(frames) > 1 and not frames[TIME].any():
            return frames.drop(columns=TIME)
        return frames
