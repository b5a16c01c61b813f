"""`apply`: label any number of files with a saved model, a few whole subjects at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from tqdm import tqdm

from aurepro.coder.model import Model
from aurepro.coder.storage import read_model
from aurepro.data.detectors import MeasurementFile, sequences_in
from aurepro.data.detectors.folders import first_notes, no_usable_file, read_together
from aurepro.data.events import find_events
from aurepro.data.join import name_subjects
from aurepro.data.trials import VIDEO, TrialList, place_trials, trial_notes
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import csv_header, csv_rows, publishing, write_csv
from aurepro.runtime.parallel import parallel_map, workers
from aurepro.runtime.words import count, listing
from aurepro.study.conditions.trials import earlier_results, trial_table
from aurepro.study.elan import write_elan
from aurepro.study.inputs import (
    ASSESSMENT,
    find_measurements,
    paths_among,
    protect_inputs,
    read_design,
)
from aurepro.study.labels import label_table, summarise

BATCH_BYTES = 2**25


@dataclass(frozen=True)
class FileBatch:
    """Files, by their place in the input, that hold every frame of their subjects."""

    files: dict[int, MeasurementFile]
    subjects: pd.DataFrame | None
    namesakes: frozenset[str] = frozenset()
    """The sequences that several subjects have, in whichever batch."""


@dataclass(frozen=True)
class Lines:
    """Parts of a CSV file, by a key that gives their order."""

    header: bytes
    parts: dict[Any, bytes]


@dataclass(frozen=True)
class Labelled:
    """A batch's part of the results: lines of the long ones by file name, rows of the short."""

    lines: dict[str, Lines]
    labels: pd.DataFrame | None
    """For the ELAN files, if they are wanted."""
    summary: pd.DataFrame
    notes: list[str]


class Spool:
    """A CSV file whose parts come in any order, and wait on the disk."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self.scratch, self.header = scratch, b""
        self.places: dict[Any, tuple[int, int]] = {}

    def add(self, lines: Lines) -> None:
        self.header = lines.header
        for key, part in lines.parts.items():
            self.places[key] = self.scratch.tell(), self.scratch.write(part)

    def write(self, target: Path) -> None:
        with target.open("wb") as file:
            file.write(self.header)
            for _, (start, size) in sorted(self.places.items()):
                self.scratch.seek(start)
                file.write(self.scratch.read(size))


def apply(
    model: Path,
    measurements: list[Path],
    out: Path,
    subjects: Path | None = None,
    trials: Path | None = None,
    *,
    fps: float | None = None,
    face: str | None = None,
    elan: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> str:
    """Write the labels of more files into `out`, and say in a few lines what was done."""
    fitted, others = read_model(model), paths_among([model, subjects, trials])
    files, skipped = find_measurements(measurements, others, fps, face)
    table, listed = read_design(subjects, trials)
    long_results, stale = ["labels.csv", "events.csv"], earlier_results(out)
    if listed:
        long_results.append("trials.csv")
    protect_inputs(
        others + [file.path for file in files], out, [*long_results, *stale, "summary.csv"]
    )
    summaries, notes = [], []
    with (
        workers(jobs, scheduler),
        publishing(out, stale) as staging,
        TemporaryFile(dir=staging) as scratch,
        tqdm(desc="Coding", total=len(files), unit="file", leave=False, disable=None) as progress,
    ):
        if any((out / name).exists() for name in ASSESSMENT):
            raise InputError(
                f"{out} holds the results of `aurepro complete`. New labels would replace those "
                "that its report describes, with the given codes in them. Choose another --out."
            )
        spools = {name: Spool(scratch) for name in long_results}
        batches = _batches(files, table)
        for labelled in _in_waves(partial(_label, fitted, listed, elan), batches):
            for name, lines in labelled.lines.items():
                spools[name].add(lines)
            if labelled.labels is not None:
                notes += write_elan(labelled.labels, staging, out, batches[0].namesakes)
            summaries.append(labelled.summary)
            notes += labelled.notes
            progress.update(len(labelled.lines["labels.csv"].parts))
        summary = pd.concat(summaries).sort_values(VIDEO)
        if not summary["usable_frames"].any():
            raise no_usable_file(len(files), notes)
        notes = first_notes(notes) + (trial_notes(listed, summary) if listed else [])
        for name, spool in spools.items():
            spool.write(staging / name)
        write_csv(summary, staging / "summary.csv")
    return "\n".join(_account(summary, skipped) + notes)


def _in_waves(
    label: Callable[[FileBatch], Labelled], batches: list[FileBatch]
) -> Iterator[Labelled]:
    """Label as many batches at once as there are workers."""
    width = effective_n_jobs(None)
    for start in range(0, len(batches), width):
        wave = batches[start : start + width]
        # A lone batch leaves the workers to its files and its subjects.
        yield from (map if len(wave) == 1 else parallel_map)(label, wave)


def _label(model: Model, trials: TrialList | None, elan: bool, batch: FileBatch) -> Labelled:
    files = list(batch.files.values())
    contents, lengths = read_together(files)
    frames, notes = name_subjects(contents.frames, batch.subjects), contents.notes
    ends = np.cumsum(lengths)
    try:
        labels = label_table(frames, model.label(model.features_of(frames)))
    except InputError as error:
        raise InputError(f"{files[0].path}: {error}") from None
    # labels.csv keeps the order of the files, and the other results go by subject and sequence.
    lines = {
        "labels.csv": Lines(csv_header(labels), dict(zip(batch.files, csv_rows(labels, ends)))),
        "events.csv": _by_video(find_events(labels)),
    }
    if trials:
        placed = place_trials(trials, frames)
        lines["trials.csv"] = _by_video(trial_table(labels, model, placed))
        notes += placed.notes
    return Labelled(lines, labels if elan else None, summarise(frames, labels, model), notes)


def _by_video(table: pd.DataFrame) -> Lines:
    """The lines of a table that is sorted by subject and sequence."""
    sizes = table.groupby(VIDEO, sort=False).size()
    return Lines(csv_header(table), dict(zip(sizes.index, csv_rows(table, sizes.cumsum()))))


def _batches(files: list[MeasurementFile], subjects: pd.DataFrame | None) -> list[FileBatch]:
    """Keep a subject's files together, because the coder compares a face with its own median."""
    shares = [len(file.columns) / len(file.names) for file in files]  # of the columns, those read
    sizes = np.array([file.path.stat().st_size for file in files]) * shares
    if len(files) == 1 or sizes.sum() <= BATCH_BYTES:
        return [FileBatch(dict(enumerate(files)), subjects)]
    videos = parallel_map(sequences_in, files)
    places = np.repeat(np.arange(len(files)), [len(each) for each in videos])
    held = pd.DataFrame([video for each in videos for video in each], columns=VIDEO)
    held = name_subjects(held.assign(frame=0), subjects)
    owners = ("subject " + held["subject"]).where(held["subject"] != "", "in " + held["sequence"])
    # In a graph of files and people, each file is linked to the people in it.
    people, size = len(files) + pd.factorize(owners)[0], len(files) + len(held)
    links = coo_array((np.ones(len(held)), (places, people)), shape=(size, size))
    group = connected_components(links, directed=False)[1][: len(files)]
    group_sizes = np.bincount(group, sizes)
    batch = ((group_sizes.cumsum() - group_sizes) // BATCH_BYTES)[group]
    n_owners = held.groupby("sequence")["subject"].nunique()
    namesakes = frozenset(n_owners.index[n_owners > 1])
    return [
        FileBatch(
            {place: files[place] for place in np.flatnonzero(batch == number).tolist()},
            rows,
            namesakes,
        )
        for number, rows in held.groupby(batch[places])
    ]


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
