"""Writing results so that a killed run, a full disk or a second run damages nothing."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from aurepro.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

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
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another run that is writing to {out}.", file=sys.stderr)
        lock.acquire()
    try:
        for leftover in out.glob(f"{STAGING}*"):
            shutil.rmtree(leftover, ignore_errors=True)
        yield
    finally:
        lock.release()


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A scratch folder on the same disk as `out`, which is removed afterwards."""
    with TemporaryDirectory(prefix=STAGING, dir=out, ignore_cleanup_errors=True) as staging:
        yield Path(staging)


def move_into(out: Path, staging: Path) -> None:
    """Rename every staged file into place, once all of them are whole on the disk."""
    moves = {path: out / path.relative_to(staging) for path in staging.rglob("*") if path.is_file()}
    for path, target in moves.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    for path, target in moves.items():
        path.replace(target)


@contextmanager
def publishing(out: Path) -> Iterator[Path]:
    """A folder to write into. Its files reach `out` only if the block ends without an error."""
    with locked(out), staged(out) as staging:
        yield staging
        move_into(out, staging)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to. The file takes the place of `path` only if the block ends well."""
    with staged(path.parent) as staging:
        yield staging / path.name
        move_into(path.parent, staging)


def escape_text(text: "pd.Series") -> "pd.Series":
    """Put an apostrophe before text that a spreadsheet would run, such as `=1+1`."""
    return text.str.replace(f"^{FORMULA}", r"'\1", regex=True)


def unescape_text(text: "pd.Series") -> "pd.Series":
    """Undo `escape_text`."""
    return text.str.replace(f"^'{FORMULA}", r"\1", regex=True)


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """Write a table in UTF-8 with LF, its text columns escaped."""
    from pandas.api.types import infer_dtype

    text = [name for name in table if infer_dtype(table[name]) in ("string", "categorical")]
    table = table.assign(**{name: escape_text(table[name]) for name in text})
    table.to_csv(path, index=False, encoding="utf-8", lineterminator="\n")
