"""BLAS rounds differently on several threads, and its limit holds for the whole process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

from aurepro.mlml import MLML, FrameSet, build_problem, instance_graph, lda_directions, solve
from aurepro.mlml.baselines import MLRGL, SMSE2, MCPos, MLMLExact
from aurepro.runtime.blas import one_blas_thread
from tests.mlml.problems import make

X, Y = make(n=300, d=250, m=8, share=0.9)


def fit_and_predict(**settings):
    model = MLML(**settings).fit(X, Y)
    return np.append([model.scores_, model.decision_function(X + 0.1)], model.objective_)


def steps_of_a_fit():
    return solve(build_problem(FrameSet(X), Y, lda_directions(X, Y))).scores


def prepare_and_solve(baseline):
    return baseline.solve(baseline.prepare(X), Y)[0]


JOBS = [
    fit_and_predict,
    partial(fit_and_predict, features="shared", solver="cut"),
    steps_of_a_fit,
    lambda: instance_graph(X).toarray(),
    *(partial(prepare_and_solve, kind()) for kind in (SMSE2, MLMLExact, MLRGL)),
    partial(prepare_and_solve, MCPos(tol=0.1)),
]


def compare():
    before = threadpool_info()
    with one_blas_thread():
        expected = [job() for job in JOBS]
    for n_workers in (1, 4):
        with ThreadPoolExecutor(n_workers) as pool:
            found = list(pool.map(lambda job: job(), JOBS))
        for ours, theirs in zip(found, expected):
            assert_array_equal(ours, theirs)
        assert threadpool_info() == before


def test_calls_at_once_equal_calls_in_turn_and_leave_blas_as_it_was():
    """In a process of its own, where BLAS has two threads and nothing else has set a limit."""
    command = [sys.executable, "-c", "from tests.mlml.test_threads import compare; compare()"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.run(command, env=environment, cwd=Path(__file__).parents[2]).returncode == 0
