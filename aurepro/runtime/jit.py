"""How every Numba kernel is compiled, and how kernels share the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

T = TypeVar("T")
R = TypeVar("R")

# Enough for sums to vectorise. `fastmath=True` would also assume that NaN never occurs.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(*, fast: bool = False, inline: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function without the GIL, cached on disk wherever a folder is writable.

    Numba's cache misses a change to a callee in another file, so a kernel calls only kernels of
    its own file. `fast` lets the compiler reorder floating-point arithmetic.
    """

    def compile_function(function: Callable[..., Any]) -> Any:
        options: dict[str, Any] = {
            "nogil": True,
            "error_model": "numpy",
            "fastmath": FAST_MATH if fast else False,
            "inline": "always" if inline else "never",
            # Or a caller runs one copy of a kernel when just compiled, and another from the cache,
            # and the two round differently.
            "forceinline": True,
        }
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # a read-only install, and no home folder to cache in
            return numba.njit(**options)(function)

    return compile_function


def thread_map(function: Callable[[T], R], items: Iterable[T], *, worth_it: bool = True) -> list[R]:
    """Apply a function that releases the GIL to each item, on `NUMBA_NUM_THREADS` threads.

    Unlike `prange`, this survives a fork, may be entered from several threads, and returns the
    parts in order, so that a sum over them is the same for any number of threads.
    """
    n_threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    if not worth_it or n_threads == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))
