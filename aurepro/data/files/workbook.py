"""From an xlsx workbook to rows of text, within limits."""

import zipfile
from collections.abc import Generator
from contextlib import closing
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from aurepro.runtime.errors import InputError

MAX_UNPACKED = 500_000_000
MAX_ROWS = 1_048_576  # as in Excel
NO_RESULT = "\0formula"
"""Stands for a formula whose result was never stored, as when a script wrote the workbook."""


def is_workbook(path: Path) -> bool:
    """By the content, since some programs write CSV text under the name .xlsx."""
    with path.open("rb") as file:
        return file.read(4) == b"PK\3\4"


def worksheet_heads(path: Path, n_rows: int) -> dict[str, list[list[str]]]:
    """The first rows of each worksheet, by its title."""
    with closing(_open(path, formulas=False)) as workbook:
        return {
            sheet.title: [[_text(cell) for cell in row] for row in islice(_cells(sheet), n_rows)]
            for sheet in workbook.worksheets
        }


def worksheet_rows(path: Path, title: str, width: int) -> Generator[list[str], None, None]:
    """Every row of a worksheet, with the stored result of each formula."""
    # Results take a second pass over the file, which starts only if it has a formula.
    with closing(_numbered_rows(path, title, width, formulas=False)) as results:
        for number, row in _numbered_rows(path, title, width, formulas=True):
            texts = [_text(cell) for cell in row]
            if formulas := [place for place, cell in enumerate(row) if cell.data_type == "f"]:
                stored = next(cells for other, cells in results if other == number)
                for place in formulas:
                    # A formula that gave empty text has no value either, and the type "str".
                    absent = stored[place].value is None and stored[place].data_type != "str"
                    texts[place] = NO_RESULT if absent else _text(stored[place])
            yield texts


def _numbered_rows(
    path: Path, title: str, width: int, formulas: bool
) -> Generator[tuple[int, Any], None, None]:
    with closing(_open(path, formulas)) as workbook:
        for number, row in enumerate(_cells(workbook[title], width), 1):
            if number > MAX_ROWS:
                raise InputError(
                    f"{path} has a row past number {MAX_ROWS:,}, the most that a worksheet may "
                    "hold. Save the table as CSV."
                )
            yield number, row


def _open(path: Path, formulas: bool) -> Any:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
    if size > MAX_UNPACKED:
        raise InputError(
            f"{path} unpacks to more than {MAX_UNPACKED // 10**6} MB, the most that a workbook "
            "may hold. Save the table as CSV."
        )
    try:
        # Given a name, openpyxl would judge the file by its ending.
        return load_workbook(BytesIO(path.read_bytes()), read_only=True, data_only=not formulas)
    except (KeyError, ValueError, TypeError):
        raise InputError(f"{path} is not an xlsx workbook. Save it as xlsx or as CSV.") from None


def _cells(sheet: Any, width: int | None = None) -> Any:
    sheet.reset_dimensions()  # some programs record a wrong size
    return sheet.iter_rows(max_col=width)


def _text(cell: Any) -> str:
    return "" if cell.value is None else str(cell.value)
