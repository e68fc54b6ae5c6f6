"""Lost workers, errors and Ctrl-C, and what each leaves on the caller's cluster."""

import asyncio
import os
import subprocess
import sys
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, Worker
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from zict import Buffer

from gpukselect import select_k
from gpukselect.backends.cards import gpu_present
from gpukselect.data.block import on_device
from gpukselect.partitions.dask import health
from gpukselect.partitions.dask.clients import LOOPBACK, local_workers
from gpukselect.partitions.dask.dask_partitions import DaskPartitions
from gpukselect.partitions.dask.engine import ClusterEngine
from gpukselect.partitions.opening import open_rows

from ..examples import TRI, groups

KS = range(2, 6)


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("The cluster never reached the state expected.")


def tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.tasks))


def statuses(client):
    return [worker["status"] for worker in health.worker_states(client).values()]


@pytest.fixture
def victim(client):
    """A third worker process, which nothing restarts."""
    flags = "--no-nanny --no-dashboard --nthreads 1 --host 127.0.0.1"
    flags += " --dashboard-address 127.0.0.1:0"
    line = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address]
    with subprocess.Popen([*line, *flags.split()], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: statuses(client) == ["running"] * 3)
            yield process
        finally:
            process.kill()
    wait_for(lambda: len(client.nthreads()) == 2)


@pytest.mark.parametrize(
    ("kind", "moment"), [("memory", "during"), ("memory", "between"), ("lazy", "during")]
)
def test_a_killed_worker_changes_nothing(client, victim, monkeypatch, kind, moment):
    rows = groups([15_000] * 3, [[0, 0], [10, 0], [5, 9]])
    X = rows if kind == "memory" else da.from_array(rows, (2500, -1))
    options = {"client": client, "sample_weight": None if kind == "lazy" else 1 + rows[:, 0] ** 2}
    expected = select_k(X, KS, **options)
    reduce, pid = DaskPartitions.reduce, victim.pid

    def fatal(self, task, *merge):
        def dying(backend, block):
            if os.getpid() == pid:
                psutil.Process().kill()
            return task(backend, block)

        if task.func.__name__ != "_block_sums":
            return reduce(self, task, *merge)
        if moment == "between":
            victim.kill()
            wait_for(lambda: len(client.nthreads()) == 2)
        return reduce(self, dying, *merge)

    monkeypatch.setattr(DaskPartitions, "reduce", fatal)
    result = select_k(X, KS, **options)
    assert victim.wait(10) != 0
    assert_frame_equal(result.table, expected.table, check_exact=True)
    assert_array_equal(result.centers, expected.centers)


def test_a_worker_that_has_only_just_joined_gets_its_share(monkeypatch):
    send = Worker._send_worker_status_change
    monkeypatch.setattr(Worker, "_send_worker_status_change", lambda *_: None)
    with local_workers(2, 1, processes=False) as client:
        first, second = client.cluster.workers.values()
        client.loop.add_callback(send, first, "joined")
        wait_for(lambda: sorted(statuses(client)) == ["init", "running"])
        client.loop.add_callback(client.loop.call_later, 0.3, send, second, "joined")
        with open_rows(TRI, centers=3, client=client) as opened:
            assert opened.parts.reduce(lambda _, block: [len(block)]) == [150, 150]


@pytest.mark.parametrize("ending", ["result", "bad row", "interrupt"])
@pytest.mark.parametrize("kind", ["memory", "array", "frame"])
def test_the_client_is_left_as_it_was(in_process, monkeypatch, ending, kind):
    rows = np.where(np.arange(300)[:, None] == 7, np.inf, TRI) if ending == "bad row" else TRI
    lazy = dd.from_pandas(pd.DataFrame(rows), 3) if kind == "frame" else da.from_array(rows, 100)
    wait_for(lambda: not tasks(in_process))
    own = in_process.persist(lazy)
    wait_for(lambda: sum(map(len, in_process.has_what().values())) == 3 <= len(tasks(in_process)))
    before = tasks(in_process)

    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        if ending == "interrupt":
            patch.setattr(in_process, "gather", interrupt)
        try:
            outcome = select_k(rows if kind == "memory" else own, KS, client=in_process)
        except (ValueError, KeyboardInterrupt) as error:
            outcome = error  # Its traceback holds on to every frame's futures.
    assert isinstance(outcome, BaseException) == (ending != "result")
    wait_for(lambda: tasks(in_process) == before)
    assert_array_equal(in_process.compute(own).result(), rows)
    in_process.cancel(own)


def test_the_default_client_is_used_for_dask_input_alone(in_process, monkeypatch):
    submit, used = ClusterEngine._submit, []
    monkeypatch.setattr(ClusterEngine, "_submit", lambda *a: used.append(0) or submit(*a))
    with Client(in_process.cluster) as default:
        select_k(TRI, KS)
        assert not used
        select_k(da.from_array(TRI, 100), KS)
        assert used
    with pytest.raises(ValueError, match="client must be running"):
        select_k(TRI, KS, client=default)


@pytest.mark.parametrize("X", [TRI, da.from_array(TRI, 100)], ids=["memory", "lazy"])
def test_an_adaptive_cluster_starts_from_no_workers(X):
    options = {"n_workers": 0, "processes": False, "threads_per_worker": 1, **LOOPBACK}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=0, maximum=1, interval="20ms", wait_count=2)
        assert_frame_equal(select_k(X, KS, client=client).table, select_k(TRI, KS).table)
        wait_for(lambda: not client.nthreads())  # Nothing of ours keeps a worker alive.


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(health, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(health, "PAUSED_SECONDS", 0.5)


@pytest.mark.parametrize("X", [TRI, da.from_array(TRI, 100)], ids=["memory", "lazy"])
def test_workers_that_stay_paused_are_a_clear_error(impatient, X):
    with local_workers(1, 1, processes=False, memory_limit="10MiB") as client:
        wait_for(lambda: statuses(client) == ["paused"])
        with pytest.raises(RuntimeError, match=r"paused every worker .* 10.00 MiB. Give each"):
            select_k(X, KS, client=client)
        wait_for(lambda: not tasks(client))


@pytest.mark.parametrize("busy", [True, False])
def test_workers_that_keep_dying_are_a_clear_error(impatient, busy):
    """Dask counts the deaths during a task, but not those before one can start."""

    async def lose_workers():
        while not future.done():
            async with Worker(cluster.scheduler_address, **options) as worker:
                await asyncio.sleep(0.15)
                await cluster.scheduler.remove_worker(worker.address, stimulus_id="lost")

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "nthreads": 1}
    cluster = LocalCluster(n_workers=0, processes=False, **LOOPBACK)
    with cluster, Client(cluster, set_as_default=False) as client:
        cluster.scheduler.allowed_failures = 1
        future = client.submit(time.sleep, 0.5, resources=None if busy else {"absent": 1})
        losing = asyncio.run_coroutine_threadsafe(lose_workers(), cluster.loop.asyncio_loop)
        with pytest.raises(RuntimeError, match=r"workers died \d times .* lack of memory. Give"):
            health.gather(client, [future])
        losing.result()


def test_a_worker_with_too_little_memory_to_start_is_a_clear_error(impatient):
    with local_workers(1, 1) as client:
        manager = client.cluster.workers[0].memory_manager
        limit, manager.memory_limit = manager.memory_limit, 1000  # Its nanny kills it at once.
        wait_for(lambda: not client.nthreads())
        with pytest.raises(RuntimeError, match="for lack of memory"):
            select_k(TRI, KS, client=client)
        manager.memory_limit = limit  # A worker that is restarting can be slow to close.
        wait_for(client.nthreads)


def test_a_slow_round_is_waited_for(impatient, in_process):
    assert health.gather(in_process, [in_process.submit(time.sleep, 0.8, pure=False)]) == [None]


class SpillingStore(dict):
    """As dask-cuda's DeviceHostFile: `device_buffer` is a zict.Buffer of the device's arrays."""

    def __init__(self):
        self.device_buffer = Buffer({}, {}, TRI.nbytes, weight=lambda _, held: held[0].nbytes)

    def __setitem__(self, key, value):
        super().__setitem__(key, value)
        if isinstance(value, tuple) and on_device(value[0]):
            self.device_buffer[key] = value


def test_blocks_that_dask_cuda_would_spill_stay_on_the_host(gpu, monkeypatch):
    def where(backend, block):
        return [(backend.name, on_device(block.values))]

    X, store = da.from_array(np.vstack([TRI, TRI]), (150, -1)), SpillingStore()
    monkeypatch.setattr("gpukselect.partitions.dask.chunks.JOINED_BYTES", 0)
    with (
        local_workers(1, 1, processes=False, data=lambda: store) as client,
        open_rows(X, centers=3, backend="cupy", client=client) as opened,
    ):
        assert sorted(opened.parts.reduce(where)) == [("cupy", False)] * 3 + [("cupy", True)]
    assert not store.device_buffer.slow


@pytest.mark.parametrize(("rate", "name"), [(4e5, "cupy"), (6e5, "numpy")])
def test_auto_keeps_a_long_job_s_rows_on_the_gpu(in_process, gpu, monkeypatch, rate, name):
    """Each of the two workers has 510,000 multiply-adds in float64, against a start of 2 s."""

    def where(backend, block):
        return [(backend.name, on_device(block.values), on_device(block.weights))]

    monkeypatch.setattr("gpukselect.backends.choose.CORE_RATE", rate)
    with open_rows(TRI, centers=100, sample_weight=np.ones(300), client=in_process) as opened:
        assert opened.backend == name
        assert opened.parts.reduce(where) == [(name, name == "cupy", name == "cupy")] * 2


@pytest.mark.skipif(gpu_present(), reason="the workers have a GPU")
def test_workers_with_no_gpu_refuse_cupy(client):
    with pytest.raises(RuntimeError, match="backend='cupy' cannot run"):
        select_k(TRI, KS, backend="cupy", client=client)


def test_our_clusters_listen_on_loopback_alone(client):
    processes = [psutil.Process(pid) for pid in [os.getpid(), *client.run(os.getpid).values()]]
    sockets = [s for process in processes for s in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
