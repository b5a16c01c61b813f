"""Measurements of video, from one file or many, as one frame table."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.detectors.adapter import sequence_names
from aurepro.data.detectors.generic import AnyNumbers, FrameTable
from aurepro.data.detectors.reading import (
    MEDIA_ENDING,
    RUN_A_DETECTOR,
    FileContents,
    MeasurementFile,
    open_file,
    read_file,
)
from aurepro.data.files.opening import (
    FileSource,
    NoHeader,
    TableLike,
    refuse_too_long,
    too_many_frames,
)
from aurepro.data.files.times import MAX_FPS, MIN_FPS
from aurepro.data.frames import KEY, MAX_FRAMES, code_columns
from aurepro.runtime.arrays import check_number
from aurepro.runtime.errors import InputError
from aurepro.runtime.parallel import parallel_map
from aurepro.runtime.words import count, listing

TABLE_ENDING = re.compile(r"\.((csv|tsv|txt)(\.gz)?|xlsx)$", re.IGNORECASE)
MAX_NOTES = 5
GROUP_FILES = 256


def read_measurements(
    *paths: TableLike, fps: float | None = None, face: str | int | None = None
) -> pd.DataFrame:
    """One frame table from what a face detector measured.

    Parameters
    ----------
    *paths : Path, str or DataFrame
        Files of OpenFace 2, py-feat, LibreFace, MediaPipe, FaceReader or iMotions, frame tables,
        or folders of them. A DataFrame is read as its file would be, but has no file name to name
        its sequence by.
    fps : float, optional
        The video's frames per second, for files that do not say when each frame begins.
    face : str or int, optional
        Whom to read where a detector followed several people: OpenFace's `face_id`, or py-feat's
        `Identity`.

    Returns
    -------
    DataFrame
        A row per frame: `subject`, `sequence`, `frame`, `time` in seconds if any file has it, and
        the measurements. A detector's AU columns become `AU12_score` (an intensity),
        `AU12_probability` and `AU12_detected`, and its other measurements `extra_happy` and the
        like. A frame with no face, or with several, is one row of NaN measurements.
    """
    files, _ = find_files(paths, fps=fps, face=face)
    return read_files(files).frames


def find_files(
    paths: Iterable[TableLike],
    others: Collection[Path] = (),
    fps: float | None = None,
    face: str | int | None = None,
) -> tuple[list[MeasurementFile], list[Path]]:
    """The files of measurements among and under `paths`, and the tables there that are none.

    `others` are files or folders known to serve another purpose, such as the coding sheet.
    """
    if fps is not None:
        check_number("fps", fps, MIN_FPS, MAX_FPS)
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
    chosen = None if face is None else str(face)
    return [
        replace(file, sequence=sequence, fps=fps, face=chosen)
        for file, sequence in zip(files.values(), _sequences(list(files.values())))
    ], skipped


def read_files(files: list[MeasurementFile]) -> FileContents:
    """All the files' frames. Some may have no usable face, but not all."""
    contents, _ = read_together(files)
    if not contents.n_usable:
        raise no_usable_file(len(files), contents.notes)
    contents.frames.attrs["first_frame"] = files[0].adapter.first_frame  # for `join_codes`
    return replace(contents, notes=first_notes(contents.notes))


def read_together(files: list[MeasurementFile]) -> tuple[FileContents, list[int]]:
    """The files as one, and the number of frames in each."""
    refuse_too_long([file.source for file in files])
    groups, lengths = [], []
    # A table's own weight is many times that of one frame, so thousands are not held apart.
    for start in range(0, len(files), GROUP_FILES):
        parts = parallel_map(read_file, files[start : start + GROUP_FILES])
        lengths += [len(part.frames) for part in parts]
        if sum(lengths) > MAX_FRAMES:
            raise too_many_frames(*(file.path for file in files))
        groups.append(_joined(parts))
        del parts
    contents = _joined(groups)
    if len(files) > 1:
        _refuse_clash(files, contents.frames[KEY], lengths)
    return contents, lengths


def no_usable_file(n_files: int, notes: Sequence[str]) -> InputError:
    """The error for a study in which no face was found."""
    if n_files == 1:
        return InputError(notes[0])
    return InputError(f"None of the {n_files:,} files has a usable frame. {notes[0]}")


def first_notes(notes: list[str]) -> list[str]:
    """A few notes about files, and how many more there are."""
    if len(notes) <= MAX_NOTES:
        return notes
    return [*notes[:MAX_NOTES], f"There are {count(len(notes) - MAX_NOTES, 'more such note')}."]


def _joined(parts: list[FileContents]) -> FileContents:
    if len(parts) == 1:
        return parts[0]
    frames = pd.concat([part.frames for part in parts], ignore_index=True)
    if "neutral" in frames:
        frames["neutral"] = frames["neutral"].fillna(0).astype(np.int8)
    return FileContents(
        frames,
        sum(part.n_lost for part in parts),
        sum(part.n_crowded for part in parts),
        [note for part in parts for note in part.notes],
    )


def _refuse_clash(files: list[MeasurementFile], keys: pd.DataFrame, lengths: list[int]) -> None:
    """Two files may not claim the same frame, or the same stem."""
    origin = np.repeat(np.arange(len(files)), lengths)
    # A file that is named after its sequence claims all of it.
    whole = np.array(["sequence" not in file.names for file in files])[origin]
    claims = keys.assign(frame=np.where(whole, -1, keys["frame"]), file=origin)
    claims = claims.drop_duplicates()
    if len(clashes := claims[claims.duplicated(KEY, keep=False)].sort_values(KEY)):
        one, other = clashes.iloc[0], clashes.iloc[1]
        raise InputError(
            f"{files[one.file].path} and {files[other.file].path} both hold the sequence "
            f"{one.sequence}. Leave one out, or give each recording a name of its own."
        )


def _sequences(files: list[MeasurementFile]) -> list[str]:
    """What each file's sequence is called, if its rows do not say."""
    paths = [str(file.path.absolute()) for file in files]
    unkeyed = [path for path, file in zip(paths, files) if not set(KEY[:2]) & set(file.names)]
    names = sequence_names(unkeyed)
    videos = [file.adapter.video(file.source) for file in files]
    uses, sequences = Counter(videos), []
    for file, path, video in zip(files, paths, videos):
        if not isinstance(file.source, FileSource):
            sequences.append("")
        elif video and uses[video] == 1:
            sequences.append(video)
        else:
            sequences.append(names.get(path) or sequence_names([path])[path])
    return sequences


def _search(folder: Path, others: Collection[Path]) -> tuple[list[MeasurementFile], list[Path]]:
    listed = sorted(walk(folder, set()))
    # OpenFace writes a page of settings beside each table.
    paths = [
        path
        for path in listed
        if (TABLE_ENDING.search(path.name) or not path.exists())
        and not path.name.endswith("_of_details.txt")
    ]
    taken = _serving_otherwise(paths, folder, others)
    files = [file for path in paths if (file := _try_to_open(path, path in taken))]
    if not files and any(MEDIA_ENDING.search(path.name) for path in listed):
        raise InputError(f"{folder} holds no measurements: {RUN_A_DETECTOR}")
    if not files:
        raise InputError(f"{folder} holds no CSV, TSV or xlsx file of measurements.")
    # A coding sheet can pass for LibreFace's, and any table with a number for features.
    files = [f for f in files if not (f.adapter.resembles_sheet and f.path in taken)] or files
    known = [file for file in files if not isinstance(file.adapter, AnyNumbers)]
    features = [
        file.path.name
        for file in files
        if isinstance(file.adapter, AnyNumbers)
        and not (code_columns(file.names) or "FACS" in file.names)
    ]
    if known and len(features) > max(len(known), 2):
        raise InputError(
            f"{folder} mixes two kinds of measurements. For {count(len(known), 'file')} "
            f"({known[0].kind}), {len(features):,} tables of plain features would be skipped: "
            f"{listing(features)}. Give the files of one kind."
        )
    accounted = taken | {file.path for file in known or files}
    return known or files, [path for path in paths if path not in accounted]


def walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """The files under a folder that are not hidden. Links are followed, to each folder once."""
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path)):
        if not path.name.startswith((".", "~$", "__")):
            yield from walk(path, seen) if path.is_dir() else [path]


def _serving_otherwise(paths: list[Path], folder: Path, others: Collection[Path]) -> set[Path]:
    """The paths that are among `others`, or in one of them that lies inside the folder."""
    around = {folder.resolve(), *folder.resolve().parents}
    places = {path.resolve() for path in others} - around
    if not places:
        return set()
    return {path for path in paths if places & {(real := path.resolve()), *real.parents}}


def _try_to_open(path: Path, serves_otherwise: bool) -> MeasurementFile | None:
    """A file of measurements, or None. A text file counts only if a detector wrote it."""
    is_text = path.suffix.lower() == ".txt"
    try:
        file = open_file(path)
    except NoHeader:
        return None
    except InputError:
        if is_text or serves_otherwise or not path.exists():
            return None
        raise
    return None if is_text and isinstance(file.adapter, FrameTable) else file
