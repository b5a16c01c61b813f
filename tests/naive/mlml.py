"""MLML as the paper writes it: dense matrices, loops, and generic solvers."""

from itertools import product

import maxflow
import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist


def label_weights(labels):
    weights = np.zeros(labels.shape)
    for au, column in enumerate(labels.T):
        n_present, n_absent = np.sum(column == 1), np.sum(column == 0)
        weights[column == 0, au] = -1
        weights[column == 1, au] = n_absent / n_present if n_absent and n_present else 1
    return weights


def label_consistency(labels, Z):
    """Eq. 1."""
    return np.sum(label_weights(labels) * (np.nan_to_num(2 * labels - 1) - Z))


def lda(features, labels, au):
    """An AU's direction, and the projections that its graph is built on."""
    coded = features[~np.isnan(labels).all(axis=1)]
    varying = np.ptp(coded, axis=0) > 0
    spread = coded[:, varying].std(axis=0)
    present, absent = (features[labels[:, au] == k][:, varying] / spread for k in (1, 0))
    residuals = np.vstack([present - present.mean(axis=0), absent - absent.mean(axis=0)])
    difference = present.mean(axis=0) - absent.mean(axis=0)
    (n, d), S = residuals.shape, residuals.T @ residuals
    direction = np.zeros(features.shape[1])
    if n == 2 or d == 1:
        direction[varying] = difference / spread
        return direction, features @ direction
    trace, squares = np.trace(S), np.trace(S @ S)
    oas = (squares + trace**2) / ((n - 1) * (squares - trace**2 / d))
    share = np.clip(oas, d / (d + n - 2), 1 - 1e-13)
    ridge = share / (1 - share) * trace / d
    solved = linalg.inv(S + ridge * np.eye(d)) @ difference
    direction[varying] = solved / spread
    if n >= d:
        return direction, features @ direction
    # Scaled to be the ridge regression of the label, in which a frame's own label has `leverage`.
    direction /= n / (len(present) * len(absent)) + difference @ solved
    leverage = trace**2 / (squares + ridge * trace) / n
    own = np.nan_to_num(labels[:, au] - len(present) / n)
    return direction, features @ direction - 2 / 3 * leverage * own


def keep_chosen(weights, preference, k):
    """Keep an edge if either end has it among its k of lowest `preference`."""
    kept = np.zeros(weights.shape)
    for i, row in enumerate(preference):
        for j in [j for j in np.argsort(row, kind="stable") if j != i][:k]:
            kept[i, j] = kept[j, i] = weights[i, j]
    return kept


def instance_graph(features, n_neighbors=20):
    distances = cdist(features, features)
    scale = np.maximum(np.sort(distances)[:, min(7, len(features) - 1)], 1e-100)
    return keep_chosen(np.exp(-(distances**2) / np.outer(scale, scale)), distances, n_neighbors)


def class_graph(labels, n_neighbors=4):
    present = [set(np.flatnonzero(column == 1)) for column in labels.T]
    squares = [[len(a & b) ** 2 / max(len(a) * len(b), 1) for a in present] for b in present]
    return keep_chosen(np.sqrt(squares), -np.array(squares), n_neighbors)


def laplacian(weights):
    root = np.diag([degree**-0.5 if degree > 0 else 0 for degree in weights.sum(axis=1)])
    return np.diag(weights.any(axis=1)) - root @ weights @ root


def smoothness(weights, z):
    """The sum over pairs in Eq. 4, for one AU's z, and in Eq. 7, for one frame's."""
    d = weights.sum(axis=1)
    return sum(
        weights[i, j] / 2 * (z[i] / np.sqrt(d[i]) - z[j] / np.sqrt(d[j])) ** 2
        for i, j in np.argwhere(weights)
    )


def problem(X, Y, beta=1.0, gamma=0.01, n_neighbors=20, n_class_neighbors=4, features="lda"):
    """w and L of Eq. 9, from Eqs. 5 and 8, for z = scores.T.ravel()."""
    blocks = []
    for au, column in enumerate(Y.T):
        own = features == "lda" and 0 in column and 1 in column
        points = lda(X, Y, au)[1][:, None] if own else X
        blocks.append(laplacian(instance_graph(points, n_neighbors)))
    classes = np.kron(laplacian(class_graph(Y, n_class_neighbors)), np.eye(len(X)))
    return label_weights(Y).T.ravel(), beta * linalg.block_diag(*blocks) + gamma * classes


def objective(w, L, z):
    return z @ (L @ z) - w @ z


def relaxed(w, L):
    """Eq. 10, by a tightly converged L-BFGS-B."""
    return optimize.minimize(
        lambda z: (objective(w, L, z), 2 * (L @ z) - w),
        np.zeros(len(w)),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(-1, 1),
        options={"ftol": 1e-15, "gtol": 1e-10, "maxiter": 20_000},
    ).x


def cut(w, L):
    """Eq. 9, by PyMaxflow."""
    graph = maxflow.GraphFloat()
    nodes = graph.add_nodes(len(w))
    i, j = np.nonzero(np.triu(L, 1))
    graph.add_edges(i, j, -4 * L[i, j], -4 * L[i, j])
    graph.add_grid_tedges(nodes, np.maximum(-2 * w, 0), np.maximum(2 * w, 0))
    graph.maxflow()
    return np.where(graph.get_grid_segments(nodes), 1.0, -1.0)


def brute_force(w, L):
    """Of all the minimisers of Eq. 9, the one with the fewest labels present."""
    every = np.array(list(product([-1.0, 1.0], repeat=len(w))))
    values = np.sum(every @ L * every, axis=1) - every @ w
    return every[values <= values.min() + 1e-9].min(axis=0)


def f1(truth, predicted):
    """Eq. 11, for one AU."""
    hits = np.sum((truth == 1) & (predicted == 1))
    if hits == 0:
        return 0.0
    precision, recall = hits / np.sum(predicted == 1), hits / np.sum(truth == 1)
    return 2 * precision * recall / (precision + recall)


def average_precision(truth, scores):
    """Eq. 12 with ≤, over the frames that have an active AU."""
    frames = []
    for labels, row in zip(truth, scores):
        ranks = np.array([np.sum(row >= score) for score in row])[labels == 1]
        if len(ranks):
            frames.append(np.mean([np.sum(ranks <= rank) / rank for rank in ranks]))
    return np.mean(frames)
