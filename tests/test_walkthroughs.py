import json
import re
import symtable

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from nbformat.v4 import new_code_cell

from aurepro.runtime.locations import NOTEBOOKS
from aurepro.runtime.server import WIDGET_VIEW
from tests.walkthroughs import WALKTHROUGHS, execute, solutions

each_walkthrough = pytest.mark.parametrize("path", WALKTHROUGHS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source]


def shown(cell):
    return [output.get("data") or output.text for output in cell.outputs]


def assigned_and_used(source):
    """The notebook's names that a cell assigns, and those that it or its functions use."""
    top = symtable.symtable(TransformerManager().transform_cell(source), "cell", "exec")
    assigned = {symbol.get_name() for symbol in top.get_symbols() if symbol.is_assigned()}
    used, scopes = set(), [top]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        symbols = scope.get_symbols()
        used |= {each.get_name() for each in symbols if each.is_global() and each.is_referenced()}
    return assigned, used


def test_the_start_page_lists_them_all_in_order():
    start_page = (NOTEBOOKS / "README.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\d\. \[.*\]\(walkthroughs/(.*?)\)", start_page, re.MULTILINE)
    assert listed == [path.name for path in WALKTHROUGHS] != []


@pytest.mark.slow
@each_walkthrough
def test_it_runs_with_its_solutions_and_then_every_cell_shows_the_same_again(path, tmp_path):
    notebook = nbformat.read(path, 4)
    first = code_cells(notebook)
    solved = [new_code_cell(code) for code in solutions(notebook)]
    backwards = [new_code_cell(cell.source) for cell in reversed(first)]
    notebook.cells += solved + backwards
    execute(notebook, tmp_path)  # raises at the first assert that fails
    assert [cell.source for cell in solved if not cell.outputs] == []
    pairs = zip(first, reversed(backwards))
    assert [cell.source for cell, again in pairs if shown(cell) != shown(again)] == []
    assert {each.name for each in tmp_path.iterdir()} <= {"my-study"}  # which git ignores


@each_walkthrough
def test_a_name_that_passes_between_cells_is_assigned_in_only_one(path):
    """This is what lets the cells run again in any order, and not only backwards."""
    notebook = nbformat.read(path, 4)
    sources = [cell.source for cell in code_cells(notebook)] + solutions(notebook)
    cells = [assigned_and_used(source) for source in sources]
    passed = {name for assigned, used in cells for name in used - assigned}
    assert [name for name in passed if sum(name in assigned for assigned, _ in cells) > 1] == []


@each_walkthrough
def test_every_exercise_has_an_empty_cell_and_a_solution_that_checks_itself(path):
    notebook = nbformat.read(path, 4)
    cells = notebook.cells
    exercises = [n for n, cell in enumerate(cells) if "### Exercise" in cell.source]
    assert len(solutions(notebook)) == len(exercises) >= 3
    assert all("assert " in code for code in solutions(notebook))
    for n in exercises:
        assert (cells[n + 1].cell_type, cells[n + 1].source) == ("code", "")
        assert cells[n + 2].source.startswith("<details>")


@each_walkthrough
def test_it_reads_well_without_a_kernel(path):
    notebook = nbformat.read(path, 4)
    assert "**Simulated data.**" in notebook.cells[0].source
    code = code_cells(notebook)
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 3
    assert not any(output.get("name") == "stderr" for output in outputs)
    for output in outputs:
        output.get("data", {}).pop("image/png", None)
    text = json.dumps(notebook)
    assert WIDGET_VIEW not in text
    assert not re.search(r'/tmp/|/home/|/Users/|site-packages|0x[0-9a-f]{6}|"execution":', text)
    for link in re.findall(r"\]\((\w+\.ipynb)\)", text):
        assert path.with_name(link).is_file()
