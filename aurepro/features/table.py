"""A whole frame table's features, made a person at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from aurepro.features.people import Person, people
from aurepro.features.views import Recipe, describe
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.parallel import parallel_map

T = TypeVar("T")

KEPT_VALUES = 1 << 26  # 256 MiB, or about 240,000 frames of landmarks
BATCH_FRAMES = 8_000


class PersonFeatures:
    """One person's usable frames. Iterating gives chunks of their row numbers and features."""

    def __init__(self, recipe: Recipe, person: Person, keep: bool) -> None:
        self.recipe, self.person, self.keep = recipe, person, keep
        self._chunks: list[tuple[IntArray, FloatArray]] | None = None

    def __iter__(self) -> Iterator[tuple[IntArray, FloatArray]]:
        if not self.keep:
            return describe(self.recipe, self.person)
        if self._chunks is None:
            self._chunks = list(describe(self.recipe, self.person))
        return iter(self._chunks)


class FeatureTable:
    """The features of every frame, for learning, testing and labelling to share.

    They are made once and kept. Only a table whose features would not fit in `KEPT_VALUES` has
    them made again on each pass, so that memory does not grow with them.
    """

    def __init__(self, frames: pd.DataFrame, recipe: Recipe, keep: bool = True) -> None:
        self.frames, self.recipe = frames, recipe
        self._kept: list[PersonFeatures] | None = None
        if keep and len(frames) * recipe.n_features <= KEPT_VALUES:
            self._kept = list(self._everyone(keep=True))

    def _everyone(self, keep: bool) -> Iterator[PersonFeatures]:
        for person in people(self.frames, self.recipe.columns):
            yield PersonFeatures(self.recipe, person, keep)

    def __iter__(self) -> Iterator[PersonFeatures]:
        return self._everyone(keep=False) if self._kept is None else iter(self._kept)

    @one_blas_thread()
    def take(self, wanted: BoolArray) -> tuple[IntArray, IntArray, FloatArray]:
        """The wanted frames that are usable: their row numbers, their person's, their features."""
        rows, owners = [np.zeros(0, int)], [np.zeros(0, int)]
        features = [np.zeros((len(self.recipe.views), 0, self.recipe.n_measures), np.float32)]
        for number, each in enumerate(self):
            if not wanted[each.person.rows].any():
                continue
            for chunk, values in each:
                features.append(values[:, wanted[chunk]])
                rows.append(chunk[wanted[chunk]])
                owners.append(np.full(len(rows[-1]), number))
        return np.concatenate(rows), np.concatenate(owners), np.concatenate(features, axis=1)

    def map(self, function: Callable[[PersonFeatures], T]) -> Iterator[T]:
        """Apply a function to each person, on all cores.

        People go one at a time, so that not even rounding depends on who else is in the table.
        """
        for results in parallel_map(partial(_apply, function), self._batches()):
            yield from results

    def _batches(self) -> Iterator[list[PersonFeatures]]:
        batch, n_frames = [], 0
        for each in self:
            batch.append(each)
            n_frames += len(each.person.rows)
            if n_frames >= BATCH_FRAMES:
                yield batch
                batch, n_frames = [], 0
        yield batch


def _apply(function: Callable[[PersonFeatures], T], batch: list[PersonFeatures]) -> list[T]:
    with one_blas_thread():
        return [function(each) for each in batch]
