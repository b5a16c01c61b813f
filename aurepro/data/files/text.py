"""From a file's bytes, gzipped or not, to its lines, within limits."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from aurepro.runtime.errors import InputError

ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # of those that fit a file, the first is meant
SAMPLE_BYTES = 2**22
BLOCK_BYTES = 2**21
MAX_LINE = 1_000_000
MAX_EXPANSION, FREE_BYTES = 100, 250_000_000  # measurements unpack to 3 to 10 times their size
DEFLATE_BOUND = 1032  # no gzipped file unpacks to more times its size


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong with the file itself into an error that names it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (OSError, EOFError, SyntaxError, csv.Error, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def encoding_of(path: Path) -> str:
    """How a file's text is written, judged by its first 4 MiB."""
    with (gzip.open if is_gzip(path) else open)(path, "rb") as file:
        sample = file.read(SAMPLE_BYTES)
    if sample.isascii():
        return "utf_8"
    from charset_normalizer import from_bytes

    if len(sample) == SAMPLE_BYTES:  # it may end in half a letter
        sample = sample.rstrip(bytes(range(128, 256)))
    fits = from_bytes(sample, cp_isolation=ENCODINGS, threshold=np.inf, preemptive_behaviour=False)
    return min((fit.encoding for fit in fits), key=ENCODINGS.index, default="utf_8")


def lines_of(path: Path, encoding: str) -> Generator[str, None, None]:
    """A file's lines, with their ends. A stray byte is refused only in a cell that is read."""
    encoding = "utf-8-sig" if encoding == "utf_8" else encoding
    opener = gzip.open if is_gzip(path) else open
    with opener(path, "rt", encoding=encoding, errors="replace", newline="") as file:
        number = 1
        while line := file.readline(MAX_LINE + 1):
            if len(line) > MAX_LINE:
                raise InputError(
                    f"{path}, line {number}: more than {MAX_LINE:,} characters, the most that a "
                    "line may hold. A table has a line per row."
                )
            yield line
            number += 1


def most_bytes(path: Path) -> int:
    """How much text a file can hold at most, known without reading it."""
    return path.stat().st_size * (DEFLATE_BOUND if is_gzip(path) else 1)


def count_lines(path: Path) -> Iterator[int]:
    """The number of line ends in each block of a file, many times faster than parsing it."""
    with reading(path), path.open("rb") as packed:
        file = gzip.GzipFile(fileobj=packed) if is_gzip(path) else packed
        while block := file.read(BLOCK_BYTES):
            if file.tell() > max(FREE_BYTES, MAX_EXPANSION * packed.tell()):
                raise InputError(
                    f"{path} unpacks to more than {MAX_EXPANSION} times its size, the limit for a "
                    "large gzipped file. If it is sound, unpack it first."
                )
            end = b"\n" if b"\n" in block else b"\r"
            yield int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(end)))
