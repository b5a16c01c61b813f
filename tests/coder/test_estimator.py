from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from threadpoolctl import threadpool_limits

from aurepro import AUCoder, InputError
from aurepro.data.frames import KEY, landmark_columns, landmark_names
from aurepro.evaluation import mean_metric
from aurepro.features import table as feature_table
from aurepro.runtime.parallel import workers
from tests.coder import labs
from tests.coder.labs import fit

OCCURRENCES = labs.AUS[:-1]


@pytest.fixture(scope="module")
def coder():
    frames, codes = labs.video()
    return fit(frames, labs.keep(codes, 0.2))


def test_a_clone_has_the_seed_and_nothing_learned():
    twin = clone(fit(*labs.embedding(), seed=3))
    assert twin.random_state == 3 and not hasattr(twin, "aus_")


def test_scikit_learn_can_tune_it_by_its_score():
    frames, truth = labs.embedding()
    sheet = labs.sheet(frames, truth)
    search = GridSearchCV(AUCoder(), {"random_state": [1, 2]}, cv=GroupKFold(2))
    coder = search.fit(frames, sheet, groups=frames["subject"]).best_estimator_
    assert coder.random_state in (1, 2) and search.best_score_ > 0.7
    expected = f1_score(truth, coder.predict(frames), average="macro")
    assert coder.score(frames, sheet) == pytest.approx(expected)


def test_fits_in_several_threads_equal_those_in_turn():
    frames, truth = labs.video()

    def probabilities(seed):
        return fit(frames, labs.keep(truth, 0.3, seed), seed).predict_proba(frames)

    with ThreadPoolExecutor(3) as threads:
        for seed, found in enumerate(list(threads.map(probabilities, range(3)))):
            assert_frame_equal(found, probabilities(seed), check_exact=True)


def test_it_codes_new_people(coder):
    frames, truth = labs.video(seed=1)
    predicted, p = coder.predict(frames), coder.predict_proba(frames)
    assert list(predicted) == labs.AUS and list(p) == OCCURRENCES
    assert mean_metric("kappa", truth[OCCURRENCES], predicted[OCCURRENCES]) > 0.65
    assert mean_metric("icc", truth[["AU12_intensity"]], predicted[["AU12_intensity"]]) > 0.8
    assert predicted["AU12_intensity"].isin(range(6)).all()
    assert predicted["AU12"].eq(predicted["AU12_intensity"] > 0).all()


def test_probabilities_are_calibrated_where_codes_overcount():
    frames, truth = labs.embedding(n_subjects=30, n_frames=200, noise=3.5)
    coder = fit(frames, labs.keep(truth, 0.15))
    p = coder.predict_proba(frames)
    np.testing.assert_allclose(p.mean(), truth.mean(), atol=0.03)
    assert coder.predict(frames).mean().mean() > truth.mean().mean() + 0.1
    for low in (0.1, 0.3, 0.5):
        band = ((p >= low) & (p < low + 0.2)).to_numpy()
        assert truth.to_numpy()[band].mean() == pytest.approx(p.to_numpy()[band].mean(), abs=0.05)


def test_row_order_index_and_threads_change_nothing(coder, monkeypatch):
    frames, codes = labs.video()
    codes = labs.keep(codes, 0.2)
    expected = labs.label(coder, frames, codes)
    order = np.random.default_rng(0).permutation(len(frames))
    frames, codes = (table.iloc[order].set_axis(order * 0) for table in (frames, codes))
    monkeypatch.setattr(feature_table, "BATCH_FRAMES", 100)
    with workers(2), threadpool_limits(2):
        labels = labs.label(labs.fit(frames, codes), frames, codes)
    assert_frame_equal(labels.set_axis(order).sort_index(), expected, check_exact=True)


def test_a_frame_depends_only_on_its_own_person_and_codes(coder):
    frames, codes = labs.video()
    codes = labs.keep(codes, 0.1)
    own = frames["subject"] == "S03"
    alone = labs.label(coder, frames[own], codes[own])
    assert_frame_equal(alone, labs.label(coder, frames, codes)[own], check_exact=True)


def test_given_codes_are_kept_even_when_wrong_or_faceless(coder):
    frames, truth = labs.video()
    frames.loc[:9, landmark_columns(frames)] = np.nan
    codes = labs.keep(truth.assign(AU12=1 - truth["AU12"]), 0.3)
    labels = labs.label(coder, frames, codes)
    assert_frame_equal(labels[labs.AUS].where(codes.notna()).astype(float), codes)
    assert labels["AU12_coded"].eq(codes["AU12"].notna()).all()
    assert labels["AU12_p"].where(codes["AU12"].notna()).astype(float).equals(codes["AU12"])
    assert labels["AU1"][:10].isna().equals(codes["AU1"][:10].isna())
    assert labels["AU12"][:10].isna().equals(codes["AU12"][:10].isna())
    assert labels[10:].notna().all(axis=None)


def test_a_given_code_informs_the_aus_that_go_with_it():
    frames, truth = labs.embedding(n_frames=100, noise=4)
    truth["AU4"] = truth["AU1"]
    coder = fit(frames, truth)
    alone = coder.predict(frames)
    informed = coder.predict(frames, labs.sheet(frames, truth[["AU1"]]))
    assert (alone["AU4"] == truth["AU4"]).mean() < 0.8
    assert (informed["AU4"] == truth["AU4"]).mean() > 0.97
    assert (informed["AU2"] == alone["AU2"]).mean() > 0.9


def test_a_given_occurrence_or_intensity_settles_the_other(coder):
    frames, truth = labs.video()
    codes = truth * np.nan
    codes.loc[:99, "AU12"], codes.loc[100:, "AU12_intensity"] = 0, 4
    labels = labs.label(coder, frames, codes)
    assert (labels["AU12_intensity"][:100] == 0).all() and (labels["AU12"][100:] == 1).all()
    assert not labels["AU12_coded"][100:].any()


def test_an_au_with_one_class_is_named_and_left_empty():
    frames, truth = labs.embedding()
    codes = labs.keep(truth.assign(AU2=0.0, AU3=1.0, AU4=np.nan), 0.5)
    coder = fit(frames, codes)
    assert list(coder.unlearned_) == ["AU2", "AU3", "AU4"]
    assert "present" in coder.unlearned_["AU2"] and "absent" in coder.unlearned_["AU3"]
    predicted = coder.predict(frames, labs.sheet(frames, codes))
    assert_frame_equal(predicted.iloc[:, 1:], codes.iloc[:, 1:])
    assert predicted["AU1"].notna().all() and not coder.model_.prior.columns


def test_nothing_learnable_is_no_error():
    frames, truth = labs.embedding()
    assert fit(frames, truth * 0).predict(frames).isna().all(axis=None)


def test_intensities_alone():
    frames, truth = labs.video()
    codes = truth[["AU12_intensity"]]
    labels = labs.label(fit(frames, labs.keep(codes, 0.1)), frames)
    assert list(labels) == ["AU12_intensity", "AU12_intensity_coded"]
    assert mean_metric("icc", codes, labels[["AU12_intensity"]]) > 0.85


@pytest.mark.parametrize(("n_coded", "kappa"), [(2, 0.45), (12, 0.5)])
def test_a_handful_of_codes_in_one_nameless_video(n_coded, kappa):
    frames, truth = labs.video(1, 1, 900)
    frames, truth = frames.drop(columns=KEY[:2]), truth[["AU12"]]
    codes = truth.groupby("AU12").sample(n_coded // 2, random_state=0).join(frames["frame"])
    predicted = AUCoder().fit(frames, codes).predict(frames)
    assert mean_metric("kappa", truth, predicted) > kappa


def test_with_few_codes_a_good_detector_is_not_made_worse():
    rng, frames = np.random.default_rng(0), labs.keys(20, 50, 1)
    levels = rng.choice(6, (len(frames), 4), p=[0.5, 0.15, 0.15, 0.1, 0.06, 0.04]).astype(float)
    truth = pd.DataFrame(levels, columns=[f"AU{au}_intensity" for au in (1, 4, 6, 12)])
    scores = (levels + rng.normal(0, 0.6, levels.shape)).clip(0, 5)
    frames[truth.columns.str.replace("intensity", "score")] = scores
    predicted = fit(frames, labs.keep(truth, 0.04, whole_frames=True)).predict(frames)
    assert mean_metric("icc", truth, predicted) > mean_metric("icc", truth, scores.round()) - 0.01


def test_columns_missing_for_some_people():
    frames, truth = labs.video(detector=True)
    frames = frames.join(labs.video()[0].drop(columns=KEY))
    frames.loc[frames["subject"] == "S01", landmark_columns(frames)] = np.nan
    frames.loc[frames["subject"] == "S02", ["AU4_score", "AU12_score"]] = np.inf
    predicted = fit(frames, labs.keep(truth, 0.1)).predict(frames)
    assert predicted.notna().all(axis=None)
    assert mean_metric("kappa", truth[["AU12"]][:480], predicted[["AU12"]][:480]) > 0.6


def test_neutral_frames_are_absent_and_not_needed_later():
    frames, truth = labs.video()
    marked = frames.assign(neutral=(frames["frame"] == 1).astype(float))
    coder = fit(marked, labs.keep(truth, 0.1))
    assert not labs.label(coder, marked)[marked["neutral"] == 1].any(axis=None)
    for table in (frames, frames.assign(subject=frames.index.astype(str))[::10]):
        predicted = coder.predict(table)[OCCURRENCES]
        assert mean_metric("kappa", truth.loc[table.index, OCCURRENCES], predicted) > 0.5


@pytest.mark.parametrize(("n_columns", "n_aus", "noise"), [(5000, 3, 8), (200, 64, 1)])
def test_the_limits(n_columns, n_aus, noise):
    frames, truth = labs.embedding(6, 40, n_columns, n_aus, noise)
    predicted = fit(frames, truth[:200]).predict(frames)
    assert mean_metric("kappa", truth[200:], predicted[200:]) > 0.4


def test_refusals(coder):
    frames, truth = labs.video()
    with pytest.raises(InputError, match="limit is 64"):
        fit(*labs.embedding(n_aus=65))
    with pytest.raises(InputError, match="No coded frame has a usable face"):
        fit(frames.assign(x_30=np.nan), truth)
    with pytest.raises(InputError, match="no landmarks"):
        fit(frames[KEY], truth)
    with pytest.raises(InputError, match="not fitted"):
        AUCoder().predict(frames)
    with pytest.raises(InputError, match="other columns: these measurements lack x_0"):
        coder.predict(labs.video(detector=True)[0])
    with pytest.raises(InputError, match="x_5 must be numbers"):
        coder.predict(frames.assign(x_5="five"))
    with pytest.raises(InputError, match="also have x_49"):
        fit(frames[KEY + landmark_names(49)], truth[:50]).predict(frames)


def test_no_frames_give_no_rows(coder):
    assert coder.predict(labs.video()[0][:0]).shape == (0, len(labs.AUS))


def test_codes_among_the_measurements_are_never_features():
    frames, truth = labs.embedding()
    table = labs.sheet(frames, truth).join(frames.drop(columns=KEY))
    coder = AUCoder().fit(table, table)
    flipped = pd.concat([frames, 1 - truth], axis=1)
    assert_frame_equal(coder.predict_proba(flipped), coder.predict_proba(frames))
