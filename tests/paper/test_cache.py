import importlib
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from aurepro import MLML
from aurepro.evaluation import subject_folds
from aurepro.paper import cache, fingerprints
from aurepro.paper.mlml import experiments
from aurepro.paper.runner.catalog import find_notebooks
from aurepro.runtime.locations import NOTEBOOKS

X = np.random.default_rng(0).normal(size=(12, 3))
MASKS, FOLDS = (X[None, :, :2] > 0).astype(float), subject_folds(np.arange(12) % 2)
MINE = """
import numpy as np
from sklearn.base import BaseEstimator

class Mine(BaseEstimator):
    def scores_by_mask(self, X, masks):
        return np.full(masks.shape, {})
"""


def scores(model, preprocessor=None):
    return experiments.mlml_scores(model, preprocessor or StandardScaler(), X, MASKS, FOLDS)


@pytest.fixture
def counted():
    """One of a paper's experiments, which returns how many times it has been computed."""
    calls = []

    def experiment(values, scale=1):
        calls.append(scale)
        return len(calls)

    experiment.__module__ = experiments.__name__
    return cache.shared(experiment)


def test_equal_arguments_are_computed_once_and_different_ones_again(counted):
    matrix = np.arange(6.0).reshape(2, 3)
    assert counted(matrix) == counted(np.asfortranarray(matrix), scale=1) == 1
    assert counted(matrix, 2) == 2
    assert [counted(pd.DataFrame({"a": ["x", last]})) for last in "yzy"] == [3, 4, 3]
    assert [counted([MLML(beta), make_pipeline(StandardScaler())]) for beta in (1, 2, 1)] == [
        5,
        6,
        5,
    ]
    assert counted([matrix, matrix]) == counted([matrix, matrix.copy()]) == 7


def test_nothing_is_kept_or_served_once_the_package_is_edited_under_a_kernel(counted, monkeypatch):
    assert [counted(0), counted(0)] == [1, 1]
    monkeypatch.setattr(cache, "code_digest", lambda paper: "edited")
    assert [counted(0), counted(0)] == [2, 3]


def test_a_cache_that_cannot_be_written_is_done_without(counted, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("AUREPRO_CACHE", str(tmp_path / "file" / "cache"))
    assert [counted(0), counted(0)] == [1, 2]


def test_editing_ones_own_estimator_or_its_helper_changes_the_result(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for level, factor in [(1, 1), (2, 1), (2, 3)]:
        (tmp_path / "my_helper.py").write_text(f"LEVEL = {level}")
        source = "import my_helper" + MINE.format(f"{factor} * my_helper.LEVEL")
        (tmp_path / "my_method.py").write_text(source)
        importlib.invalidate_caches()
        for name in ("my_helper", "my_method"):
            module = importlib.reload(importlib.import_module(name))
        assert (scores(module.Mine()) == level * factor).all()


def test_code_defined_in_a_notebook_is_never_cached_however_deep_it_lies(counted):
    notebook = vars(sys.modules["__main__"])
    for level in (1, 2):
        exec(MINE.format(level) + "def my_step(X): return X", notebook)
        assert (scores(notebook["Mine"]()) == level).all()
    nested = make_pipeline(FunctionTransformer(notebook["my_step"]))
    assert [counted(each) for each in (nested, nested, [lambda: 0], [lambda: 0])] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("edited", "outdated"),
    [
        ("data/files/text.py", ["lrbn", "mlml"]),
        ("paper/item.py", ["lrbn", "mlml"]),
        ("lrbn/model.py", ["lrbn"]),
        ("paper/mlml/tuning.py", ["mlml"]),
        ("coder/estimator.py", []),
        ("study/verdict/trust.py", []),
    ],
)
def test_an_edit_outdates_only_the_papers_that_reach_it(edited, outdated, tmp_path, monkeypatch):
    def digests(source):
        (tmp_path / edited).write_bytes(source)
        return {paper: fingerprints.code_digest(paper) for paper in fingerprints.PAPERS}

    monkeypatch.setattr(fingerprints, "PACKAGE", tmp_path)
    (tmp_path / edited).parent.mkdir(parents=True)
    before, after = digests(b"RATE = 1\n"), digests(b"RATE = 2\n")
    assert [paper for paper in before if before[paper] != after[paper]] == outdated
    assert digests(b"RATE = 1\r\n") == before


@pytest.mark.slow
@pytest.mark.parametrize("paper", fingerprints.PAPERS)
def test_a_papers_digest_covers_every_module_that_its_notebooks_import(paper):
    notebooks = [each for each in find_notebooks(NOTEBOOKS) if each.paper == paper]
    text = "".join(each.path.read_text(encoding="utf-8") for each in notebooks)
    names = ", ".join(set(re.findall(r"from (aurepro[\w.]*) import", text)))
    script = f"import sys, {names}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    ours = [module for module in loaded if module.startswith("aurepro.")]
    assert f"aurepro.{paper}" in ours
    assert [module for module in ours if not fingerprints.can_reach(paper, module)] == []
