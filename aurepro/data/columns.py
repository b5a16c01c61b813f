"""What a column is, however a person or a detector spelled its name."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype

from aurepro.data.frames import (
    DETECTED,
    INTENSITY,
    PROBABILITY,
    SCORE,
    TIME,
    au_column,
    detector_columns,
    landmark_columns,
)
from aurepro.facs import AU_NAMES

# The first spelling that a header holds is the column; a second one is ignored.
SPELLINGS = {
    "subject": ("subject", "subject_id", "participant", "participant_id", "subj", "person"),
    "sequence": (
        *("sequence", "sequence_id", "video", "video_id", "video_name", "clip", "recording"),
        *("file", "filename", "file_name"),
    ),
    "frame": ("frame", "frame_idx", "frame_number", "frame_no", "frame_id", "frame_index"),
    "FACS": ("aus", "facs", "action_units", "facs_code", "facs_codes", "au_codes"),
    "PSPI": ("pspi",),
    **{name: (name,) for name in ("expression", "neutral", "image", "success", "timestamp")},
}
# Names that say nothing about a table, and so do not help to find its header.
_MINOR = ("face_id", "identity", "confidence", "input")
TIMES = (
    *(TIME, "timestamp", "time_s", "time_sec", "time_seconds", "timestamp_s"),
    *("time_ms", "time_in_ms", "timestamp_ms"),
)
EXTRA = "extra_"
"""Begins the name of a measurement that is about no AU, and is a feature beside those that are."""
_SPELLED = {spelling for spellings in SPELLINGS.values() for spelling in spellings}
_AU = re.compile(r"au_?0*(\d+)(?:_(.*))?")
AU_LIKE = re.compile(r"(^|_)[lr]?(au|ad|action_unit)_?[lr]?\d")
_POINT = re.compile(r"([xy])_?(\d+)")
_BOOKKEEPING = re.compile(
    r"|t|id|index|unnamed_\d+|frame_\d+|face|face_id|confidence|input|emotion|unused_.*"
    r"|code|expected"  # in code_next.csv, which may lie among the measurements
    r"|(.*_)?(time|timestamp|timecode|seconds|sec|ms|onset|offset)(_.*)?"
)
_ABBREVIATIONS = {"int": INTENSITY, "prob": PROBABILITY, "r": SCORE, "c": DETECTED}


@lru_cache(maxsize=2**14)
def plain(name: object) -> str:
    """A name in lower case, with one underscore between its words."""
    return re.sub(r"[\W_]+", "_", str(name).casefold()).strip("_")


def squashed(name: object) -> str:
    """A name in lower case with nothing between its words: `Jaw Drop` and `JawDrop` are one."""
    return plain(name).replace("_", "")


def is_known(name: str, others: str = "") -> bool:
    """Whether a cell reads as the name of a key, a code or a landmark, or matches `others`."""
    name = plain(name)
    if others and re.fullmatch(others, name):
        return True
    return name in _SPELLED or bool(AU_LIKE.match(name) or _POINT.fullmatch(name))


def is_feature(name: object) -> bool:
    """Whether a column may be a plain feature: not a key, a code, a label or a time."""
    name = plain(name)
    return not (name in _SPELLED or AU_LIKE.match(name) or _BOOKKEEPING.fullmatch(name))


def feature_columns(table: pd.DataFrame) -> list[str]:
    """The columns of a frame table that a method may learn from.

    Parameters
    ----------
    table : DataFrame
        A frame table.

    Returns
    -------
    list of str
        Landmarks and a detector's AU columns, with any named `extra_...`; with neither of the two,
        the numbers that are no key, code or time.
    """
    numbers = [name for name, dtype in table.dtypes.items() if is_any_real_numeric_dtype(dtype)]
    if known := landmark_columns(table) + detector_columns(table):
        return known + extra_columns(numbers)
    return [name for name in numbers if is_feature(name)]


def extra_columns(names: Iterable[Any]) -> list[str]:
    """A detector's measurements that are about no AU, such as its emotions."""
    return sorted({name for name in map(str, names) if name.startswith(EXTRA)})


def time_columns(names: Sequence[str]) -> list[str]:
    """The columns that may hold each frame's time, the likelier first."""
    found = [name for name in names if plain(name) in TIMES]
    return sorted(found, key=lambda name: TIMES.index(plain(name)))


@lru_cache(maxsize=16)
def canonical_names(header: tuple[str, ...]) -> tuple[str, ...]:
    """Each column's name in a frame table. A name that means nothing to us stays as it is."""
    plains = [plain(name) for name in header]
    meanings = {}
    for meaning, spellings in SPELLINGS.items():
        meanings[next((name for name in spellings if name in plains), meaning.lower())] = meaning
    meanings |= {name: name for name in _MINOR}
    if {"x_467", "x467"} & set(plains):  # a mesh, whose first 68 points are not the 68 points
        meanings |= {name: f"unused_{name}" for name in plains if re.fullmatch(r"[xyz]_?\d+", name)}
    millimetres = _has_millimetres(header)
    return tuple(
        meanings.get(name)
        or _au_name(written)
        or _point_name(name, millimetres and written.strip()[:1].isupper())
        or written.strip()
        for written, name in zip(header, plains)
    )


def _has_millimetres(header: Sequence[str]) -> bool:
    """OpenFace writes `x_0` in pixels, and `X_0`, `Y_0`, `Z_0` in millimetres."""
    names = [name.strip() for name in header]
    return names.count("X_0") == 1 and ("Z_0" in names or "x_0" in names)


def _point_name(name: str, in_millimetres: bool) -> str | None:
    match = _POINT.fullmatch(name)
    return f"{match[1]}_{int(match[2])}" if match and not in_millimetres else None


def _au_name(written: str) -> str | None:
    """`AU01`, `au 1` and `AU1 inner brow raiser` are AU1; a remark in brackets says nothing."""
    if not (match := _AU.fullmatch(plain(re.sub(r"\(.*\)", "", written)))):
        return None
    au = f"AU{match[1]}"
    rest = (match[2] or "").removeprefix(plain(AU_NAMES.get(au, ""))).lstrip("_")
    if rest in _ABBREVIATIONS:
        return au_column(au, _ABBREVIATIONS[rest])
    return f"{au}_{rest}" if rest else au
