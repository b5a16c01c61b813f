"""The SVMs of one inner fold of the LRBN tables, beside a loop over scikit-learn's LinearSVC."""

from functools import partial

import numpy as np
from sklearn.svm import LinearSVC

from aurepro.data.databases import load_database
from aurepro.paper.lrbn.classifiers import classify, feature_map
from aurepro.paper.lrbn.image_driven import COSTS
from aurepro.paper.lrbn.samples import paper_sample
from tests.benchmarks.harness import Row, best_time


def loop(features, labels):
    def guess(cost, column):
        svm = LinearSVC(C=cost / len(column), fit_intercept=False, class_weight="balanced")
        return svm.fit(features, column).predict(features)

    return np.array([np.transpose([guess(cost, au) for au in labels.T]) for cost in COSTS])


def run(data, large):
    for name in ("ckplus", "bp4d"):
        sample = paper_sample("occurrence", name, load_database(name, data or "simulated"))
        features, labels = feature_map(sample.features, False, 0)(sample.features), sample.labels
        ordinal = [False] * len(sample.aus)
        ours = partial(classify, features, labels, features, COSTS, ordinal, True)
        peer = partial(loop, features, labels)
        assert (ours() == peer()).mean() > 0.998
        size = f"{len(features):,} frames, {len(COSTS) * len(sample.aus)} SVMs"
        yield Row("SVM measurements", size, best_time(ours), best_time(peer), 2, "LinearSVC")
