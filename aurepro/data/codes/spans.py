"""Plain tables with a row per span of video: of events, or of what was watched."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from aurepro.data.codes.marks import (
    NO_STOP,
    TOTAL,
    cell_problems,
    first_of,
    make_marks,
    read_cells,
    refuse_first,
    seconds_in,
    texts_in,
)
from aurepro.data.codes.meaning import looks_like_code
from aurepro.data.codes.sheets import coding_names, reasons_in
from aurepro.data.columns import plain
from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.notation import MISSING
from aurepro.data.files.opening import NoHeader, Source
from aurepro.runtime.errors import InputError

EDGES = {"start": "onset|start|begin", "end": "offset|stop|end", "duration": "duration"}
UNITS = {  # where a table has its spans in several, the first is read
    "seconds": "(time_?)?(in_)?((?<=_)s|secs?|seconds)|time|(time_)?hh_mm_ss.*",
    "ms": "(time_?)?(in_)?(ms|msec|milliseconds)",
    "frames": "(in_)?frames?(_no|_number|_index)?",
    "bare": "",
}
NAMES = ("au", "action_unit", "au_code", "behavior", "behaviour", "tier", "code", "label", "event")
TEXT = re.compile(r"(au_)?intensity|level|modifiers?(_\d+)?|annotation|text|value")
IDS = ["subject", "sequence", "coder"]
SPAN_HEADER = f"({'|'.join(EDGES.values())})_?({'|'.join(UNITS.values())})|{'|'.join(NAMES)}"
TIME_ADVICE = "Write seconds like 62.5, or a clock time like 1:02.5."


def span_columns(header: Sequence[str]) -> dict[str, dict[str, int]]:
    """For each unit in which a header has a start, the places of `start`, `end` and `duration`."""
    found = {}
    for unit, suffix in UNITS.items():
        places = {
            edge: place
            for edge, word in EDGES.items()
            for place, name in reversed(list(enumerate(map(plain, header))))
            if re.fullmatch(f"({word})_?({suffix})", name)
            or re.fullmatch(f"({suffix})_?({word})", name)
        }
        if "start" in places and len(places) > 1:
            found[unit] = places
    return found


def read_events(source: Source) -> tuple[pd.DataFrame, list[str]]:
    """A table of events as marks, and the columns that were not needed."""
    names, plains = list(coding_names(source.header)), list(map(plain, source.header))
    if {"p", "coded", "onset_frame"} <= set(plains):
        raise InputError(
            f"{source.name} holds events that aurepro predicted. To review them, use --elan."
        )
    if "FACS" not in names and (spelling := next((n for n in NAMES if n in plains), None)):
        names[plains.index(spelling)] = "FACS"
    if "FACS" in names:
        columns = [name for name, spelled in zip(names, plains) if TEXT.fullmatch(spelled)]
    else:
        columns = [name for name, cell in zip(names, source.header) if looks_like_code(cell)]
        if not columns:
            raise NoHeader(f"{source.name} has onsets and offsets, and no column AU.")
    unit, edges = next(iter(span_columns(source.header).items()))
    table = _read(source, names, {unit: edges}, ["FACS", *columns])
    if unit == "bare":
        _refuse_whole_numbers(table, unit)
    marks = _spans(table, unit)
    if "FACS" in names:
        marks["name"] = texts_in(table, "FACS")
        for column in columns:
            marks["text"] += "|" + texts_in(table, column)
        unnamed = (marks["name"] == "") & marks["start"].notna()
        unnamed &= ~marks["sequence"].str.match(TOTAL)
        refuse_first(marks, unnamed, "this event names no AU. Name one, or remove the row.")
        marks = marks[marks["name"] != ""]
    else:
        cells = {source.header[names.index(name)]: texts_in(table, name) for name in columns}
        marks = marks_by_column(marks, cells)
    return marks, [cell for cell, name in zip(source.header, names) if name not in table.cells]


def read_watched(source: Source) -> pd.DataFrame:
    """A table of the stretches that were watched, as marks. Rows with no span are skipped."""
    units = span_columns(source.header)
    if not units:
        raise InputError(
            f"{source.name} does not say what was watched. It needs the columns sequence, start "
            "and end, in seconds; or start_frame and end_frame."
        )
    table = _read(source, list(coding_names(source.header)), units, ["reason"])
    parts, left = [], np.ones(len(table.rows), bool)
    for unit, edges in units.items():
        filled = table.filled(*(f"{edge} {unit}" for edge in edges))
        marks = _spans(table, unit).assign(name="watched", reason=reasons_in(table))
        parts.append(marks[left & filled])
        left &= ~filled
    return pd.concat(parts, ignore_index=True)


def marks_by_column(spans: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    """A mark for each filled cell of the columns, and one for each column in each video."""
    spans = spans.assign(layout="tiers")
    videos = spans.drop_duplicates(IDS).assign(start=np.nan, end=np.nan, problem="")
    parts = []
    for name, cells in columns.items():
        filled = ~cells.str.lower().isin(MISSING)
        parts += [videos.assign(name=name), spans.assign(name=name, text=cells)[filled]]
    return pd.concat(parts, ignore_index=True)


def _read(
    source: Source, names: list[str], units: dict[str, dict[str, int]], others: list[str]
) -> CheckedTable:
    wanted = [*IDS, *others]
    for unit, edges in units.items():
        for edge, place in edges.items():
            names[place] = f"{edge} {unit}"
            wanted.append(names[place])
    return read_cells(source, names, wanted)


def _spans(table: CheckedTable, unit: str) -> pd.DataFrame:
    """Each row's ids and span, and what is wrong with them."""
    first, last = _edges(table, unit)
    start, end = seconds_in(table, first), seconds_in(table, last)
    problems, advice = [], TIME_ADVICE
    for name, values in ((first, start), (last, end)):
        if unit in ("frames", "ms"):
            advice = f"Write {unit} as one number, with no mark between thousands."
            values[table.matches(name, r":|^[1-9]\d{0,2},\d{3}$")] = np.nan
        if unit == "frames":
            advice = "Write a frame as one whole number, in digits alone."
            values[(values % 1 > 0) | table.matches(name, r"^[1-9]\d{0,2}\.000$")] = np.nan
        wrong = ~(values >= 0) & (table.filled(name) | (name == first))
        problems.append(cell_problems(table, name, wrong, advice))
    problems.append(pd.Series(np.where(np.isnan(end), NO_STOP, "")))
    if "sequence" in table.cells:
        advice = "Every row needs its sequence. A merged cell fills only one row."
        problems.append(cell_problems(table, "sequence", ~table.filled("sequence"), advice))
    if last.startswith("duration"):
        end = start + end - (1 if unit == "frames" else 0)
    per_second = 1000 if unit == "ms" else 1
    return make_marks(
        table.source.name,
        table.rows,
        **{name: texts_in(table, name) for name in IDS},
        start=start / per_second,
        end=end / per_second,
        in_frames=unit == "frames",
        problem=first_of(*problems),
    )


def _edges(table: CheckedTable, unit: str) -> tuple[str, str]:
    return f"start {unit}", f"end {unit}" if f"end {unit}" in table.cells else f"duration {unit}"


def _refuse_whole_numbers(table: CheckedTable, unit: str) -> None:
    """Under a bare `onset`, only a fraction, a clock time or decimals throughout show seconds."""
    edges = _edges(table, unit)
    numbers = np.array([table.floats(name) for name in edges])
    cells = [texts_in(table, name) for name in edges]
    if (
        np.isnan(numbers).all()
        or (numbers % 1 > 0).any()
        or any(column.str.contains(r"\d:\d").any() for column in cells)
        or all(column.str.contains(r"\d[.,]\d").any() for column in cells)
    ):
        return
    start, end = (table.source.header[table.names.index(name)].strip() for name in edges)
    advice = (
        f"Whole numbers could be seconds or frames. Name the columns {start}_frame and "
        f"{end}_frame, or {start}_seconds and {end}_seconds."
    )
    table.refuse(~np.isnan(numbers[0]), edges[0], advice)
