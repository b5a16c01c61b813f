import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro import InputError, load_database
from aurepro.data import selection
from aurepro.data.frames import KEY, landmarks, tracked
from aurepro.data.simulator import face, simulate_video
from aurepro.data.simulator.drawing import sketch
from aurepro.data.simulator.face import AUS, face_points
from aurepro.facs import PROTOTYPES
from aurepro.features.landmarks import align

MEASURES = {
    "inner brow height": lambda p: -p[22, 1],
    "outer brow height": lambda p: -p[25, 1],
    "brow gap": lambda p: p[22, 0] - p[21, 0],
    "eye opening": lambda p: p[47, 1] - p[43, 1],
    "nostril height": lambda p: -p[35, 1],
    "upper lip height": lambda p: -p[52, 1],
    "lower lip height": lambda p: -p[57, 1],
    "corner height": lambda p: -p[54, 1],
    "mouth width": lambda p: p[54, 0] - p[48, 0],
    "lip thickness": lambda p: p[57, 1] - p[51, 1],
    "mouth opening": lambda p: p[66, 1] - p[62, 1],
    "chin height": lambda p: -p[8, 1],
}
ANY_AUS = st.dictionaries(st.sampled_from(AUS), st.floats(0, 5))


@pytest.mark.parametrize(
    ("au", "measure", "sign"),
    [
        ("AU1", "inner brow height", 1),
        ("AU2", "outer brow height", 1),
        ("AU4", "inner brow height", -1),
        ("AU4", "brow gap", -1),
        ("AU5", "eye opening", 1),
        ("AU6", "eye opening", -1),
        ("AU7", "eye opening", -1),
        ("AU9", "nostril height", 1),
        ("AU10", "upper lip height", 1),
        ("AU12", "corner height", 1),
        ("AU14", "mouth width", 1),
        ("AU15", "corner height", -1),
        ("AU17", "lower lip height", 1),
        ("AU20", "mouth width", 1),
        ("AU23", "mouth width", -1),
        ("AU24", "lip thickness", -1),
        ("AU25", "mouth opening", 1),
        ("AU26", "chin height", -1),
        ("AU27", "mouth opening", 1),
        ("AU43", "eye opening", -1),
    ],
)
def test_each_au_moves_the_face_as_facs_describes(au, measure, sign):
    values = [MEASURES[measure](face_points({au: intensity})) for intensity in (0, 1, 3)]
    assert (sign * np.diff(values) > 0).all()


@given(ANY_AUS)
def test_any_combination_is_a_symmetric_face_that_can_be_drawn(aus):
    points = face_points(aus)
    np.testing.assert_allclose(points[face.MIRROR] * [-1, 1], points, atol=1e-12)
    assert min(MEASURES["eye opening"](points), MEASURES["mouth opening"](points)) > -1e-12
    shapes = sketch(points, face.intensity_row(aus))
    assert all(np.isfinite(shape.outline).all() and 0 < shape.opacity <= 1 for shape in shapes)


@given(ANY_AUS)
def test_only_their_own_aus_part_the_lips_and_shut_the_eyes(aus):
    sealed = face_points(aus | {"AU25": 0, "AU26": 0, "AU27": 0, "AU43": 0})
    assert MEASURES["mouth opening"](sealed) == pytest.approx(0)
    assert MEASURES["eye opening"](sealed) > 0.05
    assert MEASURES["eye opening"](face_points(aus | {"AU43": 5})) == pytest.approx(0)


@pytest.mark.parametrize(("aus", "cause"), [({"AU3": 1}, "has no AU3"), ({"AU1": 6}, "0 to 5")])
def test_the_face_refuses_what_it_cannot_show(aus, cause):
    with pytest.raises(InputError, match=cause):
        face_points(aus)


@pytest.mark.parametrize(
    ("name", "n_points", "n_expressions", "n_folds"),
    [("ckplus", 68, 7, 10), ("semaine", 68, 7, 2), ("bp4d", 49, 8, 3), ("pain", 66, 0, 5)],
)
def test_a_simulated_database_can_serve_its_protocol(name, n_points, n_expressions, n_folds):
    everything = load_database(name, "simulated")
    pd.testing.assert_frame_equal(everything, load_database(name, "simulated"))
    assert not everything.duplicated(KEY).any()
    frames = selection.paper_frames(name, everything)
    frames = frames[tracked(frames)]
    assert landmarks(frames).shape[1:] == (n_points, 2)
    assert frames["subject"].nunique() >= n_folds
    assert len(set(frames.get("expression", []))) == n_expressions
    columns = selection.MLML_AUS.get(name) or selection.intensity_names(name)
    assert (frames[columns] > 0).mean().between(0.05, 0.9).all()


def test_expressions_show_their_prototypes():
    frames = load_database("ckplus", "simulated").dropna()
    for expression, shown in frames.groupby("expression")[AUS].mean().iterrows():
        typical = list(PROTOTYPES[expression])
        assert shown[typical].mean() > 2 * shown.drop(typical).mean()


def test_video_is_seeded_smooth_and_measured_imperfectly():
    video = simulate_video(3, 2, 300, seed=1)
    pd.testing.assert_frame_equal(video, simulate_video(3, 2, 300, seed=1))
    assert not video.equals(simulate_video(3, 2, 300, seed=2))
    assert video.groupby(["subject", "sequence"]).size().tolist() == [300] * 6
    assert video.notna().all(axis=None)
    assert not video.loc[video["frame"] == 1, AUS].any(axis=None)
    smile = video["AU12_intensity"]
    assert ((smile > 0) == video["AU12"]).all()
    assert smile.autocorr() > 0.9
    assert 0.5 < smile.corr(video["AU12_score"]) < 0.95
    assert np.corrcoef(smile, -align(landmarks(video))[:, 54, 1])[0, 1] > 0.3


@pytest.mark.parametrize("sizes", [(0, 1, 1), (1, 1, 2.5), (1000, 1000, 1000)])
def test_video_of_an_impossible_size_is_refused(sizes):
    with pytest.raises(InputError, match="must be a"):
        simulate_video(*sizes)
