import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aurepro.cli import main
from aurepro.runtime.errors import InputError
from aurepro.study.demo import demo_study, write_demo
from aurepro.study.inputs import read_study
from aurepro.study.report.findings import STAMP
from tests.examples import examples
from tests.studies import contents, read_output


def test_the_demo_prints_a_command_that_gives_its_stamped_results(tmp_path, capsys):
    folder = tmp_path / "ma démo"
    assert main(["demo", str(folder)]) == 0
    said, written = capsys.readouterr().out, contents(folder)
    assert STAMP in said
    assert STAMP.encode() in written["results/report.html"]
    assert main(shlex.split(re.search("aurepro (complete .*)", said)[1])) == 0
    write_demo(folder)
    assert contents(folder) == written


@pytest.mark.parametrize("name", ["codes.csv", "results/labels.csv", "results/model.npz"])
def test_the_demo_replaces_no_file_of_the_user(tmp_path, capsys, name):
    path = Path(tmp_path, name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"mine")
    assert main(["demo", str(tmp_path)]) == 2
    assert "is not the demo's" in capsys.readouterr().err
    assert contents(tmp_path) == {name: b"mine"}


def test_the_demos_events_are_the_truth_and_only_its_names_count_as_simulated(tmp_path):
    write_demo(tmp_path)
    joined, reading = read_study(tmp_path / "openface", tmp_path / "onsets.csv", None)
    first, second = joined.coders
    assert (first["AU12"].count(), second["AU12"].count()) == (2000, 1000)
    assert not (first - demo_study().frames[first.columns]).abs().gt(0).any(axis=None)
    assert reading.simulated
    real = pd.DataFrame({"sequence": "simulated_S01_01", "frame": [1, 2], "e1": 0.5, "AU1": 1})
    assert not read_study(real, real, None)[1].simulated


def test_an_edited_sheet_is_kept(tmp_path):
    write_demo(tmp_path)
    with (tmp_path / "codes.csv").open("ab") as file:
        file.write(b"simulated_by_aurepro_S01_02,1\n")
    with pytest.raises(InputError, match=r"codes\.csv is not the demo's"):
        write_demo(tmp_path)


def test_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(Path(__file__).parents[2] / "docs" / "your-data.md"):
        if isinstance(example, str):
            exec(example, names)
        else:
            assert main(example[1:]) == 0
    assert len(names["smiles"]) > 0
    applied = read_output("aurepro-demo/applied/labels.csv")
    np.testing.assert_allclose(names["probabilities"]["AU12"], applied["AU12_p"], atol=1e-3)
