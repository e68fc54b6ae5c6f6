"""Past a limit a call is refused at once, and a full disk loses nothing. The caps are real."""

import os
import pickle
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from gpukselect import select_k
from gpukselect.cli import main

from .examples import TRI
from .io.samples import wine

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets resource limits")

REFUSALS = """
import resource, zipfile
import numpy as np, psutil, pytest
from gpukselect import load
from gpukselect import select_k
from gpukselect import silhouette_samples
from gpukselect import silhouette_score

with zipfile.ZipFile("large.model", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
    with archive.open("result.json", "w") as member:
        for _ in range(1025):
            member.write(bytes(2**20))

used = psutil.Process().memory_info().vms
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(psutil.Process().cpu_times()[:2])) + 10,) * 2)
# Reading these rows would take hours.
tall, wide = (np.broadcast_to(np.uint8(1), shape) for shape in [(10**13, 4), (10**9, 100_001)])
for limit, call in [
    ("4,096", lambda: select_k(tall, k=range(1, 10**12))),
    ("200,000", lambda: select_k(tall, k=range(1, 1000))),
    ("10,000", lambda: select_k(tall, n_init=10**9)),
    ("100,000", lambda: select_k(wide)),
    ("20,000,000", lambda: select_k(tall, silhouette_sample=None)),
    ("20,000,000", lambda: select_k(tall, silhouette_sample=10**8)),
    ("20,000,000", lambda: silhouette_score(tall, tall[:, 0])),
    ("20,000,000", lambda: silhouette_samples(tall, tall[:, 0])),
    ("1,073,741,824", lambda: load("large.model")),
]:
    with pytest.raises(ValueError, match=f"limit.* is {limit}"):
        call()
"""


def python(script, folder, **env):
    command, env = [sys.executable, "-c", script], os.environ | env
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_limits_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    done = python(REFUSALS, tmp_path, CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wine().to_csv("wine.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    "output",
    [
        *("--save out", "--report out.html", "--plot out.png", "--plot out.pdf"),
        *("--labels out.csv", "--labels out.csv.gz", "--labels out.parquet"),
    ],
)
def test_a_full_disk_keeps_the_old_file(folder, capsys, output):
    import resource

    command, target = ["select", "wine.csv", *output.split()], folder / output.split()[1]
    assert main(command) == 0
    before, limits = target.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    capsys.readouterr()
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) - 20, limits[1]))
    try:
        status = main(command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    out, err = capsys.readouterr()
    assert (status, "Best k: 3" in out, f"Cannot write to {target.name}" in err) == (1, True, True)
    assert (target.read_bytes(), set(folder.iterdir())) == (before, {folder / "wine.csv", target})


def test_a_full_disk_does_not_stop_the_first_run_and_a_second_does_not_compile(tmp_path):
    script = (
        "import resource, numpy as np; from gpukselect.messages.progress import reporting;"
        "from gpukselect.kmeans.seeding import seed_rows;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))\n"
        "with reporting('auto'): print(seed_rows(np.eye(3), np.ones(3), 3, np.random)[1])"
    )
    runs = [
        python(script.format(room), tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
        for room in (5000, 2**30, 2**30)
    ]
    assert [done.stdout for done in runs] == ["0.0\n"] * 3
    assert ["Compiling" in done.stderr for done in runs] == [True, True, False]


def test_a_terminated_command_leaves_no_file(folder):
    script = (
        "import os, signal, sys; from gpukselect.__main__ import run;"
        "from gpukselect.io import writing;"
        "writing._fields = lambda *_: os.kill(os.getpid(), signal.SIGTERM);"
        "sys.argv[1:] = 'select wine.csv --k 3 --labels out.csv'.split(); run()"
    )
    assert python(script, folder).returncode == 128 + signal.SIGTERM
    assert [path.name for path in folder.iterdir()] == ["wine.csv"]


def test_a_pickle_of_a_mapped_array_s_result_holds_labels_and_not_rows(tmp_path):
    np.save(tmp_path / "rows.npy", np.tile(TRI, (400, 8)))
    X = np.load(tmp_path / "rows.npy", mmap_mode="r")
    result = select_k(X, k=[2, 3])
    saved = pickle.dumps(result)
    assert len(saved) < X.nbytes / 8
    for k in 2, 3:
        np.testing.assert_array_equal(pickle.loads(saved).labels_for(k), result.labels_for(k))


def test_labels_of_earlier_passes_are_freed():
    X = np.random.default_rng(0).random((30_000, 3))
    select_k(X[:2000], k=3, criteria=["elbow"])  # Compiling takes memory of its own.
    tracemalloc.start()
    result = select_k(X, k=range(2, 41), criteria=["elbow"], backend="numpy")
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 2 * len(X) * len(result.table) + 2**20
