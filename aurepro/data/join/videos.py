"""Finding the measured video of each event and watched stretch."""

from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.codes.marks import ORIGINAL, refuse_first
from aurepro.data.codes.meaning import OTHER
from aurepro.data.frames import KEY
from aurepro.data.join.ids import as_measured, find_sequences
from aurepro.runtime.arrays import IntArray


def with_sequences(marks: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """The marks with their sequence as it was measured, and `home`, the folder of their file."""
    paths = {file: Path(file) for file in marks["file"].unique()}
    home = marks["file"].map({file: path.absolute().parent.name for file, path in paths.items()})
    stem = marks["file"].map({file: path.stem for file, path in paths.items()})
    measured, unnamed = pd.Series(frames["sequence"].unique()), marks["sequence"] == ""
    folders = marks["subject"], marks["folder"], home
    sequence = find_sequences(marks["sequence"].mask(unnamed, stem), frames, *folders)
    # A file that names no video may be about a subject's only one, or about the only one of all.
    lost = unnamed & ~sequence.isin(measured)
    if lost.any():
        videos = frames[KEY[:2]].drop_duplicates()
        videos["subject"] = videos["subject"].mask(videos["subject"] == "", videos["sequence"])
        only = videos.drop_duplicates("subject", keep=False).set_index("subject")["sequence"]
        theirs = as_measured(marks["subject"], videos["subject"]).map(only)
        sequence = sequence.mask(lost & theirs.notna(), theirs)
    if len(measured) == 1 and not sequence.isin(measured).any() and sequence.nunique() == 1:
        sequence = sequence.mask(unnamed | (measured[0] == ""), measured[0])
    return marks.assign(sequence=sequence, home=home)


def video_numbers(marks: pd.DataFrame, videos: pd.DataFrame) -> IntArray:
    """Each mark's row among the videos, or -1."""
    marks = marks.assign(subject=as_measured(marks["subject"], videos["subject"]))
    cast = marks[(marks["role"] != OTHER) & (marks["subject"] != "")]
    n_people = cast.groupby("sequence")["subject"].nunique().to_dict()
    everyone = set(videos["subject"])
    by_sequence: dict[str, dict[str, int]] = {}
    for number, subject, sequence in videos.itertuples():
        by_sequence.setdefault(sequence, {})[subject.casefold()] = number

    ids = ["subject", "sequence", "folder", "home", "layout", "revision"]
    which, numbers = marks.groupby(ids, sort=False).ngroup().to_numpy(), []
    for subject, sequence, folder, home, layout, revision in (
        marks[ids].drop_duplicates().to_numpy()
    ):
        owners = by_sequence.get(sequence, {})
        # Coding programs often call the one person in a video by a part, such as "child".
        is_part = layout != "table" and revision == ORIGINAL and subject not in everyone
        if subject and not (is_part and n_people.get(sequence, 0) <= 1):
            numbers.append(owners.get(subject.casefold(), -1))
        elif len(owners) <= 1:
            numbers.append(next(iter(owners.values()), -1))
        else:
            numbers.append(owners.get(home.casefold(), owners.get(folder.casefold(), -2)))
    found = np.array(numbers, np.int64)[which]
    advice = (
        "several subjects have a sequence of this name. Name the subject in a column or as ELAN's "
        "participant, or put the file in a folder named after the subject."
    )
    refuse_first(marks, (found == -2) & (marks["role"] != OTHER), advice)
    return np.maximum(found, -1)
