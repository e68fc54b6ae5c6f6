"""Open any input as blocks that Dask holds."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from operator import or_
from typing import Any

import numpy as np
from dask.task_spec import DataNode

from ...backends.choose import NAMES, choose_backend
from ...backends.numpy.cpu_backend import NumpyBackend
from ...backends.protocol import Backend
from ...data.block import Array, Block
from ...data.choice import Request
from ...data.labelings import check_count
from ...data.source import as_weights, check_shape, check_weight_shape, is_lazy, is_sparse
from ...data.table import Table
from ...io.formats import Files
from ...messages.arguments import check_choice
from ..interface import Input, Opened, stand_in
from ..stored import Stored
from .chunks import Chunks, Computed, Sent, sparse_row_bytes
from .collections import describe, is_frame
from .dask_partitions import DaskPartitions, merge_tree
from .engine import Engine, Graph, Node, open_engine
from .placement import Placement
from .sheets import DaskBatches
from .worker import Job, report


@contextmanager
def open_on_dask(
    X: Any,
    request: Request | None,
    sample_weight: Any,
    labels: Array | None,
    client: Any,
    backend: str,
    centers: int,
    n_jobs: int | None,
) -> Iterator[Opened]:
    """`X` is an `Input` that this process has read, or files or a collection for Dask to read."""
    check_choice("backend", backend, NAMES)
    with open_engine(client, n_jobs) as engine:
        given = X if isinstance(X, Input) else _read(X, request, engine)
        rows, columns, dtype = _chunks(given)
        shape, sparse = (rows.rows, columns), is_sparse(given.X)
        check_shape(shape, sparse)
        row_bytes = sparse_row_bytes(rows, engine) if sparse else columns * dtype.itemsize
        check_count(labels, rows.rows)
        if isinstance(given.rows, Block) and given.rows.weights is not None:
            weights = None if sample_weight is None else as_weights(sample_weight, rows.rows)
            sample_weight = given.rows.weighted(weights).weights
        sources = [rows, _weights(sample_weight, rows.rows, engine), _labels(labels, engine)]
        edges = rows.edges(row_bytes, engine.workers)
        # Dask runs a task on each of a worker's threads. Fewer tasks than that share the rest.
        threads = -(-engine.threads // -(-(len(edges) - 1) // engine.workers))
        job = Job(backend, shape, centers, threads, workers=engine.workers, cores=engine.threads)
        if given.table and is_lazy(given.X):
            job = replace(job, selection=given.table.selection, percent=given.table.percent)
        placement = Placement(engine, job, sources, edges, rows.rows * row_bytes)

        def plan(graph: Graph, blocks: list[Node]) -> Node:
            blocks = blocks if placement.kept else blocks[:1]
            reports = [graph.add("report", partial(report, job), block) for block in blocks]
            return merge_tree(graph, or_, reports)

        used, fallbacks = zip(*sorted(placement.round(plan)), strict=True)
        with _own_backend(used[0], job, dtype, n_jobs) as own:
            name = " and ".join(dict.fromkeys(used))
            yield Opened(DaskPartitions(own, placement, dtype), given, name, max(fallbacks))


def _read(X: Any, request: Request | None, engine: Engine) -> Input:
    if isinstance(X, Files):
        assert request is not None
        lengths, nodes = (
            [sheet.rows or 0 for sheet in X.sheets],
            [DataNode(None, s) for s in X.sheets],
        )
        table = Table.read(DaskBatches(engine, nodes, lengths, [], request.percent), request)
        return Input.of(X, Stored(X.sheets, lengths, table.selection, request.percent), table)
    if request is None:
        names = describe(X)[2]
        return Input(X, Computed.of(X, engine), names)
    if is_sparse(X):
        raise ValueError(
            "columns= and exclude= cannot choose among a Dask array's sparse columns. "
            "Slice it first, as in X[:, places]."
        )
    if not is_frame(X):
        describe(X)
    chunks = Computed.of(X, engine)
    batches = DaskBatches(engine, chunks.nodes, chunks.lengths, chunks.collections, request.percent)
    return Input.of(X, chunks, Table.read(batches, request))


def _chunks(given: Input) -> tuple[Chunks, int, np.dtype]:
    """With the number of columns, and their type."""
    rows = given.rows
    if isinstance(rows, Block):
        return Sent(rows.values), rows.values.shape[1], rows.values.dtype
    chunks = Computed.of_files(rows) if isinstance(rows, Stored) else rows
    if given.table:
        return chunks, len(given.table.selection.names), given.table.selection.dtype
    return chunks, *describe(given.X)[:2]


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
