"""iMotions' sensor export, with FACET's or AFFDEX's measurements among those of other sensors."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

from aurepro.data.columns import EXTRA, squashed
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.opening import Source
from aurepro.data.frames import (
    EVIDENCE,
    KEY,
    OCCURRENCE,
    PROBABILITY,
    TIME,
    au_column,
    au_columns,
    au_of,
)
from aurepro.runtime.arrays import BoolArray
from aurepro.runtime.errors import InputError

# fmt: off
AFFDEX_AUS = {
    "innerbrowraise": 1, "browraise": 2, "browfurrow": 4, "eyewiden": 5, "cheekraise": 6,
    "lidtighten": 7, "nosewrinkle": 9, "upperlipraise": 10, "smile": 12, "dimpler": 14,
    "lipcornerdepressor": 15, "chinraise": 17, "lippucker": 18, "lipstretch": 20, "lippress": 24,
    "mouthopen": 25, "jawdrop": 26, "lipsuck": 28, "eyeclosure": 43,
}
# fmt: on
EMOTIONS = ("joy", "anger", "surprise", "fear", "contempt", "disgust", "sadness")
RECORDING = {"name": "respondent", "stimulusname": "stimulus", "sourcestimuliname": "stimulus"}
CLOCKS = ("mediatime", "frametime")  # in milliseconds. `Timestamp` runs on through the session


class IMotions(Adapter):
    """What the two share. Columns of other sensors are left unnamed."""

    first_frame = 0
    header_names = (
        "eventsource",
        *CLOCKS,
        *AFFDEX_AUS,
        r"(frame|noof)(no|index|faces)",
        ".*_evidence",
    )
    id_columns = ("respondent", "stimulus")
    face_columns = ("faces", "sensor", *CLOCKS)
    frame_columns: ClassVar[Sequence[str]]
    count_column: ClassVar[str]
    sensor: ClassVar[str]

    @abstractmethod
    def measurement(self, name: str, names: Sequence[str]) -> str:
        """What a column is called in a frame table, or "" if it is not among the measurements."""

    def names(self, header: tuple[str, ...]) -> tuple[str, ...]:
        names = [squashed(cell) for cell in header]
        frame = next((name for name in ("frame", *self.frame_columns) if name in names), "frame")
        others = RECORDING | {name: name for name in (*KEY[:2], *CLOCKS)}
        others |= {frame: "frame", "eventsource": "sensor", self.count_column: "faces"}
        return tuple(others.get(name) or self.measurement(name, names) for name in names)

    def measurement_columns(
        self, source: Source, names: Sequence[str], points: list[str]
    ) -> list[str]:
        if "frame" not in names:
            raise InputError(
                f"{source.name} is an iMotions export with no FrameNo or FrameIndex. If another "
                "column, such as SampleNumber, numbers the video's frames, rename it to frame."
            )
        return super().measurement_columns(source, names, points)

    def read(self, source: Source, names: Sequence[str], columns: Sequence[str]) -> CheckedTable:
        """Other sensors' rows repeat the last frame, and the time before the video is frame -1."""
        table = super().read(source, names, columns)
        is_frame = ~(table.floats("frame") == -1)
        if "sensor" in table.cells and (own := table.matches("sensor", self.sensor)).any():
            is_frame &= own
        if "respondent" in table.cells:
            totals = table.matches("respondent", "(?i)^(total|sum|mean|average)s?:?$")
            table.refuse(totals, "respondent", "Remove this row, which is no frame.")
        return table.keep(is_frame, "has a header and no frames")

    def mend_keys(
        self, table: CheckedTable, keys: dict[str, Any], fps: float | None
    ) -> dict[str, Any]:
        """Each respondent's recording of each stimulus is a video of its own."""
        ids = {name: table.ids(name) for name in self.id_columns if name in table.cells}
        if any(each.nunique() > 1 for each in ids.values()):
            for key, name in zip(KEY, self.id_columns):
                if name in ids and key not in table.cells:
                    keys = keys | {key: ids[name]}
        times = [table.floats(name) / 1000 for name in CLOCKS if name in table.cells]
        return keys | {TIME: min(times, key=lambda time: np.isnan(time).sum())} if times else keys

    def found(self, table: CheckedTable) -> BoolArray:
        """Of several faces it reports one, and does not say whose."""
        return table.floats("faces") == 1 if "faces" in table.cells else super().found(table)


class Facet(IMotions):
    name = "iMotions FACET"
    guesses: ClassVar = {OCCURRENCE: EVIDENCE}
    frame_columns = ("frameno", "frameindex")
    count_column = "nooffaces"
    sensor = "(?i)facet"

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(self.names(header))
        marks = set(map(squashed, header)) & {"eventsource", "nooffaces", *CLOCKS}
        has_aus = bool(au_columns(names, EVIDENCE))
        return bool(marks) and (has_aus or (f"{EXTRA}joy" in names and not Affdex().wrote(header)))

    def measurement(self, name: str, names: Sequence[str]) -> str:
        """Later versions leave out the word Evidence."""
        bare = "nooffaces" in names and f"{name}evidence" not in names
        if not (name.endswith("evidence") or bare):
            return ""
        name = name.removesuffix("evidence")
        if match := re.fullmatch(r"au0*(\d+)", name):
            return au_column(f"AU{match[1]}", EVIDENCE)
        return EXTRA + name if name in EMOTIONS else ""

    def finish(self, frames: pd.DataFrame) -> pd.DataFrame:
        """Evidence is the logarithm, to base 10, of the odds that an expert would code the AU."""
        chances = expit(np.float32(np.log(10)) * frames[au_columns(frames, EVIDENCE)])
        return frames.join(chances.rename(columns=lambda name: au_column(au_of(name), PROBABILITY)))


class Affdex(IMotions):
    name = "iMotions AFFDEX"
    frame_columns = ("frameindex", "frameno")
    count_column = "numberoffaces"
    sensor = "(?i)aff"

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(map(squashed, header))
        marks = names & {"eventsource", "numberoffaces", "samplenumber", *CLOCKS}
        return bool(marks) and len(names & set(AFFDEX_AUS)) > 1

    def measurement(self, name: str, names: Sequence[str]) -> str:
        if name in AFFDEX_AUS:
            return au_column(f"AU{AFFDEX_AUS[name]}", PROBABILITY)
        return EXTRA + name if name in (*EMOTIONS, "smirk") else ""

    def finish(self, frames: pd.DataFrame) -> pd.DataFrame:
        """Its scores run from 0 to 100."""
        return frames.assign(
            **{name: frames[name] / 100 for name in frames if name not in (*KEY, TIME)}
        )
