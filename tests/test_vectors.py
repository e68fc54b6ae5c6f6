"""The CPU kernels check no bounds, and their vectors' length depends on the processor."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

AT_THE_EDGE = """
import ctypes, mmap
import numpy as np
from gpukselect import KSelect
from gpukselect import silhouette_score

pages = mmap.mmap(-1, 66 * mmap.PAGESIZE)
memory = np.frombuffer(pages, np.uint8)
for page in 0, 65:
    address = ctypes.c_void_p(memory.ctypes.data + page * mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(address, mmap.PAGESIZE, 0) == 0
open_ = memory[mmap.PAGESIZE : -mmap.PAGESIZE]
for dtype in np.float32, np.float64:
    values = open_.view(dtype)
    values[:] = np.random.default_rng(0).random(len(values))
    for rows, columns in (5, 1), (64, 3), (65, 8), (131, 9), (67, 101):
        for X in values[: rows * columns], values[-rows * columns :]:
            X, weights = X.reshape(rows, columns), open_.view(float)[-rows:]
            model = KSelect(3, backend="numpy", progress=False).fit(X, sample_weight=weights)
            assert (model.transform(X).argmin(axis=1) == model.predict(X)).all()
            assert -1 <= silhouette_score(X, model.labels_, metric="l1", backend="numpy") <= 1
"""


@pytest.mark.skipif(sys.platform != "linux", reason="protects pages")
def test_nothing_is_read_beyond_the_caller_s_arrays():
    done = subprocess.run([sys.executable, "-c", AT_THE_EDGE], cwd=ROOT, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_contract_holds_on_the_plainest_processor(tmp_path):
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "tests/test_backends.py", "-k", "numpy"]
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
