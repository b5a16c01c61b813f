"""Tables with a row per frame: the times, codes and landmarks that databases and labs share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.data.columns import canonical_names, time_columns
from aurepro.data.files.checking import CheckedTable, read_table
from aurepro.data.files.notation import MISSING, parse_code, parse_flag
from aurepro.data.files.opening import Source, open_source
from aurepro.data.files.sheet_columns import sheet_code_columns, without_side
from aurepro.data.files.times import times_in
from aurepro.data.frames import (
    INTENSITY,
    KEY,
    LAYOUTS,
    OCCURRENCE,
    au_column,
    au_of,
    code_columns,
    kind_of,
    landmark_names,
)
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError

LONG_COLUMN = 20


def read_frame_table(path: Path | str) -> pd.DataFrame:
    """A database given as one table.

    Parameters
    ----------
    path : Path or str
        A CSV, TSV or xlsx file with a row per frame, and `subject`, `sequence` and `frame`.

    Returns
    -------
    DataFrame
        The key, and whichever it has of `time`, `expression`, `neutral`, `image`, the codes,
        `PSPI` and the landmarks.
    """
    source = open_source(path)
    names = canonical_names(source.header)
    if absent := [name for name in KEY if name not in names]:
        raise InputError(f"{path} has no {absent[0]} column. A frame table needs {', '.join(KEY)}.")
    numbers = layout_in(source, names)
    if "PSPI" in names:
        numbers = ["PSPI", *numbers]
    table = read_frames(source, names, ["expression", "image"], numbers)
    columns = table.keys(required=KEY)
    repeated = pd.DataFrame(columns).duplicated().to_numpy()
    table.refuse(repeated, "frame", "An earlier row has the same subject, sequence and frame.")
    columns |= times_in(table)
    if "expression" in names:
        words = table.ids("expression").str.lower()
        columns["expression"] = words.mask(words.isin(MISSING))
    columns |= neutral_in(table)
    if "image" in names:
        images, folder = table.ids("image"), Path(path).resolve().parent
        columns["image"] = images.map(lambda name: str(folder / name)).where(images != "")
    table.numbers.replace([np.inf, -np.inf], np.nan, inplace=True)
    return pd.concat([pd.DataFrame(columns | codes_in(table, trust=True)), table.numbers], axis=1)


def read_frames(
    source: Source, names: Sequence[str], others: Sequence[str], numbers: Sequence[str]
) -> CheckedTable:
    """The key, times, `neutral`, codes, `others` and `numbers`, less blank lines and footnotes."""
    codes = code_columns(names)
    wanted = [*KEY, *time_columns(names), "neutral", *codes, *others]
    table = read_table(source, names, wanted, numbers)
    is_frame = np.zeros(len(table.rows), bool)
    if "frame" in names:
        is_frame = ~np.isnan(table.floats("frame"))
    if not is_frame.all():
        is_frame |= table.filled(*codes) | table.numbers.notna().to_numpy().any(axis=1)
    return table.keep(is_frame, "has a header and no frames")


def layout_in(source: Source, names: Sequence[str]) -> list[str]:
    """The landmark columns of a header. A whole face in a layout that we do not know is refused."""
    found = {name for name in names if name[:2] in ("x_", "y_") and name[2:].isdigit()}
    if not {"x_40", "y_40"} <= found:
        return []
    expected = landmark_names(min(LAYOUTS, key=lambda size: abs(2 * size - len(found))))
    if found != set(expected):
        absent = [name for name in expected if name not in found]
        lack = f", and no {absent[0]}" if absent else ""
        raise InputError(
            f"{source.name} has {len(found)} landmark columns{lack}. "
            "Landmarks run from x_0 and y_0, for 68, 66 or 49 points. To use other points as "
            "plain features, give their columns other names."
        )
    return expected


def neutral_in(table: CheckedTable) -> dict[str, np.ndarray]:
    """The `neutral` column of 0 and 1, if the table has one."""
    if "neutral" not in table.cells:
        return {}
    return {"neutral": table.parsed("neutral", parse_flag).astype(np.int8)}


def codes_in(table: CheckedTable, trust: bool = False) -> dict[str, FloatArray]:
    """The columns of codes. An `AU12` that holds intensities gives its intensity column too.

    Of an AU's sides, the stronger counts. Unless told to `trust` the table, this stops at a number
    above 1 that looks like a typing error.
    """
    cells = {name: table.parsed(name, parse_code) for name in sheet_code_columns(table.cells)}
    bare = {name: cells[name] for name in cells if kind_of(without_side(name)) == OCCURRENCE}
    if not trust:
        _refuse_stray_intensity(table, bare)
    codes: dict[str, FloatArray] = {}
    for name, values in cells.items():
        codes[without_side(name)] = np.fmax(codes.get(without_side(name), np.nan), values)
    graded_aus = set()
    for name, values in bare.items():
        au, graded = without_side(name), (values > 1) | table.matches(name, "^[Aa]$")
        if (intensity := au_column(au, INTENSITY)) in codes:
            table.refuse(graded, name, f"Beside {intensity}, this column takes 0 and 1 only.")
        elif graded.any():
            graded_aus.add(au)
    for au in graded_aus:
        codes[au], codes[au_column(au, INTENSITY)] = np.sign(codes[au]), codes[au]
    return {name: codes[name] for name in code_columns(codes)}


def _refuse_stray_intensity(table: CheckedTable, columns: dict[str, FloatArray]) -> None:
    """A sheet of intensities has many above 1. A few among many ones are more likely mistyped."""
    n_ones = sum(np.sum(values == 1) for values in columns.values())
    n_higher = sum(np.sum(values > 1) for values in columns.values())
    for name, values in columns.items():
        alone = n_higher == 1 and n_ones >= 3 and np.sum(~np.isnan(values)) >= LONG_COLUMN
        if (alone or n_ones >= LONG_COLUMN * n_higher) and not table.matches(
            name, "^[A-Ea-e]$"
        ).any():
            intensity = au_column(au_of(name), INTENSITY)
            advice = (
                "Nearly all other codes are 0 or 1. Correct the cell; or, if these are "
                f"intensities, name the column {intensity} or pass --trust-codes."
            )
            table.refuse(values > 1, name, advice)
