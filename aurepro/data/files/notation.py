"""How people and programs write an id, a number, a flag or a code in a cell.

A `parse_` function refuses a cell by raising ValueError with advice.
"""

import re
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = (
    *("", "na", "n/a", "#n/a", "<na>", "null", "."),
    *("nan", "-nan", "nan(ind)", "-nan(ind)", "-1.#ind", "1.#qnan"),  # as C++ programs write it
)
NUMBER = r"(?i)^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$"
ANSWERS = {"true": 1, "yes": 1, "false": 0, "no": 0}
LETTERS = {"A": 1, "B": 2, "C": 3, "D": 4, "E": 5}
NOT_CODED = 9


def parse_id(cell: str) -> str:
    """A name, as written: `007` and `NA` stay what they are."""
    if "\ufffd" in cell:
        raise ValueError("A letter is garbled. Mend it, and save the file as CSV UTF-8 or xlsx.")
    return normalize("NFC", cell)


def parse_flag(cell: str) -> bool:
    """1 or 0, where an empty cell is 0."""
    flag = to_number(cell)
    if flag not in (0, 1) and cell.casefold() not in MISSING:
        raise ValueError("Write 1 or 0.")
    return flag == 1


def parse_code(cell: str) -> float:
    """An occurrence or an intensity; NaN for not coded."""
    code = LETTERS.get(cell.upper()) or to_number(cell)
    if cell.casefold() in MISSING or code == NOT_CODED:
        return np.nan
    if code in range(6):
        return float(code)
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


def parse_clock(cell: str) -> float:
    """Seconds, from `62.5`, `1:02.5` or `00:01:02,500`."""
    match = re.fullmatch(r"(?:(?:(\d+):)?(\d+):(?=[0-5]?\d(?!\d)))?(\d*[.,]?\d+)", cell.strip())
    if not match:
        raise ValueError("Write a time in seconds, such as 62.5, or like 00:01:02.500.")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def as_text(values: pd.Series) -> pd.Series:
    """A column of a DataFrame as text, and "" where it has no value."""
    if values.dtype.kind == "f":  # one missing id makes pandas turn 7 into 7.0
        values = values.convert_dtypes()
    return values.astype(str).where(values.notna(), "")


def to_number(cell: str) -> float:
    """One cell as a number, with yes and no as 1 and 0; NaN for any other text."""
    cell = cell.casefold().replace("−", "-")
    return float(cell.replace(",", ".")) if re.match(NUMBER, cell) else ANSWERS.get(cell, np.nan)


def to_numbers(cells: pa.Array) -> pa.Array:
    """Text with decimal points or decimal commas as float64, and null where it is missing."""
    cells = tidy(cells)
    if pc.any(pc.match_substring(cells, ",")).as_py():
        if pc.any(pc.match_substring(cells, ".")).as_py():
            raise pa.ArrowInvalid("decimal points beside commas")
        cells = pc.replace_substring(cells, ",", ".")
    return cells.cast(pa.float64())


def tidy(cells: pa.Array) -> pa.Array:
    """Text without spaces around it, with plain minus signs, and null where it is missing."""
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "−", "-")
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)), None, cells)
