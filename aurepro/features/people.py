"""A frame table, one person at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.errors import InputError


class Person(NamedTuple):
    """One subject's frames in order of time, or one sequence's where the subject is unknown."""

    rows: IntArray
    sequence: IntArray
    frame: IntArray
    neutral: BoolArray
    values: FloatArray

    def take(self, which: BoolArray | slice) -> "Person":
        return Person(*[getattr(self, name)[which] for name in self._fields])


def people(frames: pd.DataFrame, columns: list[str]) -> Iterator[Person]:
    """The table's people in the order of their ids, whatever the order of its rows."""
    subject, names = pd.factorize(frames["subject"], sort=True)
    sequence = pd.factorize(frames["sequence"], sort=True)[0]
    frame = frames["frame"].to_numpy(np.int64)
    neutral = (_numbers(frames["neutral"]) if "neutral" in frames else np.zeros(len(frame))) == 1
    person = np.where(np.asarray(names == "")[subject], sequence, subject + len(frames))
    order = np.lexsort((frame, sequence, person))
    values = [_numbers(frames[name]) for name in columns]
    for rows in np.split(order, np.flatnonzero(np.diff(person[order])) + 1) if len(order) else []:
        own = np.empty((len(columns), len(rows)), np.float32)
        for source, target in zip(values, own):
            target[:] = source[rows]
        yield Person(rows, sequence[rows], frame[rows], neutral[rows], own.T)


def time_order(frames: pd.DataFrame) -> IntArray:
    """The row numbers by person, sequence and frame."""
    return np.concatenate([person.rows for person in people(frames, [])])


def _numbers(column: pd.Series) -> FloatArray:
    try:
        return column.to_numpy(np.float32 if column.dtype == np.float32 else float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The measurements' column {column.name} must be numbers: {error}"
        ) from None
