"""Folds and files go through joblib: to this machine's cores, or to a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config

from aurepro.runtime.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 3


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Send `parallel_map` to `jobs` threads (one per core by default), or to a Dask scheduler."""
    if scheduler is None:
        with parallel_config(backend="threading", n_jobs=jobs or -1):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install aurepro with its dask extra.") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client, parallel_config(backend="dask", n_jobs=-1):
        yield


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply a picklable function to each item, in order; serially outside `workers`."""
    return Parallel()(delayed(function)(item) for item in items)
