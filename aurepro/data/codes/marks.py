"""Marks: the spans of video that any program's file holds, before we ask what their names mean."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from aurepro.data.files.checking import CheckedTable, read_table
from aurepro.data.files.notation import parse_clock, parse_id
from aurepro.data.files.opening import FileSource, Source
from aurepro.data.files.text import count_lines
from aurepro.data.files.times import MAX_SECONDS
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import unescape_text
from aurepro.runtime.words import shorten

MAX_MARKS = 2_000_000
OURS = "(aurepro)"  # ends each annotation that we write, and so survives an export as text
# Our own ELAN files replace other codes, and one that was edited replaces one that was not.
ORIGINAL, AS_WRITTEN, EDITED = range(3)
TOTAL = r"(?i)^(totals?|sum|mean):?$"  # begins a row that sums up the others
NO_STOP = "this event starts and never stops. Give it an offset, or remove it."

MARK = {
    "file": "",
    "row": "",  # a table's row, or an ELAN file's tier and time
    "subject": "",
    "sequence": "",  # empty where the file names none
    "folder": "",  # of the video, which may tell two of one name apart
    "coder": "",
    "name": "",  # of the tier or behaviour
    "text": "",  # the annotation, or the modifiers
    "start": np.nan,  # NaN in a mark which only says that a tier or video exists
    "end": np.nan,
    "in_frames": False,
    "layout": "table",  # or a program's "log", ELAN's "annotations", or all of its "tiers"
    "revision": ORIGINAL,
    "reason": "",
    "problem": "",  # which stops the run only if the mark is about an AU
}
"""The columns of a table of marks, with their defaults."""


def make_marks(file: str, rows: Iterable[Any], **columns: Any) -> pd.DataFrame:
    """A file's marks, from those columns that it has."""
    rows = pd.Series(rows, dtype=object).to_numpy()
    return pd.DataFrame(MARK | {"file": file, "row": rows} | columns)


def read_cells(source: Source, names: Sequence[str], wanted: Sequence[str]) -> CheckedTable:
    """Some columns of a table of events, unless it is too long."""
    is_text = isinstance(source, FileSource) and source.delimiter
    if is_text and any(total > MAX_MARKS for total in accumulate(count_lines(Path(source.name)))):
        raise too_many_marks(source.name)
    return read_table(source, names, wanted, typed=True)


def texts_in(table: CheckedTable, name: str) -> pd.Series:
    """A column as text, which is empty if the table has no such column."""
    if name not in table.cells:
        return pd.Series("", range(len(table.rows)), dtype=str)
    cells, which = table.distinct(name, parse_id)
    return unescape_text(pd.Series(cells, dtype=str)).take(which).reset_index(drop=True)


def seconds_in(table: CheckedTable, name: str) -> FloatArray:
    """A column of numbers or clock times, with NaN for any cell that is neither."""

    def parse(cell: str) -> float:
        try:
            return parse_clock(cell.removeprefix("0 days "))
        except ValueError:
            return np.nan

    values = table.floats(name)
    if (np.isnan(values) & table.filled(name)).any():
        values = np.where(np.isnan(values), table.parsed(name, parse), values)
    return np.where(np.abs(values) < 1000 * MAX_SECONDS, values, np.nan)


def cell_problems(table: CheckedTable, name: str, wrong: np.ndarray, advice: str) -> pd.Series:
    """What to say of each wrong cell of a column, and "" for the others."""
    problems = pd.Series("", range(len(wrong)), dtype=str)
    if wrong.any():
        column = table.source.header[table.names.index(name)].strip()
        cells = texts_in(table, name)[wrong].map(shorten).replace("", "an empty cell")
        problems[wrong] = "found " + cells + f" in the column {shorten(column)}. {advice}"
    return problems


def first_of(*columns: pd.Series) -> pd.Series:
    """Each row's first text that is not empty."""
    found = columns[0]
    for column in columns[1:]:
        found = found.where(found != "", column)
    return found


def split_media(path: str) -> tuple[str, str]:
    """The name of a media file's folder, and its stem, from a path of any system or a URL."""
    media = PureWindowsPath(unquote(path) if path.startswith("file:") else path)
    return media.parent.name, parse_id(media.stem)


def place_of(mark: pd.Series) -> str:
    """The file and the row, as a message gives them."""
    row = mark["row"]
    return f"{mark['file']}, {row if str(row).startswith('tier ') else f'row {row}'}"


def refuse_first(marks: pd.DataFrame, wrong: Any, advice: str) -> None:
    """Raise an error about the first wrong mark, if there is one."""
    if np.any(wrong):
        raise InputError(f"{place_of(marks[wrong].iloc[0])}: {advice}")


def too_many_marks(name: str) -> InputError:
    return InputError(f"{name}: more than {MAX_MARKS:,} events, the most that codes may hold.")
