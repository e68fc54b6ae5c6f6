"""Kernels that need no centres: convert rows, sum their columns, and rank them for a draw."""

import numpy as np

from ...compiled.jit import inner, kernel
from ...compiled.layout import TILE
from ...compiled.simd import SPAN, prefetch, span, store, widened
from ...data.block import Array
from .. import formulas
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
def moments(values: Array, weights: Array, frame: Frame, origin: int, out: Array) -> None:
    """`out` gets the working row at `origin`, then the sums of (row − it) and of their squares."""
    tile = new_tile(frame)
    size = max(4, min(TILE, 1024 // out.shape[1]))  # rows that stay in the first cache
    for first in range(-size, len(values), size):
        count = load(values, origin if first < 0 else first, frame, tile, size)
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


@kernel
def priorities(
    start: int,
    seed: int,
    base: float,
    weights: Array,
    labels: Array,
    masses: Array,
    importances: Array,
    out: Array,
) -> None:
    """`importances` comes holding the squared distances. `masses` sums the weights by label."""
    for i in range(len(out)):
        importances[i] = weights[i] * (base + importances[i]) if weights[i] > 0 else 0
        out[i] = _priority(np.uint64(start + i), np.uint64(seed), importances[i])
    for i in range(len(labels)):
        masses[np.uint32(labels[i])] += weights[i]
