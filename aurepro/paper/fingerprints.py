"""Digests of code and data, by which results are known to be current."""

import ast
import hashlib
import platform
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path

from aurepro import HOMES, __version__
from aurepro.runtime.locations import PACKAGE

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


def _imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    """Every dotted name that might be a module which this code imports, at any depth."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            if any(alias.name == "aurepro" for alias in node.names):
                yield from HOMES.values()
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            for alias in node.names:
                home = HOMES.get(alias.name) if module == "aurepro" else None
                yield home or f"{module}.{alias.name}"


@cache
def _read_module(name: str) -> tuple[str, frozenset[str]] | None:
    """A module's digest, blind to comments and layout, and its imports; None if it is not ours."""
    top, *parts = name.split(".")
    stem = PACKAGE.joinpath(*parts)
    for path, package in (
        (stem / "__init__.py", name),
        (stem.with_suffix(".py"), name.rpartition(".")[0]),
    ):
        if top == "aurepro" and path.is_file():
            tree = ast.parse(path.read_bytes())
            return digest([ast.dump(tree)]), frozenset(_imported_names(tree, package))
    return None


def reached_modules(source: str) -> dict[str, str]:
    """The package's modules that some code imports, directly or not, each with its digest."""
    reached: dict[str, str] = {}
    waiting = set(_imported_names(ast.parse(source), ""))
    while waiting:
        name = waiting.pop()
        if name not in reached and (module := _read_module(name)):
            reached[name] = module[0]
            waiting |= module[1]
    return reached


def code_digest(source: str) -> str:
    """A digest of some code, of the package's modules that it reaches, and of the libraries."""
    return digest([source, repr(versions()), repr(sorted(reached_modules(source).items()))])


def files_digest(files: list[Path], root: Path) -> str:
    """A digest of the files' content and of their names under `root`."""
    return digest(
        part
        for path in sorted(files)
        for part in (path.as_posix().removeprefix(root.as_posix()), path.read_bytes())
    )
