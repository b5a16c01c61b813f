import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from aurepro import InputError, read_codes, read_measurements
from aurepro.data.codes import read_subjects
from aurepro.data.columns import feature_columns
from aurepro.data.frames import KEY, MAX_COLUMNS, landmark_names
from aurepro.data.join import join_codes, name_subjects

OPENFACE = "Subject,Video, frame, success, AU01_r, AU01_c\n7,a,1,1,2.5,1\n7,a,2,0,0,0\n"
EMBEDDING = "subject,sequence,frame,0,1\n7,a,1,0.5,2\n7,a,2,1.5,3\n"


@pytest.mark.parametrize("text", [OPENFACE, EMBEDDING])
@pytest.mark.parametrize("backend", [None, "numpy_nullable", "pyarrow"])
def test_a_table_from_pandas_means_what_its_file_does(tmp_path, text, backend):
    (path := tmp_path / "a.csv").write_text(text, encoding="utf-8")
    table = pd.read_csv(path).rename(columns={"0": 0, "1": 1}).set_axis([3, 3])
    table = table.convert_dtypes(dtype_backend=backend) if backend else table
    before = table.copy()
    frames, expected = name_subjects(table), read_measurements(path)
    columns = feature_columns(expected)
    assert feature_columns(frames) == columns and frames.index.equals(table.index)
    assert frames[KEY].to_numpy().tolist() == expected[KEY].to_numpy().tolist()
    np.testing.assert_array_equal(frames[columns].astype(float), expected[columns])
    assert_frame_equal(table, before)


def test_whole_ids_stay_whole_beside_a_missing_one():
    sheet = pd.DataFrame({"subject": [7, None], "frame": [1, 2], "AU1": 1})
    assert read_codes(sheet)["subject"].tolist() == ["7", ""]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (landmark_names(51), "102 landmark columns"),  # they would pass for the 49
        (["FaceScore", "AU01"], "py-feat's own"),
        (["AU01_prob", "AU1_probability"], "two columns that mean AU1_probability"),
        (range(MAX_COLUMNS + 1), "The limit is 5,000"),
    ],
)
def test_what_a_reader_would_not_return_is_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        name_subjects(pd.DataFrame([dict.fromkeys(["frame", *columns], 1)]))


@pytest.mark.parametrize(
    "codes",
    [
        {"AU01": [0, None, 9], "AU12": ["C", " 0", None], "AU4_intensity": [0, 5, 2]},
        {"AU1": [True, False, True], "au 1": [None, None, None]},
        {"AUs": ["1+2B", None, "0"]},
        {"AUs": [12, None, 0]},
    ],
)
@pytest.mark.parametrize("backend", [None, "numpy_nullable", "pyarrow"])
def test_a_sheet_from_pandas_means_what_its_file_does(tmp_path, codes, backend):
    table = pd.DataFrame({"Participant": 7, "Video": list("aab"), "frame": [1.0, 2, 1]} | codes)
    table.to_csv(path := tmp_path / "codes.csv")
    table = table.convert_dtypes(dtype_backend=backend) if backend else table
    assert_frame_equal(read_codes(table.set_axis([5, 5, 2])), read_codes(path))
    assert_frame_equal(read_subjects(table), read_subjects(path))


@pytest.mark.parametrize(
    ("read", "columns", "message"),
    [
        (read_codes, {"AU01": [0, -1]}, "codes, row b, column AU01: found -1. Write 0 for absent"),
        (read_codes, {"AU1": 1, "video": ["v", None]}, "row b, column video: found an empty cell"),
        (read_codes, {"AU1": [0, 1], "frame": 1}, "rows a and b, column AU1: two rows disagree"),
        (read_measurements, {"AU1_r": [1, "far"]}, "row b, column AU1_r: found far"),
        (name_subjects, {"frame": [1, 1.5]}, "row b, column frame: found 1.5"),
    ],
)
def test_an_error_names_the_row_by_its_index(read, columns, message):
    with pytest.raises(InputError, match=message):
        read(pd.DataFrame({"frame": [1, 2]} | columns, index=["a", "b"]))


def test_the_time_survives_a_join_as_seconds_or_not_at_all():
    frames = pd.DataFrame({"frame": [1, 2], "timestamp": [0, 0.04], "e1": 1.0}, index=[9, 8])
    sheet = pd.DataFrame({"frame": [2], "AU1": 1})
    assert join_codes(frames, sheet).frames["time"].to_dict() == {9: 0, 8: 0.04}
    assert "time" not in name_subjects(frames.drop(columns="timestamp").assign(time="noon"))


@pytest.mark.skipif(pd.__version__ < "3", reason="earlier versions copy in every step")
@pytest.mark.parametrize("check", [name_subjects, read_measurements])
def test_a_checked_table_is_not_copied(check):
    frames = read_measurements(pd.DataFrame({"frame": [1, 2], "e1": [0.5, None], "e2": 2.0}))
    again = check(frames)
    assert np.shares_memory(again["e2"].to_numpy(), frames["e2"].to_numpy())
    again.loc[0, "e2"] = 9
    assert frames["e2"][0] == 2


def test_a_path_is_no_table():
    with pytest.raises(InputError, match="must be a DataFrame"):
        name_subjects("openface.csv")
