"""The notebooks on unusual data folders."""

import time

import numpy as np
import pandas as pd
import pytest

from aurepro.data.databases import load_database
from tests.paper.cells import code_cells, run_cells

MEASURED = ["table_2", "table_3", "table_4", "table_5", "figure_3"]
ILLUSTRATIONS = ["table_1", "figure_1", "figure_2"]
pytestmark = pytest.mark.slow


def run(name, data, out):
    rows = run_cells(f"mlml/{name}", data=str(data), out=out, shares=[0.05, 1.0], n_masks=2)
    assert (out / "mlml" / f"{name}.png").exists() and (out / "mlml" / f"{name}.json").exists()
    return rows


@pytest.fixture(scope="module")
def few_subjects(tmp_path_factory):
    """Two subjects of CK+, and a SEMAINE that has landmarks but no pictures."""
    folder = tmp_path_factory.mktemp("few")
    ckplus = load_database("ckplus", "simulated")
    ckplus = ckplus[ckplus["subject"].isin(ckplus["subject"].unique()[:2])]
    ckplus.to_csv(folder / "ckplus.csv", index=False)
    semaine = load_database("semaine", "simulated").drop(columns="image")
    semaine.iloc[::6].to_csv(folder / "semaine.csv", index=False)
    return folder


@pytest.mark.parametrize("name", MEASURED + ILLUSTRATIONS[1:])
def test_two_subjects_are_enough(name, few_subjects, tmp_path):
    rows = run(name, few_subjects, tmp_path).query("setting == '1.0' and status != 'quoted'")
    assert rows["measured"].between(0, 1).all() and (len(rows) > 0) == (name in MEASURED)
    if name.startswith("table"):  # shares that were not asked for have no row and no column
        assert "no data" not in (tmp_path / f"mlml/{name}.csv").read_text(encoding="utf-8")


def test_table_3s_note_counts_the_printed_nans_that_we_score_0(few_subjects, tmp_path):
    rows = run("table_3", few_subjects, tmp_path).query("method == 'cut-all' and setting == '0.05'")
    n_zeros = (
        rows.set_index("au").loc[["AU14", "AU15", "AU20", "AU23", "AU24"], "measured"] == 0
    ).sum()
    note = (tmp_path / "mlml/table_3.md").read_text(encoding="utf-8")
    assert f"NaN for 5 F1s here; we score 0 in {n_zeros} of them" in note


def test_tables_4_and_5_share_no_cell_of_code():
    four, five = ({cell.source for cell in code_cells(f"mlml/table_{n}")} for n in (4, 5))
    assert not four & five


@pytest.mark.parametrize("name", MEASURED + ILLUSTRATIONS)
def test_databases_without_features_give_no_data(name, few_subjects, tmp_path):
    for database in ("ckplus", "semaine"):
        frames = pd.read_csv(few_subjects / f"{database}.csv")
        frames.filter(regex="^(?![xy]_)").to_csv(tmp_path / f"{database}.csv", index=False)
    statuses = set(run(name, tmp_path, tmp_path / "out")["status"]) - {"quoted"}
    assert statuses == ({"no data"} if name in MEASURED else set())


@pytest.mark.parametrize("name", [*MEASURED, "figure_1", "figure_4"])
def test_one_subject_gives_no_data(name, few_subjects, tmp_path):
    for database in ("ckplus", "semaine"):
        frames = pd.read_csv(few_subjects / f"{database}.csv")
        frames.query("subject == 'S01'").to_csv(tmp_path / f"{database}.csv", index=False)
    assert run(name, tmp_path, tmp_path / "out")["measured"].isna().all()
    assert "needs two subjects" in (tmp_path / f"out/mlml/{name}.json").read_text(encoding="utf-8")


def test_growth_is_measured_with_a_clock_as_coarse_as_that_of_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "process_time", lambda: time.perf_counter() // (1 / 64) / 64)
    run_cells("mlml/table_6", out=tmp_path, most_frames=100, most_baseline_frames=100)
    assert np.isfinite(pd.read_csv(tmp_path / "mlml/table_6.csv")["Measured power"]).all()
