"""The frame table: what its columns are called, and how to take arrays from it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aurepro.runtime.arrays import FloatArray

KEY = ["subject", "sequence", "frame"]
TIME = "time"  # seconds from the start of the video to the start of the frame; may be absent
LAYOUTS = (68, 66, 49)
JAW = 17  # the 66 and 68 points start with the jaw line, which the 49 lack
COMMON = {68: np.r_[JAW:60, 61:64, 65:68], 66: np.r_[JAW:66], 49: np.r_[:49]}
MAX_FRAMES = 20_000_000
MAX_COLUMNS = 5_000

# The kinds of column that an AU can have: what a person coded, and what a detector guessed.
OCCURRENCE, INTENSITY = "occurrence", "intensity"
DETECTED, PROBABILITY, SCORE = "detected", "probability", "score"
EVIDENCE = "evidence"


class AUColumn(NamedTuple):
    """What a column's name says: `AU12_intensity` is AU12's intensity, `AU12` its occurrence."""

    au: str
    kind: str


@lru_cache(maxsize=2**14)
def parse_au_column(name: object) -> AUColumn | None:
    """The AU and the kind of a frame table's column; None for a column that is about no AU."""
    match = re.fullmatch(r"(AU\d+)(?:_(?!occurrence$)([a-z_]+))?", str(name))
    return AUColumn(match[1], match[2] or OCCURRENCE) if match else None


def au_column(au: str, kind: str) -> str:
    """The name of the column that holds this kind of value for an AU."""
    return au if kind == OCCURRENCE else f"{au}_{kind}"


def au_of(name: object) -> str:
    """The AU that a column is about, or "" if it is about none."""
    column = parse_au_column(name)
    return column.au if column else ""


def kind_of(name: object) -> str:
    """The kind of value that a column holds, or "" if it is about no AU."""
    column = parse_au_column(name)
    return column.kind if column else ""


def is_intensity(name: object) -> bool:
    """Whether a column holds a coded intensity."""
    return kind_of(name) == INTENSITY


def au_columns(names: Iterable[Any], *kinds: str) -> list[str]:
    """The names of these kinds, in the order of the kinds and then of the AUs' numbers."""
    return list(_au_columns(tuple(names), kinds))


@lru_cache(maxsize=64)  # thousands of files may share a header of hundreds of names
def _au_columns(names: tuple[Any, ...], kinds: tuple[str, ...]) -> list[str]:
    found = {str(name) for name in names if kind_of(name) in kinds}
    return sorted(found, key=lambda name: (kinds.index(kind_of(name)), int(au_of(name)[2:])))


def occurrence_columns(names: Iterable[Any]) -> list[str]:
    """`AU1`, `AU2` and so on, among a table's columns."""
    return au_columns(names, OCCURRENCE)


def intensity_columns(names: Iterable[Any]) -> list[str]:
    """`AU1_intensity` and so on, among a table's columns."""
    return au_columns(names, INTENSITY)


def code_columns(names: Iterable[Any]) -> list[str]:
    """The columns that people code: the occurrences, and then the intensities."""
    return au_columns(names, OCCURRENCE, INTENSITY)


def detector_columns(names: Iterable[Any]) -> list[str]:
    """The columns that hold a detector's guesses."""
    return au_columns(names, DETECTED, PROBABILITY, SCORE, EVIDENCE)


def landmark_names(n_points: int) -> list[str]:
    """Every x column, then every y column."""
    return [f"{axis}_{point}" for axis in "xy" for point in range(n_points)]


def landmark_columns(frames: pd.DataFrame) -> list[str]:
    """The table's landmark columns in the largest layout that it holds whole; else none."""
    layouts = (landmark_names(n_points) for n_points in LAYOUTS)
    return next((names for names in layouts if set(names) <= set(frames.columns)), [])


def landmarks(frames: pd.DataFrame) -> FloatArray:
    """The points, of shape (frames, points, 2); NaN where tracking failed."""
    values = frames[landmark_columns(frames)].to_numpy()
    return np.stack(np.split(values, 2, axis=1), axis=-1)


def tracked(frames: pd.DataFrame) -> pd.Series:
    """Whether each frame has all its landmarks."""
    columns = landmark_columns(frames)
    return frames[columns].notna().all(axis=1) & bool(columns)
