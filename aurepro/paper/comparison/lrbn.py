"""A user's classifiers in the LRBN paper's Tables II and IV, alone and corrected by the prior."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from aurepro.data.frames import INTENSITY, OCCURRENCE
from aurepro.evaluation import Fold, subject_folds
from aurepro.paper.cache import current_processes
from aurepro.paper.comparison.estimators import Job, Material, Predictions, fold_name, run_method
from aurepro.paper.lrbn.experiments import held_out, paper_network, three_methods
from aurepro.paper.lrbn.image_driven import N_INNER_FOLDS, ClassifierFit, inner_splits
from aurepro.paper.lrbn.networks import infer_fold, with_prior
from aurepro.paper.lrbn.samples import Sample, paper_sample, whole_sample
from aurepro.runtime.arrays import IntArray, Labels
from aurepro.runtime.parallel import parallel_map

METHODS = ("image-driven", "model-based", "expression", "always-present")
METRICS = {OCCURRENCE: ("f1", "exact-match"), INTENSITY: ("pcc", "icc", "mse")}
N_HIDDEN = 6


def run(
    methods: Mapping[str, Any],
    frames: pd.DataFrame,
    task: str,
    aus: list[str],
    database: str | None,
    seed: int,
) -> tuple[Labels, IntArray, Predictions]:
    """The true labels, the groups that intervals resample, and every method's predictions."""
    sample = paper_sample(task, database, frames) if database else whole_sample(task, frames, aus)
    folds = sample.folds(seed)
    # The user's go first, so that a fault in one shows at once.
    own = {name: _measure(name, each, sample, folds, seed) for name, each in methods.items()}
    network = paper_network(sample, N_HIDDEN, seed)
    with current_processes():
        fits: dict[str, Any] = three_methods(sample, folds, N_HIDDEN, seed)
        networks = [with_prior(network, fold.prior) for fold in fits["model-based"]]
        for name, measured in own.items():
            fits[name] = measured
            fits[f"{name}+lrbn"] = parallel_map(
                lambda pair: infer_fold(pair[0], sample, pair[1]), list(zip(networks, measured))
            )
    predicted = held_out(sample, fits)
    if task == OCCURRENCE:
        predicted = {"always-present": np.ones_like(sample.labels)} | predicted
    return sample.labels, sample.groups, {(None, metric): predicted for metric in METRICS[task]}


def _measure(
    name: str, estimator: Any, sample: Sample, folds: Sequence[Fold], seed: int
) -> list[ClassifierFit]:
    """Each fold's classifier, and the inner ones from which the network learns how it errs.

    Where each subject is a fold, inner folds of their own would cost five more fits apiece. So
    the subjects of a block share those of the other blocks, which hold no label of theirs.
    """
    subjects = sample.keys["subject"].to_numpy()
    blocks = folds if len(folds) <= N_INNER_FOLDS else subject_folds(subjects, N_INNER_FOLDS, seed)
    inner = [inner_splits(sample, others, seed) for others, _ in blocks]
    everything = np.arange(len(subjects))
    jobs = [
        Job(fold_name(folds, k, subjects), sample.training_rows(train, seed), everything)
        for k, (train, _) in enumerate(folds)
    ]
    block_of = [_block_of(test, blocks) for _, test in folds]
    for block, splits in enumerate(inner):
        within = fold_name(folds, block_of.index(block), subjects)
        for k, (train, _) in enumerate(splits, start=1):
            rows = sample.training_rows(train, seed)
            jobs.append(Job(f"inner fold {k} of {within}", rows, blocks[block][0]))
    highest = 1 if sample.task == OCCURRENCE else 5
    material = Material(sample.features, sample.labels[None], subjects, sample.aus, highest, False)
    done = zip(jobs, run_method(name, estimator, material, jobs, seed))

    def next_fit(test: IntArray) -> ClassifierFit:
        job, answers = next(done)
        guesses = np.full((len(subjects), len(sample.aus) + 1), np.nan, np.float32)
        guesses[job.asked, :-1] = answers.predicted
        return ClassifierFit(job.train, test, guesses)

    outer = [next_fit(test) for _, test in folds]
    inner_fits = [[next_fit(test) for _, test in splits] for splits in inner]
    return [fit._replace(inner=inner_fits[block]) for fit, block in zip(outer, block_of)]


def _block_of(test: IntArray, blocks: Sequence[Fold]) -> int:
    return next(k for k, (_, held) in enumerate(blocks) if np.isin(test, held).all())
