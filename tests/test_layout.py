"""Imports go down the layers, and each name means one thing."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

from aurepro import HOMES

PACKAGE = Path(__file__).parents[1] / "aurepro"
BASE = {"runtime", "facs"}
METHODS = BASE | {"data", "features", "evaluation", "lrbn", "mlml"}
MAY_IMPORT = {
    "runtime": set(),
    "facs": {"runtime", "data"},
    "evaluation": {"runtime"},
    "data": BASE,
    "features": BASE | {"data"},
    "lrbn": {"runtime", "evaluation"},
    "mlml": {"runtime", "evaluation"},
    "plots": METHODS,
    "widgets": METHODS | {"plots", "coder"},
    "coder": METHODS,
    "paper": METHODS | {"plots"},
    "study": METHODS | {"coder"},
}


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


SOURCES = {name_of(path): path for path in PACKAGE.rglob("*.py")}


def imported_modules(source, package):
    """The package's modules that some code imports when it runs, in any spelling."""
    tree, found = ast.parse(source), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            node.body = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
            if "aurepro" in found:  # which reaches every public name
                found |= set(HOMES.values())
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                inner = f"{module}.{alias.name}"
                if module == "aurepro":
                    found.add(HOMES.get(alias.name, inner))
                else:
                    found.add(inner if inner in SOURCES else module)
    return found & SOURCES.keys() - {"aurepro"}


IMPORTS = {
    name: imported_modules(path.read_bytes(), name_of(path.parent / "__init__.py"))
    for name, path in SOURCES.items()
}


@pytest.mark.parametrize(
    "line",
    [
        "from aurepro import AUCoder",
        "from aurepro import coder",
        "import aurepro",
        "import aurepro.coder.model as model",
        "from ..coder import model",
        "def late():\n    from aurepro.coder.model import Model",
    ],
)
def test_every_spelling_of_an_import_is_seen(line):
    assert "coder" in {name.split(".")[1] for name in imported_modules(line, "aurepro.data")}


def test_imports_go_down_the_layers():
    for name, imported in IMPORTS.items():
        if name not in ("aurepro", "aurepro.cli", "aurepro.__main__"):
            layer = name.split(".")[1]
            assert {each.split(".")[1] for each in imported} - {layer} <= MAY_IMPORT[layer], name


def test_no_module_leads_back_to_itself():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(SOURCES)


def test_no_two_classes_share_a_name():
    trees = [ast.parse(path.read_bytes()) for path in SOURCES.values()]
    names = [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_a_folder_has_about_ten_modules_at_most():
    sizes = Counter(path.parent for path in SOURCES.values() if path.stem != "__init__")
    assert {folder.name: size for folder, size in sizes.items() if size > 11} == {}
