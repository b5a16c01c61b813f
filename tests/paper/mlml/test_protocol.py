"""No test or hidden label reaches a prediction, and each fold fits its own preprocessors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score
from sklearn.neighbors import NearestCentroid

from aurepro.data.databases import load_database
from aurepro.data.selection import MLML_AUS, paper_frames
from aurepro.evaluation import Estimate, mean_metric, subject_folds
from aurepro.features.landmarks import aligned_features
from aurepro.mlml import MLML, lda_directions
from aurepro.paper.mlml.experiments import (
    draw_masks,
    mlml_scores,
    projections_across_aus,
    scores_with_informed_lda,
)
from aurepro.paper.mlml.inputs import (
    Preprocessors,
    frame_features,
    histogram_preprocessors,
    preprocess,
    standardised_preprocessors,
    usable_frames,
    with_features,
)
from aurepro.paper.mlml.summaries import SPREAD, hardest_to_beat, masks_led, score_masks
from aurepro.paper.mlml.tuning import (
    CANDIDATES,
    baseline_scores,
    best_thresholds,
    choose,
    tuned_baseline,
)
from aurepro.runtime.errors import InputError

RNG = np.random.default_rng(0)
SUBJECTS = np.repeat(list("abcdef"), 8)
KEYS = pd.DataFrame({"subject": SUBJECTS, "sequence": "1"})
X = RNG.normal(size=(48, 6)) * [1, 2, 3, 4, 5, 6]
TRUTH = (X @ RNG.normal(size=(6, 4)) + RNG.normal(size=(48, 4)) > 1).astype(float)
FOLDS, BLOCKS = subject_folds(SUBJECTS), subject_folds(SUBJECTS, 3)
TESTED = SUBJECTS == "c"
PREPROCESSORS = standardised_preprocessors()
METHODS = ["cg-selected", "cg-all", "cut-selected", "cut-all", *CANDIDATES]


def masks_of(truth):
    return draw_masks(truth, 0.6, 2, seed=1)


def held_out(method, masks, preprocessors=PREPROCESSORS):
    """A method's scores, and for a baseline also its predictions, as the notebooks get them."""
    if method in CANDIDATES:
        choices = choose(CANDIDATES[method], preprocessors, X, masks, BLOCKS, KEYS, 0)
        return np.array(baseline_scores(choices, preprocessors, X, masks, BLOCKS, FOLDS))
    solver, kind = method.split("-")
    features, preprocessor = (
        ("lda", preprocessors.original)
        if kind == "selected"
        else ("shared", preprocessors.components)
    )
    return mlml_scores(MLML(0.2, features=features, solver=solver), preprocessor, X, masks, FOLDS)


@pytest.mark.parametrize("method", METHODS)
def test_a_test_subjects_labels_and_the_hidden_ones_change_no_prediction(method):
    masks = masks_of(TRUTH)
    flipped = np.isnan(masks).all(axis=0) | TESTED[:, None]
    before = held_out(method, masks)
    after = held_out(method, masks_of(np.where(flipped, 1 - TRUTH, TRUTH)))
    np.testing.assert_array_equal(after[..., TESTED, :], before[..., TESTED, :])
    # The same labels are training labels to everyone else, so the test can fail.
    assert not np.array_equal(after[..., ~TESTED, :], before[..., ~TESTED, :])


def test_shares_together_give_what_each_gives_alone():
    masks = {share: draw_masks(TRUTH, share, 2, 0) for share in (0.3, 1, 0.6)}
    together = tuned_baseline(CANDIDATES["smse2"], PREPROCESSORS, X, masks, BLOCKS, FOLDS, KEYS, 0)
    for share, each in masks.items():
        np.testing.assert_array_equal(together[share][1:], held_out("smse2", each))


@pytest.mark.parametrize("features", ["lda", "shared"])
def test_masks_together_give_what_each_gives_alone(features):
    model, masks = MLML(features=features), masks_of(TRUTH)
    alone = [model.fit(X, each).scores_ for each in masks]
    np.testing.assert_array_equal(model.scores_by_mask(X, masks), alone)


def test_a_mask_holds_nothing_of_the_labels_that_it_hides():
    (mask,) = draw_masks(TRUTH, 0.3, 1, seed=2)
    changed = np.where(np.isnan(mask), 1 - TRUTH, TRUTH)
    np.testing.assert_array_equal(draw_masks(changed, 0.3, 1, seed=2)[0], mask)


def test_masks_keep_their_share_and_differ_from_each_other():
    masks = draw_masks(np.ones((500, 16)), 0.2, 3, seed=0)
    np.testing.assert_allclose(np.mean(~np.isnan(masks), axis=(1, 2)), 0.2, atol=0.02)
    assert len({mask.tobytes() for mask in masks}) == 3
    np.testing.assert_array_equal(draw_masks(TRUTH, 1.0, 3, seed=0), [TRUTH])


def test_the_informed_lda_sees_hidden_training_labels_but_not_the_test_subjects():
    def informed(truth, masks):
        return scores_with_informed_lda(MLML(), PREPROCESSORS.original, X, truth, masks, FOLDS)

    masks, other = masks_of(TRUTH), np.where(TESTED[:, None], 1 - TRUTH, TRUTH)
    scores = informed(TRUTH, masks)
    np.testing.assert_array_equal(informed(other, masks_of(other))[:, TESTED], scores[:, TESTED])
    assert not np.allclose(scores, mlml_scores(MLML(), PREPROCESSORS.original, X, masks, FOLDS))
    honest = mlml_scores(MLML(), PREPROCESSORS.original, X, TRUTH[None], FOLDS)
    np.testing.assert_allclose(informed(TRUTH, TRUTH[None]), honest, atol=0.02)


FITTED_ON = []


class Spy(TransformerMixin, BaseEstimator):
    def fit(self, features):
        FITTED_ON.append(frozenset(SUBJECTS[np.isin(X[:, 0], features[:, 0])]))
        return self

    def transform(self, features):
        return features


@pytest.mark.parametrize(("method", "splits"), [("cg-all", FOLDS), ("smse2", FOLDS + BLOCKS)])
def test_preprocessors_are_fitted_to_training_subjects_only(method, splits):
    FITTED_ON.clear()
    held_out(method, masks_of(TRUTH), Preprocessors(Spy(), Spy(), Spy()))
    assert set(FITTED_ON) == {frozenset(SUBJECTS[train]) for train, _ in splits}


@pytest.mark.parametrize(
    "preprocessor", [*standardised_preprocessors(), *histogram_preprocessors()]
)
def test_a_test_frame_does_not_move_a_scaler_or_the_components(preprocessor):
    train, moved = np.flatnonzero(~TESTED), np.where(TESTED[:, None], 100 * X, X)
    expected = preprocess(preprocessor, X, train)[train]
    np.testing.assert_array_equal(preprocess(preprocessor, moved, train)[train], expected)


def test_the_components_are_the_fewest_that_keep_nine_tenths_of_the_variance():
    kept = np.cumsum(PCA().fit(X / X.std(axis=0)).explained_variance_ratio_)
    n_components = preprocess(PREPROCESSORS.components, X, np.arange(len(X))).shape[1]
    assert kept[n_components - 2] < 0.9 <= kept[n_components - 1]


def test_thresholds_find_a_separation_that_no_common_threshold_has():
    truth = (np.arange(200)[:, None] % [2, 2, 2] == 0).astype(float)
    scores = truth + np.array([0, 5, -5]) + np.random.default_rng(0).uniform(0, 0.5, truth.shape)
    thresholds, f1 = best_thresholds(scores, truth)
    assert f1 == pytest.approx(f1_score(truth, scores > thresholds, average="macro"))
    assert f1 > 0.98


def test_a_baseline_copes_with_no_provided_label():
    scores, predicted = held_out("mlr-gl", np.full((1, *TRUTH.shape), np.nan))
    assert not scores.any() and not predicted.any()


def test_projections_across_aus_are_nearest_centroids_of_the_training_fold():
    projected, predicted = projections_across_aus(PREPROCESSORS.original, X, TRUTH, FOLDS)
    values = X @ lda_directions(X[~TESTED], TRUTH[~TESTED])
    expected = (values[TESTED] - values[~TESTED].mean(axis=0)) / values[~TESTED].std(axis=0)
    np.testing.assert_allclose(projected[TESTED], expected)
    for source, target in np.ndindex(4, 4):
        centroids = NearestCentroid().fit(values[~TESTED][:, [source]], TRUTH[~TESTED, target])
        expected = centroids.predict(values[TESTED][:, [source]])
        np.testing.assert_array_equal(predicted[source, TESTED, target], expected)


def test_the_spread_is_that_of_each_masks_mean_f1():
    predicted = np.random.default_rng(0).random((3, *TRUTH.shape)) < 0.5
    means = [f1_score(TRUTH, each, average="macro") for each in predicted]
    rows = score_masks("f1", TRUTH, predicted, SUBJECTS, list("wxyz"), 0).set_index("au")["value"]
    assert rows["mean"] == pytest.approx(np.mean(means))
    assert rows[SPREAD] == pytest.approx(np.std(means, ddof=1))


def test_the_hardest_rival_is_one_that_wins_or_else_the_least_sure_gain():
    gains = {"beaten": Estimate(0.1, 0.09, 0.11), "unsure": Estimate(0.2, -0.3, 0.5)}
    assert hardest_to_beat(gains) == "unsure"
    assert hardest_to_beat(gains | {"wins": Estimate(-0.02, -0.03, -0.01)}) == "wins"


def test_semaine_uses_pictures_then_landmarks_then_the_tables_own_numbers():
    frames = paper_frames("semaine", load_database("semaine", "simulated")).iloc[:3]
    assert frame_features(frames)[0].shape == (3, 5900)
    assert frame_features(frames.drop(columns="image"))[0].shape[1] in (98, 102)
    labels = frames[["subject", "sequence", "frame", *MLML_AUS["semaine"]]]
    assert with_features(labels).empty
    described = with_features(pd.DataFrame(labels).assign(brightness=[1.0, np.nan, 3.0]))
    np.testing.assert_array_equal(frame_features(described)[0], [[1], [3]])


def test_ckplus_is_described_by_its_landmarks_even_if_it_names_pictures():
    frames = load_database("ckplus", "simulated").assign(image="absent.png")
    assert frame_features(usable_frames("ckplus", frames))[0].shape == (150, 102)


def test_a_database_that_lacks_one_of_the_papers_aus_is_refused_by_name():
    with pytest.raises(InputError, match="ckplus database lacks AU20"):
        usable_frames("ckplus", load_database("ckplus", "simulated").drop(columns="AU20"))


def test_a_claim_counts_the_masks_that_agree_with_it():
    new, old = np.array([TRUTH, TRUTH, 1 - TRUTH]), np.array([1 - TRUTH, TRUTH, TRUTH])
    assert masks_led("f1", TRUTH, new, old) == "it leads under 1 of 3 masks"
    assert masks_led("f1", TRUTH, new[:1], old[:1]) == ""


def test_cg_selected_reaches_the_printed_f1_on_real_ckplus(real_data):
    frames = paper_frames("ckplus", load_database("ckplus", real_data))
    truth, folds = frames[MLML_AUS["ckplus"]].to_numpy(float), subject_folds(frames["subject"])
    z = mlml_scores(
        MLML(), PREPROCESSORS.original, aligned_features(frames, "inner"), truth[None], folds
    )
    assert (len(frames), len(folds)) == (327, 118)
    assert mean_metric("f1", truth, z[0] > 0) >= 0.744
