"""The coded frames as arrays, and the ways to hold some of them out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aurepro.data.detectors import feature_columns
from aurepro.data.frames import code_columns
from aurepro.evaluation import Fold, subject_folds
from aurepro.features.people import people, time_order
from aurepro.features.views import Recipe, choose_recipe, describe
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError

MAX_AUS = 64
MAX_CODES = 16_000  # per AU. Neighbouring frames say much the same, so more add only time.
MAX_VALUES = 1 << 25  # features kept in all: 128 MiB
N_FOLDS = 5
N_BLOCKS = 6
MIN_GROUPS = 3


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


def gather_examples(frames: pd.DataFrame, codes: pd.DataFrame, seed: int) -> Examples:
    """Features of the coded frames: of a random sample of them, where there are very many."""
    aus = code_columns(codes)
    if (n_aus := len({au.removesuffix("_intensity") for au in aus})) > MAX_AUS:
        raise InputError(f"The codes have {n_aus} AUs, and the limit is {MAX_AUS}.")
    if not (columns := feature_columns(frames)):
        raise InputError("The measurements have no landmarks, detector columns or other numbers.")
    order, wanted = time_order(frames), np.zeros(len(frames), bool)
    with one_blas_thread():
        recipe = choose_recipe(frames, columns)
        max_rows = MAX_VALUES // (len(recipe.views) * recipe.n_measures)
        wanted[order] = _sample(codes[aus].notna().to_numpy()[order], max_rows, seed)
        kept, owner, features = describe_rows(recipe, frames, wanted)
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


def describe_rows(
    recipe: Recipe, frames: pd.DataFrame, wanted: BoolArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """The wanted frames that are usable: their row numbers, their person's, and their features."""
    rows, owners = [np.zeros(0, int)], [np.zeros(0, int)]
    features = [np.zeros((len(recipe.views), 0, recipe.n_measures), np.float32)]
    for number, person in enumerate(people(frames, recipe.columns)):
        for chunk, values in describe(recipe, person) if wanted[person.rows].any() else []:
            features.append(values[:, wanted[chunk]])
            rows.append(chunk[wanted[chunk]])
            owners.append(np.full(len(rows[-1]), number))
    return np.concatenate(rows), np.concatenate(owners), np.concatenate(features, axis=1)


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


def split(examples: Examples, seed: int) -> tuple[str, IntArray, list[Fold]]:
    """Hold out the largest unit of which there are enough: its name, each row's, and the folds."""
    units = {"subjects": examples.person} if examples.has_subjects else {}
    for kind, groups in (units | {"sequences": examples.sequence}).items():
        if len(np.unique(groups)) >= MIN_GROUPS:
            return kind, groups, subject_folds(groups, N_FOLDS, seed)
    place = np.arange(len(examples.rows))
    if len(place) < N_BLOCKS:
        return "nothing", 0 * place, []
    # An AU that lasts across a block's edge would be remembered, so half a block is left unused
    # on either side.
    blocks = place * N_BLOCKS // len(place)
    distances = np.abs((place + 0.5) * N_BLOCKS / len(place) - 0.5 - np.arange(N_BLOCKS)[:, None])
    return "blocks", blocks, [(place[d > 1], place[blocks == k]) for k, d in enumerate(distances)]
