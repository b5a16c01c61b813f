import errno
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from aurepro import AUCoder
from aurepro.cli import main
from aurepro.coder.model import Model
from aurepro.data.frames import KEY
from aurepro.study import application
from aurepro.study import results as saving
from aurepro.study.inputs import OUTPUTS
from tests.studies import AUS, contents, read_output, write_study

AUREPRO = [sys.executable, "-m", "aurepro"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    files = write_study(tmp_path_factory.mktemp("études 1"))
    pd.read_csv(files.codes).query("sequence != '2_S01'").to_csv(files.codes, index=False)
    return files


@pytest.fixture(scope="module")
def results(study, tmp_path_factory):
    before, out = contents(study.codes.parent), tmp_path_factory.mktemp("results")
    assert main(study.complete(out)) == 0
    assert contents(study.codes.parent) == before
    return out


@pytest.fixture
def earlier(results, tmp_path):
    return shutil.copytree(results, tmp_path / "earlier")


def test_complete_codes_every_frame_and_changes_no_code(study, results):
    assert set(contents(results)) == set(OUTPUTS) - {"trials.csv", "effects.csv"}
    labels = read_output(results / "labels.csv")
    files = sorted(study.measurements.iterdir())
    assert list(labels["sequence"]) == [path.stem for path in files for _ in range(60)]
    assert list(labels["subject"]) == list(labels["sequence"].str[2:])
    assert list(labels)[:6] == [*KEY, "AU1", "AU1_p", "AU1_coded"]
    assert labels.drop(columns="time").notna().all(axis=None)
    given = labels[KEY].merge(pd.read_csv(study.codes), how="left")
    for au in AUS:
        assert labels[f"{au}_coded"].equals(given[au].notna().astype(int))
        assert (labels[au] == given[au]).equals(given[au].notna())


def test_the_summary_and_the_verdict(results):
    labels, summary = (read_output(results / name) for name in ("labels.csv", "summary.csv"))
    videos = labels.groupby(KEY[:2])
    np.testing.assert_allclose(summary["AU12_coded"], videos["AU12_coded"].mean(), atol=1e-4)
    coded = (summary["AU12_coded"] > 0).to_numpy()  # elsewhere, rates are widened
    np.testing.assert_allclose(summary["AU12"][coded], videos["AU12_p"].mean()[coded], atol=0.001)
    verdict = pd.read_csv(results / "verdict.csv")
    assert list(verdict) == ["method", "au", "metric", "value", "low", "high"]
    assert {"aurepro", "always-present", "logistic", "nearest-code"} < set(verdict["method"])


def test_outputs_do_not_depend_on_jobs(study, results, tmp_path):
    assert main([*study.complete(tmp_path), "--jobs", "1"]) == 0
    assert contents(tmp_path) == contents(results)


@pytest.mark.parametrize("batch_bytes", [1, 150_000, 2**30])
def test_apply_repeats_complete_on_videos_without_codes_in_any_batches(
    study, results, tmp_path, monkeypatch, batch_bytes
):
    monkeypatch.setattr(application, "BATCH_BYTES", batch_bytes)
    assert main(study.apply(results / "model.npz", tmp_path)) == 0
    assert set(contents(tmp_path)) == {"labels.csv", "events.csv", "summary.csv"}
    applied, completed = (read_output(folder / "labels.csv") for folder in (tmp_path, results))
    uncoded = ~completed["sequence"].isin(pd.read_csv(study.codes)["sequence"])
    assert uncoded.any()
    pd.testing.assert_frame_equal(applied[uncoded], completed[uncoded], check_exact=True)
    assert not applied.filter(like="_coded").any().any()


def test_apply_holds_one_subject_at_a_time_also_when_the_files_name_them(
    study, results, tmp_path, monkeypatch
):
    for path in study.measurements.iterdir():
        pd.read_csv(path).copy().assign(subject=path.stem[2:]).to_csv(tmp_path / path.name)
    seen, label = [], Model.label

    def spy(model, table):
        seen.append((*set(table.frames["subject"]), len(table.frames)))
        return label(model, table)

    monkeypatch.setattr(Model, "label", spy)
    monkeypatch.setattr(application, "BATCH_BYTES", 1)
    assert main(["apply", f"{results}/model.npz", f"{tmp_path}", "--out", f"{tmp_path}/out"]) == 0
    assert sorted(seen) == [(f"S0{number}", 120) for number in (1, 2, 3, 4)]


def test_apply_leaves_the_results_of_complete_alone(study, results, earlier, capsys):
    assert main(study.apply(earlier / "model.npz", earlier)) == 2
    assert "Choose another --out" in capsys.readouterr().err
    assert contents(earlier) == contents(results)


def test_apply_names_the_file_that_does_not_fit_the_model(results, tmp_path, capsys):
    (tmp_path / "other.csv").write_text("frame,AU12_r\n1,0.5\n", encoding="utf-8")
    assert main(["apply", f"{results}/model.npz", f"{tmp_path}", "--out", f"{tmp_path}/out"]) == 2
    assert "other.csv" in capsys.readouterr().err
    assert not contents(tmp_path / "out")


def test_no_result_replaces_an_input(study, tmp_path, capsys):
    sheet = shutil.copy(study.codes, tmp_path / "labels.csv")
    assert main([*study.complete(tmp_path), "--codes", str(sheet)]) == 2
    assert "labels.csv is an input" in capsys.readouterr().err
    assert contents(tmp_path) == {"labels.csv": study.codes.read_bytes()}


def test_no_result_replaces_measurements_found_in_a_folder(study, tmp_path, capsys):
    first, second, *_ = sorted(study.measurements.iterdir())
    shutil.copy(first, tmp_path)
    shutil.copy(second, tmp_path / "summary.csv")
    assert main(type(study)(tmp_path, study.codes, study.subjects).complete(tmp_path)) == 2
    assert "summary.csv is an input" in capsys.readouterr().err


def test_inputs_and_earlier_results_may_share_one_folder(study, results, earlier):
    for path in [*study.measurements.iterdir(), study.codes, study.subjects]:
        shutil.copy(path, earlier)
    here = type(study)(earlier, earlier / "codes.csv", earlier / "subjects.csv")
    assert main(here.complete(earlier)) == 0
    assert contents(earlier).items() >= contents(results).items()


def test_what_goes_unused_is_said_and_left_empty(study, tmp_path, capsys):
    table = pd.read_csv(study.measurements / "1_S01.csv").copy().assign(subject="=1+1")
    table = table.assign(AU12=table["frame"] % 2, AU9=0).iloc[[*range(60), 7]]
    table.loc[table["frame"] == 3, "x_0"] = np.nan
    table.loc[table["frame"] % 3 != 0, ["AU12", "AU9"]] = np.nan
    table.to_csv(both := tmp_path / "both.csv")
    assert main(["complete", str(both), "--codes", str(both), "--out", f"{tmp_path}/out"]) == 0
    labels = read_output(tmp_path / "out" / "labels.csv").set_index("frame")
    assert set(labels["subject"]) == {"'=1+1"}
    assert list(labels.index[labels["AU12"].isna()]) == [8]
    assert labels["AU9"].notna().equals(labels["AU9_coded"] == 1)
    assert "AU12" not in AUCoder.load(tmp_path / "out" / "model.npz").columns_
    said = " ".join(capsys.readouterr().out.split())
    for part in ("lost in 1 frame", "faces were found in 1 frame", "where not coded: AU9"):
        assert part in said


def test_a_full_disk_leaves_earlier_results_whole(study, results, earlier, monkeypatch):
    def fail(coder, path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(saving, "write_model", fail)
    assert main([*study.complete(earlier), "--seed", "1"]) == 1
    assert contents(earlier) == contents(results)


@pytest.mark.slow
def test_a_killed_run_damages_nothing_and_the_next_recovers(study, results, earlier):
    with subprocess.Popen([*AUREPRO, *study.complete(earlier), "--seed", "1"]) as run:
        while run.poll() is None and not any(earlier.glob(".aurepro-staging*")):
            time.sleep(0.002)
        run.kill()
    assert run.returncode != 0
    assert contents(earlier).items() >= contents(results).items()
    assert main(study.complete(earlier)) == 0
    assert contents(earlier) == contents(results)


@pytest.mark.slow
def test_two_runs_at_once_leave_the_results_of_one(study, results, tmp_path):
    fewer = tmp_path / "fewer.csv"
    pd.read_csv(study.codes).drop(columns="AU1").to_csv(fewer)
    assert main([*study.complete(tmp_path / "alone"), "--codes", str(fewer)]) == 0
    command = [*AUREPRO, *study.complete(tmp_path / "out")]
    runs = [subprocess.Popen(command), subprocess.Popen([*command, "--codes", fewer])]
    assert [run.wait() for run in runs] == [0, 0]
    assert contents(tmp_path / "out") in (contents(results), contents(tmp_path / "alone"))
