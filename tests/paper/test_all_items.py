"""All 28 items and the studies, through the command, on simulated data."""

import json
import re

import mistune
import pandas as pd
import pytest

from aurepro.cli import main
from aurepro.paper.runner.catalog import find_notebooks
from aurepro.runtime.locations import GALLERY, NOTEBOOKS


def check_gallery(out):
    page = mistune.html((out / "README.md").read_text(encoding="utf-8"))
    claims, *tables = re.findall(r"<table>.*?</table>", page, re.DOTALL)
    assert "The paper claims that" in claims and 15 < claims.count("<tr>") < 25
    assert len(tables) == len(list(out.glob("*/*.md")))
    for table in tables:
        heads = re.findall(r"<th\b[^>]*>(.*?)</th>", table)
        assert {"Mean", "AU12"} - set(heads) or heads.index("Mean") < heads.index("AU12")
    pictures = re.findall(r'<a href="(.*?)"><img src="\1"', page)
    assert len(pictures) == page.count("<img") == len(list(out.glob("*/*.pdf")))
    for path in out.glob("*/*.md"):
        assert "SIMULATED" in path.read_text(encoding="utf-8").splitlines()[0]


@pytest.mark.slow
def test_every_item_builds_stamped_and_the_scorecard_is_the_same_for_any_jobs(tmp_path):
    assert main(["reproduce", "--out", str(tmp_path / "all"), "--jobs", "2"]) == 0
    for notebook in [each for each in find_notebooks(NOTEBOOKS) if not each.is_study]:
        for suffix in ("png", "pdf") if "figure" in notebook.name else ("png", "csv", "md", "tex"):
            content = (tmp_path / "all" / f"{notebook.name}.{suffix}").read_bytes()
            assert suffix in ("png", "pdf") or b"simulated" in content.lower()
    scorecard = pd.read_csv(tmp_path / "all" / "scorecard.csv")
    assert scorecard["printed"].isna().all()
    assert set(scorecard["status"]) == {"simulated", "quoted"}
    real = pd.read_csv(GALLERY / "scorecard.csv")
    pd.testing.assert_frame_equal(scorecard.loc[:, :"au"], real.loc[:, :"au"])

    check_gallery(tmp_path / "all")

    # Each of these now has two worker processes, where before it had none.
    only = ["--only", "lrbn/table_6", "--only", "mlml/table_3"]
    assert main(["reproduce", "--out", str(tmp_path / "two"), "--jobs", "4", *only]) == 0
    every, two = (
        (tmp_path / out / "scorecard.csv").read_bytes().splitlines() for out in ("all", "two")
    )
    assert len(two) > 100 and set(two) <= set(every)


def test_the_committed_gallery_is_whole_credited_and_at_the_default_settings():
    provenance = json.loads((GALLERY / "provenance.json").read_bytes())
    assert provenance["data"] == "real"
    for notebook in find_notebooks(NOTEBOOKS):
        record = provenance["items"][notebook.name]
        assert record["parameters"] == notebook.defaults
        assert all((GALLERY / name).is_file() for name in record["files"])
    gallery = (GALLERY / "README.md").read_text(encoding="utf-8")
    assert "**Outdated:**" not in gallery and "partial third-party copies" in gallery


def test_the_committed_gallery_was_built_by_todays_notebooks_and_code(real_data):
    """Only those who have the real data can mend this, by `make reproduce DATA=...`."""
    built = json.loads((GALLERY / "provenance.json").read_bytes())["items"]
    notebooks = find_notebooks(NOTEBOOKS)
    assert [each.name for each in notebooks if built[each.name]["code"] != each.fingerprint] == []
