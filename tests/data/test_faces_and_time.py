"""Whose face a row shows, when its frame begins, and which files of a folder are read."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from aurepro.data.detectors import find_files, read_files, read_measurements
from aurepro.data.join import name_subjects
from aurepro.runtime.errors import InputError

NAN = np.nan
PICTURE = "face, confidence, AU12_r\n"
DYAD = pd.DataFrame(
    {"frame": [1, 2, 2, 3], "face_id": [0, 0, 1, 1], "success": 1, "AU12_r": [1, 2, 4, 4]}
)


def timed(times, **more):
    return pd.DataFrame({"frame": range(1, len(times) + 1), "timestamp": times, "e1": 1} | more)


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [0, 1, 3]])
def test_two_tracked_faces_are_two_people_even_if_they_never_meet(save, rows):
    with pytest.raises(InputError, match=r"several people: face_id 0 in 2 frames, 1 in.*--face 0"):
        read_measurements(save(DYAD.iloc[rows]))
    with pytest.raises(InputError, match="several people"):
        name_subjects(DYAD.iloc[rows])
    assert_allclose(read_measurements(save(DYAD.iloc[rows]), face=0)["AU12_score"], [1, 2, NAN])


def test_face_chooses_in_openface_and_in_pyfeat(save):
    assert_allclose(read_measurements(save(DYAD), face="1")["AU12_score"], [NAN, 4, 4])
    with pytest.raises(InputError, match="none of its faces is --face 7"):
        read_measurements(save(DYAD), face=7)
    people = "Person_" + DYAD["face_id"].astype(str)
    pyfeat = DYAD[["frame"]].assign(FaceScore=1, AU12=DYAD["AU12_r"] / 4, Identity=people)
    frames = read_measurements(save(pyfeat), face="Person_0")
    assert_allclose(frames["AU12_probability"], [0.25, 0.5, NAN])


def test_the_failed_rows_of_a_second_tracker_are_no_faces(save):
    table = DYAD.assign(success=1 - DYAD["face_id"]).iloc[[0, 2, 1, 3]]
    contents = read_files(find_files([save(table)])[0])
    assert_allclose(contents.frames["AU12_score"], [1, 2, NAN])
    assert (contents.n_lost, contents.n_crowded) == (1, 0)


def test_a_picture_with_no_face_or_two_is_an_empty_row(save, tmp_path):
    rows = {"a": "0, 0.98, 2\n", "b": "", "c": "0, 0.98, 1\n1, 0.9, 3\n", "d": "0, 0.025, 4\n"}
    for name, text in (rows | {"e": "0, 0.025, 4\n1, 0.98, 3\n"}).items():
        save(PICTURE + text, f"{name}.csv")
    contents = read_files(find_files([tmp_path])[0])
    assert list(contents.frames["sequence"]) == [*"abcde"]
    assert_allclose(contents.frames["AU12_score"], [2, NAN, NAN, NAN, 3])
    assert [note[:5] for note in contents.notes] == ["b.csv", "c.csv", "d.csv"]
    with pytest.raises(InputError, match="None of the 2 files has a usable frame"):
        read_measurements(tmp_path / "b.csv", tmp_path / "d.csv")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (pd.DataFrame({"frame": [3, 4], "AU12_r": 1}), [0.08, 0.12]),
        (pd.DataFrame({"frame": [3, 4], "AU12": 0.5, "FaceScore": 1}), [0.12, 0.16]),
        (pd.DataFrame({"frame": [0, 2], "e1": 1}), [0, 0.08]),
        (timed([0, 40, 80]), [0, 0.04, 0.08]),
        (timed([0, 0.001, 0.002]), [0, 0.04, 0.08]),
        (timed([0, 0.04, 0]), [0, 0.04, 0.08]),
        (timed([1, 1.04, 1.08]), [1, 1.04, 1.08]),
    ],
)
def test_fps_counts_from_the_first_frame_where_no_time_can_be_believed(save, table, expected):
    assert_allclose(read_measurements(save(table), fps=25)["time"], expected)


def test_milliseconds_never_pass_for_seconds(save):
    contents = read_files(find_files([save(timed([0, 33, 67]))])[0])
    assert "time" not in contents.frames
    assert "milliseconds" in contents.notes[0] and "--fps" in contents.notes[0]
    assert "time" not in name_subjects(timed([0, 33, 67]))


def test_times_that_cannot_be_right(save):
    with pytest.raises(InputError, match=r"clip.csv, row 4: time runs backwards"):
        read_measurements(save(timed([0, 0.04, 0.02])))
    with pytest.raises(InputError, match="at 25 frames a second, and --fps says 30"):
        read_measurements(save(timed(np.arange(50) / 25)), fps=30)
    with pytest.raises(InputError, match="fps is 0"):
        read_measurements(save(timed([0])), fps=0)


def test_time_may_start_again_with_each_video_and_rows_come_in_any_order(save):
    table = timed([0, 0.04, 0, 0.04], sequence=[*"aabb"]).iloc[[1, 0, 3, 2]]
    assert_allclose(read_measurements(save(table))["time"], table["timestamp"])


def test_video_in_place_of_measurements(save, tmp_path):
    for path in (save("\0\0\0 ftypisom", "clip.MP4"), tmp_path):
        with pytest.raises(InputError, match="Run a face detector first, such as OpenFace"):
            read_measurements(path)


def test_clips_of_different_people_may_share_a_name(save, tmp_path):
    for name in ("anna/task.csv", "bert/task.csv", "bert/rest.csv"):
        save(timed([0]), name)
    assert list(read_measurements(tmp_path)["sequence"]) == ["anna/task", "rest", "bert/task"]


def test_links_are_followed_once_or_named(save, tmp_path):
    save(timed([0]), "elsewhere/b.csv")
    folder = save(timed([0]), "study/a.csv").parent
    for name, target in {"more": tmp_path / "elsewhere", "loop": folder, "gone": "nowhere"}.items():
        (folder / name).symlink_to(target)
    files, skipped = find_files([folder])
    assert [file.sequence for file in files] == ["a", "b"]
    assert skipped == [folder / "gone"]


def test_one_detector_file_does_not_push_out_ten_of_embeddings(save, tmp_path):
    for number in range(10):
        save(timed([0]), f"e{number}.csv")
    save(DYAD[:1], "openface.csv")
    with pytest.raises(InputError, match=r"10 tables of plain features would be skipped: e0\.csv"):
        read_measurements(tmp_path)


def test_a_folder_of_codes_may_lie_among_the_measurements(save, tmp_path):
    wanted = save(timed([0]), "a.csv")
    save("frame,AU12,coder\n1,0,2\n", "codes/a.csv")
    save("", "codes/empty.csv")
    files, skipped = find_files([tmp_path], [tmp_path / "codes"])
    assert ([file.path for file in files], skipped) == ([wanted], [])
