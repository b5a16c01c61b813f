import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro import InputError
from aurepro.data.trials import find_trials, place_trials, read_trials

# Two people have a clip called `talk`. Each video is 100 frames, or 4 seconds, long.
VIDEOS = pd.DataFrame({"subject": ["ann", "ann", "bob"], "sequence": ["film", "talk", "talk"]})
FRAMES = VIDEOS.merge(pd.DataFrame({"frame": range(1, 101), "time": np.arange(100) / 25}), "cross")


@pytest.fixture
def placed(tmp_path):
    def place(text, frames=FRAMES, encoding="utf-8"):
        (path := tmp_path / "trials.csv").write_text(text, encoding)
        trials = find_trials(read_trials(path), frames)
        spans = frames["frame"].iloc[trials.rows].groupby(trials.trial).agg(["min", "max"])
        table = trials.table.join(spans)[["subject", "sequence", "condition", "min", "max"]]
        return table.to_numpy().tolist(), " ".join(trials.notes)

    return place


@pytest.mark.parametrize(
    "text",
    [
        "sequence,condition,start,end\nfilm,calm,0,1\nfilm,fun,1,4\n",
        "sequence,condition,start_frame,end_frame\nfilm,fun,26,100\nfilm,calm,1,25\n",
        "Title\n\nVideo;Condition;Onset (s);Offset (s)\nFILM.mp4; calm ;0,0;1,0\n\nfilm;fun;1;4\n",
        "sequence,condition,start,stop\nfilm,calm,,0:01\nfilm,fun,00:00:01.000,\nfilm,Fun,0:01,\n",
        "subject,sequence,condition,start,end\nANN,film,calm,0,1\n,film,fun,1,4.5\nbob,talk,,,\n",
        "sequence,condition,start,end,OnsetFrame,OffsetFrame\nfilm,calm,0,1,,\nfilm,fun,,,26,100\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_trials_read_alike_however_they_are_written(placed, text, encoding):
    rows, notes = placed(text, FRAMES.sample(frac=1, random_state=0), encoding)
    assert rows == [["ann", "film", "calm", 1, 25], ["ann", "film", "fun", 26, 100]]
    assert notes == "No trial is in 2 videos: talk of ann, talk of bob."


def test_a_shared_name_means_every_such_clip_unless_the_subject_is_named(placed):
    rows, _ = placed("sequence,condition\ntalk,a\n")
    assert rows == [["ann", "talk", "a", 1, 100], ["bob", "talk", "a", 1, 100]]
    assert placed("subject,sequence,condition\nbob,talk,a\n")[0] == rows[1:]


@given(st.sampled_from([24, 25, 29.97, 60]), st.integers(0, 98), st.integers(1, 50))
def test_times_rounded_to_milliseconds_keep_their_frames(fps, first, length):
    frames = FRAMES[:100].assign(time=(np.arange(100) / fps).round(3))
    span = {"start": round(first / fps, 3), "end": round((first + length) / fps, 3)}
    trials = read_trials(pd.DataFrame([{"sequence": "film", "condition": 1} | span]))
    assert place_trials(trials, frames).rows.tolist() == list(range(100))[first : first + length]


def test_trials_that_do_not_fit_the_videos_are_named_by_row(placed):
    rows, notes = placed("sequence,condition,start,end\ntalk,a,0,4\nflim,a,0,4\nfilm,a,2,4000\n")
    assert len(rows) == 3 and rows[0][3:] == [51, 100]
    assert "row 3: left out, since the measurements have no flim." in notes
    assert "row 4: the trial ends after its video does" in notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sequence,task\nfilm,a", "has no condition column"),
        ("sequence,condition\nflim,a", "row 2: no trial is in a measured video.*flim.*film"),
        ("sequence,condition\nfilm,a\n,b", "row 3, column sequence"),
        ("sequence,condition\nfilm,a\ntalk,a\nFilm,b", "rows 2, 4: both trials hold frame 1 of"),
        ("sequence,condition,start,end\nfilm,a,0,2\nfilm,a,1,3", "rows 2, 3: both .* frame 26 "),
        ("sequence,condition,start_frame,end_frame\nfilm,a,1,9\nfilm,b,9,20", "hold frame 9 "),
        ("sequence,condition,start,end\nfilm,a,0,1\nfilm,a,5,6", "row 3: the trial lies outside"),
        ("sequence,condition,start_frame,end_frame\nfilm,a,101,120", "from frame 1 to 100"),
        ("sequence,condition,start,end\nfilm,a,2,1", "row 2, column end: found 1. A trial must"),
        ("sequence,condition,start,end\nfilm,a,-1,1", "row 2, column start: found -1"),
        ("sequence,condition,start,end\nfilm,a,0,1\nfilm,,1,2", "row 3, column condition"),
        ("sequence,condition,start_frame,end_frame\nfilm,a,1.5,3", "one whole number"),
        ("sequence,condition,start,duration\nfilm,a,0,1", "both a start and an end"),
        ("sequence,condition,start_ms,end_ms\nfilm,a,0,1000", "has a column start_ms"),
        ("sequence,condition\n" + "\n".join(f"v{n},{n}" for n in range(201)), "the limit is 200"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_trials_are_refused_with_their_row(placed, text, message):
    with pytest.raises(InputError, match=message):
        placed(text)


def test_frames_with_no_time_of_their_own_stay_in_their_trial(placed):
    frames = FRAMES.assign(time=FRAMES["time"].mask(~FRAMES["frame"].between(30, 90)))
    rows, _ = placed("sequence,condition,start,end\nfilm,a,0,1\nfilm,b,1,4", frames)
    assert [row[3:] for row in rows] == [[1, 25], [26, 100]]


def test_clips_in_a_folder_per_subject_are_found_by_their_subject(placed):
    frames = FRAMES.assign(sequence=FRAMES["subject"] + "/" + FRAMES["sequence"])
    rows, _ = placed("subject,sequence,condition\nbob,talk,a", frames)
    assert rows == [["bob", "bob/talk", "a", 1, 100]]


def test_a_batch_with_no_trial_has_no_rows():
    listed = read_trials(pd.DataFrame({"sequence": ["elsewhere"], "condition": ["a"]}))
    assert place_trials(listed, FRAMES).table.empty


def test_seconds_need_time_and_frames_do_not(placed):
    untimed = FRAMES.drop(columns="time")
    assert placed("sequence,condition,start_frame,end_frame\nfilm,a,3,5", untimed)[0][0][3:] == [
        3,
        5,
    ]
    with pytest.raises(InputError, match=r"row 2: the trial is in seconds.*--fps"):
        placed("sequence,condition,start,end\nfilm,a,0,1", untimed)
