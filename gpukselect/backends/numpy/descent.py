"""Lloyd's algorithm for many small problems over the same few points."""

import numpy as np

from ...compiled import inner, kernel
from ...data.block import Array


@inner
def _measure(columns: Array, center: Array, out: Array) -> None:
    """Squared distances from one centre to every point, four columns at a time."""
    for j in range(0, len(columns), 4):
        x0, x1, x2, x3 = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        c0, c1, c2, c3 = center[j], center[j + 1], center[j + 2], center[j + 3]
        for i in range(len(out)):
            a, b, c, d = x0[i] - c0, x1[i] - c1, x2[i] - c2, x3[i] - c3
            total = a * a + b * b + c * c + d * d
            out[i] = out[i] + total if j else total


@inner
def _rank(squared: Array, c: int, best: Array, label: Array) -> None:
    """Enter the four centres from c. Past the last one it is entered again, and cannot win."""
    last = len(squared) - 1
    s0, s1 = squared[c], squared[min(c + 1, last)]
    s2, s3 = squared[min(c + 2, last)], squared[min(c + 3, last)]
    for i in range(len(best)):
        x, at = best[i], label[i]
        x, at = (s0[i], np.int32(c)) if s0[i] < x else (x, at)
        x, at = (s1[i], np.int32(c + 1)) if s1[i] < x else (x, at)
        x, at = (s2[i], np.int32(c + 2)) if s2[i] < x else (x, at)
        best[i], label[i] = (s3[i], np.int32(c + 3)) if s3[i] < x else (x, at)


@inner
def _descend(
    points: Array, columns: Array, weights: Array, centers: Array, steps: int, labels: Array
) -> float:
    """Move `centers` and fill `labels`; return the inertia.

    `columns` is `points` transposed, with rows of zeros up to a multiple of four.
    Only clusters that gained or lost a point are summed and measured again.
    """
    k, width = centers.shape
    count = len(points)
    squared = np.empty((k, count), points.dtype)
    center = np.zeros(len(columns), points.dtype)
    best = np.empty(count, points.dtype)
    nearest = np.empty(count, np.int32)
    sums = np.zeros((k, width))
    mass = np.zeros(k)
    members = np.zeros(k, np.int64)
    changed = np.ones(k, np.int64)

    for step in range(steps + 1):
        for c in range(k):
            if changed[c]:
                for j in range(width):
                    if members[c]:
                        centers[c, j] = sums[c, j] / mass[c]
                    center[j] = centers[c, j]
                _measure(columns, center, squared[c])
                changed[c] = 0
        if step == steps:
            break

        for i in range(count):
            best[i], nearest[i] = np.inf, 0
        for c in range(0, k, 4):
            _rank(squared, c, best, nearest)

        moves = 0
        for i in range(count):
            old, new, w = labels[i], nearest[i], weights[i]
            if step and old == new:
                continue
            moves += 1
            labels[i], changed[new] = new, 1
            members[new] += 1
            mass[new] += w
            for j in range(width):
                sums[new, j] += w * points[i, j]
            if step:
                changed[old] = 1
                members[old] -= 1
                mass[old] -= w
                for j in range(width):
                    sums[old, j] -= w * points[i, j]
        if moves == 0:
            break

    inertia = 0.0
    for i in range(count):
        inertia += weights[i] * squared[labels[i], i]
    return inertia


@kernel
def descend_many(
    points: Array,
    columns: Array,
    weights: Array,
    centers: Array,
    offsets: Array,
    first: int,
    stride: int,
    steps: int,
    inertia: Array,
    labels: Array,
) -> None:
    """Solve every `stride`-th problem, from `first`."""
    for at in range(first, len(inertia), stride):
        own = centers[offsets[at] : offsets[at + 1]]
        inertia[at] = _descend(points, columns, weights, own, steps, labels[at])
