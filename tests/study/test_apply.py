"""What `apply` writes beside labels.csv, in one batch or in many."""

import shutil

import pandas as pd
import pytest

from aurepro import InputError, complete, find_events
from aurepro.data.detectors import folders
from aurepro.study import application
from aurepro.study.application import apply
from tests.studies import contents, read_output, write_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    files = write_study(tmp_path_factory.mktemp("study"), n_subjects=3, aus=["AU12", "AU25"])
    complete(files.measurements, files.codes, files.subjects).save(files.codes.parent)
    return files


@pytest.fixture
def model(study):
    return study.codes.with_name("model.npz")


def test_events_trials_and_elan_files_do_not_depend_on_the_batches(
    study, model, tmp_path, monkeypatch
):
    trials = pd.read_csv(study.subjects).assign(condition=[*"ab"] * 3, start=0.2, end=2.0)
    trials.to_csv(listed := tmp_path / "list.csv", index=False)
    options = {"trials": listed, "fps": 25, "elan": True}
    apply(model, [study.measurements], tmp_path / "one", **options)
    monkeypatch.setattr(application, "BATCH_BYTES", 1)
    monkeypatch.setattr(folders, "GROUP_FILES", 1)
    apply(model, [study.measurements], out := tmp_path / "many", **options)
    assert contents(out) == contents(tmp_path / "one")
    labels, events = read_output(out / "labels.csv"), read_output(out / "events.csv")
    assert len(events) and list(labels["time"][:2]) == [0, 0.04]
    pd.testing.assert_frame_equal(events, find_events(labels), check_dtype=False, atol=0.002)
    assert len(read_output(out / "trials.csv")) == 6 * 2
    assert {path.stem for path in (out / "elan").iterdir()} == set(trials["sequence"])

    apply(model, [study.measurements], out)
    assert not (out / "trials.csv").exists()


def test_a_file_with_no_face_gets_an_empty_row_even_as_a_batch_of_its_own(
    study, model, tmp_path, monkeypatch
):
    seen = shutil.copy(min(study.measurements.iterdir()), tmp_path / "seen.csv")
    pd.read_csv(seen)[:0].to_csv(nobody := tmp_path / "nobody.csv", index=False)
    monkeypatch.setattr(application, "BATCH_BYTES", 1)
    assert "nobody.csv has a header and no rows" in apply(model, [nobody, seen], tmp_path / "out")
    assert list(read_output(tmp_path / "out" / "labels.csv")["AU12"].isna()[:2]) == [True, False]
    with pytest.raises(InputError, match="no rows"):
        apply(model, [nobody], tmp_path / "out")


def test_clips_that_share_a_name_get_an_elan_folder_per_subject(
    study, model, tmp_path, monkeypatch
):
    table = pd.read_csv(min(study.measurements.iterdir())).copy()
    for name in ("anna", "bert"):
        table.assign(subject=name, sequence="task").to_csv(tmp_path / f"{name}.csv")
    monkeypatch.setattr(application, "BATCH_BYTES", 1)
    apply(model, [tmp_path], tmp_path / "out", fps=25, elan=True)
    assert set(contents(tmp_path / "out" / "elan")) == {"anna/task.eaf", "bert/task.eaf"}
