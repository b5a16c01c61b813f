"""What a detector's adapter can say about that detector's files."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any, ClassVar
from unicodedata import normalize

import numpy as np
import pandas as pd

from aurepro.data.columns import canonical_names, extra_columns
from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.frame_table import read_frames
from aurepro.data.files.notation import parse_flag
from aurepro.data.files.opening import Source
from aurepro.data.frames import au_column, au_of, detector_columns, kind_of
from aurepro.runtime.arrays import BoolArray

ENDING = re.compile(r"\.\w+(\.gz)?$", re.IGNORECASE)


class Adapter(ABC):
    """How one detector's files differ from a frame table. Each step does nothing by default."""

    name: ClassVar[str]
    first_frame: ClassVar[int | None] = None
    """The number of a video's first frame, if the detector decides it."""
    header_names: ClassVar[Sequence[str]] = ()
    """Regular expressions for names that tell its header from the rows above."""
    guesses: ClassVar[Mapping[str, str]] = {}
    """For the AU columns that are named like a kind of code, the kind of guess that they hold."""
    id_columns: ClassVar[Sequence[str]] = ()
    """Columns other than the key that tell one sequence from another."""
    face_columns: ClassVar[Sequence[str]] = ()
    """Columns that tell whether a face was found, or whose it is."""
    resembles_sheet: ClassVar[bool] = False
    """Whether a coding sheet's header can pass for this detector's."""
    writes_frame_table: ClassVar[bool] = False
    """Whether its table needs no more than other names for its columns."""

    @abstractmethod
    def wrote(self, header: tuple[str, ...]) -> bool:
        """Whether this is the detector's header."""

    def names(self, header: tuple[str, ...]) -> tuple[str, ...]:
        """Each column's name in a frame table."""
        names = list(canonical_names(header))
        for place, name in enumerate(names):
            if kind := self.guesses.get(kind_of(name)):
                names[place] = au_column(au_of(name), kind)
        return tuple(names)

    def measurement_columns(
        self, source: Source, names: Sequence[str], points: list[str]
    ) -> list[str]:
        """The columns to read as numbers, the landmarks' `points` first."""
        return points + detector_columns(names) + extra_columns(names)

    def video(self, source: Source) -> str:
        """The name of the video, if that is not simply the file's."""
        return ""

    def read(self, source: Source, names: Sequence[str], columns: Sequence[str]) -> CheckedTable:
        """The rows that are about a frame, with `columns` as numbers."""
        others = ["success", *self.id_columns, *self.face_columns]
        return read_frames(source, names, others, columns)

    def mend_keys(
        self, table: CheckedTable, keys: dict[str, Any], fps: float | None
    ) -> dict[str, Any]:
        """The key and the time of each row, where the columns so named fall short."""
        return keys

    def found(self, table: CheckedTable) -> BoolArray:
        """Whether the detector says that a row shows a face."""
        if "success" in table.cells:
            return table.parsed("success", parse_flag)
        return np.ones(len(table.rows), bool)

    def finish(self, frames: pd.DataFrame) -> pd.DataFrame:
        """The frame table, with whatever follows from the columns that were read."""
        return frames


def sequence_names(paths: Iterable[str]) -> dict[str, str]:
    """Each file's name less its ending. Files that share one get their folders too: `ann/task`."""
    namesakes: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for path in paths:
        # macOS splits accents off. Windows' paths may have either slash.
        parts = PureWindowsPath(ENDING.sub("", normalize("NFC", path))).parts or ("",)
        namesakes[parts[-1].casefold()][path] = parts
    names: dict[str, str] = {}
    for files in namesakes.values():
        depth = 1
        while len({parts[-depth:] for parts in files.values()}) < len(set(files.values())):
            depth += 1
        names |= {path: "/".join(parts[-depth:]) for path, parts in files.items()}
    return names
