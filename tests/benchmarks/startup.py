"""What a user waits for before and around the algorithms."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.harness import Figure, measure_process

AUREPRO = [sys.executable, "-m", "aurepro"]
SET_UP = """
import numpy as np, aurepro as a
X = np.random.default_rng(0).normal(size=(300, 20)); Y = (X[:, :8] > 0) * 1.0
"""
FIRST_CALLS = {
    "LRBN": "a.LRBN().fit(Y)",
    "OccurrenceBN": "a.OccurrenceBN(a.LRBN(solver='gibbs')).fit(Y, Y).predict(Y)",
    "MLML, CG": "a.MLML().fit(X, Y)",
    "MLML, cut": "a.MLML(solver='cut').fit(X, Y)",
}


def run(data, large):
    seconds = min(measure_process([*AUREPRO, "--help"])[0] for _ in range(3))
    yield Figure("`aurepro --help`", "", seconds, "s", 0.2)
    for name, call in FIRST_CALLS.items():
        with TemporaryDirectory() as cache:
            for state, target in (("fresh install", 20), ("kernels cached", 2)):
                command = [sys.executable, "-c", SET_UP + call]
                seconds, _ = measure_process(command, {"NUMBA_CACHE_DIR": cache})
                yield Figure(f"first call of {name}", state, seconds, "s", target)
    if large:
        yield from reproduce("simulated", 75, 60)
        if data:
            yield from reproduce(data, 130, 600)


def reproduce(data, for_items, for_studies):
    kind = "simulated" if data == "simulated" else "real"
    with TemporaryDirectory() as folder:
        command = [*AUREPRO, "reproduce", "--data", data, "--out", Path(folder)]
        seconds, _ = measure_process([*command, "--only", "lrbn", "--only", "mlml"])
        yield Figure("`reproduce`, the 28 items from nothing", kind, seconds, "s", for_items)
        seconds, _ = measure_process(command)
        yield Figure("`reproduce`, the studies after them", kind, seconds, "s", for_studies)
        yield Figure("`reproduce`, nothing to do", kind, measure_process(command)[0], "s", 3)
        for item, change in (("lrbn/table_2", "n_hidden=4"), ("mlml/table_2", "gamma=0.02")):
            seconds, _ = measure_process([*command, "--only", item, "--set", change])
            yield Figure(f"`reproduce --only {item} --set {change}`", kind, seconds, "s", 15)
