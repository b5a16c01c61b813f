"""The manual's examples run, its links lead somewhere, and its numbers are the scorecard's."""

import re
from pathlib import Path

import pandas as pd
import pytest

from aurepro.cli import main
from aurepro.data.databases import DATABASE_NAMES
from aurepro.evaluation.names import METHOD_NAMES, METRIC_NAMES
from tests.examples import examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("manual_page", PAGES, ids=lambda path: path.name)


def read(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "manual_page",
    # The demo's tests run your-data.md, and check its results too.
    [
        page
        for page in PAGES
        if re.search("```(python|sh)", read(page)) and page.stem != "your-data"
    ],
    ids=lambda path: path.name,
)
def test_the_examples_run(manual_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(manual_page):
        if isinstance(example, str):
            exec(example, names)
        elif example[0] == "aurepro":
            assert main(example[1:]) == 0
        elif example[0] == "make":  # each target's command has a test of its own
            assert re.search(rf"^[\w ]*\b{example[1]}\b[\w ]*:", read(ROOT / "Makefile"), re.M)


@each_page
def test_links_lead_somewhere(manual_page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(manual_page)):
        path = manual_page.parent / target if target else manual_page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(path).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readmes_results_are_the_scorecards():
    scorecard = pd.read_csv(ROOT / "figures/real/scorecard.csv").query("au == 'mean'")
    scorecard = scorecard.assign(
        database=scorecard["database"].replace(DATABASE_NAMES | {"bp4d>ckplus": "BP4D → CK+"}),
        method=scorecard["method"].replace(METHOD_NAMES),
        metric=scorecard["metric"].replace(METRIC_NAMES),
        setting=scorecard["setting"].fillna(1),
    ).set_index(["paper", "item", "database", "metric", "method", "setting"])
    results = read(ROOT / "README.md").split("## What reproduced")[1].split("\n## ")[0]
    rows = [
        line.strip("| ").split(" | ") for line in results.splitlines() if line.startswith("| [")
    ]
    assert len(rows) >= 10
    for item, database, metric, method, share, *numbers in rows:
        paper, item = re.search(r"real/(\w+)/(\w+)\.png", item).groups()
        [row] = scorecard.loc[
            [(paper, item, database, metric, method, int(share[:-1]) / 100)]
        ].itertuples()
        ours = f"{row.measured:.3f} [{row.low:.3f}, {row.high:.3f}]"
        assert numbers == [f"{row.printed:g}", ours, row.status]
    prose = "\n".join(line for line in results.splitlines() if not line.startswith("|"))
    assert not re.search(r"\.\d", prose), "a score outside the table is tied to nothing"
