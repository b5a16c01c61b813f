"""The first task: label people, or videos, of whom the coder has seen no code."""

from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from aurepro.coder.examples import Examples, spread
from aurepro.coder.learner import fit_scaler, learn_model
from aurepro.coder.model import Model
from aurepro.coder.prior import partly_coded
from aurepro.coder.time.clock import nearest
from aurepro.evaluation.folds import Fold, Split, pool
from aurepro.features.table import FeatureTable
from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.parallel import parallel_map
from aurepro.study.coding import Coding
from aurepro.study.verdict.baselines import baseline_labels
from aurepro.study.verdict.scores import INFORMED, OURS


class Unseen(NamedTuple):
    """What models that never saw a unit's codes said of it."""

    labels: Labels
    expected: FloatArray
    by_method: dict[str, Labels]
    """Our labels and each baseline's, for the examples."""


def honest_split(examples: Examples, seed: int) -> Split:
    """The examples' folds; none if they would put near-copies of a picture on both sides.

    That happens where each frame of a video has a name of its own, and nobody's subject is known.
    """
    split, n = examples.split(seed), len(examples.codes)
    if split.unit != "sequences" or examples.clips is not None or n < 30:
        return split
    points = fit_scaler(examples.recipe, examples.features)(examples.features)
    asked = spread(np.arange(n), 500)
    distances = euclidean_distances(points[asked], points)
    usual = np.median(distances)
    distances[split.groups[asked, None] == split.groups] = np.inf
    # Frames of a video are most like those whose names come next to theirs, and very like them.
    by_name = np.mean(np.abs(distances.argmin(axis=1) - asked) <= max(n / 50, 1)) > 0.4
    by_looks = examples.recipe.landmarks and np.median(distances.min(axis=1)) < 0.3 * usual
    return Split("copies", np.zeros(n, int), []) if by_name or by_looks else split


def nearest_examples(coding: Coding, split: Split) -> IntArray:
    """For each frame, the example with whose unit it is held out."""
    if split.unit != "subjects":
        return nearest(coding.clock, coding.examples.clock)
    coded, first = np.unique(coding.examples.person, return_index=True)
    example = np.resize(first, len(coding.table.people))  # uncoded people are dealt out in turn
    example[coded] = first
    return example[coding.table.person]


def label_unseen(coding: Coding, split: Split) -> Unseen:
    """Learn again in each fold, and label all the frames of its held-out units."""
    table, examples, given = coding.table, coding.examples, coding.given
    informed = bool(partly_coded(examples.codes[:, ~coding.model.graded]).any())
    fits = parallel_map(partial(_fit_fold, examples, coding.model.seed, informed), split.folds)
    labels, expected = np.full((2, *given.shape), np.nan, np.float32)
    helped, example = np.full(examples.codes.shape, np.nan), nearest_examples(coding, split)
    for (_, test), (model, _) in zip(split.folds, fits):
        own = np.isin(example, test)
        people = np.unique(table.person[own])
        part, rows = table.only(people), np.isin(table.person, people)
        found = model.predict(part, model.given(part, None))
        labels[own], expected[own] = found.labels[own[rows]], found.expected[own[rows]]
        if informed:
            places = np.searchsorted(np.flatnonzero(rows), examples.places[test])
            helped[test] = _informed(model, part, given[rows])[places]
    # An AU that a fold could not learn is a miss, and must not drop out of the score.
    by_method = {OURS: np.nan_to_num(labels[examples.places])} if fits else {}
    if fits and informed:
        by_method[INFORMED] = np.where(coding.model.graded, np.nan, np.nan_to_num(helped))
    for method in fits[0][1] if fits else []:
        parts = [baselines[method] for _, baselines in fits]
        by_method[method] = pool(split.folds, parts, examples.codes.shape)
    return Unseen(labels, expected, by_method)


def _fit_fold(
    examples: Examples, seed: int, with_prior: bool, fold: Fold
) -> tuple[Model, dict[str, Labels]]:
    train, test = fold
    known = examples.take(train)
    return learn_model(known, seed, with_prior), baseline_labels(known, examples.features[:, test])


def _informed(model: Model, table: FeatureTable, given: Labels) -> Labels:
    """Each AU's labels when about half of a person's other AUs are given, and never itself."""
    rng = np.random.default_rng(model.seed)
    half = (rng.random((len(table.people), len(model.aus))) < 0.5)[table.person]
    from_half, from_rest = (
        model.predict(table, np.where(shown & ~model.graded, given, np.nan)).labels
        for shown in (half, ~half)
    )
    return np.where(half, from_rest, from_half)
