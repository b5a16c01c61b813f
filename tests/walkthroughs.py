"""Run the walkthroughs. `python -m tests.walkthroughs [NOTEBOOK...]` refreshes their outputs."""

import base64
import io
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from PIL import Image

from aurepro.runtime.server import drop_live_widgets

WALKTHROUGHS = sorted((Path(__file__).parents[1] / "notebooks/walkthroughs").glob("*.ipynb"))


def solutions(notebook):
    """The code that is folded away under the exercises."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    folded = re.findall(r"<details>.*?</details>", prose, re.DOTALL)
    return [code for part in folded for code in re.findall(r"```python\n(.*?)```", part, re.DOTALL)]


def with_palette(png):
    """The same picture in 256 colours, and a third of the bytes."""
    picture, smaller = Image.open(io.BytesIO(base64.b64decode(png))), io.BytesIO()
    picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(smaller, "png")
    return base64.b64encode(smaller.getvalue()).decode()


def execute(notebook, folder):
    """Run a notebook, and keep only the outputs that mean the same on any machine."""
    metadata = dict(notebook.metadata)
    client = NotebookClient(notebook, timeout=300, record_timing=False, coalesce_streams=True)
    client.execute(cwd=folder)
    notebook.metadata = metadata
    drop_live_widgets(notebook)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            shown = output.get("data", {})
            if "image/png" in shown:
                shown["image/png"] = with_palette(shown["image/png"])
    return notebook


if __name__ == "__main__":
    for path in sys.argv[1:] or WALKTHROUGHS:
        with TemporaryDirectory() as scratch:
            nbformat.write(execute(nbformat.read(path, 4), scratch), path)
        print(f"refreshed {Path(path).name}")
