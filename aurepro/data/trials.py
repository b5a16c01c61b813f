"""Trials: which stretch of which video belongs to which condition."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aurepro.data.columns import canonical_names, plain
from aurepro.data.events import Timeline
from aurepro.data.files.checking import CheckedTable, read_table
from aurepro.data.files.notation import as_text, parse_clock
from aurepro.data.files.opening import Source, TableLike, open_source
from aurepro.data.frames import KEY
from aurepro.data.join.ids import as_measured, find_sequences
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import count, listing, shorten

VIDEO = KEY[:2]
MAX_CONDITIONS = 200
START, END, SECONDS = "(start|onset|begin)", "(end|offset|stop)", "(_time)?(_s|_sec|_seconds)?"
HEADINGS = {
    "condition": "condition",
    "start": START + SECONDS,
    "end": END + SECONDS,
    "start_frame": f"{START}_?frame",
    "end_frame": f"{END}_?frame",
}
SPANS = list(HEADINGS)[1:]
ENDLESS = 1e15
OVERRUN = 1.0  # the seconds by which a trial may outlast its video without a word


@dataclass(frozen=True)
class TrialList:
    """The trials as they were written down."""

    name: str
    table: pd.DataFrame
    """`row`, `subject`, `sequence`, `condition` and `SPANS`; "" or NaN where nothing was given."""
    subjects: pd.DataFrame | None
    """Who is in which video, if the trials say so."""


@dataclass(frozen=True)
class Trials:
    """Trials laid over measured video. The arrays hold their frames, by trial and in order."""

    table: pd.DataFrame
    """`subject`, `sequence`, `condition`, and `start` and `end` in seconds where time is known."""
    trial: IntArray
    """The frame's row in `table`."""
    rows: IntArray
    """Its row in the frame table."""
    frame: IntArray
    follows: BoolArray
    """Whether it comes straight after the frame before it, in the same trial."""
    onset: FloatArray
    offset: FloatArray
    notes: list[str]


def read_trials(trials: TableLike) -> TrialList:
    """Read a table of `sequence` and `condition`, and perhaps of `subject`, `start` and `end`."""
    source = open_source(trials, "The table of trials", known="|".join(HEADINGS.values()))
    names = _column_names(source)
    cells = read_table(source, names, [*VIDEO, *HEADINGS], typed=True)
    spans = [name for name in SPANS if name in names]
    # A subjects file may list videos that are in no condition.
    cells = cells.keep(cells.filled("condition", *spans), "has no row with a condition")
    cells.refuse(~cells.filled("sequence"), "sequence", "Every trial needs its sequence.")
    cells.refuse(~cells.filled("condition"), "condition", "Every trial needs its condition.")
    table = pd.DataFrame({"row": cells.rows, "subject": ""} | cells.keys())
    table["condition"] = _conditions(cells)
    for name in SPANS:
        table[name] = _edges(cells, name) if name in names else np.nan
    backwards = {
        "end": table["end"] <= table["start"],
        "end_frame": table["end_frame"] < table["start_frame"],
    }
    for name, wrong in backwards.items():
        cells.refuse(wrong.to_numpy(), name, "A trial must end after it starts.")
    named = table.loc[table["subject"] != "", VIDEO].drop_duplicates()
    table = table.drop_duplicates([*VIDEO, *HEADINGS])
    return TrialList(source.name, table, None if named.empty else named)


def _column_names(source: Source) -> list[str]:
    names = list(canonical_names(source.header))
    for place, written in enumerate(source.header):
        for name, pattern in HEADINGS.items():
            if re.fullmatch(pattern, plain(written)):
                names[place] = name
    for name in ("sequence", "condition"):
        if name not in names:
            raise InputError(
                f"{source.name} has no {name} column. Trials need the two, sequence and condition."
            )
    # Were such a column passed over, its trials would run on to the end of their videos.
    if not any({start, end} <= set(names) for start, end in (SPANS[:2], SPANS[2:])):
        for written, name in zip(source.header, names):
            if re.search(f"(^|_)({START}|{END}|duration)(_|$)", plain(name)):
                raise InputError(
                    f"{source.name} has a column {written.strip()}. Give trials both a start and "
                    "an end in seconds, or both a start_frame and an end_frame."
                )
    return names


def _conditions(cells: CheckedTable) -> pd.Series:
    """The conditions, each as it is first spelled."""
    written = as_text(cells.ids("condition")).str.strip()
    conditions = written.groupby(written.str.casefold()).transform("first")
    if conditions.nunique() > MAX_CONDITIONS:
        raise InputError(
            f"{cells.source.name} has {conditions.nunique():,} conditions, and the limit is "
            f"{MAX_CONDITIONS}. Give trials that belong together the same condition."
        )
    return conditions


def _edges(cells: CheckedTable, name: str) -> FloatArray:
    """A column of starts or ends. An empty cell stands for the video's own."""
    if not name.endswith("frame"):
        return cells.parsed(name, lambda cell: parse_clock(cell) if cell else np.nan)
    frames = cells.floats(name)
    wrong = cells.filled(name) & ~((frames >= 0) & (frames % 1 == 0))
    cells.refuse(wrong, name, "Write a frame as one whole number, 0 or more.")
    return frames


def whole_videos(frames: pd.DataFrame) -> TrialList:
    """Every video as one trial of one condition."""
    table = frames[VIDEO].drop_duplicates().assign(row=0, condition="")
    return TrialList("", table.assign(**dict.fromkeys(SPANS, np.nan)), None)


def find_trials(listed: TrialList, frames: pd.DataFrame) -> Trials:
    """Place the trials in a whole study, with notes on all that does not match."""
    notes, trials = trial_notes(listed, frames), place_trials(listed, frames)
    return replace(trials, notes=notes + trials.notes)


def place_trials(listed: TrialList, frames: pd.DataFrame) -> Trials:
    """Find each trial's frames. Trials of videos that are not among the frames are skipped."""
    timeline = Timeline(frames)
    footage = timeline.footage
    onset = np.where(timeline.timed[footage.video], timeline.starts, np.nan)
    offset = onset + footage.step * (timeline.ends - timeline.starts)
    table = _match(listed, timeline.videos.assign(video=timeline.videos.index))
    table["first"], table["stop"] = _spans(listed.name, table, timeline)
    table = table.sort_values(["video", "first", "stop"], ignore_index=True)
    _refuse_overlap(listed.name, table, footage.frame)
    first, stop = table["first"].to_numpy(), table["stop"].to_numpy()
    trial = np.repeat(np.arange(len(table)), stop - first)
    into = np.arange(len(trial)) - np.searchsorted(trial, trial)
    places = first[trial] + into
    tail = timeline.last[table["video"]]
    overruns = table["end"] > offset[tail] + OVERRUN
    overruns |= table["end_frame"] > footage.frame[tail] + footage.step[tail]
    notes = []
    if overruns.any():
        notes.append(
            f"{_rows(listed.name, table['row'][overruns])}: the trial ends after its video does, "
            "so only the measured part counts."
        )
    times = {
        "start": table["start"].fillna(pd.Series(onset[first])).round(6),
        "end": table["end"].fillna(pd.Series(offset[stop - 1])).round(6),
    }
    return Trials(
        table[[*VIDEO, "condition"]].assign(**times),
        trial,
        footage.rows[places],
        footage.frame[places],
        footage.follows[places] & (into > 0),
        onset[places],
        offset[places],
        notes,
    )


def trial_notes(listed: TrialList, frames: pd.DataFrame) -> list[str]:
    """Name the trials without a video, and the videos without a trial. Refuse if none has one."""
    videos = frames[VIDEO].drop_duplicates().sort_values(VIDEO, ignore_index=True)
    matched = _match(listed, videos.assign(video=videos.index))
    strays = listed.table[~listed.table["row"].isin(matched["row"])]
    if matched.empty:
        raise InputError(
            f"{_rows(listed.name, strays['row'])}: no trial is in a measured video. The trials "
            f"have {listing(_video_names(strays))}, and the measurements "
            f"{listing(_video_names(videos))}."
        )
    notes = []
    if len(strays):
        notes.append(
            f"{_rows(listed.name, strays['row'])}: left out, since the measurements have no "
            f"{listing(_video_names(strays))}."
        )
    if len(idle := videos.drop(matched["video"].unique())):
        notes.append(f"No trial is in {count(len(idle), 'video')}: {listing(_video_names(idle))}.")
    return notes


def _match(listed: TrialList, videos: pd.DataFrame) -> pd.DataFrame:
    """A row for each trial in each video. One that names no subject is in every clip so named."""
    trials = listed.table.reset_index(drop=True)
    trials["sequence"] = find_sequences(trials["sequence"], videos, trials["subject"])
    trials["subject"] = as_measured(trials["subject"], videos["subject"])
    named = trials["subject"] != ""
    unnamed = videos["subject"] == ""
    parts = [
        trials[named].merge(videos, on=VIDEO),
        trials[named].drop(columns="subject").merge(videos[unnamed], on="sequence"),
        trials[~named].drop(columns="subject").merge(videos, on="sequence"),
    ]
    return pd.concat(parts, ignore_index=True)


def _spans(name: str, table: pd.DataFrame, timeline: Timeline) -> tuple[IntArray, IntArray]:
    """The place of each trial's first frame in the footage, and the place after its last."""
    video, seconds, numbers = table["video"].to_numpy(), table[SPANS[:2]], table[SPANS[2:]]
    in_seconds = (seconds.notna().any(axis=1) & numbers.isna().all(axis=1)).to_numpy()
    start, end = np.where(in_seconds, seconds.T, numbers.T).astype(float)
    start, end = np.nan_to_num(start, nan=-ENDLESS), np.nan_to_num(end, nan=ENDLESS)
    if (untimed := in_seconds & ~timeline.timed[video]).any():
        trial = table.iloc[untimed.argmax()]
        raise InputError(
            f"{name}, row {trial['row']}: the trial is in seconds, and the frames of "
            f"{shorten(trial['sequence'])} have no time. Give --fps, or write start_frame and "
            "end_frame."
        )
    first, stop = timeline.between(video, start, end, ~in_seconds)
    head, tail = timeline.first[video], timeline.last[video]
    if (outside := (first > tail) | (stop <= head)).any():
        k, frame = outside.argmax(), timeline.footage.frame
        span = f"frame {frame[head[k]]} to {frame[tail[k]]}"
        if in_seconds[k]:
            span = f"{timeline.starts[head[k]]:g} to {timeline.ends[tail[k]]:g} seconds"
        raise InputError(
            f"{name}, row {table['row'][k]}: the trial lies outside "
            f"{shorten(table['sequence'][k])}, which was measured from {span}."
        )
    return first, stop


def _refuse_overlap(name: str, table: pd.DataFrame, frame: IntArray) -> None:
    table = table[table["first"] < table["stop"]]
    clashes = np.flatnonzero(table["first"] < table["stop"].shift())
    if len(clashes):
        one, other = table.iloc[clashes[0] - 1], table.iloc[clashes[0]]
        raise InputError(
            f"{_rows(name, pd.Series([one['row'], other['row']]))}: both trials hold frame "
            f"{frame[other['first']]} of {shorten(other['sequence'])}, and a frame can be in only "
            "one. A trial with no start and end is the whole video, and an end_frame is inside it."
        )


def _rows(name: str, rows: pd.Series) -> str:
    rows = rows.drop_duplicates()
    return f"{name}, {'row' if len(rows) == 1 else 'rows'} {listing(rows.tolist())}"


def _video_names(table: pd.DataFrame) -> list[str]:
    pairs = table[VIDEO].drop_duplicates().itertuples(index=False)
    return [f"{sequence} of {subject}" if subject else sequence for subject, sequence in pairs]
