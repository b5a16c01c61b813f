"""Pairs of AUs that the hand codes show together, in one person after another."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import stdtrit

from aurepro.coder.examples import spread
from aurepro.data.frames import KEY, occurrence_columns
from aurepro.evaluation.folds import MIN_GROUPS
from aurepro.runtime.arrays import FloatArray, IntArray, Labels

if TYPE_CHECKING:
    from aurepro.study.results import Study

MOST_FRAMES, MOST_GROUPS, MOST_PATTERNS = 20_000, 20, 6
LEAST_CORRELATION = 0.3
FALSE_ALARM = 0.01  # the chance that independent AUs show any pair at all


class Pattern(NamedTuple):
    """How often `other` is present with `au`, and without it."""

    au: str
    other: str
    with_it: float
    without_it: float


def patterns_of(study: "Study") -> list[Pattern]:
    """The strongest pairs, tested over subjects or else over videos."""
    aus = occurrence_columns(study.labels)
    is_coded = study.labels[[f"{au}_coded" for au in aus]].to_numpy() == 1
    rows = spread(np.flatnonzero(is_coded.sum(axis=1) >= 2), MOST_FRAMES)
    labels = study.labels.iloc[rows]
    unit = KEY[:1] if study.assessment.held_out == "subjects" else KEY[:2]
    codes = np.where(is_coded[rows], labels[aus].to_numpy(float), np.nan)
    return find_patterns(codes, labels.groupby(unit).ngroup().to_numpy(), aus)


def find_patterns(codes: Labels, units: IntArray, aus: list[str]) -> list[Pattern]:
    """Neighbouring frames repeat each other, so a t-test over units decides, with Bonferroni."""
    groups = units % MOST_GROUPS
    n_groups = len(np.unique(groups))
    if n_groups < MIN_GROUPS:
        return []
    coded = ~np.isnan(codes)
    centred = np.nan_to_num(codes - np.nansum(codes, axis=0) / coded.sum(axis=0).clip(1))
    parts = (centred[groups == group] for group in np.unique(groups))
    products = np.array([part.T @ part for part in parts])
    one, other = np.triu_indices(len(aus), 1)
    each = products[:, one, other]
    needed = stdtrit(n_groups - 1, 1 - FALSE_ALARM / len(one))
    steady = each.mean(axis=0) > needed * each.std(axis=0, ddof=1) / np.sqrt(n_groups)
    squares = (centred**2).T @ coded  # of each AU, where the other is coded too
    correlation = each.sum(axis=0) / np.sqrt(squares * squares.T).clip(1e-9)[one, other]
    kept = np.flatnonzero(steady & (correlation >= LEAST_CORRELATION))
    patterns = []
    for pair in kept[np.argsort(-correlation[kept], kind="stable")]:
        both: FloatArray = codes[:, [one[pair], other[pair]]]
        first, second = both[~np.isnan(both).any(axis=1)].T
        if np.ptp(first) and np.ptp(second):
            shares = second[first == 1].mean(), second[first == 0].mean()
            patterns.append(Pattern(aus[one[pair]], aus[other[pair]], *shares))
    return patterns[:MOST_PATTERNS]
