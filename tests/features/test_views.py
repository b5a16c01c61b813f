import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro.data.simulator.face import AUS, face_points
from aurepro.features import views as features
from aurepro.features.anatomy import MIRROR, SIGNS, SPANS, face_measures, span_signs
from aurepro.features.landmarks import align, to_49
from aurepro.features.table import FeatureTable
from aurepro.features.views import choose_recipe, window_means
from tests.coder import labs


def measured(points):
    return align(to_49(points)).ravel() @ face_measures()


def views_of(frames, recipe=None):
    recipe = recipe or choose_recipe(frames)
    values = np.full((len(recipe.views), len(frames), recipe.n_measures), np.nan)
    for person in FeatureTable(frames, recipe):
        for rows, chunk in person:
            values[:, rows] = chunk
    return dict(zip(recipe.views, values))


def test_a_face_and_its_mirror_image_measure_the_same():
    face = to_49(face_points({"AU12": 3})) + np.random.default_rng(0).normal(0, 0.02, (49, 2))
    np.testing.assert_allclose(measured(face[MIRROR] * [-1, 1]), measured(face), atol=1e-12)
    rest = to_49(face_points({}))
    np.testing.assert_allclose(rest[MIRROR] * [-1, 1], rest)


@pytest.mark.parametrize("au", sorted(set(SIGNS) & set(AUS)))
def test_an_au_moves_the_drawn_face_along_its_cue(au):
    assert span_signs(au) @ (measured(face_points({au: 4})) - measured(face_points({}))) > 0.02


def test_cues_name_only_spans_that_exist():
    assert {span for pair in SIGNS.values() for spans in pair for span in spans} <= set(SPANS)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=40), st.integers(0, 10))
def test_windows_go_by_frame_number(steps, reach):
    clock = np.cumsum(steps)
    values = np.random.default_rng(0).normal(size=(len(clock), 2))
    expected = [values[abs(clock - time) <= reach].mean(axis=0) for time in clock]
    np.testing.assert_allclose(window_means(values, clock, [reach])[0], expected, atol=1e-12)


def test_video_views_equal_pandas_in_any_chunks(monkeypatch):
    frames, _ = labs.video(2, 2, 400, detector=True)
    monkeypatch.setattr(features, "CHUNK_VALUES", 1)
    views = views_of(frames)
    level = frames.filter(like="_score").map(lambda score: np.sign(score) * abs(score) ** 0.5)
    by_person, by_video = level.groupby(frames["subject"]), level.groupby(frames["sequence"])

    def rolling(width):
        return by_video.transform(lambda x: x.rolling(width, min_periods=1, center=True).mean())

    expected = {
        "level": level,
        "low": level - by_person.transform("quantile", 0.05),
        "near": rolling(7) - by_person.transform("median"),
        "change": rolling(7) - rolling(151),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(views[name], values, atol=1e-4)


def test_a_short_clip_is_compared_mostly_with_the_average_person():
    frames, _ = labs.lasting(n_frames=100)
    recipe, level = choose_recipe(frames), frames.filter(like="_score") ** 0.5
    average = level.groupby(frames["subject"]).quantile(0.05).mean()
    own = level[:20].quantile(0.05)  # a fifth of the 100 frames that are enough here
    expected = level[:20] - (0.2 * own + 0.8 * average)
    np.testing.assert_allclose(views_of(frames[:20], recipe)["low"], expected, atol=1e-5)


def test_rest_is_the_sequences_neutral_frame_or_else_the_persons():
    frames = labs.with_features(labs.keys(2, 3, 2), np.arange(12.0) ** 2)
    frames["neutral"] = [1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0]
    recipe = choose_recipe(frames[:6])
    expected = [0, 1, 0, 5, 14, 23, *[np.nan] * 6]
    np.testing.assert_array_equal(views_of(frames, recipe)["rest"][:, 0], expected)


def test_stills_numbered_like_video_are_not_smoothed():
    assert list(views_of(labs.embedding()[0])) == ["level", "median"]
