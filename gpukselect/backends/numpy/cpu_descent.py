"""Lloyd's algorithm for many small problems over the same few points."""

import numpy as np

from ...data.block import Array
from ..compiled.jit import inlined, inner, kernel
from ..compiled.layout import TILE, Cloud, add_span, buffer
from ..compiled.simd import SPAN, bits, filled, lane_count, lanes, lowest_bit, store, where


@inlined
def _measure(lines: Array, centers: Array, stale: Array, count: int, squared: Array) -> None:
    """Squared distances to the first `count` centres that `stale` lists, two at a time."""
    k, width = centers.shape
    for tile in range(len(squared) // k):
        for at in range(0, count, 2):
            a, b = stale[np.uint64(at)], stale[np.uint64(min(at + 1, count - 1))]
            for i in range(0, TILE, lane_count(lines)):
                first = second = filled(lines, 0)
                for j in range(width):
                    x = lanes(lines, tile * width + j, i)
                    one, other = x - centers[a, j], x - centers[b, j]
                    first += one * one
                    second += other * other
                store(squared, tile * k + np.int64(a), i, first)
                store(squared, tile * k + np.int64(b), i, second)


@inner
def _descend(cloud: Cloud, centers: Array, steps: int, squared: Array, labels: Array) -> float:
    """Move `centers` and fill `labels`; return the inertia.

    Only clusters that gained or lost a point are summed and measured again.
    """
    (rows, lines, weights), (k, width) = cloud, centers.shape
    rounded, sums = np.empty((k, width), rows.dtype), buffer(k, rows.shape[1], centers)
    mass, members, changed = np.zeros(k), np.zeros(k, np.int64), np.zeros(k, np.int64)
    stale, nearest = np.zeros(k, np.uint64), buffer(len(rows) // TILE, TILE, rows)

    for step in range(steps + 1):
        count = 0
        for c in range(k):
            if changed[c] == step:
                for j in range(width):
                    if members[c]:
                        centers[c, j] = sums[c, j] / mass[c]
                    rounded[c, j] = centers[c, j]
                stale[count] = c
                count += 1
        _measure(lines, rounded, stale, count, squared)
        if step == steps or count == 0:
            break

        for tile in range(len(nearest)):
            for i in range(0, TILE, lane_count(lines)):
                best, label = lanes(squared, tile * k, i), filled(lines, 0)
                for c in range(1, k):
                    value = lanes(squared, tile * k + c, i)
                    label = where(value < best, c, label)
                    best = where(value < best, value, best)
                before = lanes(nearest, tile, i) if step else filled(lines, -1)
                moved = bits(label != before)
                store(nearest, tile, i, label)
                while moved:
                    lane = np.uint64(i + lowest_bit(moved))
                    moved &= moved - 1
                    point = np.uint64(tile * TILE) + lane
                    if point >= np.uint64(len(weights)):
                        break
                    old, new = np.uint32(labels[point]), np.uint32(nearest[tile, lane])
                    labels[point], weight = new, weights[point]
                    changed[new] = step + 1
                    members[new] += 1
                    mass[new] += weight
                    for j in range(0, rows.shape[1], SPAN):
                        add_span(rows, point, j, weight, sums, new, j)
                    if step:
                        changed[old] = step + 1
                        members[old] -= 1
                        mass[old] -= weight
                        for j in range(0, rows.shape[1], SPAN):
                            add_span(rows, point, j, -weight, sums, old, j)

    inertia = 0.0
    for i in range(len(weights)):
        inertia += weights[i] * squared[np.uint64(i // TILE * k + labels[i]), i % TILE]
    return inertia


@kernel
def descend_many(
    cloud: Cloud,
    centers: Array,
    offsets: Array,
    first: int,
    stride: int,
    steps: int,
    inertia: Array,
    labels: Array,
) -> None:
    """Solve every `stride`-th problem, from `first`."""
    widest, tiles = 0, len(cloud.rows) // TILE
    for at in range(len(inertia)):
        widest = max(widest, offsets[at + 1] - offsets[at])
    squared = buffer(tiles * widest, TILE, cloud.rows)
    for at in range(first, len(inertia), stride):
        own = centers[offsets[at] : offsets[at + 1]]
        inertia[at] = _descend(cloud, own, steps, squared[: tiles * len(own)], labels[at])
