"""Coding sheets, with a column per AU or one column of FACS strings, and tables of subjects."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.columns import canonical_names, detector_of, plain
from aurepro.data.files.cells import MISSING, NUMBER, Cells, read_cells, to_number
from aurepro.data.files.sources import open_source
from aurepro.data.frames import KEY, code_columns, detector_columns
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.errors import InputError

LETTERS = {"A": 1, "B": 2, "C": 3, "D": 4, "E": 5}
NOT_CODED = 9
# A letter before the number is a side (left, right, top, bottom, unilateral, asymmetric).
FACS_TERM = re.compile(r"(?:AU|AD|M)?[LRTBUA]?(?:AU)?0*(\d{1,2})([A-E]?)")
AU_LIKE = re.compile(r"(^|_)[lr]?au_?[lr]?\d|^[lr]_?\d\d?$")


def read_codes(path: Path | str) -> pd.DataFrame:
    """A coding sheet: the key columns that it has, then `AU12` and `AU12_intensity` columns.

    NaN means not coded. Rows about the same frame are merged, and refused if they disagree.
    """
    source = open_source(Path(path))
    names = canonical_names(source.header)
    columns = code_columns(names)
    if problem := _problem(source.header, names, columns):
        raise InputError(f"{path} {problem}")
    columns = columns or ["FACS"]
    cells = read_cells(source, names, [*KEY, *columns], typed=True)
    cells = cells.keep(_data_rows(cells, columns))
    if not len(cells.rows):
        raise InputError(f"{path} has a header and no codes.")
    keys = {name: cells.ids(name, name == "sequence") for name in KEY[:2] if name in names}
    if "frame" in names:
        keys["frame"] = cells.frame_numbers()
    codes = _facs_strings(cells) if columns == ["FACS"] else parse_codes(cells, columns)
    for name in [name for name in codes if name.endswith("_intensity")]:
        codes.setdefault(name.removesuffix("_intensity"), np.sign(codes[name]))
    sheet = pd.DataFrame(keys | {name: codes[name] for name in code_columns(codes)})
    return merge_repeats(sheet, str(path), cells.rows)


def read_subjects(path: Path | str) -> pd.DataFrame:
    """A table of `sequence` and `subject`. Any file with both will do, such as a coding sheet."""
    source = open_source(Path(path))
    names = canonical_names(source.header)
    if absent := [name for name in KEY[:2] if name not in names]:
        raise InputError(
            f"{path} has no {absent[0]} column. It needs the two, sequence and subject."
        )
    cells = read_cells(source, names, ["sequence", "subject"], typed=True)
    cells = cells.keep(cells.matches("sequence", ".") & cells.matches("subject", "."))
    if not len(cells.rows):
        raise InputError(f"{path} has no row with both a sequence and a subject.")
    table = pd.DataFrame({name: cells.ids(name) for name in ("sequence", "subject")})
    table = table.drop_duplicates()
    for row in table.index[table["sequence"].duplicated()]:
        advice = f"An earlier row gives {table['sequence'][row]} another subject."
        raise cells.refusal(row, "subject", advice)
    return table.reset_index(drop=True)


def parse_codes(cells: Cells, names: Iterable[str]) -> dict[str, FloatArray]:
    """Columns of codes. An `AU12` that holds intensities gives `AU12` and `AU12_intensity`."""
    codes = {name: cells.parsed(name, _code) for name in names}
    for name, values in list(codes.items()):
        graded = (values > 1) | cells.matches(name, "^[Aa]$")
        if not name.endswith("_intensity") and graded.any():
            if f"{name}_intensity" in codes:
                advice = f"Beside {name}_intensity, this column takes 0 and 1 only."
                raise cells.refusal(graded.argmax(), name, advice)
            codes[name], codes[f"{name}_intensity"] = np.sign(values), values
    return {name: codes[name] for name in code_columns(codes)}


def merge_repeats(sheet: pd.DataFrame, name: str, rows: IntArray | None = None) -> pd.DataFrame:
    """One row per key. Errors give the sheet's `name`, and the numbers of its `rows` if known."""
    keys = [key for key in KEY if key in sheet]
    sheet = sheet.reset_index(drop=True)
    repeats = sheet[sheet.duplicated(keys, keep=False)]
    if repeats.empty:
        return sheet
    codes = repeats.drop(columns=keys)
    groups = repeats.groupby(keys, observed=True).ngroup()
    first = codes.groupby(groups).transform("first")
    for row, column in np.argwhere((codes.notna() & (codes != first)).to_numpy()):
        values = codes.iloc[:, column]
        other = values[groups == groups.iloc[row]].first_valid_index()
        frame = ", ".join(f"{key} {repeats[key].iloc[row]}" for key in keys)
        where = "" if rows is None else f", rows {rows[other]} and {rows[values.index[row]]}"
        raise InputError(
            f"{name}{where}, column {values.name}: two rows disagree about {frame}, "
            f"with {values[other]:g} and {values.iloc[row]:g}. Keep one of them."
        )
    return sheet.groupby(keys, sort=False, as_index=False, observed=True).first()


def _problem(header: tuple[str, ...], names: tuple[str, ...], codes: list[str]) -> str:
    """Why a header is not a coding sheet's, if it is not."""
    words = {word for name in header for word in plain(name).split("_")}
    spans = words & {"onset", "start", "begin"} and words & {"offset", "end", "stop", "duration"}
    if spans and not ("frame" in names and codes):
        return "holds onset and offset times. Write a row for each coded frame instead."
    if detector_of(header) == "py-feat":
        return "is py-feat's output, whose AU columns are probabilities and not codes."
    if any({f"{au}_p", f"{au}_coded"} <= set(names) for au in codes):
        return "holds labels that aurepro predicted. Give the sheet that people coded."
    if not {"frame", "sequence"} & set(names):
        return "has no frame column. Codes are joined to measurements by frame number."
    for written, name in zip(header, names):
        accounted = name.partition("_")[0] in codes or name in codes or detector_columns([name])
        if AU_LIKE.search(plain(name)) and not accounted:
            return f"has a column {written.strip()}. Name it like AU12 or AU12_intensity."
    if codes and "FACS" in names:
        return "has both a column per AU and a column of FACS strings. Keep one of the two."
    if not codes and "FACS" not in names:
        return "has no codes: no column per AU (AU1, AU2, ...), and none of FACS strings (AUs)."
    return ""


def _data_rows(cells: Cells, columns: list[str]) -> BoolArray:
    """All but headings and footnotes, which have no frame and no code, and repeated headers."""
    coded = np.any([cells.matches(name, ".") for name in columns], axis=0)
    key = "frame" if "frame" in cells.text else "sequence"
    heading = re.escape(cells.source.header[cells.names.index(key)].strip())
    keyed = cells.matches(key, NUMBER if key == "frame" else ".")
    return (coded | keyed) & ~cells.matches(key, f"^{heading}$")


def _code(cell: str) -> float:
    code = LETTERS.get(cell.upper()) or to_number(cell)
    if cell.casefold() in MISSING or code == NOT_CODED:
        return np.nan
    if code in range(6):
        return code
    if code == -1:
        raise ValueError("Write 0 for absent, or leave the cell empty for not coded.")
    if code % 1 > 0:
        raise ValueError(
            "A code is a whole number. Name a detector's column like AU12_probability, or "
            "AU12_score for an intensity."
        )
    raise ValueError(
        "Write 0 or 1, or an intensity as 0 to 5 or A to E; leave the cell empty for not coded."
    )


def _facs_string(cell: str) -> dict[int, float] | None:
    """Each AU present, with its intensity or NaN; None for a frame that was not coded."""
    if cell.casefold() in MISSING:
        return None
    if re.fullmatch(r"\d+\.0", cell):  # a column of single AUs, saved as numbers
        cell = cell[:-2]
    present: dict[int, float] = {}
    for term in re.split(r"[+,;&\s]+", re.sub(r"AU[\s_]+", "AU", cell.upper()).strip("+,; ")):
        if not (match := FACS_TERM.fullmatch("0" if term == "NEUTRAL" else term)):
            raise ValueError(
                "Write AUs like 1+2+5B+L12C, 0 for a neutral face, or nothing for not coded."
            )
        au, intensity = int(match[1]), LETTERS.get(match[2], np.nan)
        present[au] = np.fmax(present.get(au, np.nan), intensity)  # the stronger of two sides
    return {au: intensity for au, intensity in present.items() if au}


def _facs_strings(cells: Cells) -> dict[str, FloatArray]:
    faces, which = cells.distinct("FACS", _facs_string)
    codes = {}
    for au in {au for face in faces if face for au in face}:
        levels = np.array([np.nan if face is None else face.get(au, 0) for face in faces])
        codes[f"AU{au}"] = np.array([np.nan if face is None else au in face for face in faces])
        if (levels > 0).any():
            codes[f"AU{au}_intensity"] = levels
    if not codes:
        raise InputError(f"{cells.source.path}: no row names an AU.")
    return {name: values.astype(float)[which] for name, values in codes.items()}
