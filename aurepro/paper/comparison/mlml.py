"""A user's classifiers in the MLML paper's Table 4, with most training labels hidden."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from aurepro.data.selection import paper_frames
from aurepro.evaluation import Fold, inner_groups, pool, subject_folds
from aurepro.mlml import MLML
from aurepro.mlml.baselines.base import MAX_FRAMES
from aurepro.mlml.baselines.completion import MAX_CELLS
from aurepro.paper.comparison.estimators import Job, Material, Predictions, fold_name, run_method
from aurepro.paper.mlml.experiments import Masks, draw_masks
from aurepro.paper.mlml.inputs import frame_features, with_features
from aurepro.paper.mlml.six_methods import six_methods
from aurepro.paper.mlml.tuning import CANDIDATES
from aurepro.runtime.arrays import FloatArray, IntArray, Labels

METHODS = (*CANDIDATES, "cut-selected", "cg-selected")
SHARES = (0.05, 0.1, 0.2, 0.5, 1.0)
N_MASKS, N_BLOCKS, N_FOLDS = 3, 4, 5


def run(
    methods: Mapping[str, Any],
    frames: pd.DataFrame,
    task: str,
    aus: list[str],
    database: str | None,
    seed: int,
) -> tuple[Labels, IntArray, Predictions]:
    """The true labels, the groups that intervals resample, and every method's predictions."""
    frames = with_features(paper_frames(database, frames) if database else frames)
    truth, subjects = frames[aus].to_numpy(dtype=float), frames["subject"].to_numpy()
    X, preprocessors = frame_features(frames)
    masks = {share: draw_masks(truth, share, N_MASKS, seed) for share in SHARES}
    n_folds, n_blocks = (None, N_BLOCKS) if database else (N_FOLDS, N_FOLDS)
    folds = subject_folds(subjects, n_folds, seed)
    # The user's go first, so that a fault in one shows at once.
    material = Material(X, np.concatenate(list(masks.values())), subjects, aus, 1, True)
    own = {name: _own(name, each, material, masks, folds, seed) for name, each in methods.items()}
    model = MLML(beta=5.0 if database == "semaine" else 1.0)  # as printed
    theirs = six_methods(
        model, frames, X, preprocessors, masks, n_blocks, seed, n_folds, _baselines(X)
    )
    results: Predictions = {(share, metric): {} for metric in theirs for share in SHARES}
    for metric, answers in theirs.items():
        for (name, share), each in answers.items():
            results[share, metric][name] = each
    for name, by_setting in own.items():
        for setting, each in by_setting.items():
            results[setting][name] = each
    return truth, inner_groups(frames), results


def _baselines(X: FloatArray) -> list[str]:
    if len(X) > MAX_FRAMES or X.size > MAX_CELLS:
        warnings.warn(
            f"The four baselines are left out: their matrices are dense, and take at most "
            f"{MAX_FRAMES:,} frames and {MAX_CELLS:,} feature values.",
            stacklevel=4,
        )
        return []
    return list(CANDIDATES)


def _own(
    name: str,
    estimator: Any,
    material: Material,
    masks: Mapping[float, Masks],
    folds: Sequence[Fold],
    seed: int,
) -> dict[tuple[float, str], FloatArray]:
    """A classifier's held-out predictions and scores at each share, shaped like its masks."""
    share_of = np.repeat(list(masks), [len(each) for each in masks.values()])
    names = [fold_name(folds, k, material.subjects) for k in range(len(folds))]
    fullest_first = range(len(share_of))[::-1]
    jobs = [
        Job(f"{called} with {share_of[mask]:.0%} of the labels", train, test, mask)
        for mask in fullest_first
        for called, (train, test) in zip(names, folds)
    ]
    answers = iter(run_method(name, estimator, material, jobs, seed))
    predicted, scores = np.empty((2, *material.masks.shape))
    for mask in fullest_first:
        parts = [next(answers) for _ in folds]
        predicted[mask], scores[mask] = pool(folds, parts, (2, *material.masks.shape[1:]))
    results = {(share, "f1"): predicted[share_of == share] for share in masks}
    if not np.isnan(scores).any():
        results |= {(share, "ap"): scores[share_of == share] for share in masks}
    return results
