"""Each frame's measures, seen against the same person's other frames. No code is read here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pandas as pd

from aurepro.data.columns import feature_columns
from aurepro.data.frames import SCORE, kind_of, landmark_columns
from aurepro.features.anatomy import NOSE_TIP, face_measures
from aurepro.features.landmarks import align, to_49
from aurepro.features.people import Person, numbers, people, values_of
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.errors import InputError

# A few pictures of a person give only a median. In video, `near` is the distance from it.
STILL_QUANTILES, VIDEO_QUANTILES = {"median": 0.5}, {"low": 0.05, "high": 0.95}
REACHES = {"near": 3, "motion": 7, "change": 75}  # frames to either side
WIDE = 128  # measures, beyond which they get no views over time
# How many of a person's frames give their quantiles. Saved models rely on these two.
MIN_FRAMES, MAX_QUANTILE_FRAMES = 2, 1024
ENOUGH_FRAMES = 1_500  # a minute of video shows a person's range
# How much is made at a time, so that it stays in the cache.
ALIGN_FRAMES, CHUNK_VALUES = 1024, 1 << 19


@dataclass(frozen=True)
class Recipe:
    """How a table's columns become features: its measures, once for each view of them.

    The views are `level` (the measure itself), its distance from the person's `rest` or from one
    of their `quantiles`, and in video what `reaches` over neighbouring frames show.
    """

    landmarks: list[str]
    others: list[str]
    face: FloatArray
    rooted: list[int]
    """The measures that are square roots: a detector's intensities, which pile up near 0."""
    rest: bool
    quantiles: dict[str, float]
    reaches: dict[str, int]
    average: FloatArray
    """The average person's median and `quantiles`, a row each."""
    enough: int
    """With fewer frames than this, a person's own quantiles are drawn toward the average's."""

    @property
    def columns(self) -> list[str]:
        return self.landmarks + self.others

    @property
    def n_measures(self) -> int:
        return self.face.shape[1] + len(self.others)

    @property
    def views(self) -> list[str]:
        rest = ["rest"] if self.rest else []
        return ["level", *rest, *self.quantiles, *self.reaches]

    @property
    def n_features(self) -> int:
        return len(self.views) * self.n_measures


def measure(recipe: Recipe, values: FloatArray) -> FloatArray:
    """From frames by the recipe's columns to frames by its measures."""
    n_face, n_landmarks = recipe.face.shape[1], len(recipe.landmarks)
    measures = np.empty((len(values), recipe.n_measures), np.float32)
    measures[:, n_face:] = values[:, n_landmarks:]
    rooted = measures[:, recipe.rooted]
    measures[:, recipe.rooted] = np.copysign(np.sqrt(np.abs(rooted)), rooted)
    for start in range(0, len(measures) if n_face else 0, ALIGN_FRAMES):
        rows = slice(start, start + ALIGN_FRAMES)
        points = np.stack(np.split(values[rows, :n_landmarks], 2, axis=1), axis=-1)
        with np.errstate(invalid="ignore"):
            faces = align(to_49(points))
            faces[faces[:, NOSE_TIP, 1] < 0, :, 1] *= -1  # it was mirrored, or its y pointed up
            measures[rows, :n_face] = faces.reshape(len(points), -1) @ recipe.face
    return measures


def _measures(recipe: Recipe, person: Person, values: FloatArray) -> tuple[Person, FloatArray]:
    """The person's usable frames, and their measures with NaN where one is missing."""
    measures = measure(recipe, values)
    finite = np.isfinite(measures)
    if finite.all():
        return person, measures
    measures[~finite] = np.nan
    usable = np.asarray(finite.any(axis=1))
    return person.take(usable), measures[usable]


def _quantiles(measures: FloatArray, shares: list[float]) -> FloatArray:
    """Like `np.nanquantile` on evenly spread rows, and NaN with too few, at a tenth of its cost."""
    if not len(measures):
        return np.full((len(shares), measures.shape[1]), np.nan, np.float32)
    ranked = np.sort(measures[:: ceil(len(measures) / MAX_QUANTILE_FRAMES)].T)
    counts = np.sum(~np.isnan(ranked), axis=1)
    place, each = np.outer(shares, counts - 1), np.arange(len(ranked))
    below, above = (ranked[each, end(place).astype(int)] for end in (np.floor, np.ceil))
    return (below + (above - below) * (place % 1)).astype(np.float32)


def _own_quantiles(recipe: Recipe, person: Person, measures: FloatArray) -> FloatArray:
    """The person's median and the recipe's quantiles; NaN with too few frames."""
    # Neutral pictures are often added for reference, and the next study may have none.
    active = measures[~person.neutral] if person.neutral.any() else measures
    shares = [0.5, *recipe.quantiles.values()]
    return _quantiles(active if len(active) >= MIN_FRAMES else active[:0], shares)


def _rests(person: Person, measures: FloatArray) -> tuple[FloatArray, IntArray]:
    """Each sequence's mean neutral frame, or else the person's; and each frame's row in them."""
    shown, owner = np.unique(person.sequence[person.neutral], return_inverse=True)
    at_rest = measures[person.neutral]
    groups = [*(at_rest[owner == k] for k in range(len(shown))), at_rest]
    with np.errstate(invalid="ignore"):
        rests = [np.nansum(g, axis=0) / np.sum(~np.isnan(g), axis=0) for g in groups]
    has_own = np.isin(person.sequence, shown)
    which = np.where(has_own, np.searchsorted(shown, person.sequence), len(shown))
    return np.array(rests, np.float32), which


def _clock(person: Person, longest: int) -> IntArray:
    """Frame numbers that keep rising across sequences, with a gap that no window bridges."""
    steps = np.minimum(np.diff(person.frame), longest + 1)
    return np.r_[0, np.cumsum(np.where(np.diff(person.sequence) == 0, steps, longest + 1))]


def window_means(values: FloatArray, clock: IntArray, reaches: list[int]) -> list[FloatArray]:
    """For each reach, the mean of the rows whose `clock` is no further from a row's own."""
    sums = np.zeros((len(values) + 1, values.shape[1]), values.dtype)
    np.cumsum(values, axis=0, out=sums[1:])
    means = []
    for reach in reaches:
        first, last = np.searchsorted(clock, [clock - reach, clock + reach + 1])
        means.append(sums.take(last, axis=0) - sums.take(first, axis=0))
        means[-1] *= (1 / (last - first)).astype(values.dtype)[:, None]
    return means


def _time_views(centred: FloatArray, clock: IntArray, reaches: dict[str, int]) -> list[FloatArray]:
    """A steadier level, how much a measure moves about, and its change from the long run."""
    missing = np.isnan(centred)
    centred = np.where(missing, 0, centred) if missing.any() else centred
    near, middle, far = window_means(centred, clock, list(reaches.values()))
    motion = window_means(np.abs(centred - middle), clock, [reaches["motion"]])[0]
    np.sqrt(np.abs(motion, out=motion), out=motion)
    gaps = np.diff(clock, prepend=-np.inf, append=np.inf)
    motion[np.minimum(gaps[1:], gaps[:-1]) > reaches["motion"]] = np.nan
    views = [near, motion, near - far]
    return [np.where(missing, np.nan, view) for view in views] if missing.any() else views


def describe(
    recipe: Recipe, person: Person, values: FloatArray
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Row numbers and features of a person's usable frames, a chunk at a time.

    Features are indexed [view, frame, measure], and are NaN where a view cannot be had.
    """
    person, measures = _measures(recipe, person, values)
    rests, which_rest = _rests(person, measures) if recipe.rest else (measures, person.rows)
    own = _own_quantiles(recipe, person, measures)
    if len(measures) < recipe.enough:  # a short clip may show one expression throughout
        own += (1 - len(measures) / recipe.enough) * (recipe.average - own)
    median, *quantiles = own
    reach = sum(recipe.reaches.values())
    clock = _clock(person, reach)
    step = max(CHUNK_VALUES // recipe.n_features, 4 * reach, 1)
    for start in range(0, len(measures), step):
        rows = slice(start, start + step)
        level = measures[rows]
        features = np.empty((len(recipe.views), *level.shape), np.float32)
        references = [
            np.zeros_like(median),
            *([rests[which_rest[rows]]] if recipe.rest else []),
            *quantiles,
        ]
        for view, reference in zip(features, references):
            np.subtract(level, reference, out=view)
        if recipe.reaches:
            around = slice(max(start - reach, 0), start + step + reach)
            views = _time_views(measures[around] - median, clock[around], recipe.reaches)
            for view, whole in zip(features[len(references) :], views):
                view[:] = whole[start - around.start :][:step]
        yield person.rows[rows], features


@one_blas_thread()
def choose_recipe(frames: pd.DataFrame) -> Recipe:
    """The views that these frames can fill: rest needs neutral frames, and time needs video."""
    columns, landmarks = feature_columns(frames), landmark_columns(frames)
    if not columns:
        raise InputError("The measurements have no landmarks, detector columns or other numbers.")
    others = [name for name in columns if name not in landmarks]
    face = (face_measures() if landmarks else np.zeros((0, 0))).astype(np.float32)
    rooted = [k for k, name in enumerate(others, face.shape[1]) if kind_of(name) == SCORE]
    plain = Recipe(landmarks, others, face, rooted, False, {}, {}, np.zeros(0), 0)
    n_frames = with_rest = with_quantiles = 0
    smoothness = []
    measured = [numbers(frames[name]) for name in plain.columns]
    everyone = people(frames)
    for whole in everyone:
        n_frames += len(whole.rows)
        if whole.neutral.any():
            with_rest += len(whole.rows)
        if np.sum(~whole.neutral) >= MIN_FRAMES:
            with_quantiles += len(whole.rows)
        start = whole.take(slice(1024))
        smoothness.append(_smoothness(*_measures(plain, start, values_of(start, measured))))
    n_pairs, n_seen, correlation = np.sum(smoothness, axis=0)
    recipe = replace(plain, rest=with_rest > n_frames / 2)
    if n_pairs > n_seen / 2 and correlation > 0.1 * n_pairs and plain.n_measures <= WIDE:
        recipe = replace(recipe, quantiles=VIDEO_QUANTILES, reaches=REACHES)
        return _with_average_person(recipe, everyone, measured)
    recipe = replace(recipe, quantiles=STILL_QUANTILES if with_quantiles > n_frames / 2 else {})
    return replace(recipe, average=np.zeros((1 + len(recipe.quantiles), recipe.n_measures)))


def _with_average_person(
    recipe: Recipe, everyone: list[Person], measured: list[FloatArray]
) -> Recipe:
    samples = [person.take(slice(None, None, len(person.rows) // 256 + 1)) for person in everyone]
    quantiles = [
        _own_quantiles(recipe, *_measures(recipe, each, values_of(each, measured)))
        for each in samples
    ]
    average = np.ma.masked_invalid(quantiles).mean(axis=0).filled(0).astype(np.float32)
    usual = np.median([len(person.rows) for person in everyone])
    return replace(recipe, average=average, enough=int(min(usual / 2, ENOUGH_FRAMES)))


def _smoothness(person: Person, measures: FloatArray) -> tuple[int, int, float]:
    """Pairs of neighbouring frames, frames, and the pairs' summed correlation about the mean.

    Still pictures may be numbered like video, and averaging over them would only add noise.
    """
    pairs = np.flatnonzero(np.diff(_clock(person, REACHES["near"])) <= REACHES["near"])
    if len(pairs) < 10:
        return 0, len(measures), 0.0
    table = pd.DataFrame(measures)
    scaled = ((table - table.mean()) / table.std()).fillna(0).to_numpy()
    return len(pairs), len(measures), float(np.mean(scaled[pairs] * scaled[pairs + 1]) * len(pairs))
