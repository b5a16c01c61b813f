import numpy as np
import pandas as pd
import pytest

from aurepro.data.columns import feature_columns
from aurepro.data.detectors import find_files, folders, read_file, read_measurements
from aurepro.data.detectors.reading import open_file
from aurepro.data.files import checking, opening
from aurepro.data.frames import KEY, landmark_names
from aurepro.runtime.errors import InputError

POINTS = landmark_names(68)
LIBREFACE = ",au_12_intensity,frame_idx,lm_mp_0_x,au_12,frame_time_in_ms\n0,2.5,0,0.3,1,0\n"


def points(n_frames, seed=0):
    values = np.random.default_rng(seed).uniform(100, 500, (n_frames, 136)).round(1)
    return pd.DataFrame(values, columns=POINTS)


def openface(n_frames=4, **changes):
    frame = np.arange(1, n_frames + 1)
    head = {"frame": frame, "face_id": 0, "timestamp": frame / 25, "success": 1}
    millimetres = points(n_frames, seed=1).rename(columns=str.upper).assign(Z_0=600.0)
    parts = [pd.DataFrame(head), points(n_frames), millimetres]
    return pd.concat(parts, axis=1).assign(**{"AU01_r": frame % 5 / 2, "AU01_c": 1.0} | changes)


def pyfeat(**changes):
    table = points(4).assign(FaceScore=0.9, AU01=[0.2, 0.5, 0.7, 0.1], neutral=0.8)
    return table.assign(**{"input": "a.mp4", "frame": range(4), "approx_time": "00:00"} | changes)


def test_openface_gives_pixels_and_renamed_aus(save):
    frames = read_measurements(
        save(openface().to_csv(index=False).replace(",", ", "), "007.v2.csv")
    )
    assert list(frames) == [*KEY, "time", *POINTS, "AU1_detected", "AU1_score"]
    assert list(frames["time"]) == [0.04, 0.08, 0.12, 0.16]
    assert frames[KEY].to_numpy().tolist() == [["", "007.v2", n] for n in (1, 2, 3, 4)]
    pd.testing.assert_frame_equal(frames[POINTS], points(4).astype(np.float32))
    assert list(frames["AU1_score"]) == [0.5, 1, 1.5, 2]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Time": [0, 0.5, None]}, [0, 0.5, np.nan]),
        ({"time": ["0,5", "1,5", "NA"], "timestamp": 7}, [0.5, 1.5, np.nan]),
        ({"time": "00:00:01", "timestamp": [0, 1, 2]}, [0, 1, 2]),
        ({"time": pd.date_range("2020-01-01", periods=3)}, None),
        ({"time": pd.to_timedelta([0, 1, 2], "s")}, None),
        ({"timestamp": 1.7e9}, None),
        ({"approx_time": [0, 1, 2]}, None),
        ({"timestamp": 0, "AU01_r": 1}, None),
    ],
)
@pytest.mark.parametrize("saved", [True, False])
def test_only_plain_seconds_become_the_time(save, saved, columns, expected):
    table = pd.DataFrame({"frame": [1, 2, 3], "e1": 0.5} | columns)
    frames = read_measurements(save(table) if saved else table)
    assert len(feature_columns(frames)) == 1
    if expected is None:
        assert "time" not in frames
    else:
        np.testing.assert_array_equal(frames["time"], np.array(expected, float), strict=True)


def test_the_time_is_unknown_in_a_file_that_has_none(save):
    frames = read_measurements(
        save(openface(1).drop(columns="timestamp"), "a.csv"), save(openface(1))
    )
    np.testing.assert_array_equal(frames["time"], [np.nan, 0.04])


def test_two_times_that_disagree_do_not_stop_a_file(save):
    assert list(read_measurements(save("frame,time,time,e1\n1,0.5,noon,2\n"))["time"]) == [0.5]


@pytest.mark.parametrize(
    "table",
    [
        openface(6, frame=[1, 2, 3, 4, 4, 5], success=[1, 0, 1, 1, 1, 1]),
        openface(x_5=["1.5", "2", "NA", "4"], AU12=["A", None, "0", "3"]),
        pyfeat(input=["a.mp4", "a.mp4", "b.mp4", "b.mp4"], frame=[0, 1, 0, 1]),
        pd.DataFrame({"frame_idx": [0, 1], "au_12": [0, 1], "au_12_intensity": [0.5, 2]}),
        pd.DataFrame({"Video": 7, "frame": [1, 2, None], 0: [0.5, 1, None], "note": "fine"}),
    ],
)
def test_a_dataframe_reads_as_its_file_does_and_stays_as_it_was(save, table):
    before, expected = table.copy(), read_measurements(save(table, sep=";"))
    expected["sequence"] = expected["sequence"].replace("clip", "")
    pd.testing.assert_frame_equal(read_measurements(table), expected)
    pd.testing.assert_frame_equal(read_measurements(expected), expected, check_like=True)
    pd.testing.assert_frame_equal(table, before)


def test_millimetres_alone_are_no_landmarks(save):
    frames = read_measurements(save(openface().drop(columns=POINTS)))
    assert feature_columns(frames) == ["AU1_detected", "AU1_score"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda t: t.to_csv(sep=";", decimal=",", lineterminator="\r\n"),
        lambda t: "\ufeffA title\n\n" + t.to_csv(index=False).replace("\n", "\n\n"),
        lambda t: t.to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1),
        lambda t: t[t.columns[::-1]].to_csv(index=False, sep="\t", quoting=1),
        lambda t: t.assign(note="two\nlines" * 300).to_csv(),
        lambda t: "# " + t.astype(float).to_csv(index=False, float_format="%.18e"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(save, resave, monkeypatch):
    clean = read_measurements(save(openface(40)))
    monkeypatch.setattr(opening, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(opening, "CHUNK_CELLS", 2_000)
    pd.testing.assert_frame_equal(read_measurements(save(resave(openface(40)))), clean)


def test_xlsx(save, tmp_path):
    openface().to_excel(tmp_path / "clip.xlsx")
    expected = read_measurements(save(openface()))
    pd.testing.assert_frame_equal(read_measurements(tmp_path / "clip.xlsx"), expected)


def test_lost_and_several_faces_are_one_empty_row_each(save):
    table = openface(6, frame=[1, 2, 3, 4, 4, 5], success=[1, 0, 1, 1, 1, 1])
    table["AU01_r"] = ["1", "0", " -nan(ind)", "1", "2", "1"]
    measured = read_file(open_file(save(table)))
    assert (measured.n_lost, measured.n_crowded) == (2, 1)
    assert list(measured.frames["frame"]) == [1, 2, 3, 4, 5]
    assert list(measured.frames.drop(columns=[*KEY, "time"]).count(axis=1)) == [138, 0, 0, 0, 138]


def test_a_webcam_capture_is_numbered_by_its_timestamps(save):
    frames = read_measurements(save(openface(frame=0, timestamp=[0, 0.04, 0.04, 0.08])))
    assert list(frames["frame"]) == [1, 2, 3]
    assert list(frames["x_0"].isna()) == [False, True, False]


def test_pyfeat_probabilities_are_not_codes_and_neutral_is_not_a_flag(save):
    table = pyfeat()[:3].reindex(range(4)).rename_axis("frame")
    frames = read_measurements(save(table, index=True))
    assert list(frames) == [*KEY, *POINTS, "AU1_probability", "AU1_detected"]
    assert list(frames["frame"]) == [0, 1, 2, 3]
    np.testing.assert_allclose(frames["AU1_probability"], [0.2, 0.5, 0.7, np.nan], rtol=1e-6)
    np.testing.assert_array_equal(frames["AU1_detected"], [0, 1, 1, np.nan])


def test_pyfeat_with_two_videos_in_one_file(save):
    table = pyfeat(input=["v/a.mp4", "v/a.mp4", "C:\\v\\b.mp4", "C:\\v\\b.mp4"], frame=[0, 1, 0, 1])
    frames = read_measurements(save(table))
    assert list(frames["sequence"]) == ["a", "a", "b", "b"]
    assert frames["x_0"].notna().all()


def test_libreface(save):
    frames = read_measurements(save(LIBREFACE))
    expected = {
        "subject": "",
        "sequence": "clip",
        "frame": 0,
        "AU12_detected": 1,
        "AU12_score": 2.5,
    }
    assert frames.to_dict("records") == [expected]


def test_codes_labels_keys_and_times_are_never_features(save):
    others = ["Participant", "AU12", "AU4_intensity", "AUs", "expression", "PSPI", "Onset (s)"]
    table = pd.DataFrame({"frame": [1, 2], "e1": [0.5, 1], "note": "fine", "0": [3, 4]})
    table = table.assign(**dict.fromkeys([*others, "neutral"], 1), timestamp=[0, 1])
    frames = read_measurements(save(table, index=True))
    assert list(frames) == [*KEY, "time", "neutral", "AU12", "AU4_intensity", "e1", "0"]
    assert feature_columns(frames) == feature_columns(table) == ["e1", "0"]
    assert feature_columns(table.join(points(2))) == POINTS


def test_a_folder_gives_its_measurements_and_nothing_else(save, tmp_path):
    save(openface(), "b.csv")
    save(openface(2), "day 2/a.CSV")
    save("Input:a.mp4\n", "a_of_details.txt")
    save("\0\5\26", "._b.csv")
    sheet = save("sequence,frame,AU1,coder\nb,1,0,2\n", "codes.csv")
    people = save("sequence,subject\nb,1\n", "subjects.csv")
    frames = read_measurements(tmp_path, tmp_path / "b.csv")
    assert list(frames["sequence"]) == [*"bbbbaa"]
    assert find_files([tmp_path], [sheet])[1] == [people]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"a.csv": openface(), "a.tsv": openface(frame=range(5, 9))}, "both hold the sequence"),
        ({n: openface(sequence="s") for n in ("a.csv", "b.csv")}, "a.csv and .*b.csv both hold"),
        ({"a.csv": openface(), "b.csv": pyfeat()}, "measure different things"),
        ({"a.csv": openface(), "b.csv": ""}, "b.csv is empty"),
        ({"a.txt": "nothing"}, "holds no CSV"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(save, tmp_path, tables, message):
    for name, table in tables.items():
        save(table, name)
    with pytest.raises(InputError, match=message):
        read_measurements(tmp_path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (openface(success=0), "no usable frame: the face was lost"),
        (openface(frame=[1, 1, 2, 2]), "no usable frame: .*several faces"),
        (openface(AU01_r=np.nan), "no usable frame: the column of AU1_score is empty"),
        (openface(x_5=[1, 2, "oops", 4]), "row 4, column x_5: found oops"),
        (openface(x_5=[1, 2, "1,250", 4]), "row 4, column x_5: found 1,250. Other numbers"),
        (openface().to_csv(index=False)[:-20], "row 5: .*cut short"),
        (openface().rename(columns=str.lower), "row 2, column x_0: .*is x_0 too"),
        (openface().drop(columns="x_67"), "and no x_67"),
        (openface().assign(x_68=1, y_68=1), "138 landmark columns"),
        (openface().drop(columns="frame"), "no frame column"),
        (pyfeat().rename_axis("frame").iloc[::-1].assign(frame=range(4)).to_csv(), "is frame too"),
        ("frame,AU1\n1,0\n", "holds no measurements"),
        (pd.DataFrame(np.ones((1, 5001))).assign(frame=1), "5,001 measurement columns"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(save, table, message):
    with pytest.raises(InputError, match=f"clip.csv.*{message}"):
        read_measurements(save(table))


def test_a_row_number_holds_deep_in_a_file(save, monkeypatch):
    monkeypatch.setattr(opening, "BLOCK_BYTES", 10_000)
    lines = openface(100, x_5=[1] * 99 + ["oops"]).to_csv(index=False).replace("\n", "\n\n")
    with pytest.raises(InputError, match="row 203, column x_5"):
        read_measurements(save("Title\n\n" + lines))


@pytest.mark.parametrize("module", [opening, checking, folders])
def test_too_many_frames_are_refused(save, monkeypatch, module):
    monkeypatch.setattr(module, "MAX_FRAMES", 20)
    with pytest.raises(InputError, match="the most that a table may hold"):
        read_measurements(save(openface(100)), save(openface(), "b.csv"))


@pytest.mark.parametrize(
    ("name", "ours", "theirs", "first"),
    [
        ("openface_1", "AU12_score", "AU12_r", 1),
        ("openface_2", "AU12_score", "AU12_r", 1),
        ("pyfeat_0", "AU12_probability", "AU12", 0),
        ("pyfeat_2", "AU12_probability", "AU12", 0),
    ],
)
def test_real_detector_files_equal_what_pandas_reads(samples, name, ours, theirs, first):
    path = samples / "detectors" / f"{name}.csv"
    frames, plain = read_measurements(path), pd.read_csv(path, skipinitialspace=True)
    np.testing.assert_allclose(frames[[*POINTS, ours]], plain[[*POINTS, theirs]], rtol=1e-6)
    assert frames["frame"].is_unique
    assert frames["frame"][0] == first
