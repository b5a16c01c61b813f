import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, StandardScaler
from threadpoolctl import ThreadpoolController

from aurepro import LRBN, InputError, IntensityBN, OccurrenceBN
from aurepro.lrbn import Network, marginals
from tests.naive import lrbn as naive

AUS = ["AU1", "AU2", "AU12"]
RNG = np.random.default_rng(0)
TRUE = (RNG.random((40, 3)) + RNG.random((40, 1)) > 1).astype(float)
MEASURED = np.abs(TRUE - (RNG.random(TRUE.shape) < 0.2))
Y = naive.with_gaps(RNG, TRUE)
KIND = (2 * TRUE[:, 0] + TRUE[:, 2]).astype(int)
NAMES = np.array(["anger", "fear", "joy", "pain"])

hybrids = pytest.mark.parametrize("estimator", [OccurrenceBN, IntensityBN])


def prior():
    return LRBN(2, random_state=0)


def with_cell(value):
    labels = TRUE.copy()
    labels[7, 2] = value
    return labels


@hybrids
def test_clones_and_pickles_give_the_same_answers(estimator):
    model = estimator(prior()).fit(MEASURED, Y)
    assert model.get_params()["prior__n_hidden"] == 2
    for twin in (pickle.loads(pickle.dumps(model)), clone(model).fit(MEASURED, Y)):
        assert_array_equal(twin.predict_proba(MEASURED), model.predict_proba(MEASURED))


@hybrids
def test_fit_changes_neither_its_arguments_nor_the_prior(estimator):
    measured, labels, given = MEASURED.copy(), Y.copy(), prior()
    model = estimator(given).fit(measured, labels)
    assert_array_equal([measured, labels], [MEASURED, Y])
    assert model.prior is given and not hasattr(given, "weights_")


def test_a_fitted_prior_is_fitted_again_unless_frozen():
    other = prior().fit(1 - TRUE[:9])
    again, kept = (OccurrenceBN(each).fit(MEASURED, Y) for each in (other, FrozenEstimator(other)))
    assert_array_equal(again.prior_.weights_, prior().fit(Y).weights_)
    assert_array_equal(kept.prior_.weights_, other.weights_)


@pytest.mark.parametrize(
    ("model", "method"),
    [(LRBN(), name) for name in ("score", "score_samples", "transform", "predict_proba")]
    + [
        (each(LRBN()), name)
        for each in (OccurrenceBN, IntensityBN)
        for name in ("predict", "predict_proba")
    ],
)
def test_an_unfitted_model_says_so(model, method):
    with pytest.raises(NotFittedError):
        getattr(model, method)(TRUE)


def test_score_is_mean_f1_over_the_coded_cells():
    model = OccurrenceBN(prior()).fit(MEASURED, Y)
    pairs = zip(Y.T, model.predict(MEASURED).T)
    expected = np.mean([f1_score(t[~np.isnan(t)], p[~np.isnan(t)]) for t, p in pairs])
    assert model.score(MEASURED, Y) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "name", "data"),
    [
        (prior(), "n_hidden", [Y]),
        (OccurrenceBN(prior()), "prior__n_hidden", [MEASURED, Y]),
        (IntensityBN(prior()), "prior__n_hidden", [3 * MEASURED, 3 * Y]),
    ],
)
def test_grid_search_by_subject(model, name, data):
    search = GridSearchCV(model, {name: [1, 2]}, cv=GroupKFold(2), error_score="raise")
    search.fit(*data, groups=np.arange(40) // 10)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(bool),
        lambda a: a.astype(np.int8),
        lambda a: a.astype(int),
        lambda a: a.astype(np.float32),
        np.asfortranarray,
        np.ndarray.tolist,
        lambda a: pd.DataFrame(a, columns=AUS).astype("Int64"),
    ],
)
def test_any_table_of_numbers_gives_the_same_answer(convert):
    expected = OccurrenceBN(prior()).fit(MEASURED, TRUE).predict_proba(MEASURED)
    model = OccurrenceBN(prior()).fit(convert(MEASURED), convert(TRUE))
    assert_array_equal(model.predict_proba(convert(MEASURED)), expected)


def test_columns_in_another_order_are_refused():
    table = pd.DataFrame(TRUE, columns=AUS)
    swapped = table[AUS[::-1]]
    for call in (
        prior().fit(table).transform,
        OccurrenceBN(prior()).fit(table, table).predict,
        lambda measured: OccurrenceBN(prior()).fit(measured, table),
    ):
        with pytest.raises(InputError, match=r"has the column.*AU12.*AU1"):
            call(swapped)


@hybrids
@pytest.mark.parametrize(
    "kind", [NAMES[KIND], NAMES[KIND].tolist(), pd.Categorical(NAMES[KIND]), 10.0 * KIND]
)
def test_expressions_may_be_text_or_numbers(estimator, kind):
    expected = estimator(prior()).fit(MEASURED, Y, KIND, KIND).predict_proba(MEASURED, KIND)
    model = estimator(prior()).fit(MEASURED, Y, kind, kind)
    assert_array_equal(model.predict_proba(MEASURED, kind), expected)


@hybrids
def test_an_unseen_or_missing_expression_is_no_evidence(estimator):
    model = estimator(prior()).fit(MEASURED, Y, NAMES[KIND], NAMES[KIND])
    guesses = [np.nan, None, "", "awe", "joy"]
    missing, *others, known = model.predict_proba(np.ones((5, 3)), guesses)
    assert_array_equal(others, [missing] * 3)
    assert not np.allclose(known, missing)


@pytest.mark.parametrize("value", [-1, 0.5, 6, 256, np.inf, -np.inf])
@hybrids
def test_a_bad_label_is_named_with_its_place(estimator, value):
    fitted, message = estimator(prior()).fit(MEASURED, Y), f"row 7, column 2: found {value:g}.*NaN"
    for name, call in (
        ("Y", prior().fit),
        ("Y", lambda bad: estimator(prior()).fit(MEASURED, bad)),
        ("measured", fitted.predict),
        ("measured", fitted.predict_proba),
    ):
        with pytest.raises(InputError, match=f"^{name}, {message}"):
            call(with_cell(value))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: LRBN().fit(with_cell(2).astype(int)), "found 2"),
        (lambda: LRBN().fit(with_cell(-1).astype(np.int8)), "found -1"),
        (lambda: LRBN().fit(TRUE[:, 0]), "two dimensions"),
        (lambda: LRBN().fit(TRUE[:0]), "at least one row"),
        (lambda: LRBN().fit([["yes", "no"]]), "table of numbers"),
        (lambda: LRBN().fit(TRUE * np.nan), "no coded label"),
        (lambda: LRBN().fit(np.ones((3, 65))), "65 columns.*at most 64"),
        (lambda: LRBN(15).fit(Y), "n_hidden is 15.*1 to 14"),
        (lambda: LRBN(2.5).fit(Y), "whole number"),
        (lambda: LRBN(solver="em").fit(Y), "'exact', 'gibbs'"),
        (lambda: LRBN(alpha=0).fit(Y), "alpha"),
        (lambda: LRBN(max_iter=0).fit(Y), "max_iter"),
        (lambda: LRBN(random_state=-1).fit(Y), "random_state"),
        (lambda: prior().fit(Y).sample(0), "n is 0"),
        (lambda: prior().fit(Y).score(Y[:, :2]), "2 columns.*fitted on 3"),
        (lambda: OccurrenceBN(6).fit(MEASURED, Y), "must be an LRBN"),
        (lambda: OccurrenceBN(prior()).fit(MEASURED[1:], Y), r"\(39, 3\) and Y is \(40, 3\)"),
        (lambda: OccurrenceBN(prior()).fit(np.ones((3, 65)), np.ones((3, 65))), "at most 64"),
        (lambda: OccurrenceBN(FrozenEstimator(prior().fit(Y[:, :2]))).fit(Y, Y), "has 2 visible"),
        (lambda: OccurrenceBN(prior()).fit(Y, Y, KIND), "both"),
        (lambda: OccurrenceBN(prior()).fit(Y, Y, KIND, KIND[1:]), "measured_expression has 39"),
        (lambda: OccurrenceBN(prior()).fit(Y, Y, TRUE, TRUE), "one value per frame"),
        (lambda: OccurrenceBN(prior()).fit(Y, Y, KIND * np.nan, KIND), "not known for any"),
        (lambda: OccurrenceBN(prior()).fit(Y, Y, ["joy", 1] * 20, KIND), "mixes text and numbers"),
        (lambda: OccurrenceBN(prior()).fit(Y, Y, NAMES[KIND], KIND), "the expressions are"),
        (lambda: OccurrenceBN(prior()).fit(Y, Y, KIND, KIND).predict(Y), "fitted with expr"),
        (lambda: OccurrenceBN(prior()).fit(Y, Y).predict(Y, KIND), "fitted without expr"),
        (lambda: IntensityBN(prior(), "pain").fit(Y, Y), "'category', 'level'"),
        (lambda: IntensityBN(prior(), "level").fit(Y, Y, KIND + 6, KIND), "expression, row 0"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_held_out_probabilities_come_from_cross_val_predict():
    model, folds = OccurrenceBN(prior()), GroupKFold(2).split(TRUE, groups=np.arange(40) // 20)
    held_out = cross_val_predict(model, MEASURED, TRUE, cv=folds, method="predict_proba")
    expected = model.fit(MEASURED[20:], TRUE[20:]).predict_proba(MEASURED[:20])
    assert_array_equal(held_out[:20], expected)


def test_a_network_may_be_set_by_hand():
    model = LRBN(1)
    model.weights_, model.visible_bias_, model.hidden_bias_ = (
        np.zeros((3, 1)),
        np.zeros(3),
        np.zeros(1),
    )
    assert model.score(TRUE) == pytest.approx(np.log(1 / 8))


def test_set_output_names_the_hidden_nodes_and_keeps_the_index():
    table = pd.DataFrame(Y, columns=AUS, index=np.arange(100, 140))
    hidden = prior().fit(Y).transform(Y)
    expected = pd.DataFrame(hidden, columns=["lrbn0", "lrbn1"], index=table.index)
    model = prior().set_output(transform="pandas")
    pd.testing.assert_frame_equal(model.fit_transform(table), expected)
    pd.testing.assert_frame_equal(model.transform(table), expected)

    pipeline = make_pipeline(prior(), StandardScaler(with_mean=False, with_std=False))
    pd.testing.assert_frame_equal(
        pipeline.set_output(transform="pandas").fit_transform(table), expected
    )
    assert list(pipeline.get_feature_names_out()) == ["lrbn0", "lrbn1"]
    with pytest.raises(NotFittedError):
        prior().get_feature_names_out()


@hybrids
def test_a_hybrid_ends_a_pipeline_under_set_output(estimator):
    scores, labels = pd.DataFrame(MEASURED - 0.5, columns=AUS), pd.DataFrame(Y, columns=AUS)
    model = estimator(prior().set_output(transform="pandas"))
    pipeline = make_pipeline(Binarizer(), model).set_output(transform="pandas").fit(scores, labels)
    expected = estimator(prior()).fit(MEASURED, Y).predict_proba(MEASURED)
    assert_array_equal(pipeline.predict_proba(scores), expected)


def blas_threads(blas):
    return {library["num_threads"] for library in blas.info()}


def test_threads_at_once_give_the_results_of_one_after_another():
    rng = np.random.default_rng(0)
    true = naive.random_network(rng, 12, 4).sample(600, rng)
    measured = true ^ (rng.random(true.shape) < 0.2)

    def work(seed):
        estimator, solver = [OccurrenceBN, IntensityBN][seed % 2], ["exact", "gibbs"][seed // 4]
        model = estimator(LRBN(8, solver, seed)).fit(measured, true)
        answers = model.predict(measured), model.predict_proba(measured), model.prior_.sample(99)
        return np.concatenate([each.ravel() for each in (model.prior_.weights_, *answers)])

    blas = ThreadpoolController().select(user_api="blas")
    with blas.limit(limits=2):
        before, in_turn = blas_threads(blas), [work(seed) for seed in range(6)]
        with ThreadPoolExecutor(4) as pool:
            at_once = list(pool.map(work, range(6)))
        assert blas_threads(blas) == before
    assert_array_equal(np.concatenate(at_once), np.concatenate(in_turn))


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.predict(MEASURED),
        lambda model: model.predict_proba(MEASURED),
        lambda model: model.prior_.transform(Y),
        lambda model: model.prior_.predict_proba(Y),
        lambda model: model.prior_.sample(5),
        lambda model: marginals(model.prior_.network_, MEASURED),
    ],
)
def test_every_matrix_product_runs_on_one_blas_thread(call):
    blas, found = ThreadpoolController().select(user_api="blas"), set()
    if not blas.info():
        pytest.skip("this BLAS's threads cannot be set")

    class Watched(np.ndarray):
        """An array that notes BLAS's threads whenever it, or one made from it, is multiplied."""

        __array_priority__ = 1

        def __matmul__(self, other):
            found.update(blas_threads(blas))
            return super().__matmul__(other)

        def __rmatmul__(self, other):
            found.update(blas_threads(blas))
            return super().__rmatmul__(other)

    model = OccurrenceBN(prior()).fit(MEASURED, Y)
    watched = Network(*(each.view(Watched) for each in model.prior_.network_))
    model.prior_ = naive.model_of(watched)
    with blas.limit(limits=2):
        call(model)
    assert found == {1}
