"""A frame table, one person at a time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.data.frames import TIME
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.errors import InputError


class Person(NamedTuple):
    """One subject's frames in order of time, or one sequence's where the subject is unknown."""

    rows: IntArray
    sequence: IntArray
    frame: IntArray
    time: FloatArray
    neutral: BoolArray

    def take(self, which: BoolArray | slice) -> "Person":
        return Person(*[getattr(self, name)[which] for name in self._fields])


def people(frames: pd.DataFrame) -> list[Person]:
    """The table's people in the order of their ids, whatever the order of its rows."""
    subject, names = pd.factorize(frames["subject"], sort=True)
    sequence = pd.factorize(frames["sequence"], sort=True)[0]
    frame = frames["frame"].to_numpy(np.int64)
    time, neutral = (
        numbers(frames[name]) if name in frames else np.full(len(frames), np.nan)
        for name in (TIME, "neutral")
    )
    person = np.where(np.asarray(names == "")[subject], sequence, subject + len(frames))
    order = np.lexsort((frame, sequence, person))
    everyone = Person(order, sequence[order], frame[order], time[order], neutral[order] == 1)
    starts = np.flatnonzero(np.diff(person[order], prepend=-1))
    return [everyone.take(slice(*span)) for span in zip(starts, [*starts[1:], len(order)])]


def values_of(person: Person, columns: list[FloatArray]) -> FloatArray:
    """The person's rows of some of the table's columns."""
    values = np.empty((len(columns), len(person.rows)), np.float32)
    for source, target in zip(columns, values):
        target[:] = source[person.rows]
    return values.T


def numbers(column: pd.Series) -> FloatArray:
    """A column as floats, without a copy if it holds floats already."""
    try:
        return column.to_numpy(np.float32 if column.dtype == np.float32 else float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The measurements' column {column.name} must be numbers: {error}"
        ) from None
