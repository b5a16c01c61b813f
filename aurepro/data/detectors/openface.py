"""OpenFace 2."""

import re
from typing import Any

import numpy as np

from aurepro.data.columns import plain
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.files.checking import CheckedTable
from aurepro.data.frames import KEY, TIME


class OpenFace(Adapter):
    name = "OpenFace"

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(map(plain, header))
        return {"success", "x_0"} <= names or any(re.fullmatch(r"au\d+_[rc]", n) for n in names)

    def mend_keys(self, table: CheckedTable, keys: dict[str, Any]) -> dict[str, Any]:
        """A webcam's frames are all numbered 0, and a folder of pictures is all timed 0."""
        if "timestamp" not in table.cells:
            return keys
        if not keys["frame"].any():
            steps = np.diff(table.floats("timestamp"), prepend=-np.inf)
            if (steps >= 0).all() and steps[1:].any():
                return keys | {"frame": np.cumsum(steps > 0)}
        if TIME in keys and len(table.rows) > 1 and not keys[TIME].any():
            return {name: keys[name] for name in KEY}
        return keys
