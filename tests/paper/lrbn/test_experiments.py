import numpy as np
import pytest
from sklearn.metrics import f1_score

from aurepro.data.databases import load_database
from aurepro.evaluation import mean_metric, subject_folds
from aurepro.lrbn import LRBN, OccurrenceBN
from aurepro.paper.lrbn import samples
from aurepro.paper.lrbn.classifiers import classify, feature_map
from aurepro.paper.lrbn.experiments import three_methods, within_database
from aurepro.paper.lrbn.image_driven import COSTS, SVM_VARIANTS, SVMVariant, measure
from aurepro.paper.lrbn.networks import infer
from aurepro.paper.lrbn.samples import across_databases, common_expressions, paper_sample

EXPERIMENTS = [
    ("occurrence", "ckplus"),
    ("occurrence", "semaine"),
    ("occurrence", "bp4d"),
    ("intensity", "bp4d"),
    ("intensity", "pain"),
]
EVERYTHING = SVMVariant(balanced=True, ordinal=True, rbf=True, video=True)


def few_subjects(name, n_subjects=7):
    frames = load_database(name, "simulated")
    return frames[frames["subject"].isin(frames["subject"].unique()[:n_subjects])]


def first_fold(task, name):
    sample = paper_sample(task, name, few_subjects(name))
    return sample, subject_folds(sample.keys["subject"], 3)[0]


def scramble(sample, subjects):
    """Other codes, and other expressions or pain levels, for these subjects and their video."""
    rng = np.random.default_rng(0)
    theirs = sample.keys["subject"].isin(subjects).to_numpy()
    codes = rng.integers(2 if sample.task == "occurrence" else 6, size=sample.labels.shape)
    expression = rng.integers(6 if sample.database == "pain" else 12, size=len(theirs))
    return sample._replace(
        labels=np.where(theirs[:, None], codes, sample.labels),
        expression=np.where(theirs, expression, sample.expression),
        video=sample.video and scramble(sample.video, subjects),
    )


def outcome(sample, fold):
    """Each method's setting and predictions, and those of the SVMs that lost."""
    variants = [SVMVariant(), EVERYTHING]
    fits = three_methods(sample, [fold], 3, 0, variants)
    fits["all SVMs"] = [measure(sample, [fold], [variant], 0)[0] for variant in variants]
    return {method: [(f.setting, f.predicted.tolist()) for f in fits[method]] for method in fits}


@pytest.mark.parametrize(("task", "name"), EXPERIMENTS)
def test_a_test_subjects_labels_change_no_prediction_and_a_training_subjects_do(task, name):
    sample, (train, test) = first_fold(task, name)
    subjects, before = sample.keys["subject"], outcome(sample, (train, test))
    assert list(before) == ["image-driven", "model-based", "expression", "all SVMs"]
    assert outcome(scramble(sample, subjects[test]), (train, test)) == before
    changed = outcome(scramble(sample, subjects[train[:1]]), (train, test))
    assert all(changed[method] != before[method] for method in before)


def test_a_test_subjects_faces_reach_no_scaler_or_kernel():
    sample, (train, test) = first_fold("intensity", "bp4d")

    def stretch(part):
        theirs = part.keys["subject"].isin(sample.keys["subject"][test]).to_numpy()
        return part._replace(features=part.features * np.where(theirs, 3, 1)[:, None])

    moved = stretch(sample)._replace(video=stretch(sample.video))
    before, after = (measure(s, [(train, test)], [EVERYTHING], 0)[0] for s in (sample, moved))
    assert before.setting == after.setting
    np.testing.assert_array_equal(before.guesses[train], after.guesses[train])


def test_the_targets_labels_change_no_prediction_across_databases():
    databases = {name: few_subjects(name) for name in ("bp4d", "ckplus")}
    # Other codes, an expression that the source lacks, and a subject's name that it has too.
    target = databases["ckplus"].assign(AU12=1 - databases["ckplus"]["AU12"])
    target["expression"] = target["expression"].where(target["expression"].isna(), "awe")
    target["subject"] = databases["bp4d"]["subject"].iloc[0]
    before, after = (
        outcome(*across_databases("occurrence", "bp4d", "ckplus", each))
        for each in (databases, databases | {"ckplus": target})
    )
    assert before == after


def test_two_databases_keep_their_common_aus_points_and_expressions():
    databases = {name: few_subjects(name) for name in ("bp4d", "ckplus")}
    sample, (train, test) = across_databases("occurrence", "bp4d", "ckplus", databases)
    assert sample.aus == [f"AU{n}" for n in (1, 2, 4, 6, 7, 12, 17, 23, 24)]
    assert sample.features.shape == (len(train) + len(test), 98)
    peaks = databases["ckplus"].dropna(subset=["expression", "AU1"])
    np.testing.assert_array_equal(sample.take(test).labels, peaks[sample.aus])
    expressions = samples.select_frames("bp4d", databases["bp4d"])["expression"]
    left_out = np.delete(expressions, common_expressions("bp4d", "ckplus", databases["bp4d"]))
    assert set(left_out) == {"embarrassment", "pain"}


@pytest.mark.parametrize(("name", "unit"), [("ckplus", "subject"), ("semaine", "sequence")])
def test_inner_folds_divide_the_training_frames_and_split_no_one(name, unit):
    sample, (train, test) = first_fold("occurrence", name)
    inner = measure(sample, [(train, test)], [SVMVariant()], 0)[0].inner
    assert sorted(np.concatenate([fold.test for fold in inner])) == list(train)
    for fold in inner:
        assert sorted([*fold.train, *fold.test]) == list(train)
        assert set(sample.keys[unit][fold.train]).isdisjoint(sample.keys[unit][fold.test])


def test_only_pains_training_frames_are_resampled():
    sample, (train, test) = first_fold("intensity", "pain")
    fit = measure(sample, [(train, test)], [SVMVariant()], 0)[0]
    assert set(fit.train) < set(train)
    assert list(fit.test) == list(test)
    assert sorted(np.concatenate([fold.test for fold in fit.inner])) == list(train)


def mean_f1(truth, predicted):
    return f1_score(truth, predicted, average="macro", zero_division=0)


def test_the_choice_of_c_equals_plain_nested_cross_validation():
    sample, fold = first_fold("occurrence", "bp4d")
    targets = np.c_[sample.labels, sample.expression]

    def guess(rows):
        features = feature_map(sample.features[rows], False, 0)(sample.features)
        return classify(features[rows], targets[rows], features, COSTS, [False] * 13, False)

    (ours,) = measure(sample, [fold], [SVMVariant()], 0)
    unseen = np.hstack([guess(each.train)[:, each.test] for each in ours.inner])
    rows = np.concatenate([each.test for each in ours.inner])
    scores = [mean_f1(sample.labels[rows], each[:, :-1]) for each in unseen]
    k = np.argmax(scores)
    surest = np.argmax([(each[:, -1] == sample.expression[rows]).mean() for each in unseen])
    assert (ours.setting, ours.inner_score) == (f"plain, C = {COSTS[k]}", pytest.approx(scores[k]))
    for guesses, theirs in [(ours.guesses, guess(fold[0])), (ours.out_of_fold[rows], unseen)]:
        assert (guesses == np.c_[theirs[k, :, :-1], theirs[surest, :, -1]]).mean() > 0.999


def test_each_fold_takes_the_variant_with_the_best_inner_score():
    sample, _ = first_fold("occurrence", "bp4d")
    folds, variants = subject_folds(sample.groups, 3), SVM_VARIANTS["occurrence"]
    alone = [[m.inner_score for m in measure(sample, folds, [each], 0)] for each in variants]
    assert [m.inner_score for m in measure(sample, folds, variants, 0)] == list(np.max(alone, 0))


@pytest.mark.parametrize("name", ["ckplus", "bp4d"])
def test_the_network_predicts_as_one_fitted_by_hand_with_the_counts_that_it_reports(name):
    sample, (train, test) = first_fold("occurrence", name)
    (svms,) = measure(sample, [(train, test)], SVM_VARIANTS["occurrence"], 0)
    network = OccurrenceBN(LRBN(3, solver="gibbs", random_state=0))
    (fit,) = infer(network, sample, [svms], expression=True)
    counted = {"in-sample counts": svms.guesses, "out-of-fold counts": svms.out_of_fold}
    seen = counted[fit.setting][train]
    network.fit(seen[:, :-1], sample.labels[train], sample.expression[train], seen[:, -1])
    expected = network.predict(svms.guesses[test, :-1], svms.guesses[test, -1])
    np.testing.assert_array_equal(fit.predicted, expected)


def test_one_sequence_each_of_two_subjects_is_enough_and_one_subject_is_not():
    frames = few_subjects("ckplus", 2).dropna(subset=["expression", "AU1"])
    frames = frames.drop_duplicates("subject")
    sample, predicted = within_database("occurrence", "ckplus", frames, 2, 0)
    np.testing.assert_array_equal(predicted["image-driven"], sample.labels[::-1])
    assert samples.testable("ckplus", frames)
    assert not samples.testable("ckplus", frames.iloc[:1])


@pytest.mark.slow
def test_real_mean_f1_reaches_its_targets(real_data):
    """CK+ takes over a minute, and the tests of the gallery and the README hold its scores."""
    frames = load_database("bp4d", real_data)
    sample, predicted = within_database("occurrence", "bp4d", frames, 6, 0)
    assert len(sample.labels) == 2681
    for labels, target in zip(predicted.values(), [0.6, 0.63]):
        assert not np.isnan(labels).any()
        assert mean_metric("f1", sample.labels, labels) >= target
