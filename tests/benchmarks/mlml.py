"""`MLML.fit`, input checks included, beside scikit-learn with SciPy or PyMaxflow."""

import sys

import maxflow
import numpy as np
from scipy import optimize, sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from aurepro import MLML
from aurepro.mlml.lda import fit_lda, shrinkage
from tests.benchmarks.harness import Figure, Row, best_time, measure_process
from tests.naive import mlml as naive

TARGETS = {("lda", "cg"): 35, ("lda", "cut"): 12, ("shared", "cg"): 2, ("shared", "cut"): 2}
# Frames, features, AUs and the share of labels given.
QUICK = {
    "lda": [(300, 30, 5, 0.2), (327, 102, 16, 0.2), (3_000, 50, 30, 0.05), (30_000, 50, 8, 0.2)],
    "shared": [(300, 20, 5, 0.2), (10_000, 5, 12, 0.2), (20_000, 50, 5, 0.2)],
}
LARGE = {
    "lda": [(100_000, 100, 30, 0.2), (500_000, 50, 5, 0.2)],
    "shared": [(100_000, 50, 12, 0.2)],
}


def simulate(n, d, m, share, seed=0):
    """Features and overlapping labels that share ten hidden causes."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(n, 10))
    X = causes @ rng.normal(size=(10, d))
    X += rng.standard_normal((n, d), np.float32)
    Y = causes @ rng.normal(size=(10, m))
    Y += rng.standard_normal((n, m), np.float32)
    np.greater(Y, 2, out=Y)
    Y[rng.random((n, m), np.float32) > share] = np.nan
    return X, Y


def standardised(X, Y):
    return StandardScaler().fit(X[~np.isnan(Y).all(axis=1)]).transform(X)


def our_regularisation(X, Y):
    """Each AU's shrinkage and optimism, free to the peer, so that both solve one problem."""
    directions, optimism = fit_lda(X, Y)
    standard, settings = standardised(X, Y), []
    for y, projections, pull in zip(Y.T, directions.T @ X.T, optimism):
        residuals = np.vstack([standard[y == k] - standard[y == k].mean(axis=0) for k in (0, 1)])
        scatter = residuals.T @ residuals
        share = shrinkage(scatter.trace(), np.sum(scatter**2), len(residuals) - 2, X.shape[1])
        settings.append((share, pull / projections.std()))
    return settings


def peer_laplacian(points):
    n = len(points)
    distances, others = NearestNeighbors(n_neighbors=20).fit(points).kneighbors()
    scale = np.maximum(distances[:, 6], 1e-12)
    weights = np.exp(-(distances**2) / (scale[:, None] * scale[others]))
    W = sparse.csr_array((weights.ravel(), others.ravel(), np.arange(n + 1) * 20), shape=(n, n))
    W = W.maximum(W.T)
    degrees = W.sum(axis=1)
    root = sparse.diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
    return sparse.diags_array((degrees > 0) * 1.0) - root @ W @ root


def peer_problem(X, Y, settings):
    weights = naive.label_weights(Y).T
    if settings is None:
        blocks = [peer_laplacian(X)] * Y.shape[1]
    else:
        X, blocks = standardised(X, Y), []
        for y, w, (share, pull) in zip(Y.T, weights, settings):
            coded = ~np.isnan(y)
            lda = LinearDiscriminantAnalysis("lsqr", share).fit(X[coded], y[coded])
            projections = X @ lda.coef_[0]
            blocks.append(peer_laplacian((projections - pull * projections.std() * w)[:, None]))
    present = (Y == 1) / np.sqrt(np.sum(Y == 1, axis=0))
    cosine = (present.T @ present).round(12)
    classes = sparse.csr_array(naive.laplacian(naive.keep_chosen(cosine, -cosine, 4)))
    L = sparse.block_diag(blocks, "csr") + sparse.kron(0.01 * classes, sparse.eye_array(len(X)))
    return weights.ravel(), L


def peer_cg(w, L):
    def value_and_gradient(z):
        product = L @ z
        return z @ (product - w), 2 * product - w

    # Stopped about as early as an objective within 1e-4 of the optimum allows.
    settings = {"method": "L-BFGS-B", "bounds": optimize.Bounds(-1, 1), "options": {"ftol": 1e-6}}
    return optimize.minimize(value_and_gradient, np.zeros(len(w)), jac=True, **settings).fun


def peer_cut(w, L):
    edges = sparse.triu(L, 1)
    graph = maxflow.GraphFloat(len(w), edges.nnz)
    nodes = graph.add_nodes(len(w))
    graph.add_edges(edges.row, edges.col, -4 * edges.data, -4 * edges.data)
    graph.add_grid_tedges(nodes, np.maximum(-2 * w, 0), np.maximum(2 * w, 0))
    graph.maxflow()
    return naive.objective(w, L, np.where(graph.get_grid_segments(nodes), 1.0, -1.0))


def timed(function, *arguments, repeats):
    """The shortest time of some calls, and their result."""
    results = []
    return best_time(lambda: results.append(function(*arguments)), repeats), results[0]


def compare(features, n, d, m, share):
    X, Y = simulate(n, d, m, share)
    settings = our_regularisation(X, Y) if features == "lda" else None
    repeats = 5 if n < 1000 else 1
    building, (w, L) = timed(peer_problem, X, Y, settings, repeats=repeats)
    for solver, peer, tolerance in (("cg", peer_cg, 1e-4), ("cut", peer_cut, 1e-7)):
        with threadpool_limits(1):  # L-BFGS-B's small matrices are slower on threads
            solving, expected = timed(peer, w, L, repeats=repeats)
        model = MLML(features=features, solver=solver)
        ours = best_time(lambda model=model: model.fit(X, Y), 2 * repeats + 1)
        reached = naive.objective(w, L, model.scores_.T.ravel())
        assert reached <= expected + tolerance * abs(expected), (reached, expected)
        yield Row(
            f"MLML.fit, {solver}, {features} features",
            f"{n:,} frames × {d} features × {m} AUs, {share:.0%} coded",
            ours,
            building + solving,
            TARGETS[features, solver],
            "scikit-learn and " + ("L-BFGS-B" if solver == "cg" else "PyMaxflow"),
        )


def growth(solver, n):
    small, large = simulate(n, 50, 12, 0.2), simulate(10 * n, 50, 12, 0.2)
    model = MLML(solver=solver)
    ratio = best_time(lambda: model.fit(*large), 2) / best_time(lambda: model.fit(*small))
    return Figure(
        f"MLML.fit, {solver}, growth", f"{n:,} to {10 * n:,} frames", ratio, "×", "about 10"
    )


def cut_memory(n, m):
    script = (
        "from tests.benchmarks.mlml import MLML, simulate;"
        f"MLML(solver='cut').fit(*simulate({n}, 50, {m}, 0.2))"
    )
    _, peak = measure_process([sys.executable, "-c", script])
    size = f"{n:,} frames × 50 features × {m} AUs"
    return Figure("MLML.fit, cut, peak memory", size, peak, "GiB", "under 1.4", "whole process")


def alone(solver):
    """A problem whose matrix would not fit in the peers' memory."""
    X, Y = simulate(500_000, 50, 30, 0.2)
    seconds = best_time(lambda: MLML(solver=solver).fit(X, Y), 1)
    return Figure(f"MLML.fit, {solver}", "500,000 frames × 50 features × 30 AUs", seconds, "s")


def run(data, large):
    for features in QUICK:
        cases = QUICK[features] + LARGE[features] if large else QUICK[features]
        for case in cases:
            yield from compare(features, *case)
    for solver in ("cg", "cut"):
        yield growth(solver, 50_000 if large else 15_000)
        if large:
            yield alone(solver)
    yield cut_memory(400_000, 16)
