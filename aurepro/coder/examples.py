"""The coded frames as arrays, and the ways to hold some of them out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aurepro.data.frames import au_of, code_columns
from aurepro.evaluation.folds import Split, inner_folds
from aurepro.features.people import time_order
from aurepro.features.table import FeatureTable
from aurepro.features.views import Recipe
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels
from aurepro.runtime.errors import InputError

MAX_AUS = 64
MAX_CODES = 16_000  # per AU. Neighbouring frames say much the same, so more add only time.
MAX_VALUES = 1 << 25  # features kept in all: 128 MiB
N_FOLDS = 5


@dataclass(frozen=True)
class Examples:
    """Usable frames with a code, in order of person, sequence and frame."""

    recipe: Recipe
    aus: list[str]
    has_subjects: bool
    features: FloatArray
    codes: Labels
    rows: IntArray
    person: IntArray
    sequence: IntArray
    frame: IntArray

    def take(self, which: IntArray) -> "Examples":
        names = ("codes", "rows", "person", "sequence", "frame")
        parts = {name: getattr(self, name)[which] for name in names}
        return replace(self, features=self.features[:, which], **parts)

    def split(self, seed: int) -> Split:
        """Folds that hold out subjects, or else videos, or else blocks of time."""
        return inner_folds(self.person if self.has_subjects else None, self.sequence, N_FOLDS, seed)


def gather_examples(table: FeatureTable, codes: pd.DataFrame, seed: int) -> Examples:
    """Features of the coded frames: of a random sample of them, where there are very many."""
    frames, recipe, aus = table.frames, table.recipe, code_columns(codes)
    if (n_aus := len(set(map(au_of, aus)))) > MAX_AUS:
        raise InputError(f"The codes have {n_aus} AUs, and the limit is {MAX_AUS}.")
    order, wanted = time_order(frames), np.zeros(len(frames), bool)
    coded = codes[aus].notna().to_numpy()[order]
    wanted[order] = _sample(coded, MAX_VALUES // recipe.n_features, seed)
    kept, owner, features = table.take(wanted)
    if not len(kept):
        raise InputError("No coded frame has a usable face, so there is nothing to learn from.")
    keys = frames[["subject", "sequence", "frame"]].iloc[kept]
    names = pd.factorize(keys["sequence"])[0]
    sequence = np.cumsum(np.r_[0, (np.diff(owner) != 0) | (np.diff(names) != 0)])
    return Examples(
        recipe,
        aus,
        bool((keys["subject"] != "").all()),
        features,
        codes[aus].iloc[kept].to_numpy(float, na_value=np.nan),
        kept,
        owner,
        sequence,
        keys["frame"].to_numpy(np.int64),
    )


def spread(rows: IntArray, most: int) -> IntArray:
    """At most `most` of the rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def _sample(coded: BoolArray, max_rows: int, seed: int) -> BoolArray:
    """Rows that give every AU its fill of codes. What the codes say plays no part."""
    shuffle = np.random.default_rng(seed).permutation(len(coded))
    turn = np.full(len(coded), MAX_CODES)
    for column in coded.T:
        first = shuffle[column[shuffle]][:MAX_CODES]
        turn[first] = np.minimum(turn[first], np.arange(len(first)))
    limit = np.partition(turn, max_rows)[max_rows] if len(turn) > max_rows else MAX_CODES
    return turn < limit
