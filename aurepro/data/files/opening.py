"""From a CSV, TSV or xlsx file as people save them, or a DataFrame, to its header and cells."""

import csv
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from aurepro.data.columns import canonical_names, is_known
from aurepro.data.files.notation import as_text
from aurepro.data.files.text import (
    BLOCK_BYTES,
    count_lines,
    encoding_of,
    is_gzip,
    lines_of,
    most_bytes,
    reading,
)
from aurepro.data.files.workbook import NO_RESULT, is_workbook, worksheet_heads, worksheet_rows
from aurepro.data.frames import KEY, MAX_FRAMES
from aurepro.runtime.errors import InputError

DELIMITERS = ",;\t"
HEAD_ROWS = 60
CHUNK_CELLS = 500_000

TableLike: TypeAlias = Path | str | pd.DataFrame
Chunk = tuple[pd.Index, dict[int, pa.Array]]
"""What some rows are called in their source, and their cells by the place of the column."""


class NoHeader(InputError):
    """The file can be read, and is no table of ours."""


@dataclass(frozen=True)
class FileSource:
    """A file whose header has been found."""

    path: Path
    header: tuple[str, ...]
    header_row: int
    delimiter: str = ""
    worksheet: str = ""
    encoding: str = "utf_8"
    preamble: tuple[tuple[str, ...], ...] = ()
    """The rows above the header."""

    @property
    def name(self) -> str:
        return str(self.path)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows under the header that are not empty, numbered as a spreadsheet shows them."""
        number = self.header_row
        with reading(self.path), closing(self._all_rows()) as rows:
            try:
                for number, row in islice(enumerate(rows, 1), self.header_row, None):
                    if number > MAX_FRAMES + HEAD_ROWS:
                        raise too_many_frames(self.path)
                    if any(map(str.strip, row)):
                        yield number, row
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, row {number + 1}: a quotation mark is out of place ({error})."
                ) from None

    def _all_rows(self) -> Generator[list[str], None, None]:
        if self.worksheet:
            yield from worksheet_rows(self.path, self.worksheet, len(self.header))
            return
        with closing(lines_of(self.path, self.encoding)) as lines:
            yield from csv.reader(
                lines, delimiter=self.delimiter, skipinitialspace=True, strict=True
            )

    def chunks(self, columns: list[int], typed: bool) -> Iterator[Chunk]:
        """Some columns, row by row. Rows `typed` by a person may stop before their empty cells."""
        width, names = len(self.header), canonical_names(self.header)
        n_keys = next((index for index, name in enumerate(names) if name not in KEY), width)
        rows = self.rows()
        while batch := list(islice(rows, CHUNK_CELLS // width + 1)):
            for number, row in batch:
                harmless = typed and not n_keys < len(row) <= max(columns)
                if (len(row) < width and not harmless) or "".join(row[width:]).strip():
                    raise self._wrong_width(number, row, typed)
                row.extend([""] * (width - len(row)))
                if self.worksheet and NO_RESULT in row:
                    self._refuse_formula(number, row, columns)
            cells = {c: pa.array([row[c] for _, row in batch], pa.string()) for c in columns}
            yield pd.Index([number for number, _ in batch]), cells

    def _wrong_width(self, number: int, row: list[str], typed: bool) -> InputError:
        cause = "It is cut short or shifted: give it one cell per column."
        split_numbers = len(row) > len(self.header) + 1 and "." not in "".join(row)
        if self.delimiter == "," and split_numbers and not typed:
            cause = (
                "Its numbers seem to have decimal commas, and commas also separate its cells. "
                "Run the detector again with the computer's number format set to English."
            )
        return InputError(
            f"{self.path}, row {number}: the header has {len(self.header)} cells, and this row "
            f"{len(row)}. {cause}"
        )

    def _refuse_formula(self, number: int, row: list[str], columns: list[int]) -> None:
        from openpyxl.utils import get_column_letter

        for place in columns:
            if row[place] == NO_RESULT:
                raise InputError(
                    f"{self.path}, row {number}, column {self.header[place].strip()}: the cell "
                    f"{get_column_letter(place + 1)}{number} holds a formula with no stored value. "
                    "Open the workbook in Excel or LibreOffice, and save it again."
                )

    def fast_chunks(self, columns: list[int], floats: Iterable[int]) -> Iterator[Chunk]:
        """The same from whole rows, with `floats` as numbers; all else raises `ArrowInvalid`."""
        names = [str(index) for index in range(len(self.header))]
        types = dict.fromkeys((names[column] for column in columns), pa.string())
        types |= dict.fromkeys((names[column] for column in floats), pa.float32())
        compression = "gzip" if is_gzip(self.path) else None
        with reading(self.path), pa.input_stream(self.path, compression=compression) as stream:
            reader = arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    block_size=BLOCK_BYTES,
                    column_names=names,
                    encoding=self.encoding.replace("_", "-"),
                    skip_rows_after_names=self.header_row,
                ),
                arrow_csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    include_columns=list(types), column_types=types, null_values=["", "NA"]
                ),
            )
            first = self.header_row + 1
            for batch in reader:
                yield pd.RangeIndex(first, first + len(batch)), dict(zip(columns, batch.columns))
                first += len(batch)


class FrameSource:
    """A DataFrame, which errors call `name`. Its rows go by its index."""

    def __init__(self, table: pd.DataFrame, name: str) -> None:
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                f"{name} must be a DataFrame, as read_measurements and read_codes return."
            )
        self.table, self.name, self.header = table, name, tuple(map(str, table.columns))

    def rows(self) -> Iterator[tuple[Any, list[str]]]:
        """The rows as text."""
        for label, *row in self.table.itertuples(name=None):
            yield label, ["" if cell is None else str(cell) for cell in row]

    def chunk(self, columns: list[int]) -> Chunk:
        """Some columns. Ids become text; other numbers, and dates, do not."""
        names, cells = canonical_names(self.header), {}
        for place in columns:
            values = self.table.iloc[:, place]
            if names[place] in KEY[:2]:
                column = pa.array(as_text(values), pa.large_string())
            elif values.dtype.kind in "biufmM":
                column = pa.array(values)
            else:
                column = pa.array(as_text(values).str.strip(), pa.string())
            cells[place] = (
                column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
            )
        return self.table.index, cells

    def numeric_columns(self, places: dict[str, int]) -> pd.DataFrame:
        """Those of some columns that hold numbers, as float32. Any that are so are not copied."""
        kinds = [dtype.kind for dtype in self.table.dtypes]
        places = {name: place for name, place in places.items() if kinds[place] in "iuf"}
        numbers = self.table.iloc[:, list(places.values())].set_axis(list(places), axis=1)
        return numbers.reset_index(drop=True).astype(np.float32)


Source = FileSource | FrameSource


def open_source(table: TableLike, name: str = "The table", known: str = "") -> Source:
    """A file or a DataFrame, ready to be read. Errors call a DataFrame `name`.

    A file's header is the row near the top with most names of keys, codes and landmarks. `known`
    is a regular expression for more such names, in lower case with underscores between words.
    """
    source = find_header(table, name, known)
    refuse_too_long([source])
    return source


def find_header(table: TableLike, name: str, known: str) -> Source:
    """`open_source` for a caller that holds many files against the limit together."""
    if not isinstance(table, str | PathLike):
        return FrameSource(table, name)
    path = Path(table)
    with reading(path):
        return _open_worksheet(path, known) if is_workbook(path) else _open_text(path, known)


def open_headless(path: Path, delimiter: str = "\t") -> FileSource:
    """A text file with no header. Its columns are called 1, 2 and so on."""
    with reading(path):
        encoding, lines = _head(path)
        width = max(map(len, csv.reader(lines, delimiter=delimiter)))
    header = tuple(str(number) for number in range(1, width + 1))
    source = FileSource(path, header, 0, delimiter, encoding=encoding)
    refuse_too_long([source])
    return source


def refuse_too_long(sources: Sequence[Source]) -> None:
    """Count the lines of files that are large enough to pass the limit, before parsing any."""
    texts = [each for each in sources if isinstance(each, FileSource) and each.delimiter]
    if sum(most_bytes(each.path) / max(len(each.header), 1) for each in texts) <= MAX_FRAMES:
        return
    n_rows = 0
    for source in texts:
        n_rows -= source.header_row
        for n_lines in count_lines(source.path):
            n_rows += n_lines
            if n_rows > MAX_FRAMES:
                raise too_many_frames(*(each.path for each in texts))


def too_many_frames(first: object, *others: object) -> InputError:
    name = f"{first} and the other files" if others else first
    return InputError(
        f"{name}: more than {MAX_FRAMES:,} frames, the most that a table may hold. "
        "Split the study into parts."
    )


def _head(path: Path) -> tuple[str, list[str]]:
    """A text file's encoding, and its first lines."""
    encoding = encoding_of(path)
    with closing(lines_of(path, encoding)) as all_lines:
        lines = list(islice(all_lines, HEAD_ROWS))
    if not lines:
        raise InputError(f"{path} is empty.")
    if any("\0" in line for line in lines):
        raise InputError(f"{path} is not a table of text. Save it as CSV UTF-8, or as xlsx.")
    return encoding, lines


def _open_text(path: Path, known: str) -> FileSource:
    encoding, lines = _head(path)
    found = {}
    for delimiter in DELIMITERS:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        found[delimiter] = _likeliest_header(rows, known)
        if found[delimiter].score > 2:
            break
    delimiter = max(found, key=lambda each: found[each].score)
    score, header, above = found[delimiter]
    if not score:
        raise _no_header(path)
    return FileSource(path, header, len(above) + 1, delimiter, encoding=encoding, preamble=above)


def _open_worksheet(path: Path, known: str) -> FileSource:
    heads = worksheet_heads(path, HEAD_ROWS)
    found = {title: _likeliest_header(rows, known) for title, rows in heads.items()}
    tables = [title for title, each in found.items() if each.score > 1]
    tables = [title for title in tables if "frame" in canonical_names(found[title].cells)] or tables
    if not tables:
        raise _no_header(path)
    if len(tables) > 1:
        raise InputError(
            f"{path} has a table on each of the worksheets {', '.join(map(repr, tables))}. "
            "Put all rows on one worksheet, with a sequence column."
        )
    _, header, above = found[tables[0]]
    return FileSource(path, header, len(above) + 1, worksheet=tables[0], preamble=above)


def _no_header(path: Path) -> NoHeader:
    return NoHeader(
        f"{path}: none of the first {HEAD_ROWS} rows is a header. A header names the columns, "
        "such as sequence, frame and AU12, with commas, semicolons or tabs between them."
    )


class _Header(NamedTuple):
    score: int
    cells: tuple[str, ...]
    above: tuple[tuple[str, ...], ...]


def _likeliest_header(rows: Iterable[list[str]], known: str) -> _Header:
    """The first of the rows with most known names."""
    best = _Header(0, (), ())
    seen: list[tuple[str, ...]] = []
    for row in map(tuple, rows):
        score, certain, cells = _as_header(row, known)
        if score > best.score:
            best = _Header(score, cells, tuple(seen))
        if certain:
            break
        seen.append(row)
    return best


@lru_cache(maxsize=2 * HEAD_ROWS)  # thousands of files then share one copy of their header
def _as_header(row: tuple[str, ...], known: str) -> tuple[int, bool, tuple[str, ...]]:
    """A row's count of known names, whether it is surely the header, and the row."""
    words = [cell for cell in row if cell.strip() and not cell.lstrip("-")[:1].isdigit()]
    names = [cell for cell in words if is_known(cell, known)]
    has_frame = "frame" in canonical_names(tuple(names))
    certain = len(names) > 20 or (has_frame and (len(names) > 1 or len(row) > 8))
    return len(names) + has_frame, certain, row
