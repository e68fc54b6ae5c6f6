"""Run task graphs on the caller's client or on Dask's local scheduler, and keep their results."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from uuid import uuid4

from dask import config, threaded
from dask.base import get_scheduler
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from ...backends.threads import thread_count
from ...messages.progress import stage
from .health import gather, worker_states

Node: TypeAlias = Any
"""What may stand as a task's argument: a reference to a key, a value, or a nested task."""

LOCAL_BYTES = 2**30  # With no client, rows beyond this are computed again for each pass.
KEPT_SHARE = 0.3  # of the workers' memory. Dask spills at 0.6, and may count the caller's copy too.
WORKING = ("init", "running")  # The scheduler lists a new worker a moment before it runs.


@dataclass
class Graph:
    """Tasks, over the graphs of some Dask collections."""

    collections: Sequence[Any] = ()
    tasks: dict[Any, Any] = field(default_factory=dict)
    token: str = field(default_factory=lambda: uuid4().hex)

    def add(self, name: str, function: Callable[..., Any], *arguments: Node) -> Node:
        key = f"gpukselect_{name}-{self.token}", len(self.tasks)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def build(self) -> HighLevelGraph:
        return HighLevelGraph.from_collections(self.token, self.tasks, self.collections)


class Engine:
    """Dask's scheduler for one machine, which is threads unless the caller chose another."""

    remote = False

    def __init__(self, get: Callable[..., Any], n_jobs: int | None) -> None:
        self.get = get
        self.workers = 1
        self.threads = thread_count(n_jobs)  # on each worker
        self.room: float = LOCAL_BYTES

    def compute(self, graph: Graph, nodes: list[Node]) -> list[Any]:
        return list(self.get(graph.build(), [node.key for node in nodes], num_workers=self.threads))

    def keep(self, graph: Graph, nodes: list[Node]) -> list[Node]:
        """Compute the nodes once, for use in later graphs."""
        return [self.send(value, 0) for value in self.compute(graph, nodes)]

    def send(self, value: Any, turn: int) -> Node:
        """Put a value of this process where tasks can use it. Workers take turns."""
        return DataNode(None, value)

    def lost(self, nodes: Sequence[Node]) -> list[int]:
        """Which of the nodes that `keep` gave are gone for good."""
        return []

    def release(self, spared: Sequence[Node] = ()) -> None:
        """Let go of all else that was kept or sent."""


class ClusterEngine(Engine):
    remote = True

    def __init__(self, client: Any, n_jobs: int | None) -> None:
        self.client = client
        self.futures: list[Any] = []
        try:
            workers = self._running().values()
        except BaseException:
            self.release()
            raise
        self.workers = len(workers)
        cores = min(worker["nthreads"] for worker in workers)
        self.threads = min(thread_count(n_jobs, cores), cores)
        limits = [worker["memory_limit"] for worker in workers]
        self.room = KEPT_SHARE * self.workers * min(filter(None, limits), default=float("inf"))

    def compute(self, graph: Graph, nodes: list[Node]) -> list[Any]:
        futures = self._submit(graph, nodes)
        try:
            return gather(self.client, futures)
        finally:
            for future in futures:
                future.release()

    def keep(self, graph: Graph, nodes: list[Node]) -> list[Node]:
        self.futures += (futures := self._submit(graph, nodes))
        return [TaskRef(future.key) for future in futures]

    def send(self, value: Any, turn: int) -> Node:
        addresses = sorted(self._running())
        workers = [addresses[turn % len(addresses)]]
        try:
            self.futures += self.client.scatter([value], workers=workers, hash=False)
        except (OSError, KeyError) as error:  # The worker went before or as it was receiving.
            raise CancelledError(str(error)) from error
        return TaskRef(self.futures[-1].key)

    def lost(self, nodes: Sequence[Node]) -> list[int]:
        holders = self.client.who_has()  # A future's own status lags behind the scheduler.
        return [at for at, node in enumerate(nodes) if not holders.get(node.key)]

    def release(self, spared: Sequence[Node] = ()) -> None:
        keys = {node.key for node in spared}
        for future in self.futures:
            if future.key not in keys:
                future.release()
        self.futures = [future for future in self.futures if future.key in keys]

    def _running(self) -> dict[str, dict[str, Any]]:
        """The workers that take tasks, once there is one."""
        while True:
            states = worker_states(self.client).items()
            if running := {at: worker for at, worker in states if worker["status"] in WORKING}:
                return running
            # An adaptive cluster starts a worker for a task, and keeps it while it holds a result.
            stage("Waiting for a Dask worker")
            self.futures.append(self.client.submit(int, key=f"gpukselect_wake-{uuid4().hex}"))
            gather(self.client, self.futures[-1:])

    def _submit(self, graph: Graph, nodes: list[Node]) -> list[Node]:
        # Large centres are in the graph on purpose: see `DaskPartitions.reduce`.
        with config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self.client.get(graph.build(), [node.key for node in nodes], sync=False)


@contextmanager
def open_engine(client: Any, n_jobs: int | None = None) -> Iterator[Engine]:
    """With no client given, Dask's own choice holds: the default client, if there is one."""
    clients = sys.modules["distributed"].Client if "distributed" in sys.modules else ()
    if client is None:
        get = get_scheduler() or threaded.get
        client = owner if isinstance(owner := getattr(get, "__self__", None), clients) else None
    elif not isinstance(client, clients):
        raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}.")
    if client is not None and (client.asynchronous or client.status != "running"):
        raise ValueError("client must be running, and made without asynchronous=True.")
    engine = Engine(get, n_jobs) if client is None else ClusterEngine(client, n_jobs)
    try:
        yield engine
    finally:
        engine.release()
