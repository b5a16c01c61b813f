import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro.data.codes import read_codes
from aurepro.data.join import join_codes
from aurepro.runtime.errors import InputError
from aurepro.study.inputs import read_study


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
        ([11], [10], 0),
        ([10], [11], 1),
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
        (range(0, 7, 2), range(7), [1, 3, 5]),
        (range(0, 7, 2), range(5), [1, 3]),
        (range(1, 8, 2), range(1, 8), [2, 4, 6]),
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


def test_a_miss_has_its_file_row_and_reason(tmp_path):
    (path := tmp_path / "codes.csv").write_text("Title\nvideo,frame,AUs,mood\na,2,1\nz,2,1\nz,3,\n")
    joined = join_codes(video(), path)
    [miss] = joined.misses[["file", "row", "reason", "sequence", "frame"]].to_numpy().tolist()
    assert miss == [str(path), 4, "no such frame was measured", "z", 2]
    assert joined.notes == ["Columns of the codes that were not needed: mood."]


@pytest.mark.parametrize("side", ["measurements", "table", "sheet"])
def test_a_subject_is_one_person_in_any_spelling(side):
    names = pd.DataFrame({"sequence": list("abc"), "subject": ["P01", "p01 ", "P02"]})
    frames, codes = video(sequences="abc"), sheet(sequence=list("abc"), frame=2)
    joined = join_codes(
        frames.merge(names) if side == "measurements" else frames,
        codes.merge(names) if side == "sheet" else codes.assign(subject=["p01", "P01", "p02"]),
        names if side == "table" else None,
    )
    assert list(joined.frames["subject"].unique()) == ["P01", "P02"]
    assert joined.n_matched == 3


@pytest.mark.parametrize(
    "ids",
    [{"sequence": ["D:\\videos\\Bert\\task.mp4"]}, {"subject": "bert", "sequence": ["task.mp4"]}],
)
def test_clips_of_one_name_are_told_apart_by_folder_or_subject(ids):
    joined = join_codes(video(sequences=["anna/task", "bert/task"]), sheet(**ids, frame=2))
    assert coded(joined) == [("bert/task", 2)]


def test_a_code_between_two_measured_frames_serves_the_one_next_to_it():
    joined = join_codes(video(range(0, 30, 2)), sheet(sequence="a", frame=[5, 15, 25]))
    assert coded(joined) == [("a", 4), ("a", 14), ("a", 24)]
    assert "skipped the frames of 3 coded rows" in joined.notes[0]


def test_a_lost_frame_0_is_no_reason_to_shift(tmp_path):
    rows = "".join(f"{frame},1,0.{frame}\n" for frame in range(1, 6))
    (path := tmp_path / "a.csv").write_text(f"frame_idx,au_12,au_12_intensity\n{rows}")
    joined, reading = read_study(path, sheet(frame=[0, 2]), None)
    assert (reading.kind, list(joined.misses["frame"])) == ("LibreFace", [0])
    timed = video(sequences="a", time=np.arange(1, 6) / 25)
    assert list(join_codes(timed, sheet(frame=[0, 2])).misses["frame"]) == [0]


def test_codes_that_outrun_every_video_stop_the_run_unless_trusted():
    frames, codes = video(range(1, 181)), video(range(1, 200, 5)).assign(AU1=1)
    with pytest.raises(InputError, match=r"every video run past .* about 9%.*skipped frames"):
        join_codes(frames, codes)
    assert len(join_codes(frames, codes, trust_codes=True).misses) == 8
    mistyped = video([*range(1, 180, 5), 1700]).assign(AU1=1)
    assert list(join_codes(frames, mistyped).misses["frame"]) == [1700, 1700]


def test_a_sheet_in_seconds_needs_the_times_of_the_frames():
    codes = sheet(sequence="b", time=["0.033", "0:00.110", "9.5"])
    with pytest.raises(InputError, match=r"row 0: these codes are in seconds.*--fps"):
        join_codes(video(), codes)
    joined = join_codes(video(), read_codes(codes, fps=29.97))
    assert (coded(joined), list(joined.misses["onset"])) == ([("b", 2), ("b", 4)], [9.5])


def test_sheets_in_a_folder_may_be_named_after_their_videos(tmp_path):
    for name, frame in (("A", 2), ("b", 3), ("c", 4)):
        sheet(frame=[frame]).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "readme.txt").write_text("Coded in May.")
    joined = join_codes(video(), tmp_path)
    assert (coded(joined), len(joined.misses)) == ([("a", 2), ("b", 3)], 1)
    assert joined.notes == ["Not read as codes: readme.txt."]
