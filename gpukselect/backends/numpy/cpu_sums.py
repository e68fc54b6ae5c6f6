"""Sum rows by their labels, in float64.

Rows that share their label in each of a few labelings meet in one bucket, found by a hash of those
labels, and only the bucket is added to its clusters. So one addition serves several k.
"""

from typing import NamedTuple

import numpy as np

from ...data.block import Array
from ..compiled.jit import inlined, inner, kernel
from ..compiled.layout import TILE, add_span, buffer
from ..compiled.simd import SPAN, lane_count, lanes, root, store, transpose
from .cpu_nearest import Labels, Stack, nearest, write
from .panels import exact
from .tiles import Frame, load, new_tile

GROUP = SPAN  # labelings to a bucket: their distances fill one span, and the squares another
RECORD = 2 * GROUP
BUCKET_VALUES = 2**16  # in all the buckets, which stay in the second cache
SLOT_BITS = 13


class Buckets(NamedTuple):
    """Bucket 0 is never used, so a slot that holds 0 is free."""

    sums: Array  # the distances, their squares, then the columns
    weights: Array
    clusters: Array  # one for each labeling of the group, or −1
    keys: Array
    slots: Array  # the latest bucket for each value of a key's leading bits


class Entries(NamedTuple):
    """What a tile's rows bring to their buckets, for one group of labelings."""

    keys: Array
    lines: Array  # the distances, then their squares
    records: Array  # the same, a row at a time


@inlined
def _enter(labels: Array, squared: Array, group: int, entries: Entries) -> None:
    keys, lines, records = entries
    for i in range(TILE):
        keys[i] = group << 32
    for at in range(min(GROUP, len(labels) - group)):
        for i in range(0, TILE, lane_count(lines)):
            store(lines, at, i, root(lanes(squared, group + at, i)))
            store(lines, GROUP + at, i, lanes(squared, group + at, i))
        for i in range(TILE):
            mixed = keys[i] + np.uint32(labels[np.uint64(group + at), i] + 1)
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            keys[i] = mixed ^ (mixed >> np.uint64(32))
    for i in range(0, TILE, SPAN):
        transpose(lines, 0, i, records, i, 0)
        transpose(lines, GROUP, i, records, i, GROUP)


@inlined
def _add(rows: Array, records: Array, i: int, weight: float, buckets: Buckets, bucket: int) -> None:
    buckets.weights[bucket] += weight
    if weight > 0:  # A row with no weight may be infinitely far.
        add_span(records, i, 0, weight, buckets.sums, bucket, 0)
        add_span(records, i, GROUP, weight, buckets.sums, bucket, GROUP)
    add_span(rows, i, 0, weight, buckets.sums, bucket, RECORD)
    for j in range(SPAN, rows.shape[1], SPAN):
        add_span(rows, i, j, weight, buckets.sums, bucket, RECORD + j)


@inner
def _empty(buckets: Buckets, last: int, totals: Array, sums: Array) -> None:
    """Move the buckets up to `last` to their clusters."""
    for bucket in range(1, last + 1):
        for at in range(GROUP):
            c = buckets.clusters[bucket, at]
            if c >= 0:
                totals[c, 0] += buckets.weights[bucket]
                totals[c, 1] += buckets.sums[bucket, at]
                totals[c, 2] += buckets.sums[bucket, GROUP + at]
                for j in range(0, sums.shape[1], SPAN):
                    add_span(buckets.sums, bucket, RECORD + j, 1.0, sums, c, j)
        for j in range(buckets.sums.shape[1]):
            buckets.sums[bucket, j] = 0
        buckets.weights[bucket], buckets.keys[bucket] = 0, 0


@kernel
def cluster_sums(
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
    lines, records = buffer(RECORD, TILE, frame.terms), buffer(TILE, RECORD, frame.terms)
    entries = Entries(np.zeros(TILE, np.uint64), lines, records)
    room = max(256, BUCKET_VALUES // (RECORD + width))
    room = 1 + TILE + min(room, len(values) if labelings > 1 else 2 * len(totals))
    buckets = Buckets(
        buffer(room, RECORD + width, sums),
        np.zeros(room),
        np.zeros((room, GROUP), np.int32),
        np.zeros(room, np.uint64),
        np.zeros(2**SLOT_BITS, np.uint16),
    )
    places, used = np.zeros(TILE, np.uint16), 0

    for first in range(0, len(values), TILE):
        count = load(values, first, frame, tile)
        for at in range(len(given)):
            for i in range(count):
                labels[at, i] = given[at, first + i]
                squared[at, i] = exact(tile, i, stack.points, offsets[at] + labels[at, i])
        if len(given) == 0:
            nearest(tile, stack, True, labels, squared, values[first + TILE :])
        write(labels, stack, count, out, first)

        for group in range(0, labelings, GROUP):
            _enter(labels, squared, group, entries)
            if used + TILE >= room:
                _empty(buckets, used, totals, sums)
                used = 0
            for i in range(np.uint64(count)):
                key = entries.keys[i] | np.uint64(1)
                slot = key >> np.uint64(64 - SLOT_BITS)
                if (
                    buckets.keys[buckets.slots[slot]] != key
                ):  # The bucket that was there keeps its sums.
                    used += 1
                    buckets.slots[slot], buckets.keys[used] = used, key
                    for at in range(group, group + GROUP):
                        cluster = offsets[at] + labels[at, i] if at < labelings else -1
                        buckets.clusters[used, at - group] = cluster
                places[i] = buckets.slots[slot]
            for i in range(np.uint64(count)):
                _add(tile.rows, records, i, weights[np.uint64(first) + i], buckets, places[i])
    _empty(buckets, used, totals, sums)
