"""Joining codes to measurements: by key, never by position."""

import re
from dataclasses import dataclass
from pathlib import PureWindowsPath
from unicodedata import normalize

import numpy as np
import pandas as pd

from aurepro.data.codes.sheets import merge_repeats, read_sheet
from aurepro.data.codes.subjects import subject_cells
from aurepro.data.detectors.reading import checked_frames
from aurepro.data.files.notation import as_text
from aurepro.data.files.opening import FrameSource
from aurepro.data.frames import KEY, code_columns
from aurepro.runtime.arrays import BoolArray, IntArray
from aurepro.runtime.errors import InputError

FILE_ENDING = re.compile(
    r"(\.(mp4|m4v|avi|mov|mkv|webm|wmv|mpe?g|mts|flv|png|jpe?g|bmp|csv|tsv|gz|xlsx))+$"
)


@dataclass(frozen=True)
class Joined:
    """Frames with their subjects, their codes row for row, and the coded rows that found none."""

    frames: pd.DataFrame
    codes: pd.DataFrame
    n_matched: int
    misses: pd.DataFrame
    chosen: BoolArray
    coders: tuple[pd.DataFrame, pd.DataFrame] | None
    notes: list[str]


def join_codes(
    measurements: pd.DataFrame,
    codes: pd.DataFrame,
    subjects: pd.DataFrame | None = None,
    name: str = "codes",
) -> Joined:
    """Put codes beside their frames, by whichever of subject, sequence and frame the sheet has.

    Parameters
    ----------
    measurements : DataFrame
        A frame table.
    codes : DataFrame
        A coding sheet.
    subjects : DataFrame, optional
        The `subject` of each `sequence`, for the frames that name none.
    name : str
        What errors call the sheet.

    Returns
    -------
    Joined
        The frames and their codes, both with the index of `measurements`.
    """
    frames = name_subjects(measurements, subjects)
    sheet = read_sheet(FrameSource(codes, name)).reset_index(drop=True)
    aus = code_columns(sheet)
    for key in {"subject", "sequence"} & set(sheet):
        sheet[key] = _as_measured(sheet[key], frames[key])
    if "subject" in sheet:
        frames = _with_sheet_subjects(frames, sheet, name)
        sheet = _with_known_subjects(sheet, frames, subjects, name)
    keys = [key for key in KEY if key in sheet]
    sheet = merge_repeats(sheet, name)
    places = _places(frames, sheet, keys, name)
    if "frame" in keys and (places < 0).any():
        _refuse_shift(frames[keys], sheet[keys], name)
    coded = sheet[aus].notna().any(axis=1).to_numpy()
    matched = coded & (places >= 0)
    if not coded.any():
        raise InputError(f"{name} holds no code: every AU cell is empty.")
    if not matched.any():
        raise _no_match(frames, sheet[coded], keys, name)
    values = np.full((len(frames), len(aus)), np.nan)
    values[places[matched]] = sheet.loc[matched, aus]
    _refuse_unnamed(frames.iloc[places[matched]][KEY])
    aligned = pd.DataFrame(values, index=frames.index, columns=aus, copy=False)
    misses = sheet.loc[coded & ~matched, keys]
    misses = misses.assign(file=name, row=misses.index, reason="no such frame was measured")
    misses = misses[["file", "row", "reason", *keys]]
    chosen = np.zeros(len(frames), bool)
    return Joined(frames, aligned, int(matched.sum()), misses, chosen, None, [])


def name_subjects(frames: pd.DataFrame, subjects: pd.DataFrame | None = None) -> pd.DataFrame:
    """Check a frame table, and fill in the subjects that it does not know.

    Parameters
    ----------
    frames : DataFrame
        A frame table.
    subjects : DataFrame, optional
        The `subject` of each `sequence`.

    Returns
    -------
    DataFrame
        The same rows, with all of their key. `subject` is "" where it is still not known.
    """
    frames = checked_frames(frames)
    if (frames["subject"] == "").any():
        frames = _fill_subjects(frames, frames[KEY[:2]], None)
        if subjects is not None:
            table = subject_cells(FrameSource(subjects, "The subjects table"))
            pairs = pd.DataFrame(table.keys(required=()))
            pairs["sequence"] = _as_measured(pairs["sequence"], frames["sequence"])
            if not pairs["sequence"].isin(frames["sequence"].unique()).any():
                raise _no_match(frames, pairs, ["sequence"], "the subjects table")
            frames = _fill_subjects(frames, pairs, "The subjects table")
    return frames


def _loose(name: str) -> str:
    name = normalize("NFC", name).casefold()
    stem = FILE_ENDING.sub("", name)
    return stem if stem == name else PureWindowsPath(stem).name


def _as_measured(written: pd.Series, measured: pd.Series) -> pd.Series:
    """Spell ids as the measurements do, where only letter case or a file's ending differs."""
    exact = set(measured.unique())
    strays = [name for name in written.unique() if name not in exact]
    if not strays:
        return written
    twins = pd.Series(sorted(exact), index=[_loose(name) for name in sorted(exact)])
    twins = twins[~twins.index.duplicated(keep=False)].to_dict()
    # `a/clip.mp4` and `b/clip.mp4` are two recordings, and at most one is the measured `clip`.
    folders = pd.Series([PureWindowsPath(name).parent.as_posix() for name in strays])
    unclear = folders.groupby(np.array([_loose(name) for name in strays])).transform("nunique") > 1
    spelled = {name: twins.get(_loose(name)) for name in np.array(strays, object)[~unclear]}
    return as_text(written.map(spelled).astype(object).fillna(written))


def _fill_subjects(frames: pd.DataFrame, pairs: pd.DataFrame, name: str | None) -> pd.DataFrame:
    """Name unknown subjects by their sequence. Pairs from a `name`d table must not conflict."""
    unknown = frames["subject"] == ""
    pairs = pairs[pairs["subject"] != ""].drop_duplicates()
    pairs = pairs[pairs["sequence"].isin(frames["sequence"][unknown].unique())]
    shared = pairs["sequence"].duplicated(keep=False)
    if name and shared.any():
        sequence = pairs["sequence"][shared].iloc[0]
        one, other, *_ = pairs["subject"][pairs["sequence"] == sequence]
        raise InputError(
            f"{name} gives the sequence {sequence} to two subjects, {one} and {other}. "
            "A sequence shows one person: give each recording a name of its own."
        )
    if shared.all():
        return frames
    found = frames["sequence"].map(pairs[~shared].set_index("sequence")["subject"])
    return frames.assign(subject=frames["subject"].mask(unknown, as_text(found)))


def _with_sheet_subjects(frames: pd.DataFrame, sheet: pd.DataFrame, name: str) -> pd.DataFrame:
    """The frames, with the subjects that are still unknown taken from the coding sheet."""
    if "sequence" in sheet:
        return _fill_subjects(frames, sheet[KEY[:2]], name)
    # With no sequence column, a file may be named after its subject, or be the only one.
    named = sheet["subject"].drop_duplicates()
    pairs = pd.DataFrame({"subject": named, "sequence": _as_measured(named, frames["sequence"])})
    if frames["sequence"].nunique() == 1 and (named != "").sum() == 1:
        pairs["sequence"] = frames["sequence"].iloc[0]
    return _fill_subjects(frames, pairs, name)


def _with_known_subjects(
    sheet: pd.DataFrame, frames: pd.DataFrame, subjects: pd.DataFrame | None, name: str
) -> pd.DataFrame:
    """Fill the sheet's empty subject cells, and refuse those that the other side contradicts."""
    if "sequence" not in sheet:
        return sheet
    owners = frames[KEY[:2]].drop_duplicates().drop_duplicates("sequence", keep=False)
    owner = as_text(sheet["sequence"].map(owners.set_index("sequence")["subject"]))
    differs = (owner != "") & (sheet["subject"] != "") & (owner != sheet["subject"])
    if subjects is not None and differs.any():
        row = differs.idxmax()
        raise InputError(
            f"{name} gives the sequence {sheet['sequence'][row]} to the subject "
            f"{sheet['subject'][row]}, and the subjects table to {owner[row]}. Correct one."
        )
    return sheet.assign(subject=sheet["subject"].mask(sheet["subject"] == "", owner))


def _places(frames: pd.DataFrame, sheet: pd.DataFrame, keys: list[str], name: str) -> IntArray:
    """The position among the frames of each row of the sheet, or -1."""
    measured = pd.MultiIndex.from_frame(frames[keys])
    if not measured.is_unique:
        key = ", ".join(map("{} {}".format, keys, measured[measured.duplicated().argmax()]))
        lacking = [key for key in KEY[::-1] if key not in keys and frames[key].nunique() > 1]
        advice = f"Add a {lacking[0]} column to {name}." if lacking else "Keep one row per frame."
        raise InputError(f"Several measured frames have {key}. {advice}")
    return measured.get_indexer(pd.MultiIndex.from_frame(sheet[keys]))


def _refuse_shift(frames: pd.DataFrame, sheet: pd.DataFrame, name: str) -> None:
    """Stop where the misses show that one side counts from 0 and the other from 1."""

    def among(rows: pd.DataFrame, shift: int) -> BoolArray:
        shifted = pd.MultiIndex.from_frame(sheet.assign(frame=sheet["frame"] + shift))
        return shifted.isin(pd.MultiIndex.from_frame(rows))

    missed, at_zero = ~among(frames, 0), (sheet["frame"] == 0).to_numpy()
    low, high = missed & among(frames, 1), missed & among(frames, -1)
    from_zero = (frames["frame"] == 0).any()
    # If the sheet goes on further past the end, it was the detector that stopped early.
    at_end = among(_last_rows(frames), -1) & among(_last_rows(sheet), 0) & from_zero
    # It shows in a row just off a video's edge, or in one step curing nearly every row.
    too_low = low & (at_zero | (low.mean() > 0.75)) & ~from_zero
    too_high = high & (at_end | (high.mean() > 0.75)) & ~at_zero.any()
    for shown, counts, cure in ((too_low, (0, 1), "Add 1 to"), (too_high, (1, 0), "Take 1 from")):
        if shown.any():
            example = ", ".join(f"{key} {sheet[key][shown].iloc[0]}" for key in sheet)
            raise InputError(
                f"{name} counts frames from {counts[0]}, and the measurements from {counts[1]}: "
                f"{example} was not measured. {cure} each frame number of the sheet."
            )


def _last_rows(keys: pd.DataFrame) -> pd.DataFrame:
    """The key of each sequence's last frame."""
    ids, ordered = list(keys.columns[:-1]), keys.sort_values("frame")
    return ordered.drop_duplicates(ids, keep="last") if ids else ordered.tail(1)


def _refuse_unnamed(coded: pd.DataFrame) -> None:
    """A coded video of an unknown person could show a held-out one, and flatter the verdict."""
    unnamed = coded["subject"] == ""
    if unnamed.any() and not unnamed.all():
        raise InputError(
            f"The sequence {coded['sequence'][unnamed].iloc[0]} has codes and no subject, while "
            "others have one. Name the subject of every coded sequence, or of none."
        )


def _no_match(frames: pd.DataFrame, sheet: pd.DataFrame, keys: list[str], name: str) -> InputError:
    def examples(table: pd.DataFrame) -> str:
        return "; ".join(
            f"frame {table[key].min()} to {table[key].max()}"
            if key == "frame"
            else f"{key} {', '.join(map(repr, table[key].unique()[:3]))}"
            for key in keys
        )

    return InputError(
        f"No row of {name} matches a measured frame. It has {examples(sheet)}. "
        f"The measurements have {examples(frames)}."
    )
