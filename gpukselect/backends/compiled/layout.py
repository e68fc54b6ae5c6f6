"""Two ways to lay points out for vectors: as padded rows, and as tiles of columns.

A padded row ends in zeros, up to a whole number of spans. A tile has a line for each column, which
runs across TILE rows.
"""

from typing import Any, NamedTuple

import numpy as np

from ...data.block import Array
from .jit import inlined, inner
from .simd import SPAN, filled, lanes, span, store, total, widened

TILE = 64
CACHE_LINE = 64  # bytes


class Cloud(NamedTuple):
    """A few weighted points in both layouts. Points at the origin fill up the last tile."""

    rows: Array
    lines: Array  # (tiles × columns, TILE)
    weights: Array

    @classmethod
    def of(cls, points: Array, weights: Array) -> "Cloud":
        rows = padded(points, points.dtype, TILE)
        tiles = rows[:, : points.shape[1]].reshape(len(rows) // TILE, TILE, -1).transpose(0, 2, 1)
        lines = buffer(tiles.size // TILE, TILE, rows)
        lines.reshape(tiles.shape)[:] = tiles
        return cls(rows, lines, weights)


def padded(values: Array, dtype: np.dtype, group: int = 1) -> Array:
    """Padded rows, and rows of zeros up to a multiple of `group`."""
    count, columns = values.shape
    rows = np.zeros((-(-count // group) * group, -(-columns // SPAN) * SPAN), dtype)
    rows[:count, :columns] = values
    return rows


@inner
def buffer(lines: int, width: int, like: Array) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(lines * width + CACHE_LINE, like.dtype)
    first = -np.int64(raw.ctypes.data) % CACHE_LINE // raw.itemsize
    return raw[first : first + lines * width].reshape(lines, width)


@inlined
def direct(rows: Array, i: int, points: Array, c: int) -> float:
    """The squared distance between two padded rows, by differences, in the type of the first."""
    step = span(rows, i, 0) - span(points, c, 0)
    squares = step * step
    for j in range(SPAN, rows.shape[1], SPAN):
        step = span(rows, i, j) - span(points, c, j)
        squares += step * step
    return total(squares)


@inlined
def direct_lanes(lines: Array, tile: int, i: int, width: int, rows: Array, row: Any) -> Any:
    """The squared distances, by differences, from one row to a vector of a tile's points."""
    squared = filled(lines, 0)
    for j in range(width):
        step = lanes(lines, tile * width + j, i) - rows[row, j]
        squared += step * step
    return squared


@inlined
def add_span(source: Array, i: int, j: int, weight: float, sums: Array, p: int, q: int) -> None:
    """Add weight × the span at source[i, j] to that at sums[p, q], in float64."""
    store(sums, p, q, span(sums, p, q) + widened(span(source, i, j)) * weight)
