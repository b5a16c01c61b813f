"""Keeping BLAS on one thread: its own would compete with ours, and round differently."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which the controller must see)
from threadpoolctl import ThreadpoolController

_controller = ThreadpoolController()
_limit, _lock = ExitStack(), Lock()
_n_inside = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS within a block, or as a decorator, within a function.

    The limit holds for the whole process. So the first thread to enter sets it, and only the last
    one to leave lifts it.
    """
    global _n_inside
    with _lock:
        if _n_inside == 0:
            _limit.enter_context(_controller.limit(limits=1, user_api="blas"))
        _n_inside += 1
    try:
        yield
    finally:
        with _lock:
            _n_inside -= 1
            if _n_inside == 0:
                _limit.close()
