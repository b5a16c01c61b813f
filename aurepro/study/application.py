"""`apply`: label any number of files with a saved model, a few whole subjects at a time."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from tqdm import tqdm

from aurepro.coder.model import Model
from aurepro.coder.storage import read_model
from aurepro.data.codes import read_subjects
from aurepro.data.detectors import MeasurementFile, combine, read_file, sequences_in
from aurepro.data.frames import KEY
from aurepro.data.join import name_subjects
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import csv_header, csv_rows, publishing, staged, write_csv
from aurepro.runtime.parallel import parallel_map, workers
from aurepro.runtime.words import count, listing
from aurepro.study.inputs import ASSESSMENT, LABELS, find_measurements, paths_among, protect_inputs
from aurepro.study.labels import label_table, summarise

BATCH_BYTES = 2**24


@dataclass(frozen=True)
class FileBatch:
    """Files, by their place in the input, that hold every frame of their subjects."""

    files: dict[int, MeasurementFile]
    subjects: pd.DataFrame | None


@dataclass(frozen=True)
class Labelled:
    """A batch's part of the outputs: each file's lines of labels.csv, and rows of summary.csv."""

    header: bytes
    lines: dict[int, bytes]
    summary: pd.DataFrame


def apply(
    model: Path,
    measurements: list[Path],
    out: Path,
    subjects: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> str:
    """Write the labels of more files into `out`, and say in a few lines what was done."""
    fitted, others = read_model(model), paths_among([model, subjects])
    files, skipped = find_measurements(measurements, others)
    protect_inputs(others + [file.path for file in files], out, LABELS)
    table = read_subjects(subjects) if subjects else None
    summaries = []
    with (
        workers(jobs, scheduler),
        publishing(out) as staging,
        staged(staging) as parts,
        tqdm(desc="Coding", total=len(files), unit="file", leave=False, disable=None) as progress,
    ):
        if any((out / name).exists() for name in ASSESSMENT):
            raise InputError(
                f"{out} holds the results of `aurepro complete`. New labels would replace those "
                "that its report describes, with the given codes in them. Choose another --out."
            )
        # Subjects come in their own order, and labels.csv keeps the order of the files.
        for labelled in _label_files(fitted, files, table):
            for place, lines in labelled.lines.items():
                (parts / str(place)).write_bytes(lines)
            summaries.append(labelled.summary)
            progress.update(len(labelled.lines))
        _concatenate(labelled.header, parts, len(files), staging / "labels.csv")
        summary = pd.concat(summaries).sort_values(KEY[:2])
        write_csv(summary, staging / "summary.csv")
    return "\n".join(_account(summary, skipped))


def _label_files(
    model: Model, files: list[MeasurementFile], subjects: pd.DataFrame | None
) -> Iterator[Labelled]:
    """Label as many batches at once as there are workers."""
    batches, width = _batches(files, subjects), effective_n_jobs(None)
    for start in range(0, len(batches), width):
        wave = batches[start : start + width]
        # A lone batch leaves the workers to its files and its subjects.
        yield from (map if len(wave) == 1 else parallel_map)(partial(_label, model), wave)


def _label(model: Model, batch: FileBatch) -> Labelled:
    files = list(batch.files.values())
    tables = [part.frames for part in parallel_map(read_file, files)]
    lengths = [len(table) for table in tables]
    frames = name_subjects(combine(files, tables), batch.subjects)
    del tables
    try:
        labels = label_table(frames, model.label(model.features_of(frames)))
    except InputError as error:
        raise InputError(f"{files[0].path}: {error}") from None
    lines = dict(zip(batch.files, csv_rows(labels, np.cumsum(lengths))))
    return Labelled(csv_header(labels), lines, summarise(frames, labels, model))


def _batches(files: list[MeasurementFile], subjects: pd.DataFrame | None) -> list[FileBatch]:
    """Keep a subject's files together, because the coder compares a face with its own median."""
    sizes = np.array([file.path.stat().st_size for file in files])
    if len(files) == 1 or sizes.sum() <= BATCH_BYTES:
        return [FileBatch(dict(enumerate(files)), subjects)]
    held = pd.concat(
        [pd.DataFrame(each, columns=KEY[:2]) for each in parallel_map(sequences_in, files)],
        keys=range(len(files)),
    )
    places = held.index.get_level_values(0).to_numpy()
    held = name_subjects(held.reset_index(drop=True).assign(frame=0), subjects)
    owners = ("subject " + held["subject"]).where(held["subject"] != "", "in " + held["sequence"])
    holds = coo_array((np.ones(len(held)), (places, pd.factorize(owners)[0]))).tocsr()
    _, group = connected_components(holds @ holds.T, directed=False)
    group_sizes = np.bincount(group, sizes)
    batch = ((group_sizes.cumsum() - group_sizes) // BATCH_BYTES)[group]
    return [
        FileBatch({place: files[place] for place in np.flatnonzero(batch == number).tolist()}, rows)
        for number, rows in held.groupby(batch[places])
    ]


def _concatenate(header: bytes, parts: Path, n_parts: int, target: Path) -> None:
    with target.open("wb") as file:
        file.write(header)
        for path in (parts / str(place) for place in range(n_parts)):
            with path.open("rb") as part:
                shutil.copyfileobj(part, file)
            path.unlink()


def _account(summary: pd.DataFrame, skipped: list[Path]) -> list[str]:
    n_frames, n_usable = summary["frames"].sum(), summary["usable_frames"].sum()
    lines = [
        f"Coded {n_usable:,} of {count(n_frames, 'frame')} in {count(len(summary), 'sequence')}."
    ]
    if n_usable < n_frames:
        lines[0] += " The others have no usable face."
    if unnamed := list(summary["sequence"][summary["subject"] == ""]):
        lines.append(
            f"No subject is known for {listing(unnamed)}, so each is taken for a person of its "
            "own. --subjects names them."
        )
    if skipped:
        lines.append(f"Not read as measurements: {listing([path.name for path in skipped])}.")
    return lines
