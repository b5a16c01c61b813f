"""The blendshapes of MediaPipe's face landmarker, saved as a column each."""

import re
from typing import Any

import numpy as np
import pandas as pd

from aurepro.data.columns import EXTRA, canonical_names, squashed
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.detectors.faces import IDENTITY, TRACKER
from aurepro.data.detectors.pyfeat import named_by_input
from aurepro.data.files.checking import CheckedTable
from aurepro.data.frames import SCORE, au_column, detector_columns
from aurepro.runtime.arrays import BoolArray

# Each blendshape, less its side, and the AU that moves the same part of the face.
# fmt: off
CUES = {
    "browInnerUp": 1, "browOuterUp": 2, "browDown": 4, "eyeWide": 5, "cheekSquint": 6,
    "eyeSquint": 7, "noseSneer": 9, "mouthUpperUp": 10, "mouthSmile": 12, "mouthDimple": 14,
    "mouthFrown": 15, "mouthLowerDown": 16, "mouthShrugLower": 17, "mouthPucker": 18,
    "mouthStretch": 20, "mouthFunnel": 22, "mouthPress": 24, "jawOpen": 26, "mouthRollLower": 28,
    "mouthRollUpper": 28, "jawForward": 29, "cheekPuff": 34, "eyeBlink": 43,
}
OTHERS = (
    "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp", "jawLeft", "jawRight", "mouthClose",
    "mouthLeft", "mouthRight", "mouthShrugUpper", "tongueOut",
)
# fmt: on
SHAPES = {
    f"{shape}{side}".lower(): (f"{EXTRA}{shape}{side}", CUES.get(shape))
    for shape in (*CUES, *OTHERS)
    for side in ("", "Left", "Right")
}
AU_NUMBERS = dict(SHAPES.values())


class MediaPipe(Adapter):
    name = "MediaPipe"
    header_names = tuple(SHAPES)
    id_columns = ("input",)
    face_columns = (TRACKER, IDENTITY)

    def wrote(self, header: tuple[str, ...]) -> bool:
        n_shapes = sum(_shape(cell) in SHAPES or cell == "_neutral" for cell in header)
        return n_shapes > 1 and not detector_columns(canonical_names(header))

    def names(self, header: tuple[str, ...]) -> tuple[str, ...]:
        """Its `_neutral` is a blendshape that stays near 0, and not our flag."""
        names, shapes = list(header), [_shape(cell) for cell in header]
        if "neutral" in shapes:
            names[header.index("_neutral") if "_neutral" in header else shapes.index("neutral")] = (
                ""
            )
        return tuple(
            SHAPES[shape][0] if shape in SHAPES else name
            for shape, name in zip(shapes, canonical_names(tuple(names)))
        )

    def mend_keys(
        self, table: CheckedTable, keys: dict[str, Any], fps: float | None
    ) -> dict[str, Any]:
        return named_by_input(table, keys)

    def found(self, table: CheckedTable) -> BoolArray:
        """People's scripts often write zeros for a frame with no face."""
        return super().found(table) & table.numbers.to_numpy().any(axis=1)

    def finish(self, frames: pd.DataFrame) -> pd.DataFrame:
        """A blendshape of 0 to 1 gives an intensity of 0 to 5. The stronger side counts."""
        scores: dict[str, pd.Series] = {}
        for column in frames:
            if number := AU_NUMBERS.get(column):
                name = au_column(f"AU{number}", SCORE)
                scores[name] = np.fmax(scores.get(name, np.nan), 5 * frames[column])
        return frames.join(pd.DataFrame(scores, index=frames.index))


def _shape(cell: str) -> str:
    return re.sub(r"^(bs|blendshapes?)", "", squashed(cell))
