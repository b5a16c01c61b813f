"""Coding sheets: a row per coded frame, with a column per AU or one column of FACS strings."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from aurepro.data.codes.facs_strings import facs_codes_in
from aurepro.data.codes.marks import TOTAL, seconds_in, texts_in
from aurepro.data.columns import canonical_names, is_known, plain
from aurepro.data.detectors.reading import recognise
from aurepro.data.files.checking import CheckedTable, read_table
from aurepro.data.files.frame_table import codes_in
from aurepro.data.files.opening import NoHeader, Source
from aurepro.data.files.sheet_columns import (
    sheet_code_columns,
    sheet_names,
    unread_au_columns,
    without_side,
)
from aurepro.data.frames import (
    KEY,
    OCCURRENCE,
    TIME,
    au_of,
    code_columns,
    occurrence_columns,
)
from aurepro.runtime.errors import InputError

SLIP = "possible slip"  # the `reason` of a row that revises an earlier code
OTHER_COLUMNS = {
    "coder": r"(coder|rater|annotator)(_id|_name)?",
    "reason": "reason",
    TIME: r"(time|timestamp)(_s|_secs?|_seconds)?|seconds",
}
SHEET_HEADER = "|".join(OTHER_COLUMNS.values())
ADVICE = ("au", "code", "expected", "start", "end", "start_frame", "end_frame", "")


def coding_names(header: tuple[str, ...], names: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The columns' canonical `names`, with `coder`, `reason` and `time` in any spelling."""
    renamed = list(names or canonical_names(header))
    for meaning, spelling in OTHER_COLUMNS.items():
        places = [place for place, cell in enumerate(header) if re.fullmatch(spelling, plain(cell))]
        if places:
            renamed[places[0]] = meaning
    return tuple(renamed)


def code_named(name: str) -> str:
    """The code that a column of this name would hold, such as `AU12_intensity`, or ""."""
    [names] = sheet_names((name,)).values()
    return "".join(map(without_side, sheet_code_columns(names)))


def read_sheet(source: Source, trust: bool) -> tuple[list[pd.DataFrame], list[str]]:
    """For each coder that the header names, the rows that hold codes; and the columns not read.

    A row has its `file`, `row`, `coder` and `reason`, its keys and its codes. FACS strings also
    give `FACS`, the code of any AU that they do not name.
    """
    sheets = []
    for coder, names in sheet_names(source.header).items():
        names = coding_names(source.header, names)
        columns = _code_columns(source, names)
        key = next((key for key in ("frame", "sequence", TIME) if key in names), None)
        if key is None:
            raise InputError(
                f"{source.name} has no frame column. Codes are joined to measurements by frame "
                "number, or by a time in seconds."
            )
        wanted = [*KEY, "coder", "reason", *columns] + ([] if "frame" in names else [TIME])
        table = read_table(source, names, wanted, typed=True)
        # Headings and footnotes have no frame and no code. Nor are totals or a second header codes.
        keyed = table.filled(key) if key == "sequence" else ~np.isnan(seconds_in(table, key))
        skipped = table.matches(key, f"^{re.escape(source.header[names.index(key)].strip())}$")
        for name in set(KEY) & set(names):
            skipped = skipped | table.matches(name, TOTAL)
        table = table.keep((table.filled(*columns) | keyed) & ~skipped, "has a header and no codes")
        keys = table.keys()
        if TIME in table.cells:
            keys[TIME] = seconds_in(table, TIME)
        about = {
            "file": source.name,
            "row": table.rows,
            "coder": coder or texts_in(table, "coder").str.casefold(),
            "reason": reasons_in(table),
        }
        codes = facs_codes_in(table) if columns == ["FACS"] else codes_in(table, trust)
        sheets.append(pd.DataFrame(about | keys | codes))
    unread = [
        cell
        for cell, name in zip(source.header, names)
        if name not in (*OTHER_COLUMNS, *ADVICE, *wanted) and not is_known(name)
    ]
    return sheets, unread


def reasons_in(table: CheckedTable) -> pd.Series:
    """Why each row was picked for coding; "" if it was picked at random."""
    return texts_in(table, "reason").str.casefold().replace("random", "")


def _code_columns(source: Source, names: tuple[str, ...]) -> list[str]:
    """The columns to read, unless the table would be misread as a coding sheet."""
    codes = sheet_code_columns(names)
    adapter, _ = recognise(source.header)
    unread = unread_au_columns(source.header, names, source.rows())
    if adapter.guesses.get(OCCURRENCE) and not adapter.resembles_sheet and codes:
        problem = f"is {adapter.name}'s output, whose AU columns are guesses and not codes."
    elif any({f"{au}_p", f"{au}_coded"} <= set(names) for au in codes):
        problem = "holds labels that aurepro predicted. Give the sheet that people coded."
    elif unread:
        problem = f"has a column {unread[0]}. Name it like AU12 or AU12_intensity."
    elif codes and "FACS" in names:
        problem = "has both a column per AU and a column of FACS strings. Keep one of the two."
    elif codes or "FACS" in names:
        return codes or ["FACS"]
    else:
        raise NoHeader(
            f"{source.name} has no codes: no column per AU (AU1, AU2, ...), none of FACS strings "
            "(AUs), and no events (AU, onset and offset)."
        )
    raise InputError(f"{source.name} {problem}")


def with_occurrences(sheet: pd.DataFrame) -> pd.DataFrame:
    """An intensity with no column of occurrences beside it says that too."""
    alone = [name for name in code_columns(sheet) if au_of(name) not in sheet]
    return sheet.assign(**{au_of(name): np.sign(sheet[name]) for name in alone})


def with_absences(sheet: pd.DataFrame, codes: Collection[str]) -> pd.DataFrame:
    """An AU that appears anywhere in the codes is absent from a FACS string that lacks it."""
    if "FACS" not in sheet:
        return sheet
    absent = {au: sheet["FACS"] for au in occurrence_columns(codes) if au not in sheet}
    return sheet.drop(columns="FACS").assign(**absent)


def merge_repeats(sheet: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """One row per key. Rows that disagree are refused."""
    sheet = sheet.reset_index(drop=True)
    repeats = sheet[sheet.duplicated(keys, keep=False)]
    if repeats.empty:
        return sheet
    codes = repeats[code_columns(repeats)]
    groups = repeats.groupby(keys, dropna=False).ngroup()
    first = codes.groupby(groups).transform("first")
    disagreements = np.argwhere((codes.notna() & (codes != first)).to_numpy())
    if len(disagreements):
        row, column = disagreements[0]
        values = codes.iloc[:, column]
        one = repeats.loc[values[groups == groups.iloc[row]].first_valid_index()]
        other = repeats.iloc[row]
        where = f"{one['file']}, row {one['row']}, and {other['file']}, row {other['row']}"
        if one["file"] == other["file"]:
            where = f"{one['file']}, rows {one['row']} and {other['row']}"
        about = ", ".join(f"{key} {one[key]}" for key in keys if one[key] != "")
        raise InputError(
            f"{where}, column {values.name}: two rows disagree about {about}, with "
            f"{one[values.name]:g} and {other[values.name]:g}. Keep one of them; or, if two "
            "people coded them, name each in a column coder."
        )
    return sheet.groupby(keys, sort=False, as_index=False, dropna=False).first()
