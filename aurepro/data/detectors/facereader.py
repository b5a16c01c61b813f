"""The detailed log of Noldus's FaceReader."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aurepro.data.columns import EXTRA, canonical_names, plain
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.files.checking import CheckedTable, read_table
from aurepro.data.files.notation import LETTERS, MISSING, parse_clock, to_number
from aurepro.data.files.opening import FileSource, Source
from aurepro.data.frames import KEY, SCORE, TIME, au_column
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError

EMOTIONS = ("neutral", "happy", "sad", "angry", "surprised", "scared", "disgusted", "contempt")
ACTION_UNIT = re.compile(r"action_unit_0*(\d+)(?:_(left|right|\d+))?(?:_.*)?")
NO_FACE = ("find_failed", "fit_failed", "missing", "unknown", "not analyzed", *MISSING)
WORDS = {
    "notactive": 0,
    **{letter.lower(): level for letter, level in LETTERS.items()},
    **dict.fromkeys(NO_FACE, np.nan),
}
CLOCK = "video_time"


class FaceReader(Adapter):
    name = "FaceReader"
    first_frame = 0
    header_names = (CLOCK, *EMOTIONS)

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(map(plain, header))
        return CLOCK in names and ("happy" in names or any(map(ACTION_UNIT.fullmatch, names)))

    def names(self, header: tuple[str, ...]) -> tuple[str, ...]:
        """One side of an AU, and Baby FaceReader's `03 + 04`, are features and no AU's score."""
        names = []
        for name, canonical in zip(map(plain, header), canonical_names(header)):
            if match := ACTION_UNIT.fullmatch(name):
                au = f"AU{match[1]}"
                names.append(f"{EXTRA}{au}_{match[2]}" if match[2] else au_column(au, SCORE))
            elif name in EMOTIONS:
                names.append(EXTRA + name)
            else:
                names.append(canonical if canonical in KEY else name if name == CLOCK else "")
        return tuple(names)

    def video(self, source: Source) -> str:
        """FaceReader adds words to the video's name. A log that was renamed keeps its own."""
        video = PureWindowsPath(_stated(source, "filename")).stem
        return video if video in Path(source.name).name else ""

    def read(self, source: Source, names: Sequence[str], columns: Sequence[str]) -> CheckedTable:
        table = read_table(source, names, [*KEY, CLOCK, *columns])
        is_frame = table.filled(*columns) | table.matches(CLOCK, r"^\d")
        table = table.keep(is_frame, "has a header and no frames")
        numbers = {name: _values(table, name) for name in columns}
        return replace(table, numbers=pd.DataFrame(numbers, dtype=np.float32))

    def mend_keys(
        self, table: CheckedTable, keys: dict[str, Any], fps: float | None
    ) -> dict[str, Any]:
        """It numbers no frames, and may have analysed only every second or third."""
        time = table.parsed(CLOCK, parse_clock)
        if "frame" in table.cells:
            return keys | {TIME: time}
        stated = to_number(_stated(table.source, "frame_rate"))
        if not (rate := stated if stated > 0 else fps):
            raise InputError(f"{table.source.name} does not state its frame rate. Give --fps.")
        advice = "Time runs backwards here. Give each video's log a file of its own."
        table.refuse(np.diff(time, prepend=0) < 0, CLOCK, advice)
        nearest, rows = np.round(time * rate).astype(np.int64), np.arange(len(time))
        rising = (np.diff(nearest) > 0).all()
        if not np.allclose(time, time.round(1), rtol=0, atol=1e-6):
            return keys | {"frame": nearest if rising else nearest[0] + rows, TIME: time}
        # Excel cuts times to tenths of a second, which no longer tell one frame from the next.
        if rising and np.allclose(time, nearest / rate, rtol=0, atol=0.002):
            return keys | {"frame": nearest, TIME: time}
        advice = (
            "The times are too coarse to number the frames. Give the log as FaceReader wrote it."
        )
        table.refuse(np.abs(time - rows / rate) > 0.101, CLOCK, advice)
        return keys | {"frame": rows, TIME: rows / rate}


def _stated(source: Source, key: str) -> str:
    """What the lines above the header say about something."""
    preamble = source.preamble if isinstance(source, FileSource) else ()
    return next((row[1].strip() for row in preamble if row[1:] and plain(row[0]) == key), "")


def _values(table: CheckedTable, name: str) -> FloatArray:
    """An emotion from 0 to 1, or an AU from 0 to 5, whether it was logged as letters or numbers."""
    words = pc.utf8_lower(table.cells[name].cast(pa.string()).fill_null(""))
    which = pc.index_in(words, pa.array(list(WORDS))).fill_null(-1).to_numpy()
    numbers = table.floats(name)
    advice = "FaceReader writes a number from 0 to 1, NotActive, A to E, FIND_FAILED or FIT_FAILED."
    table.refuse((which < 0) & ~((numbers >= 0) & (numbers <= 1)), name, advice)
    scale = 1 if name.removeprefix(EXTRA) in EMOTIONS else 5
    return np.where(which < 0, scale * numbers, np.array(list(WORDS.values()))[which])
