"""The paper's image-driven method: SVM measurements, with settings chosen in the training fold."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.evaluation import Fold, mean_metric, tuning_folds
from aurepro.paper.cache import shared
from aurepro.paper.lrbn.classifiers import classify, feature_map
from aurepro.paper.lrbn.samples import Sample
from aurepro.runtime.arrays import FloatArray, IntArray
from aurepro.runtime.parallel import parallel_map

COSTS = np.array([30, 100, 300, 1000, 3000])
N_INNER_FOLDS = 5
CRITERION = {"occurrence": "f1", "intensity": "icc"}


class SVMVariant(NamedTuple):
    """One reading of the paper's "SVMs". The default is the plainest."""

    balanced: bool = False
    """The two sides of each SVM weigh the same, however rare one is."""
    ordinal: bool = False
    """An SVM per threshold between intensities, in place of one per intensity."""
    rbf: bool = False
    """A Gaussian kernel."""
    video: bool = False
    """Train on the sample's `video` too."""

    def __str__(self) -> str:
        words = ("class weights", "ordinal", "kernel", "more frames")
        return ", ".join(compress(words, self)) or "plain"


SVM_VARIANTS = {
    "occurrence": [SVMVariant(), SVMVariant(balanced=True)],
    "intensity": [
        SVMVariant(),
        SVMVariant(balanced=True),
        SVMVariant(balanced=True, ordinal=True),
        SVMVariant(balanced=True, ordinal=True, rbf=True),
        SVMVariant(balanced=True, ordinal=True, video=True),
        SVMVariant(balanced=True, ordinal=True, rbf=True, video=True),
    ],
}


class ClassifierFit(NamedTuple):
    """What the SVMs of one fold, or a user's classifiers, say of every frame of the sample."""

    train: IntArray
    """The rows that were trained on; on PAIN, resampled."""
    test: IntArray
    guesses: np.ndarray
    """A column per AU, and last the expression; NaN where there is no guess."""
    inner: "Sequence[ClassifierFit]" = ()
    """The same for each inner fold, whose rows all belong to this fold's training subjects."""
    inner_score: float = np.nan
    setting: str = ""

    @property
    def predicted(self) -> IntArray:
        """The AUs of the test frames."""
        return self.guesses[self.test, :-1]

    @property
    def out_of_fold(self) -> FloatArray:
        """Each training frame's guesses by the inner fit that had not seen it, and else NaN."""
        guesses = np.full(self.guesses.shape, np.nan)
        for fold in self.inner:
            guesses[fold.test] = fold.guesses[fold.test]
        return guesses


def measure(
    sample: Sample, folds: Sequence[Fold], variants: Sequence[SVMVariant], seed: int
) -> list[ClassifierFit]:
    """Each fold's SVMs, with the variant and the C that its inner folds prefer."""
    if sample.video is None:
        variants = list(dict.fromkeys(each._replace(video=False) for each in variants))
    by_variant = [_measure_variant(sample, folds, variant, seed) for variant in variants]
    return [max(fold, key=lambda each: each.inner_score) for fold in zip(*by_variant)]


@shared
def _measure_variant(
    sample: Sample, folds: Sequence[Fold], variant: SVMVariant, seed: int
) -> list[ClassifierFit]:
    return parallel_map(partial(_measure_fold, sample, variant, seed), folds)


def inner_splits(sample: Sample, train: IntArray, seed: int) -> list[Fold]:
    """The inner folds of some training frames, as rows of the whole sample."""
    inner = tuning_folds(sample.keys.iloc[train], N_INNER_FOLDS, seed)
    return [(train[fit], train[held]) for fit, held in inner]


def measure_at(
    sample: Sample, fold: Fold, variant: SVMVariant, costs: IntArray, seed: int
) -> list[ClassifierFit]:
    """One fold's SVMs at each of the `costs`, with nothing chosen."""
    outer, *trials = (
        _fit(sample, split, variant, costs, seed)
        for split in [fold, *inner_splits(sample, fold[0], seed)]
    )
    return [
        _keep(outer, k, k)._replace(inner=[_keep(trial, k, k) for trial in trials])
        for k in range(len(costs))
    ]


def _measure_fold(sample: Sample, variant: SVMVariant, seed: int, fold: Fold) -> ClassifierFit:
    splits = inner_splits(sample, fold[0], seed)
    trials = [_fit(sample, split, variant, COSTS, seed) for split in splits]
    rows = np.concatenate([test for _, test in splits])
    unseen = np.hstack([trial.guesses[:, trial.test] for trial in trials])
    # One C serves all AUs: a few dozen subjects are too few to choose one for each.
    scores = [mean_metric(CRITERION[sample.task], sample.labels[rows], g[:, :-1]) for g in unseen]
    hits = (unseen[..., -1] == sample.expression[rows]).sum(axis=1)
    chosen = [int(np.argmax(scores)), int(hits.argmax())]
    return _keep(_fit(sample, fold, variant, COSTS[chosen], seed), 0, 1)._replace(
        inner=[_keep(trial, *chosen) for trial in trials],
        inner_score=max(scores),
        setting=f"{variant}, C = {COSTS[chosen[0]]}",
    )


def _keep(trial: ClassifierFit, for_aus: int, for_expression: int) -> ClassifierFit:
    """Keep a trial's guesses at one cost for the AUs, and at one for the expression."""
    aus, expression = trial.guesses[for_aus, :, :-1], trial.guesses[for_expression, :, -1]
    return trial._replace(guesses=np.column_stack([aus, expression]))


def _fit(
    sample: Sample, fold: Fold, variant: SVMVariant, costs: IntArray, seed: int
) -> ClassifierFit:
    """A trial: its guesses have one more axis in front, for the costs."""
    rows, test = fold
    fit = sample.training_rows(rows, seed)
    parts = [(sample, fit)]
    if variant.video and sample.video is not None:
        sequences = pd.MultiIndex.from_frame(sample.keys.iloc[rows].drop_duplicates())
        same = pd.MultiIndex.from_frame(sample.video.keys).isin(sequences)
        parts.append((sample.video, np.flatnonzero(same)))
    features = np.vstack([part.features[at] for part, at in parts])
    targets = np.vstack([np.c_[part.labels[at], part.expression[at]] for part, at in parts])
    transform = feature_map(features, variant.rbf, seed, sample.standardise)
    ordinal = [variant.ordinal] * len(sample.aus)
    ordinal.append(variant.ordinal and sample.spec.expression_kind == "level")
    known, unseen = transform(features), transform(sample.features)
    return ClassifierFit(
        fit, test, classify(known, targets, unseen, costs, ordinal, variant.balanced)
    )
