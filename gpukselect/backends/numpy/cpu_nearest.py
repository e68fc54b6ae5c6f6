"""Kernels that measure rows against centres, and give a result for each row."""

from typing import NamedTuple

import numpy as np

from ...data.block import Array
from ..compiled.jit import inlined, kernel
from ..compiled.layout import TILE, buffer
from ..compiled.simd import bits, filled, lane_count, lanes, lowest_bit, root, store, where
from ..formulas import cancellation, tie_margin
from ..protocol import Centers
from .panels import Points, exact, score, unscore
from .tiles import PANEL, Frame, Tile, finite, load, new_tile

_NO_NARROW, _NO_WIDE = np.empty((0, 0), np.uint8), np.empty((0, 0), np.int32)


class Stack(NamedTuple):
    """`Centers`, as kernels take them."""

    points: Points
    offsets: Array
    numbers: Array  # for each label, what is written in an int32 array
    margin: np.floating
    limit: np.floating

    @classmethod
    def of(cls, centers: Centers, dtype: np.dtype) -> "Stack":
        margin = tie_margin(dtype, centers.values.shape[1])
        points, numbers = Points.of(centers.values, dtype), centers.numbers
        numbers = np.arange(len(centers.values), dtype=np.int32) if numbers is None else numbers
        return cls(points, centers.offsets, numbers, margin, cancellation(dtype))


class Labels(NamedTuple):
    """Where labels go, from column `start`. The array of the other type is empty."""

    narrow: Array
    wide: Array
    start: int

    @classmethod
    def into(cls, out: Array | None, start: int = 0) -> "Labels":
        if out is not None and out.itemsize == 1:
            return cls(out, _NO_WIDE, start)
        return cls(_NO_NARROW, _NO_WIDE if out is None else out, start)


@inlined
def write(labels: Array, stack: Stack, count: int, out: Labels, first: int) -> None:
    start = np.uint64(out.start + first)
    for at in range(len(out.narrow)):
        for i in range(np.uint64(count)):
            out.narrow[at, start + i] = labels[at, i]
    for at in range(len(out.wide)):
        for i in range(np.uint64(count)):
            out.wide[at, start + i] = stack.numbers[np.uint32(labels[at, i])]


@inlined
def nearest(
    tile: Tile, stack: Stack, precise: bool, labels: Array, squared: Array, ahead: Array
) -> None:
    """Fill a line of `labels` and of `squared` for each labeling.

    Labels are exact. Distances that the product loses to rounding are so only if `precise`.
    """
    scores, carried, offsets = tile.scores, tile.carried, stack.offsets
    for at in range(len(labels)):
        first = start = offsets[at]
        while start < offsets[at + 1]:
            line = start % PANEL
            if line == 0:
                score(tile, stack.points, start, ahead)
            stop = min(offsets[at + 1], start - line + PANEL)
            for i in range(0, TILE, lane_count(scores)):
                if start == first:
                    best = second = filled(scores, np.inf)
                    label = filled(scores, 0)
                else:
                    best, second = lanes(carried, 0, i), lanes(carried, 1, i)
                    label = lanes(carried, 2, i)
                number = scores.dtype.type(start - first)
                for c in range(line, line + stop - start):
                    value = lanes(scores, c, i)
                    loser = where(best < value, value, best)
                    second = where(loser < second, loser, second)
                    label = where(value < best, number, label)
                    best = where(value < best, value, best)
                    number += scores.dtype.type(1)
                if stop < offsets[at + 1]:  # The labeling goes on in the next panel.
                    store(carried, 0, i, best)
                    store(carried, 1, i, second)
                    store(carried, 2, i, label)
                    continue

                length = lanes(tile.lengths, 0, i)
                distance = best * 2 + length
                store(labels, at, i, label)
                store(squared, at, i, distance)
                ties = bits((second - best) * 2 <= (length + distance) * stack.margin)
                doubts = ties | bits(distance < length * stack.limit) if precise else ties
                while doubts:
                    lane = lowest_bit(doubts)
                    doubts &= doubts - 1
                    own, least = first + labels[at, i + lane], np.inf
                    low, high = (first, stop) if ties >> lane & 1 else (own, own + 1)
                    for c in range(low, high):
                        measured = exact(tile, i + lane, stack.points, c)
                        least, own = (measured, c) if measured < least else (least, own)
                    labels[at, i + lane], squared[at, i + lane] = own - first, least
            start = stop


@kernel
def label(values: Array, frame: Frame, stack: Stack, out: Labels, reach: Array) -> bool:
    """Write every labeling's labels, and return whether every row is finite.

    Unless it is empty, `reach` gets each row's squared distance to its centre in the first.
    """
    tile, labelings = new_tile(frame), len(stack.offsets) - 1
    labels, squared = np.empty((labelings, TILE), np.int32), buffer(labelings, TILE, frame.terms)
    sound = True
    for first in range(0, len(values), TILE):
        count = load(values, first, frame, tile)
        nearest(tile, stack, len(reach) > 0, labels, squared, values[first + TILE :])
        write(labels, stack, count, out, first)
        sound &= finite(tile)
        for i in range(np.uint64(count if len(reach) else 0)):
            reach[np.uint64(first) + i] = squared[0, i]
    return sound


@kernel
def distances(values: Array, frame: Frame, stack: Stack, unit: float, out: Array) -> bool:
    """Write each row's distance to each centre, and return whether every row is finite."""
    tile, sound = new_tile(frame), True
    scores = tile.scores
    for first in range(0, len(values), TILE):
        count = load(values, first, frame, tile)
        sound &= finite(tile)
        for start in range(0, out.shape[1], PANEL):
            score(tile, stack.points, start, values[first + TILE :])
            unscore(tile, stack.points, start, stack.limit)
            lines = min(PANEL, out.shape[1] - start)
            for c in range(lines):
                for i in range(0, TILE, lane_count(scores)):
                    store(scores, c, i, root(lanes(scores, c, i)) * unit)
            for i in range(count):
                for c in range(np.uint64(lines)):
                    out[first + i, np.uint64(start) + c] = scores[c, i]
    return sound
