"""Labelling any number of files in bounded memory, a few whole subjects at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from aurepro.coder.estimator import AUCoder
from aurepro.data.detectors import MeasurementFile, combine, read_file, sequences_in
from aurepro.data.join import name_subjects
from aurepro.runtime.errors import InputError
from aurepro.runtime.parallel import parallel_map
from aurepro.study.labels import label_header, label_lines, summarise

BATCH_BYTES = 2**24


@dataclass(frozen=True)
class Batch:
    """Files, by their place in the input, that hold every frame of their subjects."""

    files: dict[int, MeasurementFile]
    subjects: pd.DataFrame | None


@dataclass(frozen=True)
class Labelled:
    """A batch's part of the outputs: each file's lines of labels.csv, and rows of summary.csv."""

    header: bytes
    lines: dict[int, bytes]
    summary: pd.DataFrame


def label_files(
    coder: AUCoder, files: list[MeasurementFile], subjects: pd.DataFrame | None
) -> Iterator[Labelled]:
    """Label as many batches at once as there are workers."""
    batches, width = _batches(files, subjects), effective_n_jobs(None)
    for start in range(0, len(batches), width):
        wave = batches[start : start + width]
        # A lone batch leaves the workers to its files and its subjects.
        yield from (map if len(wave) == 1 else parallel_map)(partial(_label, coder), wave)


def _label(coder: AUCoder, batch: Batch) -> Labelled:
    files = list(batch.files.values())
    tables = [part.frames for part in parallel_map(read_file, files)]
    lengths = [len(table) for table in tables]
    frames = name_subjects(combine(files, tables), batch.subjects)
    del tables
    try:
        labels = coder.label(frames)
    except InputError as error:
        raise InputError(f"{files[0].path}: {error}") from None
    rows = label_lines(frames, labels)
    lines = {place: b"".join(islice(rows, n)) for place, n in zip(batch.files, lengths)}
    return Labelled(label_header(labels), lines, summarise(frames, labels, coder.unlearned_))


def _batches(files: list[MeasurementFile], subjects: pd.DataFrame | None) -> list[Batch]:
    """Keep a subject's files together, because the coder compares a face with its own median."""
    sizes = np.array([file.path.stat().st_size for file in files])
    if len(files) == 1 or sizes.sum() <= BATCH_BYTES:
        return [Batch(dict(enumerate(files)), subjects)]
    held = pd.concat(parallel_map(sequences_in, files), keys=range(len(files)))
    places = held.index.get_level_values(0).to_numpy()
    held = name_subjects(held.reset_index(drop=True).assign(frame=0), subjects)
    owners = ("subject " + held["subject"]).where(held["subject"] != "", "in " + held["sequence"])
    holds = coo_array((np.ones(len(held)), (places, pd.factorize(owners)[0]))).tocsr()
    _, group = connected_components(holds @ holds.T, directed=False)
    group_sizes = np.bincount(group, sizes)
    batch = ((group_sizes.cumsum() - group_sizes) // BATCH_BYTES)[group]
    return [
        Batch({place: files[place] for place in np.flatnonzero(batch == number).tolist()}, rows)
        for number, rows in held.groupby(batch[places])
    ]
