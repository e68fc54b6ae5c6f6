"""Sum rows by their labels, in float64.

Rows that share their label in each of a few labelings meet in one cell, found by a hash of those
labels, and only the cell is added to its clusters. So one addition serves several k.
"""

from typing import NamedTuple

import numpy as np

from ...compiled.jit import inner, kernel
from ...compiled.layout import TILE, add_span, buffer
from ...compiled.simd import SPAN, lane_count, lanes, root, store, transpose
from ...data.block import Array
from .nearest import Labels, Stack, exact, nearest, write
from .tiles import Frame, load, new_tile

GROUP = SPAN // 2  # labelings to a cell: their distances and the squares fill one vector
CELL_VALUES = 2**16  # in all the cells, which stay in the second cache
SLOT_BITS = 13


class Cells(NamedTuple):
    """Cell 0 is never used, so a slot that holds 0 is free."""

    sums: Array  # the distances, their squares, then the columns
    weights: Array
    clusters: Array  # one for each labeling of the group, or −1
    keys: Array


@inner
def _empty(cells: Cells, last: int, totals: Array, sums: Array) -> None:
    """Move the cells up to `last` to their clusters."""
    for cell in range(1, last + 1):
        for at in range(GROUP):
            c = cells.clusters[cell, at]
            if c >= 0:
                totals[c, 0] += cells.weights[cell]
                totals[c, 1] += cells.sums[cell, at]
                totals[c, 2] += cells.sums[cell, GROUP + at]
                for j in range(0, sums.shape[1], SPAN):
                    add_span(cells.sums, cell, SPAN + j, 1.0, sums, c, j)
        for j in range(cells.sums.shape[1]):
            cells.sums[cell, j] = 0
        cells.weights[cell], cells.keys[cell] = 0, 0


@kernel
def tally(
    values: Array,
    weights: Array,
    given: Array,
    frame: Frame,
    stack: Stack,
    out: Labels,
    totals: Array,
    sums: Array,
) -> None:
    """Add the rows to `totals` and `sums` by the `given` labels, or if none by nearest centre."""
    tile, offsets, width = new_tile(frame), stack.offsets, sums.shape[1]
    labelings = len(offsets) - 1
    labels, squared = np.zeros((labelings, TILE), np.int32), buffer(labelings, TILE, frame.terms)
    lines, records = buffer(SPAN, TILE, frame.terms), buffer(TILE, SPAN, frame.terms)
    hashes, slots = np.zeros(TILE, np.uint64), np.zeros(2**SLOT_BITS, np.uint16)
    room = max(256, CELL_VALUES // (SPAN + width))
    room = 1 + min(room, len(values) if labelings > 1 else 2 * len(totals))
    cells, used = (
        Cells(
            buffer(room, SPAN + width, sums),
            np.zeros(room),
            np.zeros((room, GROUP), np.int32),
            np.zeros(room, np.uint64),
        ),
        0,
    )

    for first in range(0, len(values), TILE):
        count = load(values, first, frame, tile)
        for at in range(len(given)):
            for i in range(count):
                labels[at, i] = given[at, first + i]
                squared[at, i] = exact(tile, i, stack.points, offsets[at] + labels[at, i])
        if len(given) == 0:
            nearest(tile, stack, True, labels, squared, values[first + TILE :])
        write(labels, count, out, first)

        for group in range(0, labelings, GROUP):
            members = min(GROUP, labelings - group)
            for i in range(TILE):
                hashes[i] = group << 32
            for at in range(members):
                for i in range(0, TILE, lane_count(lines)):
                    store(lines, at, i, root(lanes(squared, group + at, i)))
                    store(lines, GROUP + at, i, lanes(squared, group + at, i))
                for i in range(TILE):
                    mixed = hashes[i] + np.uint32(labels[np.uint64(group + at), i] + 1)
                    mixed *= np.uint64(0x9E3779B97F4A7C15)
                    hashes[i] = mixed ^ (mixed >> np.uint64(32))
            for i in range(0, TILE, SPAN):
                transpose(lines, 0, i, records, i, 0)

            for i in range(np.uint64(count)):
                key, weight = hashes[i] | np.uint64(1), weights[np.uint64(first) + i]
                slot = key >> np.uint64(64 - SLOT_BITS)
                if cells.keys[slots[slot]] != key:  # A cell that loses its slot keeps its sums.
                    if used + 1 == room:
                        _empty(cells, used, totals, sums)
                        used = 0
                    used += 1
                    slots[slot], cells.keys[used] = used, key
                    for at in range(GROUP):
                        own = group + min(at, members - 1)
                        cells.clusters[used, at] = (
                            offsets[own] + labels[own, i] if at < members else -1
                        )
                cell = slots[slot]
                cells.weights[cell] += weight
                if weight > 0:  # A row with no weight may be infinitely far.
                    add_span(records, i, 0, weight, cells.sums, cell, 0)
                add_span(tile.rows, i, 0, weight, cells.sums, cell, SPAN)
                for j in range(SPAN, width, SPAN):
                    add_span(tile.rows, i, j, weight, cells.sums, cell, SPAN + j)
    _empty(cells, used, totals, sums)
