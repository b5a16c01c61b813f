"""`aurepro reproduce`: run the notebooks that a change of code, data or parameters has outdated."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from aurepro.data.databases import DATABASES, database_files
from aurepro.data.databases.tables import table_name
from aurepro.paper.fingerprints import files_digest
from aurepro.paper.runner.catalog import Notebook, find_notebooks, parse_changes, select
from aurepro.paper.runner.results import Results, check_folder
from aurepro.runtime.errors import InputError
from aurepro.runtime.locations import NOTEBOOKS
from aurepro.runtime.outputs import locked, staged

FIGURES = Path("figures")


def describe_databases(data: Path | None) -> dict[str, Any]:
    """A digest and the size of each database; None for one that is absent."""
    if data is None:  # the simulator is code, which each notebook's fingerprint covers
        return {name: {"simulated": True} for name in DATABASES}
    files = {name: database_files(name, data) for name in DATABASES}
    if not any(files.values()):
        raise InputError(
            f"{data} holds no database. It needs at least one of {', '.join(DATABASES)}, each as "
            "a folder in its publisher's layout or as a frame table such as bp4d.csv."
        )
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
    jobs: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Bring a folder of results up to date. Returns 0, 1 if a notebook failed, 2 for bad input."""
    notebooks = find_notebooks(NOTEBOOKS)
    chosen = select(notebooks, only)
    changes = parse_changes(settings, chosen)
    wanted = [(each, each.parameters(changes)) for each in chosen]
    if not data or not (data == "simulated" or Path(data).is_dir()):
        raise InputError(f"--data {data}: there is no such folder.")
    folder = None if data == "simulated" else Path(data).resolve()
    databases = describe_databases(folder)
    kind = "real" if folder else "simulated"
    cache = (out or FIGURES) / ".cache"
    out = out or FIGURES / (f"{kind}-custom" if changes else kind)
    check_folder(out, kind)
    variables = {"AUREPRO_CACHE": str(cache.resolve()), "AUREPRO_SCHEDULER": scheduler or ""}
    if scheduler:
        from aurepro.runtime.parallel import workers

        with workers(scheduler=scheduler):  # refuse an unreachable one once, not in each notebook
            pass

    with locked(out):
        check_folder(out, kind)  # again: the run that we waited for may have filled it
        results = Results(out, kind, notebooks, databases)
        outdated = [pair for pair in wanted if results.needs_run(*pair)]
        status = _build(outdated, results, str(folder or data), jobs, variables) if outdated else 0
        with staged(out) as staging:
            results.publish(staging)
    built, current = len(outdated) - len(results.failed), len(wanted) - len(outdated)
    print(f"{built} built, {current} up to date, {len(results.failed)} failed, on {kind} data.")
    print(f"The gallery is {out / 'README.md'}")
    return status


def _build(
    outdated: list[tuple[Notebook, dict[str, Any]]],
    results: Results,
    data: str,
    jobs: int | None,
    variables: dict[str, str],
) -> int:
    """Run notebooks, publishing each as it ends, so that an interrupted run keeps its progress."""
    from joblib import cpu_count

    from aurepro.paper.runner.execution import Run, run_notebooks

    # One paper's tables wait for each other's experiments, so the two papers take turns.
    outdated = sorted(outdated, key=lambda pair: ("figure" in pair[0].name, pair[0].path.stem))
    status = 0
    with ExitStack() as stack:
        stagings = [stack.enter_context(staged(results.out)) for _ in outdated]
        runs = [
            Run(
                notebook.path,
                staging / "executed" / f"{notebook.name}.ipynb",
                parameters | {"data": data, "out": str(staging.resolve())},
            )
            for (notebook, parameters), staging in zip(outdated, stagings)
        ]
        ended = stack.enter_context(closing(run_notebooks(runs, jobs or cpu_count(), variables)))
        for position, error in tqdm(
            ended, total=len(runs), unit="notebook", leave=False, disable=None
        ):
            notebook, parameters = outdated[position]
            staging = stagings[position]
            if error is None and not all(
                (staging / f"{notebook.name}.{suffix}").is_file() for suffix in ("png", "json")
            ):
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
