"""The project's own files agree with each other."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement

import aurepro
from aurepro.paper.runner.catalog import find_notebooks
from aurepro.runtime.locations import NOTEBOOKS

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
RANGES = [*PROJECT["dependencies"], *EXTRAS["dask"], *EXTRAS["dev"]]


def test_the_conda_environment_has_the_same_ranges():
    environment = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))
    *conda, pip = environment["dependencies"]
    tools = [f"python{PROJECT['requires-python']}", "make", "pip", "--editable ."]
    assert sorted([*conda, *pip["pip"]]) == sorted([*RANGES, *tools])
    assert environment["channels"] == ["conda-forge", "nodefaults"]


def test_the_lock_pins_every_range_and_names_no_host():
    lock = (ROOT / "requirements.lock").read_text(encoding="utf-8")
    assert "://" not in lock
    for wanted in map(Requirement, RANGES):
        pins = re.findall(rf"^{wanted.name}==(\S+)", lock, re.MULTILINE)
        assert pins and all(pin in wanted.specifier for pin in pins), wanted


def test_every_public_name_loads_and_help_loads_none():
    assert [getattr(aurepro, name).__name__ for name in aurepro.__all__] == aurepro.__all__
    script = "import sys, aurepro.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_there_are_28_paper_notebooks_with_a_seed_and_without_outputs():
    notebooks = find_notebooks(NOTEBOOKS)
    assert len([each for each in notebooks if each.paper != "studies"]) == 28
    for notebook in notebooks:
        assert notebook.defaults["seed"] == 0
        cells = json.loads(notebook.path.read_bytes())["cells"]
        assert not any(cell.get("outputs") for cell in cells), notebook.name


def test_the_start_page_links_the_gallery_and_every_notebook():
    links = re.findall(r"\]\(([^)]+)\)", (NOTEBOOKS / "README.md").read_text(encoding="utf-8"))
    notebooks = {path.relative_to(NOTEBOOKS).as_posix() for path in NOTEBOOKS.glob("[!.]*/*.ipynb")}
    assert set(links) == notebooks | {"../figures/real/README.md"}
