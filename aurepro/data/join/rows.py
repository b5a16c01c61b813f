"""Finding the frame of each row of a sheet, and doubting a sheet whose misses show a pattern."""

from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.events import Timeline, in_order
from aurepro.data.files.notation import as_text
from aurepro.data.frames import KEY, TIME, code_columns
from aurepro.data.join.ids import as_measured, fill_subjects, find_sequences
from aurepro.data.join.stretches import require_times
from aurepro.runtime.arrays import BoolArray, IntArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import listing

OVERRUN = 0.02  # of a video's length; a detector may well stop a few frames early
TRUST = "If the codes are right, pass --trust-codes."


def stack_sheets(sheets: list[pd.DataFrame], frames: pd.DataFrame) -> list[pd.DataFrame]:
    """The coded rows of the sheets, in one table for each set of keys, with ids as measured."""
    # A sheet with no sequence column may be named after its video.
    bare = {sheet["file"][0] for sheet in sheets if "sequence" not in sheet}
    stems = pd.Series({file: Path(file).name for file in bare}, dtype=str)
    by_name = bool(bare) and as_measured(stems, frames["sequence"]).isin(frames["sequence"]).any()
    stacks: dict[tuple[str, ...], list[pd.DataFrame]] = {}
    for sheet in sheets:
        if by_name and "sequence" not in sheet:
            sheet = sheet.assign(sequence=stems[sheet["file"][0]])
        stacks.setdefault(tuple(key for key in (*KEY, TIME) if key in sheet), []).append(sheet)
    stacked = [pd.concat(stack, ignore_index=True) for stack in stacks.values()]
    for sheet in stacked:
        if "sequence" in sheet:
            folders = [sheet["subject"]] if "subject" in sheet else []
            sheet["sequence"] = find_sequences(sheet["sequence"], frames, *folders)
    return stacked


def with_sheet_subjects(frames: pd.DataFrame, sheet: pd.DataFrame) -> pd.DataFrame:
    """The frames, with the subjects that are still unknown taken from a sheet."""
    if "subject" not in sheet:
        return frames
    if "sequence" in sheet:
        return fill_subjects(frames, sheet, _name(sheet))
    # With no sequence column, a file may be named after its subject, or be the only one.
    named = sheet["subject"].drop_duplicates()
    pairs = pd.DataFrame({"subject": named, "sequence": as_measured(named, frames["sequence"])})
    if frames["sequence"].nunique() == 1 and named[named != ""].str.casefold().nunique() == 1:
        pairs["sequence"] = frames["sequence"].iloc[0]
    return fill_subjects(frames, pairs, _name(sheet))


def place_rows(
    frames: pd.DataFrame, sheet: pd.DataFrame, has_table: bool, from_zero: bool, trust: bool
) -> pd.DataFrame:
    """The coded rows, with `at`: the position of each one's frame, or -1; and `moved`.

    `has_table` says that a subjects table was given, and `from_zero` how the detector counts.
    """
    sheet = sheet[sheet[code_columns(sheet)].notna().any(axis=1)].assign(at=-1, moved=False)
    if sheet.empty:
        return sheet
    if "subject" in sheet:
        sheet["subject"] = _known_subjects(sheet, frames, has_table)
    keys = [key for key in KEY if key in sheet]
    if TIME in sheet and frames.duplicated(KEY[:2]).any():
        return sheet.assign(at=_by_time(frames, sheet, keys))
    measured = _index(frames, keys, _name(sheet))

    def find(shift: int) -> IntArray:
        shifted = sheet[keys].assign(frame=sheet["frame"] + shift) if shift else sheet[keys]
        return measured.get_indexer(pd.MultiIndex.from_frame(shifted))

    at = find(0)
    missed = at < 0
    if "frame" not in keys or not missed.any():
        return sheet.assign(at=at)
    footage, skips = in_order(frames), np.zeros(len(frames), bool)
    skips[footage.rows] = footage.step > 1
    earlier, later = (np.where(missed, find(shift), -1) for shift in (-1, 1))
    if not trust:
        high, low = ((beside >= 0) & ~skips[beside] for beside in (earlier, later))
        _refuse_shift(frames[keys], sheet, low, high, from_zero)
        _refuse_overrun(frames[keys], sheet)
    # The code of a frame that the detector skipped serves the next one, unless that has its own.
    for beside in (earlier, later):
        at = np.where((at < 0) & (beside >= 0) & skips[beside] & ~np.isin(beside, at), beside, at)
    return sheet.assign(at=at, moved=missed & (at >= 0))


def _name(sheet: pd.DataFrame) -> str:
    files = sheet["file"].unique()
    return files[0] if len(files) == 1 else listing(files)


def _known_subjects(sheet: pd.DataFrame, frames: pd.DataFrame, has_table: bool) -> pd.Series:
    """Fill the sheet's empty subject cells, and refuse those that the other side contradicts."""
    subject = as_measured(sheet["subject"], frames["subject"])
    if "sequence" not in sheet:
        return subject
    owners = frames[KEY[:2]].drop_duplicates().drop_duplicates("sequence", keep=False)
    owner = as_text(sheet["sequence"].map(owners.set_index("sequence")["subject"]))
    differs = (owner != "") & (subject != "") & (owner != subject)
    if has_table and differs.any():
        row = differs.idxmax()
        raise InputError(
            f"{sheet['file'][row]} gives the sequence {sheet['sequence'][row]} to the subject "
            f"{subject[row]}, and the subjects table to {owner[row]}. Correct one."
        )
    return subject.mask(subject == "", owner)


def _index(frames: pd.DataFrame, keys: list[str], name: str) -> pd.MultiIndex:
    """The frames by the keys that a sheet has, which must tell them apart."""
    measured = pd.MultiIndex.from_frame(frames[keys])
    if not measured.is_unique:
        key = ", ".join(map("{} {}".format, keys, measured[measured.duplicated().argmax()]))
        lacking = [key for key in KEY[::-1] if key not in keys and key in frames]
        lacking = [key for key in lacking if frames[key].nunique() > 1]
        advice = f"Add a {lacking[0]} column to {name}." if lacking else "Keep one row per frame."
        raise InputError(f"Several measured frames have {key}. {advice}")
    return measured


def _by_time(frames: pd.DataFrame, sheet: pd.DataFrame, keys: list[str]) -> IntArray:
    timeline = Timeline(frames)
    # A key that all share stands in for those that the sheet lacks.
    videos = _index(timeline.videos.assign(video="any"), keys or ["video"], _name(sheet))
    wanted = sheet.assign(video="any")[keys or ["video"]]
    video = videos.get_indexer(pd.MultiIndex.from_frame(wanted))
    require_times(sheet.assign(video=video)[video >= 0], timeline)
    place = timeline.showing(np.maximum(video, 0), sheet[TIME].fillna(-1).to_numpy())
    return np.where((video >= 0) & (place >= 0), timeline.footage.rows[place], -1)


def _refuse_shift(
    frames: pd.DataFrame, sheet: pd.DataFrame, low: BoolArray, high: BoolArray, from_zero: bool
) -> None:
    """Stop where rows one too `low` or `high` show that only one side counts from 0."""
    keys = sheet[frames.columns]

    def are_last(among: pd.DataFrame, shift: int) -> BoolArray:
        ids, ordered = list(among.columns[:-1]), among.sort_values("frame")
        last = ordered.drop_duplicates(ids, keep="last") if ids else ordered.tail(1)
        shifted = pd.MultiIndex.from_frame(keys.assign(frame=keys["frame"] + shift))
        return shifted.isin(pd.MultiIndex.from_frame(last))

    at_zero = (keys["frame"] == 0).to_numpy()
    # If the sheet goes on further past the end, it was the detector that stopped early.
    at_end = are_last(frames, -1) & are_last(keys, 0) & from_zero
    # It shows in a row just off a video's edge, or in one step curing nearly every row.
    too_low = low & (at_zero | (low.mean() > 0.75)) & (not from_zero)
    too_high = high & (at_end | (high.mean() > 0.75)) & ~at_zero.any()
    for shown, counts, cure in ((too_low, (0, 1), "Add 1 to"), (too_high, (1, 0), "Take 1 from")):
        if shown.any():
            row = sheet[shown].iloc[0]
            example = ", ".join(f"{key} {row[key]}" for key in keys)
            raise InputError(
                f"{row['file']} counts frames from {counts[0]}, and the measurements from "
                f"{counts[1]}: {example} was not measured. {cure} each frame number of the sheet. "
                + TRUST
            )


def _refuse_overrun(frames: pd.DataFrame, sheet: pd.DataFrame) -> None:
    """Stop where the codes of most videos go on past the last measured frame."""
    ids = list(frames.columns[:-1])
    if not ids:
        return
    last = frames.groupby(ids)["frame"].max().rename("last").reset_index()
    rows = sheet[frames.columns].merge(last).sort_values("frame")
    rows["past"] = rows["frame"] > rows["last"]
    rows["gap"] = rows.groupby(ids)["frame"].diff()
    # A mistyped number lies far out on its own, while overrunning codes keep their spacing.
    usual = rows["gap"].mask(rows["past"]).groupby([rows[key] for key in ids]).transform("max")
    videos = rows[~(rows["gap"] > 3 * usual) | ~rows["past"]].groupby(ids)[["frame", "last"]].max()
    excess = videos["frame"] - videos["last"]
    overrun = (excess / videos["last"])[(excess > 3) & (excess > OVERRUN * videos["last"])]
    if len(overrun) > 1 and 2 * len(overrun) >= len(videos):
        which = "every video" if len(overrun) == len(videos) else f"{len(overrun)} videos"
        raise InputError(
            f"{_name(sheet)}: the codes of {which} run past the last measured frame, by about "
            f"{overrun.median():.0%}. So the detector skipped frames and numbered the rest anew, "
            "or read the video at another frame rate, and codes would land on the wrong frames. "
            f"Measure the videos that were coded, or give the codes a time in seconds. {TRUST}"
        )
