"""Convert rows to working coordinates, and sum their columns."""

from typing import Any

import cupy
import numpy as np
from cupyx import jit

from ...data.block import Array, to_host
from ...data.space import Space
from ..protocol import Moments
from .launch import THREADS, blocks, group_sum, lanes_for, rawkernel

MOMENT_THREADS = 2**18


@rawkernel()
def _prepare(
    values: Any, shift: Any, factor: Any, spherical: bool, lanes: int, rows: Any, lengths: Any
) -> None:
    thread = np.int32(jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x)
    i, lane = thread // lanes, thread & (lanes - 1)
    columns = np.int32(len(shift)) if i < len(lengths) else 0
    value = shift[0]
    length = value - value
    wide = np.float64(0)
    for j in range(lane, columns, lanes):
        value = values[i, j]
        value = (value - shift[j]) * factor[j]
        rows[i, j] = value
        length += value * value
        if spherical:
            wide += np.float64(value) * np.float64(value)
    length = group_sum(length, lanes)
    if spherical:
        wide = group_sum(wide, lanes)
        inverse = np.float64(1) / cupy.sqrt(wide)
        for j in range(lane, columns, lanes):
            rows[i, j] *= inverse
        length = inverse * inverse * wide
    if lane == 0 and columns > 0:
        lengths[i] = length


class Frame:
    """A `Space` on the device."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.shift, self.factor = cupy.asarray(np.stack([space.shift, space.factor]))

    def prepare(self, values: Array, rows: Array | None = None) -> tuple[Array, Array]:
        """The working rows and their squared lengths."""
        values = self.space.treated(values)
        rows = cupy.empty(values.shape, self.space.dtype) if rows is None else rows
        lengths = cupy.empty(len(values), self.space.dtype)
        lanes = lanes_for(blocks(values.shape[1], 4))
        terms = self.shift, self.factor, self.space.spherical, lanes
        _prepare[blocks(len(values) * lanes, THREADS), THREADS](values, *terms, rows, lengths)
        return rows, lengths


@rawkernel()
def _moments(rows: Any, weights: Any, weighted: bool, origin: Any, out: Any) -> None:
    """A thread takes one column of every `strands`-th row."""
    thread = np.int32(jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x)
    strands, columns = np.int32(len(out)), np.int32(len(origin))
    strand, j = thread // columns, thread % columns
    if strand < strands:
        base, total, squares = origin[j], np.float64(0), np.float64(0)
        for i in range(strand, np.int32(len(rows)), strands):
            step = np.float64(rows[i, j]) - base
            weighed = step * weights[i] if weighted else step
            total += weighed
            squares += weighed * step
        out[strand, 0, j] = total
        out[strand, 1, j] = squares


def moments(rows: Array, weights: Array | None) -> Moments:
    count, columns = rows.shape
    origin = rows[0 if weights is None else int(weights.argmax())].astype(np.float64)
    out = cupy.empty((min(blocks(count, 16), blocks(MOMENT_THREADS, columns)), 2, columns))
    grid = blocks(len(out) * columns, THREADS)
    _moments[grid, THREADS](rows, *or_unweighted(weights), origin, out)
    weight = count if weights is None else weights.sum()
    return Moments.about(to_host(origin), float(weight), *to_host(out.sum(axis=0)))


def or_unweighted(weights: Array | None) -> tuple[Array, bool]:
    """Kernel arguments: the weights, and whether to read them."""
    return (cupy.empty(1), False) if weights is None else (weights, True)
