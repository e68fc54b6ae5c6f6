"""Products of sparse rows with dense matrices, by cuSPARSE."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import cupy
import numpy as np

from ...data.block import Array, to_host
from ...data.sparse_rows import SparseRows
from ..protocol import Backend, spans_of

T = TypeVar("T")
R = TypeVar("R")


class GpuProducts:
    def __init__(self, backend: Backend) -> None:
        self.tile_values = backend.scratch // 32  # A few float64 temporaries are alive at once.

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return map(function, items)

    def zeros(self, lines: int, count: int) -> Array:
        return cupy.zeros((lines, count), order="F")  # as cuSPARSE takes them

    def transposed(self, points: Array) -> Array:
        return cupy.asarray(np.ascontiguousarray(points), np.float64).T

    def product(self, rows: SparseRows, dense: Array) -> Array:
        return _matrix(rows) @ dense if len(rows.data) else self.zeros(len(rows), dense.shape[1])

    def add_transposed(self, rows: SparseRows, dense: Array, out: Array) -> None:
        if len(rows.data):
            out += _matrix(rows).T @ dense

    def best(self, dots: Array, halves: Array, offsets: Array) -> Array:
        scores = dots - halves
        return cupy.stack([scores[:, span].argmax(axis=1) for span in spans_of(offsets)])

    def label_sums(self, rows: SparseRows, weights: Array, labels: Array, offsets: Array) -> Array:
        count, firsts = int(offsets[-1]), cupy.asarray(offsets[:-1, None])
        out, size = self.zeros(rows.width, count), max(1, self.tile_values // count)
        for first in range(0, len(rows), size):
            span = slice(first, first + size)
            tile = rows[span]
            members = self.zeros(len(tile), count)
            members[cupy.arange(len(tile)), labels[:, span] + firsts] = weights[span]
            self.add_transposed(tile, members, out)
        return to_host(out.T)


def _matrix(rows: SparseRows) -> Any:
    """A copy, since CuPy sorts a matrix's columns in place before a product."""
    from cupyx.scipy.sparse import csr_matrix

    arrays = rows.data, rows.indices, rows.indptr.astype(np.int32)
    return csr_matrix(arrays, shape=rows.shape, copy=True)
