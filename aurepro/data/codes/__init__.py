"""What people coded, and who is in which video."""

import numpy as np
import pandas as pd

from aurepro.data.codes.sheets import header_problem, merge_repeats, read_sheet
from aurepro.data.codes.subjects import subject_cells, subject_per_sequence
from aurepro.data.files.opening import TableLike, open_source
from aurepro.data.frames import KEY, au_of, code_columns, intensity_columns
from aurepro.runtime.errors import InputError


def read_codes(path: TableLike) -> pd.DataFrame:
    """Read a coding sheet.

    Parameters
    ----------
    path : Path, str or DataFrame
        A row per coded frame, with a column per AU or one column of FACS strings.

    Returns
    -------
    DataFrame
        Those of `subject`, `sequence` and `frame` that the sheet has, then `AU12` and
        `AU12_intensity` columns, in which NaN means not coded. Rows about the same frame are
        merged, and refused if they disagree.
    """
    source = open_source(path, "The table of codes")
    if problem := header_problem(source.header):
        raise InputError(f"{source.name} {problem}")
    sheet = read_sheet(source)
    for name in intensity_columns(sheet):
        if au_of(name) not in sheet:
            sheet[au_of(name)] = np.sign(sheet[name])
    keys = [key for key in KEY if key in sheet]
    return merge_repeats(sheet[keys + code_columns(sheet)], source.name, sheet.index)


def read_subjects(path: TableLike) -> pd.DataFrame:
    """Read who is in which video.

    Parameters
    ----------
    path : Path, str or DataFrame
        Any table with the columns `sequence` and `subject`, such as a coding sheet.

    Returns
    -------
    DataFrame
        A row per `sequence`, with its `subject`.
    """
    return subject_per_sequence(subject_cells(open_source(path, "The subjects table")))
