"""Folds and files go through joblib: to this machine's cores, or to a Dask cluster."""

import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from threading import Event, Thread, local
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import LokyBackend, ThreadingBackend, get_active_backend
from tqdm import tqdm

from aurepro.runtime.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

CONNECT_SECONDS = 3
MOST_PROCESSES = 16  # each holds its own copy of the libraries
IDLE_SECONDS = 20
QUIET_SECONDS = 1


class _Bars(local):
    """A thread's one progress bar. Worker threads start with none, and show none."""

    shown = False
    outermost: Any = None


_bars = _Bars()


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


def default_workers() -> AbstractContextManager[None]:
    """A thread per core, unless the caller is already inside `workers`."""
    _, n_jobs = get_active_backend()
    return workers() if n_jobs is None else nullcontext()


def in_processes(version: str) -> AbstractContextManager[Any]:
    """Put processes in the place of the threads of `workers`, for work that holds the GIL.

    They take a second or two to start, and keep the code that they have imported. So they serve
    later calls too, until one names another `version` of it.
    """
    backend, n_jobs = get_active_backend()
    if not isinstance(backend, ThreadingBackend) or effective_n_jobs(n_jobs) == 1:
        return nullcontext()
    return parallel_config(
        backend="loky",
        n_jobs=min(effective_n_jobs(n_jobs), MOST_PROCESSES),
        inner_max_num_threads=1,
        max_nbytes=None,  # a memory map is read-only, for which each kernel would compile again
        idle_worker_timeout=IDLE_SECONDS,
        initializer=str,
        initargs=(version,),
    )


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply a picklable function to each item, in order; serially outside `workers`."""
    if isinstance(get_active_backend()[0], LokyBackend) and effective_n_jobs(None) > 1:
        function = partial(_under_filters, list(warnings.filters), function)
    tasks = (delayed(function)(item) for item in items)
    if not _bars.shown or not isinstance(items, Collection):
        return Parallel()(tasks)
    return list(_counted(Parallel(return_as="generator")(tasks), len(items)))


def _under_filters(filters: list[Any], function: Callable[[T], R], item: T) -> R:
    """Let a worker process ignore the warnings that its caller ignores."""
    with warnings.catch_warnings():
        warnings.filters = filters
        return function(item)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Let `progress` and `parallel_map` show a bar, once they have run for a second."""
    before, _bars.shown = _bars.shown, True
    try:
        yield
    finally:
        _bars.shown = before


def progress(items: Iterable[T]) -> Iterable[T]:
    """The items of a slow loop, counted in a bar inside `showing_progress`."""
    steps = list(items)
    return _counted(steps, len(steps)) if _bars.shown else steps


def _counted(items: Iterable[T], total: int) -> Iterator[T]:
    """Only the outermost loop has a bar. One inside it writes its count at the bar's end."""
    if (bar := _bars.outermost) is not None:
        for done, item in enumerate(items, start=1):
            yield item
            bar.set_postfix_str(f"{done} of {total} within this step", refresh=False)
        return
    with _bar(total) as bar:
        for item in items:
            yield item
            bar.update()


@contextmanager
def _bar(total: int) -> Iterator[Any]:
    """A bar whose clock runs however long one step takes."""
    bar = _bars.outermost = tqdm(
        total=total,
        file=sys.stdout,  # JupyterLab paints stderr red
        bar_format="{n} of {total} done |{bar:20}| {elapsed}{postfix}",
        delay=QUIET_SECONDS,
        miniters=0,
        leave=False,
    )
    ended = Event()

    def tick() -> None:
        while not ended.wait(QUIET_SECONDS):
            bar.update(0)

    clock = Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield bar
    finally:
        ended.set()
        clock.join()
        bar.close()
        _bars.outermost = None
