"""Kernels under a cache that is out of date or out of room, and with the compiler off."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import davies_bouldin_score, silhouette_score

import gpukselect

from .examples import groups

KERNEL = """
from gpukselect.backends.compiled.jit import kernel
from gpukselect.backends.formulas import SAME_POINT

@kernel
def constant():
    return SAME_POINT

print(constant())
"""


@pytest.fixture
def python(tmp_path):
    """Runs a test's one script beside a copy of the package, with a cache of its own."""
    source = Path(gpukselect.__file__).parent
    shutil.copytree(source, tmp_path / "gpukselect", ignore=shutil.ignore_patterns("__pycache__"))

    def run(script, **variables):
        if not (path := tmp_path / "script.py").exists():  # Older Numba goes by a file's time.
            path.write_text(script)
        env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        command = [sys.executable, "-B", "-W", "error", "script.py"]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_an_upgrade_of_shared_code_reaches_cached_kernels(python, tmp_path):
    python(KERNEL)
    assert "data loaded" in python(KERNEL, NUMBA_DEBUG_CACHE="1")
    with (tmp_path / "gpukselect/backends/formulas.py").open("a") as file:
        file.write("SAME_POINT = 0.5\n")
    assert python(KERNEL) == "0.5\n"


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_does_not_stop_a_run(python, tmp_path):
    full = "import numba, resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert python(full + KERNEL) == "1e-24\n"
    assert not list((tmp_path / "cache").rglob("*.nbc"))


def test_kernels_run_as_python_with_the_compiler_off(python, tmp_path):
    X = groups(8, np.eye(2, 9) * 12, dtype=np.float32)
    np.save(tmp_path / "X.npy", X)
    script = """
import numpy as np, gpukselect
found = gpukselect.select_k(np.load("X.npy"), k=2, criteria=["silhouette", "davies_bouldin"])
print(*found.table.loc[2, ["silhouette", "davies_bouldin"]], *found.labels)
"""
    found = np.array(python(script, NUMBA_DISABLE_JIT="1").split(), float)
    truth = X[:, 0] > 6
    assert len(set(zip(found[2:], truth, strict=True))) == 2
    expected = silhouette_score(X, truth), davies_bouldin_score(X, truth)
    assert found[:2] == pytest.approx(expected, rel=1e-5)
