"""FACS strings, such as `1+2+5B+L12C`: all the AUs of a face in one cell."""

import re

import numpy as np

from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.notation import LETTERS, MISSING
from aurepro.data.frames import INTENSITY, au_column
from aurepro.runtime.arrays import FloatArray

# A letter before the number is a side (left, right, top, bottom, unilateral, asymmetric).
FACS_TERM = re.compile(r"(?:AU|AD|M)?[LRTBUA]?(?:AU)?0*(\d{1,2})[LR]?([A-E]?)[LR]?")
NEUTRAL = ("NEUTRAL", "NONE")


def parse_facs_string(cell: str) -> dict[int, float] | None:
    """Each AU present, with its intensity or NaN; None for a frame that was not coded."""
    if cell.casefold() in MISSING:
        return None
    if re.fullmatch(r"\d+\.0", cell):  # a column of single AUs, saved as numbers
        cell = cell[:-2]
    cell = re.sub(r"(A[UD])[\s_]+", r"\1", " ".join(cell.upper().split()))
    cell = re.sub(r"(\d) ([A-E])\b", r"\1\2", cell).strip("+,; ")
    present: dict[int, float] = {}
    for term in re.split(r"[+,;&\s]+", cell):
        if not (match := FACS_TERM.fullmatch("0" if term in NEUTRAL else term)):
            raise ValueError(
                "Write AUs like 1+2+5B+L12C, 0 for a neutral face, or nothing for not coded."
            )
        au, intensity = int(match[1]), LETTERS.get(match[2], np.nan)
        present[au] = np.fmax(present.get(au, np.nan), intensity)  # the stronger of two sides
    _refuse_numbered_intensity(cell)
    return {au: intensity for au, intensity in present.items() if au}


def _refuse_numbered_intensity(cell: str) -> None:
    """`1 2 5` is three AUs. In `AU6 2`, `12 4` and `1 2 + 4 5`, a digit may be an intensity."""
    for match in re.finditer(r"(?<!\d)(\d+)(?= ([0-5])\b)", cell):
        if re.search("AU|[+,;&]", cell) or int(match[1]) >= int(match[2]):
            raise ValueError(
                f"The {match[2]} after {match[1]} could be an AU or an intensity. Write "
                "intensities as letters and join AUs with +, as in 6B+12D."
            )


def facs_codes_in(table: CheckedTable) -> dict[str, FloatArray]:
    """Codes for each AU that the `FACS` column names, and as `FACS` those of any other AU."""
    faces, which = table.distinct("FACS", parse_facs_string)
    codes = {"FACS": np.array([np.nan if face is None else 0 for face in faces])}
    for au in {au for face in faces if face for au in face}:
        levels = np.array([np.nan if face is None else face.get(au, 0) for face in faces])
        codes[f"AU{au}"] = np.array([np.nan if face is None else au in face for face in faces])
        if (levels > 0).any():
            codes[au_column(f"AU{au}", INTENSITY)] = levels
    return {name: values.astype(float)[which] for name, values in codes.items()}
