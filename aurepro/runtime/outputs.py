"""Writing results so that a killed run, a full disk or a second run damages nothing."""

import errno
import io
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import BaseFileLock, FileLock, Timeout

from aurepro.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

CHUNK_ROWS = 50_000
STAGING = ".aurepro-staging"
# What a spreadsheet would run. Leading apostrophes count, so that escaping can be undone.
FORMULA = r"('*[\s]*[=+\-@])"


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Be the only run that writes to a folder, and clear away what a killed run left there."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Results need a folder.")
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / ".lock")
    try:
        if _acquire(lock, out):
            for leftover in out.glob(f"{STAGING}*"):
                shutil.rmtree(leftover, ignore_errors=True)
        yield
    finally:
        lock.release()


def _acquire(lock: BaseFileLock, out: Path) -> bool:
    """Wait for the lock. Some network drives have none to give, and the run then goes without."""
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another run that is writing to {out}.", file=sys.stderr)
        lock.acquire()
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        print(f"{out} cannot be locked. Let only one run at a time write to it.", file=sys.stderr)
    return lock.is_locked


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A scratch folder on the same disk as `out`, which is removed afterwards."""
    with TemporaryDirectory(prefix=STAGING, dir=out, ignore_cleanup_errors=True) as staging:
        yield Path(staging)


def move_into(out: Path, staging: Path, stale: Iterable[str] = ()) -> None:
    """Rename every staged file into place and remove the `stale` ones: all of it, or none."""
    moves = {path: out / path.relative_to(staging) for path in staging.rglob("*") if path.is_file()}
    for path, target in moves.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    earlier = set(moves.values())
    for name in stale:
        earlier |= {out / name, *(out / name).rglob("*")}
    with staged(out) as aside:
        # Old files leave before any new one comes, so that not even a killed run mixes the two.
        # A lone file is replaced in one step.
        leaving = sorted(filter(Path.is_file, earlier)) if len(earlier) > 1 or not moves else []
        _rename_all([(path, aside / str(n)) for n, path in enumerate(leaving)] + [*moves.items()])


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Rename files, and rename them back if one fails or the run is interrupted."""
    try:
        for source, target in moves:
            source.replace(target)
    except BaseException as error:
        for was, now in reversed(moves):
            if not was.exists():
                with suppress(OSError):
                    now.replace(was)
        if isinstance(error, PermissionError):
            raise InputError(
                f"{target.name if STAGING in str(source) else source} cannot be replaced. If it is "
                "open in another program, close it and run again. No result was changed."
            ) from None
        raise


@contextmanager
def publishing(out: Path, stale: Iterable[str] = ()) -> Iterator[Path]:
    """A folder to write into. Its files reach `out` only if the block ends without an error.

    `stale` names earlier results, files or folders, that go in the same step.
    """
    with locked(out), staged(out) as staging:
        yield staging
        move_into(out, staging, stale)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to. The file takes the place of `path` only if the block ends well."""
    with staged(path.parent) as staging:
        yield staging / path.name
        move_into(path.parent, staging)


def escape_text(text: "pd.Series") -> "pd.Series":
    """Put an apostrophe before text that a spreadsheet would run, such as `=1+1`."""
    return _substitute(text, f"^{FORMULA}", r"'\1")


def unescape_text(text: "pd.Series") -> "pd.Series":
    """Undo `escape_text`."""
    return _substitute(text, f"^'{FORMULA}", r"\1")


def _substitute(text: "pd.Series", pattern: str, replacement: str) -> "pd.Series":
    """A million rows hold a few ids, and seldom one that matches, so look at those first."""
    if any(map(re.compile(pattern).match, text.dropna().unique().tolist())):
        return text.str.replace(pattern, replacement, regex=True)
    return text


def csv_header(table: "pd.DataFrame") -> bytes:
    """The first line of a table's file. Our own column names need no quotes."""
    return f"{','.join(table.columns)}\n".encode()


def csv_rows(table: "pd.DataFrame", ends: Iterable[int]) -> Iterator[bytes]:
    """A table's rows as UTF-8, in parts that stop before the given rows. Text is escaped."""
    import pyarrow as pa
    from pyarrow import csv

    text = table.select_dtypes(exclude=["number", "bool"]).astype("string")
    escaped = {name: escape_text(text[name]) for name in text}
    quoted = any(text[name].drop_duplicates().str.contains(r'[",;\t\r\n]').any() for name in text)
    options = csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    rows = pa.Table.from_pandas(table.assign(**escaped), preserve_index=False)
    for start, end in pairwise([0, *ends]):
        part = io.BytesIO()
        csv.write_csv(rows[start:end], part, options)
        yield part.getvalue()


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """Write a table that a spreadsheet will show as it is."""
    with path.open("wb") as file:
        file.write(csv_header(table))
        file.writelines(csv_rows(table, range(CHUNK_ROWS, len(table) + CHUNK_ROWS, CHUNK_ROWS)))
