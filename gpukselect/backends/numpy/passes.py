"""Kernels for a pass over rows. Each converts a tile, reduces it and keeps nothing per row.

`frame` is (shift, factor, spherical), from a `Space`. `stack` is (centres, −2 × centres, their
squared lengths, offsets, tie margin, cancellation limit), from `Centers`.
"""

from typing import Any

import numpy as np

from ...compiled import inner, kernel
from ...data.block import Array
from .. import formulas
from ..formulas import SAME_POINT

TILE = 512  # rows, or half as many if they are wide
PANEL = 256  # centres per product, so that the scores stay in cache

_priority = inner(formulas.priority)


@kernel
def prepare(values: Array, frame: Any, rows: Array, lengths: Array) -> None:
    """Write the working rows and their squared lengths. A zero row has no direction: NaN."""
    shift, factor, spherical = frame
    for i in range(len(values)):
        length = rows.dtype.type(0)
        for j in range(values.shape[1]):
            value = (values[i, j] - shift[j]) * factor[j]
            rows[i, j] = value
            length += value * value
        if spherical:
            wide = 0.0
            for j in range(values.shape[1]):
                wide += np.float64(rows[i, j]) * rows[i, j]
            inverse = 1 / np.sqrt(wide)
            for j in range(values.shape[1]):
                rows[i, j] *= inverse
            length = rows.dtype.type(inverse * inverse * wide)
        lengths[i] = length


@kernel
def moments(rows: Array, weights: Array, origin: Array, sums: Array, squares: Array) -> None:
    for i in range(len(rows)):
        weight = weights[i]
        for j in range(rows.shape[1]):
            step = rows[i, j] - origin[j]
            sums[j] += weight * step
            squares[j] += weight * step * step


@inner
def _direct(rows: Array, i: int, centers: Array, c: int) -> float:
    total = rows.dtype.type(0)
    for j in range(rows.shape[1]):
        step = rows[i, j] - centers[c, j]
        total += step * step
    return total


@inner
def _enter(best: float, second: float, label: int, score: float, c: int) -> Any:
    wins = score < best
    loser = best if wins else score
    return score if wins else best, loser if loser < second else second, c if wins else label


@inner
def _rank(scores: Array, biases: Array, c: int, best: Array, second: Array, label: Array) -> None:
    """Enter up to four centres, the first of them numbered c, with one store for each row."""
    last, never = len(scores) - 1, scores.dtype.type(np.inf)
    s0, s1, s2, s3 = scores[0], scores[min(1, last)], scores[min(2, last)], scores[last]
    b0, b1 = biases[0], biases[1] if last >= 1 else never
    b2, b3 = biases[2] if last >= 2 else never, biases[3] if last >= 3 else never
    for i in range(len(best)):
        x, y, at = _enter(best[i], second[i], label[i], s0[i] + b0, np.int32(c))
        x, y, at = _enter(x, y, at, s1[i] + b1, np.int32(c + 1))
        x, y, at = _enter(x, y, at, s2[i] + b2, np.int32(c + 2))
        best[i], second[i], label[i] = _enter(x, y, at, s3[i] + b3, np.int32(c + 3))


@inner
def _settle(
    rows: Array, lengths: Array, stack: Any, at: int, best: Array, second: Array, label: Array
) -> None:
    """Turn scores into squared distances, measuring directly wherever rounding could matter."""
    centers, _, _, offsets, margin, limit = stack
    doubts = 0
    for i in range(len(best)):
        squared = best[i] + lengths[i]
        second[i] = second[i] - best[i] - margin * (lengths[i] + squared)
        best[i] = squared
        doubts += (second[i] <= 0) | (squared < limit * lengths[i])
    if doubts == 0:
        return
    for i in range(len(best)):
        if second[i] <= 0:
            best[i] = np.inf
            for c in range(offsets[at], offsets[at + 1]):
                squared = _direct(rows, i, centers, c)
                if squared < best[i]:
                    best[i], label[i] = squared, c - offsets[at]
        elif best[i] < limit * lengths[i]:
            best[i] = _direct(rows, i, centers, offsets[at] + label[i])
        if best[i] <= SAME_POINT * lengths[i]:
            best[i] = 0


@inner
def _nearest(
    rows: Array, lengths: Array, stack: Any, scores: Array, labels: Array, squared: Array
) -> None:
    """Fill labels and squared, (labelings, tile). Rows lie along the vector lanes."""
    _, doubled, biases, offsets, _, _ = stack
    second = np.empty(len(rows), rows.dtype)
    for at in range(len(labels)):
        best, label = squared[at], labels[at]
        for i in range(len(rows)):
            best[i], second[i], label[i] = np.inf, np.inf, 0
        c = offsets[at]
        while c < offsets[at + 1]:
            line = c % PANEL
            if line == 0:
                panel = doubled[c : c + PANEL]
                np.dot(panel, rows.T, scores[: len(panel)])
            count = min(4, offsets[at + 1] - c, PANEL - line)
            _rank(scores[line : line + count], biases[c:], c - offsets[at], best, second, label)
            c += count
        _settle(rows, lengths, stack, at, best, second, label)


@inner
def _buffers(values: Array, stack: Any) -> Any:
    """Working rows, their lengths, scores, labels and squared distances for one tile."""
    size = min(TILE if values.shape[1] <= 64 else TILE // 2, len(values))
    labelings, dtype = len(stack[3]) - 1, values.dtype
    return (
        np.empty((size, values.shape[1]), dtype),
        np.empty(size, dtype),
        np.empty((min(PANEL, len(stack[0])), size), dtype),
        np.empty((labelings, size), np.int32),
        np.empty((labelings, size), dtype),
    )


@kernel
def label(values: Array, frame: Any, stack: Any, out: Array) -> bool:
    """Write every labeling's labels, and return whether every row is finite."""
    rows, lengths, scores, labels, squared = _buffers(values, stack)
    finite = True
    for first in range(0, len(values), len(rows)):
        tile = values[first : first + len(rows)]
        prepare(tile, frame, rows, lengths)
        _nearest(rows, lengths, stack, scores, labels, squared)
        _store(labels, len(tile), out, first)
        for i in range(len(tile)):
            finite &= lengths[i] < np.inf
    return finite


@kernel
def reach(values: Array, weights: Array, frame: Any, stack: Any, out: Array, masses: Array) -> None:
    """Write each row's squared distance to its centre, and add its weight to that centre's mass.

    The distances are direct, since the product's rounding depends on a row's place in its tile,
    and a draw must not depend on how the rows are cut.
    """
    rows, lengths, scores, labels, squared = _buffers(values, stack)
    for first in range(0, len(values), len(rows)):
        tile = values[first : first + len(rows)]
        prepare(tile, frame, rows, lengths)
        _nearest(rows, lengths, stack, scores, labels, squared)
        for i in range(len(tile)):
            out[first + i] = squared[0, i] and _direct(rows, i, stack[0], labels[0, i])
            masses[labels[0, i]] += weights[first + i]


@inner
def _store(labels: Array, count: int, out: Array, first: int) -> None:
    for at in range(len(out)):
        source, target = labels[at], out[at, first:]
        for i in range(count):
            target[i] = source[i]


@kernel
def priorities(
    start: int, seed: int, base: float, weights: Array, importances: Array, out: Array
) -> None:
    """`importances` comes holding the squared distances."""
    for i in range(len(out)):
        importances[i] = weights[i] * (base + importances[i]) if weights[i] > 0 else 0
        out[i] = _priority(np.uint64(start + i), np.uint64(seed), importances[i])


@inner
def _empty_cell(cells: Array, owners: Array, slot: int, sums: Array) -> None:
    for at in range(owners.shape[1]):
        c = owners[slot, at]
        for j in range(cells.shape[1]):
            sums[c, j] += cells[slot, j]
    for j in range(cells.shape[1]):
        cells[slot, j] = 0


@kernel
def tally(
    values: Array,
    weights: Array,
    frame: Any,
    stack: Any,
    given: bool,
    out: Array,
    totals: Array,
    sums: Array,
) -> None:
    """Add the rows to `totals` and `sums`, by the labels in `out` if `given`, else writing them.

    Rows that share their label in every labeling meet in one cell of a small hash table, and only
    the cell is added to each labeling. That is about one addition per row, not one per labeling.
    """
    centers, offsets = stack[0], stack[3]
    rows, lengths, scores, labels, squared = _buffers(values, stack)
    bits = 4
    while bits < 12 and (values.shape[1] << bits) < 2**19 and (4 << bits) < len(values):
        bits += 1
    cells = np.zeros((1 << bits, values.shape[1]))
    owners = np.empty((1 << bits, len(labels)), np.int32)
    keys = np.zeros(1 << bits, np.uint64)  # 0 marks a free cell
    hashes = np.empty(len(rows), np.uint64)
    distances = np.empty(len(rows), rows.dtype)

    for first in range(0, len(values), len(rows)):
        tile, weight = values[first : first + len(rows)], weights[first : first + len(rows)]
        prepare(tile, frame, rows, lengths)
        if given:
            for at in range(len(labels)):
                for i in range(len(tile)):
                    labels[at, i] = out[at, first + i]
                    direct = _direct(rows, i, centers, offsets[at] + labels[at, i])
                    squared[at, i] = 0 if direct <= SAME_POINT * lengths[i] else direct
        else:
            _nearest(rows, lengths, stack, scores, labels, squared)
            _store(labels, len(tile), out, first)

        for i in range(len(tile)):
            hashes[i] = 1
        for at in range(len(labels)):
            label, square, total = labels[at], squared[at], totals[offsets[at] :]
            for i in range(len(tile)):
                mixed = (hashes[i] + np.uint64(label[i])) * np.uint64(0x9E3779B97F4A7C15)
                hashes[i] = mixed ^ (mixed >> np.uint64(32))
                square[i] = square[i] if weight[i] > 0 else 0
                distances[i] = np.sqrt(square[i])
            for i in range(len(tile)):
                c, w = np.uint32(label[i]), weight[i]
                total[c, 0] += w
                total[c, 1] += w * distances[i]
                total[c, 2] += w * square[i]

        for i in range(len(tile)):
            slot, key, w = hashes[i] >> np.uint64(64 - bits), hashes[i] | np.uint64(1), weight[i]
            if keys[slot] != key:
                if keys[slot]:
                    _empty_cell(cells, owners, np.int64(slot), sums)
                keys[slot] = key
                for at in range(len(labels)):
                    owners[slot, at] = offsets[at] + labels[at, i]
            for j in range(rows.shape[1]):
                cells[slot, j] += w * rows[i, j]

    for cell in range(len(keys)):
        if keys[cell]:
            _empty_cell(cells, owners, cell, sums)
