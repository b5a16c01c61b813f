"""The exports of BORIS and of The Observer XT: a row per behaviour, or per start and stop."""

import re

import numpy as np
import pandas as pd

from aurepro.data.codes.marks import (
    NO_STOP,
    cell_problems,
    first_of,
    make_marks,
    read_cells,
    seconds_in,
    split_media,
    texts_in,
)
from aurepro.data.codes.sheets import coding_names
from aurepro.data.codes.spans import TIME_ADVICE
from aurepro.data.columns import plain
from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.notation import to_number
from aurepro.data.files.opening import FileSource, Source

# Columns vary by version, so they go by name. The first spelling that a header holds is read.
COLUMNS = {
    "observation": ("observation_id", "observation"),
    "media": ("media_file_name", "media_file_path", "media_file"),
    "playlist": ("source",),
    "behaviour": ("behavior", "behaviour"),
    "kind": ("status", "behavior_type", "event_type"),
    "start": ("start_s", "time_relative_sf", "time_relative_hmsf", "time"),
    "end": ("stop_s",),
    "duration": ("duration_sf",),
    "offset": ("time_offset_s",),
}
LOG_HEADER = "|".join(spelling for spellings in COLUMNS.values() for spelling in spellings)
NO_VALUE = ("NA", "Not found", "No focal subject")
IN_A_ROW = (
    "this observation plays several videos in a row, so its times are not those of a video. "
    "Make an observation for each video."
)


def is_log(header: tuple[str, ...]) -> bool:
    """Whether a header is BORIS's or the Observer's."""
    plains = set(map(plain, header))
    has = {name for name, spellings in COLUMNS.items() if plains & set(spellings)}
    return {"behaviour", "start"} <= has and bool(
        has & {"observation", "media"} or ("kind" in has and "end" not in has)
    )


def read_log(source: Source) -> pd.DataFrame:
    """An export's behaviours as marks."""
    names, plains = list(coding_names(source.header)), list(map(plain, source.header))
    for name, spellings in COLUMNS.items():
        if spelling := next((each for each in spellings if each in plains), None):
            names[len(plains) - 1 - plains[::-1].index(spelling)] = name  # users' own come first
    modifiers = [
        n for n, spelled in zip(names, plains) if re.fullmatch(r"modifiers?(_\d+)?", spelled)
    ]
    table = read_cells(source, names, [*COLUMNS, "subject", "sequence", "coder", *modifiers])

    def cells(name: str) -> pd.Series:
        texts = texts_in(table, name)
        return texts.mask(texts.isin(NO_VALUE), "")

    preamble = source.preamble if isinstance(source, FileSource) else ()
    facts = {plain(row[0]): row[1] for row in preamble if len(row) > 1}
    observation, media = (
        cells("observation").replace("", facts.get("observation_id", "")),
        cells("media"),
    )
    parts = {path: split_media(path) for path in media.unique()}
    stems = media.map({path: stem for path, (_, stem) in parts.items()})
    marks = make_marks(
        source.name,
        table.rows,
        subject=cells("subject"),
        sequence=first_of(stems, cells("sequence"), observation),
        folder=media.map({path: folder for path, (folder, _) in parts.items()}),
        coder=cells("coder"),
        name=cells("behaviour"),
        layout="log",
    )
    for name in modifiers:
        marks["text"] += "|" + cells(name)
    marks = _with_times(marks, table, observation)

    # BORIS adds the observation's offset to the video's own time.
    offset = to_number(facts.get("time_offset_s", "0").strip())
    offsets = np.nan_to_num(table.floats("offset") if "offset" in table.cells else offset)
    marks[["start", "end"]] = marks[["start", "end"]].sub(offsets, axis=0)
    in_a_row = cells("playlist").str.contains(r"^player #1:[^|]*;")
    in_a_row |= media.mask(media == "").groupby(observation).transform("nunique") > 1
    marks.loc[in_a_row, "problem"] = IN_A_ROW
    return marks[marks.pop("is_event") & (marks["name"] != "")]


def _with_times(marks: pd.DataFrame, table: CheckedTable, observation: pd.Series) -> pd.DataFrame:
    """Give each mark its span, and say in `is_event` which rows are no mere stop of another."""
    kind = texts_in(table, "kind").str.lower().str.removeprefix("state ")
    start = seconds_in(table, "start")
    marks["start"] = start
    stops = (kind == "stop").to_numpy()
    paired = np.zeros(len(marks), bool)
    if "end" in table.cells:
        marks["end"] = seconds_in(table, "end")
    elif "duration" in table.cells and not stops.any():
        marks["end"] = start + seconds_in(table, "duration")
    else:
        keys = [observation, *(marks[name] for name in ("sequence", "subject", "coder", "name"))]
        if marks["text"][stops].str.contains(r"[^|]").any():
            keys.append(marks["text"])
        state = marks.groupby(keys).ngroup()
        marks["end"], paired = _pair(state, marks["start"], (kind == "start").to_numpy(), stops)
    marks["end"] = marks["end"].mask(kind == "point", start)
    marks["problem"] = first_of(
        cell_problems(table, "start", np.isnan(start), TIME_ADVICE),
        pd.Series(np.where(stops, "this event stops and never started. Add its start.", "")),
        pd.Series(np.where(marks["end"].isna(), NO_STOP, "")),
    )
    return marks.assign(is_event=~paired)


def _pair(
    state: pd.Series, time: pd.Series, starts: np.ndarray, stops: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A state's nth start ends at its nth stop: each row's end, and the stops that were used."""

    def counted(rows: np.ndarray) -> pd.DataFrame:
        table = pd.DataFrame({"state": state, "time": time})[rows].dropna().sort_values("time")
        by_state = table.groupby("state")["time"]
        return table.assign(nth=by_state.cumcount(), next=by_state.shift(-1)).reset_index()

    pairs = counted(starts).merge(counted(stops), on=["state", "nth"], suffixes=("", "_stop"))
    pairs = pairs[(pairs["time"] <= pairs["time_stop"]) & ~(pairs["next"] < pairs["time_stop"])]
    end, used = np.full(len(time), np.nan), np.zeros(len(time), bool)
    end[pairs["index"]], used[pairs["index_stop"]] = pairs["time_stop"], True
    return end, used
