"""A good guest in the caller's process: threads, forks, interrupts, memory and imports."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import gpukselect
from gpukselect import select_k
from gpukselect.backends.numpy import cpu_sums as sums

from .examples import TRI, groups

X = groups(15_000, np.eye(4, 8) * 9, dtype=np.float32)


def inertia(_=None):
    return select_k(X, k=range(2, 7), backend="numpy").table.inertia.tolist()


def state():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return pools, set(threading.enumerate()), np.geterr()


def test_threads_may_call_at_once():
    expected, before = inertia(), state()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(inertia, range(6))) == [expected] * 6
    assert state() == before


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_works():
    expected = inertia()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(inertia).get(timeout=60) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="signals itself")
def test_ctrl_c_stops_a_pass_and_leaves_nothing_behind(monkeypatch):
    inertia()
    before, cluster_sums, calls = state(), sums.cluster_sums, iter(range(10**6))

    def interrupted(*arguments):
        if next(calls) == 4:
            os.kill(os.getpid(), signal.SIGINT)
        cluster_sums(*arguments)

    monkeypatch.setattr(sums, "cluster_sums", interrupted)
    with pytest.raises(KeyboardInterrupt):
        inertia()
    assert state() == before


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.int8])
def test_no_full_copy_is_made(layout):
    wide = layout(np.random.default_rng(0).random((400_000, 128), np.float32) * 9)
    select_k(wide[:3000], k=3, criteria=["elbow"])  # Compiling takes memory of its own.
    tracemalloc.start()
    select_k(wide, k=3, criteria=["elbow"], backend="numpy", n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < wide.size * 4 / 3


def test_more_than_two_billion_elements():
    values = np.zeros((2**22 + 64, 512), np.uint8)  # Untouched pages take no memory.
    values[-5:] = 1
    result = select_k(values, k=2, criteria=["elbow"], backend="numpy")
    assert np.flatnonzero(result.labels).tolist() == list(range(len(values) - 5, len(values)))


def test_progress_goes_to_standard_error_only(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    select_k(TRI, k=3, progress=False)
    assert capsys.readouterr() == ("", "")
    select_k(TRI, k=3, progress=True)
    out, err = capsys.readouterr()
    assert (out, "Reading" in err) == ("", True)


def python(script, **options):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, **options
    )


def test_importing_loads_nothing_heavy():
    loaded = python("import gpukselect, sys; print(*sys.modules)").stdout.split()
    assert not {"numpy", "numba", "cupy", "dask", "sklearn", "matplotlib"} & set(loaded)


def test_no_folder_needs_to_be_writable(tmp_path):
    """Files stand where the cache folders would go, which stops root too."""
    package = tmp_path / "gpukselect"
    source = Path(gpukselect.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for init in package.rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    script = (
        "import numpy as np; from gpukselect.messages.progress import reporting;"
        "from gpukselect.kmeans import seeding; rng = np.random.default_rng(0)\n"
        "with reporting('auto'): print(seeding.seed_rows(np.eye(3), np.ones(3), 3, rng)[1])"
    )
    done = python(script, cwd=tmp_path, env={"HOME": str(tmp_path / "home")})
    assert (done.stdout, "Compiling" in done.stderr) == ("0.0\n", True)


def test_threads_keep_to_the_cores_that_joblib_allows():
    """joblib reads a container's quota, and this variable."""
    script = "from gpukselect.backends.threads import thread_count; print(thread_count(None))"
    assert python(script, env={**os.environ, "LOKY_MAX_CPU_COUNT": "1"}).stdout == "1\n"
