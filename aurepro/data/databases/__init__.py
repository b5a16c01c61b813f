"""The four databases: found in a data folder, or simulated."""

from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.databases import bp4d, ckplus, pain, semaine
from aurepro.data.databases.publishers import Files, find_files
from aurepro.data.databases.spec import Database
from aurepro.data.databases.tables import TABLE_SUFFIXES
from aurepro.data.files import read_frame_table
from aurepro.data.frames import landmark_columns
from aurepro.runtime.arrays import check_choice
from aurepro.runtime.errors import InputError

DATABASES = {"ckplus": ckplus.SPEC, "semaine": semaine.SPEC, "bp4d": bp4d.SPEC, "pain": pain.SPEC}
DATABASE_NAMES = {name: spec.title for name, spec in DATABASES.items()}


def spec_of(name: str) -> Database:
    """A database's spec. An unknown name is refused."""
    check_choice("The database", name, tuple(DATABASES))
    return DATABASES[name]


def load_database(name: str, data: str | Path) -> pd.DataFrame:
    """Read one of the papers' databases, or simulate a stand-in for it.

    Parameters
    ----------
    name : {"ckplus", "semaine", "bp4d", "pain"}
        The database.
    data : path or "simulated"
        A folder that holds it, in its publisher's layout (`bp4d/`) or as a frame table
        (`bp4d.csv`). A database that is not there is an error: nothing falls back to the stand-in.

    Returns
    -------
    DataFrame
        A frame table of all its frames. `paper_frames` picks those that the papers use.
    """
    spec = spec_of(name)
    if data == "simulated":
        return spec.simulate()
    source = _locate(name, data)
    if isinstance(source, Path):
        return _read_table(spec, source)
    if source and spec.reader:
        return spec.reader.read(source)
    folder = f"a folder {name}/ or " if spec.reader else ""
    raise InputError(f"{data} has no {name} database: expected {folder}a table {name}.csv.")


def database_files(name: str, data: str | Path) -> list[Path]:
    """Every file that a database's results depend on; none if it is absent or simulated."""
    spec = spec_of(name)
    source = None if data == "simulated" else _locate(name, data)
    if source is None:
        return []
    if not isinstance(source, Path):
        return sorted(path for paths in source.values() for path in paths.values())
    if spec.uses_pictures and "image" in (frames := _read_table(spec, source)):
        pictures = map(Path, sorted(set(frames["image"].dropna())))
        return [source, *(path for path in pictures if path.is_file())]
    return [source]


def _read_table(spec: Database, path: Path) -> pd.DataFrame:
    frames = read_frame_table(path)
    if points := landmark_columns(frames):
        frames.loc[(frames[points] == 0).all(axis=1), points] = np.nan  # how trackers lose a face
    if "expression" in frames and frames["expression"].isna().all():
        del frames["expression"]
    return spec.amend_table(path, frames) if spec.amend_table else frames


def _locate(name: str, data: str | Path) -> Path | Files | None:
    """A database's frame table, or its files in the publisher's layout; None if it is absent."""
    data, reader = Path(data).expanduser(), DATABASES[name].reader
    if not data.is_dir():
        raise InputError(f"The data folder {data} does not exist, or is not a folder.")
    entries = {path: path.name.lower().replace("ck+", "ckplus") for path in sorted(data.iterdir())}
    table_names = [name + suffix for suffix in TABLE_SUFFIXES]
    folders = [path for path, entry in entries.items() if entry == name and path.is_dir()]
    sources: dict[Path, Path | Files] = {p: p for p in entries if entries[p] in table_names}
    for folder in folders:
        if reader and (files := find_files(folder, reader.patterns))["codes"]:
            sources[folder] = files
    if len(sources) > 1:
        raise InputError(f"{' and '.join(map(str, sources))} both hold {name}. Keep one there.")
    if sources or not folders:
        return next(iter(sources.values()), None)
    if reader is None:
        raise InputError(f"{folders[0]} cannot be read: give {name} as a frame table, {name}.csv.")
    raise InputError(
        f"{folders[0]} is empty or in another layout: it has no file like {reader.example}."
    )
