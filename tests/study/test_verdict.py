import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import binomtest, t
from sklearn.metrics import cohen_kappa_score, f1_score

from aurepro.data.frames import KEY
from aurepro.evaluation import score
from aurepro.study.verdict.between import _weights
from aurepro.study.verdict.scores import count_episodes, exact_interval
from aurepro.study.verdict.unseen import label_unseen
from tests.coder import labs


def assess(frames, codes, **options):
    return labs.study(frames, codes, **options).assessment


@pytest.fixture(scope="module")
def lab():
    frames, truth = labs.video(detector=True)
    codes = labs.keep(truth, 0.2, whole_frames=True)
    return frames, codes, assess(frames, codes)


def value(verdict, method, au, metric):
    return verdict.table.set_index(["method", "au", "metric"])["value"][method, au, metric]


def test_the_table_and_gains(lab):
    frames, codes, verdict = lab
    table, coded = verdict.table, codes["AU12"].notna()
    assert (verdict.held_out, verdict.n_groups) == ("subjects", 6)
    assert list(table) == ["method", "au", "metric", "value", "low", "high"]
    assert {"nearest-code", "aurepro-vs-logistic"} < set(table["method"])
    assert ((table["low"] <= table["value"]) & (table["value"] <= table["high"])).all()
    truth, detected = codes["AU12"][coded], frames["AU12_score"][coded] >= 1
    for found, expected in [
        (value(verdict, "detector", "AU12", "f1"), f1_score(truth, detected)),
        (value(verdict, "detector", "AU12", "kappa"), cohen_kappa_score(truth, detected)),
        (value(verdict, "always-present", "AU12", "rate"), 1 / truth.mean()),
    ]:
        assert found == pytest.approx(expected)
    ours, theirs = (
        np.mean([value(verdict, method, au, "f1") for au in ("AU4", "AU6", "AU12")])
        for method in ("aurepro", "detector")
    )
    assert value(verdict, "aurepro-vs-detector", "mean", "f1") == pytest.approx(ours - theirs)
    assert verdict.aus["trust"]["AU12"] == "good"
    assert verdict.aus["present"]["AU12"] == truth.sum()


def test_the_metric_alone_marks_an_intensity(lab):
    table = lab[2].table
    assert set(table["au"]) == {*labs.AUS[:-1], "mean"}
    assert set(table["au"][table["metric"] == "icc"]) == {"AU12", "mean"}
    assert not table.duplicated(["method", "au", "metric"]).any()
    assert lab[2].aus["reason"]["AU12_intensity"].startswith("ICC")


def test_a_few_codes_without_an_error_leave_room_for_errors():
    frames, codes = labs.embedding(n_subjects=12, n_frames=1, n_aus=1, noise=0.01)
    rows = assess(frames, codes).table.query("method == 'aurepro' and metric != 'rate'")
    assert (rows["value"] == 1).all() and (rows["low"] < 0.7).all()


@pytest.mark.parametrize(("hits", "errors"), [(3, 2), (40, 10), (1, 8)])
def test_the_exact_interval_is_the_binomial_one(hits, errors):
    n_episodes, share = hits + errors / 2, np.array(binomtest(hits, hits + errors).proportion_ci())
    found = exact_interval(np.array(hits / n_episodes), np.array(n_episodes))
    np.testing.assert_allclose(found, 2 * share / (1 + share))


def test_an_episode_ends_with_the_au_or_the_group():
    codes, groups = np.array([1, np.nan, 1, 0, 1, 1, 1]), np.array([0, 0, 0, 0, 0, 1, 1])
    np.testing.assert_allclose(count_episodes(codes[:, None], groups), [[3], [5 / 6]])


def test_codes_that_never_vary_test_nothing():
    frames, codes = labs.embedding(n_aus=1)
    verdict = assess(frames, (0 * codes).assign(AU1_intensity=0.0))
    assert verdict.title == "Not tested"
    assert "rated" in verdict.aus["reason"]["AU1_intensity"]


def test_it_scores_what_the_coder_would_predict(lab):
    frames, codes, verdict = lab
    examples = labs.examples(frames, codes)
    predicted = codes * np.nan
    for _, test in examples.split(0)[2]:
        rows = examples.places[test]
        coder = labs.fit(frames, codes.drop(index=rows).reindex(codes.index))
        predicted.loc[rows] = coder.predict(frames).loc[rows]
    coded = codes["AU6"].notna()
    expected = f1_score(codes["AU6"][coded], predicted["AU6"][coded])
    assert value(verdict, "aurepro", "AU6", "f1") == pytest.approx(expected)


def test_jobs_and_row_order_change_nothing(lab):
    frames, codes, verdict = lab
    again = assess(frames[::-1], codes[::-1], jobs=1)
    assert_frame_equal(again.table, verdict.table, check_exact=True)
    assert_frame_equal(again.slips, verdict.slips, check_exact=True)


@pytest.mark.parametrize(
    ("shape", "kind"),
    [((6, 4, 60), "subjects"), ((2, 4, 60), "sequences"), ((1, 1, 900), "blocks")],
)
def test_held_out_codes_reach_no_prediction_of_their_fold(shape, kind):
    frames, truth = labs.video(*shape, detector=True)
    codes = labs.keep(truth, 0.2, whole_frames=True)
    coding = labs.coding(frames, codes)
    split = coding.examples.split(0)
    (train, test), split = split.folds[1], split._replace(folds=split.folds[1:4:2])
    assert split.unit == kind and not set(split.groups[train]) & set(split.groups[test])
    rows = coding.examples.places[test]
    codes.iloc[rows] = (codes.iloc[rows] == 0).astype(float)
    before, after = (label_unseen(each, split) for each in (coding, labs.coding(frames, codes)))
    np.testing.assert_array_equal(before.expected[rows], after.expected[rows])
    for method, labels in before.by_method.items():
        np.testing.assert_array_equal(labels[test], after.by_method[method][test])
    assert not np.array_equal(before.expected, after.expected, equal_nan=True)


@pytest.mark.parametrize(
    ("unit", "shape"),
    [
        ("subject", (12, 2, 12)),
        ("subject", (4, 2, 30)),
        ("subject", (2, 4, 30)),
        ("sequence", (2, 6, 25)),
        ("sequence", (1, 2, 150)),
        ("run", (1, 1, 1500)),
    ],
)
def test_codes_that_can_only_be_memorised_earn_no_trust(unit, shape):
    frames, codes = labs.memorable(unit, *shape)
    verdict = assess(frames, labs.keep(codes, 200 / len(codes), whole_frames=True))
    assert verdict.aus["trust"].isin(["poor", "unknown"]).all()
    assert verdict.slips.empty


def test_unknown_subjects_claim_nothing_about_new_people():
    frames, codes = labs.embedding(n_frames=15)
    verdict = assess(frames.assign(subject=""), codes)
    assert verdict.held_out == "sequences" and "not on new people" in verdict.title


def test_too_few_codes_are_not_tested():
    frames, codes = labs.embedding(n_subjects=1)
    codes[4:] = np.nan
    verdict = assess(frames, codes)
    assert verdict.held_out == "nothing" and verdict.table.empty
    assert (verdict.aus["trust"] == "unknown").all()


def test_an_au_seen_in_one_subject_is_a_miss_and_untested():
    frames, codes = labs.embedding(n_frames=25, noise=0.3)
    codes.loc[frames["subject"] != "P0", "AU1"] = 0
    verdict = assess(frames, codes.assign(AU2=0.0))
    assert value(verdict, "aurepro", "AU1", "f1") == 0
    assert verdict.aus["trust"].tolist() == ["unknown", "unknown", "good"]
    assert "AU2" not in set(verdict.table["au"])


def test_code_next_lists_uncoded_frames_and_planted_slips():
    frames, truth = labs.embedding(n_columns=20, noise=0.5)
    codes = labs.keep(truth, 0.7, whole_frames=True)
    planted = codes.dropna().index[[5, 90, 170]]
    codes.loc[planted, "AU2"] = 1 - codes.loc[planted, "AU2"]
    advice = labs.study(frames, codes).code_next.merge(frames[KEY].reset_index())
    slips, uncertain = (advice[advice["reason"] == why] for why in ("possible slip", "uncertain"))
    assert set(slips["index"]) == set(planted) and set(slips["au"]) == {"AU2"}
    assert len(uncertain) > 10 and uncertain["index"].is_unique
    assert codes.loc[uncertain["index"]].isna().all(axis=None)


def test_intensities_alone_are_judged_by_icc():
    frames, truth = labs.video(detector=True)
    codes = labs.keep(truth[["AU12_intensity"]], 0.2)
    study = labs.study(frames, codes)
    verdict = study.assessment
    assert verdict.aus["reason"]["AU12_intensity"].startswith("ICC")
    assert verdict.aus["trust"]["AU12_intensity"] == "good"
    assert "uncertain" in set(study.code_next["reason"])


def test_a_fully_coded_table_has_nothing_to_code_next():
    assert "uncertain" not in set(labs.study(*labs.embedding()).code_next["reason"])


def test_intervals_over_few_subjects_are_widened_by_students_t():
    frames, codes = labs.embedding(n_subjects=4)
    row = assess(frames, codes).table.query("method == 'always-present' and metric == 'f1'").iloc[0]
    plain = score(codes, np.ones(codes.shape), frames["subject"], list(codes)).iloc[0]
    factor = t.ppf(0.975, 3) / 1.96 * np.sqrt(4 / 3)
    assert row["high"] - row["low"] == pytest.approx(factor * (plain["high"] - plain["low"]))


def test_errors_that_the_coder_did_not_expect_never_outnumber_the_uncoded_frames():
    distance, wrong = np.full(100, 10.0), np.arange(100) < 20
    uncoded = np.full(2000, 10.0), np.full(2000, 0.05)
    weights = _weights(distance, np.full(100, 0.005), *uncoded, wrong, is_ours=True)
    assert weights @ wrong == pytest.approx(0.2 * 2000, rel=0.01)
