"""The wheel works away from the checkout, in folders with spaces and accents."""

import json
import os
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import pytest

from tests.examples import examples
from tests.servers import serving

ROOT = Path(__file__).parents[1]
AUREPRO = [sys.executable, "-m", "aurepro"]
NOT_INSTALLED = "dask distributed hmmlearn hypothesis maxflow playwright ppi_py pyagrum xmlschema"


def files_under(folder):
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


@pytest.mark.slow
def test_the_readme_and_the_guide_run_from_the_wheel_and_never_write_to_it(tmp_path):
    site, work = tmp_path / "site où", tmp_path / "mon étude"
    work.mkdir()
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        assert not [name for name in wheel.namelist() if "executed" in name or "/." in name]
    for extra in NOT_INSTALLED.split():  # a user has the wheel's own dependencies, and no others
        (site / f"{extra}.py").write_text("raise ModuleNotFoundError", encoding="utf-8")
    installed = files_under(site)
    options = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(site)}}

    subprocess.run([*AUREPRO, "reproduce", "--only", "lrbn/table_1"], check=True, **options)
    gallery = (work / "figures/simulated/README.md").read_text(encoding="utf-8")
    assert "site%20o%C3%B9/aurepro/figures/real/README.md" in gallery
    for page in (ROOT / "README.md", ROOT / "docs/your-data.md"):
        steps = list(examples(page))
        for words in steps:
            if isinstance(words, list) and words[0] == "aurepro":
                subprocess.run([*AUREPRO, *words[1:]], check=True, **options)
        script = "\n".join(code for code in steps if isinstance(code, str))
        subprocess.run([sys.executable, "-c", script], check=True, **options)
    assert (work / "results/effects.csv").is_file()
    assert (work / "aurepro-demo/results/report.html").is_file()
    with serving([*AUREPRO, "lab"], **options) as (address, token):
        for name in (
            "notebooks/README.md",
            "notebooks/mlml/table_2.ipynb",
            "figures/real/README.md",
        ):
            with urllib.request.urlopen(f"{address}/api/contents/{name}?token={token}") as reply:
                assert json.load(reply)["writable"]
    assert files_under(site) == installed
