import numpy as np
import pytest

from aurepro import InputError
from aurepro.runtime.arrays import check_labels, check_number


def test_a_masked_label_is_not_coded():
    labels = check_labels(np.ma.array([[1, 0]], mask=[[True, False]]))
    np.testing.assert_array_equal(labels, [[np.nan, 0]])


@pytest.mark.parametrize("value", [True, "3", 2.5, np.nan, 0])
def test_a_bad_setting_is_named(value):
    with pytest.raises(InputError, match="n_hidden is"):
        check_number("n_hidden", value, 1, whole=True)
