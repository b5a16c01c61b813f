"""Studies that would give a confident wrong result, and honest ones that resemble them."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from aurepro import AUCoder, InputError, complete
from aurepro.coder.examples import gather_examples
from aurepro.data.frames import KEY, landmark_columns
from aurepro.features.table import FeatureTable
from aurepro.features.views import choose_recipe
from aurepro.study.doubts import doubt_codes
from tests.benchmarks.effects import design, read_bp4d
from tests.coder import labs
from tests.coder.test_storage import MODEL, rewritten
from tests.studies import write_study


def doubt(frames, codes):
    table = FeatureTable(frames, choose_recipe(frames))
    doubt_codes(table, codes, labs.examples(frames, codes), "codes.csv")


def scaled(frames, x=1, y=1):
    frames, points = frames.copy(), landmark_columns(frames)
    frames[points] *= np.repeat(np.float32([x, y]), len(points) // 2)
    return frames


@pytest.fixture(scope="module")
def coder():
    frames, truth = labs.video()
    return labs.fit(frames, labs.keep(truth, 0.2, whole_frames=True))


@pytest.mark.parametrize(("x", "y"), [(-1, 1), (1, -1), (-1, -1)])
def test_mirrored_landmarks_give_the_same_labels(coder, x, y):
    frames, _ = labs.video()
    assert_frame_equal(coder.predict(scaled(frames, x, y)), coder.predict(frames))


def test_a_model_of_format_1_that_learned_from_upturned_faces_keeps_its_labels(tmp_path):
    # Its measures of upturned faces are those of upright ones through a matrix with y negated.
    with np.load(MODEL) as old:
        face, mean = old["recipe.face"], old["model.scaler.mean"].copy()
    mean[0, 9] *= -1
    upturned = AUCoder.load(rewritten(tmp_path, **{"model.scaler.mean": mean})).model_.recipe.face
    np.testing.assert_array_equal(upturned, face * np.tile([1, -1], 49)[:, None])
    np.testing.assert_array_equal(AUCoder.load(MODEL).model_.recipe.face, face)


@pytest.mark.parametrize("picture", [(1920, 1080), (640, 480), (1080, 1920)])
def test_landmarks_as_shares_of_an_oblong_picture_are_refused(coder, picture):
    frames, _ = labs.video()
    assert len(coder.predict(scaled(frames, 1 / 1000, 1 / 1000))) == len(frames)
    with pytest.raises(InputError, match="times as tall for their width"):
        coder.predict(scaled(frames, *(1 / side for side in picture)))


def test_measurements_in_other_units_are_refused():
    frames, truth = labs.embedding()
    coder, columns = labs.fit(frames, truth), frames.columns.difference(KEY)
    with pytest.raises(InputError, match="unlike those that the model learned from"):
        coder.predict(frames.assign(**(50 + 10 * frames[columns])))


@pytest.mark.parametrize("in_order", [True, False])
def test_frames_of_video_with_a_name_each_earn_no_trust(in_order):
    frames, truth = labs.video()
    names = frames.index if in_order else np.random.default_rng(0).permutation(len(frames))
    study = labs.study(
        frames.assign(subject="", sequence=[f"img{n}" for n in names], frame=1), truth
    )
    assert study.verdict.empty and set(study.assessment.aus["trust"]) == {"unknown"}
    assert "near-copies" in study.assessment.meaning


def test_unrelated_pictures_with_no_subject_are_tested():
    frames, truth = labs.embedding()
    study = labs.study(frames.assign(subject="", sequence=frames.index.astype(str)), truth)
    assert study.assessment.held_out == "sequences"


def test_an_au_that_was_coded_for_some_people_only_stops_the_run():
    frames, truth = labs.video()
    codes = labs.keep(truth[["AU1", "AU12"]], 0.5, whole_frames=True)
    doubt(frames, codes)
    codes.loc[frames["subject"] > "S03", "AU12"] *= 0
    with pytest.raises(InputError, match=r"never gives AU12 to S04, S05, S06.*--trust-codes"):
        labs.study(frames, codes)
    assert len(labs.study(frames, codes, trust_codes=True).labels) == len(frames)


def test_people_who_truly_never_show_an_au_stop_nothing():
    frames, truth = labs.video()
    kept = (frames["subject"] <= "S03") | (truth["AU12"] == 0)
    doubt(frames[kept], truth.loc[kept, ["AU1", "AU12"]])


def test_rows_only_where_something_happens_stop_the_run():
    frames, truth = labs.video()
    codes = truth[labs.AUS[:-1]]
    with pytest.raises(InputError, match="plainly unlike the other frames"):
        doubt(frames, labs.keep(codes.where(codes.any(axis=1), axis=0), 0.5, whole_frames=True))
    doubt(frames, labs.keep(codes.assign(AU43=1.0), 0.3, whole_frames=True))


@pytest.mark.parametrize(("shift", "cure"), [(1, "Take 1 from"), (-1, "Add 1 to")])
def test_numbered_pictures_with_the_sheet_off_by_one_stop_the_run(shift, cure):
    frames, truth = labs.embedding()
    with pytest.raises(InputError, match=f"far better if it is shifted by one.*{cure}"):
        doubt(frames, truth.groupby(frames["sequence"]).shift(shift))
    doubt(*labs.embedding(noise=6))


def test_an_intensity_rated_only_where_present_is_not_spread_to_absent_frames():
    frames, truth = labs.video(detector=True)
    rated = labs.keep(truth[["AU12_intensity"]].where(truth["AU12"] == 1), 0.5)
    study = labs.study(frames, rated, trust_codes=True)
    assert study.labels["AU12_intensity"].notna().equals(rated["AU12_intensity"].notna())
    assert set(study.assessment.aus["trust"]) == {"unknown"} and len(study.code_next) > 10
    codes = pd.concat([truth["AU12"], rated], axis=1).where(frames["frame"] % 3 == 0, axis=0)
    assert (labs.study(frames, codes).labels["AU12_intensity"][truth["AU12"] == 0] > 0).mean() < 0.1


@pytest.mark.slow
def test_honest_codes_of_a_few_real_videos_per_person_are_not_doubted(real_data):
    frames, truth, _, _ = read_bp4d(real_data, large=False)
    table = FeatureTable(frames, choose_recipe(frames))
    for seed in range(100, 113):
        codes = truth[["AU1", "AU12"]].where(pd.Series(design("some videos", frames, seed)), axis=0)
        assert doubt_codes(table, codes, gather_examples(table, codes, 0), "The sheet") is None


def test_two_seconds_of_each_person_are_too_little_to_doubt_a_sheet(tmp_path):
    aus = [f"AU{au}" for au in (1, 2, 4, 6, 7, 10, 12, 14, 15, 17, 23, 24)]
    study = write_study(tmp_path, 5, 30, 0.5, aus)
    assert len(complete(study.measurements, study.codes, study.subjects).labels) == 300
