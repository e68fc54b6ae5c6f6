"""A tile of rows in working coordinates, with room to measure them."""

from typing import NamedTuple

import numpy as np

from ...data.block import Array
from ...data.space import Space
from ..compiled.jit import inlined, inner
from ..compiled.layout import TILE, buffer, padded
from ..compiled.simd import SPAN, last_span, prefetch, span, store, total, widened

PANEL = 64  # points per product, and
DEPTH = 96  # columns per step of it: the tile's part and the scores stay in the first cache


class Frame(NamedTuple):
    """A `Space`, as kernels take it."""

    terms: Array  # the shift, then the factor
    spherical: bool

    @classmethod
    def of(cls, space: Space) -> "Frame":
        return cls(padded(np.array([space.shift, space.factor]), space.dtype), space.spherical)

    @property
    def width(self) -> int:
        return self.terms.shape[1]


class Tile(NamedTuple):
    """Lines run across the tile's rows. Past the data's end lie rows of an earlier tile."""

    rows: Array  # padded
    lengths: Array  # one line: the rows' squared lengths
    columns: Array  # a line for each of DEPTH columns
    scores: Array  # a line for each point of a panel
    carried: Array  # three lines for whatever must outlast a panel


@inner
def new_tile(frame: Frame) -> Tile:
    terms = frame.terms
    return Tile(
        buffer(TILE, terms.shape[1], terms),
        buffer(1, TILE, terms),
        buffer(DEPTH, TILE, terms),
        buffer(PANEL, TILE, terms),
        buffer(3, TILE, terms),
    )


@inlined
def load(values: Array, first: int, frame: Frame, tile: Tile) -> int:
    """Convert the rows from `first`, and count them. A zero row has no direction: NaN."""
    rows, lengths, terms = tile.rows, tile.lengths, frame.terms
    count, last = min(TILE, len(values) - first), terms.shape[1] - SPAN
    shift, factor = span(terms, 0, last), span(terms, 1, last)
    for i in range(count):
        prefetch(values, first + i + TILE, 0)
        end = (last_span(values, first + i, last) - shift) * factor
        squares = end * end
        for j in range(0, last, SPAN):
            row = (span(values, first + i, j) - span(terms, 0, j)) * span(terms, 1, j)
            store(rows, i, j, row)
            squares += row * row
        store(rows, i, last, end)
        lengths[0, i] = total(squares)
    if frame.spherical:
        for i in range(count):
            wide = widened(span(terms, 1, 0)) * 0
            for j in range(0, terms.shape[1], SPAN):
                wide += widened(span(rows, i, j)) * span(rows, i, j)
            inverse = 1 / np.sqrt(total(wide))
            for j in range(0, terms.shape[1], SPAN):
                store(rows, i, j, widened(span(rows, i, j)) * inverse)
            lengths[0, i] = inverse * inverse * total(wide)
    return count


@inlined
def finite(tile: Tile) -> bool:
    sound = True
    for i in range(TILE):
        sound &= tile.lengths[0, i] < np.inf
    return sound
