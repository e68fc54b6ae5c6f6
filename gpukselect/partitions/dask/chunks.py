"""The caller's rows, weights or labels as a row of chunks, from which any span can be cut."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Protocol

import numpy as np
from dask.task_spec import Task, TaskRef

from ...data.block import Array, to_host
from ...data.sparse_rows import SparseRows, row_size
from ..stored import Stored
from .collections import chunk_rows, is_frame, whole_rows
from .engine import Engine, Graph, Node
from .worker import cut

JOINED_BYTES = 2**25  # Chunks are joined up to this size, since each task costs milliseconds.
SENT_BYTES = 2**27


class Chunks(Protocol):
    @property
    def rows(self) -> int: ...

    @property
    def collections(self) -> list[Any]:
        """The Dask collections whose keys `between` refers to."""

    def edges(self, row_bytes: int, workers: int) -> list[int]:
        """Where blocks should start, and the last one end."""

    def between(self, first: int, last: int, engine: Engine, turn: int) -> list[Node]:
        """The pieces of a span that is not empty."""


@dataclass(frozen=True)
class Computed:
    """Chunks that Dask can compute again."""

    nodes: Sequence[Node]
    lengths: Sequence[int]
    collections: list[Any]

    @classmethod
    def of(cls, collection: Any, engine: Engine) -> "Computed":
        """A frame's partitions or an array's whole rows. Unknown lengths take one round."""
        lengths: Any
        if is_frame(collection):
            parts, lengths = collection.to_delayed(), [np.nan]
        else:
            parts, lengths = whole_rows(collection).to_delayed().ravel(), collection.chunks[0]
        keys = [TaskRef(part.key) for part in parts]
        if np.isnan(lengths).any():
            graph = Graph([parts[0]])
            if engine.remote:
                engine.keep(graph, keys)  # so that they are not computed twice
            lengths = engine.compute(graph, [graph.add("length", chunk_rows, key) for key in keys])
        return cls(keys, lengths, [parts[0]])

    @classmethod
    def of_files(cls, stored: Stored) -> "Computed":
        return cls([Task(None, part.whole) for part in stored.split()], stored.lengths, [])

    @cached_property
    def starts(self) -> list[int]:
        return [0, *accumulate(self.lengths)]

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def edges(self, row_bytes: int, workers: int) -> list[int]:
        most = min(JOINED_BYTES // row_bytes, self.rows // (2 * workers))
        edges = [0]
        for start, length in zip(self.starts, self.lengths, strict=False):
            if length and start > edges[-1] and start + length - edges[-1] > most:
                edges.append(start)
        return [*edges, self.rows]

    def between(self, first: int, last: int, engine: Engine, turn: int) -> list[Node]:
        pieces = []
        for at in range(bisect_right(self.starts, first) - 1, bisect_right(self.starts, last - 1)):
            start, length = self.starts[at], self.lengths[at]
            if length:
                span = slice(max(first - start, 0), last - start)
                pieces.append(Task(None, cut, length, span, self.nodes[at]))
        return pieces


@dataclass(frozen=True)
class Sent:
    """An array of this process. Dask cannot rebuild it, so a lost piece is sent again."""

    array: Array

    @property
    def rows(self) -> int:
        return len(self.array)

    @property
    def collections(self) -> list[Any]:
        return []

    def edges(self, row_bytes: int, workers: int) -> list[int]:
        count = workers * -(-self.rows * row_bytes // (workers * SENT_BYTES))
        return sorted({self.rows * at // count for at in range(count + 1)})

    def between(self, first: int, last: int, engine: Engine, turn: int) -> list[Node]:
        piece = to_host(self.array[first:last])
        return [engine.send(piece if isinstance(piece, SparseRows) else np.asarray(piece), turn)]


def sparse_row_bytes(rows: Any, engine: Engine) -> int:
    """About how much a row of `Sent` or `Computed` sparse rows takes, by their longest chunk."""
    if isinstance(rows, Sent):
        return _row_bytes(rows.array)
    graph, node = Graph(rows.collections), rows.nodes[int(np.argmax(rows.lengths))]
    return int(engine.compute(graph, [graph.add("size", _row_bytes, node)])[0])


def _row_bytes(chunk: Any) -> int:
    rows = chunk if isinstance(chunk, SparseRows) else SparseRows.of(chunk)
    return 8 + row_size(rows) * (4 + rows.dtype.itemsize)
