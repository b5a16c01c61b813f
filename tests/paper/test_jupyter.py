"""The notebooks as a student runs them: cell by cell, in IPython."""

import nbformat
import pytest
from nbclient import NotebookClient

from aurepro.paper.runner.catalog import find_notebooks
from aurepro.runtime.locations import NOTEBOOKS
from tests.paper.cells import code_cells

pytestmark = pytest.mark.slow


def outputs(sources, folder):
    """What each cell shows, in a real kernel. A cell that fails raises an error."""
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
    NotebookClient(notebook, kernel_name="python3").execute(cwd=folder)
    return [cell.outputs for cell in notebook.cells]


def test_without_its_database_every_notebook_ends_quietly_and_the_next_one_runs(tmp_path):
    (tmp_path / "pain-scores.csv").write_text("subject,sequence,frame,AU4\na,b,1,1\n")
    drawn_without_data = {"mlml/table_1", "mlml/figure_2", "studies/pain_scores"}
    names = [each.name for each in find_notebooks(NOTEBOOKS) if each.name not in drawn_without_data]
    sources, ends = [], {}
    for name in names:
        parameters, *others = (cell.source for cell in code_cells(name))
        sources += [parameters.replace('data = "simulated"', 'data = "."'), *others]
        ends[name] = len(sources) - 1
    *shown, after = outputs([*sources, "print(6 * 7)"], tmp_path)
    assert not [each for cell in shown for each in cell if each.get("name") == "stderr"]
    for name, end in ends.items():
        assert "No data: this needs" in shown[end][-1].data["text/markdown"], name
    assert after[0].text == "42\n"


def test_a_notebook_has_a_worker_per_core_and_a_long_cell_shows_progress(tmp_path):
    start = """
import os, time, joblib
from aurepro.paper import Item
from aurepro.runtime import parallel
parallel.QUIET_SECONDS = 0.2
for _ in range(2):  # as when a student runs it again
    item = Item("lrbn/table_2", "simulated", None)
print(joblib.effective_n_jobs(None) == joblib.cpu_count())
"""
    slow = "for _ in parallel.progress('ab'):\n    parallel.parallel_map(time.sleep, [0.15] * 5)"
    cores, bar, quick = outputs([start, slow, "list(parallel.progress([]));"], tmp_path)
    assert cores[0].text == "True\n" and quick == []
    text = "".join(each.text for each in bar if each.name == "stdout")
    assert "1 of 2 done" in text and "of 5 within this step" in text
