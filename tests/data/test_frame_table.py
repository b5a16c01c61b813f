import numpy as np
import pandas as pd
import pytest

from aurepro.data.files import read_frame_table
from aurepro.data.frames import landmark_names
from aurepro.runtime.errors import InputError


@pytest.fixture
def table():
    points = np.random.default_rng(0).uniform(0, 500, (3, 98)).round(2)
    points[1] = np.nan
    columns = {
        "subject": ["007", "NA", "1e3"],
        "sequence": "a",
        "frame": [1, 2, 3],
        "time": [0, np.nan, 0.08],
        "expression": ["happiness", None, "pain"],
        "neutral": [1, 0, 0],
        "AU1": [0, 1, np.nan],
        "AU12_intensity": [5, np.nan, 0],
        "PSPI": [0, 15, 3],
    }
    return pd.DataFrame(columns).join(pd.DataFrame(points, columns=landmark_names(49)))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("t.csv", {}),
        ("t.csv.gz", {}),
        ("t.tsv", {"sep": "\t"}),
        ("t.csv", {"sep": ";", "decimal": ","}),
    ],
)
def test_a_table_reads_back(tmp_path, table, name, options):
    table.rename(columns={"AU1": "au01", "x_0": "X_0"}).to_csv(tmp_path / name, **options)
    pd.testing.assert_frame_equal(read_frame_table(tmp_path / name), table, check_dtype=False)


def test_pictures_lie_beside_the_table(tmp_path, table):
    table.assign(image=["faces/a.png", None, tmp_path / "b.png"]).to_csv(tmp_path / "t.csv")
    images = read_frame_table(tmp_path / "t.csv")["image"]
    assert list(images.fillna("")) == [
        str(tmp_path / "faces" / "a.png"),
        "",
        str(tmp_path / "b.png"),
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="subject"), "no subject column"),
        (lambda t: t.drop(columns="y_7"), "97 landmark columns, and no y_7"),
        (lambda t: t.assign(AU1=[0, -1, 1]), "row 3, column AU1: found -1"),
        (lambda t: t.assign(AU12_intensity=7), "row 2, column AU12_intensity: found 7"),
        (lambda t: t.assign(x_3=[1, 2, "far"]), "row 4, column x_3: found far"),
        (lambda t: t.assign(neutral=2), "column neutral: found 2"),
        (lambda t: t.iloc[[0, 1, 0]], "row 4, column frame: .*An earlier row"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, table, spoil, message):
    spoil(table).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read_frame_table(tmp_path / "t.csv")


def test_real_pain_equals_what_pandas_reads(real_data):
    path = real_data / "pain.csv.gz"
    pd.testing.assert_frame_equal(read_frame_table(path), pd.read_csv(path), check_dtype=False)
