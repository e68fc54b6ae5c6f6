"""Kernels that need no centres: convert rows, sum their columns, and rank them for a draw."""

import numpy as np

from ...data.block import Array
from .. import formulas
from ..compiled.jit import inner, kernel
from ..compiled.layout import TILE
from ..compiled.simd import SPAN, prefetch, span, store, widened
from .tiles import Frame, load, new_tile

_priority = inner(formulas.priority)


@kernel
def prepare(values: Array, frame: Frame, out: Array) -> None:
    tile = new_tile(frame)
    for first in range(0, len(values), TILE):
        for i in range(load(values, first, frame, tile)):
            for j in range(out.shape[1]):
                out[first + i, j] = tile.rows[i, j]


@kernel
def moments(values: Array, weights: Array, frame: Frame, origin: int, out: Array) -> float:
    """`out` gets the working row at `origin`, then the sums of (row − it) and of their squares.

    Returns the length of the longest row.
    """
    tile, longest = new_tile(frame), 0.0
    size = max(4, min(TILE, 1024 // out.shape[1]))  # rows that stay in the first cache
    # The first turn loads the origin, since each call of `load` is compiled anew.
    for first in range(-size, len(values), size):
        start = origin if first < 0 else first
        count = load(values[: start + size], start, frame, tile)
        for i in range(np.uint64(count)):
            longest = max(longest, tile.lengths[0, i])
        for j in range(0, out.shape[1], SPAN):
            if first < 0:
                store(out, 0, j, span(tile.rows, 0, j))
                continue
            base, sums, squares = span(out, 0, j), span(out, 1, j), span(out, 2, j)
            for i in range(np.uint64(count)):
                prefetch(values, first + size, j * size + np.int64(i) * SPAN)
                step = widened(span(tile.rows, i, j)) - base
                weighed = step * weights[np.uint64(first) + i]
                sums += weighed
                squares += weighed * step
            store(out, 1, j, sums)
            store(out, 2, j, squares)
    return np.sqrt(longest)


@kernel
def draw(
    start: int,
    seed: int,
    terms: tuple[float, float],
    weights: Array,
    squared: Array,
    labels: Array,
    masses: Array,
    out: Array,
) -> int:
    """Write the position, importance and priority of each row drawn, and count them.

    `terms` are the plan's base and floor. `squared` and `labels` are empty if it has no centres.
    """
    (base, floor), count = terms, 0
    importances, priorities = np.empty(TILE), np.empty(TILE)
    for first in range(0, len(weights), TILE):
        size, lucky = np.uint64(min(TILE, len(weights) - first)), False
        for i in range(size):
            row = np.uint64(first) + i
            distance = squared[row] if len(squared) else 0
            importances[i] = weights[row] * (base + distance) if weights[row] > 0 else 0
            priorities[i] = _priority(np.uint64(start) + row, np.uint64(seed), importances[i])
            lucky |= priorities[i] > floor
        for at in range(np.int64(size) * lucky):
            if priorities[at] > floor:
                out[count, 0] = first + at
                out[count, 1], out[count, 2] = importances[at], priorities[at]
                count += 1
    for at in range(len(labels)):
        masses[np.uint32(labels[at])] += weights[at]
    return count
