"""A study's files or tables, read and joined."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from aurepro.data.codes import read_codes, read_subjects
from aurepro.data.detectors import MeasurementFile, combine, find_files, read_file
from aurepro.data.files.opening import TableLike
from aurepro.data.join import Joined, join_codes
from aurepro.runtime.errors import InputError
from aurepro.runtime.parallel import parallel_map

LABELS = ("labels.csv", "summary.csv")
ASSESSMENT = ("verdict.csv", "report.html", "code_next.csv")
OUTPUTS = (*LABELS, *ASSESSMENT, "model.npz")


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


def read_study(
    measurements: TableLike | Sequence[TableLike], codes: TableLike, subjects: TableLike | None
) -> tuple[Joined, Reading]:
    """The frames with their codes row for row, and an account of the reading."""
    given = measurements if isinstance(measurements, list | tuple) else [measurements]
    others = paths_among([codes, subjects])
    files, skipped = find_measurements(given, others)
    sheet, table = read_codes(codes), None if subjects is None else read_subjects(subjects)
    name = "The table of codes" if isinstance(codes, pd.DataFrame) else str(codes)
    if files[0].kind == "LibreFace" and Path(name).absolute() in [file.path for file in files]:
        raise InputError(
            f"{name} has LibreFace's header, so its AU columns are measurements and cannot also "
            "be the codes. If they are codes, rename the column frame_idx to frame."
        )
    parts = parallel_map(read_file, files)
    paths = [file.path for file in files] if paths_among(given) else []
    reading = Reading(
        sheet=Path(name).name,
        paths=others + paths,
        kind=files[0].kind,
        n_files=len(paths),
        skipped=skipped,
        n_lost=sum(part.n_lost for part in parts),
        n_crowded=sum(part.n_crowded for part in parts),
    )
    frames = combine(files, [part.frames for part in parts])
    del parts
    return join_codes(frames, sheet, table, name=name), reading


def paths_among(tables: Iterable[TableLike | None]) -> list[Path]:
    """Those of some inputs that are files."""
    return [Path(table).absolute() for table in tables if isinstance(table, str | Path)]


def find_measurements(
    given: Iterable[TableLike], others: Collection[Path]
) -> tuple[list[MeasurementFile], list[Path]]:
    """The files of measurements, and the other tables among them that are not our own results."""
    # Absolute paths, since a Dask worker has a working folder of its own.
    tables = [Path(each).absolute() if isinstance(each, str | Path) else each for each in given]
    files, skipped = find_files(tables, others)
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
