import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_approximation import Nystroem
from sklearn.svm import LinearSVC

from aurepro.paper.lrbn import svm
from aurepro.paper.lrbn.classifiers import classify, feature_map


def problem(seed, n_frames, n_features, n_svms=3):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n_frames, n_features)) * 0.7 ** np.arange(n_features)
    signs = np.sign(rng.normal(size=(n_svms, n_features)) @ features.T + rng.normal(size=n_frames))
    signs[:, :2] = 1, -1
    return features, signs * rng.uniform(0.1, 1, signs.shape)


def objective(weights, features, signed):
    loss = np.maximum(0, 1 - np.sign(signed) * (features @ weights)) ** 2
    return weights @ weights / 2 + np.abs(signed) @ loss


@given(
    st.integers(0, 999), st.integers(2, 60), st.integers(1, 20), st.sampled_from([0.01, 1.0, 100.0])
)
def test_reaches_the_optimum_of_scikit_learn(seed, n_frames, n_features, cost):
    features, signed = problem(seed, n_frames, n_features)
    for ours, row in zip(svm.fit_svms(features, cost * signed), cost * signed):
        peer = LinearSVC(fit_intercept=False, dual=False, tol=1e-10, max_iter=10_000)
        theirs = peer.fit(features, row > 0, np.abs(row)).coef_[0]
        assert objective(ours, features, row) <= 1.003 * objective(theirs, features, row)
        assert np.linalg.norm(ours - theirs) <= svm.TOLERANCE * max(np.linalg.norm(ours), 0.1)


def test_warns_when_it_stops_short(monkeypatch):
    monkeypatch.setattr(svm, "MAX_ITERATIONS", 1)
    features, signed = problem(0, 50, 10)
    with pytest.warns(UserWarning, match="3 SVMs stopped short"):
        svm.fit_svms(features, 100 * signed)


def intensities(n_frames=300):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(n_frames, 4))
    levels = np.array([0.0, 2, 3, 5])[np.digitize(points[:, 0] + points[:, 1] / 3, [0, 0.8, 1.5])]
    return feature_map(points, False, 0)(points), levels


def peer_decisions(features, yes, balanced):
    weight = "balanced" if balanced else None
    peer = LinearSVC(C=100 / len(yes), fit_intercept=False, class_weight=weight, tol=1e-8)
    return peer.fit(features, yes).decision_function(features)


@pytest.mark.parametrize("balanced", [False, True])
def test_both_codings_agree_with_one_scikit_learn_svm_per_question(balanced):
    features, levels = intensities()
    classes = np.unique(levels)
    rest = np.argmax([peer_decisions(features, levels == k, balanced) for k in classes], axis=0)
    above = np.sum([peer_decisions(features, levels > k, balanced) > 0 for k in classes[:-1]], 0)
    targets, costs = np.c_[levels, levels], np.array([1, 100])
    ours = classify(features, targets, features, costs, [False, True], balanced)[1]
    assert (ours == classes[np.c_[rest, above]]).mean(axis=0).min() >= 0.98


def test_frames_that_are_not_coded_teach_nothing():
    features, levels = intensities()
    partly = np.where(np.arange(len(levels)) < 100, levels, np.nan)[:, None]
    rest = features, np.array([100]), [True], True
    same = classify(features, partly, *rest) == classify(features[:100], partly[:100], *rest)
    assert same.mean() >= 0.99


def test_a_column_of_one_class_or_none_gets_a_constant():
    features, _ = intensities(10)
    targets = np.tile([4, np.nan], (10, 1))
    assert (classify(features, targets, features, np.array([1]), [False] * 2, True) == [4, 0]).all()


def test_the_kernel_learns_what_no_line_can():
    points = np.random.default_rng(0).normal(size=(400, 2))
    outside = (np.hypot(*points.T) > 1.2)[:, None].astype(float)

    def accuracy(rbf):
        features = feature_map(points[:300], rbf, 0)(points)
        rest = features[300:], np.array([1000]), [False], True
        return (classify(features[:300], outside[:300], *rest) == outside[300:]).mean()

    assert accuracy(rbf=False) < 0.7 and accuracy(rbf=True) > 0.95


def test_the_kernels_features_are_scikit_learns_but_for_a_rotation_even_with_repeated_frames():
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(120, 20))[rng.integers(120, size=400)]

    def scaled(rows):
        return (rows - rows.mean(axis=0)) / np.sqrt(rows.var(axis=0).sum())

    theirs = scaled(
        Nystroem(gamma=0.5, n_components=150, random_state=3).fit_transform(scaled(frames))
    )
    ours = feature_map(frames, True, 3)(frames)[:, :-1]
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-7)
