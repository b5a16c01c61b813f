import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from aurepro.evaluation.metrics import metric
from aurepro.mlml import (
    FrameSet,
    class_graph,
    instance_graph,
    label_weights,
    laplacian,
    lda_directions,
)
from aurepro.mlml.band import band_graphs
from aurepro.mlml.graphs import nearest
from tests.mlml.problems import make, problems, seeds
from tests.naive import mlml as naive


def unit(vector):
    return vector / np.linalg.norm(vector)


@given(problems(), st.integers(1, 25))
def test_matrices_equal_the_equations(problem, k):
    X, Y = problem
    assert_allclose(label_weights(Y), naive.label_weights(Y))
    frames, classes = naive.instance_graph(X, k), naive.class_graph(Y, k % 5)
    assert_allclose(instance_graph(X, k).toarray(), frames, atol=1e-12)
    assert_allclose(class_graph(Y, k % 5), classes)
    assert_allclose(laplacian(instance_graph(X, k)).toarray(), naive.laplacian(frames), atol=1e-9)
    assert_allclose(laplacian(classes), naive.laplacian(classes))


@given(seeds)
def test_the_terms_and_metrics_equal_the_papers_sums(seed):
    X, Y = make(seed, n=30, share=0.8)
    Z = np.random.default_rng(seed).uniform(-1, 1, Y.shape)
    consistency = naive.label_consistency(Y, Z) - naive.label_consistency(Y, 0 * Z)
    assert consistency == pytest.approx(-np.vdot(label_weights(Y), Z))
    for weights, z in (instance_graph(X).toarray(), Z[:, 0]), (class_graph(Y), Z[0]):
        assert z @ laplacian(weights) @ z == pytest.approx(naive.smoothness(weights, z))
    truth = np.nan_to_num(Y)
    assert_allclose(metric("f1", truth, Z > 0), list(map(naive.f1, truth.T, Z.T > 0)))
    assert_allclose(metric("ap", truth, Z), naive.average_precision(truth, Z))


def test_a_frame_is_not_its_own_neighbour_among_copies():
    weights = instance_graph(np.repeat(make(n=3)[0], 30, axis=0)).toarray()
    assert not weights.diagonal().any()
    assert np.all(np.sum(weights == 1, axis=1) >= 20)


@pytest.mark.parametrize(("n", "k"), [(1, 20), (2, 20), (9, 3), (64, 20), (600, 20), (520, 300)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-11)])
def test_bands_multiply_like_the_laplacian(n, k, dtype, tolerance):
    rng = np.random.default_rng(n)
    projections, x = rng.standard_cauchy((2, n)), rng.normal(size=(2, n))
    projections[0, 0] = 1e7  # so far out that its edges underflow
    product = np.empty_like(x)
    band_graphs(projections, k, dtype).multiply(x, product)
    for line, vector, found in zip(projections, x, product):
        expected = naive.laplacian(naive.instance_graph(line[:, None], k)) @ vector
        assert_allclose(found, expected, atol=tolerance)


CLOUDS = {
    "ball": lambda rng, n, d: rng.normal(size=(n, d)),
    "grid": lambda rng, n, d: rng.integers(0, 3, (n, d)) * 0.1,
    "offset": lambda rng, n, d: rng.normal(size=(n, d)) + 1e9,
    "far apart": lambda rng, n, d: rng.normal(size=(n, d)) + 1e8 * rng.integers(0, 3, (n, 1)),
    "unscaled": lambda rng, n, d: rng.normal(size=(n, d)) * np.logspace(-30, -60, d),
}


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize("d", [1, 3, 20])
@pytest.mark.parametrize(("n", "k"), [(5, 5), (530, 21)])
def test_neighbours_are_exact(cloud, d, n, k):
    rng = np.random.default_rng(0)
    points, queries = CLOUDS[cloud](rng, n, d), CLOUDS[cloud](rng, 270, d)
    distances, rows = nearest(points, queries, k)
    expected = cdist(queries, points)
    assert_allclose(distances, np.sort(expected)[:, :k])
    assert_allclose(distances, np.take_along_axis(expected, rows, 1))
    assert np.diff(np.sort(rows)).all()


def test_tied_neighbours_depend_on_neither_threads_nor_other_queries():
    points = CLOUDS["grid"](np.random.default_rng(0), 1500, 20)
    expected = nearest(points, points, 21)[1][300:400]
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            assert_array_equal(nearest(points, points[300:400], 21)[1], expected)


@given(problems())
def test_directions_equal_the_shrunk_discriminant(problem):
    X, Y = problem
    for au, direction in enumerate(lda_directions(X, Y).T):
        if 0 in Y[:, au] and 1 in Y[:, au]:
            assert_allclose(unit(direction), unit(naive.lda(X, Y, au)[0]), atol=1e-7)
        else:
            assert not direction.any()


def test_with_many_labels_the_direction_is_plain_lda():
    X, Y = make(n=4000, d=3, m=1, share=1)
    X = X @ [[1, 0.8, 0.5], [0, 0.6, 0.5], [0, 0, 0.7]]
    plain = LinearDiscriminantAnalysis().fit(X, Y[:, 0]).coef_[0]
    assert_allclose(unit(lda_directions(X, Y)[:, 0]), unit(plain), atol=0.01)


@given(seeds, st.sampled_from([4, 60]))
def test_directions_ignore_uncoded_frames_units_and_constants(seed, d):
    X, Y = make(seed, n=40, d=d, m=2, share=0.7)
    Y[:10], Y[10], Y[11] = np.nan, 0, 1
    units = 10.0 ** np.random.default_rng(seed).integers(-8, 9, d)
    other = np.column_stack([(X + 100) * units, np.full(40, 0.1)])
    other[:10] = 7
    for before, after in zip(lda_directions(X, Y).T, lda_directions(other, Y).T):
        assert after[-1] == 0
        assert_allclose(unit(after[:-1] * units), unit(before), atol=1e-7)


@given(seeds)
def test_equal_frames_and_only_they_share_a_node(seed):
    X = np.random.default_rng(seed).choice([0.0, -0.0, 1.0, -1.0, 2.0], (150, 3))
    frames = FrameSet(X)
    assert_array_equal(frames.nodes[:, None] == frames.nodes, cdist(X, X) == 0)
    assert_array_equal(X[frames.rows][frames.nodes], X)
