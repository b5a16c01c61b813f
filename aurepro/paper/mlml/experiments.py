"""MLML on held-out subjects, with a share of the training labels hidden (§4.1)."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler

from aurepro.evaluation import Fold, hide_labels, pool
from aurepro.mlml import MLML, FrameSet, build_problem, lda_directions, solve
from aurepro.paper.cache import shared
from aurepro.paper.mlml.inputs import preprocess
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels, check_number
from aurepro.runtime.parallel import parallel_map

Masks = FloatArray
"""Masks by frames by AUs: the labels that each mask provides, and NaN where it hides them."""


def draw_masks(labels: Labels, share: float, n_masks: int, seed: int) -> Masks:
    """Keep each label with probability `share`, `n_masks` times; once if that keeps them all."""
    check_number("n_masks", n_masks, 1, whole=True)
    seeds = np.random.SeedSequence(seed).generate_state(1 if share == 1 else n_masks)
    return np.array([hide_labels(labels, share, int(each)) for each in seeds])


def training_labels(labels: FloatArray, train: IntArray) -> FloatArray:
    """A copy of labels, or of masks, in which only these frames have any."""
    provided = np.full(labels.shape, np.nan)
    provided[..., train, :] = labels[..., train, :]
    return provided


@shared
def mlml_scores(
    model: MLML, preprocessor: BaseEstimator, X: FloatArray, masks: Masks, folds: Sequence[Fold]
) -> FloatArray:
    """The held-out scores z, shaped like `masks`. Present means z > 0.

    A fold's test frames are in the graph with no labels, and `preprocessor` is fitted without them.
    """

    def run_fold(fold: Fold) -> FloatArray:
        train, test = fold
        features = preprocess(preprocessor, X, train)
        return model.scores_by_mask(features, training_labels(masks, train))[:, test]

    return pool(folds, parallel_map(run_fold, folds), masks.shape)


@shared
def scores_with_informed_lda(
    model: MLML,
    preprocessor: BaseEstimator,
    X: FloatArray,
    labels: Labels,
    masks: Masks,
    folds: Sequence[Fold],
) -> FloatArray:
    """As `mlml_scores`, but the LDA also sees the training labels that the masks hide.

    This is for the study of the flat curve only: it does not measure learning from fewer labels.
    """

    def run_fold(fold: Fold) -> list[FloatArray]:
        train, test = fold
        features = preprocess(preprocessor, X, train)
        frames = FrameSet(features, model.n_neighbors)
        directions = lda_directions(features, training_labels(labels, train))
        problems = (
            build_problem(frames, Y, directions, model.beta, model.gamma, model.n_class_neighbors)
            for Y in training_labels(masks, train)
        )
        return [solve(problem, model.solver).scores[test] for problem in problems]

    return pool(folds, parallel_map(run_fold, folds), masks.shape)


def _project_fold(
    preprocessor: BaseEstimator, X: FloatArray, labels: Labels, fold: Fold
) -> FloatArray:
    train, test = fold
    features = preprocess(preprocessor, X, train)
    projected = features @ lda_directions(features[train], labels[train])
    projected = StandardScaler().fit(projected[train]).transform(projected)

    def distances(members: BoolArray) -> FloatArray:
        """From each test frame to a class's training mean, indexed [projection, frame, AU]."""
        with np.errstate(invalid="ignore"):
            means = projected[train].T @ members / members.sum(axis=0)
        return np.abs(projected[test].T[:, :, None] - means[:, None])

    nearer_present = distances(labels[train] == 1) < distances(labels[train] == 0)
    return np.concatenate([projected[None, test], nearer_present])


def projections_across_aus(
    preprocessor: BaseEstimator, X: FloatArray, labels: Labels, folds: Sequence[Fold]
) -> tuple[FloatArray, FloatArray]:
    """Each AU's held-out LDA projection, and what the nearer class mean on it says of every AU.

    The projections are in training standard deviations. The predictions are indexed
    [projection, frame, AU].
    """
    shape = (1 + labels.shape[1], *labels.shape)
    rows = pool(folds, parallel_map(partial(_project_fold, preprocessor, X, labels), folds), shape)
    return rows[0], rows[1:]
