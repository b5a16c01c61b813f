import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from aurepro import InputError, read_measurements
from aurepro.data.detectors.folders import feature_columns
from aurepro.data.files.handmade import checked_codes, checked_measurements
from aurepro.data.frames import KEY, MAX_COLUMNS, landmark_names

OPENFACE = "Subject,Video, frame, success, AU01_r, AU01_c\n7,a,1,1,2.5,1\n7,a,2,0,0,0\n"
EMBEDDING = "subject,sequence,frame,0,1\n7,a,1,0.5,2\n7,a,2,1.5,3\n"


@pytest.mark.parametrize("text", [OPENFACE, EMBEDDING])
@pytest.mark.parametrize("backend", [None, "numpy_nullable", "pyarrow"])
def test_a_table_from_pandas_means_what_its_file_does(tmp_path, text, backend):
    (path := tmp_path / "a.csv").write_text(text, encoding="utf-8")
    table = pd.read_csv(path).rename(columns={"0": 0, "1": 1}).set_axis([3, 3])
    table = table.convert_dtypes(dtype_backend=backend) if backend else table
    before = table.copy()
    frames, expected = checked_measurements(table), read_measurements(path)
    columns = feature_columns(expected)
    assert feature_columns(frames) == columns and frames.index.equals(table.index)
    assert frames[KEY].to_numpy().tolist() == expected[KEY].to_numpy().tolist()
    np.testing.assert_array_equal(frames[columns].astype(float), expected[columns])
    assert_frame_equal(table, before)


def test_whole_ids_stay_whole_beside_a_missing_one():
    sheet = pd.DataFrame({"subject": [7, None], "frame": [1, 2], "AU1": 1})
    assert checked_codes(sheet, "codes")["subject"].tolist() == ["7", ""]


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
        checked_measurements(pd.DataFrame([dict.fromkeys(["frame", *columns], 1)]))


def test_a_path_is_no_table():
    with pytest.raises(InputError, match="must be a DataFrame"):
        checked_measurements("openface.csv")
