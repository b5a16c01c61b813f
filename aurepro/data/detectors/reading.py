"""One file or DataFrame of measurements, read through its detector's adapter."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from aurepro.data.columns import feature_columns, time_columns
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.detectors.generic import AnyNumbers, FrameTable
from aurepro.data.detectors.libreface import LibreFace
from aurepro.data.detectors.openface import OpenFace
from aurepro.data.detectors.pyfeat import PyFeat
from aurepro.data.files.checking import CheckedTable, read_table
from aurepro.data.files.frame_table import codes_in, layout_in, neutral_in, read_frames, times_in
from aurepro.data.files.notation import parse_flag
from aurepro.data.files.opening import FrameSource, NoHeader, Source, TableLike, open_source
from aurepro.data.frames import KEY, MAX_COLUMNS, TIME
from aurepro.runtime.arrays import BoolArray
from aurepro.runtime.errors import InputError

ADAPTERS = (PyFeat(), OpenFace(), LibreFace(), FrameTable(), AnyNumbers())
"""The first of these that knows a header reads the file."""
TABLE_ENDING = re.compile(r"\.((csv|tsv|txt)(\.gz)?|xlsx)$", re.IGNORECASE)
DATAFRAME_NAME = "The table of measurements"


@dataclass(frozen=True)
class MeasurementFile:
    """A file or DataFrame of measurements, of which only the header has been read."""

    source: Source
    adapter: Adapter
    names: tuple[str, ...]
    columns: tuple[str, ...]
    n_coordinates: int  # the landmarks come first among the columns

    @property
    def path(self) -> Path:
        return Path(self.source.name)

    @property
    def kind(self) -> str:
        return self.adapter.name

    @property
    def stem(self) -> str:
        """The sequence, for a file that names none."""
        if isinstance(self.source, FrameSource):
            return ""
        return normalize("NFC", TABLE_ENDING.sub("", self.path.name))  # macOS splits accents off


@dataclass(frozen=True)
class FileContents:
    """One file's frames, and how many of them have no face, or several."""

    frames: pd.DataFrame
    n_lost: int
    n_crowded: int
    notes: list[str] = field(default_factory=list)


@lru_cache(maxsize=16)
def recognise(header: tuple[str, ...]) -> tuple[Adapter, tuple[str, ...]]:
    """The adapter for a header, and what the columns are called in a frame table."""
    adapter = next(adapter for adapter in ADAPTERS if adapter.wrote(header))
    return adapter, adapter.names(header)


def open_file(measurements: TableLike) -> MeasurementFile:
    """Tell a file's kind and its measurement columns by its header."""
    source = open_source(measurements, DATAFRAME_NAME)
    adapter, names = recognise(source.header)
    points = layout_in(source, names)
    columns = adapter.measurement_columns(source, names, points)
    if not columns:
        raise NoHeader(
            f"{source.name} holds no measurements: no landmarks (x_0, y_0, ...), no detector's AU "
            "columns, and no other numbers than keys, times and codes."
        )
    _refuse_too_wide(source, columns)
    return MeasurementFile(source, adapter, names, tuple(columns), len(points))


def read_file(file: MeasurementFile) -> FileContents:
    """A row for each frame of a file, in the file's order."""
    others = ["success", *file.adapter.id_columns]
    table = read_frames(file.source, file.names, others, file.columns)
    keys, lost = _keys(file, table), _lost(file, table)
    crowded = np.zeros_like(lost)
    if (np.diff(keys["frame"]) <= 0).any():
        crowded = pd.DataFrame(keys).duplicated(KEY, keep=False).to_numpy()
    unusable = lost | crowded
    if unusable.all():
        raise _no_usable_frame(table, crowded)
    # A DataFrame's numbers are copied on writing, so those that are blank already are left alone.
    if unusable.any() and not np.isnan(table.numbers.to_numpy()[unusable]).all():
        table.numbers.iloc[unusable] = np.nan
    columns = keys | neutral_in(table) | codes_in(table, trust=True)
    frames = file.adapter.finish(pd.concat([pd.DataFrame(columns), table.numbers], axis=1))
    if crowded.any():
        frames = frames.drop_duplicates(KEY, ignore_index=True)
    n_lost, n_crowded = (lost & ~crowded).sum(), len(frames) - (~crowded).sum()
    return FileContents(frames, int(n_lost), int(n_crowded))


def sequences_in(file: MeasurementFile) -> pd.DataFrame:
    """The subjects and sequences that a file holds, without reading its measurements."""
    ids = [*KEY[:2], *file.adapter.id_columns]
    if "frame" not in file.names or not set(ids) & set(file.names):
        return pd.DataFrame({"subject": [""], "sequence": [file.stem]})
    table = read_table(file.source, file.names, [*ids, "frame"])
    table = table.keep(~np.isnan(table.floats("frame")), "has a header and no frames")
    return pd.DataFrame(_keys(file, table))[KEY[:2]].drop_duplicates()


def checked_frames(measurements: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame as a frame table, row for row, with its index and all of its columns.

    It gains all of the key, canonical names, and NaN where `success` is 0.
    """
    source = FrameSource(measurements, DATAFRAME_NAME)
    adapter, names = recognise(source.header)
    if adapter.guesses:
        raise InputError(
            f"{source.name} is {adapter.name}'s own, whose AU columns look like codes. "
            "Pass it through read_measurements first."
        )
    if "frame" not in names:
        raise InputError(f"{source.name} has no frame column. Codes are joined by it.")
    frames = measurements.set_axis(names, axis=1)
    if frames.columns.has_duplicates:
        twin = frames.columns[frames.columns.duplicated()][0]
        raise InputError(f"{source.name} has two columns that mean {twin}. Keep one of them.")
    layout_in(source, names)
    features = feature_columns(frames)
    _refuse_too_wide(source, features)
    table = read_table(source, names, [*KEY, *time_columns(names), "success"])
    if not (found := _found(table)).all():
        frames[features] = frames[features].where(pd.Series(found, frames.index), axis=0)
    keys = {"subject": "", "sequence": ""} | table.keys(required=()) | times_in(table)
    rest = frames.drop(columns=[*KEY, TIME], errors="ignore")
    return pd.concat([pd.DataFrame(keys, copy=False).set_axis(frames.index), rest], axis=1)


def _refuse_too_wide(source: Source, columns: list[str]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"{source.name} has {len(columns):,} measurement columns. The limit is {MAX_COLUMNS:,}."
        )


def _keys(file: MeasurementFile, table: CheckedTable) -> dict[str, Any]:
    # With no frame column, the rows can only be the faces in a single picture.
    if "frame" not in file.names and len(table.rows) > 1 and "face" not in file.names:
        raise InputError(f"{file.path} has no frame column. Measurements need one.")
    defaults = {"subject": "", "sequence": file.stem, "frame": np.ones(len(table.rows), np.int64)}
    return file.adapter.mend_keys(table, defaults | table.keys() | times_in(table))


def _found(table: CheckedTable) -> BoolArray:
    """Whether the detector says that it found a face."""
    if "success" in table.cells:
        return table.parsed("success", parse_flag)
    return np.ones(len(table.rows), bool)


def _lost(file: MeasurementFile, table: CheckedTable) -> BoolArray:
    values = table.numbers.to_numpy()
    lost = ~_found(table) | ~np.isfinite(values).all(axis=1)
    if file.n_coordinates:
        lost |= ~values[:, : file.n_coordinates].any(
            axis=1
        )  # some trackers write zeros and no flag
    return lost


def _no_usable_frame(table: CheckedTable, crowded: BoolArray) -> InputError:
    empty = table.numbers.isna().all()
    cause = "the face was lost in every frame (success is 0, or measurements are missing)"
    if crowded.any():
        cause = (
            "every frame with a face has several rows, so several faces. Keep one person's rows; "
            "if the file holds several videos, add a sequence column"
        )
    elif empty.any() and not empty.all():
        cause = f"the column of {empty.idxmax()} is empty. Remove it"
    return InputError(f"{table.source.name} has no usable frame: {cause}.")
