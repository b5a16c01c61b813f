"""`complete` from Python, and the `Study` that it returns."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from aurepro import LRBN, InputError, complete, read_codes, read_measurements
from aurepro.cli import main
from aurepro.features import table
from tests.coder import labs
from tests.studies import contents, read_output, write_study


def test_paths_tables_and_the_command_give_the_same_results(tmp_path):
    files = write_study(tmp_path / "lab")
    assert main(files.complete(tmp_path / "command")) == 0
    study = complete(str(files.measurements), files.codes, files.subjects)
    study.save(tmp_path / "python")
    assert contents(tmp_path / "python") == contents(tmp_path / "command")
    frames, codes = read_measurements(files.measurements), read_codes(files.codes)
    in_memory = complete(frames, codes, pd.read_csv(files.subjects))
    for name in ("labels", "summary", "verdict"):
        assert_frame_equal(getattr(in_memory, name), getattr(study, name))
        saved = read_output(tmp_path / "python" / f"{name}.csv")
        assert_frame_equal(saved, getattr(study, name), check_dtype=False)
    assert "held-out subjects" in repr(study) and "&lt;h1&gt;" in study._repr_html_()


def test_labels_keep_the_time_and_leave_it_empty_where_unknown():
    frames, codes = labs.embedding(n_frames=10)
    sheet = labs.sheet(frames, codes)
    labels = complete(frames.assign(timestamp=frames["frame"] / 25), sheet).labels
    assert labels.columns[-1] == "time" and labels["time"].equals(frames["frame"] / 25)
    assert complete(frames, sheet).labels["time"].isna().all()


def spy_on(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or original(*args))
    return calls


def test_each_persons_features_are_made_once_unless_they_would_not_fit(monkeypatch):
    frames, truth = labs.video(detector=True)
    sheet = labs.sheet(frames, labs.keep(truth, 0.2))
    calls = spy_on(monkeypatch, table, "describe")
    study = complete(frames, sheet)
    assert len(calls) == frames["subject"].nunique()
    monkeypatch.setattr(table, "KEPT_VALUES", 0)
    assert_frame_equal(complete(frames, sheet).labels, study.labels, check_exact=True)


def test_the_correction_of_partly_coded_frames_is_tuned_and_tested_only_where_used(monkeypatch):
    frames, truth = labs.embedding(n_frames=60, noise=4)
    truth["AU4"] = truth["AU1"]
    fits = spy_on(monkeypatch, LRBN, "fit")
    whole = complete(frames, labs.sheet(frames, labs.keep(truth, 0.8, whole_frames=True)))
    assert len(fits) == 1 and "aurepro-informed" not in set(whole.verdict["method"])
    assert "Bayesian" not in whole._repr_html_()
    partly = complete(frames, labs.sheet(frames, labs.keep(truth, 0.8)))
    kappa = partly.verdict.query("metric == 'kappa'").set_index(["method", "au"])["value"]
    assert kappa["aurepro-informed", "AU4"] > kappa["aurepro", "AU4"] + 0.15
    # AU2 goes with no other AU, so only a leak of its own code could help it.
    assert np.isclose(kappa["aurepro-informed", "AU2"], kappa["aurepro", "AU2"], atol=0.06)
    assert "Bayesian" in partly._repr_html_()


def test_a_bad_seed_is_named():
    with pytest.raises(InputError, match="seed is -1"):
        complete("video", "codes.csv", seed=-1)
