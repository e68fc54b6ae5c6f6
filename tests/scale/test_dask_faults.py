"""Lost workers, errors and Ctrl-C, and what each leaves on the caller's cluster."""

import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from gpukselect import select_k
from gpukselect.backends.gpu import gpu_present
from gpukselect.partitions.dask.engine import ClusterEngine
from gpukselect.partitions.dask.spread import Spread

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


def pids(client):
    return {worker.pid for worker in client.cluster.workers.values()}


def kill_a_holder(client):
    """Kill a worker process that holds blocks. Its nanny starts another."""
    holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
    (nanny,) = (n for n in client.cluster.workers.values() if n.worker_address == holder)
    psutil.Process(nanny.pid).kill()
    return holder


@pytest.mark.parametrize(
    ("kind", "moment"), [("memory", "during"), ("memory", "between"), ("lazy", "during")]
)
def test_a_killed_worker_changes_nothing(client, monkeypatch, kind, moment):
    rows = groups([15_000] * 3, [[0, 0], [10, 0], [5, 9]])
    X = rows if kind == "memory" else da.from_array(rows, (5000, -1))
    options = {"client": client, "sample_weight": None if kind == "lazy" else 1 + rows[:, 0] ** 2}
    wait_for(lambda: len(client.nthreads()) == 2)
    expected = select_k(X, KS, **options)

    reduce, submit, killed, passes = Spread.reduce, ClusterEngine._submit, [], []

    def counted(self, task, *merge):
        passes.append(task.func.__name__)
        if moment == "between" and "_tally" in passes and not killed:
            killed.append(kill_a_holder(client))
            wait_for(lambda: killed[0] not in client.nthreads())
        return reduce(self, task, *merge)

    def submitted(self, graph, keys):
        if "_tally" not in passes or killed:
            return submit(self, graph, keys)
        killed.append(kill_a_holder(client))  # The scheduler learns of it as the round starts.
        return submit(self, graph, keys)

    monkeypatch.setattr(Spread, "reduce", counted)
    monkeypatch.setattr(ClusterEngine, "_submit", submitted)
    result = select_k(X, KS, **options)
    assert killed
    assert_frame_equal(result.table, expected.table, check_exact=True)
    assert_array_equal(result.centers, expected.centers)
    wait_for(lambda: len(client.nthreads()) == 2 and killed[0] not in client.nthreads())


@pytest.mark.parametrize("ending", ["result", "bad row", "interrupt"])
@pytest.mark.parametrize("kind", ["memory", "array", "frame"])
def test_the_client_is_left_as_it_was(in_process, monkeypatch, ending, kind):
    rows = np.where(np.arange(300)[:, None] == 7, np.nan, TRI) if ending == "bad row" else TRI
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


@pytest.mark.skipif(gpu_present(), reason="the workers have a GPU")
def test_workers_with_no_gpu_refuse_cupy(client):
    with pytest.raises(RuntimeError, match="backend='cupy' cannot run"):
        select_k(TRI, KS, backend="cupy", client=client)


def test_our_clusters_listen_on_loopback_alone(client):
    processes = [psutil.Process(pid) for pid in pids(client)] + [psutil.Process()]
    sockets = [s for process in processes for s in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
