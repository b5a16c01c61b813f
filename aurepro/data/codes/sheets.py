"""Coding sheets: a row per coded frame, with a column per AU or one column of FACS strings."""

import re

import numpy as np
import pandas as pd

from aurepro.data.codes.facs_strings import facs_codes_in
from aurepro.data.columns import canonical_names, plain
from aurepro.data.detectors.reading import recognise
from aurepro.data.files.checking import read_table
from aurepro.data.files.frame_table import codes_in
from aurepro.data.files.opening import Source
from aurepro.data.frames import KEY, OCCURRENCE, PROBABILITY, code_columns, detector_columns
from aurepro.runtime.errors import InputError

NO_FRAME = "has no frame column. Codes are joined to measurements by frame number."
AU_LIKE = re.compile(r"(^|_)[lr]?au_?[lr]?\d|^[lr]_?\d\d?$")


def read_sheet(source: Source) -> pd.DataFrame:
    """The keys and codes of each row, indexed by what the source calls that row."""
    names = canonical_names(source.header)
    if not {"frame", "sequence"} & set(names):
        raise InputError(f"{source.name} {NO_FRAME}")
    columns = code_columns(names) or ["FACS"]
    if columns[0] not in names:
        raise InputError(
            f"{source.name} has no codes: no column per AU (AU1, AU2, ...), and none of FACS "
            "strings (AUs)."
        )
    table = read_table(source, names, [*KEY, *columns], typed=True)
    # Headings and footnotes have no frame and no code. A header may be repeated, too.
    key = "frame" if "frame" in names else "sequence"
    keyed = ~np.isnan(table.floats(key)) if key == "frame" else table.filled(key)
    repeated = table.matches(key, f"^{re.escape(source.header[names.index(key)].strip())}$")
    table = table.keep((table.filled(*columns) | keyed) & ~repeated, "has a header and no codes")
    keys = table.keys()
    codes = facs_codes_in(table) if columns == ["FACS"] else codes_in(table)
    return pd.DataFrame(keys | {name: codes[name] for name in code_columns(codes)}).set_axis(
        table.rows
    )


def header_problem(header: tuple[str, ...]) -> str:
    """Why a table with this header would be misread as a coding sheet, if it would."""
    names = canonical_names(header)
    codes = code_columns(names)
    words = {word for name in header for word in plain(name).split("_")}
    spans = words & {"onset", "start", "begin"} and words & {"offset", "end", "stop", "duration"}
    if spans and not ("frame" in names and codes):
        return "holds onset and offset times. Write a row for each coded frame instead."
    adapter, _ = recognise(header)
    if adapter.guesses.get(OCCURRENCE) == PROBABILITY:
        return f"is {adapter.name}'s output, whose AU columns are probabilities and not codes."
    if any({f"{au}_p", f"{au}_coded"} <= set(names) for au in codes):
        return "holds labels that aurepro predicted. Give the sheet that people coded."
    if not {"frame", "sequence"} & set(names):
        return NO_FRAME
    for written, name in zip(header, names):
        accounted = name.partition("_")[0] in codes or name in codes or detector_columns([name])
        if AU_LIKE.search(plain(name)) and not accounted:
            return f"has a column {written.strip()}. Name it like AU12 or AU12_intensity."
    if codes and "FACS" in names:
        return "has both a column per AU and a column of FACS strings. Keep one of the two."
    return ""


def merge_repeats(sheet: pd.DataFrame, name: str, rows: pd.Index | None = None) -> pd.DataFrame:
    """One row per key. Errors give the sheet's `name`, and the numbers of its `rows` if known."""
    keys = [key for key in KEY if key in sheet]
    sheet = sheet.reset_index(drop=True)
    repeats = sheet[sheet.duplicated(keys, keep=False)]
    if repeats.empty:
        return sheet
    codes = repeats.drop(columns=keys)
    groups = repeats.groupby(keys, observed=True).ngroup()
    first = codes.groupby(groups).transform("first")
    disagreements = np.argwhere((codes.notna() & (codes != first)).to_numpy())
    if len(disagreements):
        row, column = disagreements[0]
        values = codes.iloc[:, column]
        other = values[groups == groups.iloc[row]].first_valid_index()
        frame = ", ".join(f"{key} {repeats[key].iloc[row]}" for key in keys)
        where = "" if rows is None else f", rows {rows[other]} and {rows[values.index[row]]}"
        raise InputError(
            f"{name}{where}, column {values.name}: two rows disagree about {frame}, "
            f"with {values[other]:g} and {values.iloc[row]:g}. Keep one of them."
        )
    return sheet.groupby(keys, sort=False, as_index=False, observed=True).first()
