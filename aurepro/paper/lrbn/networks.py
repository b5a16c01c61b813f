"""The paper's two proposed methods: a hybrid network on top of each fold's measurements."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator

from aurepro.evaluation import mean_metric
from aurepro.lrbn import LRBN, HybridBN
from aurepro.lrbn.search import MAX_MAP_NODES
from aurepro.paper.cache import shared
from aurepro.paper.lrbn.image_driven import CRITERION, ClassifierFit
from aurepro.paper.lrbn.samples import Sample
from aurepro.runtime.arrays import IntArray
from aurepro.runtime.parallel import parallel_map

IN_SAMPLE, OUT_OF_FOLD = "in-sample counts", "out-of-fold counts"


class Inferred(NamedTuple):
    """A network's answer for one fold's test frames."""

    train: IntArray
    test: IntArray
    predicted: IntArray
    setting: str
    prior: LRBN


@shared
def infer(
    network: HybridBN, sample: Sample, svms: Sequence[ClassifierFit], expression: bool = False
) -> list[Inferred]:
    """Fit the network in each fold, and find the most probable AUs of the test frames.

    The paper does not say whether the SVMs' errors are counted in-sample or out-of-fold, so the
    inner folds choose. With `expression`, the network learns from the true expressions and is
    tested on the SVMs' guess. If there are none to learn, the list is empty.
    """
    if expression and any(np.isnan(sample.expression[fold.train]).all() for fold in svms):
        return []
    return parallel_map(partial(infer_fold, network, sample, expression=expression), svms)


def with_prior(network: HybridBN, prior: LRBN) -> HybridBN:
    """The network with a prior that is already fitted, which does not depend on the classifier."""
    frozen = copy(network)
    frozen.prior = prior if isinstance(prior, FrozenEstimator) else FrozenEstimator(prior)
    return frozen


def infer_fold(
    network: HybridBN,
    sample: Sample,
    fold: ClassifierFit,
    expression: bool = False,
    counts: str | None = None,
) -> Inferred:
    """One fold of `infer`. `counts` fixes how errors are counted, in place of the inner folds."""

    def fit(model: HybridBN, guesses: np.ndarray, uncounted: ArrayLike = ()) -> HybridBN:
        seen = np.where(np.isin(fold.train, uncounted)[:, None], np.nan, guesses[fold.train])
        known = (sample.expression[fold.train], seen[:, -1]) if expression else ()
        return copy(model).fit(seen[:, :-1], sample.labels[fold.train], *known)

    def predict(fitted: HybridBN, part: ClassifierFit) -> IntArray:
        seen = part.guesses[part.test]
        return _most_probable(fitted, seen[:, :-1], seen[:, -1] if expression else None)

    def inner_score(counted: Sequence[np.ndarray]) -> float:
        predicted = [predict(fit(frozen, g, m.test), m) for g, m in zip(counted, fold.inner)]
        truth = [sample.labels[m.test] for m in fold.inner]
        return mean_metric(CRITERION[sample.task], np.vstack(truth), np.vstack(predicted))

    fitted, unseen = fit(network, fold.guesses), fold.out_of_fold
    frozen = with_prior(network, fitted.prior_)
    if counts is None:
        in_sample = inner_score([each.guesses for each in fold.inner])
        counts = OUT_OF_FOLD if inner_score([unseen] * len(fold.inner)) > in_sample else IN_SAMPLE
    if counts == OUT_OF_FOLD:
        fitted = fit(frozen, unseen)
    return Inferred(fold.train, fold.test, predict(fitted, fold), counts, fitted.prior_)


def _most_probable(
    fitted: HybridBN, measured: np.ndarray, expression: np.ndarray | None
) -> IntArray:
    """The most probable pattern or, with too many nodes to search, each AU's likeliest label."""
    if len(fitted.measurement_tables_) <= MAX_MAP_NODES:
        return fitted.predict(measured, expression)
    beliefs = fitted.predict_proba(measured, expression)
    return (beliefs > 0.5).astype(int) if beliefs.ndim == 2 else beliefs.argmax(axis=-1)
