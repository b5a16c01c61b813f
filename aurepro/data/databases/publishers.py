"""What the publishers' layouts share: trees of small text files that hold only numbers."""

import filecmp
import os
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.frames import KEY, landmark_names
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError

Key = tuple[str, ...]
Files = dict[str, dict[Key, Path]]
"""A database's files by kind, and then by the ids in their paths."""

EXPONENT = re.compile(r"e[+-]\d\d+$", re.IGNORECASE)


def find_files(folder: Path, patterns: Mapping[str, str]) -> Files:
    """The files whose paths end in each pattern, however deep, keyed by the pattern's groups.

    Unpacked archives add levels, stray files and second copies. Copies must agree.
    """
    searches = {kind: re.compile(f"/{end}$", re.IGNORECASE) for kind, end in patterns.items()}
    files: Files = {kind: {} for kind in patterns}
    for parent, children, names in os.walk(folder, onerror=_refuse, followlinks=True):
        children[:] = sorted(name for name in children if not name.startswith((".", "__MACOSX")))
        inside = Path(parent).relative_to(folder).as_posix()
        for name in sorted(names):
            for kind, search in searches.items():
                if match := search.search(f"/{inside}/{name}"):
                    path = Path(parent, name)
                    first = files[kind].setdefault(match.groups(), path)
                    if first != path and not filecmp.cmp(first, path, shallow=False):
                        raise InputError(f"{first} and {path} differ. Remove the wrong one.")
    return files


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}.")


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 text: {error}") from None


def _parse(text: str, path: Path, n_columns: int | None, content: str) -> FloatArray:
    lines = text.translate(str.maketrans(',;"', "   ")).splitlines()
    if not any(line.strip() for line in lines):
        return np.empty((0, n_columns or 0))
    try:
        numbers = np.loadtxt(lines, ndmin=2)
        if n_columns in (None, numbers.shape[1]):
            return numbers
    except ValueError:
        pass
    number, line = _first_bad_line(lines, n_columns)
    raise InputError(f"{path}, line {number}: found {line[:60]!r}, and expected {content}.")


def _first_bad_line(lines: list[str], n_columns: int | None) -> tuple[int, str]:
    filled = [(number, line.split()) for number, line in enumerate(lines, 1) if line.strip()]
    width = n_columns or len(filled[0][1])
    for number, words in filled:
        if len(words) != width or pd.isna(pd.to_numeric(words, errors="coerce")).any():
            return number, " ".join(words)
    return filled[0][0], " ".join(filled[0][1])


def read_numbers(path: Path, n_columns: int | None, content: str) -> FloatArray:
    """A file's lines of numbers. `content` says what a line holds, for the error message."""
    return _parse(_read_text(path), path, n_columns, content)


def read_number(path: Path, lowest: int, highest: int, content: str) -> int:
    """The one whole number that a file holds."""
    numbers = read_numbers(path, 1, content).ravel().tolist()
    if len(numbers) != 1 or numbers[0] not in range(lowest, highest + 1):
        found = ", ".join(f"{number:g}" for number in numbers[:5]) or "nothing"
        raise InputError(f"{path}: found {found}, and expected {content}, {lowest} to {highest}.")
    return int(numbers[0])


def read_points(path: Path, n_points: int) -> FloatArray:
    """A landmark file: a line of x and y per point."""
    text = _read_text(path)
    points = _parse(text, path, 2, "a point's x and y")
    if len(points) != n_points:
        raise InputError(
            f"{path} has {len(points)} points, not {n_points}: it is truncated, or of another kind."
        )
    first, last = text.split(maxsplit=1)[0], text.rsplit(maxsplit=1)[-1]
    if EXPONENT.search(first) and not EXPONENT.search(last):  # 2.17e+02, cut to 2.17, still parses
        raise InputError(f"{path} is truncated: its last number, {last}, lacks its exponent.")
    return points


def check_actions(path: Path, aus: FloatArray, intensities: FloatArray) -> None:
    """Refuse a FACS file that lists something other than AUs at intensities of 0 to 5."""
    for au, intensity in zip(aus.tolist(), intensities.tolist()):
        if au not in range(100):
            raise InputError(f"{path}: found {au:g} where the number of an AU belongs.")
        if intensity not in range(6):
            raise InputError(f"{path}: AU{au:g} has intensity {intensity:g}, outside 0 to 5.")


def landmark_table(points: FloatArray, index: pd.Index) -> pd.DataFrame:
    """Points of shape (frames, points, 2) as columns. A face of all zeros was not tracked."""
    columns = np.hstack([points[..., 0], points[..., 1]])
    lost = ~columns.any(axis=1) | ~np.isfinite(columns).all(axis=1)
    columns[lost] = np.nan
    return pd.DataFrame(columns, index, landmark_names(points.shape[1]))


def key_index(keys: list[tuple[str, str, int]]) -> pd.MultiIndex:
    """An index of subject, sequence and frame."""
    return pd.MultiIndex.from_tuples(keys, names=KEY)
