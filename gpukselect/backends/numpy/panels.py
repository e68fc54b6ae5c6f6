"""Distances from a tile's rows to many points, a panel of them at a time."""

from typing import NamedTuple

import numpy as np

from ...data.block import Array
from ..compiled.jit import inlined
from ..compiled.layout import CACHE_LINE, TILE, direct, padded
from ..compiled.simd import (
    SPAN,
    bits,
    filled,
    item,
    lane_count,
    lanes,
    lowest_bit,
    prefetch,
    store,
    transpose,
    where,
)
from ..formulas import SAME_POINT
from .tiles import DEPTH, PANEL, Tile


class Points(NamedTuple):
    rows: Array  # padded, and a multiple of four
    halves: Array  # of their squared lengths
    columns: int

    @classmethod
    def of(cls, values: Array, dtype: np.dtype) -> "Points":
        rows = padded(values, dtype, 4)
        rows.setflags(write=False)  # as the data is, so that one compilation serves both
        return cls(rows, np.einsum("ij,ij->i", rows, rows) / 2, values.shape[1])


@inlined
def exact(tile: Tile, i: int, points: Points, c: int) -> float:
    """A row's squared distance to a point, by differences."""
    squared = direct(tile.rows, i, points.rows, c)
    return squared * (squared > SAME_POINT * tile.lengths[0, i])


@inlined
def _turn(tile: Tile, width: int, left: int, first: int) -> int:
    """Make lines of the columns from `left`, unless the first panel's will do, and count them."""
    depth = min(DEPTH, width - left)
    if first == 0 or width > DEPTH:
        for i in range(0, TILE, SPAN):
            for j in range(0, depth, SPAN):
                transpose(tile.rows, i, left + j, tile.columns, j, i)
    return depth


@inlined
def score(tile: Tile, points: Points, first: int, ahead: Array) -> None:
    """For the panel of points from `first`: half of (squared distance − row's squared length).

    The rows `ahead` are fetched from memory meanwhile.
    """
    columns, scores, (rows, halves, width) = tile.columns, tile.scores, points
    fetched, line = 0, CACHE_LINE // scores.itemsize
    for left in range(0, width, DEPTH):
        depth = _turn(tile, width, left, first)
        for c in range(0, min(PANEL, len(rows) - first), 4):
            p = first + c
            for i in range(0, TILE, lane_count(scores)):
                if left:
                    s0, s1 = lanes(scores, c, i), lanes(scores, c + 1, i)
                    s2, s3 = lanes(scores, c + 2, i), lanes(scores, c + 3, i)
                else:
                    s0, s1 = filled(scores, halves[p]), filled(scores, halves[p + 1])
                    s2, s3 = filled(scores, halves[p + 2]), filled(scores, halves[p + 3])
                for j in range(depth):
                    prefetch(ahead, 0, fetched + j * line)
                    x = lanes(columns, j, i)
                    s0 -= x * item(rows, p, left + j)
                    s1 -= x * item(rows, p + 1, left + j)
                    s2 -= x * item(rows, p + 2, left + j)
                    s3 -= x * item(rows, p + 3, left + j)
                fetched = min(fetched + depth * line, TILE * width)
                store(scores, c, i, s0)
                store(scores, c + 1, i, s1)
                store(scores, c + 2, i, s2)
                store(scores, c + 3, i, s3)


@inlined
def unscore(tile: Tile, points: Points, first: int, limit: float) -> None:
    """Turn the panel's scores into squared distances, by differences where the sum cancels."""
    scores = tile.scores
    for i in range(0, TILE, lane_count(scores)):
        length = lanes(tile.lengths, 0, i)
        for c in range(min(PANEL, len(points.rows) - first)):
            squared = lanes(scores, c, i) * 2 + length
            store(scores, c, i, squared)
            doubts = bits(squared < length * limit)
            while doubts:
                row = i + lowest_bit(doubts)
                doubts &= doubts - 1
                scores[c, row] = exact(tile, row, points, first + c)


@inlined
def subtract(tile: Tile, points: Points, first: int, absolute: bool) -> None:
    """For the panel of points from `first`: the sums of squared or absolute differences."""
    columns, scores, width = tile.columns, tile.scores, points.columns
    for left in range(0, width, DEPTH):
        depth = _turn(tile, width, left, first)
        for c in range(min(PANEL, len(points.rows) - first)):
            for i in range(0, TILE, lane_count(scores)):
                sums = lanes(scores, c, i) if left else filled(scores, 0)
                for j in range(depth):
                    step = lanes(columns, j, i) - item(points.rows, first + c, left + j)
                    sums += where(step < 0, step * -1, step) if absolute else step * step
                store(scores, c, i, sums)
