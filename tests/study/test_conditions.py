"""From `plan` through `complete` to effects.csv, on a simulated study."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from aurepro import complete
from aurepro.cli import main
from aurepro.data.frames import KEY
from aurepro.data.simulator import simulate_study
from tests.studies import read_output

AUS = ["AU4", "AU12"]


@pytest.fixture(scope="module")
def lab():
    frames, trials, _ = simulate_study(6, 1, 2, 20, fps=5, effect=0.8)
    return frames[[*KEY, "time", *frames.filter(like="_score")]], frames[[*KEY, *AUS]], trials


def test_a_plan_filled_in_gives_effects_that_cover_the_fully_coded_ones(lab, tmp_path, monkeypatch):
    measurements, truth, trials = lab
    monkeypatch.chdir(tmp_path)
    measurements.drop(columns="subject").to_csv("video.csv", index=False)
    trials.to_csv("trials.csv", index=False)  # which names the subjects too
    command = "plan video.csv --frames 120 --trials trials.csv --out plan.csv"
    assert main(command.split()) == 0
    sheet = pd.read_csv("plan.csv")
    seen = sheet[KEY[1:]].merge(truth)[AUS] == 1
    sheet.assign(AUs=["+".join(row[row].index) or "0" for _, row in seen.iterrows()]).to_csv(
        "plan.csv", index=False
    )
    command = "complete video.csv --codes plan.csv --jobs 1 --out"
    assert main(f"{command} out --trials trials.csv".split()) == 0

    amusing = measurements.merge(trials).query("start <= time < end")["condition"] == "amusing"
    true = truth["AU12"].groupby(amusing.to_numpy()).mean()
    row = read_output("out/effects.csv").query("au == 'AU12' and versus == 'control'").iloc[0]
    assert row["low"] < true[True] - true[False] < row["high"]
    assert row["value"] == pytest.approx(true[True] - true[False], abs=0.1)
    assert (row["condition"], row["subjects"], row["coded_subjects"]) == ("amusing", 6, 6)
    table = read_output("out/trials.csv")
    assert len(table) == len(trials) * len(AUS) and (table["coded"] == 0.1).all()

    # A lab's own trials.csv is never replaced or removed, and ours does not outlive its run.
    assert main(f"{command} . --trials trials.csv".split()) == 2
    assert main(f"{command} .".split()) == main(f"{command} out".split()) == 0
    assert_frame_equal(pd.read_csv("trials.csv"), trials)
    assert not {"trials.csv", "effects.csv"} & {path.name for path in (tmp_path / "out").iterdir()}


def test_no_code_of_a_subject_reaches_the_predictions_that_it_corrects(lab):
    measurements, truth, trials = lab
    codes = truth[truth["frame"] % 10 == 0]
    flipped = codes.copy()
    flipped.loc[codes["subject"] == "S01", AUS] = 1 - codes[AUS]
    one, other = (complete(measurements, each, trials=trials, jobs=1) for each in (codes, flipped))
    own = measurements["subject"] == "S01"
    assert_frame_equal(one.assessment.blind[own], other.assessment.blind[own], check_exact=True)
    assert not np.allclose(one.assessment.blind[~own], other.assessment.blind[~own])
    assert not one.effects.equals(other.effects)


def test_with_one_condition_coded_no_difference_is_claimed(lab):
    measurements, truth, trials = lab
    condition = measurements.merge(trials).query("start <= time < end")["condition"].to_numpy()
    study = complete(measurements, truth[condition == "amusing"], trials=trials, jobs=1)
    assert study.effects["value"].notna().tolist() == [True, False, False] * len(AUS)
    assert "fewer than 3 subjects are coded in control" in " ".join(str(study).split())
