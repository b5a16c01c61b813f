"""summary.csv and trials.csv, from labels that are written out by hand."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from aurepro.data.trials import place_trials, read_trials
from aurepro.study.conditions.trials import trial_table
from aurepro.study.labels import summarise

NAN = np.nan


def model(sensitivity=1.0, false_alarm=0.0, unlearned=(), timing=None):
    arrays = {"sensitivity": np.full(2, sensitivity), "false_alarm": np.full(2, false_alarm)}
    return SimpleNamespace(aus=["AU1", "AU2"], unlearned=unlearned, timing=timing, **arrays)


def labelled(p, coded=0, sequence="a", **more):
    p = np.array(p, float)
    columns = {"AU1": p.round(), "AU1_p": p, "AU1_coded": coded, "e": p}
    ids = {"subject": "ann", "sequence": sequence, "frame": np.arange(len(p))}
    return pd.DataFrame(ids | {"time": np.arange(len(p)) / 10} | columns | more)


def summary_of(labels, fitted):
    return summarise(labels[["subject", "sequence", "frame", "e"]], labels, fitted)


def test_the_summary_has_rates_and_then_coded_shares_and_events():
    second = {"AU2": [0, NAN, NAN, NAN], "AU2_p": [0, NAN, NAN, NAN], "AU2_coded": [1, 0, 0, 0]}
    labels = labelled([1, 0.2, 0.6, NAN], [1, 0, 0, 0], **second)
    assert summary_of(labels, model(unlearned=["AU2"])).to_csv(index=False).split() == [
        "subject,sequence,frames,usable_frames,AU1,AU2,AU1_coded,AU1_events,AU2_coded,AU2_events",
        "ann,a,4,3,0.6,,0.25,2,0.25,",
    ]


def test_calibrated_probabilities_are_widened_to_the_spread_of_the_codes():
    labels = labelled([0.25, 0.45, 0.95, 0.01], sequence=list("abcd"))
    # A quarter of the variance is half of the spread, here around a usual rate of 0.4.
    assert summary_of(labels, model(0.55, 0.3))["AU1"].tolist() == [0.1, 0.5, 1, 0]


def test_widening_never_undoes_a_code_and_spares_the_frames_near_one():
    fitted = model(0.55, 0.3)
    assert summary_of(labelled([1, 0.01, 0.01, 0.01], [1, 0, 0, 0]), fitted)["AU1"][0] == 0.25
    rated = labelled([1, 0, 0, 0], AU1_intensity=[2, 0, 0, 0], AU1_intensity_coded=1)
    assert summary_of(rated, fitted)["AU1"][0] == 0.25
    fitted.timing = SimpleNamespace(frame_rate=10)
    labels = labelled([1] + [0.6] * 19, [1] + [0] * 19, list("a" * 10 + "b" * 10))
    near, far = summary_of(labels, fitted)["AU1"]
    assert near == pytest.approx(0.64, abs=0.01) and far == 0.8


def test_a_trial_counts_the_events_inside_it():
    present = [0, 0, 1, 1, 0, 1, 1, 1, 1, 1, 0, 0, NAN, NAN]
    labels = labelled(present, [1] * 4 + [0] * 10, AU1_intensity=np.multiply(present, 2))
    spans = {"condition": list("xyzw"), "start": [0, 0.8, 1, 1.2], "end": [0.8, 1, 1.2, 1.4]}
    trials = place_trials(read_trials(pd.DataFrame(spans).assign(sequence="a")), labels)
    assert trial_table(labels, model(), trials).to_csv(index=False).split() == [
        "subject,sequence,condition,start,end,au,rate,intensity,events,duration,latency,coded",
        "ann,a,x,0.0,0.8,AU1,0.625,1.25,2,0.25,0.2,0.5",
        "ann,a,y,0.8,1.0,AU1,1.0,2.0,1,0.2,0.0,0.0",
        "ann,a,z,1.0,1.2,AU1,0.0,0.0,0,,,0.0",
        "ann,a,w,1.2,1.4,AU1,,,,,,0.0",
    ]
