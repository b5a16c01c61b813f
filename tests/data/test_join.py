import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro.data.join import join_codes
from aurepro.runtime.errors import InputError


def video(frames=range(1, 6), sequences="ab", **columns):
    rows = [(sequence, frame) for sequence in sequences for frame in frames]
    return pd.DataFrame(rows, columns=["sequence", "frame"]).assign(feature=0.5, **columns)


def sheet(**columns):
    return pd.DataFrame({"AU1": 1} | columns)


def coded(joined):
    rows = joined.frames[joined.codes["AU1"].notna()]
    return list(zip(rows["sequence"], rows["frame"]))


@given(st.dictionaries(st.tuples(st.sampled_from("abc"), st.integers(1, 7)), st.integers(0, 1)))
def test_codes_follow_their_key_in_any_order(codes):
    codes = {("a", 1): 1, ("a", 2): 0, ("b", 2): 1} | codes
    frames = video().sample(frac=1, random_state=len(codes))
    table = pd.DataFrame([(*key, au) for key, au in codes.items()])
    joined = join_codes(frames, table.set_axis(["sequence", "frame", "AU01"], axis=1))
    keys = list(zip(frames["sequence"], frames["frame"]))
    np.testing.assert_array_equal(joined.codes["AU1"], [codes.get(key, np.nan) for key in keys])
    assert joined.codes.index.equals(frames.index)
    assert set(joined.misses[["sequence", "frame"]].itertuples(index=False)) == set(codes) - set(
        keys
    )
    assert joined.n_matched == len(set(codes) & set(keys))


@pytest.mark.parametrize("written", ["Clip", "clip.mp4", "C:\\videos\\CLIP.MOV", "out/clip.csv"])
def test_a_sequence_may_be_written_as_its_video(written):
    joined = join_codes(video(sequences=["clip", "b"]), sheet(sequence=[written], frame=2))
    assert coded(joined) == [("clip", 2)]


def test_ids_that_could_be_two_recordings_are_never_guessed_between():
    frames = video(sequences=["007", "a", "A", "c"])
    written = ["7", "A", "a.mp4", "p/c.mp4", "q/c.mp4"]
    joined = join_codes(frames, sheet(sequence=written, frame=2))
    assert coded(joined) == [("A", 2)]
    assert list(joined.misses["sequence"]) == ["7", "a.mp4", "p/c.mp4", "q/c.mp4"]


def test_a_sheet_needs_only_the_keys_that_tell_frames_apart():
    assert coded(join_codes(video(sequences="a"), sheet(frame=[3]))) == [("a", 3)]
    assert coded(join_codes(video(frames=[9]), sheet(sequence=["b"]))) == [("b", 9)]
    assert coded(join_codes(video(), sheet(subject=["b"], frame=3))) == [("b", 3)]
    tasks = pd.concat([video(subject="p"), video(subject="q")], ignore_index=True)
    joined = join_codes(tasks, sheet(subject=["q"], sequence="a", frame=1))
    assert list(joined.codes["AU1"].dropna().index) == [10]


def test_subjects_come_from_the_measurements_then_the_table_then_the_sheet():
    frames = video([1, 2], "abcd", subject=["own", ""] + [""] * 6)
    table = pd.DataFrame({"sequence": ["a", "b.avi"], "subject": ["other", 7]})
    codes = sheet(subject=["", "sheet", None], sequence=list("bcc"), frame=[1, 1, 2])
    joined = join_codes(frames, codes, table)
    assert list(joined.frames["subject"]) == ["own", "own", "7", "7", "sheet", "sheet", "", ""]
    assert joined.n_matched == 3


@pytest.mark.parametrize(
    ("measured", "written", "counts_from"),
    [
        (range(1, 6), range(5), 0),
        (range(1, 6), range(6), 0),
        (range(1, 50), [0, 10, 20, 99], 0),
        (range(5), range(1, 6), 1),
        (range(50), [10, 20, 50], 1),
        (range(0, 20, 2), [1, 3, 5], 1),
        ([11, 21], [10, 20], 0),
        ([10, 20], [11, 21], 1),
    ],
)
def test_counting_from_0_against_1_stops_the_run(measured, written, counts_from):
    with pytest.raises(InputError, match=f"codes counts frames from {counts_from}, and the meas"):
        join_codes(video(measured), sheet(sequence="a", frame=written))


@pytest.mark.parametrize(
    ("measured", "written", "misses"),
    [
        (range(1, 6), range(1, 7), [6]),
        (range(5), range(6), [5]),
        (range(5), range(2, 8), [5, 6, 7]),
        ([0, 1, 2, 7, 8, 9], [1, 2, 3], [3]),
        (range(0, 7, 2), range(1, 7), [1, 3, 5]),
        (range(0, 7, 2), range(1, 6), [1, 3, 5]),
        (range(1, 8, 2), range(2, 7), [2, 4, 6]),
    ],
)
def test_other_misses_are_listed(measured, written, misses):
    joined = join_codes(video(measured), sheet(sequence="a", frame=written))
    assert list(joined.misses["frame"]) == misses


@pytest.mark.parametrize(
    ("codes", "message"),
    [
        (sheet(sequence=["z"], frame=1), "No row .*sequence 'z'.*have sequence 'a', 'b'"),
        (sheet(frame=[1]), "Add a sequence column"),
        (sheet(sequence=["a"]), "Add a frame column"),
        (sheet(sequence=["a", "a.mp4"], frame=1, AU1=[0, 1]), "two rows disagree"),
        (sheet(sequence=["a"], frame=1, AU1=-1), "found -1. Write 0 for absent"),
        (sheet(sequence=["a"], frame=1, AU1_intensity=6), "column AU1_intensity: found 6"),
        (sheet(sequence=["a"], frame=1, AU1="x"), "found x"),
        (sheet(sequence=["a"], frame=1.5), "column frame: found 1.5"),
        (sheet(sequence=["a"], frame=1, AU1=np.nan), "holds no code"),
        (sheet(subject=["p", "q"], sequence="a", frame=[1, 2]), "two subjects, p and q"),
        (sheet(subject=["p", ""], sequence=["a", "b"], frame=1), "b has codes and no subject"),
        (pd.DataFrame({"AU1": [1] * 10}), "has no frame column"),
    ],
)
def test_codes_that_cannot_be_joined_are_refused(codes, message):
    with pytest.raises(InputError, match=message):
        join_codes(video(), codes)


@pytest.mark.parametrize(("sequence", "message"), [("a", "Correct one"), ("z", "No row of the su")])
def test_a_subjects_table_at_odds_with_the_rest_is_refused(sequence, message):
    table = pd.DataFrame({"sequence": [sequence], "subject": "q"})
    with pytest.raises(InputError, match=message):
        join_codes(video(), sheet(subject=["p"], sequence="a", frame=1), table)
