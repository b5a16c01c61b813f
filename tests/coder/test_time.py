"""`AUCoder` on video whose AUs last, with a detector whose errors last too."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from aurepro import find_events
from aurepro.data.frames import KEY
from aurepro.evaluation import mean_metric
from tests.coder import labs

OCCURRENCES, INTENSITY = ["AU1", "AU2", "AU4"], ["AU12_intensity"]


def every(codes, spacing):
    return codes.where(pd.Series(codes.index % spacing == spacing // 2), axis=0)


def against_the_nearest_code(frames, truth, codes):
    """Our F1 and ICC on the uncoded frames, less those of copying the nearest code."""
    labels = labs.fit(frames, codes).predict(frames, labs.sheet(frames, codes))
    copied = codes.groupby(frames["sequence"]).transform(
        lambda c: c.interpolate("nearest").ffill().bfill()
    )
    hidden = truth.where(codes.isna() & labels.notna())
    return [
        mean_metric(name, hidden[aus], labels[aus]) - mean_metric(name, hidden[aus], copied[aus])
        for name, aus in (("f1", OCCURRENCES), ("icc", INTENSITY))
    ]


@pytest.mark.parametrize("spacing", [20, 100])
def test_codes_and_the_face_together_beat_the_nearest_code(spacing):
    frames, truth = labs.lasting()
    assert min(against_the_nearest_code(frames, truth, every(truth, spacing))) > 0.01


@pytest.mark.parametrize("spacing", [2, 30])
def test_noise_for_measurements_does_no_harm(spacing):
    frames, truth = labs.lasting()
    noise = labs.with_features(frames[KEY], np.random.default_rng(0).normal(size=(len(frames), 4)))
    assert min(against_the_nearest_code(noise, truth, every(truth, spacing))) > -0.005


def test_a_mistaken_code_is_kept_and_does_not_spread():
    frames, truth = labs.lasting()
    codes, flipped = every(truth, 2), np.random.default_rng(0).random((len(truth), 3)) < 0.05
    codes[OCCURRENCES] = (codes[OCCURRENCES] - flipped).abs()
    assert against_the_nearest_code(frames, truth, codes)[0] > 0.04


def test_lost_faces_stay_empty_and_their_codes_still_count():
    frames, truth = labs.lasting()
    lost = frames.index % 20 >= 8  # every coded frame among them, but for the first person's
    frames.loc[lost & (frames["subject"] > "P1"), frames.columns.difference(KEY)] = np.nan
    assert min(against_the_nearest_code(frames, truth, every(truth, 20))) > 0


def test_without_codes_the_labels_do_not_flicker():
    frames, truth = labs.lasting()
    coder = labs.fit(frames, every(truth, 10))
    frames, truth = labs.lasting(seed=1)
    found = find_events(labs.sheet(frames, coder.predict(frames)[OCCURRENCES]))
    assert 0.7 < len(found) / len(find_events(labs.sheet(frames, truth[OCCURRENCES]))) < 1.3


def test_a_model_serves_video_of_another_frame_rate():
    frames, truth = labs.lasting()
    frames["time"] = frames["frame"] / 25
    coder, codes = labs.fit(frames, every(truth, 10)), every(truth, 60)
    expected = coder.predict(frames, labs.sheet(frames, codes))[::3]
    slow = frames[::3].assign(frame=frames["frame"] // 3)
    found = coder.predict(slow, labs.sheet(slow, codes[::3]))
    assert mean_metric("kappa", expected[OCCURRENCES], found[OCCURRENCES]) > 0.9


def test_stills_numbered_like_video_are_taken_one_by_one():
    frames, truth = labs.embedding()
    coder, codes = labs.fit(frames, every(truth, 2)), every(truth, 2)
    assert coder.model_.timing is None
    uncoded = codes.isna().all(axis=1)
    given = coder.predict_proba(frames, labs.sheet(frames, codes))
    assert_frame_equal(given[uncoded], coder.predict_proba(frames)[uncoded])
