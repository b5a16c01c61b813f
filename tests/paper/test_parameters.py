"""What a student may pass to `--set`."""

import pytest

from aurepro.paper.runner.catalog import find_notebooks
from aurepro.runtime.errors import InputError
from aurepro.runtime.locations import NOTEBOOKS
from tests.paper.cells import run_cells


def test_a_parameter_takes_one_kind_of_value_in_every_notebook():
    kinds = {}
    for notebook in find_notebooks(NOTEBOOKS):
        for name, default in notebook.defaults.items():
            assert kinds.setdefault(name, type(default)) is type(default), (notebook.name, name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("notebook", "name", "value"),
    [
        *((f"lrbn/figure_{number}", "database", "pain") for number in (2, 3, 4)),
        ("lrbn/figure_5", "database", "ckplus"),
        ("lrbn/figure_8", "n_refits", 0),
        ("mlml/figure_1", "pair", ["AU1"]),
        ("mlml/figure_1", "pair", ["AU1", "AU10"]),
        ("mlml/table_6", "most_frames", 3),
        ("mlml/figure_4", "n_shown", 0),
    ],
)
def test_a_value_that_cannot_work_is_refused_by_name(notebook, name, value):
    with pytest.raises(InputError, match=f"^{name} is "):
        run_cells(notebook, **{name: value})
