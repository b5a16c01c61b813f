"""The paper's two proposed methods: a hybrid network on top of each fold's measurements."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from aurepro.evaluation import mean_metric
from aurepro.lrbn.hybrid import HybridBN
from aurepro.paper.cache import shared
from aurepro.paper.lrbn.image_driven import CRITERION, SVMFit
from aurepro.paper.lrbn.samples import Sample
from aurepro.runtime.arrays import IntArray
from aurepro.runtime.parallel import parallel_map


class Inferred(NamedTuple):
    """A network's answer for one fold's test frames."""

    train: IntArray
    test: IntArray
    predicted: IntArray
    setting: str


@shared
def infer(
    network: HybridBN, sample: Sample, svms: Sequence[SVMFit], expression: bool = False
) -> list[Inferred]:
    """Fit the network in each fold, and find the most probable AUs of the test frames.

    The paper does not say whether the SVMs' errors are counted in-sample or out-of-fold, so the
    inner folds choose. With `expression`, the network learns from the true expressions and is
    tested on the SVMs' guess. If there are none to learn, the list is empty.
    """
    if expression and any(np.isnan(sample.expression[fold.train]).all() for fold in svms):
        return []
    return parallel_map(partial(_infer_fold, network, sample, expression), svms)


def _infer_fold(network: HybridBN, sample: Sample, expression: bool, fold: SVMFit) -> Inferred:
    def fit(model: HybridBN, guesses: IntArray, uncounted: ArrayLike = ()) -> HybridBN:
        seen = np.where(np.isin(fold.train, uncounted)[:, None], np.nan, guesses[fold.train])
        known = (sample.expression[fold.train], seen[:, -1]) if expression else ()
        return clone(model).fit(seen[:, :-1], sample.labels[fold.train], *known)

    def predict(fitted: HybridBN, svm_fit: SVMFit) -> IntArray:
        seen = svm_fit.guesses[svm_fit.test]
        return fitted.predict(seen[:, :-1], seen[:, -1] if expression else None)

    def inner_score(counted: Sequence[IntArray]) -> float:
        predicted = [predict(fit(frozen, g, m.test), m) for g, m in zip(counted, fold.inner)]
        truth = [sample.labels[m.test] for m in fold.inner]
        return mean_metric(CRITERION[sample.task], np.vstack(truth), np.vstack(predicted))

    in_sample, out_of_fold = fit(network, fold.guesses), fold.out_of_fold
    # The prior does not depend on the measurements, so both ways of counting share this one.
    frozen = clone(network).set_params(prior=FrozenEstimator(in_sample.prior_))
    if inner_score([out_of_fold] * len(fold.inner)) > inner_score([m.guesses for m in fold.inner]):
        fitted, setting = fit(frozen, out_of_fold), "out-of-fold counts"
    else:
        fitted, setting = in_sample, "in-sample counts"
    return Inferred(fold.train, fold.test, predict(fitted, fold), setting)
