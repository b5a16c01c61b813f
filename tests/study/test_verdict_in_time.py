"""The verdict on frames between codes and on events, and the advice for video."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro.data.frames import KEY
from aurepro.evaluation import mean_metric
from aurepro.study.verdict.between import label_between
from aurepro.study.verdict.events import event_sums
from aurepro.study.verdict.unseen import label_unseen
from tests.coder import labs
from tests.coder.test_time import OCCURRENCES, every
from tests.naive import coder as naive


def mean(study, method, metric):
    return study.verdict.set_index(["method", "au", "metric"])["value"][method, "mean", metric]


@pytest.fixture(scope="module")
def sparse():
    frames, truth = labs.lasting()
    frames["time"] = frames["frame"] / 25
    return frames, truth, labs.study(frames, every(truth, 25))


def test_the_score_between_codes_is_that_of_the_uncoded_frames(sparse):
    _, truth, study = sparse
    hidden = truth[OCCURRENCES].where(study.labels["AU1_coded"] == 0, axis=0)
    delivered = mean_metric("f1", hidden, study.labels[OCCURRENCES])
    assert -0.07 < mean(study, "aurepro", "f1-between") - delivered < 0.02
    assert mean(study, "aurepro", "f1-between") > mean(study, "aurepro", "f1") + 0.05
    assert mean(study, "aurepro-vs-nearest-code", "f1-between") > 0
    assert set(study.assessment.aus["trust_between"]) == {"good"}


def test_single_frames_cannot_vouch_for_events(sparse):
    assert "event-f1" not in set(sparse[2].verdict["metric"])
    assert set(sparse[2].assessment.aus["trust_events"]) == {"unknown"}


def test_a_hidden_code_reaches_nothing_that_predicts_it():
    frames, truth = labs.lasting(n_subjects=3, n_frames=300)
    codes = every(truth, 10)
    changed, hidden = codes.copy(), codes.dropna().index[1::2]
    changed.loc[hidden] = (codes.loc[hidden] == 0).astype(float)
    groups = pd.factorize(frames["subject"])[0]
    before, after = (label_between(labs.coding(frames, each), groups) for each in (codes, changed))
    np.testing.assert_array_equal(before.expected[1::2], after.expected[1::2])
    assert not np.allclose(before.expected[::2], after.expected[::2])


def test_the_advised_frames_beat_even_spacing(sparse):
    frames, truth, study = sparse
    advised = study.code_next.query("reason == 'uncertain'").merge(frames[KEY].reset_index())
    assert advised["time"].equals(advised["frame"] / 25) and advised["index"].is_unique
    coded = every(truth, 25).notna().any(axis=1)
    assert len(advised) == coded.sum() and not coded[advised["index"]].any()
    f1 = []
    for rows in (advised["index"], frames.index[frames.index % 25 == 0]):
        codes = truth.where(coded | truth.index.isin(rows), axis=0)
        labels = labs.fit(frames, codes).predict(frames, labs.sheet(frames, codes))
        f1.append(mean_metric("f1", truth[OCCURRENCES], labels[OCCURRENCES]))
    assert f1[0] > f1[1]


def test_a_lab_that_codes_events_gets_events_scored_stretches_offered_and_slips_found():
    frames, truth = labs.lasting()
    codes = truth[OCCURRENCES].where(frames["sequence"].str.endswith("0"), axis=0)
    slip = codes.index[codes["AU1"].rolling(21, center=True).max() == 0][50]
    codes.loc[slip, "AU1"] = 1
    study = labs.study(frames.assign(time=frames["frame"] / 25), codes)
    coding, counts = labs.coding(frames.assign(time=frames["frame"] / 25), codes), np.zeros(3)
    blind = pd.DataFrame(label_unseen(coding, coding.examples.split(0)).labels, columns=OCCURRENCES)
    for _, video in codes.dropna().groupby(frames["sequence"]):
        counts += naive.event_counts(video["AU2"], blind.loc[video.index, "AU2"])
    scores = study.verdict.query("au == 'AU2'").set_index(["method", "metric"])["value"]
    assert scores["aurepro", "event-f1"] == pytest.approx(2 * counts[2] / sum(counts[:2]), abs=1e-4)
    assert scores["aurepro", "event-ratio"] == pytest.approx(counts[1] / counts[0], abs=1e-4)
    assert scores["detector", "event-ratio"] > 3 and scores["aurepro-vs-detector", "event-f1"] > 0.2
    assert "unknown" not in set(study.assessment.aus["trust_events"])

    assert study.labels["AU1"][slip] == 1
    advice = study.code_next.merge(frames[KEY].reset_index())
    assert advice.query("reason == 'possible slip'")["index"].iloc[0] == slip
    stretches = advice.query("reason == 'uncertain'")
    assert (stretches["end"] - stretches["start"]).between(5, 20).all()
    assert stretches["sequence"].str.endswith("1").all() and stretches["subject"].nunique() > 4


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1, max_size=40))
def test_events_match_when_they_overlap_by_half(pairs):
    truth, labels = np.array(pairs, float).T
    follows, groups = np.arange(len(truth)) > 0, np.zeros(len(truth), int)
    sums = event_sums(truth[:, None], labels[:, None], follows, groups)
    assert tuple(sums[0, [1, 2, 5], 0]) == naive.event_counts(truth, labels)


def test_an_event_that_runs_into_uncoded_video_is_not_counted():
    truth = np.array([[np.nan, 1, 1, 0, 1, 0, 1, np.nan]]).T
    sums = event_sums(truth, np.nan_to_num(truth), np.arange(8) > 0, np.zeros(8, int))
    assert tuple(sums[0, [1, 2, 5], 0]) == (1, 1, 1)
