import numpy as np
import pandas as pd

from aurepro.data.simulator.face import AUS
from aurepro.facs import AU_NAMES, MUSCLES, PROTOTYPES, au_label, pspi, pspi_level


def test_labels():
    labels = [au_label(au) for au in ("AU12", "AU12_intensity", "AU99", "mean")]
    assert labels == ["AU12 lip corner puller", "AU12 lip corner puller", "AU99", "mean"]


def test_every_au_of_the_model_face_is_described():
    assert set(AUS) == set(MUSCLES) <= set(AU_NAMES)
    assert {au for aus in PROTOTYPES.values() for au in aus} <= set(AUS)


def test_pspi_and_its_levels():
    columns = [f"AU{number}_intensity" for number in (4, 6, 7, 9, 10, 43)]
    rows = [[4, 3, 5, 4, 2, 1], [0, 2, 0, 0, 0, 0], [1, np.nan, 1, 1, 1, 0]]
    np.testing.assert_array_equal(pspi(pd.DataFrame(rows, columns=columns)), [14, 2, np.nan])
    levels = pspi_level([0, 1, 2, 3, 4, 5, 6, 16, np.nan])
    np.testing.assert_array_equal(levels, [0, 1, 2, 3, 4, 4, 5, 5, np.nan])
