"""The functions that run as Dask's tasks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from ...backends.choose import choose_backend
from ...backends.protocol import Backend
from ...backends.sparse_backend import suited
from ...data.batch import Batch
from ...data.block import Array, Block, on_device, to_host
from ...data.selection import Selection
from ...data.source import as_numbers, as_rows, whole_matrix
from ...data.sparse_rows import SparseRows, is_sparse_matrix, stacked
from ...messages.progress import reporting
from ..interface import CrossTask, Task, stand_in
from .collections import chunk_rows

Held: TypeAlias = tuple[Array, Array | None, Array | None, int]
"""A block's fields. Dask sizes, spills and sends a plain tuple of host or device arrays."""


@dataclass(frozen=True)
class Refusal:
    """Bad rows. They travel as a result, so the earliest is reported, whichever task ends first."""

    error: ValueError


@dataclass(frozen=True)
class Job:
    """A worker chooses its back end from its share of the whole job, and its own devices."""

    backend: str
    shape: tuple[int, int]
    centers: int
    threads: int
    selection: Selection | None = None  # of a collection that was scanned as a table
    percent: float = 100
    workers: int = 1
    cores: int = 1  # of a worker, of which one task has `threads`

    def choose(self, values: Array) -> tuple[Backend, str]:
        rows, columns = self.shape
        if not (on_device(values) or isinstance(values, SparseRows)):
            values = stand_in((-(-rows // self.workers), columns), values.dtype)
        return choose_backend(self.backend, values, self.centers, self.threads, cores=self.cores)

    @contextmanager
    def open(self, values: Array) -> Iterator[Backend]:
        with reporting(False), self.choose(values)[0] as backend:
            yield backend


def cut(length: int, span: slice, chunk: Any) -> Any:
    if (rows := chunk_rows(chunk)) != length:
        raise ValueError(
            f"A chunk has {rows} rows where {length} were expected. If the collection gives "
            "other rows each time that it is computed, persist it first."
        )
    if span.start == 0 and span.stop >= length:
        return chunk
    return (
        SparseRows.of(chunk)[span]
        if is_sparse_matrix(chunk)
        else getattr(chunk, "iloc", chunk)[span]
    )


def hold(job: Job, start: int, rows: list[Any], weights: list[Any], labels: list[Any]) -> Held:
    """Join pieces into a block, on this worker's GPU if it uses one and the block fits."""
    blocks: list[Block] = []
    for piece in rows:
        blocks.append(_as_block(job, piece, start + sum(map(len, blocks))))
    values = [block.values for block in blocks]
    with job.open(values[0]) as backend:
        weights = [
            as_numbers(part, "sample_weight").astype(np.float64, copy=False) for part in weights
        ]
        own = _joined(backend, [block.weights for block in blocks if block.weights is not None])
        codes = _joined(backend, labels).T if labels else None
        block = Block(_joined(backend, values), own, codes).weighted(_joined(backend, weights))
        block = suited(backend, block.values).hold(block)
    return block.values, block.weights, block.labels, start


def _as_block(job: Job, piece: Any, start: int) -> Block:
    if isinstance(piece, Block):
        return piece
    if job.selection:
        return job.selection.block(Batch.of(as_rows(piece), None, start, job.percent), start)
    return Block(whole_matrix(as_rows(piece))[0])


def _joined(backend: Backend, pieces: Sequence[Array]) -> Any:
    if not pieces:
        return None
    xp = backend.xp if on_device(pieces[0]) else np
    pieces = [to_host(piece) for piece in pieces] if xp is np else pieces
    if isinstance(pieces[0], SparseRows):
        return stacked(pieces)
    return xp.ascontiguousarray(pieces[0] if len(pieces) == 1 else xp.concatenate(pieces))


def report(job: Job, held: Held) -> set[tuple[str, str]]:
    backend, fallback = job.choose(held[0])
    return {(backend.name, fallback)}


def run(job: Job, task: Task[Any], held: Held) -> Any:
    with job.open(held[0]) as backend:
        try:
            return task(backend, Block(*held))
        except ValueError as error:
            return Refusal(error)


def label(job: Job, task: Task[Array], held: Held) -> Held:
    with job.open(held[0]) as backend:
        return held[0], held[1], task(backend, Block(*held)), held[3]


def cross(job: Job, task: CrossTask[Any], at: int, span: slice, *held: Held) -> Any:
    blocks = [Block(*fields) for fields in held]
    with job.open(blocks[at].values) as backend:
        return task(backend, blocks[at].cut(span), blocks)


def merged(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    refusals = [result for result in results if isinstance(result, Refusal)]
    return refusals[0] if refusals else reduce(merge, results)
