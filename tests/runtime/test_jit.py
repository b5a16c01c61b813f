import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from aurepro.runtime.jit import kernel


def test_a_kernel_compiles_where_nothing_can_be_cached():
    names = {}
    exec("def double(x):\n    return 2 * x", names)  # no file, and so no folder to cache in
    assert kernel()(names["double"])(21) == 42


@pytest.mark.slow
def test_kernels_give_the_same_bits_when_compiled_and_when_loaded_from_the_cache(tmp_path):
    code = (
        "import numpy as np; from aurepro import LRBN;"
        "Y = np.random.default_rng(0).random((300, 13)) < 0.4;"
        "print(LRBN(6, 'gibbs', 0).fit(Y).weights_.tolist())"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DISABLE_JIT": "0"}
    compiled, loaded = (
        subprocess.check_output([sys.executable, "-c", code], env=env) for _ in "12"
    )
    assert compiled == loaded


@pytest.mark.slow
@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="this run has the JIT off already")
def test_the_kernels_tests_pass_as_plain_python():
    """Where Numba would read past an array's end, Python raises."""
    # Those that hold each kernel to its oracle. The estimators' take minutes this way.
    names = ["lrbn/test_inference", "lrbn/test_posterior", "lrbn/test_learners"]
    names += ["mlml/test_graphs", "mlml/test_solvers"]
    files = [Path(__file__).parents[1] / f"{name}.py" for name in names]
    command = [sys.executable, "-m", "pytest", "-q", "-x", *files]
    assert subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}).returncode == 0
