import importlib
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score, label_ranking_average_precision_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from aurepro import MLML, InputError, compare, load_database
from aurepro.evaluation import hide_labels, subject_folds
from aurepro.paper.comparison import lrbn, mlml
from aurepro.paper.comparison.estimators import Job, Material, run_method
from aurepro.runtime.parallel import workers
from tests.paper.cells import run_cells

RNG = np.random.default_rng(0)
X = RNG.normal(size=(96, 4))
Y = (X @ RNG.normal(size=(4, 3)) + RNG.normal(size=(96, 3)) > 0.3).astype(float)
SUBJECTS, AUS = np.repeat(list("abcdef"), 16), ["AU1", "AU4", "AU12"]
TRAIN, TEST = np.arange(80), np.arange(80, 96)
KEY = ["method", "setting", "metric", "au"]


@pytest.fixture(autouse=True)
def in_this_process():
    with workers(1):
        yield


@pytest.fixture
def few_masks(monkeypatch):
    monkeypatch.setattr(mlml, "SHARES", (0.3, 1.0))
    monkeypatch.setattr(mlml, "N_MASKS", 1)
    monkeypatch.setattr(mlml, "CANDIDATES", ["smse2"])


def table(labels=Y, aus=AUS):
    """An embedding, with no sequence and no frame number."""
    return pd.DataFrame(X).assign(subject=SUBJECTS, **dict(zip(aus, labels.T)))


def means(rows, metric="f1"):
    return rows.query("au == 'mean' and metric == @metric").set_index("method")["measured"]


def answers(estimator, labels=Y):
    material = Material(X, labels[None], SUBJECTS, AUS, 1, True)
    return run_method("mine", estimator, material, [Job("fold 1", TRAIN, TEST)], 0)[0]


def assert_scorecards(rows, scorecard, database):
    scorecard = scorecard.query("database == @database and au != 'SD'").dropna(subset="measured")
    scorecard = scorecard.assign(setting=pd.to_numeric(scorecard["setting"]).astype(float))
    both = scorecard.merge(rows, "left", KEY, suffixes=("", "_ours"))
    assert len(both) > 30
    for column in ("measured", "low", "high"):
        np.testing.assert_array_equal(both[f"{column}_ours"], both[column])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "database", "n_subjects"),
    [("lrbn/table_2", "ckplus", 7), ("lrbn/table_4", "pain", 2), ("mlml/table_4", "ckplus", 2)],
)
def test_a_papers_database_gives_the_scorecards_numbers(protocol, database, n_subjects, tmp_path):
    frames = load_database(database, "simulated")
    frames = frames[frames["subject"].isin(frames["subject"].unique()[:n_subjects])]
    frames.to_csv(tmp_path / f"{database}.csv", index=False)
    scorecard = run_cells(protocol, data=tmp_path, seed=1)
    rows = compare({}, load_database(database, tmp_path), protocol, 1, database)
    assert_scorecards(rows, scorecard, database)


def test_ones_own_rows_are_what_scikit_learn_finds_on_the_same_folds():
    rows = compare({"mine": LogisticRegression()}, table(), "lrbn/table_2", seed=3)
    model, folds = MultiOutputClassifier(LogisticRegression()), subject_folds(SUBJECTS, 5, 3)
    expected = f1_score(Y, cross_val_predict(model, X, Y, cv=folds), average="macro")
    f1 = means(rows)
    assert list(rows) == [*KEY, "measured", "low", "high"]
    assert f1["mine"] == pytest.approx(expected)
    assert f1["mine-vs-model-based"] == pytest.approx(expected - f1["model-based"])
    assert f1["mine+lrbn-vs-mine"] == pytest.approx(f1["mine+lrbn"] - expected)
    assert "expression" not in f1


def test_mlmls_protocol_ranks_the_aus_and_leaves_out_what_cannot(few_masks):
    methods = {"mine": GaussianNB(), "blunt": Threshold()}
    rows = compare(methods, table(), "mlml/table_4").query("setting == 1")
    folds = subject_folds(SUBJECTS, 5)
    p = [cross_val_predict(GaussianNB(), X, y, cv=folds, method="predict_proba") for y in Y.T]
    active = Y.any(axis=1)
    expected = label_ranking_average_precision_score(Y[active], np.transpose(p)[1][active])
    assert means(rows, "ap")["mine"] == pytest.approx(expected)
    assert "blunt-vs-cut-selected" in means(rows) and "blunt" not in means(rows, "ap")


@pytest.mark.parametrize(
    ("paper", "task", "n_subjects"),
    [(lrbn, "occurrence", 6), (lrbn, "intensity", 3), (mlml, "occurrence", 6)],
)
def test_no_test_or_hidden_label_changes_a_prediction(paper, task, n_subjects, few_masks):
    subjects = np.repeat(np.arange(n_subjects), 96 // n_subjects).astype(str)
    tested = subjects == "1"
    hidden = np.isnan(mlml.draw_masks(Y, 0.3, 1, 0)[0]) & (paper is mlml)
    columns = AUS if task == "occurrence" else [f"{au}_intensity" for au in AUS]

    def predictions(labels):
        frames = table(labels, columns).rename(columns=str).assign(subject=subjects, sequence="")
        *_, held_out = paper.run({"mine": GaussianNB()}, frames, task, AUS, None, 0)
        return next(iter(held_out.values()))

    before, after = predictions(Y), predictions(np.where(tested[:, None] | hidden, 1 - Y, Y))
    for method in before.keys() - {"always-present"}:
        np.testing.assert_array_equal(after[method][..., tested, :], before[method][..., tested, :])
        assert not np.array_equal(after[method], before[method]), method


def test_inner_folds_that_subjects_share_hold_none_of_them():
    frames = table().rename(columns=str).assign(subject=np.arange(96) // 8, sequence="")
    sample = lrbn.whole_sample("occurrence", frames, AUS)
    folds = subject_folds(sample.keys["subject"])
    for fit in lrbn._measure("mine", Threshold(), sample, folds, 0):
        assert len(fit.inner) == 5
        for inner in fit.inner:
            assert {*inner.train, *inner.test} <= set(fit.train) - set(fit.test)
            assert not set(inner.train) & set(inner.test)


class Threshold(BaseEstimator):
    def fit(self, X, y):
        self.direction_ = (y - y.mean()) @ X
        return self

    def predict(self, X):
        return X @ self.direction_ > 0


def test_a_multi_output_classifier_gets_all_aus_at_once():
    chain = make_pipeline(StandardScaler(), ClassifierChain(LogisticRegression()))
    for model in (chain, RandomForestClassifier(3, random_state=0)):
        expected = model.fit(X[TRAIN], Y[TRAIN].astype(int)).predict(X[TEST])
        np.testing.assert_array_equal(answers(model).predicted, expected)
    unseeded = answers(RandomForestClassifier(3))
    np.testing.assert_array_equal(unseeded.predicted, expected)


@pytest.mark.filterwarnings("ignore:mine cannot take labels with gaps")
@pytest.mark.parametrize(
    "model",
    [
        RidgeClassifier(),
        MultiOutputClassifier(RidgeClassifier()),
        ClassifierChain(RidgeClassifier()),
        GridSearchCV(RidgeClassifier(), {"alpha": [1]}, cv=GroupKFold(2)),
    ],
)
def test_with_gaps_each_au_learns_from_its_coded_frames(model):
    given = hide_labels(Y, 0.5)
    predicted, scores = answers(model, given)
    for au, column in enumerate(given.T):
        rows = TRAIN[~np.isnan(column[TRAIN])]
        expected = RidgeClassifier().fit(X[rows], column[rows]).predict(X[TEST])
        np.testing.assert_array_equal(predicted[:, au], expected)
    np.testing.assert_array_equal(scores > 0.5, predicted)


def test_a_method_for_missing_labels_gets_the_gaps():
    given, model = hide_labels(Y, 0.5), make_pipeline(StandardScaler(), MLML())
    rows = TRAIN[~np.isnan(given[TRAIN]).all(axis=1)]
    expected = model.fit(X[rows], given[rows]).predict(X[TEST])
    np.testing.assert_array_equal(answers(model, given).predicted, expected)


def test_an_au_with_too_few_labels_gets_a_constant():
    given = Y.copy()
    given[:, 1], given[:, 2] = 1, np.nan
    given[:3, 2] = [0, 0, 1]
    with pytest.warns(UserWarning, match="mine: An AU with too few labels"):
        predicted, _ = answers(KNeighborsClassifier(), given)
    assert [set(column) for column in predicted.T] == [{0, 1}, {1}, {0}]


def test_more_aus_than_the_search_takes_and_intensities_as_occurrences():
    frames = table(3 * np.tile(Y, 9), [f"AU{n}_intensity" for n in range(1, 28)]).iloc[:48]
    f1 = means(compare({}, frames, "lrbn/table_2"))
    assert f1["model-based"] == pytest.approx(f1["image-driven"], abs=0.05)


def test_the_units_of_a_feature_do_not_handicap_the_papers_methods():
    stretched = table()
    stretched[0] *= 1024
    pd.testing.assert_frame_equal(*(compare({}, t, "lrbn/table_2") for t in (table(), stretched)))


def test_editing_ones_estimator_changes_the_next_result(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = (
        "class Mine:\n    fit = lambda self, X, y: self\n    predict = lambda self, X: X[:, 0] > {}"
    )
    found = []
    for cut in ("-99", "99.0"):
        (tmp_path / "edited.py").write_text(source.format(cut))
        module = importlib.reload(importlib.import_module("edited"))
        material = Material(X, Y[None], SUBJECTS, AUS, 1, False)
        with workers(2):
            fits = run_method("mine", module.Mine(), material, [Job("", TRAIN, TEST)] * 4, 0)
        f1 = means(compare({"mine": module.Mine()}, table().iloc[:32], "lrbn/table_2"))
        found.append((np.mean([fit.predicted for fit in fits]), f1["mine"] > 0))
    del sys.modules["edited"]
    assert found == [(1, True), (0, False)]


class Fussy(Threshold):
    def fit(self, features, y):
        if X[40, 0] not in features:
            raise RuntimeError("out of cheese")
        return super().fit(features, y)


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"mine": Fussy()}, r"mine failed in fold \d of 5 \(testing .*c.*\), on AU1.*of cheese"),
        ({"mine": LogisticRegression(C=-1)}, "mine failed in fold 1 of 5.*'C'"),
        ({"mine": LinearRegression()}, "whole number from 0 to 1"),
        ({"mine": LogisticRegression}, "is a class"),
        ({"mine": StandardScaler()}, "lacks fit or predict"),
        ({"expression": DecisionTreeClassifier()}, "one of the paper's methods"),
        (LogisticRegression(), "must be a dict"),
    ],
)
def test_a_method_that_cannot_work_is_named(methods, cause):
    with pytest.raises(InputError, match=cause):
        compare(methods, table(), "lrbn/table_2")


@pytest.mark.parametrize("protocol", ["lrbn/table_2", "mlml/table_4"])
@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (table().drop(columns="subject"), "no subjects"),
        (table().assign(subject=""), "no subjects"),
        (table().iloc[:0], "no subjects"),
        (table().assign(subject=[None, *SUBJECTS[1:]]), "row 0: no subject"),
        (table().assign(subject="a"), "one subject"),
        (table()[["subject", *AUS]], "no features"),
        (table().drop(columns=AUS), "no coded occurrence"),
        (table(2 * Y - 1), "column AU1: found -1"),
        ("frames.csv", "must be a frame table"),
    ],
)
def test_a_table_that_cannot_work_says_why(frames, cause, protocol):
    with pytest.raises(InputError, match=cause):
        compare({}, frames, protocol)
