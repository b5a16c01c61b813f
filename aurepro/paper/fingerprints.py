"""Digests of code and data, by which results are known to be current."""

import hashlib
import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from aurepro import __version__
from aurepro.runtime.locations import PACKAGE

PAPERS = ("lrbn", "mlml")
STUDIES = "studies"
BEYOND_THE_PAPERS = {"coder", "study", "runner", "cli", "widgets"}
LIBRARIES = "numpy scipy numba pandas scikit-learn scikit-image matplotlib seaborn papermill"


@cache
def versions() -> dict[str, str]:
    """The versions of everything that can change a result."""
    ours = {"aurepro": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in LIBRARIES.split()}


def digest(parts: Iterable[bytes | str]) -> str:
    """A short SHA-256 of a sequence of parts."""
    whole = hashlib.sha256()
    for part in parts:
        whole.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return whole.hexdigest()[:16]


def files_digest(files: list[Path], root: Path) -> str:
    """A digest of the files' content and of their names under `root`."""
    return digest(
        part
        for path in sorted(files)
        for part in (path.as_posix().removeprefix(root.as_posix()), path.read_bytes())
    )


def papers_of(folder: str) -> tuple[str, ...]:
    """The papers whose code and numbers a folder of notebooks uses. The studies use both."""
    return PAPERS if folder == STUDIES else (folder,)


def can_reach(paper: str, module: str) -> bool:
    """Whether a module is aurepro's, and in a folder that this paper's notebooks use."""
    package, *inside = module.split(".")
    if inside[:1] == ["paper"]:
        inside = inside[1:]
    elsewhere = set(BEYOND_THE_PAPERS)
    if paper != STUDIES:
        elsewhere |= {"comparison", *PAPERS} - {paper}
    return package == "aurepro" and elsewhere.isdisjoint(inside[:1])


def code_digest(paper: str) -> str:
    """A digest of the source that a paper can reach, which is the same on every system."""
    sources = {
        ".".join(["aurepro", *path.relative_to(PACKAGE).with_suffix("").parts]): path
        for path in PACKAGE.rglob("[!.]*.py")
        if ".ipynb_checkpoints" not in path.parts
    }
    reached = sorted(module for module in sources if can_reach(paper, module))
    return digest(module + sources[module].read_text(encoding="utf-8") for module in reached)


def own_modules() -> list[str]:
    """The modules of the user's own that this process has imported, whose edits no digest sees."""
    known = {"aurepro", "sitecustomize", *sys.stdlib_module_names}
    names = []
    for name, module in list(sys.modules.items()):
        if name.startswith("_") or name.partition(".")[0] in known:
            continue
        file = getattr(module, "__file__", None)
        if file and {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts):
            names.append(name)
    return names
