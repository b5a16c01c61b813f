"""From a CSV, TSV or xlsx file as people save them, or a DataFrame, to its header and cells."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from aurepro.data.columns import canonical_names, is_known
from aurepro.data.files.notation import as_text
from aurepro.data.frames import KEY, MAX_FRAMES
from aurepro.runtime.errors import InputError

DELIMITERS = ",;\t"
HEAD_ROWS = 60
CHUNK_CELLS = 500_000
BLOCK_BYTES = 2**21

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

    @property
    def name(self) -> str:
        return str(self.path)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows under the header that are not empty, numbered as a spreadsheet shows them."""
        number = self.header_row
        with _reading(self.path), closing(self._all_rows()) as rows:
            try:
                for number, row in islice(enumerate(rows, 1), self.header_row, None):
                    if any(map(str.strip, row)):
                        yield number, row
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, row {number + 1}: a quotation mark is out of place ({error})."
                ) from None

    def _all_rows(self) -> Generator[list[str], None, None]:
        if self.worksheet:
            with closing(_open_workbook(self.path)) as workbook:
                yield from _worksheet_rows(workbook[self.worksheet], len(self.header))
            return
        with _open_text(self.path) as file:
            yield from csv.reader(
                file, delimiter=self.delimiter, skipinitialspace=True, strict=True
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
                    raise InputError(
                        f"{self.path}, row {number}: the header has {width} cells, and this row "
                        f"{len(row)}. It is cut short or shifted: give it one cell per column."
                    )
                row.extend([""] * (width - len(row)))
            cells = {c: pa.array([row[c] for _, row in batch], pa.string()) for c in columns}
            yield pd.Index([number for number, _ in batch]), cells

    def fast_chunks(self, columns: list[int], floats: Iterable[int]) -> Iterator[Chunk]:
        """The same from whole rows, with `floats` as numbers; all else raises `ArrowInvalid`."""
        names = [str(index) for index in range(len(self.header))]
        types = dict.fromkeys((names[column] for column in columns), pa.string())
        types |= dict.fromkeys((names[column] for column in floats), pa.float32())
        compression = "gzip" if _is_gzip(self.path) else None
        with _reading(self.path), pa.input_stream(self.path, compression=compression) as stream:
            reader = arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    block_size=BLOCK_BYTES,
                    column_names=names,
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


def open_source(table: TableLike, name: str = "The table") -> Source:
    """A file or a DataFrame, ready to be read. Errors call a DataFrame `name`."""
    if isinstance(table, str | PathLike):
        return _open_file(Path(table))
    return FrameSource(table, name)


def _open_file(path: Path) -> FileSource:
    """Find a file's header: the row near the top that holds most names that we know."""
    with _reading(path):
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _open_worksheet(path)
        with _open_text(path) as file:
            lines = [line for _ in range(HEAD_ROWS) if (line := file.readline(2**20))]
        if not lines:
            raise InputError(f"{path} is empty.")
        if "\0" in "".join(lines):
            raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as xlsx.")
        found = []
        for delimiter in DELIMITERS:
            rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            score, number, header = _likeliest_header(rows)
            found.append((score, FileSource(path, header, number, delimiter=delimiter)))
            if score > 2:
                break
        score, source = max(found, key=lambda pair: pair[0])
        if not score:
            raise _no_header(path)
        _refuse_too_long(source)
        return source


def too_many_frames(name: object) -> InputError:
    return InputError(f"{name}: more than {MAX_FRAMES:,} frames, the most that a table may hold.")


def _no_header(path: Path) -> NoHeader:
    return NoHeader(
        f"{path}: none of the first {HEAD_ROWS} rows is a header. A header names the columns, "
        "such as sequence, frame and AU12, with commas, semicolons or tabs between them."
    )


def _likeliest_header(rows: Iterable[list[str]]) -> tuple[int, int, tuple[str, ...]]:
    """The best row's count of known names, its number and its cells."""
    best: tuple[int, int, tuple[str, ...]] = (0, 0, ())
    for number, row in enumerate(rows, 1):
        score, certain, cells = _as_header(tuple(row))
        if score > best[0]:
            best = score, number, cells
        if certain:
            break
    return best


@lru_cache(maxsize=HEAD_ROWS)  # thousands of files then share one copy of their header
def _as_header(row: tuple[str, ...]) -> tuple[int, bool, tuple[str, ...]]:
    known = tuple(cell for cell in row if not cell[:1].isdigit() and is_known(cell))
    has_frame = "frame" in canonical_names(known)
    return len(known) + has_frame, has_frame and (len(known) > 1 or len(row) > 8), row


def _open_worksheet(path: Path) -> FileSource:
    with closing(_open_workbook(path)) as workbook:
        heads = {
            sheet.title: _likeliest_header(islice(_worksheet_rows(sheet), HEAD_ROWS))
            for sheet in workbook.worksheets
        }
    tables = {title: head for title, head in heads.items() if head[0] > 1}
    framed = {title: head for title, head in tables.items() if "frame" in canonical_names(head[2])}
    tables = framed or tables
    if not tables:
        raise _no_header(path)
    if len(tables) > 1:
        raise InputError(
            f"{path} has a table on each of the worksheets {', '.join(map(repr, tables))}. "
            "Put all rows on one worksheet, with a sequence column."
        )
    [(title, (_, number, header))] = tables.items()
    return FileSource(path, header, number, worksheet=title)


def _refuse_too_long(source: FileSource) -> None:
    """Count the lines of a file that is large enough to pass the limit, before parsing any."""
    if source.path.stat().st_size > MAX_FRAMES * len(source.header) and not _is_gzip(source.path):
        lines = 0
        with source.path.open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                lines += block.count(b"\n")
                if lines > MAX_FRAMES + HEAD_ROWS:
                    raise too_many_frames(source.path)


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _open_text(path: Path) -> IO[str]:
    # A stray byte in a title or a note does no harm; in a cell that is read, it is refused there.
    opener: Any = gzip.open if _is_gzip(path) else open
    return opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="")


def _open_workbook(path: Path) -> Any:
    from openpyxl import load_workbook

    try:
        return load_workbook(path, read_only=True, data_only=True)
    except KeyError:
        raise InputError(f"{path} is not an xlsx workbook.") from None


def _worksheet_rows(sheet: Any, width: int | None = None) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size
    for row in sheet.iter_rows(max_col=width, values_only=True):
        yield ["" if cell is None else str(cell) for cell in row]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (OSError, EOFError, SyntaxError, csv.Error, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
