"""A user's frame table, checked and cut down to what a protocol needs."""

import warnings

import numpy as np
import pandas as pd

from aurepro.data.columns import canonical_names, feature_columns
from aurepro.data.frames import (
    INTENSITY,
    KEY,
    OCCURRENCE,
    au_column,
    au_columns,
    au_of,
    code_columns,
    is_intensity,
    landmark_columns,
)
from aurepro.data.selection import paper_frames
from aurepro.features.landmarks import aligned_features
from aurepro.features.lbp import has_pictures
from aurepro.runtime.errors import InputError


def checked_frames(
    frames: pd.DataFrame, task: str, database: str | None, aus: list[str] | None, pictures: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The table with its key, codes and one kind of features; and the AUs, by default all.

    Without a `database`, only the frames that have a code remain. `pictures` says whether the
    protocol would use a column of images.
    """
    frames = _with_key(frames)
    columns, pictures = _features(frames), pictures and has_pictures(frames)
    if not columns and not pictures:
        raise InputError(
            "The table has no features to learn from. It needs landmarks (x_0, y_0 and so on), "
            "a detector's scores (AU12_score), or other columns of numbers, such as an embedding."
        )
    kept = [*KEY, "expression", "PSPI", *code_columns(frames)]
    if pictures:
        kept.append("image")
    frames = pd.concat([frames.filter(kept), _numbers(frames[columns])], axis=1)
    frames = _with_codes(frames, task)
    if aus is None:
        aus = [au_of(name) for name in au_columns(frames, task) if frames[name].notna().any()]
    codes = [au_column(au, task) for au in aus]
    if not codes:
        raise InputError(
            f"The table has no coded {task}. This protocol needs a column for each AU, such as "
            f"{au_column('AU12', task)}."
        )
    if database is None:
        frames = chosen = frames.dropna(subset=codes, how="all")
    else:
        if absent := [name for name in codes if name not in frames]:
            raise InputError(f"The {database} database lacks {', '.join(absent)}.")
        chosen = paper_frames(database, frames)
    _check_usable(chosen, columns)
    return frames, aus


def _with_key(frames: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(frames, pd.DataFrame):
        raise InputError(
            f"frames is a {type(frames).__name__}. It must be a frame table: a DataFrame, as from "
            "load_database or pandas.read_csv."
        )
    if {*frames.index.names} & {*KEY} - {*frames.columns}:
        frames = frames.reset_index()
    names = pd.Index(canonical_names(tuple(map(str, frames.columns))))
    if names.has_duplicates:
        raise InputError(f"The table has two columns for {names[names.duplicated()][0]}.")
    frames = frames.set_axis(names, axis=1).reset_index(drop=True)
    subjects = frames.reindex(columns=["subject"])["subject"]
    unnamed = subjects.isna() | (subjects.astype(str).str.strip() == "")
    if unnamed.all():
        raise InputError(
            "The table has no subjects. It needs rows with a subject column, which says whose face "
            "each frame shows, so that a method is tested on people that it has not seen."
        )
    if unnamed.any():
        raise InputError(f"frames, row {unnamed.argmax()}: no subject. Every frame needs one.")
    key = frames.reindex(columns=KEY).astype(object).fillna("")
    key[KEY[:2]] = key[KEY[:2]].astype(str)
    key["frame"] = frames.get("frame", frames.index)
    return pd.concat([key, frames.drop(columns=KEY, errors="ignore")], axis=1)


def _features(frames: pd.DataFrame) -> list[str]:
    """The landmarks, or else the other features. A column with nothing in it does not count."""
    filled = frames.dropna(axis=1, how="all")
    return landmark_columns(filled) or feature_columns(filled)


def _numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Features as floats, with NaN for whatever describes no face."""
    if not all(dtype.kind == "f" and isinstance(dtype, np.dtype) for dtype in table.dtypes):
        table = table.apply(_as_floats)
    usable = np.isfinite(aligned_features(table) if landmark_columns(table) else table).all(axis=1)
    return table.where(pd.Series(usable, table.index), axis=0)


def _as_floats(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    _refuse(column, numbers.isna() & column.notna(), "Write a number, or NaN for none.")
    return numbers


def _with_codes(frames: pd.DataFrame, task: str) -> pd.DataFrame:
    """The codes as floats. A table of intensities alone also tells where an AU occurs."""
    for name in code_columns(frames):
        codes = _as_floats(frames[name])
        highest, present = 1, "1 for present"
        if is_intensity(name):
            highest, present = 5, "1 to 5 for an intensity"
        wrong = codes.notna() & ~codes.isin(range(highest + 1))
        _refuse(codes, wrong, f"Write 0 for absent, {present}, and NaN for not coded.")
        frames[name] = codes
    if task == OCCURRENCE and not au_columns(frames, OCCURRENCE):
        occurrences = np.sign(frames[au_columns(frames, INTENSITY)]).rename(columns=au_of)
        frames = pd.concat([frames, occurrences], axis=1)
    if "expression" in frames:
        named = frames["expression"].notna() & ~frames["expression"].isin([""])
        frames["expression"] = frames["expression"].astype(str).where(named)
    return frames


def _refuse(column: pd.Series, wrong: pd.Series, advice: str) -> None:
    if wrong.any():
        row = wrong.argmax()
        raise InputError(f"frames, row {row}, column {column.name}: found {column[row]}. {advice}")


def _check_usable(chosen: pd.DataFrame, features: list[str]) -> None:
    usable = chosen.dropna(subset=features)
    if usable.empty:
        raise InputError("The coded frames have no features: each of them lacks at least one.")
    if usable["subject"].nunique() < 2:
        raise InputError(
            f"The coded frames that have features are of one subject, {usable['subject'].iloc[0]}. "
            "Testing on held-out people needs at least two."
        )
    if features and (usable[features].min() == usable[features].max()).all():
        raise InputError("The table has no features that differ between its coded frames.")
    if len(usable) < len(chosen):
        warnings.warn(
            f"{len(chosen) - len(usable):,} of {len(chosen):,} coded frames lack features, and "
            "are left out for every method.",
            stacklevel=4,
        )
