"""Running a paper notebook's cells in this process, which saves starting a kernel."""

from contextlib import suppress

import nbformat

from aurepro.runtime.locations import NOTEBOOKS


def run_cells(name, **parameters):
    """The scorecard of a notebook that has run to its end."""
    names = {"__name__": "__main__"}
    with suppress(SystemExit):
        for cell in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= parameters
    return names["item"].scorecard()
