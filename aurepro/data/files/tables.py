"""Frame tables from files: the keys, landmarks and codes that databases and measurements share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from aurepro.data.codes import parse_codes
from aurepro.data.columns import canonical_names, time_columns
from aurepro.data.files.cells import MISSING, NUMBER, Cells, read_cells, to_number
from aurepro.data.files.sources import open_source
from aurepro.data.frames import KEY, LAYOUTS, TIME, code_columns, landmark_names
from aurepro.runtime.arrays import BoolArray
from aurepro.runtime.errors import InputError


def read_frame_table(path: Path | str) -> pd.DataFrame:
    """A database given as one table, with a row per frame."""
    path = Path(path)
    source = open_source(path)
    names = canonical_names(source.header)
    if absent := [name for name in KEY if name not in names]:
        raise InputError(f"{path} has no {absent[0]} column. A frame table needs {', '.join(KEY)}.")
    codes = code_columns(names)
    numbers = ["PSPI"] * ("PSPI" in names) + layout_in(path, names)
    text = [*KEY, "expression", "neutral", "image", *codes, *time_columns(names)]
    cells = without_empty_rows(read_cells(source, names, text, numbers))
    columns = {name: cells.ids(name) for name in KEY[:2]} | {"frame": cells.frame_numbers()}
    for row in np.flatnonzero(pd.DataFrame(columns).duplicated()):
        raise cells.refusal(
            row, "frame", "An earlier row has the same subject, sequence and frame."
        )
    columns |= times(cells)
    if "expression" in names:
        words = cells.ids("expression", required=False).str.lower()
        columns["expression"] = words.mask(words.isin(MISSING))
    if "neutral" in names:
        columns["neutral"] = flags(cells, "neutral").astype(np.int8)
    if "image" in names:
        images, folder = cells.ids("image", required=False), path.resolve().parent
        columns["image"] = images.map(lambda name: str(folder / name)).where(images != "")
    cells.numbers[np.isinf(cells.numbers)] = np.nan
    return with_numbers(columns | parse_codes(cells, codes), cells, numbers)


def layout_in(path: Path | str, names: Sequence[str]) -> list[str]:
    """The landmark columns of a header. A whole face in a layout that we do not know is refused."""
    found = {name for name in names if name[:2] in ("x_", "y_") and name[2:].isdigit()}
    if not {"x_40", "y_40"} <= found:
        return []
    expected = landmark_names(min(LAYOUTS, key=lambda size: abs(2 * size - len(found))))
    if found != set(expected):
        absent = [name for name in expected if name not in found]
        raise InputError(
            f"{path} has {len(found)} landmark columns{f', and no {absent[0]}' if absent else ''}. "
            "Landmarks run from x_0 and y_0, for 68, 66 or 49 points. To use other points as "
            "plain features, give their columns other names."
        )
    return expected


def without_empty_rows(cells: Cells) -> Cells:
    """Drop rows with no frame number and nothing measured or coded: blank lines and footnotes."""
    filled = cells.matches("frame", NUMBER) if "frame" in cells.text else False
    if not np.all(filled):
        coded = [cells.matches(name, ".") for name in code_columns(cells.text)]
        cells = cells.keep(filled | np.any([~np.isnan(cells.numbers).all(axis=0), *coded], axis=0))
    if not len(cells.rows):
        raise InputError(f"{cells.source.path} has a header and no frames.")
    return cells


def times(cells: Cells) -> dict:
    """The `time` column, if the table has one in plain seconds."""
    for name in time_columns(list(cells.text)):
        numbers = pc.if_else(cells.matches(name, NUMBER), cells.text[name], None)
        seconds = np.array(pc.replace_substring(numbers, ",", ".").cast("float64"))
        if not np.isnan(seconds).all():
            return {TIME: seconds}
    return {}


def flags(cells: Cells, name: str) -> BoolArray:
    """A column of 0 and 1, where an empty cell is 0."""

    def parse(cell: str) -> float:
        if (flag := to_number(cell)) not in (0, 1) and cell.casefold() not in MISSING:
            raise ValueError("Write 1 or 0.")
        return flag

    return cells.parsed(name, parse) == 1


def with_numbers(columns: dict, cells: Cells, names: Sequence[str]) -> pd.DataFrame:
    """A table of `columns` and then the cells' numbers, which stay one block and are not copied."""
    numbers = pd.DataFrame(cells.numbers.T, columns=names, copy=False)
    return pd.concat([pd.DataFrame(columns), numbers], axis=1)
