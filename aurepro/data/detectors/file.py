"""One file of measurements: OpenFace's, py-feat's, LibreFace's, or a frame table."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

import numpy as np
import pandas as pd

from aurepro.data.codes import parse_codes
from aurepro.data.columns import canonical_names, detector_of, is_feature, time_columns
from aurepro.data.files.cells import MISSING, NUMBER, Cells, read_cells, to_number, to_numbers
from aurepro.data.files.sources import NoHeader, Source, open_source
from aurepro.data.files.tables import flags, layout_in, times, with_numbers, without_empty_rows
from aurepro.data.frames import KEY, MAX_COLUMNS, code_columns, detector_columns
from aurepro.runtime.arrays import BoolArray, IntArray
from aurepro.runtime.errors import InputError

TABLE_ENDING = re.compile(r"\.((csv|tsv|txt)(\.gz)?|xlsx)$", re.IGNORECASE)
SAMPLE_ROWS = 50
EXTRA_COLUMNS = {"OpenFace": ["timestamp"], "py-feat": ["input"]}


@dataclass(frozen=True)
class MeasurementFile:
    """A file of measurements, of which only the header has been read."""

    source: Source
    kind: str
    names: tuple[str, ...]
    columns: tuple[str, ...]

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def stem(self) -> str:
        return normalize("NFC", TABLE_ENDING.sub("", self.path.name))  # macOS splits accents off


@dataclass(frozen=True)
class Measured:
    """One file's frames, and how many of them have no face, or several."""

    frames: pd.DataFrame
    n_lost: int
    n_crowded: int


def open_file(path: Path) -> MeasurementFile:
    """Tell a file's kind and its measurement columns by its header."""
    source = open_source(path)
    detector = detector_of(source.header)
    names = canonical_names(source.header, detector)
    columns = layout_in(path, names) + detector_columns(names)
    kind = detector or ("frame table" if columns else "features")
    if "frame" not in names and not detector:
        raise NoHeader(f"{path} has no frame column. Measurements need one, to be joined by.")
    if not columns and not detector:
        columns = _numeric_columns(source, names)
    if not columns:
        raise NoHeader(
            f"{path} holds no measurements: no landmarks (x_0, y_0, ...), no detector's AU "
            "columns, and no other numbers than keys, times and codes."
        )
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"{path} has {len(columns):,} measurement columns. The limit is {MAX_COLUMNS:,}."
        )
    return MeasurementFile(source, kind, names, tuple(columns))


def read_file(file: MeasurementFile) -> Measured:
    """A row for each frame of a file, in the file's order."""
    codes = code_columns(file.names)
    text = [*KEY, "neutral", "success", *codes, *EXTRA_COLUMNS.get(file.kind, [])]
    text += time_columns(file.names)
    cells = without_empty_rows(read_cells(file.source, file.names, text, file.columns))
    columns, lost = _keys(file, cells), _lost(file, cells)
    crowded = np.zeros_like(lost)
    if (np.diff(columns["frame"]) <= 0).any():
        crowded = pd.DataFrame(columns).duplicated(keep=False).to_numpy()
    if (lost | crowded).all():
        raise _no_usable_frame(file, cells, crowded)
    cells.numbers[:, lost | crowded] = np.nan
    columns |= times(cells)
    if "neutral" in cells.text:
        columns["neutral"] = flags(cells, "neutral").astype(np.int8)
    frames = with_numbers(columns | parse_codes(cells, codes), cells, file.columns)
    if file.kind == "py-feat":
        chances = frames.filter(like="_probability")
        decisions = (chances >= 0.5).astype(np.float32).where(chances.notna())
        frames = frames.join(decisions.rename(columns=lambda au: au.split("_")[0] + "_detected"))
    if crowded.any():
        frames = frames.drop_duplicates(KEY, ignore_index=True)
    return Measured(frames, int((lost & ~crowded).sum()), len(frames) - int((~crowded).sum()))


def sequences_in(file: MeasurementFile) -> pd.DataFrame:
    """The subjects and sequences that a file holds, without reading its measurements."""
    if "frame" not in file.names or not {"subject", "sequence", "input"} & set(file.names):
        return pd.DataFrame({"subject": [""], "sequence": [file.stem]})
    text = [*KEY, *EXTRA_COLUMNS.get(file.kind, [])]
    cells = without_empty_rows(read_cells(file.source, file.names, text))
    return pd.DataFrame(_keys(file, cells))[KEY[:2]].drop_duplicates()


def _numeric_columns(source: Source, names: tuple[str, ...]) -> list[str]:
    """The possible features whose first cells are mostly numbers."""
    places = [index for index, name in enumerate(names) if is_feature(name)]
    if not places or len(places) > 2 * MAX_COLUMNS:
        return [names[index] for index in places]
    rows = ([cell.strip().casefold() for cell in row] for _, row in source.rows())
    rows = (row for row in rows if len(row) > places[-1])
    filled = (row for row in rows if any(row[index] not in MISSING for index in places))
    votes = dict.fromkeys(places, 0)
    for row in islice(filled, SAMPLE_ROWS):
        for index in (index for index in places if row[index] not in MISSING):
            votes[index] += -1 if np.isnan(to_number(row[index])) else 2
    return list(dict.fromkeys(names[index] for index in places if votes[index] > 0))


def _keys(file: MeasurementFile, cells: Cells) -> dict:
    frame = _frame_numbers(file, cells)
    keys = {"subject": "", "sequence": file.stem, "frame": frame}
    keys |= {name: cells.ids(name, name == "sequence") for name in KEY[:2] if name in cells.text}
    if "input" in cells.text and "sequence" not in cells.text:
        # py-feat puts several videos in one file, and counts each one's frames from 0.
        inputs = cells.ids("input", required=False).replace("", np.nan).ffill()
        if inputs.nunique() > 1 and inputs.groupby(frame).nunique().max() > 1:
            keys["sequence"] = inputs.map(lambda name: PureWindowsPath(name).stem)
    return keys


def _frame_numbers(file: MeasurementFile, cells: Cells) -> IntArray:
    if "frame" not in cells.text:
        if len(cells.rows) > 1 and "face" not in file.names:
            raise InputError(f"{file.path} has no frame column. Measurements need one.")
        return np.ones(len(cells.rows), np.int64)  # the faces in a single picture
    frames = cells.frame_numbers()
    if "timestamp" in cells.text and not frames.any() and cells.matches("timestamp", NUMBER).all():
        steps = np.diff(to_numbers(cells.text["timestamp"]), prepend=-np.inf)
        if (steps >= 0).all() and steps[1:].any():
            return np.cumsum(steps > 0)  # OpenFace does not number a webcam's frames
    return frames


def _lost(file: MeasurementFile, cells: Cells) -> BoolArray:
    lost = np.asarray(~np.isfinite(cells.numbers).all(axis=0))
    if points := layout_in(file.path, file.names):
        lost |= ~cells.numbers[: len(points)].any(axis=0)  # some trackers write zeros and no flag
    return lost | ~flags(cells, "success") if "success" in cells.text else lost


def _no_usable_frame(file: MeasurementFile, cells: Cells, crowded: BoolArray) -> InputError:
    empty = np.flatnonzero(np.isnan(cells.numbers).all(axis=1))
    cause = "the face was lost in every frame (success is 0, or measurements are missing)"
    if crowded.any():
        cause = (
            "every frame with a face has several rows, so several faces. Keep one person's rows; "
            "if the file holds several videos, add a sequence column"
        )
    elif 0 < len(empty) < len(file.columns):
        cause = f"the column of {file.columns[empty[0]]} is empty. Remove it"
    return InputError(f"{file.path} has no usable frame: {cause}.")
