"""The runner, on small stand-in notebooks and a stand-in database."""

import json
import os
import signal
import subprocess
import sys
import time

import nbformat
import pandas as pd
import psutil
import pytest

from aurepro.cli import main
from aurepro.paper.runner import reproduce

COUNT = """
import pandas as pd
from aurepro.paper import Item
item = Item("{name}", data, out)
count = item.load("semaine")["AU1"].sum() * factor
item.record(pd.DataFrame([dict(metric="count", au="AU1", value=count)]), "semaine")
item.table(pd.DataFrame([count], columns=["AU1"]))
item.finish()
"""


def write_notebook(name, code=COUNT):
    parameters = 'data = "simulated"\nout = None\nfactor = 1  # a knob\nshares = (0.1, 0.2)'
    cells = [
        nbformat.v4.new_markdown_cell(f"# The title of {name}"),
        nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(code.replace("{name}", name)),
    ]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
    path = reproduce.NOTEBOOKS / f"{name}.ipynb"
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reproduce, "NOTEBOOKS", tmp_path / "notebooks")
    write_notebook("lrbn/table_1")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "semaine.csv").write_text("subject,sequence,frame,AU1\na,b,1,1\n")
    return tmp_path


@pytest.fixture
def run(capsys):
    def command(*arguments, status=0):
        assert main(["reproduce", "--data", "data", *arguments]) == status
        return "".join(capsys.readouterr())

    return command


def measured(out="figures/real"):
    return pd.read_csv(f"{out}/scorecard.csv")["measured"].dropna().tolist()


@pytest.mark.slow
def test_only_what_is_outdated_is_rebuilt(project, run):
    out = project / "figures" / "real"
    assert "1 built" in run()
    (project / "data" / "semaine.csv").touch()
    (project / "data" / "pain.csv").write_text("subject,sequence,frame,AU4\na,b,1,1\n")
    assert "0 built, 1 up to date" in run()
    assert measured() == [1]

    with (project / "data" / "semaine.csv").open("a") as file:
        file.write("a,b,2,1\n")
    write_notebook("mlml/table_1")
    run("--only", "mlml/table_1")
    assert measured() == [1]
    assert (out / "README.md").read_text(encoding="utf-8").count("**Outdated:**") == 1
    assert "1 built, 1 up to date" in run()
    assert measured() == [2]

    (out / "mlml" / "table_1.png").write_bytes(b"damaged")
    write_notebook("lrbn/table_1", COUNT.replace("* factor", "* 5 * factor"))
    assert "2 built" in run()
    assert measured() == [10]

    run("--set", "factor=3", "--only", "lrbn")
    assert (measured(), measured("figures/real-custom")) == ([10], [30])
    provenance = (out / "provenance.json").read_text(encoding="utf-8")
    assert json.loads(provenance)["databases"]["semaine"]["bytes"] == 43
    assert str(project) not in provenance
    assert "never mixes" in run("--data", "simulated", "--out", str(out), status=2)


@pytest.mark.slow
def test_an_edit_to_ones_own_module_changes_the_next_result(project, run):
    write_notebook("lrbn/table_1", "from mine import factor" + COUNT)
    for factor in (2, 30):
        (project / "mine.py").write_text(f"factor = {factor}")
        assert "1 built" in run()
        assert measured() == [factor]


@pytest.mark.slow
def test_a_failure_is_named_and_the_others_finish(project, run):
    write_notebook("mlml/figure_1", "1 / 0")
    assert "FAILED mlml/figure_1: ZeroDivisionError: division by zero" in run(status=1)
    assert measured() == [1]

    (project / "data" / "semaine.csv").write_text("subject,sequence,frame,AU1\na,b,1,-1\n")
    message = run("--only", "lrbn/table_1", status=2)
    assert "semaine.csv" in message and "-1" in message and "Traceback" not in message
    assert measured() == [1]
    assert "notebook failed" in (project / "figures/real/README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "nowhere"], "no such folder"),
        (["--data", "notebooks"], "holds no database"),
        (["--only", "lrbn/table_99"], "unknown item"),
        (["--set", "colour=red"], "unknown parameter"),
        (["--set", "out=elsewhere"], "unknown parameter"),
        (["--set", "factor"], "name=value"),
        (["--set", "factor=many"], "a value like 1"),
        (["--set", "shares=0.1,few"], "a value like 0.1"),
        (["--set", "shares=[]"], "a value like 0.1"),
        (["--out", "."], "README.md that the gallery would replace"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(project, run, arguments, message):
    (project / "README.md").write_text("# My thesis")
    assert message in run(*arguments, status=2)
    assert sorted(path.name for path in project.iterdir()) == ["README.md", "data", "notebooks"]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_killed_run_leaves_no_kernel_and_the_next_recovers(project, run, name):
    marker = project / "kernel"
    wait = f"import os, time\nopen({str(marker)!r}, 'w').write(str(os.getpid()))\ntime.sleep(200)"
    write_notebook("lrbn/table_1", wait)
    script = (
        "import pathlib, sys, aurepro.cli, aurepro.paper.runner.reproduce as r;"
        "r.NOTEBOOKS = pathlib.Path('notebooks'); sys.exit(aurepro.cli.main())"
    )
    process = subprocess.Popen([sys.executable, "-c", script, "reproduce", "--data", "data"])
    while process.poll() is None and not (marker.exists() and marker.read_text()):
        time.sleep(0.1)
    kernel = psutil.Process(int(marker.read_text()))
    process.send_signal(getattr(signal, name))
    assert process.wait(60) == {"SIGTERM": 130, "SIGKILL": -9}[name]
    _, alive = psutil.wait_procs([kernel], timeout=10)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)

    write_notebook("lrbn/table_1")
    assert "1 built" in run()
    assert not list(project.glob("figures/real/.aurepro-staging*"))
