import maxflow
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from aurepro import MLML
from aurepro.mlml import FrameSet, build_problem, cg_iterates, lda_directions, solve
from aurepro.mlml.maxflow import FlowGraph, arcs_by_node, source_side
from tests.mlml.problems import graph_settings, make, problems, seeds
from tests.naive import mlml as naive

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def flat(model):
    return model.scores_.T.ravel()


@settings(max_examples=60)
@given(problems(), graph_settings)
def test_cg_comes_within_its_tolerance_of_lbfgsb(problem, chosen):
    w, L = naive.problem(*problem, **chosen)
    model = MLML(**chosen).fit(*problem)
    best = naive.objective(w, L, naive.relaxed(w, L))
    assert np.abs(model.scores_).max() <= 1
    assert naive.objective(w, L, flat(model)) <= best + 1e-4 * abs(best)
    assert model.objective_ == pytest.approx(naive.objective(w, L, flat(model)), rel=2e-5)


@pytest.mark.parametrize("features", ["lda", "shared"])
@pytest.mark.parametrize(("tol", "slack"), [(1e-4, 0.02), (1e-12, 1e-5)])
@pytest.mark.parametrize("share", [0.03, 0.2, 1.0])
def test_cg_meets_the_optimality_conditions(features, tol, slack, share):
    X, Y = make(n=150, share=share)
    w, L = naive.problem(X, Y, features=features)
    z = flat(MLML(features=features, tol=tol).fit(X, Y))
    gradient = 2 * L @ z - w
    assert np.all(gradient[z < 1] > -slack)
    assert np.all(gradient[z > -1] < slack)


def test_cg_carries_two_labels_along_a_whole_line_beside_well_coded_aus():
    X, Y = make(n=400, d=1, m=3, share=1)
    Y[:, 0] = np.nan
    Y[[X.argmin(), X.argmax()], 0] = 0, 1
    w, L = naive.problem(X, Y[:, :1])
    best = naive.objective(w, L, naive.relaxed(w, L))
    assert MLML().fit(X, Y[:, :1]).objective_ == pytest.approx(best, rel=1e-4)
    z = MLML(gamma=0).fit(X, Y).scores_[:, 0]
    assert naive.objective(w, L, z) == pytest.approx(best, rel=1e-3)


def test_cg_warns_and_says_how_far_when_it_stops_short():
    with pytest.warns(ConvergenceWarning, match=r"after 3 iterations.* 0\.0001.* \d.* above") as w:
        model = MLML(max_iter=3).fit(*make(share=0.1))
    assert model.n_iter_ == 3
    assert w[0].filename == __file__


def test_iterates_fall_from_zero_to_the_solution():
    X, Y = make()
    problem = build_problem(FrameSet(X), Y, lda_directions(X, Y))
    iterates, (w, L) = list(cg_iterates(problem)), naive.problem(X, Y)
    objectives = [naive.objective(w, L, each.scores.T.ravel()) for each in iterates]
    assert_allclose([each.objective for each in iterates], objectives, rtol=1e-6)
    assert objectives[0] == 0
    assert np.all(np.diff(objectives) < 0)
    assert_array_equal(iterates[-1].scores, solve(problem).scores)


@settings(max_examples=60)
@given(problems(frames=120), graph_settings)
def test_the_cut_equals_pymaxflow(problem, chosen):
    w, L = naive.problem(*problem, **chosen)
    model = MLML(solver="cut", **chosen).fit(*problem)
    best = pytest.approx(naive.objective(w, L, naive.cut(w, L)), rel=1e-9, abs=1e-7)
    assert np.isin(model.scores_, [-1, 1]).all()
    assert naive.objective(w, L, flat(model)) == best
    assert model.objective_ == best


@settings(max_examples=100)
@given(problems(frames=4, aus=3) | problems(frames=12, aus=1), graph_settings)
def test_the_cut_equals_brute_force_and_leaves_ties_absent(problem, chosen):
    expected = naive.brute_force(*naive.problem(*problem, **chosen))
    assert_array_equal(flat(MLML(solver="cut", **chosen).fit(*problem)), expected)


@given(seeds)
def test_all_present_ties_with_all_absent_when_no_cut_pays(seed):
    X, Y = make(seed, m=1)
    assert not np.any(MLML(solver="cut", features="shared", beta=1e3).fit(X, Y).scores_ > 0)


@pytest.mark.parametrize("solver", ["cg", "cut"])
def test_batches_and_threads_change_nothing(solver, monkeypatch):
    X, Y = make(m=7)
    Y[Y[:, 2] == 0, 2] = np.nan  # this AU falls back to the shared graph
    whole = MLML(solver=solver, gamma=0.3).fit(X, Y)
    monkeypatch.setattr("aurepro.mlml.problem.BATCH_CELLS", 2 * len(X))
    monkeypatch.setattr("aurepro.mlml.cg.THREADED_CELLS", 0)
    monkeypatch.setattr("aurepro.mlml.lda.THREADED_VALUES", 0)
    scores = []
    for n_threads in (1, 3):
        monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", n_threads)
        scores.append(MLML(solver=solver, gamma=0.3).fit(X, Y).scores_)
    assert_array_equal(*scores)
    assert_allclose(scores[0], whole.scores_, atol=1e-8)


@settings(max_examples=60)
@given(seeds, st.integers(1, 150), st.integers(0, 3))
def test_any_graph_gets_the_smallest_minimum_cut(seed, n, sweeps):
    rng = np.random.default_rng(seed)
    ends = rng.integers(0, n, (3 * n, 2), np.int32)
    ends = ends[ends[:, 0] != ends[:, 1]]
    capacities = rng.random((len(ends), 2)) * rng.integers(0, 2, (len(ends), 2))
    excess = rng.normal(size=n) * rng.choice([0, 3], n) - 1e-7
    graph = maxflow.GraphFloat()
    graph.add_grid_tedges(graph.add_nodes(n), excess.clip(0), (-excess).clip(0))
    for pair, both in zip(ends, capacities):
        graph.add_edge(*pair, *both)
    graph.maxflow()
    ours = FlowGraph(excess, ends.ravel(), capacities.ravel())
    found = source_side(ours, arcs_by_node(ours), sweeps)
    assert_array_equal(found, ~graph.get_grid_segments(np.arange(n)))
