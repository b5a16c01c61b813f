"""The runner, on small stand-in notebooks and a stand-in database."""

import json
import os
import re
import signal
import subprocess
import sys
import time

import nbformat
import pandas as pd
import psutil
import pytest

from aurepro.cli import main
from aurepro.paper.runner import catalog, reproduce
from aurepro.paper.runner.sweep import plan_sweep
from aurepro.runtime.locations import NOTEBOOKS

COUNT = """
import pandas as pd
from aurepro.paper import Item
item = Item("{name}", data, out)
count = item.load("semaine")["AU1"].sum() * factor
item.record(pd.DataFrame([dict(metric="count", au="AU1", value=count)]), "semaine")
item.table(pd.DataFrame([count], columns=["AU1"]))
item.finish()
"""
CLAIM = COUNT.replace(
    "item.finish()",
    """from aurepro.evaluation import Estimate
item.claim("It is above 2", Estimate(count - 2, count - 2.5, count - 1.5), "Many", "here")
item.finish()""",
)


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
def test_a_notebook_sees_nothing_of_the_one_before_it_in_the_same_kernel(project, run):
    meddle = """
import os, matplotlib
from aurepro.evaluation.names import METHOD_NAMES
assert "left" not in globals() and "mine" not in METHOD_NAMES and os.path.isdir("data")
assert matplotlib.rcParams["lines.marker"] != "x"
factor = os.getpid() % 1000
"""
    leave = "left = METHOD_NAMES['mine'] = matplotlib.rcParams['lines.marker'] = 'x'; os.chdir('/')"
    for name in ("lrbn/table_1", "mlml/table_1"):
        write_notebook(name, f"{meddle}{COUNT}{leave}")
    assert "2 built" in run("--jobs", "1", "--out", "run{1}")
    tables = (project / "run{1}").glob("*/table_1.csv")
    first, second = (pd.read_csv(path)["AU1"].item() for path in tables)
    assert first == second


@pytest.mark.slow
def test_a_study_has_its_own_section_and_follows_the_table_that_it_loads(project, run):
    write_notebook("lrbn/table_1", CLAIM)
    write_notebook("studies/mine", CLAIM.replace('load("semaine")', 'load_table("pain-scores")'))
    scores = project / "data" / "pain-scores.csv"
    scores.write_text("subject,sequence,frame,AU1\na,b,1,1\n")
    assert "2 built" in run("--jobs", "1")
    scores.write_text("subject,sequence,frame,AU1\na,b,1,0\n")
    assert "1 built, 0 up to date" in run("--only", "studies")
    assert "0 built, 2 up to date" in run()
    assert set(pd.read_csv("figures/real/scorecard.csv")["paper"]) == {"lrbn"}
    gallery = (project / "figures/real/README.md").read_text(encoding="utf-8")
    claims = [line for line in gallery.splitlines() if "Many" in line]
    assert claims == ["| [LRBN Table I](#lrbn-table_1) | Many |  |  | here |"]
    assert gallery.index("## Studies") < gallery.index("### The title of studies/mine")
    assert all(f'id="{anchor}"' in gallery for anchor in re.findall(r"\]\(#(.*?)\)", gallery))


@pytest.mark.slow
def test_a_sweep_gathers_its_runs_and_counts_where_each_claim_held(project, run):
    write_notebook("lrbn/table_1", CLAIM)
    assert "3 built" in run("--sweep", "factor=1,2,3,3", "--jobs", "1")
    assert "1 built, 3 up to date" in run("--sweep", "factor=1,2,3,4")
    out = project / "figures" / "real-sweep"
    row = "| LRBN Table I | It is above 2 | held in 2 of 4 | factor=2 | factor=1 |"
    assert row in (out / "README.md").read_text(encoding="utf-8")
    scores = pd.read_csv(out / "sweep.csv").dropna(subset="measured")
    assert scores["factor"].tolist() == scores["measured"].tolist() == [1, 2, 3, 4]
    outcomes = pd.read_csv(out / "claims.csv")["outcome"].tolist()
    assert outcomes == ["Contradicted", "Inconclusive", "Held", "Held"]


def test_a_sweep_runs_a_notebook_only_for_the_parameters_that_it_has():
    names = ["lrbn/table_2", "mlml/table_2", "lrbn/table_1"]
    chosen = catalog.select(catalog.find_notebooks(NOTEBOOKS), names)
    swept = catalog.parse_sweeps(["n_hidden=4,6", "shares=[0.1, 0.2],1"], chosen)
    plan = plan_sweep(chosen, {"seed": 3}, swept)
    assert {name: [each.notebook.name for each in plan[name]] for name in plan} == {
        "n_hidden=4": ["lrbn/table_2"],
        "shares=0.1,0.2": ["mlml/table_2"],
        "shares=1.0": ["mlml/table_2"],
        "n_hidden=6": ["lrbn/table_2"],
    }
    assert plan["n_hidden=4"][0].parameters == {"seed": 3, "n_hidden": 4}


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
        (["--set", "shares=0.1,20"], "--set shares[1] is 20"),
        (["--data", "."], "Did you mean"),
        (["--sweep", "colour=red,blue"], "--sweep colour: unknown parameter"),
        (["--sweep", "factor=1,many"], "--sweep factor: found 'many'"),
        (["--sweep", "factor="], "--sweep factor: found ''"),
        (["--sweep", "shares=0.1,5"], "--sweep shares[0] is 5"),
        (["--sweep", "factor=1,2", "--set", "factor=3"], "both --set and --sweep"),
        (["--sweep", f"factor={list(range(201))}"], "The most is 200"),
        (["--sweep", "factor=1,2", "--out", "."], "README.md that the sweep would replace"),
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
