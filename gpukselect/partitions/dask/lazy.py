"""A result for each row of a Dask collection, in its chunks and with its index."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any
from uuid import uuid4

import numpy as np

from ...data.block import Array
from ...data.source import as_rows, is_sparse
from ...data.sparse_rows import SparseRows
from .collections import chunk_rows, is_frame, whole_rows


def map_chunks(
    X: Any, function: Callable[[Any, int], Any], empty: Array, lengths: Sequence[int] | None
) -> Any:
    """`function` takes a chunk and its first row's number. `empty` is its result for no rows.

    `lengths` are those of the chunks, if they were counted.
    """
    name = f"gpukselect_rows-{uuid4().hex}"
    if is_frame(X) and empty.ndim == 1:
        meta = X._meta.iloc[:, :0].assign(own=0)["own"].astype(empty.dtype).rename(None)
        sizes: Any = lengths or [np.nan] * X.npartitions
        task = partial(_partition, function, meta, [0, *accumulate(sizes)])
        return X.map_partitions(task, meta=meta, token=name)
    X = whole_rows(X.to_dask_array() if is_frame(X) else X)
    like = SparseRows.of(X._meta).data if is_sparse(X) else X._meta
    meta = np.empty_like(like, empty.dtype, shape=empty.shape)
    starts = [0, *accumulate(lengths or X.chunks[0])]
    return X.map_blocks(
        partial(_chunk, function, meta, starts),
        chunks=(X.chunks[0], *((size,) for size in empty.shape[1:])),
        drop_axis=[1] if empty.ndim == 1 else None,
        meta=meta,
        dtype=empty.dtype,
        name=name,
    )


def _partition(
    function: Any, meta: Any, starts: list[Any], part: Any, partition_info: Any = None
) -> Any:
    number = partition_info["number"] if partition_info else 0
    return _apply(function, meta, part, number, starts[number])


def _chunk(function: Any, meta: Any, starts: list[Any], chunk: Any, block_id: Any = None) -> Any:
    return _apply(function, meta, chunk, block_id[0], starts[block_id[0]])


def _apply(function: Any, meta: Any, chunk: Any, number: int, start: Any) -> Any:
    if chunk_rows(chunk) == 0:
        return meta
    try:
        return function(as_rows(chunk), 0 if np.isnan(start) else start).astype(meta.dtype)
    except ValueError as error:
        if number == 0 or not np.isnan(start):
            raise
        raise ValueError(f"In partition {number}, whose rows count from 0: {error}") from None
