"""What a student may type into a `parameters` cell, or pass to `--set`."""

import pytest

from aurepro.paper.parameters import data_folder
from aurepro.paper.runner.catalog import find_notebooks
from aurepro.runtime.errors import InputError
from aurepro.runtime.locations import NOTEBOOKS
from tests.paper.cells import run_cells


def test_a_parameter_takes_one_kind_of_value_in_every_notebook():
    kinds = {}
    for notebook in find_notebooks(NOTEBOOKS):
        for name, default in notebook.defaults.items():
            assert kinds.setdefault(name, type(default)) is type(default), (notebook.name, name)


@pytest.mark.parametrize("notebook", find_notebooks(NOTEBOOKS), ids=lambda each: each.name)
def test_every_parameter_is_checked_by_its_name_in_the_first_cell(notebook):
    for name in ["data", "out", *notebook.defaults]:
        for value in (-1, {"a": 1}):
            with pytest.raises(InputError, match=f"^{name} is "):
                run_cells(notebook.name, n_cells=2, **{name: value})


@pytest.mark.parametrize(
    ("notebook", "name", "value"),
    [
        *((f"lrbn/figure_{number}", "database", "pain") for number in (2, 3, 4)),
        ("lrbn/figure_5", "database", "ckplus"),
        ("lrbn/figure_8", "n_refits", 0),
        *(("lrbn/table_2", "data", value) for value in (None, "", "Simulated")),
        *(("lrbn/table_2", "n_hidden", value) for value in (15, 2.5, "4")),
        ("lrbn/table_2", "out", __file__),
        ("mlml/figure_1", "pair", ["AU1"]),
        ("mlml/figure_1", "pair", ["AU1", "AU10"]),
        *(("mlml/table_2", "shares", each) for each in (0.2, [], [20], [0], [0.2, 0.2], "0.2")),
        ("mlml/table_4", "n_blocks", 1),
        ("mlml/table_6", "most_frames", 3),
        ("mlml/figure_4", "n_shown", 0),
        ("studies/early_stop", "early", 0),
    ],
)
def test_a_value_that_cannot_work_is_refused_by_name(notebook, name, value):
    with pytest.raises(InputError, match=rf"^{name}(\[0\])? is "):
        run_cells(notebook, n_cells=2, **{name: value})


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project with a data folder, seen from the folder of its notebooks."""
    for name in ("notebooks/lrbn", "store/faces/CK+/FACS"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "store/faces/bp4d.csv.gz").touch()
    monkeypatch.chdir(tmp_path / "notebooks/lrbn")
    return tmp_path


@pytest.mark.parametrize("data", ["store/faces", "../../store/faces", "~/store/faces"])
def test_data_may_start_from_the_project_the_notebook_or_home(project, data, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project))
    assert data_folder(data) == project / "store/faces"


@pytest.mark.parametrize(
    "data", [".", "store", "store/faces/CK+", "store/faces/CK+/FACS", "store/faces/bp4d.csv.gz"]
)
def test_a_folder_too_high_or_too_low_is_refused_with_the_right_one(project, data):
    with pytest.raises(InputError) as error:
        data_folder(project / data)
    assert str(error.value).endswith(f"Did you mean {project / 'store/faces'}?")
