"""Slow, obvious twins of `aurepro.lrbn`: enumeration, and the paper's learner in NumPy."""

from itertools import product

import numpy as np
from scipy.special import expit

from aurepro.lrbn import LRBN, Network


def states(n_nodes, n_values=2):
    return np.array(list(product(range(n_values), repeat=n_nodes)))


def energy(network):
    """Γ(v, h) of Eq. 5, with a row per v and a column per h, in the order of `states`."""
    weights, visible_bias, hidden_bias = network
    v, h = states(len(visible_bias)), states(len(hidden_bias))
    logits = h @ weights.T + visible_bias
    return -v @ logits.T - h @ hidden_bias + np.logaddexp(0, logits).sum(axis=1)


def joint(network):
    """P(v, h) by Eq. 4, which multiplies out Eqs. 1 to 3. It is laid out like `energy`."""
    return np.exp(-energy(network)) / np.prod(1 + np.exp(network.hidden_bias))


def given_labels(network, labels):
    """`joint`, with 0 for every v that disagrees with one frame's coded labels."""
    agrees = ((states(len(labels)) == labels) | np.isnan(labels)).all(axis=1)
    return joint(network) * agrees[:, None]


def log_likelihood(network, Y):
    """Each frame's term of Eq. 8."""
    return np.log([given_labels(network, labels).sum() for labels in Y])


def gradient(function, at, step=1e-5):
    """Central differences. Taken of the log likelihood, they are Eq. 10."""
    return [(function(at + h) - function(at - h)) / (2 * step) for h in step * np.eye(len(at))]


def hidden_posterior(network, labels):
    """P(h | one frame's coded labels), in the order of `states`."""
    weight = given_labels(network, labels).sum(axis=0)
    return weight / weight.sum()


def marginals(network, absent, present):
    """P(v_i = 1 | evidence) for one frame, from the evidence's two likelihoods at each node."""
    v = states(len(absent))
    weight = joint(network).sum(axis=1) * np.where(v, present, absent).prod(axis=1)
    return weight @ v / weight.sum()


def frequencies(values, possible):
    """Add-one frequencies of the `possible` values, among 0 to 5 (Eqs. 15 and 23)."""
    counts = np.array([(np.sum(values == k) + 1) * (k in possible) for k in range(6)])
    return counts / counts.sum()


def hybrid_posterior(network, true, seen, measured, n_values):
    """Every vector of labels, and its posterior given one frame's measurements.

    The joint is Eq. 6, 17, 21 or 25, and its maximum is Eq. 16, 20, 24 or 28.
    The tables are counted from the training columns `true` and `seen`. Node i has `n_values[i]`.
    """
    vectors = np.array(list(product(*map(range, n_values))))
    weight, pattern = np.ones(len(vectors)), np.zeros(len(vectors), int)
    for node, size in enumerate(n_values):
        a, labels = vectors[:, node], true[:, node]
        mean = 0.5 if size == 2 else np.nanmean(labels)
        for level in range(size):
            side = [k for k in range(size) if (k > mean) == (level > mean)]
            weight[a == level] *= frequencies(labels, side)[level]
            if not np.isnan(measured[node]):
                errors = frequencies(seen[labels == level, node], range(size))
                weight[a == level] *= errors[int(measured[node])]
        pattern = 2 * pattern + (a > mean)
    weight *= joint(network).sum(axis=1)[pattern]
    return vectors, weight / weight.sum()


def gibbs_learner(start, precisions, patterns, counts, rates, rng, batch_size, steps_per_draw):
    """Algorithm 1, vectorised over the mini-batch, on the same random numbers as the kernel."""
    n_visible = patterns.shape[1]
    n_hidden = (len(start) - n_visible) // (n_visible + 1)
    parameters, decay = start.copy(), precisions / counts.sum()
    weights, centred, hidden_bias = np.split(parameters, [-n_visible - n_hidden, -n_hidden])
    weights = weights.reshape(n_visible, n_hidden)
    present, coded = (patterns == 1).astype(float), (patterns < 2).astype(float)
    frames = np.repeat(np.arange(len(patterns)), counts)
    chains = rng.integers(2, size=(len(patterns), n_hidden), dtype=np.uint8).astype(float)
    for part in np.split(rates, range(steps_per_draw, len(rates), steps_per_draw)):
        batches = rng.choice(frames, (len(part), batch_size))
        uniforms = rng.random((len(part), n_hidden, batch_size), np.float32)
        for rate, rows, uniform in zip(part, batches, uniforms):
            v, mask, h = present[rows], coded[rows], chains[rows]
            logits, drive = (h - 0.5) @ weights.T + centred, v @ weights + hidden_bias
            for j in range(n_hidden):
                off = logits - h[:, j, None] * weights[:, j]
                cost = np.log((1 + np.exp(off + weights[:, j])) / (1 + np.exp(off)))
                h[:, j] = uniform[j] < expit(drive[:, j] - np.einsum("fi,fi->f", cost, mask))
                logits = off + h[:, j, None] * weights[:, j]
            chains[rows] = h
            residuals = (v - expit(logits)) * mask
            weights += rate / batch_size * residuals.T @ (h - 0.5)
            centred += rate / batch_size * residuals.sum(axis=0)
            hidden_bias += rate * (h.sum(axis=0) / batch_size - expit(hidden_bias))
            parameters /= 1 + rate * decay
    return parameters


def random_network(rng, n_visible, n_hidden, spread=2.0):
    weights = rng.normal(0, spread, (n_visible, n_hidden))
    visible_bias = rng.normal(-0.5, 1, n_visible) - weights.sum(axis=1) / 2
    return Network(weights, visible_bias, rng.normal(0, 0.7, n_hidden))


def with_gaps(rng, labels, share=0.2):
    return np.where(rng.random(labels.shape) < share, np.nan, labels)


def model_of(network):
    """An LRBN that stands as if it had been fitted to these parameters."""
    model = LRBN(len(network.hidden_bias))
    model.weights_, model.visible_bias_, model.hidden_bias_ = network
    return model
