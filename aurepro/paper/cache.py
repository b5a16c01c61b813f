"""Experiments that several notebooks need are computed once."""

import inspect
import io
import os
import pickle
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import joblib
import numpy as np
import pandas as pd
from filelock import FileLock

from aurepro.paper.fingerprints import PAPERS, STUDIES, can_reach, code_digest, digest, versions
from aurepro.paper.parameters import project_folder
from aurepro.runtime.parallel import in_processes

P = ParamSpec("P")
R = TypeVar("R")

CODE_AT_IMPORT = {paper: code_digest(paper) for paper in PAPERS}
VERSIONED = {"builtins", "copyreg", "functools", "numpy", "scipy", "pandas", "sklearn"}
"""The modules whose code changes only with one of `versions()`."""


class _KeyPickler(pickle.Pickler):
    """Pickles equal arguments to equal bytes, and refuses code that no digest covers."""

    def __init__(self, stream: io.BytesIO, paper: str) -> None:
        super().__init__(stream)
        self.paper = paper
        self.fast = True  # or the bytes would depend on which equal parts are the same object

    def persistent_id(self, value: Any) -> Any:
        """What stands for a value whose own pickle would depend on its layout in memory."""
        if isinstance(value, pd.DataFrame):
            return [(name, column.to_numpy()) for name, column in value.reset_index().items()]
        if isinstance(value, np.ndarray) and value.dtype == object:
            return value.tolist()
        if isinstance(value, np.ndarray):
            return joblib.hash(np.ascontiguousarray(value))
        # An object is pickled with its class, so this sees an estimator however deep it lies.
        module = getattr(value, "__module__", None) if callable(value) else None
        if not module or module.partition(".")[0] in VERSIONED or can_reach(self.paper, module):
            return None
        raise pickle.PicklingError(f"{module} may be edited at any time.")


def _key(paper: str, arguments: dict[str, Any]) -> str | None:
    """A digest of a call's arguments; None if the call's result must not be kept."""
    if code_digest(paper) != CODE_AT_IMPORT[paper]:  # old code may be running, or reloaded code
        return None
    stream = io.BytesIO()
    try:
        _KeyPickler(stream, paper).dump(arguments)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError, RecursionError):
        return None
    return digest([stream.getvalue()])


def shared(function: Callable[P, R]) -> Callable[P, R]:
    """Keep the results of one of a paper's pure functions on disk, until code or libraries change.

    The folder is `AUREPRO_CACHE`, which `aurepro reproduce` sets, or else the project's
    `.cache/aurepro`. A notebook that needs what another is computing waits for it. A call that
    involves a user's own code, such as their estimator, is always computed afresh.
    """
    paper = function.__module__.removeprefix("aurepro.paper.").partition(".")[0]
    if not function.__module__.startswith("aurepro.paper.") or paper not in PAPERS:
        return function

    @wraps(function)
    def cached(*args: P.args, **kwargs: P.kwargs) -> R:
        def compute() -> R:
            return function(*args, **kwargs)

        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        key = _key(paper, call.arguments)
        if key is None:
            return compute()
        try:
            entry = _folder(paper) / digest([function.__module__, function.__name__, key])
            entry.with_suffix(".lock").touch()
        except OSError:  # a read-only folder
            with current_processes():
                return compute()
        # Folds spend half their time in Python, where threads take turns. A call that may be kept
        # involves no code that could have been edited, so other processes give the same result.
        with FileLock(entry.with_suffix(".lock")), current_processes():
            return joblib.Memory(entry, verbose=0).cache(compute)()

    return cached


def current_processes() -> AbstractContextManager[Any]:
    """`in_processes`, whose workers are replaced when the papers' code is edited."""
    return in_processes(code_digest(STUDIES))


def _folder(paper: str) -> Path:
    """Where today's code keeps a paper's results. Those of earlier code are deleted."""
    root = Path(os.environ.get("AUREPRO_CACHE") or project_folder() / ".cache" / "aurepro")
    folder = root / f"aurepro.paper.{paper}" / digest([CODE_AT_IMPORT[paper], repr(versions())])
    folder.mkdir(parents=True, exist_ok=True)
    for outdated in set(folder.parent.iterdir()) - {folder}:
        shutil.rmtree(outdated, ignore_errors=True)
    return folder
