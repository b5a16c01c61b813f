"""All 28 notebooks, through the command, on simulated data."""

import json

import pandas as pd
import pytest

from aurepro.cli import main
from aurepro.paper.runner.catalog import find_notebooks
from aurepro.runtime.locations import GALLERY, NOTEBOOKS


@pytest.mark.slow
def test_every_item_builds_stamped_and_the_scorecard_is_the_same_for_any_jobs(tmp_path):
    assert main(["reproduce", "--out", str(tmp_path / "all"), "--jobs", "2"]) == 0
    for notebook in [each for each in find_notebooks(NOTEBOOKS) if each.paper != "studies"]:
        for suffix in ("png", "pdf") if "figure" in notebook.name else ("png", "csv", "md", "tex"):
            content = (tmp_path / "all" / f"{notebook.name}.{suffix}").read_bytes()
            assert suffix in ("png", "pdf") or b"simulated" in content.lower()
    scorecard = pd.read_csv(tmp_path / "all" / "scorecard.csv")
    assert scorecard["printed"].isna().all()
    assert set(scorecard["status"]) == {"simulated", "quoted"}
    real = pd.read_csv(GALLERY / "scorecard.csv")
    pd.testing.assert_frame_equal(scorecard.loc[:, :"au"], real.loc[:, :"au"])

    only = ["--only", "lrbn/table_6", "--only", "mlml/table_3"]
    assert main(["reproduce", "--out", str(tmp_path / "two"), "--jobs", "1", *only]) == 0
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
