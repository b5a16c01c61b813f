import os
import subprocess
import sys

# In a process of its own, where nothing else has set a limit.
OVERLAPPING_BLOCKS = """
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from threadpoolctl import threadpool_info
from aurepro.runtime.blas import one_blas_thread

def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

@one_blas_thread()
def first():
    entered.set()
    may_leave.wait()

before, entered, may_leave = blas_threads(), Event(), Event()
with ThreadPoolExecutor(1) as pool:
    running = pool.submit(first)
    entered.wait()
    with one_blas_thread():
        may_leave.set()
        running.result()
        assert blas_threads() == {1}
    assert blas_threads() == before
    assert pool.submit(one_blas_thread()(blas_threads)).result() == {1}
"""


def test_the_limit_lasts_until_the_last_thread_leaves_and_no_longer():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert (
        subprocess.run([sys.executable, "-c", OVERLAPPING_BLOCKS], env=environment).returncode == 0
    )
