"""py-feat."""

from pathlib import PureWindowsPath
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from aurepro.data.columns import plain
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.files.checking import CheckedTable
from aurepro.data.frames import DETECTED, OCCURRENCE, PROBABILITY, au_column, au_columns, au_of


class PyFeat(Adapter):
    name = "py-feat"
    guesses: ClassVar = {OCCURRENCE: PROBABILITY}
    id_columns = ("input",)

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(map(plain, header))
        return bool(names & {"facerectx", "facescore"}) or {"input", "approx_time"} <= names

    def names(self, header: tuple[str, ...]) -> tuple[str, ...]:
        """Its `neutral` is the probability of an emotion, and not our flag."""
        return tuple("emotion" if name == "neutral" else name for name in super().names(header))

    def mend_keys(self, table: CheckedTable, keys: dict[str, Any]) -> dict[str, Any]:
        """It puts several videos in one file, and counts each one's frames from 0."""
        if "input" in table.cells and "sequence" not in table.cells:
            inputs = table.ids("input").replace("", np.nan).ffill()
            if inputs.nunique() > 1 and inputs.groupby(keys["frame"]).nunique().max() > 1:
                return keys | {"sequence": inputs.map(lambda name: PureWindowsPath(name).stem)}
        return keys

    def finish(self, frames: pd.DataFrame) -> pd.DataFrame:
        """It takes an AU for present from a probability of 0.5 up."""
        chances = frames[au_columns(frames, PROBABILITY)]
        decisions = (chances >= 0.5).astype(np.float32).where(chances.notna())
        return frames.join(decisions.rename(columns=lambda name: au_column(au_of(name), DETECTED)))
