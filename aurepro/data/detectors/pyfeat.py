"""py-feat."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from aurepro.data.columns import canonical_names, squashed
from aurepro.data.detectors.adapter import Adapter, sequence_names
from aurepro.data.detectors.faces import IDENTITY
from aurepro.data.files.checking import CheckedTable
from aurepro.data.frames import DETECTED, OCCURRENCE, PROBABILITY, au_column, au_columns, au_of


class PyFeat(Adapter):
    name = "py-feat"
    first_frame = 0
    guesses: ClassVar = {OCCURRENCE: PROBABILITY}
    id_columns = ("input",)
    face_columns = (IDENTITY,)

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(map(squashed, header))
        if "jawopen" in names and not au_columns(canonical_names(header), OCCURRENCE):
            return False  # it ran MediaPipe's model, and is read as MediaPipe
        return bool(names & {"facerectx", "facescore"}) or {"input", "approxtime"} <= names

    def names(self, header: tuple[str, ...]) -> tuple[str, ...]:
        """Its `neutral` is the probability of an emotion, and not our flag."""
        return tuple("emotion" if name == "neutral" else name for name in super().names(header))

    def mend_keys(
        self, table: CheckedTable, keys: dict[str, Any], fps: float | None
    ) -> dict[str, Any]:
        return named_by_input(table, keys)

    def finish(self, frames: pd.DataFrame) -> pd.DataFrame:
        """It takes an AU for present from a probability of 0.5 up."""
        chances = frames[au_columns(frames, PROBABILITY)]
        decisions = (chances >= 0.5).astype(np.float32).where(chances.notna())
        return frames.join(decisions.rename(columns=lambda name: au_column(au_of(name), DETECTED)))


def named_by_input(table: CheckedTable, keys: dict[str, Any]) -> dict[str, Any]:
    """Several videos or pictures in one file are a sequence each."""
    if "input" in table.cells and "sequence" not in table.cells:
        inputs = table.ids("input").replace("", np.nan).ffill().bfill()
        if inputs.nunique() > 1:
            return keys | {"sequence": inputs.map(sequence_names(inputs.unique()))}
    return keys
