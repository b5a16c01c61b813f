"""Measurements of video, from one file or many, as one frame table."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.detectors.generic import AnyNumbers
from aurepro.data.detectors.reading import TABLE_ENDING, MeasurementFile, open_file, read_file
from aurepro.data.files.opening import NoHeader, TableLike, too_many_frames
from aurepro.data.frames import KEY, MAX_FRAMES
from aurepro.runtime.errors import InputError
from aurepro.runtime.parallel import parallel_map


def read_measurements(*paths: TableLike) -> pd.DataFrame:
    """One frame table from what a face detector measured.

    Parameters
    ----------
    *paths : Path, str or DataFrame
        Files of OpenFace, py-feat or LibreFace, frame tables, or folders of them. A DataFrame is
        read as its file would be, but has no file name to name its sequence by.

    Returns
    -------
    DataFrame
        A row per frame: `subject`, `sequence`, `frame`, `time` in seconds if any file has it, and
        the measurements. A detector's AU columns become `AU12_score` (an intensity),
        `AU12_probability` and `AU12_detected`. A frame with no face, or with several, is one row
        of NaN measurements.
    """
    files, _ = find_files(paths)
    return combine(files, [part.frames for part in parallel_map(read_file, files)])


def find_files(
    paths: Iterable[TableLike], others: Collection[Path] = ()
) -> tuple[list[MeasurementFile], list[Path]]:
    """The files of measurements among and under `paths`, and the tables there that are none.

    `others` are files known to serve another purpose, such as the coding sheet.
    """
    files: dict[Path | int, MeasurementFile] = {}
    skipped: list[Path] = []
    for path in paths:
        if not isinstance(path, str | PathLike):
            files[id(path)] = open_file(path)
            continue
        found, rest = (
            _search(Path(path), others) if Path(path).is_dir() else ([open_file(path)], [])
        )
        skipped += rest
        for file in found:
            files.setdefault(file.path.resolve(), file)
    if not files:
        raise InputError("No measurements were given. Name at least one file or folder.")
    first, *rest_of_files = files.values()
    for file in rest_of_files:
        if file.columns != first.columns and (odd := set(file.columns) ^ set(first.columns)):
            raise InputError(
                f"{first.path} ({first.kind}) and {file.path} ({file.kind}) measure different "
                f"things: only one of them has {min(odd)}. Give files that were made the same way."
            )
    return list(files.values()), skipped


def combine(files: list[MeasurementFile], tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The files' tables as one. Two files may not claim the same frame, or the same stem."""
    if len(tables) == 1:
        return tables[0]
    if sum(map(len, tables)) > MAX_FRAMES:
        raise too_many_frames(f"{files[0].path} and the other files")
    frames = pd.concat(tables, ignore_index=True)
    origin = np.repeat(np.arange(len(files)), [len(table) for table in tables])
    # A file that is named after its sequence claims all of it.
    whole = np.array(["sequence" not in file.names for file in files])[origin]
    claims = frames[KEY].assign(frame=np.where(whole, -1, frames["frame"]), file=origin)
    claims = claims.drop_duplicates()
    if len(clashes := claims[claims.duplicated(KEY, keep=False)].sort_values(KEY)):
        one, other = clashes.iloc[0], clashes.iloc[1]
        raise InputError(
            f"{files[one.file].path} and {files[other.file].path} both hold the sequence "
            f"{one.sequence}. Leave one out, or give each recording a name of its own."
        )
    if "neutral" in frames:
        frames["neutral"] = frames["neutral"].fillna(0).astype(np.int8)
    return frames


def _search(folder: Path, others: Collection[Path]) -> tuple[list[MeasurementFile], list[Path]]:
    others = {path.resolve() for path in others}
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if TABLE_ENDING.search(path.name)
        and path.suffix.lower() != ".txt"
        and not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    files = []
    for path in paths:
        with suppress(NoHeader):
            files.append(open_file(path))
    if not files:
        raise InputError(f"{folder} holds no CSV, TSV or xlsx file of measurements.")
    # A coding sheet can pass for LibreFace's, and any table with a number for features.
    vague = [file for file in files if file.adapter.resembles_sheet]
    sheets = [file for file in vague if file.path.resolve() in others]
    files = [file for file in files if file not in sheets] or files
    files = [file for file in files if not isinstance(file.adapter, AnyNumbers)] or files
    accounted = others | {file.path.resolve() for file in files}
    return files, [path for path in paths if path.resolve() not in accounted]
