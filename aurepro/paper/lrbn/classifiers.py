"""The SVMs that guess AUs, intensities and expressions from landmarks (§VI-A)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler

from aurepro.features.kernel import nystroem, similarity
from aurepro.paper.lrbn.svm import fit_svms
from aurepro.runtime.arrays import FloatArray, IntArray

N_CENTRES = 150
GAMMA = 0.5  # one over the mean squared distance between frames, whose total variance is 1
JITTER = 1e-10  # resampled frames can give the same centre twice

FeatureMap = Callable[[FloatArray], FloatArray]


def _scaler(features: FloatArray, standardise: bool = False) -> FeatureMap:
    mean, scale = features.mean(axis=0), np.sqrt(features.var(axis=0).sum()) or 1
    if standardise:
        scale = StandardScaler().fit(features).scale_ * np.sqrt(features.shape[1])
    return lambda rows: (rows - mean) / scale


def feature_map(
    features: FloatArray, rbf: bool, seed: int, standardise: bool = False
) -> FeatureMap:
    """Centred landmarks, or Nyström's features of a Gaussian kernel on them, and a constant.

    Either kind has a total variance of 1, so that one range of C serves both. Unless they are
    to be standardised, all coordinates share one scale, which keeps the points that hardly move
    from being blown up.
    """
    steps = [_scaler(features, standardise)]
    if rbf:
        scaled = steps[0](features)
        centres = scaled[np.random.RandomState(seed).permutation(len(scaled))[:N_CENTRES]]
        to_features = nystroem(centres, GAMMA, JITTER)
        steps.append(lambda rows: similarity(rows, centres, GAMMA) @ to_features)
        steps.append(_scaler(steps[1](scaled)))

    def transform(rows: FloatArray) -> FloatArray:
        for step in steps:
            rows = step(rows)
        return np.column_stack([rows, np.ones(len(rows))])

    return transform


class Questions(NamedTuple):
    """How a column of classes becomes yes-or-no questions, an SVM each, and comes back."""

    classes: FloatArray
    ordinal: bool
    """Ask "above this class?" and count the yeses, in place of one class against the rest."""

    @classmethod
    def of(cls, column: FloatArray, ordinal: bool) -> "Questions":
        classes = np.unique(column[~np.isnan(column)])
        return cls(classes if classes.size else np.zeros(1), ordinal or len(classes) <= 2)

    def signed_costs(self, column: FloatArray, balanced: bool) -> FloatArray:
        """A row per question, whose sizes sum to 1: + for yes, − for no, 0 where not coded."""
        classes = self.classes[:, None]
        yes = column > classes[:-1] if self.ordinal else column == classes
        no = ~yes & ~np.isnan(column)
        n_yes, n_no = yes.sum(axis=1, keepdims=True), no.sum(axis=1, keepdims=True)
        totals = (2 * n_yes, 2 * n_no) if balanced else (n_yes + n_no, n_yes + n_no)
        return yes / np.maximum(totals[0], 1) - no / np.maximum(totals[1], 1)

    def decode(self, decisions: FloatArray) -> FloatArray:
        """Classes from decision values of shape (..., questions, frames)."""
        winner = (decisions > 0).sum(axis=-2) if self.ordinal else decisions.argmax(axis=-2)
        return self.classes[winner]


def classify(
    features: FloatArray,
    targets: FloatArray,
    unseen: FloatArray,
    costs: IntArray,
    ordinal: Sequence[bool],
    balanced: bool,
) -> IntArray:
    """Learn each column of `targets`, and guess it for the `unseen` features.

    `costs` are the values of C, the weight of the mean loss, and the guesses have shape
    (costs, unseen frames, columns).
    """
    questions = [
        Questions.of(column, each) for column, each in zip(targets.T, ordinal, strict=True)
    ]
    costs_by_column = [
        each.signed_costs(column, balanced) for each, column in zip(questions, targets.T)
    ]
    sizes = [len(each) for each in costs_by_column]
    signed = np.multiply.outer(costs, np.vstack(costs_by_column), dtype=np.float32)
    weights = fit_svms(features, signed.reshape(-1, len(features)))
    decisions = (weights @ unseen.T).reshape(len(costs), sum(sizes), len(unseen))
    parts = np.split(decisions, np.cumsum(sizes)[:-1], axis=1)
    return np.stack([each.decode(part) for each, part in zip(questions, parts)], -1).astype(np.int8)
