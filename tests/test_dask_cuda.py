"""A `LocalCUDACluster` on every visible GPU. Skipped where there is none."""

import json
import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn import metrics

from benchmarks.datasets import groups
from gpukselect import select_k, silhouette_samples
from gpukselect.backends.cards import gpu_present
from gpukselect.data.block import on_device, to_host
from gpukselect.partitions.dask.clients import gpu_workers
from gpukselect.partitions.opening import open_rows

from .examples import TRI

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not gpu_present(), reason="needs a GPU"),
    pytest.mark.filterwarnings("default:::(dask_cuda|rapids_dask_dependency|pynvml|cuda|numba)"),
]
KS = range(1, 6)


@pytest.fixture(scope="module")
def client():
    pytest.importorskip("dask_cuda")
    with gpu_workers(None) as client:
        yield client


@pytest.mark.parametrize("X", [TRI, da.from_array(TRI, ((10, 0, 190, 100), 1))])
def test_small_data_gives_the_table_of_the_cpu(client, X):
    result, expected = select_k(X, KS, backend="cupy", client=client), select_k(TRI, KS)
    assert result.backend == "cupy"
    assert_frame_equal(result.table.loc[:3], expected.table.loc[:3], rtol=1e-6)
    assert_array_equal(np.asarray(result.labels), expected.labels)


def test_auto_keeps_a_large_job_on_the_gpus(client):
    with open_rows(TRI, centers=10**9, client=client) as opened:
        assert opened.backend == "cupy"
        assert all(opened.parts.reduce(lambda _, block: [on_device(block.values)]))


def test_large_data_in_device_chunks(client):
    import cupy

    rows = groups(250_000, 8, neat=True)
    X = da.from_array(rows, (20_000, -1), name=False).map_blocks(cupy.asarray)
    result, expected = select_k(X, range(2, 16), client=client), select_k(rows, range(2, 16))
    assert (result.backend, result.best_k) == ("cupy", expected.best_k)
    assert_allclose(result.table.inertia, expected.table.inertia, 0.005)
    labels = client.compute(result.labels).result()
    assert on_device(labels)
    assert_array_equal(to_host(labels), result.predict(rows))


def test_the_exact_silhouette(client):
    labels = np.arange(300) // 70
    X, lazy = da.from_array(TRI, (100, -1)), da.from_array(labels, 130)
    found = silhouette_samples(X, lazy, backend="cupy", client=client)
    assert_allclose(found, metrics.silhouette_samples(TRI, labels), 1e-6, 1e-7)


def test_a_restarted_worker_changes_nothing(client):
    with open_rows(TRI, centers=3, backend="cupy", client=client) as opened:
        client.restart_workers(list(client.nthreads())[:1])
        assert_array_equal(np.vstack(opened.parts.reduce(lambda _, b: [to_host(b.values)])), TRI)


def test_the_command_line(tmp_path):
    pytest.importorskip("dask_cuda")
    np.save(tmp_path / "rows.npy", TRI)
    line = [sys.executable, "-m", "gpukselect", "select", "rows.npy", "--gpus", "all", "--json"]
    found = json.loads(subprocess.check_output(line, cwd=tmp_path))
    assert (found["best_k"], found["backend"]) == (3, "cupy")
