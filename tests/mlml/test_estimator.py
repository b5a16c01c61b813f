import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from aurepro import MLML, InputError, load_database
from aurepro.data.selection import MLML_AUS, paper_frames
from aurepro.evaluation.folds import hide_labels, subject_folds
from aurepro.features.landmarks import aligned_features
from aurepro.mlml import FrameSet, build_problem, fit_lda
from tests.mlml.problems import make, problems, seeds
from tests.naive import mlml as naive

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=["lda cg", "lda cut", "shared cg", "shared cut"], scope="module")
def model(request):
    features, solver = request.param.split()
    return MLML(features=features, solver=solver)


@given(problems())
def test_given_labels_are_kept_and_inputs_untouched(model, problem):
    X, Y = problem
    copies = X.copy(), Y.copy()
    model.fit(X, Y)
    assert_array_equal(model.transduction_, np.where(np.isnan(Y), model.scores_ > 0, Y))
    assert_array_equal(X, copies[0])
    assert_array_equal(Y, copies[1])


@given(seeds, st.sampled_from(["distinct", "repeated", "tied", "wide", "wide and tied"]))
def test_row_order_does_not_matter(model, seed, kind):
    rng = np.random.default_rng(seed)
    X, Y = make(seed, n=90, d=100 if "wide" in kind else 3)
    if "tied" in kind:
        X = X.round()
    elif kind != "distinct":
        X = X[rng.zipf(1.5, 90) % 90]
    order = rng.permutation(90)
    first, second = clone(model).fit(X, Y), clone(model).fit(X[order], Y[order])
    assert_array_equal(second.scores_, first.scores_[order])
    assert_array_equal(second.decision_function(X), first.decision_function(X))


def test_still_video_is_labelled_like_its_distinct_frames(model):
    X, Y = make()
    still = np.full((40 * len(Y), Y.shape[1]), np.nan)
    still[::40] = Y
    expected = np.repeat(model.fit(X, Y).scores_, 40, axis=0)
    assert_allclose(model.fit(np.repeat(X, 40, axis=0), still).scores_, expected)


def test_every_label_of_a_repeated_frame_counts(model):
    X = np.array([[0.0]] * 3 + [[1.0]] * 3)
    Y = np.array([[1, 1, 0, 1, 0, 0]]).T
    assert_array_equal(clone(model).set_params(beta=0.1).fit(X, Y).scores_.T > 0, X.T == 0)


def test_a_frame_coded_many_times_is_moved_back_only_once():
    X, truth = shifted_means(np.random.default_rng(0), 200, 300)
    still = np.flatnonzero(~truth[:, 0])[0]
    rows = np.r_[np.arange(200), [still] * 40]
    Y = truth[rows, :1].astype(float)
    Y[50:200] = np.nan
    frames, (directions, optimism) = FrameSet(X[rows]), fit_lda(X[rows], Y)
    problem = build_problem(frames, Y, directions, optimism=optimism)
    projections = problem.projections[0, frames.nodes]
    assert optimism[0] > 0
    assert projections[still] == pytest.approx(X[still] @ directions[:, 0] + optimism[0])


def test_aus_with_one_class_or_no_label(model):
    X, Y = make(m=5)
    Y[:, :3] = np.where(np.isnan(Y[:, :3]), np.nan, [0, 1, np.nan])
    model.fit(X, Y)
    for labels in model.transduction_, model.predict(X + 0.01):
        assert np.all(labels[:, :3] == [0, 1, 0])
    assert not model.fit(X, Y * np.nan).transduction_.any()


def test_constant_features_decide_nothing(model):
    _, Y = make()
    model.fit(np.full((len(Y), 3), 0.1), Y)
    assert np.all(model.scores_ <= 0)
    assert not model.predict(np.ones((2, 3))).any()


@pytest.mark.parametrize("form", [pd.DataFrame, np.asfortranarray, np.float32, np.ndarray.tolist])
def test_any_kind_of_table_gives_the_same(form):
    X, Y = make()
    X = np.round(64 * X)
    assert_array_equal(MLML().fit(form(X), form(Y)).scores_, MLML().fit(X, Y).scores_)


@given(problems())
def test_new_frames_get_their_neighbours_mean(model, problem):
    X, Y = problem
    new = np.random.default_rng(0).uniform(-2, 2, (10, X.shape[1]))
    scores = model.fit(X, Y).decision_function(new)
    for au, column in enumerate(Y.T):
        own = model.features == "lda" and 0 in column and 1 in column
        table = cdist(new, X)
        if own:
            direction, projections = naive.lda(X, Y, au)
            table = np.abs(np.subtract.outer(new @ direction, projections))
        for distances, found in zip(table, scores[:, au]):
            near = np.argsort(distances)[:20]
            weights = np.exp(-((distances[near] / distances[near][:7].max()) ** 2))
            expected = np.average(model.scores_[near, au], weights=weights)
            assert found == pytest.approx(expected, abs=1e-7)


def test_a_pickle_predicts_alike_after_the_inputs_change(model):
    X, Y = make()
    new = X[:9] + 0.1
    expected = model.fit(X, Y).decision_function(new)
    X[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(new), expected)


def test_score_is_mean_f1_over_the_coded_cells():
    X, Y = make(n=200)
    model = MLML().fit(X[:120], Y[:120])
    pairs = zip(Y[120:].T, model.predict(X[120:]).T)
    expected = np.mean([f1_score(y[y >= 0], predicted[y >= 0]) for y, predicted in pairs])
    assert model.score(X[120:], Y[120:]) == pytest.approx(expected)


def test_score_refuses_aus_in_another_order():
    X, Y = make()
    table = pd.DataFrame(Y, columns=["AU01", "AU02", "AU04", "AU06"])
    model = MLML().fit(X, table)
    assert model.score(X, table) == model.score(X, Y)
    with pytest.raises(InputError, match=r"Y has the columns \['AU06'.*fitted on \['AU01'"):
        model.score(X, table.iloc[:, ::-1])


def test_a_grid_search_over_a_pipeline_prefers_selected_features():
    X, Y = make(n=300, d=30, m=3, share=0.7)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), MLML()),
        {"mlml__features": ["shared", "lda"]},
        cv=GroupKFold(3),
        error_score="raise",
    ).fit(X, Y, groups=np.arange(300) // 20)
    assert search.best_params_ == {"mlml__features": "lda"}
    assert search.best_score_ > 0.6


def factors(rng, n, d):
    causes = rng.normal(size=(n, 6))
    X = causes @ rng.normal(size=(6, d)) + rng.normal(size=(n, d))
    return X, causes @ rng.normal(size=(6, 4)) + 0.5 * rng.normal(size=(n, 4)) > 1


def shifted_means(rng, n, d):
    Y = rng.random((n, 4)) < 0.3
    return Y @ rng.normal(size=(4, d)) * 4 / np.sqrt(d) + rng.normal(size=(n, d)), Y


def word_counts(rng, n, d):
    return make_multilabel_classification(n, d, n_classes=4, random_state=rng.integers(99))


@pytest.mark.parametrize("source", [factors, shifted_means, word_counts])
@pytest.mark.parametrize(("n", "d"), [(300, 1000), (300, 300), (400, 100), (800, 10)])
def test_stays_close_to_logistic_regression_on_unscaled_features(source, n, d):
    rng, losses = np.random.default_rng(1), []
    for seed in range(3):
        X, truth = source(rng, n, d)
        X, Y = X * 10.0 ** rng.integers(-3, 4, d), hide_labels(truth, 0.2, seed)
        for y, true, ours in zip(Y.T, truth.T, MLML().fit(X, Y).transduction_.T):
            given, peer = y >= 0, make_pipeline(StandardScaler(), LogisticRegression())
            theirs = peer.fit(X[given], y[given]).predict(X[~given])
            losses.append(f1_score(true[~given], theirs) - f1_score(true[~given], ours[~given]))
    assert np.mean(losses) < 0.05


def test_real_ckplus_reaches_the_printed_f1(real_data):
    frames = paper_frames("ckplus", load_database("ckplus", real_data))
    X, truth = aligned_features(frames, "inner"), frames[list(MLML_AUS["ckplus"])].to_numpy(float)
    predicted = np.empty(truth.shape)
    for _, test in subject_folds(frames["subject"]):
        Y = truth.copy()
        Y[test] = np.nan
        predicted[test] = MLML().fit(X, Y).transduction_[test]
    assert f1_score(truth, predicted, average="macro") >= 0.744


def changed(array, value):
    array = array.copy()
    array[3, 1] = value
    return array


X, Y = make()


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (X, changed(Y, -1), "row 3, column 1: found -1.*0 for absent.*NaN for not coded"),
        (X, changed(Y, 2), "found 2"),
        (X, changed(Y, 0.5), "found 0.5"),
        (changed(X, np.nan), Y, "row 3, column 1.*NaN"),
        (changed(X, np.inf), Y, "found inf"),
        (changed(X, -1e200), Y, "size 1e\\+200"),
        (X[1:], Y, "X has 79 rows, Y has 80"),
        (X[:0], Y[:0], "at least one row"),
        (X, Y[:, 0], "two dimensions"),
        ([["a"]], [[1]], "numbers"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(features, labels, message):
    with pytest.raises(InputError, match=message):
        MLML().fit(features, labels)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("beta", -1),
        ("gamma", np.nan),
        ("n_neighbors", 0),
        ("n_neighbors", 2.5),
        ("n_class_neighbors", -1),
        ("features", "pca"),
        ("solver", "CG"),
        ("tol", "small"),
        ("max_iter", 0),
    ],
)
def test_bad_settings_are_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"^{name} is"):
        MLML(**{name: value}).fit(X, Y)


def test_new_frames_must_have_the_fitted_features():
    table = pd.DataFrame(X, columns=list("abcde"))
    with pytest.raises(NotFittedError):
        MLML().predict(X)
    model = MLML().fit(table, Y)
    with pytest.raises(InputError, match="4 columns, and the model was fitted on 5"):
        model.predict(X[:, 1:])
    with pytest.raises(InputError, match="column 'b' where the model was fitted on 'a'"):
        model.predict(table[list("bacde")])


def test_cross_val_predict_gives_scores():
    (train, test), _ = folds = list(GroupKFold(2).split(X, groups=np.arange(len(X)) % 4))
    labels = np.nan_to_num(Y)  # for scores, scikit-learn would encode NaN as a third class
    scores = cross_val_predict(MLML(), X, labels, cv=folds, method="decision_function")
    expected = MLML().fit(X[train], labels[train]).decision_function(X[test])
    np.testing.assert_array_equal(scores[test], expected)
