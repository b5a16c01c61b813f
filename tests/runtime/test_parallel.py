import os
import warnings

import pytest
from joblib import cpu_count, effective_n_jobs

from aurepro.runtime.parallel import default_workers, in_processes, parallel_map, workers


def test_default_workers_are_every_core_unless_the_caller_has_chosen():
    with default_workers():
        assert effective_n_jobs(None) == cpu_count()
    for jobs in (1, 5):
        with workers(jobs), default_workers():
            assert effective_n_jobs(None) == jobs


def test_one_worker_starts_no_process():
    with workers(1), in_processes("a"):
        assert parallel_map(lambda _: os.getpid(), "ab") == [os.getpid()] * 2


@pytest.mark.slow
def test_processes_heed_warning_filters_and_are_replaced_with_the_code():
    def processes(version):
        with workers(2), in_processes(version):
            return set(parallel_map(lambda _: os.getpid(), range(4)))

    first = processes("a")
    assert os.getpid() not in first and first.isdisjoint(processes("b"))
    strict = warnings.catch_warnings(action="error", category=UserWarning)
    with workers(2), in_processes("b"), strict, pytest.raises(UserWarning, match="careful"):
        parallel_map(warnings.warn, ["careful"] * 2)
