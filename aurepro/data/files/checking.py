"""From a source's cells to ids, frame numbers and measurements, or to an error that says where."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aurepro.data.columns import time_columns
from aurepro.data.files.notation import NUMBER, parse_id, tidy, to_numbers
from aurepro.data.files.opening import Chunk, FileSource, FrameSource, Source, too_many_frames
from aurepro.data.frames import KEY, MAX_FRAMES
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import unescape_text


class NoRows(InputError):
    """The table has a header, and nothing of use under it."""


@dataclass(frozen=True)
class CheckedTable:
    """Some columns of a source: measurements as `numbers`, and others as `cells` to be parsed.

    A file's cells are text. A DataFrame's stay numbers or dates where they are.
    """

    source: Source
    names: Sequence[str]
    rows: pd.Index
    cells: dict[str, pa.Array]
    numbers: pd.DataFrame

    def refuse(self, wrong: BoolArray, name: str, advice: str) -> None:
        """Raise an error about the first wrong cell of a column, if it has one."""
        if wrong.any():
            position = int(wrong.argmax())
            cell = _text(self.cells[name][position].as_py())
            raise _refusal(self.source, self.rows[position], self.names.index(name), cell, advice)

    def keep(self, wanted: BoolArray, if_none: str) -> "CheckedTable":
        """Only some rows. `if_none` says what is wrong with a source that has none of them."""
        if not wanted.any():
            raise NoRows(f"{self.source.name} {if_none}.")
        if wanted.all():
            return self
        cells = {name: column.filter(wanted) for name, column in self.cells.items()}
        numbers = self.numbers[wanted].reset_index(drop=True)
        return replace(self, rows=self.rows[wanted], cells=cells, numbers=numbers)

    def matches(self, name: str, pattern: str) -> BoolArray:
        """Whether each cell is text that holds a regular expression."""
        if not _is_text(self.cells[name]):
            return np.zeros(len(self.rows), bool)
        return np.asarray(pc.match_substring_regex(self.cells[name], pattern))

    def filled(self, *names: str) -> BoolArray:
        """Whether each row has something in any of these columns."""
        found = np.zeros(len(self.rows), bool)
        for cells in (self.cells[name] for name in names):
            found |= np.asarray(pc.not_equal(cells, "") if _is_text(cells) else cells.is_valid())
        return found

    def floats(self, name: str) -> FloatArray:
        """A column as numbers, with NaN for whatever is none."""
        cells = self.cells[name]
        if pa.types.is_temporal(cells.type):
            return np.full(len(cells), np.nan)
        try:
            numbers = np.asarray(cells.cast(pa.float64(), safe=False))
        except pa.ArrowInvalid:
            cells = pc.if_else(self.matches(name, NUMBER), cells, None)
            numbers = np.asarray(pc.replace_substring(cells, ",", ".").cast(pa.float64()))
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def distinct(self, name: str, parse: Callable[[str], Any]) -> tuple[list[Any], IntArray]:
        """Parse each different cell once: the results, and which of them each row holds.

        `parse` refuses a cell by raising ValueError with advice.
        """
        encoded = self.cells[name].dictionary_encode(null_encoding="encode")
        which, parsed = encoded.indices.to_numpy(), []
        for index, cell in enumerate(encoded.dictionary.to_pylist()):
            try:
                parsed.append(parse(_text(cell)))
            except ValueError as advice:
                self.refuse(which == index, name, str(advice))
        return parsed, which

    def parsed(self, name: str, parse: Callable[[str], Any]) -> np.ndarray:
        """A column of few different cells, each as `parse` reads it."""
        values, which = self.distinct(name, parse)
        return np.array(values)[which]

    def ids(self, name: str, required: bool = False) -> pd.Series:
        """A column of names. A DataFrame's stay as they are, and may all be empty."""
        from_file = isinstance(self.source, FileSource)
        if required and (from_file or self.filled(name).any()):
            advice = f"Every row needs its {name}. A merged cell fills only one row."
            self.refuse(~self.filled(name), name, advice)
        if not from_file:
            return self.cells[name].to_pandas().astype(str)
        names, which = self.distinct(name, parse_id)
        return unescape_text(pd.Series(names, dtype=str)).take(which).reset_index(drop=True)

    def keys(self, required: Collection[str] = ("sequence",)) -> dict[str, Any]:
        """Those of subject, sequence and frame that the table has."""
        keys = {name: self.ids(name, name in required) for name in KEY[:2] if name in self.cells}
        return keys | {"frame": self._frame_numbers()} if "frame" in self.cells else keys

    def _frame_numbers(self) -> IntArray:
        cells = self.cells["frame"]
        if _is_text(cells) and pc.all(pc.ascii_is_decimal(cells)).as_py():
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.int64())
        if pa.types.is_integer(cells.type) and not cells.null_count:
            return np.array(cells, np.int64)
        frames = self.floats("frame")
        wrong = ~((frames >= 0) & (frames < 2**53) & (frames == np.floor(frames)))
        # `1.000` may be a thousand, unless another row, such as `0.000`, shows three decimals.
        if not self.matches("frame", r"^(0|\d{4,})[.,]000$").any():
            wrong |= self.matches("frame", r"^\d+[.,]000$")
        advice = "Write a frame as one whole number, 0 or more, in digits alone."
        self.refuse(wrong, "frame", advice)
        return frames.astype(np.int64)


def read_table(
    source: Source,
    names: Sequence[str],
    wanted: Sequence[str],
    numbers: Sequence[str] = (),
    *,
    typed: bool = False,
) -> CheckedTable:
    """Read the columns `numbers`, and those of `wanted` that are among the source's `names`.

    A file `typed` by a person is read row by row; a program's is tried at full speed first.
    """
    places: dict[str, list[int]] = {name: [] for name in (*wanted, *numbers)}
    for index, name in enumerate(names):
        places.get(name, []).append(index)
    for name in time_columns(wanted):  # two that disagree are no reason to stop
        del places[name][1:]
    places = {name: indices for name, indices in places.items() if indices}
    single = {name: places[name][0] for name in numbers if len(places[name]) == 1}

    if isinstance(source, FrameSource):
        ready = source.numeric_columns(single)
        places = {name: indices for name, indices in places.items() if name not in ready}
        rest = [name for name in numbers if name not in ready]
        table = _collect(source, names, places, rest, [source.chunk(_flat(places))])
        return replace(table, numbers=pd.concat([ready, table.numbers], axis=1)[list(numbers)])
    if source.delimiter and not typed:
        # As text they take twice as long, but may have decimal commas and words for missing.
        for floats in [single.values(), ()] if len(single) == len(numbers) else [()]:
            with suppress(pa.ArrowInvalid, UnicodeError):
                chunks = source.fast_chunks(_flat(places), floats)
                return _collect(source, names, places, numbers, chunks)
    return _collect(source, names, places, numbers, source.chunks(_flat(places), typed))


def _flat(places: dict[str, list[int]]) -> list[int]:
    return [index for indices in places.values() for index in indices]


def _collect(
    source: Source,
    names: Sequence[str],
    places: dict[str, list[int]],
    numbers: Sequence[str],
    chunks: Iterable[Chunk],
) -> CheckedTable:
    """Check each chunk as it comes, so that a file's measurements are never all held as text."""
    rows, blocks, total = [], [], 0
    measured = set(numbers)
    parts: dict[str, list[pa.Array]] = {name: [] for name in places if name not in measured}
    for labels, arrays in chunks:
        if (total := total + len(labels)) > MAX_FRAMES:
            raise too_many_frames(source.name)
        cells = _one_per_name(source, labels, places, arrays)
        rows.append(labels)
        blocks.append(_measurements(source, labels, {places[n][0]: cells[n] for n in numbers}))
        for name, part in parts.items():
            part.append(cells[name])
    if not rows:
        raise NoRows(f"{source.name} has a header and no rows.")
    cells = {
        name: pa.concat_arrays(part) if len(part) > 1 else part[0] for name, part in parts.items()
    }
    if isinstance(source, FileSource):
        cells = {name: pc.utf8_trim_whitespace(column) for name, column in cells.items()}
    values = pd.DataFrame(np.concatenate(blocks, axis=1).T, columns=numbers, copy=False)
    return CheckedTable(source, names, rows[0].append(rows[1:]), cells, values)


def _measurements(source: Source, rows: pd.Index, columns: dict[int, pa.Array]) -> FloatArray:
    """The columns as float32, with a row of the result for each."""
    if not columns or not len(rows):
        return np.empty((len(columns), len(rows)), np.float32)
    cells = pa.concat_arrays(list(columns.values()))
    try:
        numbers = cells if cells.type == pa.float32() else to_numbers(cells).cast(pa.float32())
        return numbers.to_numpy(zero_copy_only=False).reshape(len(columns), len(rows))
    except pa.ArrowInvalid:
        readable = pc.match_substring_regex(tidy(cells), f"{NUMBER}|^-?inf$")
        position = pc.index(readable, False).as_py()
        advice = "Write a number, or leave the cell empty."
        if position < 0:
            position = pc.index(pc.match_substring(cells, ","), True).as_py()
            advice = "Other numbers have a decimal point. Use one mark, and none between thousands."
        column, row = divmod(position, len(rows))
        cell = cells[position].as_py().strip()
        raise _refusal(source, rows[row], list(columns)[column], cell, advice) from None


def _one_per_name(
    source: Source, rows: pd.Index, places: dict[str, list[int]], arrays: dict[int, pa.Array]
) -> dict[str, pa.Array]:
    """A name may stand twice in a header, as py-feat's `frame` does, if its columns agree."""
    for first, *others in places.values():
        for other in others:
            texts = [arrays[place].cast(pa.string()).fill_null("") for place in (first, other)]
            one, two = map(tidy, texts)
            bare = [pc.replace_substring_regex(cells, r"\.0$", "") for cells in (one, two)]
            if (position := pc.index(pc.equal(*bare), False).as_py()) >= 0:
                advice = (
                    f"Column {first + 1} is {source.header[first].strip()} too, and has "
                    f"{one[position]}. Keep one of the two columns."
                )
                raise _refusal(source, rows[position], other, two[position].as_py(), advice)
            arrays[first] = pc.coalesce(one, two, texts[0])
    return {name: arrays[indices[0]] for name, indices in places.items()}


def _is_text(cells: pa.Array) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def _text(cell: object) -> str:
    return "" if cell is None else str(cell)


def _refusal(source: Source, row: object, column: int, cell: str, advice: str) -> InputError:
    found = (cell[:40] if cell.isprintable() else repr(cell[:40])) or "an empty cell"
    name = source.header[column].strip()
    return InputError(f"{source.name}, row {row}, column {name}: found {found}. {advice}")
