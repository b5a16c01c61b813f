"""One file or DataFrame of measurements, read through its detector's adapter."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aurepro.data.columns import feature_columns, time_columns
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.detectors.facereader import FaceReader
from aurepro.data.detectors.faces import choose_rows, of_one_person
from aurepro.data.detectors.generic import AnyNumbers, FrameTable
from aurepro.data.detectors.imotions import Affdex, Facet
from aurepro.data.detectors.libreface import LibreFace
from aurepro.data.detectors.mediapipe import MediaPipe
from aurepro.data.detectors.openface import OpenFace, OpenFace3
from aurepro.data.detectors.pyfeat import PyFeat
from aurepro.data.files.checking import CheckedTable, NoRows, read_table
from aurepro.data.files.frame_table import codes_in, layout_in, neutral_in
from aurepro.data.files.opening import (
    FrameSource,
    NoHeader,
    Source,
    TableLike,
    find_header,
    refuse_too_long,
)
from aurepro.data.files.times import settle_time, times_in
from aurepro.data.frames import KEY, MAX_COLUMNS, TIME
from aurepro.runtime.arrays import BoolArray
from aurepro.runtime.errors import InputError

ADAPTERS = (
    *(OpenFace3(), FaceReader(), Facet(), Affdex(), PyFeat(), OpenFace(), LibreFace(), MediaPipe()),
    *(FrameTable(), AnyNumbers()),
)
"""The first of these that knows a header reads the file."""
HEADER_NAMES = "|".join(dict.fromkeys(name for each in ADAPTERS for name in each.header_names))
MEDIA_ENDING = re.compile(
    r"\.(mp4|m4v|avi|mov|mkv|webm|wmv|mpe?g|mts|flv|png|jpe?g|bmp|tiff?)$", re.IGNORECASE
)
RUN_A_DETECTOR = (
    "aurepro does not look at video or pictures itself. Run a face detector first, such as "
    "OpenFace, py-feat, LibreFace or MediaPipe, and give the tables that it writes."
)
DATAFRAME_NAME = "The table of measurements"


@dataclass(frozen=True)
class MeasurementFile:
    """A file or DataFrame of measurements, of which only the header has been read."""

    source: Source
    adapter: Adapter
    names: tuple[str, ...]
    columns: tuple[str, ...]
    n_coordinates: int  # the landmarks come first among the columns
    sequence: str = ""
    """The sequence of the rows that name none."""
    fps: float | None = None
    face: str | None = None

    @property
    def path(self) -> Path:
        return Path(self.source.name)

    @property
    def kind(self) -> str:
        return self.adapter.name


@dataclass(frozen=True)
class FileContents:
    """The frames of one file or more, and how many of them have no face, or several."""

    frames: pd.DataFrame
    n_lost: int
    n_crowded: int
    notes: list[str]
    """Sentences for the report."""

    @property
    def n_usable(self) -> int:
        return len(self.frames) - self.n_lost - self.n_crowded


@lru_cache(maxsize=16)
def recognise(header: tuple[str, ...]) -> tuple[Adapter, tuple[str, ...]]:
    """The adapter for a header, and what the columns are called in a frame table."""
    adapter = next(adapter for adapter in ADAPTERS if adapter.wrote(header))
    return adapter, adapter.names(header)


def open_file(measurements: TableLike) -> MeasurementFile:
    """Tell a file's kind and its measurement columns by its header."""
    if isinstance(measurements, str | PathLike) and MEDIA_ENDING.search(str(measurements)):
        raise InputError(f"{measurements} holds no measurements: {RUN_A_DETECTOR}")
    source = find_header(measurements, DATAFRAME_NAME, HEADER_NAMES)
    adapter, names = recognise(source.header)
    points = layout_in(source, names)
    columns = adapter.measurement_columns(source, names, points)
    if not columns and {"unused_x_467", "unused_x467"} & set(names):
        raise InputError(
            f"{source.name} holds a face mesh and nothing else. Save MediaPipe's blendshapes too."
        )
    if not columns:
        raise NoHeader(
            f"{source.name} holds no measurements: no landmarks (x_0, y_0, ...), no detector's AU "
            "columns, and no other numbers than keys, times and codes."
        )
    _refuse_too_wide(source, columns)
    return MeasurementFile(source, adapter, names, tuple(columns), len(points))


def read_file(file: MeasurementFile) -> FileContents:
    """A row for each frame of a file, in the file's order."""
    try:
        table = file.adapter.read(file.source, file.names, file.columns)
    except NoRows:
        if isinstance(file.source, FrameSource) or set(KEY[:2]) & set(file.names):
            raise
        return _nobody(file)
    keys = _keys(file, table)
    first_frame = file.adapter.first_frame
    if first_frame is None or not keys["frame"].all():
        first_frame = min(1, keys["frame"].min())
    keys, doubt = settle_time(table, keys, file.fps, first_frame)
    found = _found(file, table)
    rows, usable, crowded = choose_rows(keys, of_one_person(table, keys, found, file.face))

    columns = pd.DataFrame(keys | neutral_in(table) | codes_in(table, trust=True))
    numbers = table.numbers
    if len(usable) < len(numbers):
        columns, numbers = (part.iloc[rows].reset_index(drop=True) for part in (columns, numbers))
    # A DataFrame's numbers are copied on writing, so those that are blank already are left alone.
    if not usable.all() and not np.isnan(numbers.to_numpy()[~usable]).all():
        numbers.iloc[~usable] = np.nan
    notes = [f"{file.path.name}: {doubt}."] if doubt else []
    if not usable.any():
        notes.insert(0, _no_usable_frame(file, found, crowded))
    frames = file.adapter.finish(pd.concat([columns, numbers], axis=1))
    return FileContents(frames, int(np.sum(~usable & ~crowded)), int(crowded.sum()), notes)


def sequences_in(file: MeasurementFile) -> list[tuple[str, str]]:
    """The subjects and sequences that a file holds, without reading its measurements."""
    if {*KEY[:2], *file.adapter.id_columns} & set(file.names):
        refuse_too_long([file.source])
        with suppress(NoRows):
            keys = _keys(file, file.adapter.read(file.source, file.names, ()))
            return list(pd.DataFrame(keys)[KEY[:2]].drop_duplicates().itertuples(False, None))
    return [("", file.sequence)]


def checked_frames(measurements: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame as a frame table, row for row, with its index and all of its columns.

    It gains all of the key, canonical names, and NaN where `success` is 0.
    """
    source = FrameSource(measurements, DATAFRAME_NAME)
    adapter, names = recognise(source.header)
    if not adapter.writes_frame_table:
        raise InputError(
            f"{source.name} is {adapter.name}'s own, whose columns would be misread. "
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
    wanted = [*KEY, *time_columns(names), "success", *adapter.face_columns]
    table = read_table(source, names, wanted)
    keys = {"subject": "", "sequence": ""} | table.keys(required=()) | times_in(table)
    keys, _ = settle_time(table, keys)
    if not (found := of_one_person(table, keys, adapter.found(table), None)).all():
        frames[features] = frames[features].where(pd.Series(found, frames.index), axis=0)
    rest = frames.drop(columns=[*KEY, TIME], errors="ignore")
    return pd.concat([pd.DataFrame(keys, copy=False).set_axis(frames.index), rest], axis=1)


def _refuse_too_wide(source: Source, columns: list[str]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"{source.name} has {len(columns):,} measurement columns. The limit is {MAX_COLUMNS:,}."
        )


def _keys(file: MeasurementFile, table: CheckedTable) -> dict[str, Any]:
    ones = np.ones(len(table.rows), np.int64)
    keys = {"subject": "", "sequence": file.sequence, "frame": ones} | table.keys()
    keys = file.adapter.mend_keys(table, keys | times_in(table), file.fps)
    # With no frame numbers, the rows can only be pictures, or the faces in a single picture.
    one_picture = isinstance(keys["sequence"], str) or "sequence" in table.cells
    if keys["frame"] is ones and one_picture and len(ones) > 1 and "face" not in file.names:
        raise InputError(f"{file.path} has no frame column. Measurements need one.")
    return keys


def _found(file: MeasurementFile, table: CheckedTable) -> BoolArray:
    """Whether each row holds all the measurements of a face."""
    values, claimed = table.numbers.to_numpy(), file.adapter.found(table)
    found = claimed & np.isfinite(values).all(axis=1)
    if file.n_coordinates:  # some trackers write zeros and no flag
        found &= values[:, : file.n_coordinates].any(axis=1)
    if claimed.sum() > 1 and not found.any():
        empty = table.numbers.isna().all()
        if empty.any() and empty.mean() <= 0.5:
            raise InputError(
                f"{table.source.name} has no usable frame: the column of {empty.idxmax()} is "
                "empty. Remove it."
            )
    return found


def _nobody(file: MeasurementFile) -> FileContents:
    """One empty frame, for a file that a detector left with a header and no rows."""
    first = file.adapter.first_frame if "frame" in file.names else None
    key = {"subject": "", "sequence": file.sequence, "frame": [1 if first is None else first]}
    numbers = pd.DataFrame(np.nan, [0], list(file.columns), np.float32)
    frames = file.adapter.finish(pd.DataFrame(key).join(numbers))
    return FileContents(frames, 1, 0, [f"{file.path.name} has a header and no rows."])


def _no_usable_frame(file: MeasurementFile, found: BoolArray, crowded: BoolArray) -> str:
    cause = "the face was lost in every frame"
    if crowded.any():
        cause = (
            "every frame with a face has several rows, so several faces. Keep one person's rows; "
            "if the file holds several videos, add a sequence column"
        )
    elif found.any():
        cause = f"none of its faces is --face {file.face}"
    return f"{file.path.name} has no usable frame: {cause}."
