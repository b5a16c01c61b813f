"""The docs' tables of equations name functions that exist."""

import pkgutil
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


def equation_rows(page):
    """Each row's equation, and the dotted names in it. A row of errata names no function."""
    text = (DOCS / page).read_text(encoding="utf-8")
    rows = re.findall(r"^\| ((?:Eqs?\.|Algorithms?) [^|]+?) \|(.*)$", text, re.MULTILINE)
    named = [(first, re.findall(r"`((?:aurepro|tests)\.[\w.]+)`", rest)) for first, rest in rows]
    return [(equation, names) for equation, names in named if names]


@pytest.mark.parametrize("page", ["lrbn.md", "mlml.md"])
def test_every_function_and_twin_exists(page):
    rows = equation_rows(page)
    assert rows
    for equation, names in rows:
        for name in names:
            assert callable(pkgutil.resolve_name(name)), f"{equation}: {name}"


def test_the_lrbn_table_has_every_equation_and_algorithm_once():
    expected = [f"Eq. {number}" for number in range(1, 29)] + ["Algorithm 1", "Algorithm 2"]
    assert sorted(equation for equation, _ in equation_rows("lrbn.md")) == sorted(expected)


def test_each_lrbn_function_cites_its_equation():
    for equation, (function, *_) in equation_rows("lrbn.md"):
        kind, number = equation.split()
        docstring = " ".join(pkgutil.resolve_name(function).__doc__.split())
        citations = re.findall(rf"{kind.rstrip('.')}s?\.? ((?:\d+(?:, | and | or )?)+)", docstring)
        assert number in re.findall(r"\d+", " ".join(citations)), f"{function}: {equation}"
