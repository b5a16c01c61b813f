"""The coded frames as arrays, and the ways to hold some of them out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aurepro.coder.time.clock import clock_of, nearest, usual_frame_rate, video_numbers
from aurepro.data.frames import au_of, code_columns
from aurepro.evaluation.folds import Split, inner_folds
from aurepro.features.table import FeatureTable
from aurepro.features.views import Recipe
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels
from aurepro.runtime.errors import InputError

MAX_AUS = 64
MAX_CODES = 16_000  # per AU. Neighbouring frames say much the same, so more add only time.
MAX_VALUES = 1 << 25  # features kept in all: 128 MiB
N_FOLDS = 5
SHORTEST_VIDEO, CLIP_FRAMES, MAX_CLIPPED = 10, 1_000, 40_000  # frames


@dataclass(frozen=True)
class Clips:
    """Stretches of video around the examples, with every frame, from which time is learned."""

    frame_rate: float
    clock: FloatArray
    codes: Labels
    usable: BoolArray
    features: FloatArray
    """Of the usable frames."""


@dataclass(frozen=True)
class Examples:
    """Usable frames with a code, in order of person, sequence and frame."""

    recipe: Recipe
    aus: list[str]
    has_subjects: bool
    features: FloatArray
    codes: Labels
    places: IntArray
    """Where they are among the `rows` of their table."""
    person: IntArray
    sequence: IntArray
    clock: FloatArray
    clips: Clips | None
    """None unless the sequences are long enough to be video."""

    def take(self, which: IntArray) -> "Examples":
        """Some of the examples. A code in the clips stays only if its nearest example does."""
        names = ("codes", "places", "person", "sequence", "clock")
        parts = {name: getattr(self, name)[which] for name in names}
        if self.clips is not None:
            kept = np.isin(nearest(self.clips.clock, self.clock), which)
            codes = np.where(kept[:, None], self.clips.codes, np.nan)
            parts["clips"] = replace(self.clips, codes=codes)
        return replace(self, features=self.features[:, which], **parts)

    def split(self, seed: int) -> Split:
        """Folds that hold out subjects, or else videos, or else blocks of time."""
        return inner_folds(self.person if self.has_subjects else None, self.sequence, N_FOLDS, seed)


def gather_examples(table: FeatureTable, codes: pd.DataFrame, seed: int) -> Examples:
    """Features of the coded frames: of a random sample of them, where there are very many."""
    recipe, aus = table.recipe, code_columns(codes)
    if (n_aus := len(set(map(au_of, aus)))) > MAX_AUS:
        raise InputError(f"The codes have {n_aus} AUs, and the limit is {MAX_AUS}.")
    given = codes[aus].to_numpy(np.float32, na_value=np.nan)[table.rows]
    frame_rate = usual_frame_rate(table.people)
    clock, video = clock_of(table.people, frame_rate), video_numbers(table.people)
    sampled = _sample(~np.isnan(given), MAX_VALUES // recipe.n_features, seed)
    in_clips = _sample_clips(video, sampled, MAX_VALUES // recipe.n_features, seed)
    usable, features = table.take(sampled | in_clips)
    places = usable[sampled[usable]]
    if not len(places):
        raise InputError("No coded frame has a usable face, so there is nothing to learn from.")
    clips = None
    if in_clips[usable].any():
        has_face = np.isin(np.flatnonzero(in_clips), usable)
        own = features[:, in_clips[usable]]
        clips = Clips(frame_rate, clock[in_clips], given[in_clips], has_face, own)
    return Examples(
        recipe=recipe,
        aus=aus,
        has_subjects=bool((table.frames["subject"].iloc[table.rows[places]] != "").all()),
        features=features[:, sampled[usable]],
        codes=given[places].astype(float),
        places=places,
        person=table.person[places],
        sequence=video[places],
        clock=clock[places],
        clips=clips,
    )


def _sample_clips(video: IntArray, sampled: BoolArray, max_rows: int, seed: int) -> BoolArray:
    """The frames of a random sample of those clips that hold an example."""
    lengths = np.bincount(video)
    if not sampled.any() or np.median(lengths[video[sampled]]) < SHORTEST_VIDEO:
        return np.zeros(len(video), bool)
    starts = (np.arange(len(video)) - np.searchsorted(video, video)) % CLIP_FRAMES == 0
    clip = np.cumsum(starts) - 1
    drawn = np.random.default_rng(seed).permutation(np.unique(clip[sampled]))
    n_frames = np.cumsum(np.bincount(clip)[drawn])
    return np.isin(clip, drawn[: 1 + np.searchsorted(n_frames, min(max_rows, MAX_CLIPPED))])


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
