"""Tables made in Python, held to what the readers would have returned for them."""

import numpy as np
import pandas as pd

from aurepro.data.columns import canonical_names, detector_of
from aurepro.data.detectors.folders import feature_columns
from aurepro.data.files.tables import layout_in
from aurepro.data.frames import KEY, MAX_COLUMNS, code_columns
from aurepro.runtime.errors import InputError


def checked_measurements(measurements: pd.DataFrame) -> pd.DataFrame:
    """The table with all of its key, under canonical names, and NaN where `success` is 0."""
    name = "The table of measurements"
    frames = _renamed(measurements, name)
    if (detector := detector_of(tuple(map(str, measurements)))) in ("py-feat", "LibreFace"):
        raise InputError(
            f"{name} is {detector}'s own, whose AU columns look like codes. "
            "Save it as CSV, and read that with read_measurements."
        )
    if "frame" not in frames:
        raise InputError(f"{name} has no frame column. Codes are joined by it.")
    if frames.columns.has_duplicates:
        twin = frames.columns[frames.columns.duplicated()][0]
        raise InputError(f"{name} has two columns that mean {twin}. Keep one of them.")
    layout_in(name, list(frames))
    if len(features := feature_columns(frames)) > MAX_COLUMNS:
        raise InputError(f"{name} has {len(features):,} columns. The limit is {MAX_COLUMNS:,}.")
    if "success" in frames:
        found = pd.to_numeric(frames["success"], errors="coerce").astype(float) == 1
        frames[features] = frames[features].where(found, axis=0)
    keys = {key: as_text(frames[key]) if key in frames else "" for key in KEY[:2]}
    keys["frame"] = _frame_numbers(frames["frame"], "measurements")
    return pd.concat([pd.DataFrame(keys), frames.drop(columns=KEY, errors="ignore")], axis=1)


def checked_codes(codes: pd.DataFrame, name: str) -> pd.DataFrame:
    """The keys and codes of a sheet. Errors call it `name`."""
    codes = _renamed(codes, name)
    aus = code_columns(codes)
    if not aus or codes[aus].shape[1] > len(aus) or not {"sequence", "frame"} & set(codes):
        raise InputError(f"{name} needs a frame column, and one column per AU, such as AU12.")
    sheet = {key: as_text(codes[key]) for key in KEY[:2] if key in codes}
    if "frame" in codes:
        sheet["frame"] = _frame_numbers(codes["frame"], name)
    for au in aus:
        sheet[au] = pd.to_numeric(codes[au], errors="coerce").astype(float)
        highest, present = (5, "1 to 5") if au.endswith("_intensity") else (1, "1")
        for row, cell in codes[au][~sheet[au].isin(range(highest + 1))].dropna().items():
            raise InputError(
                f"{name}, row {row}, column {au}: found {cell}. "
                f"Write 0 for absent, {present} for present, and NaN for not coded."
            )
    return pd.DataFrame(sheet).reset_index(drop=True)


def as_text(ids: pd.Series) -> pd.Series:
    """Ids as text, and "" where there is none."""
    if ids.dtype.kind == "f":  # one missing id makes pandas turn 7 into 7.0
        ids = ids.convert_dtypes()
    return ids.astype(str).where(ids.notna(), "")


def _renamed(table: pd.DataFrame, name: str) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{name} must be a DataFrame, as read_measurements and read_codes return.")
    return table.set_axis(canonical_names(tuple(map(str, table.columns))), axis=1)


def _frame_numbers(frames: pd.Series, name: str) -> pd.Series:
    if frames.dtype == np.int64:
        return frames
    numbers = pd.to_numeric(frames, errors="coerce").astype(float)
    for row, cell in frames[numbers % 1 != 0].items():
        raise InputError(f"{name}, row {row}, column frame: found {cell}. Write a whole number.")
    return numbers.astype(np.int64)
