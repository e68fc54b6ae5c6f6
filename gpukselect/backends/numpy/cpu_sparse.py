"""Products of sparse rows with dense matrices, on the CPU."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from ...data.block import Array
from ...data.sparse_rows import SparseRows
from ..compiled.jit import kernel
from ..compiled.layout import buffer
from ..compiled.simd import filled, lane_count, lanes, store
from ..protocol import Backend

T = TypeVar("T")
R = TypeVar("R")

PANEL = 32  # A dense matrix's rows are padded to a multiple of this, which holds whole vectors.
PACKED_COLUMNS = 2**12  # for each task


class CpuProducts:
    tile_values = 2**19

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return self.backend.each(function, items)

    def zeros(self, lines: int, count: int) -> Array:
        return buffer(lines, -(-count // PANEL) * PANEL, np.empty(0))

    def transposed(self, points: Array) -> Array:
        out = self.zeros(points.shape[1], len(points))

        def task(first: int) -> None:
            span = slice(first, first + PACKED_COLUMNS)
            out[span, : len(points)] = points[:, span].T

        list(self.each(task, range(0, len(out), PACKED_COLUMNS)))
        return out

    def product(self, rows: SparseRows, dense: Array) -> Array:
        out = np.empty((len(rows), dense.shape[1]))
        _product(*_arrays(rows), dense, out)
        return out

    def add_transposed(self, rows: SparseRows, dense: Array, out: Array) -> None:
        _add_transposed(*_arrays(rows), dense, out)

    def best(self, dots: Array, halves: Array, offsets: Array) -> Array:
        labels = np.empty((len(offsets) - 1, len(dots)), np.int32)
        _best(dots, halves, offsets.view(np.uint64), labels)
        return labels

    def label_sums(self, rows: SparseRows, weights: Array, labels: Array, offsets: Array) -> Array:
        out, arrays = np.zeros((offsets[-1], rows.width)), _arrays(rows)

        def task(at: int) -> None:
            _add_rows(*arrays, weights, labels[at].astype(np.int32) + offsets[at], out)

        list(self.each(task, range(len(labels))))
        return out


def _arrays(rows: SparseRows) -> list[Array]:
    """One layout and flag, since each other signature is another compilation."""
    views = [np.ascontiguousarray(a).view() for a in (rows.data, rows.indices, rows.indptr)]
    for view in views:
        view.setflags(write=False)
    return [views[0], views[1].view(np.uint32), views[2].view(np.uint64)]


@kernel
def _product(data: Array, indices: Array, indptr: Array, dense: Array, out: Array) -> None:
    for i in range(len(out)):
        for j in range(0, out.shape[1], lane_count(dense)):
            sums = filled(dense, 0)
            for at in range(indptr[i], indptr[i + 1]):
                sums += lanes(dense, indices[at], j) * data[at]
            store(out, i, j, sums)


@kernel
def _add_transposed(data: Array, indices: Array, indptr: Array, dense: Array, out: Array) -> None:
    for i in range(len(dense)):
        for j in range(0, out.shape[1], lane_count(dense)):
            own = lanes(dense, i, j)
            for at in range(indptr[i], indptr[i + 1]):
                store(out, indices[at], j, lanes(out, indices[at], j) + own * data[at])


@kernel
def _best(dots: Array, halves: Array, offsets: Array, labels: Array) -> None:
    for i in range(len(dots)):
        for at in range(len(labels)):
            top, label = -np.inf, offsets[at]
            for c in range(offsets[at], offsets[at + 1]):
                score = dots[i, c] - halves[c]
                label, top = (c if score > top else label), max(top, score)
            labels[at, i] = label - offsets[at]


@kernel
def _add_rows(
    data: Array, indices: Array, indptr: Array, weights: Array, targets: Array, out: Array
) -> None:
    for i in range(len(targets)):
        sums, weight = out[targets[i]], weights[i]
        for at in range(indptr[i], indptr[i + 1]):
            sums[indices[at]] += weight * data[at]
