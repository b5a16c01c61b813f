"""Score the whole procedure on held-out people, beside the baselines."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from aurepro.coder.examples import Examples
from aurepro.coder.learner import learn_regression
from aurepro.coder.prior import Prior, learn_prior, partly_coded
from aurepro.data.frames import occurrence_columns
from aurepro.evaluation import Fold, pool
from aurepro.runtime.arrays import FloatArray, Labels
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.parallel import parallel_map
from aurepro.study.verdict.baselines import baseline_labels
from aurepro.study.verdict.scores import INFORMED, OURS, score_tables
from aurepro.study.verdict.trust import find_slips, judge

WORDS = {
    "subjects": (
        "Tested on {} held-out subjects",
        "Each person was coded by a model that saw none of their codes, so the scores are what to "
        "expect for new people, recorded in the same way.",
    ),
    "sequences": (
        "Tested on {} held-out videos, not on new people",
        "Fewer than three coded subjects are known, so whole videos were held out. The same person "
        "may be on both sides: the scores apply to more video of these people, and to nobody else.",
    ),
    "blocks": (
        "Tested on {} held-out blocks of time, not on new people",
        "Fewer than three videos have codes, so long stretches of them were held out. The scores "
        "apply to the rest of these videos, and to no other video or person.",
    ),
    "nothing": (
        "Not tested",
        "The codes are too few, or too much alike, so nothing is known about the accuracy.",
    ),
}


@dataclass(frozen=True)
class Assessment:
    """How well codes that the coder never saw were predicted."""

    held_out: str
    """`subjects`, `sequences`, `blocks` or `nothing`."""
    n_groups: int
    table: pd.DataFrame
    """verdict.csv: method, au, metric, value, low, high. The metric `icc` marks an intensity."""
    gains: pd.DataFrame
    """Our mean minus each baseline's, on its AUs: baseline, metric, value, low, high."""
    aus: pd.DataFrame
    """For each code column: coded, present, trust and reason."""
    slips: pd.DataFrame
    """Given codes that the face seems to contradict: the key, au, code and expected."""

    @property
    def title(self) -> str:
        return WORDS[self.held_out][0].format(self.n_groups)

    @property
    def meaning(self) -> str:
        return WORDS[self.held_out][1]


@one_blas_thread()
def assess(frames: pd.DataFrame, codes: pd.DataFrame, examples: Examples, seed: int) -> Assessment:
    """Cross-validate everything that the coder fits and chooses. `codes` are row for row."""
    kind, groups, folds = examples.split(seed)
    scores, predictions = cross_validate(examples, folds, seed)
    table, gained = score_tables(examples, predictions, groups, seed)
    trust = judge(examples, table[table["method"] == OURS], kind, groups)
    counts = pd.DataFrame({"coded": codes.count(), "present": codes.gt(0).sum()})
    slips = find_slips(frames, examples, scores, trust["trust"].isin(["good", "fair"]).tolist())
    kind, n_groups = ("nothing", 0) if table.empty else (kind, len(np.unique(groups)))
    return Assessment(kind, n_groups, table, gained, counts.loc[trust.index].join(trust), slips)


def _run_fold(examples: Examples, seed: int, fold: Fold) -> tuple[FloatArray, dict[str, Labels]]:
    train, test = (examples.take(rows) for rows in fold)
    unseen = replace(test, codes=np.full_like(test.codes, np.nan))
    with one_blas_thread():
        regression, held_out = learn_regression(train, seed)
        scores = {OURS: regression.scores(test.features)}
        if partly_coded(examples.codes[:, : len(occurrence_columns(examples.aus))]).any():
            scores[INFORMED] = _informed(
                learn_prior(train, held_out, seed), scores[OURS], test, seed
            )
        # An AU that this fold could not learn is a miss, and must not drop out of the score.
        labels = {
            method: np.nan_to_num(regression.decide(each, unseen.codes))
            for method, each in scores.items()
        }
        return scores[OURS], labels | baseline_labels(train, unseen)


def _informed(prior: Prior, scores: FloatArray, test: Examples, seed: int) -> FloatArray:
    """The scores as they would be in a partly coded frame, corrected by its other codes."""
    informed, cells = scores.copy(), np.s_[:, prior.columns]
    if prior.strength > 0:
        informed[cells] += prior.tested(
            scores[cells], test.codes[cells], np.random.default_rng(seed)
        )
    return informed


def cross_validate(
    examples: Examples, folds: list[Fold], seed: int
) -> tuple[FloatArray, dict[str, Labels]]:
    """Our held-out scores, and every method's held-out labels."""
    results, shape = parallel_map(partial(_run_fold, examples, seed), folds), examples.codes.shape
    scores, labels = [each[0] for each in results], [each[1] for each in results]
    methods = labels[0] if folds else {}
    return pool(folds, scores, shape), {
        method: pool(folds, [each[method] for each in labels], shape) for method in methods
    }
