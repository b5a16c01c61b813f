"""MLML on held-out subjects, with a share of the training labels hidden (§4.1)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.preprocessing import StandardScaler

from aurepro.evaluation import Fold, hide_labels
from aurepro.mlml import MLML, FrameSet, build_problem, lda_directions, solve
from aurepro.paper.cache import shared
from aurepro.paper.mlml.features import seen_through
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray, Labels, check_number
from aurepro.runtime.parallel import parallel_map

Masks = FloatArray
"""Masks by frames by AUs: the labels that each mask provides, and NaN where it hides them."""


def draw_masks(labels: Labels, share: float, n_masks: int, seed: int) -> Masks:
    """Keep each label with probability `share`, `n_masks` times; once if that keeps them all."""
    check_number("n_masks", n_masks, 1, whole=True)
    seeds = np.random.SeedSequence(seed).generate_state(1 if share == 1 else n_masks)
    return np.array([hide_labels(labels, share, int(each)) for each in seeds])


def without(labels: FloatArray, rows: IntArray) -> FloatArray:
    """A copy of labels, or of masks, in which these frames have none."""
    hidden = labels.copy()
    hidden[..., rows, :] = np.nan
    return hidden


def pooled(
    run_fold: Callable[[Fold], FloatArray], folds: Sequence[Fold], shape: tuple[int, ...]
) -> FloatArray:
    """Each frame's row from the fold that tests it, of an array whose rows are frames."""
    rows = np.full(shape, np.nan)
    for (_, test), result in zip(folds, parallel_map(run_fold, folds)):
        rows[..., test, :] = result
    return rows


def _fit_fold(
    model: MLML, view: BaseEstimator, X: FloatArray, masks: Masks, fold: Fold
) -> FloatArray:
    train, test = fold
    features = seen_through(view, X, train)
    return np.array([clone(model).fit(features, Y).scores_[test] for Y in without(masks, test)])


@shared
def mlml_scores(
    model: MLML, view: BaseEstimator, X: FloatArray, masks: Masks, folds: Sequence[Fold]
) -> FloatArray:
    """The held-out scores z, shaped like `masks`. Present means z > 0.

    A fold's test frames are in the graph with no labels, and `view` is fitted without them.
    """
    return pooled(partial(_fit_fold, model, view, X, masks), folds, masks.shape)


def _fit_fold_with_informed_lda(
    model: MLML, view: BaseEstimator, X: FloatArray, labels: Labels, masks: Masks, fold: Fold
) -> FloatArray:
    train, test = fold
    features = seen_through(view, X, train)
    frames = FrameSet(features, model.n_neighbors)
    directions = lda_directions(features, without(labels, test))
    problems = (
        build_problem(frames, Y, directions, model.beta, model.gamma, model.n_class_neighbors)
        for Y in without(masks, test)
    )
    return np.array([solve(problem, model.solver).scores[test] for problem in problems])


@shared
def scores_with_informed_lda(
    model: MLML,
    view: BaseEstimator,
    X: FloatArray,
    labels: Labels,
    masks: Masks,
    folds: Sequence[Fold],
) -> FloatArray:
    """As `mlml_scores`, but the LDA also sees the training labels that the masks hide.

    This is for the study of the flat curve only: it does not measure learning from fewer labels.
    """
    run_fold = partial(_fit_fold_with_informed_lda, model, view, X, labels, masks)
    return pooled(run_fold, folds, masks.shape)


def _project_fold(view: BaseEstimator, X: FloatArray, labels: Labels, fold: Fold) -> FloatArray:
    train, test = fold
    features = seen_through(view, X, train)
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
    view: BaseEstimator, X: FloatArray, labels: Labels, folds: Sequence[Fold]
) -> tuple[FloatArray, FloatArray]:
    """Each AU's held-out LDA projection, and what the nearer class mean on it says of every AU.

    The projections are in training standard deviations. The predictions are indexed
    [projection, frame, AU].
    """
    shape = (1 + labels.shape[1], *labels.shape)
    rows = pooled(partial(_project_fold, view, X, labels), folds, shape)
    return rows[0], rows[1:]
