"""One row for each frame, where a detector tracked no face or several."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.notation import to_number
from aurepro.data.files.times import video_numbers
from aurepro.runtime.arrays import BoolArray, IntArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import count, listing

TRACKER, IDENTITY = "face_id", "identity"
"""Two trackers follow two people. py-feat's identities often split one person, and prove less."""


class FrameRows(NamedTuple):
    """A row of the table for each frame, and whether that frame shows one face, or several."""

    rows: IntArray | slice
    usable: BoolArray
    crowded: BoolArray


def of_one_person(
    table: CheckedTable, keys: dict[str, Any], found: BoolArray, face: str | None
) -> BoolArray:
    """Which of the `found` faces are the chosen one. With none chosen, two people are refused."""
    column = TRACKER if TRACKER in table.cells or face is None else IDENTITY
    if column not in table.cells:
        return found
    faces = table.parsed(column, _face_name)
    if face is not None:
        return found & (faces == _face_name(str(face)))
    if (faces[found] != faces[found.argmax()]).any():
        people = pd.Series(faces[found]).groupby(video_numbers(keys)[found])
        if (n_people := people.nunique()).max() > 1:
            counts = people.get_group(n_people.idxmax()).value_counts()
            shown = [f"{name} in {count(n, 'frame')}" for name, n in counts.items()]
            raise InputError(
                f"{table.source.name} shows several people: {TRACKER} {listing(shown)}. Say which "
                f"one to code, such as --face {counts.index[0]}."
            )
    return found


def choose_rows(keys: dict[str, Any], found: BoolArray) -> FrameRows:
    """For each frame, the row with its face. Rows with none, such as a failed tracker's, yield."""
    if (np.diff(keys["frame"]) > 0).all():
        return FrameRows(slice(None), found, np.zeros_like(found))
    rows = pd.DataFrame({"video": video_numbers(keys), "frame": keys["frame"], "found": found})
    frames = rows.groupby(["video", "frame"], sort=False)["found"]
    if frames.ngroups == len(rows):
        return FrameRows(slice(None), found, np.zeros_like(found))
    n_faces = frames.sum().to_numpy()
    return FrameRows(frames.idxmax().to_numpy(), n_faces == 1, n_faces > 1)


def _face_name(cell: str) -> str:
    """`1`, `1.0` and `Person_1` are one face."""
    name = cell.casefold().removeprefix("person_")
    return name if np.isnan(number := to_number(name)) else f"{number:g}"
