"""Score the whole procedure on held-out people, beside the baselines."""

from dataclasses import dataclass
from functools import partial
from itertools import compress, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from aurepro.coder.examples import Examples, gather_examples, split
from aurepro.coder.learner import learn, obstacle
from aurepro.evaluation import Estimate, Fold, gain, score
from aurepro.runtime.arrays import FloatArray, IntArray, Labels
from aurepro.runtime.blas import one_blas_thread
from aurepro.runtime.parallel import parallel_map
from aurepro.study.verdict.baselines import baseline_codes
from aurepro.study.verdict.trust import find_slips, judge

OURS = "aurepro"
RANGES = {"f1": (0, 1), "kappa": (-1, 1), "rate": (0, np.inf), "icc": (-1, 1)}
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
class Verdict:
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


def assess(frames: pd.DataFrame, codes: pd.DataFrame, seed: int = 0) -> Verdict:
    """Cross-validate everything that `AUCoder` fits and chooses. `codes` are row for row."""
    return assess_examples(frames, codes, gather_examples(frames, codes, seed), seed)


def assess_examples(
    frames: pd.DataFrame, codes: pd.DataFrame, examples: Examples, seed: int
) -> Verdict:
    """`assess`, given what `gather_examples` made of these frames, codes and seed."""
    with one_blas_thread():
        kind, groups, folds = split(examples, seed)
        scores, predictions = cross_validate(examples, folds, seed)
        table, gained = _tables(examples, predictions, groups, seed)
    trust = judge(examples, table[table["method"] == OURS], kind, groups)
    counts = pd.DataFrame({"coded": codes.count(), "present": codes.gt(0).sum()})
    slips = find_slips(frames, examples, scores, trust["trust"].isin(["good", "fair"]).tolist())
    kind, n_groups = ("nothing", 0) if table.empty else (kind, len(np.unique(groups)))
    return Verdict(kind, n_groups, table, gained, counts.loc[trust.index].join(trust), slips)


def _run_fold(examples: Examples, seed: int, fold: Fold) -> tuple[FloatArray, dict[str, Labels]]:
    train, test = (examples.take(rows) for rows in fold)
    test.codes[:] = np.nan
    with one_blas_thread():
        model = learn(train, seed)[0]
        scores = model.scores(test.features)
        # An AU that this fold could not learn is a miss, and must not drop out of the score.
        return scores, {OURS: np.nan_to_num(model.decide(scores)), **baseline_codes(train, test)}


def cross_validate(
    examples: Examples, folds: list[Fold], seed: int
) -> tuple[FloatArray, dict[str, Labels]]:
    """Our held-out scores, and every method's held-out codes."""
    scores = np.full(examples.codes.shape, np.nan, np.float32)
    predictions: dict[str, Labels] = {}
    results = parallel_map(partial(_run_fold, examples, seed), folds)
    for (_, test), (fold_scores, fold_codes) in zip(folds, results):
        scores[test] = fold_scores
        for method, codes in fold_codes.items():
            predictions.setdefault(method, np.empty_like(scores))[test] = codes
    return scores, predictions


def _tables(
    examples: Examples, predictions: dict[str, Labels], groups: IntArray, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each method's scores, and our gains over it, on the learnable columns that it codes."""
    aus, n_groups = [au.removesuffix("_intensity") for au in examples.aus], len(np.unique(groups))
    able = np.array([not obstacle(column) for column in examples.codes.T])
    is_intensity = np.char.endswith(examples.aus, "_intensity")
    rows, gained = [], []
    for (method, predicted), metric in product(predictions.items(), RANGES):
        columns = able & (is_intensity == (metric == "icc")) & ~np.isnan(predicted[0])
        if not columns.any():
            continue
        truth, theirs = examples.codes[:, columns], predicted[:, columns]
        names = list(compress(aus, columns))
        scored = score(truth, theirs, groups, names, [metric], seed)
        value, low, high = widen(scored[list(Estimate._fields)], n_groups, *RANGES[metric])
        if metric != "rate" and method != "always-present":
            n = [count_episodes(codes, groups, chance=metric != "f1") for codes in truth.T]
            lowest, highest = exact_interval(value, np.r_[n, sum(n)])
            low, high = np.fmin(low, lowest), np.fmax(high, highest)
        rows += [(method, au, metric, *ends) for au, *ends in zip(scored["au"], value, low, high)]
        if metric in ("f1", "kappa") and method != OURS:
            paired = gain(metric, truth, predictions[OURS][:, columns], theirs, groups, seed)
            gained.append((method, metric, *widen(paired, n_groups, -1, 1)))
    numbers = dict.fromkeys(Estimate._fields, float)
    return (
        pd.DataFrame(rows, columns=["method", "au", "metric", *numbers]).astype(numbers),
        pd.DataFrame(gained, columns=["baseline", "metric", *numbers]).astype(numbers),
    )


def widen(estimates: ArrayLike, n_groups: int, lowest: float, highest: float) -> FloatArray:
    """A bootstrap over few groups is too sure of itself: stretch it as Student's t would."""
    value, *ends = np.transpose(np.asarray(estimates))
    factor = stdtrit(n_groups - 1, 0.975) / 1.96 * np.sqrt(n_groups / (n_groups - 1))
    low, high = np.clip(value + factor * (ends - value), lowest, highest)
    return np.array([value, np.minimum(low, value), np.maximum(high, value)])


def count_episodes(codes: Labels, groups: IntArray, chance: bool) -> float:
    """How many unbroken runs of an AU there were to find.

    Agreement beyond `chance` rests on the rarer of present and absent, and less so near a half.
    """
    coded = ~np.isnan(codes)
    sought = codes[coded] > codes[coded].min()
    if chance and sought.mean() > 0.5:
        sought = ~sought
    starts = np.r_[True, np.diff(sought) | (np.diff(groups[coded]) != 0)]
    return np.sum(starts & sought) * (1 - chance * sought.mean())


def exact_interval(value: FloatArray, n_episodes: FloatArray) -> FloatArray:
    """An F1's interval, from Clopper and Pearson's for the share of hits among hits and errors.

    No resample of five hits holds a miss, so a bootstrap alone would run from 1 to 1.
    """
    hits, errors = n_episodes * value.clip(0, 1), 2 * n_episodes * (1 - value.clip(0, 1))
    share = np.array([betaincinv(hits, errors + 1, 0.025), betaincinv(hits + 1, errors, 0.975)])
    return 2 * share / (1 + share)
