"""The door: ask once what the caller's data is, and pair it with a back end for one call."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ..backends.choose import choose_backend
from ..backends.sparse_backend import suited
from ..backends.threads import Threads
from ..data.batch import Batch
from ..data.block import Array, Block
from ..data.choice import Request
from ..data.labelings import check_count
from ..data.named import Named
from ..data.source import (
    as_rows,
    as_weights,
    check_shape,
    is_lazy,
    is_sparse,
    whole_matrix,
    wrapper,
)
from ..data.table import Table
from ..io.formats import Files, as_files
from .interface import Input, Opened, Partitions, stand_in
from .local import Local
from .mapped import is_mapped
from .stored import FileBatches, Stored
from .streamed import Streamed

WORKER_BYTES = 2**30  # A file that cannot be split, and is larger, is streamed by this process.


def as_input(X: Any, one_row: bool = False) -> Any:
    """`Files`, or else what `as_rows` gives."""
    return as_files(X) or as_rows(X, one_row)


@contextmanager
def open_rows(
    X: Any,
    *,
    centers: int,
    request: Request | None = None,
    sample_weight: Any = None,
    labels: Array | None = None,
    backend: str = "auto",
    client: Any = None,
    n_jobs: int | None = None,
) -> Iterator[Opened]:
    """`centers` is about how many points each row will be measured against: the job's size.

    With a `request` the rows are scanned as a table. Otherwise every column is taken as it is.
    """
    X = X if isinstance(X, Block) else as_input(X)
    if isinstance(X, Files):
        request = replace(request or Request(as_given=True), weights=X.weights)
    counted = isinstance(X, Files) and all(sheet.rows is not None for sheet in X.sheets)
    given = None if is_lazy(X) or (counted and client) else _read(X, request, n_jobs)
    if given is None or (client is not None and _fits_workers(given)):
        from .dask.distribute import open_on_dask

        job = sample_weight, labels, client, backend, centers, n_jobs
        with open_on_dask(given or X, request, *job) as opened:
            yield opened
        return

    rows, labels = given.rows, np.asarray(labels) if is_lazy(labels) else labels
    values = rows.values if isinstance(rows, Block) else stand_in(rows.shape, rows.selection.dtype)
    check_shape(values.shape, is_sparse(values))
    weights = None if sample_weight is None else as_weights(sample_weight, len(values))
    check_count(labels, len(values))
    engine, fallback = choose_backend(backend, values, centers, n_jobs)
    with engine:
        parts: Partitions
        if isinstance(rows, Block):
            block = suited(engine, values).hold(replace(rows.weighted(weights), labels=labels))
            parts = Local(engine, block, not is_mapped(values))
        else:
            parts = Streamed(engine, rows, weights, labels)
        yield Opened(parts, given, engine.name, fallback)


def _read(X: Any, request: Request | None, n_jobs: int | None) -> Input:
    if isinstance(X, Block):
        return Input(X, X, None)
    if request and is_sparse(X):
        X, request = Named.of(X).chosen(request.columns, request.exclude), None
    if request and isinstance(X, Named):
        return replace(_read(X.frame(), request, n_jobs), X=X, wrap=wrapper(X, X.values))
    if request is None:
        values, names = whole_matrix(X)
        return Input(X, Block(values), names, wrap=wrapper(X, values))
    with Threads(n_jobs) as threads:
        if isinstance(X, Files):
            batches = FileBatches(X.sheets, request.percent)
            table = Table.read(batches, request, threads.each)
            stored = Stored(X.sheets, batches.lengths, table.selection, request.percent)
            rows = stored.whole(batches.loaded, threads.each) if batches.loaded else stored
            return Input.of(X, rows, table)
        batch = Batch.of(X, percent=request.percent)
        table = Table.read(
            lambda function: function(batch, 0) if batch.rows else None, request, threads.each
        )
    block = table.selection.block(batch)
    return replace(Input.of(X, block, table), wrap=wrapper(X, block.values))


def _fits_workers(given: Input) -> bool:
    rows = given.rows
    return isinstance(rows, Block) or 8 * max(rows.lengths) * rows.shape[1] <= WORKER_BYTES
