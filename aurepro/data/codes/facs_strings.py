"""FACS strings, such as `1+2+5B+L12C`: all the AUs of a face in one cell."""

import re

import numpy as np

from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.notation import LETTERS, MISSING
from aurepro.data.frames import INTENSITY, au_column
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError

# A letter before the number is a side (left, right, top, bottom, unilateral, asymmetric).
FACS_TERM = re.compile(r"(?:AU|AD|M)?[LRTBUA]?(?:AU)?0*(\d{1,2})([A-E]?)")


def parse_facs_string(cell: str) -> dict[int, float] | None:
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


def facs_codes_in(table: CheckedTable) -> dict[str, FloatArray]:
    """Columns of codes for each AU that the `FACS` column names anywhere."""
    faces, which = table.distinct("FACS", parse_facs_string)
    codes = {}
    for au in {au for face in faces if face for au in face}:
        levels = np.array([np.nan if face is None else face.get(au, 0) for face in faces])
        codes[f"AU{au}"] = np.array([np.nan if face is None else au in face for face in faces])
        if (levels > 0).any():
            codes[au_column(f"AU{au}", INTENSITY)] = levels
    if not codes:
        raise InputError(f"{table.source.name}: no row names an AU.")
    return {name: values.astype(float)[which] for name, values in codes.items()}
