"""`aurepro reproduce`: run the notebooks that a change of code, data or parameters has outdated."""

import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from aurepro.data.databases import DATABASES, database_files
from aurepro.data.databases.tables import table_name
from aurepro.paper.fingerprints import files_digest
from aurepro.paper.parameters import as_path, data_folder
from aurepro.paper.runner import catalog
from aurepro.paper.runner.catalog import Notebook, Request
from aurepro.paper.runner.gallery import check_folder
from aurepro.paper.runner.results import Results
from aurepro.paper.runner.sweep import gather, plan_sweep
from aurepro.runtime.errors import InputError
from aurepro.runtime.locations import NOTEBOOKS
from aurepro.runtime.outputs import locked, move_into, staged

FIGURES = Path("figures")
# The slowest start first, so that no core waits at the end. Later notebooks reuse their work.
SLOWEST = [
    "mlml/table_4",
    "lrbn/table_5",
    "mlml/table_2",
    "lrbn/table_2",
    "lrbn/table_4",
    "mlml/table_5",
]


def describe_databases(data: Path | None) -> dict[str, Any]:
    """A digest and the size of each database and other table; None for an absent database."""
    if data is None:  # the simulator is code, which each notebook's fingerprint covers
        return {name: {"simulated": True} for name in DATABASES}
    files = {name: database_files(name, data) for name in DATABASES}
    for path in sorted(data.iterdir()):  # the tables that `Item.load_table` may be asked for
        if (name := table_name(path)) and name not in DATABASES and path.is_file():
            files.setdefault(name, []).append(path)
    described: dict[str, Any] = dict.fromkeys(files)
    for name, paths in files.items():
        if paths:
            content, size = files_digest(paths, data), sum(path.stat().st_size for path in paths)
            described[name] = {"digest": content, "files": len(paths), "bytes": size}
    return described


def reproduce(
    data: str = "simulated",
    out: Path | None = None,
    only: Sequence[str] = (),
    settings: Sequence[str] = (),
    sweeps: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Bring a folder of results up to date. Returns 0, 1 if a notebook failed, 2 for bad input."""
    notebooks = catalog.find_notebooks(NOTEBOOKS)
    chosen = catalog.select(notebooks, only)
    changes, swept = catalog.parse_changes(settings, chosen), catalog.parse_sweeps(sweeps, chosen)
    if swept:
        plan, page, suffix = plan_sweep(chosen, changes, swept), "sweep", "-sweep"
    else:
        plan = {"": [Request(each, each.parameters(changes)) for each in chosen]}
        page, suffix = "gallery", "-custom" if changes else ""
    folder = data_folder(data)
    databases, kind = describe_databases(folder), "real" if folder else "simulated"
    out = out and as_path("--out", out, "left out")
    cache = (out or FIGURES) / ".cache"
    out = out or FIGURES / f"{kind}{suffix}"
    check_folder(out, kind, page)
    variables = {"AUREPRO_CACHE": str(cache.resolve()), "AUREPRO_SCHEDULER": scheduler or ""}
    if scheduler:
        from aurepro.runtime.parallel import workers

        with workers(scheduler=scheduler):  # refuse an unreachable one once, not in each notebook
            pass

    with ExitStack() as locks:
        for name in dict.fromkeys(["", *plan]):
            locks.enter_context(locked(out / name))
            # Again: the run that we waited for may have filled it.
            check_folder(out / name, kind, "gallery" if name else page)
        runs = [(Results(out / name, kind, notebooks, databases), plan[name]) for name in plan]
        wanted = [(results, request) for results, requests in runs for request in requests]
        outdated = [
            (results, request) for results, request in wanted if results.needs_run(*request)
        ]
        status = _build(outdated, str(folder or data), jobs, variables) if outdated else 0
        for results, _ in runs:
            with staged(results.out) as staging:
                results.publish(staging)
        if swept:
            with staged(out) as staging:
                for name, text in gather(runs, swept, kind).items():
                    (staging / name).write_bytes(text.encode())
                move_into(out, staging)
    n_failed = sum(len(results.failed) for results, _ in runs)
    n_built, n_current = len(outdated) - n_failed, len(wanted) - len(outdated)
    print(f"{n_built} built, {n_current} up to date, {n_failed} failed, on {kind} data.")
    print(f"The {page} is {out / 'README.md'}")
    return status


def _turn(notebook: Notebook) -> tuple[int, bool]:
    rank = SLOWEST.index(notebook.name) if notebook.name in SLOWEST else len(SLOWEST)
    return rank, not notebook.is_study


def _n_workers(notebook: Notebook, jobs: int, n_runs: int) -> int:
    """A notebook's share of the cores, and more for one that may outlast all the others."""
    share = max(jobs // n_runs, 1)
    if notebook.name == SLOWEST[0] or notebook.is_study:
        return min(4 * share, jobs)
    return share


def _build(
    outdated: list[tuple[Results, Request]], data: str, jobs: int | None, variables: dict[str, str]
) -> int:
    """Run notebooks, publishing each as it ends, so that an interrupted run keeps its progress."""
    from joblib import cpu_count

    from aurepro.paper.runner.execution import Run, run_notebooks

    outdated = sorted(outdated, key=lambda pair: _turn(pair[1].notebook))
    status, jobs = 0, jobs or cpu_count()
    with ExitStack() as stack:
        stagings = [stack.enter_context(staged(results.out)) for results, _ in outdated]
        runs = [
            Run(
                notebook.path,
                staging / "executed" / f"{notebook.name}.ipynb",
                parameters | {"data": data, "out": str(staging.resolve())},
                _n_workers(notebook, jobs, len(outdated)),
            )
            for (_, (notebook, parameters)), staging in zip(outdated, stagings)
        ]
        ended = stack.enter_context(closing(run_notebooks(runs, jobs, variables)))
        for position, error in tqdm(
            ended, total=len(runs), unit="notebook", leave=False, disable=None
        ):
            (results, (notebook, parameters)), staging = outdated[position], stagings[position]
            if error is None and not _finished(staging / f"{notebook.name}.json"):
                error = RuntimeError("it must save a table or a figure, and call item.finish()")
            if error is None:
                results.add(notebook, parameters, staging)
                tqdm.write(f"built {notebook.name}")
            else:
                results.failed.add(notebook.name)
                kept = results.failed_copy(notebook)
                status = max(
                    status, _announce_failure(notebook, error, runs[position].executed, kept)
                )
    return status


def _finished(record: Path) -> bool:
    summary = json.loads(record.read_bytes()) if record.is_file() else {}
    return "verdict" in summary and bool(summary["shown"])


def _announce_failure(notebook: Notebook, error: BaseException, executed: Path, kept: Path) -> int:
    """Name a failed notebook and its error, keep its executed copy, and give the exit status."""
    kind = getattr(error, "ename", type(error).__name__)
    message = getattr(error, "evalue", str(error))
    if kind == InputError.__name__:
        tqdm.write(f"FAILED {notebook.name}: {message}", sys.stderr)
        return 2
    tqdm.write(f"FAILED {notebook.name}: {kind}: {message}", sys.stderr)
    if executed.is_file():
        kept.parent.mkdir(parents=True, exist_ok=True)
        executed.replace(kept)
        tqdm.write(f"  The traceback is in {kept}", sys.stderr)
    return 1
