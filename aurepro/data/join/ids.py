"""Finding the measured subject and sequence that a person meant."""

import re
from pathlib import PureWindowsPath
from unicodedata import normalize

import numpy as np
import pandas as pd

from aurepro.data.codes.subjects import one_spelling, subject_cells
from aurepro.data.detectors.reading import checked_frames
from aurepro.data.files.notation import as_text
from aurepro.data.files.opening import FrameSource
from aurepro.data.frames import KEY
from aurepro.runtime.errors import InputError

FILE_ENDING = re.compile(
    r"(\.(mp4|m4v|avi|mov|mkv|webm|wmv|mpe?g|mts|flv|png|jpe?g|bmp|csv|tsv|txt|gz|xlsx|eaf))+$"
)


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
    frames["subject"] = one_spelling(frames["subject"])
    if (frames["subject"] == "").any():
        if (frames["subject"] != "").any():
            frames = fill_subjects(frames, frames[KEY[:2]], None)
        if subjects is not None:
            table = subject_cells(FrameSource(subjects, "The subjects table"))
            pairs = pd.DataFrame(table.keys(required=()))
            pairs["sequence"] = find_sequences(pairs["sequence"], frames, pairs["subject"])
            if not pairs["sequence"].isin(frames["sequence"].unique()).any():
                raise no_match(frames, pairs, ["sequence"], "the subjects table")
            frames = fill_subjects(frames, pairs, "The subjects table")
    return frames


def _loose(name: str) -> list[str]:
    """An id in lower case. A file's has no ending, and comes with ever fewer of its folders."""
    name = normalize("NFC", name).strip().casefold()
    stem = FILE_ENDING.sub("", name)
    parts = PureWindowsPath(stem).parts if stem != name else ()
    return ["/".join(parts[start:]) for start in range(len(parts))] or [name]


def as_measured(written: pd.Series, measured: pd.Series) -> pd.Series:
    """Spell ids as the measurements do, where only letter case or a file's ending differs."""
    exact = set(measured.unique())
    strays = [name for name in written.unique() if name not in exact]
    if not strays:
        return written
    twins: dict[str, set[str]] = {}
    for name in exact:
        forms = _loose(name)
        for form in {forms[0], forms[-1]}:
            twins.setdefault(form, set()).add(name)
    spelled: dict[str, str] = {}
    folders: dict[str, set[str]] = {}
    for name in strays:
        found = next((twins[form] for form in _loose(name) if form in twins), set())
        if len(found) == 1:
            [spelled[name]] = found
            folders.setdefault(spelled[name], set()).add(_loose(name)[0].rpartition("/")[0])
    # `a/clip.mp4` and `b/clip.mp4` are two recordings, and at most one is the measured `clip`.
    spelled = {name: twin for name, twin in spelled.items() if len(folders[twin] - {""}) < 2}
    return as_text(written.map(spelled).astype(object).fillna(written))


def find_sequences(written: pd.Series, frames: pd.DataFrame, *folders: pd.Series) -> pd.Series:
    """Sequences as they were measured. `task` is `anna/task` where one of `folders` says `anna`."""
    measured = pd.Series(frames["sequence"].unique())
    found = as_measured(written, measured)
    if measured.str.contains("/").any():
        for folder in folders:
            within = as_measured(folder + "/" + written, measured)
            found = found.mask(~found.isin(measured) & within.isin(measured), within)
    return found


def fill_subjects(frames: pd.DataFrame, pairs: pd.DataFrame, name: str | None) -> pd.DataFrame:
    """Name unknown subjects by their sequence. Pairs from a `name`d table must not conflict."""
    unknown = frames["subject"] == ""
    pairs = pairs.loc[pairs["subject"] != "", KEY[:2]].drop_duplicates()
    if pairs.empty or not unknown.any():
        return frames
    pairs["subject"] = as_measured(one_spelling(pairs["subject"]), frames["subject"])
    pairs = pairs[pairs["sequence"].isin(frames["sequence"][unknown].unique())].drop_duplicates()
    shared = pairs["sequence"].duplicated(keep=False)
    if name and shared.any():
        sequence = pairs["sequence"][shared].iloc[0]
        one, other, *_ = pairs["subject"][pairs["sequence"] == sequence]
        raise InputError(
            f"{name} gives the sequence {sequence} to two subjects, {one} and {other}. A sequence "
            "shows one person: give each recording a name of its own, or say in --subjects whose "
            "face was measured."
        )
    if shared.all():
        return frames
    found = frames["sequence"].map(pairs[~shared].set_index("sequence")["subject"])
    return frames.assign(subject=frames["subject"].mask(unknown, as_text(found)))


def no_match(frames: pd.DataFrame, table: pd.DataFrame, keys: list[str], name: str) -> InputError:
    """The error for a table of which nothing was measured, with ids from each side."""

    def examples(table: pd.DataFrame) -> str:
        return "; ".join(
            f"frame {table[key].min()} to {table[key].max()}"
            if key == "frame"
            else f"{key} {', '.join(map(repr, np.asarray(table[key].unique()[:3])))}"
            for key in keys
        )

    return InputError(
        f"No row of {name} matches a measured frame. It has {examples(table)}. "
        f"The measurements have {examples(frames)}."
    )
