"""Running notebooks with papermill, several at a time, in kernels that never outlive the run."""

import logging
import os
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from pathlib import Path
from threading import local
from typing import Any, NamedTuple

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from papermill.iorw import local_file_io_cwd

# One thread each: the cores go to notebooks and folds, and sums come out the same for any --jobs.
THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA")


class Run(NamedTuple):
    """A notebook to run, where its executed copy goes, its parameters, and its workers."""

    source: Path
    executed: Path
    parameters: dict[str, Any]
    jobs: int


class _Python(AsyncKernelManager):
    """A Jupyter kernel that runs one notebook after another, to load the libraries only once."""

    def __init__(self, environment: dict[str, str]) -> None:
        # With no folders to look in, the only spec is the one that runs sys.executable.
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self._environment = environment
        self._client: Any = None

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        options["extra_arguments"] = [*options["extra_arguments"], "--log-level=CRITICAL"]
        await super().start_kernel(**options, env=self._environment)

    def client(self, **options: Any) -> Any:
        """papermill's connection, which is ours to close since the kernel is."""
        self._client = super().client(**options)
        return self._client

    def execute(self, run: Run) -> bool:
        """Run a notebook. Returns whether the kernel is as good as new."""
        prepare = f"import os; os.chdir({str(Path.cwd())!r}); "
        prepare += f"os.environ['AUREPRO_JOBS'] = '{run.jobs}'; del os"
        run.executed.parent.mkdir(parents=True, exist_ok=True)
        try:
            papermill.execute_notebook(
                _literal(run.source),
                _literal(run.executed),
                run.parameters,
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                autosave_cell_every=0,
                start_timeout=300,
                km=self,
                on_notebook_start=lambda notebook: self._succeeds(prepare),
            )
            forget = "from aurepro.paper.jupyter import forget_notebook; forget_notebook()"
            return run_sync(self._succeeds)(forget)
        finally:
            if self._client is not None:
                self._client.stop_channels()

    async def _succeeds(self, code: str) -> bool:
        self._client.execute(code, silent=True)
        while await self.is_alive():
            if await self._client.shell_channel.socket.poll(200):
                reply = await self._client.get_shell_msg()
                if reply["msg_type"] == "execute_reply":
                    return reply["content"]["status"] == "ok"
        return False

    def close(self) -> None:
        """End the kernel and the workers that it started."""
        if self.has_kernel:
            run_sync(self.shutdown_kernel)()


def _literal(path: Path) -> str:
    """papermill calls `str.format` on its paths."""
    return str(path).replace("{", "{{").replace("}", "}}")


def run_notebooks(
    runs: Sequence[Run], jobs: int, variables: dict[str, str]
) -> Generator[tuple[int, BaseException | None], None, None]:
    """Yield each run's position and its error, if any, as it ends.

    Closing the iterator kills the kernels. If this process is killed, they notice and exit.
    """
    environment = os.environ | {f"{name}_NUM_THREADS": "1" for name in THREADS} | variables
    environment.pop("MPLBACKEND", None)  # Agg would drop inline figures
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    started: list[_Python] = []
    thread = local()

    def execute(run: Run) -> None:
        if not hasattr(thread, "python"):
            thread.python = _Python(environment)
            started.append(thread.python)
        reusable = False
        try:
            reusable = thread.python.execute(run)
        finally:
            if not reusable:
                vars(thread).pop("python").close()

    # Each papermill call sets one global working folder, and then restores what it found there.
    # Calls that overlap would leave a stale one, unless all of them find the same.
    with local_file_io_cwd():
        pool = ThreadPoolExecutor(jobs)
        futures = {pool.submit(execute, run): position for position, run in enumerate(runs)}
        try:
            for future in as_completed(futures):
                yield futures[future], future.exception()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            while wait([each for each in futures if not each.cancelled()], timeout=0.1).not_done:
                for python in started:
                    if provisioner := python.provisioner:
                        run_sync(provisioner.kill)()
            for python in started:
                python.close()
