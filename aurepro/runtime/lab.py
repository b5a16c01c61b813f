"""`aurepro lab`: JupyterLab on the start page, in the checkout or in a working copy."""

import hashlib
import json
import os
from pathlib import Path

from aurepro.runtime.locations import GALLERY, HOME, IN_CHECKOUT, NOTEBOOKS
from aurepro.runtime.outputs import publishing

FIRST_WALKTHROUGH = "walkthroughs/1_faces_as_action_units.ipynb"


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def copy_notebooks(folder: Path) -> None:
    """Copy the notebooks and the gallery, replacing only our own unedited copies."""
    patterns = ("[!.]*.*", "[!.]*/[!.]*.*")
    sources = [
        path for root in (NOTEBOOKS, GALLERY) for each in patterns for path in root.glob(each)
    ]
    record = folder / ".copied.json"
    with publishing(folder) as staging:
        copied = json.loads(record.read_bytes()) if record.exists() else {}
        for source in sources:
            name = source.relative_to(HOME).as_posix()
            if not (folder / name).exists() or _digest(folder / name) == copied.get(name):
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).write_bytes(source.read_bytes())  # without a read-only mode
                copied[name] = _digest(source)
        (staging / record.name).write_text(json.dumps(copied), encoding="utf-8")


def lab(
    folder: Path | None = None,
    port: int | None = None,
    browser: bool = True,
    copy_only: bool = False,
) -> None:
    """Put the notebooks in a working folder and, unless `copy_only`, serve it until stopped."""
    if folder is None:
        # A Jupyter that is already running may not reach the checkout, so it gets a copy.
        writable = os.access(HOME, os.W_OK) and os.access(NOTEBOOKS, os.W_OK)
        folder = HOME if IN_CHECKOUT and writable and not copy_only else Path("aurepro-lab")
    folder = folder.resolve()
    if folder != HOME.resolve():
        copy_notebooks(folder)
    if copy_only:
        notebooks = folder / "notebooks"
        print(f"The notebooks are in {notebooks}. Any that you have edited were left as they are.")
        print(f"Start page: {notebooks / 'README.md'}")
        print(f"First walkthrough: {notebooks / FIRST_WALKTHROUGH}")
    else:
        from aurepro.runtime.server import serve

        serve(folder, port, browser)
