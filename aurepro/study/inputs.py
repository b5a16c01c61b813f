"""A study's files or tables, read and joined."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from aurepro.data.codes import Codes, Tables, read_subjects
from aurepro.data.codes.gathering import as_list, gather_codes
from aurepro.data.detectors import MeasurementFile, find_files, read_files
from aurepro.data.files.opening import TableLike
from aurepro.data.join import Joined, join_codes
from aurepro.data.trials import TrialList, read_trials
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import listing

LABELS = ("labels.csv", "events.csv", "summary.csv", "trials.csv")
ASSESSMENT = ("verdict.csv", "report.html", "code_next.csv", "effects.csv", "unmatched.csv")
OUTPUTS = (*LABELS, *ASSESSMENT, "model.npz")
SIMULATED = "simulated_by_aurepro_"
"""Begins the demo's sequences. So the mark stays with every table that is made from them."""


@dataclass(frozen=True)
class Reading:
    """What was read, for the report to tell."""

    sheet: str
    """The name of the codes."""
    paths: list[Path]
    """Every file that was read, and that no result may replace."""
    kind: str
    n_files: int
    """0 if the measurements were a DataFrame."""
    skipped: list[Path]
    n_lost: int
    n_crowded: int
    notes: list[str]
    """Sentences about the measurements and the codes."""
    simulated: bool


def read_study(
    measurements: Tables,
    codes: Codes | Tables,
    subjects: TableLike | None,
    other_inputs: Sequence[TableLike | None] = (),
    *,
    watched: Tables | None = None,
    fps: float | None = None,
    face: str | int | None = None,
    trust_codes: bool = False,
) -> tuple[Joined, Reading]:
    """The frames with their codes row for row, and an account of the reading.

    `other_inputs`, such as a table of trials, are neither measurements nor codes.
    """
    given, others = as_list(measurements), paths_among([subjects, *other_inputs])
    coded = codes.paths if isinstance(codes, Codes) else paths_among(as_list(codes))
    files, skipped = find_measurements(
        given, others + coded + paths_among(as_list(watched)), fps, face
    )
    paths = [file.path for file in files] if paths_among(given) else []
    if files[0].kind == "LibreFace" and (both := set(coded) & set(paths)):
        raise InputError(
            f"{min(both)} has LibreFace's header, so its AU columns are measurements and cannot "
            "also be the codes. If they are codes, rename the column frame_idx to frame."
        )
    if not isinstance(codes, Codes):
        codes = gather_codes(codes, watched, None, trust_codes, others + paths)
    elif watched is not None:
        raise InputError("These codes have been read already. Give watched to read_codes.")
    table = None if subjects is None else read_subjects(subjects)
    contents = read_files(files)
    joined = join_codes(contents.frames, codes, table, trust_codes=trust_codes)
    reading = Reading(
        sheet=listing([path.name for path in coded]) if coded else codes.name,
        paths=others + codes.paths + paths,
        kind=files[0].kind,
        n_files=len(paths),
        skipped=sorted(set(skipped) - set(codes.paths)),
        n_lost=contents.n_lost,
        n_crowded=contents.n_crowded,
        notes=[*contents.notes, *joined.notes],
        simulated=bool(joined.frames["sequence"].str.startswith(SIMULATED).any()),
    )
    return joined, reading


def read_design(
    subjects: Path | None, trials: Path | None
) -> tuple[pd.DataFrame | None, TrialList | None]:
    """Who is in which video, and the trials. With no table of subjects, the trials may say it."""
    listed = read_trials(trials) if trials else None
    if subjects:
        return read_subjects(subjects), listed
    return listed.subjects if listed else None, listed


def paths_among(tables: Iterable[TableLike | None]) -> list[Path]:
    """Those of some inputs that are files."""
    return [Path(table).absolute() for table in tables if isinstance(table, str | Path)]


def find_measurements(
    given: Iterable[TableLike],
    others: Collection[Path],
    fps: float | None = None,
    face: str | int | None = None,
) -> tuple[list[MeasurementFile], list[Path]]:
    """The files of measurements, and the other tables among them that are not our own results."""
    # Absolute paths, since a Dask worker has a working folder of its own.
    tables = [Path(each).absolute() if isinstance(each, str | Path) else each for each in given]
    files, skipped = find_files(tables, others, fps, face)
    return files, [path for path in skipped if path.name not in OUTPUTS]


def protect_inputs(inputs: Collection[Path], out: Path, outputs: Iterable[str]) -> None:
    """Refuse to let a result replace an input."""
    for target in filter(Path.exists, (out / name for name in outputs)):
        if target.is_dir():
            raise InputError(f"{target} is a folder, where a result must go. Choose another --out.")
        if any(path.exists() and path.samefile(target) for path in inputs):
            raise InputError(
                f"{target} is an input, and a result would replace it. Choose another --out."
            )
