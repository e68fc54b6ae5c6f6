"""Open any input as blocks that Dask holds."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from operator import or_
from typing import Any

import numpy as np

from ...backends.choose import NAMES, choose_backend
from ...backends.numpy.cpu_backend import NumpyBackend
from ...backends.protocol import Backend
from ...data.block import Array
from ...data.labelings import check_count
from ...data.source import as_source, as_weights, check_shape, check_weight_shape, is_lazy
from ...messages.arguments import check_choice
from ..catalog import as_stored
from ..kinds import is_stored, stand_in
from .chunks import Chunks, Computed, Sent
from .collections import describe
from .dask_partitions import DaskPartitions, merge_tree
from .engine import Engine, Graph, Node, open_engine
from .placement import Placement
from .worker import Job, report


@contextmanager
def open_on_dask(
    X: Any,
    sample_weight: Any,
    labels: Array | None,
    client: Any,
    backend: str,
    centers: int,
    n_jobs: int | None,
) -> Iterator[tuple[DaskPartitions, tuple[str, ...] | None, str, str]]:
    """The partitions, the column names, the workers' back end, and why if it is a fallback."""
    check_choice("backend", backend, NAMES)
    with open_engine(client, n_jobs) as engine:
        rows, columns, dtype, names = _rows(X, engine)
        shape, row_bytes = (rows.rows, columns), columns * dtype.itemsize
        check_shape(shape)
        check_count(labels, rows.rows)
        sources = [rows, _weights(sample_weight, rows.rows, engine), _labels(labels, engine)]
        edges = rows.edges(row_bytes, engine.workers)
        # Dask runs a task on each of a worker's threads. Fewer tasks than that share the rest.
        threads = -(-engine.threads // -(-(len(edges) - 1) // engine.workers))
        job = Job(backend, shape, centers, threads)
        placement = Placement(engine, job, sources, edges, rows.rows * row_bytes)

        def plan(graph: Graph, blocks: list[Node]) -> Node:
            blocks = blocks if placement.kept else blocks[:1]
            reports = [graph.add("report", partial(report, job), block) for block in blocks]
            return merge_tree(graph, or_, reports)

        used, fallbacks = zip(*sorted(placement.round(plan)), strict=True)
        with _own_backend(used[0], job, dtype, n_jobs) as own:
            name = " and ".join(dict.fromkeys(used))
            yield DaskPartitions(own, placement, dtype), names, name, max(fallbacks)


def _rows(X: Any, engine: Engine) -> tuple[Chunks, int, np.dtype, tuple[str, ...] | None]:
    if is_lazy(X):
        columns, dtype, names = describe(X)
        return Computed.of(X, engine), columns, dtype, names
    if is_stored(X):
        stored = as_stored(X)
        return Computed.of_files(stored), stored.shape[1], stored.dtype, stored.names
    source = as_source(X)
    values = source.block.values
    return Sent(values), values.shape[1], values.dtype, source.names


def _weights(sample_weight: Any, rows: int, engine: Engine) -> Chunks | None:
    if not is_lazy(sample_weight):
        return None if sample_weight is None else Sent(as_weights(sample_weight, rows))
    weights = Computed.of(sample_weight, engine)
    check_weight_shape((weights.rows, *sample_weight.shape[1:]), rows)
    return weights


def _labels(labels: Array | None, engine: Engine) -> Chunks | None:
    if labels is None:
        return None
    return Computed.of(labels.T, engine) if is_lazy(labels) else Sent(labels.T)


def _own_backend(used: str, job: Job, dtype: np.dtype, n_jobs: int | None) -> Backend:
    """The workers' kind of back end for the samples too, if this process can run it."""
    with suppress(RuntimeError):
        return choose_backend(used, stand_in(job.shape, dtype), job.centers, n_jobs)[0]
    return NumpyBackend(n_jobs)
