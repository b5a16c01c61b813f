"""OpenFace 2, and OpenFace 3, which is another program under the same name."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from aurepro.data.columns import plain
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.detectors.faces import TRACKER
from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.opening import Source
from aurepro.runtime.arrays import BoolArray
from aurepro.runtime.errors import InputError

MIN_CONFIDENCE = 0.725  # OpenFace's own `validation_boundary`, by which it sets `success` in video


class OpenFace(Adapter):
    name = "OpenFace"
    first_frame = 1
    face_columns = (TRACKER, "confidence")
    writes_frame_table = True

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(map(plain, header))
        return {"success", "x_0"} <= names or any(re.fullmatch(r"au\d+_[rc]", n) for n in names)

    def mend_keys(
        self, table: CheckedTable, keys: dict[str, Any], fps: float | None
    ) -> dict[str, Any]:
        """A webcam's frames are all numbered 0."""
        if "timestamp" in table.cells and not keys["frame"].any():
            steps = np.diff(table.floats("timestamp"), prepend=-np.inf)
            if (steps >= 0).all() and steps[1:].any():
                return keys | {"frame": np.cumsum(steps > 0)}
        return keys

    def found(self, table: CheckedTable) -> BoolArray:
        """A picture's file has no `success`, and a row for whatever looked like a face."""
        if "confidence" in table.cells and not {"success", "frame"} & set(table.cells):
            return ~(table.floats("confidence") <= MIN_CONFIDENCE)
        return super().found(table)


class OpenFace3(Adapter):
    name = "OpenFace 3"

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(map(plain, header))
        return "action_units" in names and bool(names & {"landmarks", "face_detection", "gaze_yaw"})

    def measurement_columns(
        self, source: Source, names: Sequence[str], points: list[str]
    ) -> list[str]:
        raise InputError(
            f"{source.name} is OpenFace 3's output, which cannot be read: it lists eight numbers "
            "in one cell, and does not say which AUs they are. Run OpenFace 2, py-feat or "
            "LibreFace instead, or save each number in a column of its own, beside a frame column."
        )
