"""Keeping BLAS on one thread: its own would compete with ours, and round differently."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which the controller must see)
from threadpoolctl import ThreadpoolController

# Some libraries have a limit for each thread, and the usual OpenBLAS one for the whole process.
_blas = ThreadpoolController().select(user_api="blas")
_per_thread = _blas.select(internal_api="mkl", threading_layer="openmp")
_process_wide = _blas.select(
    filepath=[each["filepath"] for each in _blas.info() if each not in _per_thread.info()]
)
_lock = Lock()
_n_inside = 0
_limit: Any = None


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS within a block, or as a decorator, within a function.

    Blocks in several threads may overlap. So the first thread to enter sets the process's limit,
    and only the last one to leave lifts it.
    """
    global _n_inside, _limit
    with _lock:
        if _n_inside == 0:
            _limit = _process_wide.limit(limits=1)
            _let_go()
        _n_inside += 1
    try:
        with _per_thread.limit(limits=1):
            yield
    finally:
        with _lock:
            _n_inside -= 1
            if _n_inside == 0:
                _limit.restore_original_limits()
                _let_go()


def _let_go() -> None:
    """threadpoolctl ignores other threads until the one that set a limit ends a `with` block."""
    with _per_thread.limit(limits=None):
        pass
