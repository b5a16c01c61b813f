"""What an item does to the Python that runs its notebook.

`aurepro reproduce` runs one notebook after another in the same Python. This module alone lasts
from one to the next, so it imports the rest of aurepro only inside its functions.
"""

import os
import re
import sys
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

STARTS_AGAIN = re.compile(r"^data *=|\bItem\(", re.MULTILINE)
SKIPPED = "Skipped: no data. Set `data` in the first cell, and run the notebook from there."

_settings = ExitStack()


def _shell() -> Any:
    """IPython, if it is running this code."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def begin() -> None:
    """Give a notebook the cores, and progress bars if a person is watching."""
    from aurepro.runtime.blas import one_blas_thread
    from aurepro.runtime.parallel import showing_progress, workers

    _settings.close()
    stop_skipping()
    jobs, scheduler = os.environ.get("AUREPRO_JOBS"), os.environ.get("AUREPRO_SCHEDULER")
    if _shell() is None:  # a script or a test, whose settings are its own
        return
    _settings.enter_context(one_blas_thread())
    _settings.enter_context(workers(int(jobs) if jobs else None, scheduler or None))
    if not jobs:
        _settings.enter_context(showing_progress())


def show(markdown: str | None = None, png: bytes | None = None) -> None:
    """Display text or a picture below the cell."""
    from IPython.display import Image, Markdown, display

    display(Markdown(markdown) if png is None else Image(png))


def skip_to_finish() -> bool:
    """Pass over the cells up to `item.finish()`, without an error. False outside a notebook."""
    if (shell := _shell()) is not None:
        stop_skipping()
        shell.input_transformers_post.append(_skip)
    return shell is not None


def stop_skipping() -> None:
    """Let cells run again."""
    if (shell := _shell()) is not None and _skip in shell.input_transformers_post:
        shell.input_transformers_post.remove(_skip)


def _skip(lines: list[str]) -> list[str]:
    if STARTS_AGAIN.search("".join(lines)):
        return lines
    finishing = [line for line in lines if re.match(r"\w+\.finish\(\)", line)]
    return finishing or [f"print({SKIPPED!r})\n"]


def read_once(database: str, folder: Path, files: list[Path]) -> pd.DataFrame:
    """A database, which is read again only if its files or the code have changed."""
    from aurepro.paper.fingerprints import STUDIES, code_digest

    stats = [(path, path.stat()) for path in files]
    state = [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats]
    return _read(database, folder, (code_digest(STUDIES), *state)).copy()


@lru_cache(maxsize=4)
def _read(database: str, folder: Path, state: Any) -> pd.DataFrame:
    from aurepro.data.databases import load_database

    return load_database(database, folder)


def forget_notebook() -> None:
    """Undo what a notebook did, down to its changes to aurepro, and keep the libraries loaded."""
    import matplotlib.pyplot as plt

    from aurepro.paper.fingerprints import own_modules

    if own_modules():
        raise RuntimeError("There is no telling what a user's own module has changed.")
    _settings.close()
    stop_skipping()
    plt.close("all")
    plt.matplotlib.rc_file_defaults()
    for name in list(sys.modules):
        if name.partition(".")[0] == "aurepro" and name != __name__:
            del sys.modules[name]
    _shell().reset()
