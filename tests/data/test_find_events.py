from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro import InputError, find_events


@given(st.lists(st.sampled_from([0, 1, 1, None]), min_size=1), st.integers(1, 3), st.integers(0, 9))
def test_events_are_the_runs_of_one_in_any_row_order(values, step, seed):
    video = pd.DataFrame({"frame": step * np.arange(len(values)), "AU1": np.array(values, float)})
    labels = pd.concat([video.assign(sequence="a"), video.assign(sequence="b")])
    expected = []
    for value, run in groupby(range(len(values)), values.__getitem__):
        if value == 1:
            places = list(run)
            expected.append([step * places[0], step * places[-1]])
    events = find_events(labels.sample(frac=1, random_state=seed))
    assert events[["onset_frame", "offset_frame"]].to_numpy().tolist() == 2 * expected
    assert list(events["sequence"]) == ["a"] * len(expected) + ["b"] * len(expected)


def test_an_event_has_its_times_peak_probability_and_coded_share():
    labels = pd.DataFrame({"frame": [1, 2, 3, 4, 9], "AU6": [0, 1, 1, 1, 1], "note": "x"})
    labels = labels.assign(
        AU6_p=[0, 1, 0.8, 0.6, 0.5],
        AU6_coded=[1, 1, 0, 0, 0],
        AU6_intensity=[0, 1, 4, 2, 1],
        time=(labels["frame"] - 1) / 25,
        mine=labels["frame"] == 1,
    )
    assert find_events(labels).to_csv(index=False, lineterminator="\n").splitlines() == [
        "subject,sequence,au,onset_frame,offset_frame,onset,offset,peak,p,coded",
        ",,mine,1,1,0.0,0.04,,,",
        ",,AU6,2,4,0.04,0.16,4.0,0.8,0.333",
        ",,AU6,9,9,0.32,0.36,1.0,0.5,0.0",
    ]


def test_an_au_that_is_not_0_or_1_is_refused():
    with pytest.raises(InputError, match=r"row 1, column AU6: found 0\.7"):
        find_events(pd.DataFrame({"frame": [1, 2], "AU6": [0, 0.7]}))
