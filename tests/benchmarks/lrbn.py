"""The LRBN's inference and learners, through the public estimators, beside NumPy and pyAgrum.

Our time per frame is that of one call on 200,000 frames, with its input checks and the building of
its tables. A peer's is taken on fewer frames, and leaves out its set-up.
"""

import tracemalloc
import warnings

import numpy as np
from scipy.special import log_expit, logsumexp
from sklearn.exceptions import ConvergenceWarning

from aurepro.lrbn import LRBN, IntensityBN, Network, OccurrenceBN, gibbs, marginals, objective
from aurepro.lrbn.nodes import distinct_rows, label_nodes
from tests.benchmarks.harness import Figure, Row, best_time
from tests.naive import lrbn as naive

N_FRAMES = 200_000
N_TRAINING = 5_000


def occurrences(n_frames, n_nodes):
    """Labels in correlated groups, and measurements of which 10% to 30% are wrong."""
    rng = np.random.default_rng(n_nodes)
    weights = rng.normal(0, 2, (n_nodes, 5))
    labels = Network(weights, -weights.sum(axis=1) / 2 - 0.5, np.zeros(5)).sample(n_frames, rng)
    wrong = rng.random(labels.shape) < rng.uniform(0.1, 0.3, n_nodes)
    return (labels ^ wrong).astype(float), labels.astype(float)


def intensities(n_frames, n_nodes):
    """Intensities in correlated groups, and measurements that are off by about one level."""
    rng = np.random.default_rng(0)
    labels = occurrences(n_frames, n_nodes)[1] * rng.integers(1, 6, (n_frames, n_nodes))
    return np.clip(np.rint(labels + rng.normal(0, 1.2, labels.shape)), 0, 5), labels


def enumerator(prior):
    """A function from each node's log likelihood ratio to the best pattern, by matrix product."""
    v, h = naive.states(len(prior.weights_)).astype(float), naive.states(prior.n_hidden)
    logits = h @ prior.weights_.T + prior.visible_bias_
    offsets = log_expit(-logits).sum(axis=1) + h @ prior.hidden_bias_
    parts = np.array_split(v, len(v) // 1024)
    log_prior = np.concatenate([logsumexp(part @ logits.T + offsets, axis=1) for part in parts])
    design, size = np.vstack([v.T, log_prior]), max(8, 2**17 // len(v))  # blocks that stay in cache

    def best_patterns(gains):
        gains = np.column_stack([gains, np.ones(len(gains))])
        blocks = (gains[start : start + size] for start in range(0, len(gains), size))
        return v[np.concatenate([(block @ design).argmax(axis=1) for block in blocks])].astype(int)

    return best_patterns


def map_row(model, measured, labels, target):
    model.fit(measured[:N_TRAINING], labels[:N_TRAINING])
    nodes, best_patterns = np.arange(labels.shape[1]), enumerator(model.prior_)
    sides = getattr(model, "intensity_tables_", np.eye(2)[None])
    joint = sides[:, None] * model.measurement_tables_.transpose(0, 2, 1)[:, :, None]
    gains, best_labels = np.diff(np.log(joint.max(axis=-1)))[..., 0], joint.argmax(axis=-1)
    few = measured[: max(64, 2**25 >> len(nodes))]

    def peer():
        values = few.astype(int)
        return best_labels[nodes, values, best_patterns(gains[nodes, values])]

    assert np.array_equal(model.predict(measured)[: len(few)], peer())
    ours = best_time(lambda: model.predict(measured), 5) / len(measured)
    work = f"{type(model).__name__}.predict, per frame"
    theirs = best_time(peer) / len(few)
    return Row(work, f"{len(nodes)} nodes", ours, theirs, target, "NumPy enumeration")


def junction_tree(model):
    import pyagrum

    prior, net = model.prior_, pyagrum.BayesNet()
    hidden = [f"h{j}" for j in range(prior.n_hidden)]
    for name, bias in zip(hidden, prior.hidden_bias_):
        net.cpt(net.add(name, 2)).fillWith(np.exp(log_expit([-bias, bias])).tolist())
    logits = naive.states(prior.n_hidden)[:, ::-1] @ prior.weights_.T + prior.visible_bias_
    for i, errors in enumerate(model.measurement_tables_):
        true, seen = net.add(f"a{i}", 2), net.add(f"m{i}", 2)
        net.addArcs([*((name, f"a{i}") for name in hidden), (f"a{i}", f"m{i}")])
        net.cpt(true).fillWith(np.exp(log_expit(np.outer(logits[:, i], [-1, 1]))).ravel().tolist())
        net.cpt(seen).fillWith(errors.ravel().tolist())
    engine = pyagrum.LazyPropagation(net)
    engine.setNumberOfThreads(1)  # faster than its default, on tables this small
    return net, engine


def marginals_row(n_nodes):
    measured, labels = occurrences(N_FRAMES, n_nodes)
    model = OccurrenceBN(LRBN(random_state=0)).fit(measured[:N_TRAINING], labels[:N_TRAINING])
    (_net, engine), few = junction_tree(model), measured[:100].astype(int).tolist()

    def infer(frame):
        engine.updateEvidence({f"m{i}": value for i, value in enumerate(frame)})
        engine.makeInference()
        return [engine.posterior(f"a{i}")[1] for i in range(n_nodes)]

    assert np.allclose(model.predict_proba(measured)[: len(few)], list(map(infer, few)))
    ours = best_time(lambda: model.predict_proba(measured), 9) / N_FRAMES
    theirs = best_time(lambda: list(map(infer, few))) / len(few)
    work = "OccurrenceBN.predict_proba, per frame"
    return Row(work, f"{n_nodes} nodes", ours, theirs, 50_000, "pyAgrum's junction tree")


def numpy_gibbs(labels):
    """Our Gibbs learner's NumPy twin, with the same settings and random numbers."""
    model, rng = LRBN(), np.random.default_rng(0)
    patterns, counts = distinct_rows(label_nodes(labels, "Y"))
    start = objective.starting_point(patterns, counts, model.n_hidden, rng)
    precisions = objective.precisions(labels.shape[1], model.n_hidden, model.alpha)
    rates = gibbs.learning_rates(gibbs.default_steps(patterns, counts))
    parameters = naive.gibbs_learner(
        start, precisions, patterns, counts, rates, rng, gibbs.BATCH_SIZE, gibbs.STEPS_PER_CALL
    )
    return naive.model_of(objective.to_network(parameters, labels.shape[1]))


def learner_rows(n_frames, n_nodes):
    held_out, labels = np.split(occurrences(20_000 + n_frames, n_nodes)[1], [20_000])
    size, theirs = f"{n_frames:,} frames, {n_nodes} nodes", best_time(lambda: numpy_gibbs(labels))
    goal, sampled = numpy_gibbs(labels).score(held_out), LRBN(solver="gibbs", random_state=0)
    assert abs(sampled.fit(labels).score(held_out) - goal) < 0.01
    yield Row(
        "LRBN.fit, Gibbs", size, best_time(lambda: sampled.fit(labels), 5), theirs, 10, "NumPy"
    )

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for max_iter in (*range(5, 100, 5), None):
            exact = LRBN(random_state=0, max_iter=max_iter).fit(labels)
            if exact.score(held_out) >= goal:
                break
        ours = best_time(lambda: exact.fit(labels), 5)
    assert exact.score(held_out) >= goal
    whole = best_time(lambda: LRBN(random_state=0).fit(labels))
    note = f"NumPy Gibbs; {exact.n_iter_} iterations; {theirs / whole:.0f}× when run to convergence"
    yield Row("LRBN.fit, exact, to the same held-out likelihood", size, ours, theirs, 20, note)


def growth(work, call, n_frames):
    """Time and peak memory on `n_frames`, over those on a tenth of them."""
    costs = []
    for n in (n_frames // 10, n_frames):
        seconds = best_time(lambda n=n: call(n), 2)
        tracemalloc.start()
        call(n)
        costs.append((seconds, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    times, memory = np.divide(costs[1], costs[0])
    note = f"{costs[1][0]:.2g} s and {costs[1][1] / 2**20:.0f} MiB; memory grew {memory:.1f}×"
    return Figure(f"{work}, 10× the frames", f"{n_frames:,} frames", times, "×", "about 10", note)


def growth_figures(n_frames):
    (measured, labels), (levels, true) = occurrences(n_frames, 14), intensities(n_frames, 14)
    occurrence = OccurrenceBN(LRBN(random_state=0)).fit(measured[:N_TRAINING], labels[:N_TRAINING])
    intensity = IntensityBN(LRBN(random_state=0)).fit(levels[:N_TRAINING], true[:N_TRAINING])
    wide = LRBN(random_state=0).fit(occurrences(1000, 64)[1]).network_
    ratios = np.random.default_rng(0).lognormal(size=(n_frames, 64)).astype(np.float32)
    partial = np.where(ratios[:, :14] < 0.5, np.nan, labels)
    calls = {
        "LRBN.fit, exact, a quarter uncoded": lambda n: LRBN(random_state=0).fit(partial[:n]),
        "LRBN.fit, Gibbs, a quarter uncoded": lambda n: LRBN(6, "gibbs", 0).fit(partial[:n]),
        "OccurrenceBN.predict": lambda n: occurrence.predict(measured[:n]),
        "OccurrenceBN.predict_proba": lambda n: occurrence.predict_proba(measured[:n]),
        "IntensityBN.predict": lambda n: intensity.predict(levels[:n]),
        "IntensityBN.predict_proba": lambda n: intensity.predict_proba(levels[:n]),
        "Marginals of 64 AUs under soft evidence": lambda n: marginals(wide, ratios[:n]),
    }
    return (growth(work, call, n_frames) for work, call in calls.items())


def run(data, large):
    for n_nodes in (12, 16, 20):
        yield map_row(OccurrenceBN(LRBN(random_state=0)), *occurrences(N_FRAMES, n_nodes), 100)
    for n_nodes in (10, 13, 16):
        yield map_row(IntensityBN(LRBN(random_state=0)), *intensities(N_FRAMES, n_nodes), 5)
    yield marginals_row(14)
    for n_frames, n_nodes in ((300, 13), (5_000, 12), (20_000, 20), (100_000, 16)):
        yield from learner_rows(n_frames, n_nodes)
    yield from growth_figures(1_000_000 if large else 100_000)
