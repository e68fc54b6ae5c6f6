"""Find each row's nearest centre exactly, while measuring few centres in all the columns.

Take a point's coordinates along some orthonormal axes, and append the length of what they leave
out. The distance between two such short points is never more than that between the full ones. So
one short product rules out each centre whose bound exceeds a distance that was measured in full.
"""

from typing import NamedTuple

import numpy as np

from ...data.block import Array
from ..compiled.jit import inlined, kernel
from ..compiled.layout import TILE, buffer, direct, padded
from ..compiled.simd import bits, filled, lane_count, lanes, lowest_bit, store, total, where
from ..protocol import Centers
from .cpu_nearest import Stack
from .panels import Points, exact, score
from .tiles import PANEL, Frame, Tile, load, new_tile

WIDTHS = 32, 64, 96, 128  # of the short points
PILOT_ROWS = 2 * TILE
# Costs, in multiply-adds of the product:
RANKING = 16  # of going through one score
MEASURING = 5  # for each column of a distance that is measured alone


class Bounds(NamedTuple):
    origin: Array  # one padded row
    axes: Points  # their `halves` are the origin's coordinates
    short: Points  # the centres; each labeling starts at a multiple of four
    starts: Array  # (labelings + 1,)

    @classmethod
    def of(cls, centers: Centers, origin: Array, axes: Array, dtype: np.dtype) -> "Bounds":
        """`axes` is (columns, width − 1), and `origin` a point that `dtype` holds exactly."""
        steps = centers.values - origin
        coordinates = steps @ axes
        rest = np.maximum(np.vecdot(steps, steps) - np.vecdot(coordinates, coordinates), 0)
        short = np.c_[coordinates, np.sqrt(rest)]
        groups = [padded(short[span], dtype, 4) for span in centers.spans()]
        return cls(
            padded(origin[None], dtype),
            Points.of(axes.T, dtype)._replace(halves=np.r_[origin @ axes, 0].astype(dtype)),
            Points.of(np.concatenate(groups), dtype),
            np.cumsum([0, *map(len, groups)]),
        )


def cheapest(
    pilot: Array, frame: Frame, stack: Stack, centers: Centers
) -> tuple[Bounds | None, int]:
    """The bounds that serve these rows best, if any do, and a row's cost in centres measured."""
    assert centers.axes is not None
    (count, columns), dtype = centers.values.shape, frame.terms.dtype
    origin = np.median(centers.values[:: -(-count // 31)], axis=0).astype(dtype).astype(float)
    labels = np.empty((len(centers), len(pilot)), np.int32)
    best, least = None, 0.8 * count * (columns + RANKING)
    for width in WIDTHS:
        fixed = (width + MEASURING * len(centers)) * columns + count * (width + 2 * RANKING)
        if width > 1 + centers.axes.shape[1] or fixed >= least:
            break
        bounds = Bounds.of(centers, origin, centers.axes[:, : width - 1], dtype)
        measured = label(pilot, frame, stack, bounds, labels) / len(pilot)
        if (cost := fixed + MEASURING * columns * measured) < least:
            best, least = bounds, cost
    return best, int(least // columns) if best else count


@inlined
def _shorten(tile: Tile, bounds: Bounds, limit: float, short: Tile, ahead: Array) -> None:
    """Write the short rows, with their squared lengths, and a slack that covers any rounding."""
    last = short.rows.shape[1] - 1
    for start in range(0, last, PANEL):
        score(tile, bounds.axes, start, ahead)
        for i in range(TILE):
            for j in range(np.uint64(min(PANEL, last + 1 - start))):
                short.rows[i, np.uint64(start) + j] = -tile.scores[j, i]
    for i in range(TILE):
        length = rest = direct(tile.rows, i, bounds.origin, 0)
        for j in range(np.uint64(last)):
            rest -= short.rows[i, j] * short.rows[i, j]
        slack = limit * (length + tile.lengths[0, i])
        short.rows[i, last] = np.sqrt(max(rest, 0) + slack)  # Too long only loosens the bound.
        short.lengths[0, i], short.carried[0, i] = length, slack


@inlined
def _at_least(tile: Tile, i: int, points: Points, c: int) -> float:
    """A squared distance over the columns that fill long vectors, which is quick."""
    step, squares = lane_count(tile.rows), filled(tile.rows, 0)
    for j in range(0, tile.rows.shape[1] - step + 1, step):
        difference = lanes(tile.rows, i, j) - lanes(points.rows, c, j)
        squares += difference * difference
    return total(squares)


@kernel
def label(values: Array, frame: Frame, stack: Stack, bounds: Bounds, out: Array) -> int:
    """Write the labels, (labelings, rows), and count the centres that had to be measured."""
    tile, points, limit = new_tile(frame), stack.points, stack.limit
    short = new_tile(Frame(buffer(2, bounds.short.columns, frame.terms), False))
    scores = buffer(np.diff(bounds.starts).max() + PANEL, TILE, frame.terms)
    nearest, ceilings = buffer(1, TILE, scores), buffer(1, TILE, scores)
    labels, measured = np.empty((1, TILE), np.int32), 0
    for first in range(0, len(values), TILE):
        count = load(values, first, frame, tile)
        _shorten(tile, bounds, limit, short, values[first + TILE :])
        for at in range(len(out)):
            base, k = stack.offsets[at], stack.offsets[at + 1] - stack.offsets[at]
            own = slice(bounds.starts[at], bounds.starts[at + 1])
            centers = Points(bounds.short.rows[own], bounds.short.halves[own], bounds.short.columns)
            for start in range(0, k, PANEL):
                panel = Tile(
                    short.rows, short.lengths, short.columns, scores[start:], short.carried
                )
                score(panel, centers, start, values[first + TILE :])

            # The centre with the least bound is likely the nearest, so it sets a low ceiling.
            for i in range(0, TILE, lane_count(scores)):
                best, guess = lanes(scores, 0, i), filled(scores, 0)
                for c in range(1, k):
                    value = lanes(scores, c, i)
                    guess, best = where(value < best, c, guess), where(value < best, value, best)
                store(labels, 0, i, guess)
            for i in range(TILE):
                nearest[0, i] = exact(tile, i, points, base + labels[0, i])
                reach = nearest[0, i] * (1 + limit) + short.carried[0, i] - short.lengths[0, i]
                ceilings[0, i] = reach / 2 if i < count else -np.inf

            for c in range(k):
                for i in range(0, TILE, lane_count(scores)):
                    doubts = bits(lanes(scores, c, i) <= lanes(ceilings, 0, i))
                    while doubts:
                        row = i + lowest_bit(doubts)
                        doubts &= doubts - 1
                        measured += 1
                        least = nearest[0, row]
                        if c == labels[0, row]:
                            continue
                        if _at_least(tile, row, points, base + c) <= least * (1 + limit):
                            squared = exact(tile, row, points, base + c)
                            if squared < least or (squared == least and c < labels[0, row]):
                                nearest[0, row], labels[0, row] = squared, c
            for i in range(count):
                out[at, first + i] = labels[0, i]
    return measured
