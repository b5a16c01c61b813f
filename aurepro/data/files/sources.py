"""From a CSV, TSV or xlsx file, as people save them, to its header and its cells as text."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from aurepro.data.columns import canonical_names, is_known
from aurepro.data.frames import KEY, MAX_FRAMES
from aurepro.runtime.arrays import IntArray
from aurepro.runtime.errors import InputError

DELIMITERS = ",;\t"
HEAD_ROWS = 60
BATCH_CELLS = 500_000
BLOCK_BYTES = 2**21

Batch = tuple[IntArray, list[pa.Array]]
"""The file's own numbers of some rows, and those rows' cells, an array per column."""


class NoHeader(InputError):
    """The file can be read, and is no table of ours."""


@dataclass(frozen=True)
class Source:
    """A file whose header has been found."""

    path: Path
    header: tuple[str, ...]
    header_row: int
    delimiter: str = ""
    worksheet: str = ""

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

    def batches(self, columns: list[int], typed: bool) -> Iterator[Batch]:
        """Some columns, row by row. Rows `typed` by a person may stop before their empty cells."""
        width, names = len(self.header), canonical_names(self.header)
        n_keys = next((index for index, name in enumerate(names) if name not in KEY), width)
        rows = self.rows()
        while batch := list(islice(rows, BATCH_CELLS // width + 1)):
            for number, row in batch:
                harmless = typed and not n_keys < len(row) <= max(columns)
                if (len(row) < width and not harmless) or "".join(row[width:]).strip():
                    raise InputError(
                        f"{self.path}, row {number}: the header has {width} cells, and this row "
                        f"{len(row)}. It is cut short or shifted: give it one cell per column."
                    )
                row.extend([""] * (width - len(row)))
            cells = [pa.array([row[column] for _, row in batch], pa.string()) for column in columns]
            yield np.array([number for number, _ in batch]), cells

    def fast_batches(self, columns: list[int], floats: list[int]) -> Iterator[Batch]:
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
                yield np.arange(first, first + len(batch)), batch.columns
                first += len(batch)


def open_source(path: Path) -> Source:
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
            found.append((score, Source(path, header, number, delimiter=delimiter)))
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


def _open_worksheet(path: Path) -> Source:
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
    return Source(path, header, number, worksheet=title)


def _refuse_too_long(source: Source) -> None:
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
