"""Frame tables in a data folder, with whatever they measure beside their codes."""

from pathlib import Path

import pandas as pd

from aurepro.data.columns import feature_columns
from aurepro.data.detectors import read_measurements
from aurepro.data.files import NoHeader, read_frame_table
from aurepro.data.frames import KEY, landmark_columns
from aurepro.runtime.errors import InputError

TABLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".tsv.gz")


def table_name(path: Path) -> str | None:
    """What a table is called, such as `pain-scores`; None for any other file."""
    for suffix in TABLE_SUFFIXES:
        if path.name.lower().endswith(suffix):
            return path.name.lower().removesuffix(suffix)
    return None


def load_table(name: str, data: Path) -> pd.DataFrame | None:
    """A frame table that is none of the papers' databases; None if the folder lacks it."""
    paths = [path for path in sorted(data.iterdir()) if table_name(path) == name.lower()]
    if len(paths) > 1:
        raise InputError(f"{paths[0]} and {paths[1]} both hold {name}. Keep one there.")
    return with_own_features(paths[0], read_frame_table(paths[0])) if paths else None


def with_own_features(path: Path, frames: pd.DataFrame) -> pd.DataFrame:
    """Frames without landmarks get whatever else their table measures: an embedding, say."""
    if landmark_columns(frames):
        return frames
    try:
        measurements = read_measurements(path)
    except NoHeader:  # it holds codes only
        return frames
    return frames.merge(measurements[[*KEY, *feature_columns(measurements)]], how="left", on=KEY)
