"""Running a notebook's cells in this process, which saves starting a kernel."""

from contextlib import suppress

import nbformat

from aurepro.runtime.locations import NOTEBOOKS


def code_cells(name):
    cells = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells
    return [cell for cell in cells if cell.cell_type == "code"]


def run_cells(name, n_cells=None, **parameters):
    """The scorecard of a notebook that has run to its end, or through its first code cells."""
    names = {"__name__": "__main__"}
    with suppress(SystemExit):
        for cell in code_cells(name)[:n_cells]:
            exec(cell.source, names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= parameters
    return names["item"].scorecard()
