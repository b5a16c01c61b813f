"""Held-out log loss of `OccurrenceBN` on probabilities, beside the same ones recalibrated alone.

Run as `python -m tests.benchmarks.probabilities [DATA]`.
"""

import sys

import numpy as np
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from aurepro import LRBN, OccurrenceBN, load_database
from aurepro.evaluation import pool, subject_folds
from aurepro.paper.lrbn.samples import paper_sample

CLASSIFIERS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=500)),
    "naive Bayes": GaussianNB(),
    "forest": RandomForestClassifier(20, max_depth=8, random_state=0),
}


def log_loss(truth, p):
    return -np.log(np.where(truth == 1, p, 1 - p).clip(1e-12)).mean()


def recalibrated(p, truth, train, test):
    """Platt's sigmoid for each AU, by scikit-learn."""
    columns = logit(p.clip(1e-6, 1 - 1e-6)).T[:, :, None]
    fitted = (LogisticRegression().fit(x[train], y[train]) for x, y in zip(columns, truth.T))
    return np.transpose([each.predict_proba(x[test])[:, 1] for each, x in zip(fitted, columns)])


def probabilities(classifier, sample, train, test):
    """Out of fold for the training frames; for the test frames, from all the training frames."""
    model, X, Y = OneVsRestClassifier(classifier), sample.features, sample.labels
    p, inner = np.empty(Y.shape), subject_folds(sample.groups[train], 3)
    p[train] = cross_val_predict(model, X[train], Y[train], cv=inner, method="predict_proba")
    p[test] = model.fit(X[train], Y[train]).predict_proba(X[test])
    return p


def main(data="simulated"):
    print(f"Data: {data}\ndatabase, classifier: as given, recalibrated, OccurrenceBN (strength)")
    for name in ("ckplus", "bp4d"):
        sample = paper_sample("occurrence", name, load_database(name, data))
        truth, folds = sample.labels, subject_folds(sample.groups, 3)
        for label, classifier in CLASSIFIERS.items():
            parts, strengths = [], []
            for train, test in folds:
                p = probabilities(classifier, sample, train, test)
                model = OccurrenceBN(LRBN(random_state=0)).fit(p[train], truth[train])
                alone = recalibrated(p, truth, train, test)
                parts.append([p[test], alone, model.predict_proba(p[test])])
                strengths.append(model.trust_.strength)
            losses = [log_loss(truth, each) for each in pool(folds, parts, (3, *truth.shape))]
            print(f"{name}, {label}:", *np.round(losses, 4), f"({np.mean(strengths):.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
