"""What people coded, and who is in which video.

`gathering` sends each file to its reader. `sheets` reads a row per frame. `spans`, `logs` and
`elan` read events as `marks`, whose `meaning` is then found in one place for all of them.
"""

import pandas as pd

from aurepro.data.codes.gathering import Codes, Tables, gather_codes
from aurepro.data.codes.sheets import merge_repeats
from aurepro.data.codes.subjects import subject_cells, subject_pairs
from aurepro.data.files.opening import TableLike, open_source
from aurepro.data.frames import KEY, TIME, code_columns

__all__ = ["Codes", "Tables", "read_codes", "read_subjects"]


def read_codes(
    path: Tables,
    *,
    watched: Tables | None = None,
    fps: float | None = None,
    trust_codes: bool = False,
) -> pd.DataFrame | Codes:
    """Read a coding sheet, or codings of events.

    Parameters
    ----------
    path : Path, str or DataFrame, or a list of them
        Sheets with a row per coded frame; tables of onsets and offsets; ELAN files; exports of
        ELAN, BORIS or the Observer; or folders of any of these.
    watched : "all", or one or more tables, optional
        Where coders looked for AUs, for events whose own file does not say: in all of every video
        that the codes name, or in the stretches of a table with `sequence`, `start` and `end`.
    fps : float, optional
        Frames per second, for codes in seconds and measurements with no times.
    trust_codes : bool, default=False
        Take the codes as they are where they look like a mistake.

    Returns
    -------
    DataFrame or Codes
        Either is what `AUCoder` and `complete` take as `codes`. A single sheet gives a DataFrame:
        its keys, any `coder` and `reason`, and then `AU12` and `AU12_intensity` columns, in which
        NaN means not coded. Rows about the same frame are merged, and refused if they disagree.
        All else gives `Codes`, since events become frames only beside the measurements. So does
        a sheet with `trust_codes`, or in seconds with `fps`.
    """
    codes = gather_codes(path, watched, fps, trust_codes)
    if len(codes.events) or len({sheet["file"][0] for sheet in codes.sheets}) > 1:
        return codes
    sheet = pd.concat(codes.sheets)
    if trust_codes or (TIME in sheet and fps):  # the join needs these too
        return codes
    keys = [key for key in (*KEY, TIME) if key in sheet]
    keys += [key for key in ("coder", "reason") if (sheet[key] != "").any()]
    return merge_repeats(sheet, keys)[keys + code_columns(sheet)]


def read_subjects(path: TableLike) -> pd.DataFrame:
    """Read who is in which video.

    Parameters
    ----------
    path : Path, str or DataFrame
        Any table with the columns `sequence` and `subject`, such as a coding sheet.

    Returns
    -------
    DataFrame
        A row for each `sequence` with its `subject`. Clips of different people may share a name.
    """
    return subject_pairs(subject_cells(open_source(path, "The subjects table")))
