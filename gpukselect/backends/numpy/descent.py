"""Lloyd's algorithm for many small problems over the same few points."""

import numpy as np

from ...compiled import inner, kernel
from ...data.block import Array


@inner
def _measure(columns: Array, center: Array, out: Array) -> None:
    """Squared distances from one centre to every point, four columns at a time."""
    whole = len(columns) // 4 * 4
    for i in range(len(out)):
        out[i] = 0
    for j in range(0, whole, 4):
        x0, x1, x2, x3 = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        c0, c1, c2, c3 = center[j], center[j + 1], center[j + 2], center[j + 3]
        for i in range(len(out)):
            a, b, c, d = x0[i] - c0, x1[i] - c1, x2[i] - c2, x3[i] - c3
            out[i] += a * a + b * b + c * c + d * d
    for j in range(whole, len(columns)):
        x0, c0 = columns[j], center[j]
        for i in range(len(out)):
            out[i] += (x0[i] - c0) * (x0[i] - c0)


@inner
def _rank(squared: Array, c: int, best: Array, label: Array) -> None:
    for i in range(len(best)):
        wins = squared[i] < best[i]
        best[i] = squared[i] if wins else best[i]
        label[i] = c if wins else label[i]


@inner
def _descend(
    points: Array, columns: Array, weights: Array, centers: Array, steps: int, labels: Array
) -> float:
    """Move `centers` and fill `labels`; return the inertia. `columns` is `points` transposed.

    Only clusters that gained or lost a point are summed and measured again.
    """
    k, width = centers.shape
    count = len(points)
    squared = np.empty((k, count), points.dtype)
    center = np.empty(width, points.dtype)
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
        for c in range(k):
            _rank(squared[c], np.int32(c), best, nearest)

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
