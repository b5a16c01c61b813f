"""The four databases: found in a data folder, or simulated."""

from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.databases import bp4d, ckplus, pain
from aurepro.data.databases.publishers import Files, find_files
from aurepro.data.frames import KEY, landmark_columns
from aurepro.facs import pspi
from aurepro.runtime.arrays import check_choice
from aurepro.runtime.errors import InputError

DATABASES = ("ckplus", "semaine", "bp4d", "pain")
READERS = {"ckplus": ckplus, "bp4d": bp4d, "pain": pain}
TABLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".tsv.gz")


def load_database(name: str, data: str | Path) -> pd.DataFrame:
    """The frame table of `ckplus`, `semaine`, `bp4d` or `pain`, from a folder or `"simulated"`."""
    check_choice("The database", name, DATABASES)
    if data == "simulated":
        from aurepro.data.simulator import simulate_database

        return simulate_database(name)
    source = _locate(name, data)
    if source is None:
        folder = f"a folder {name}/ or " if name in READERS else ""
        raise InputError(f"{data} has no {name} database: expected {folder}a table {name}.csv.")
    return _read_table(name, source) if isinstance(source, Path) else READERS[name].read(source)


def database_files(name: str, data: str | Path) -> list[Path]:
    """Every file that a database's results depend on; none if it is absent or simulated."""
    check_choice("The database", name, DATABASES)
    source = None if data == "simulated" else _locate(name, data)
    if source is None:
        return []
    if not isinstance(source, Path):
        return sorted(path for paths in source.values() for path in paths.values())
    # Only SEMAINE's pictures are ever opened, and its table is small.
    pictures = _read_table(name, source).get("image") if name == "semaine" else None
    paths = [] if pictures is None else map(Path, sorted(set(pictures.dropna())))
    return [source, *(path for path in paths if path.is_file())]


def _read_table(name: str, path: Path) -> pd.DataFrame:
    from aurepro.data.files.tables import read_frame_table

    frames = read_frame_table(path)
    if points := landmark_columns(frames):
        frames.loc[(frames[points] == 0).all(axis=1), points] = np.nan  # how trackers lose a face
    elif name == "semaine":
        frames = _with_own_features(path, frames)
    if "expression" in frames and frames["expression"].isna().all():
        del frames["expression"]
    if name == "pain" and "PSPI" not in frames:
        try:
            frames["PSPI"] = pspi(frames)
        except KeyError as column:
            raise InputError(f"{path} has no column PSPI, nor {column} to compute it.") from None
    return frames


def _with_own_features(path: Path, frames: pd.DataFrame) -> pd.DataFrame:
    """The frames, with whatever else their table measures: an embedding, say."""
    from aurepro.data.detectors.folders import feature_columns, read_measurements
    from aurepro.data.files.sources import NoHeader

    try:
        measured = read_measurements(path)
    except NoHeader:  # it holds labels only
        return frames
    return frames.merge(measured[[*KEY, *feature_columns(measured)]], how="left", on=KEY)


def _locate(name: str, data: str | Path) -> Path | Files | None:
    """A database's frame table, or its files in the publisher's layout; None if it is absent."""
    data = Path(data).expanduser()
    if not data.is_dir():
        raise InputError(f"The data folder {data} does not exist, or is not a folder.")
    entries = {path: path.name.lower().replace("ck+", "ckplus") for path in sorted(data.iterdir())}
    table_names = [name + suffix for suffix in TABLE_SUFFIXES]
    folders = [path for path, entry in entries.items() if entry == name and path.is_dir()]
    sources: dict[Path, Path | Files] = {p: p for p in entries if entries[p] in table_names}
    for folder in folders if name in READERS else []:
        files = find_files(folder, READERS[name].PATTERNS)
        if files["codes"]:
            sources[folder] = files
    if len(sources) > 1:
        raise InputError(f"{' and '.join(map(str, sources))} both hold {name}. Keep one there.")
    if folders and not sources:
        raise InputError(
            f"{folders[0]} is empty or in another layout: it has no file like "
            f"{READERS[name].EXAMPLE}."
            if name in READERS
            else f"{folders[0]} cannot be read: give {name} as a frame table, {name}.csv."
        )
    return next(iter(sources.values()), None)
