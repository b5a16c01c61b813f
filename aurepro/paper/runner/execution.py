"""Running notebooks with papermill, several at a time, in kernels that never outlive the run."""

import logging
import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from pathlib import Path
from typing import Any, NamedTuple

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

# One thread each: the cores go to whole notebooks, and sums come out the same for any --jobs.
THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA")


class Run(NamedTuple):
    """A notebook to run, where its executed copy goes, and its parameters."""

    source: Path
    executed: Path
    parameters: dict[str, Any]


def _kernel_manager(environment: dict[str, str], started: list[Any]) -> Callable[..., Any]:
    """A kind of kernel that runs this Python, whatever kernels the user has installed."""

    class OwnKernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # With no folders to look in, the only spec is the one that runs sys.executable.
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            started.append(self)
            options["extra_arguments"] = [*options["extra_arguments"], "--log-level=CRITICAL"]
            await super().start_kernel(**options, env=environment)

    return OwnKernel


def run_notebooks(
    runs: Sequence[Run], jobs: int, variables: dict[str, str]
) -> Generator[tuple[int, BaseException | None], None, None]:
    """Yield each run's position and its error, if any, as it ends.

    Closing the iterator kills the kernels. If this process is killed, they notice and exit.
    """
    environment = os.environ | {f"{name}_NUM_THREADS": "1" for name in THREADS} | variables
    environment.pop("MPLBACKEND", None)  # Agg would drop inline figures
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    started: list[Any] = []

    def execute(run: Run) -> None:
        run.executed.parent.mkdir(parents=True, exist_ok=True)
        papermill.execute_notebook(
            run.source,
            run.executed,
            run.parameters,
            kernel_name="python3",
            progress_bar=False,
            request_save_on_cell_execute=False,
            autosave_cell_every=0,
            start_timeout=300,
            kernel_manager_class=_kernel_manager(environment, started),
        )

    pool = ThreadPoolExecutor(jobs)
    futures = {pool.submit(execute, run): position for position, run in enumerate(runs)}
    try:
        for future in as_completed(futures):
            yield futures[future], future.exception()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while wait([each for each in futures if not each.cancelled()], timeout=0.1).not_done:
            for kernel in started:
                if process := getattr(kernel.provisioner, "process", None):
                    process.kill()
