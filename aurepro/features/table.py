"""A whole frame table's features, made a person at a time."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from aurepro.features.people import Person, numbers, people, values_of
from aurepro.features.views import Recipe, describe
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.parallel import parallel_map

T = TypeVar("T")

KEPT_VALUES = 1 << 26  # 256 MiB, or about 240,000 frames of landmarks
BATCH_FRAMES = 8_000


class PersonFeatures:
    """One person's usable frames. Iterating gives chunks of their row numbers and features."""

    def __init__(self, recipe: Recipe, person: Person, values: FloatArray, keep: bool) -> None:
        self.recipe, self.person, self.values, self.keep = recipe, person, values, keep
        self._chunks: list[tuple[IntArray, FloatArray]] | None = None

    def __iter__(self) -> Iterator[tuple[IntArray, FloatArray]]:
        if not self.keep:
            return describe(self.recipe, self.person, self.values)
        if self._chunks is None:
            self._chunks = list(describe(self.recipe, self.person, self.values))
        return iter(self._chunks)


class FeatureTable:
    """The features of every frame, for learning, testing and labelling to share.

    They are made once and kept. Only a table whose features would not fit in `KEPT_VALUES` has
    them made again on each pass, so that memory does not grow with them.

    Attributes
    ----------
    people : list of Person
    rows : the row numbers of their frames, by person, sequence and frame
    person : for each of `rows`, the place of its person among `people`
    """

    def __init__(self, frames: pd.DataFrame, recipe: Recipe, keep: bool = True) -> None:
        self.frames, self.recipe = frames, recipe
        self._columns = [numbers(frames[name]) for name in recipe.columns]
        self._keep = keep and len(frames) * recipe.n_features <= KEPT_VALUES
        self._kept: dict[int, PersonFeatures] = {}
        self._hold(people(frames))

    def _hold(self, these: list[Person]) -> None:
        self.people = these
        self.rows = np.concatenate([np.zeros(0, int), *(person.rows for person in these)])
        self.person = np.repeat(np.arange(len(these)), [len(person.rows) for person in these])

    def only(self, chosen: Iterable[int]) -> "FeatureTable":
        """The table of some of the people, by their places. It shares what is kept."""
        part = copy(self)
        part._hold([self.people[place] for place in chosen])
        return part

    def __iter__(self) -> Iterator[PersonFeatures]:
        for person in self.people:
            features = self._kept.get(person.rows[0])
            if features is None:
                values = values_of(person, self._columns)
                features = PersonFeatures(self.recipe, person, values, self._keep)
                if self._keep:
                    self._kept[person.rows[0]] = features
            yield features

    def take(self, wanted: BoolArray) -> tuple[IntArray, FloatArray]:
        """Of the frames that are wanted among `rows`: the usable ones' places, their features."""
        place = np.full(len(self.frames), -1)
        place[self.rows[wanted]] = np.flatnonzero(wanted)
        places = [np.zeros(0, int)]
        features = [np.zeros((len(self.recipe.views), 0, self.recipe.n_measures), np.float32)]
        part = self.only(np.unique(self.person[wanted]))
        for chunks in part.map(_pick, (place[person.rows] >= 0 for person in part.people)):
            for rows, values in chunks:
                places.append(place[rows])
                features.append(values)
        return np.concatenate(places), np.concatenate(features, axis=1)

    @one_blas_thread()
    def map(self, function: Callable[..., T], *arguments: Iterable) -> list[T]:
        """Call a function on each person's features and own arguments, on all cores.

        People go one at a time, so that not even rounding depends on who else is in the table.
        """
        batches = parallel_map(partial(_apply, function), _batches(zip(self, *arguments)))
        return [result for batch in batches for result in batch]


def _pick(features: PersonFeatures, wanted: BoolArray) -> list[tuple[IntArray, FloatArray]]:
    chunks, chosen = [], features.person.rows[wanted]
    for rows, values in features:
        kept = np.isin(rows, chosen)
        chunks.append((rows[kept], values[:, kept]))
    return chunks


def _batches(calls: Iterable[tuple]) -> Iterator[list[tuple]]:
    batch, n_frames = [], 0
    for call in calls:
        batch.append(call)
        n_frames += len(call[0].person.rows)
        if n_frames >= BATCH_FRAMES:
            yield batch
            batch, n_frames = [], 0
    yield batch


def _apply(function: Callable[..., T], batch: list[tuple]) -> list[T]:
    with one_blas_thread():
        return [function(*call) for call in batch]
