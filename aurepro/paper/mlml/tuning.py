"""The baselines on held-out subjects, with features, settings and thresholds from inner folds.

The subjects are dealt into a few blocks. One choice serves all the test subjects of a block, and
is made on the provided labels of the other blocks alone.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.evaluation import Fold, pool, tuning_folds
from aurepro.mlml.baselines import MLRGL, SMSE2, Baseline, MCPos, MLMLExact
from aurepro.paper.cache import shared
from aurepro.paper.mlml.experiments import Masks, training_labels
from aurepro.paper.mlml.inputs import Preprocessors, preprocess
from aurepro.runtime.arrays import FloatArray, Labels
from aurepro.runtime.parallel import parallel_map

# Each range surrounds the best setting of a wider sweep on the simulated CK+.
SMOOTHING = list(product((0.01, 0.1, 1.0), (0.01, 0.1)))
CANDIDATES: dict[str, list[Baseline]] = {
    "smse2": [SMSE2(mu, nu) for mu, nu in SMOOTHING],
    "mlr-gl": [MLRGL(C, width) for C, width in product((0.3, 3.0), (0.5, 2.0, 8.0))],
    "mc-pos": [MCPos(1e-5, lam) for lam in (0.003, 0.01, 0.03)] + [MCPos(1e-4, 0.1)],
    "mlml-exact": [MLMLExact(mu, nu) for mu, nu in SMOOTHING],
}
PREPROCESSORS = ("components", "everything")
N_INNER_FOLDS = 4
PRIOR_LABELS = 20  # an AU's frequency is pulled toward that of all AUs, as by this many labels


class Choice(NamedTuple):
    """What the inner folds prefer, and the mean F1 that it reached there."""

    preprocessor: str
    model: Baseline
    thresholds: FloatArray
    inner_f1: float


class Tuned(NamedTuple):
    """A baseline at one share of the labels."""

    choices: list[list[Choice]]
    """By block and by mask."""
    scores: FloatArray
    predicted: FloatArray


def tuned_baseline(
    models: Sequence[Baseline],
    preprocessors: Preprocessors,
    X: FloatArray,
    masks: Mapping[float, Masks],
    blocks: Sequence[Fold],
    folds: Sequence[Fold],
    keys: pd.DataFrame,
    seed: int,
) -> dict[float, Tuned]:
    """`choose` and then `baseline_scores`, for every share's masks.

    They go through together, so that what depends on no label is done once per fold.
    """
    stacked = np.concatenate(list(masks.values()))
    choices = choose(models, preprocessors, X, stacked, blocks, keys, seed)
    scores, predicted = baseline_scores(choices, preprocessors, X, stacked, blocks, folds)
    by_share, start = {}, 0
    for share, each in masks.items():
        own = slice(start, start + len(each))
        by_share[share] = Tuned([block[own] for block in choices], scores[own], predicted[own])
        start = own.stop
    return by_share


def best_thresholds(scores: FloatArray, labels: Labels) -> tuple[FloatArray, float]:
    """A threshold per AU for held-out scores, and its mean F1 on the provided labels.

    A few labels cannot fix each AU's threshold freely, so each candidate has one number: the factor
    by which every AU is predicted more often than it is provided, a common threshold, or a common
    number of standard deviations above each AU's mean score.
    """
    n_given, n_present = np.sum(~np.isnan(labels), axis=0), np.nansum(labels, axis=0)
    overall = n_present.sum() / max(n_given.sum(), 1)
    frequencies = (n_present + PRIOR_LABELS * overall) / (n_given + PRIOR_LABELS)
    rates = np.outer([0.8, 1, 1.2, 1.5, 2], frequencies).clip(max=1)
    ranks = np.round((1 - rates) * (len(scores) - 1)).astype(int)
    per_au = np.take_along_axis(np.sort(scores, axis=0), ranks, axis=0)
    common = np.quantile(scores, np.linspace(0.4, 0.9, 11))
    standard = scores.mean(axis=0) + np.outer([0, 0.3, 0.6, 0.9], scores.std(axis=0))
    candidates = np.vstack([per_au, np.outer(common, np.ones_like(frequencies)), standard])
    called = (scores > candidates[:, None]) & ~np.isnan(labels)
    hits = (called & (labels == 1)).sum(axis=1)
    f1 = 2 * hits / np.maximum(called.sum(axis=1) + n_present, 1)
    f1 = f1.sum(axis=1) / max(np.count_nonzero(n_given), 1)
    return candidates[f1.argmax()], float(f1.max())


@shared
def choose(
    models: Sequence[Baseline],
    preprocessors: Preprocessors,
    X: FloatArray,
    masks: Masks,
    blocks: Sequence[Fold],
    keys: pd.DataFrame,
    seed: int,
) -> list[list[Choice]]:
    """For each block and each mask, the best of one baseline's candidates on the other blocks.

    `keys` holds each frame's `subject` and `sequence`, by which the inner folds are made.
    """

    def run_block(block: Fold) -> list[Choice]:
        others, _ = block
        folds = tuning_folds(keys.iloc[others], N_INNER_FOLDS, seed)
        tried: list[list[Choice]] = [[] for _ in masks]
        for name in PREPROCESSORS:
            features = preprocess(getattr(preprocessors, name), X[others], np.arange(len(others)))
            prepared = models[0].prepare(features)
            for model, (labels, choices) in product(models, zip(masks[:, others], tried)):
                parts = [
                    model.solve(prepared, training_labels(labels, train))[0][test]
                    for train, test in folds
                ]
                scores = pool(folds, parts, labels.shape)
                choices.append(Choice(name, model, *best_thresholds(scores, labels)))
        return [max(choices, key=lambda choice: choice.inner_f1) for choices in tried]

    return parallel_map(run_block, blocks)


def commonest(choices: list[list[Choice]]) -> str:
    """The preprocessor and settings that were chosen most often over blocks and masks, in words."""
    counts = Counter(_describe(choice) for block in choices for choice in block)
    ((description, count),) = counts.most_common(1)
    return f"{description} ({count} of {counts.total()})"


def _describe(choice: Choice) -> str:
    settings = choice.model.get_params()
    tuned = [name for name in settings if name not in ("threshold", "tol", "max_iter")]
    return ", ".join([choice.preprocessor, *(f"{name} {settings[name]:g}" for name in tuned)])


@shared
def baseline_scores(
    choices: list[list[Choice]],
    preprocessors: Preprocessors,
    X: FloatArray,
    masks: Masks,
    blocks: Sequence[Fold],
    folds: Sequence[Fold],
) -> tuple[FloatArray, FloatArray]:
    """The held-out scores and predictions, each shaped like `masks`, under each block's choice."""

    def run_fold(fold: Fold) -> FloatArray:
        train, test = fold
        (chosen,) = (each for each, (_, held) in zip(choices, blocks) if np.isin(test, held).all())
        prepared = {
            name: chosen[0].model.prepare(preprocess(getattr(preprocessors, name), X, train))
            for name in {choice.preprocessor for choice in chosen}
        }
        scores = [
            choice.model.solve(prepared[choice.preprocessor], labels)[0][test]
            for choice, labels in zip(chosen, training_labels(masks, train))
        ]
        return np.array([scores, [z > choice.thresholds for z, choice in zip(scores, chosen)]])

    scores, predicted = pool(folds, parallel_map(run_fold, folds), (2, *masks.shape))
    return scores, predicted
