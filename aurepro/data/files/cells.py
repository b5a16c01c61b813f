"""From a file's text to ids, frame numbers and measurements, or to an error that says where."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aurepro.data.columns import time_columns
from aurepro.data.files.sources import Batch, Source, too_many_frames
from aurepro.data.frames import MAX_FRAMES
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import unescape_text

MISSING = (
    *("", "na", "n/a", "#n/a", "<na>", "null", "."),
    *("nan", "-nan", "nan(ind)", "-nan(ind)", "-1.#ind", "1.#qnan"),  # as C++ programs write it
)
NUMBER = r"(?i)^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$"
ANSWERS = {"true": 1, "yes": 1, "false": 0, "no": 0}


@dataclass(frozen=True)
class Cells:
    """Some columns of a file: `text` by name, and `numbers` with a row per column."""

    source: Source
    names: Sequence[str]
    rows: IntArray
    text: dict[str, pa.Array]
    numbers: FloatArray

    def refusal(self, position: int | np.integer, name: str, advice: str) -> InputError:
        """The error for one cell of a text column."""
        cell = self.text[name][int(position)].as_py()
        return _refusal(self.source, self.rows[position], self.names.index(name), cell, advice)

    def keep(self, wanted: BoolArray) -> "Cells":
        """Only some rows."""
        if wanted.all():
            return self
        text = {name: cells.filter(wanted) for name, cells in self.text.items()}
        return replace(self, rows=self.rows[wanted], text=text, numbers=self.numbers[:, wanted])

    def matches(self, name: str, pattern: str) -> BoolArray:
        """Whether each cell of a text column holds a regular expression."""
        return pc.match_substring_regex(self.text[name], pattern).to_numpy(zero_copy_only=False)

    def ids(self, name: str, required: bool = True) -> pd.Series:
        """A column of names, as written: `007` and `NA` stay what they are."""

        def parse(cell: str) -> str:
            if "\ufffd" in cell:
                raise ValueError("The file is not UTF-8 text. Save it as CSV UTF-8, or as xlsx.")
            if required and not cell:
                raise ValueError(f"Every row needs its {name}. A merged cell fills only one row.")
            return normalize("NFC", cell)

        names, which = self.distinct(name, parse)
        return unescape_text(pd.Series(names, dtype=str)).take(which).reset_index(drop=True)

    def frame_numbers(self) -> IntArray:
        """The `frame` column."""
        cells = self.text["frame"]
        if pc.all(pc.ascii_is_decimal(cells)).as_py():
            with suppress(pa.ArrowInvalid):
                return np.array(cells.cast(pa.int64()))
        numeric = pc.if_else(self.matches("frame", NUMBER), cells, None)
        frames = np.array(pc.replace_substring(numeric, ",", ".").cast(pa.float64()))
        wrong = ~((frames >= 0) & (frames < 2**53) & (frames == np.floor(frames)))
        # `1.000` may be a thousand, unless another row, such as `0.000`, shows three decimals.
        if not self.matches("frame", r"^(0|\d{4,})[.,]000$").any():
            wrong |= self.matches("frame", r"^\d+[.,]000$")
        for position in np.flatnonzero(wrong):
            advice = "Write a frame as one whole number, 0 or more, in digits alone."
            raise self.refusal(position, "frame", advice)
        return frames.astype(np.int64)

    def distinct(self, name: str, parse: Callable[[str], Any]) -> tuple[list[Any], IntArray]:
        """Parse each different cell once: the results, and which of them each row holds.

        `parse` refuses a cell by raising ValueError with advice.
        """
        encoded = self.text[name].dictionary_encode()
        which, parsed = encoded.indices.to_numpy(), []
        for index, cell in enumerate(encoded.dictionary.to_pylist()):
            try:
                parsed.append(parse(cell))
            except ValueError as advice:
                raise self.refusal(np.argmax(which == index), name, str(advice)) from None
        return parsed, which

    def parsed(self, name: str, parse: Callable[[str], float]) -> FloatArray:
        """A column of few different cells, as numbers."""
        values, which = self.distinct(name, parse)
        return np.array(values, dtype=float)[which]


def read_cells(
    source: Source,
    names: Sequence[str],
    text: Iterable[str],
    numbers: Sequence[str] = (),
    *,
    typed: bool = False,
) -> Cells:
    """Read the columns `numbers`, and those of `text` that are among the file's `names`.

    A file `typed` by a person is read row by row; a program's is tried at full speed first.
    """
    places: dict[str, list[int]] = {name: [] for name in (*text, *numbers)}
    for index, name in enumerate(names):
        places.get(name, []).append(index)
    for name in time_columns(list(places)):
        del places[name][1:]
    places = {name: indices for name, indices in places.items() if indices}
    columns = [index for indices in places.values() for index in indices]

    def collect(batches: Iterable[Batch]) -> Cells:
        parts, total = [], 0
        for rows, arrays in batches:
            cells = _one_per_name(source, rows, places, dict(zip(columns, arrays)))
            values = _measurements(source, rows, {places[name][0]: cells[name] for name in numbers})
            parts.append((rows, {name: cells[name] for name in text_names}, values))
            if (total := total + len(rows)) > MAX_FRAMES:
                raise too_many_frames(source.path)
        if not total:
            raise InputError(f"{source.path} has a header and no rows.")
        texts = {
            name: pc.utf8_trim_whitespace(pa.concat_arrays([part[1][name] for part in parts]))
            for name in text_names
        }
        rows, values = (np.concatenate([part[i] for part in parts], axis=-1) for i in (0, 2))
        return Cells(source, names, rows, texts, values)

    text_names = list(places)[: len(places) - len(numbers)]
    if source.delimiter and not typed:
        floats = [places[name][0] for name in numbers if len(places[name]) == 1]
        # As text they take twice as long, but may have decimal commas and words for missing.
        for parsed in [floats, []] if len(floats) == len(numbers) else [[]]:
            with suppress(pa.ArrowInvalid):
                return collect(source.fast_batches(columns, parsed))
    return collect(source.batches(columns, typed))


def to_number(cell: str) -> float:
    """One cell as a number, with yes and no as 1 and 0; NaN for any other text."""
    cell = cell.casefold().replace("−", "-")
    return float(cell.replace(",", ".")) if re.match(NUMBER, cell) else ANSWERS.get(cell, np.nan)


def to_numbers(cells: pa.Array) -> pa.Array:
    """Text with decimal points or decimal commas as float64, and null where it is missing."""
    cells = _tidy(cells)
    if pc.any(pc.match_substring(cells, ",")).as_py():
        if pc.any(pc.match_substring(cells, ".")).as_py():
            raise pa.ArrowInvalid("decimal points beside commas")
        cells = pc.replace_substring(cells, ",", ".")
    return cells.cast(pa.float64())


def _tidy(cells: pa.Array) -> pa.Array:
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "−", "-")
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)), None, cells)


def _measurements(source: Source, rows: IntArray, columns: dict[int, pa.Array]) -> FloatArray:
    if not columns or not len(rows):
        return np.empty((len(columns), len(rows)), np.float32)
    cells = pa.concat_arrays(list(columns.values()))
    try:
        numbers = cells if cells.type == pa.float32() else to_numbers(cells).cast(pa.float32())
        return numbers.to_numpy(zero_copy_only=False).reshape(len(columns), len(rows))
    except pa.ArrowInvalid:
        readable = pc.match_substring_regex(_tidy(cells), f"{NUMBER}|^-?inf$")
        position = pc.index(readable, False).as_py()
        advice = "Write a number, or leave the cell empty."
        if position < 0:
            position = pc.index(pc.match_substring(cells, ","), True).as_py()
            advice = "Other numbers have a decimal point. Use one mark, and none between thousands."
        column, row = divmod(position, len(rows))
        cell = cells[position].as_py().strip()
        raise _refusal(source, rows[row], list(columns)[column], cell, advice) from None


def _one_per_name(
    source: Source, rows: IntArray, places: dict[str, list[int]], arrays: dict[int, pa.Array]
) -> dict[str, pa.Array]:
    """A name may stand twice in a header, as py-feat's `frame` does, if its columns agree."""
    for first, *others in places.values():
        for other in others:
            one, two = _tidy(arrays[first]), _tidy(arrays[other])
            bare = [pc.replace_substring_regex(cells, r"\.0$", "") for cells in (one, two)]
            if (position := pc.index(pc.equal(*bare), False).as_py()) >= 0:
                advice = (
                    f"Column {first + 1} is {source.header[first].strip()} too, and has "
                    f"{one[position]}. Keep one of the two columns."
                )
                raise _refusal(source, rows[position], other, two[position].as_py(), advice)
            arrays[first] = pc.coalesce(one, two, arrays[first])
    return {name: arrays[indices[0]] for name, indices in places.items()}


def _refusal(source: Source, row: int, column: int, cell: str, advice: str) -> InputError:
    found = (cell[:40] if cell.isprintable() else repr(cell[:40])) or "an empty cell"
    name = source.header[column].strip()
    return InputError(f"{source.path}, row {row}, column {name}: found {found}. {advice}")
