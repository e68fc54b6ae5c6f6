"""Sums of pairwise distances by cluster. Each distance is computed once, for every labeling."""

from typing import Any

import numpy as np

from ...compiled.jit import inner, kernel
from ...data.block import Array

TILE = 256  # reference rows per product
NARROW = 4  # up to this many columns, direct differences beat a product
FLUSH = 2048  # reference rows summed in the working type before moving to float64


@inner
def _direct(columns: Array, row: Array, absolute: bool, out: Array) -> None:
    for i in range(len(out)):
        out[i] = 0
    for j in range(len(row)):
        column, value = columns[j], row[j]
        for i in range(len(out)):
            step = column[i] - value
            out[i] += abs(step) if absolute else step * step


@inner
def _from_products(
    queries: Array, lengths: Array, row: Array, length: float, limit: float, out: Array
) -> None:
    """Turn −2 q·r into |q − r|², by direct differences where the sum cancels."""
    doubts = False
    for i in range(len(out)):
        out[i] += lengths[i] + length
        doubts |= out[i] < limit * length
    if doubts:
        for i in range(len(out)):
            if out[i] < limit * length:
                total = out.dtype.type(0)
                for j in range(len(row)):
                    step = queries[i, j] - row[j]
                    total += step * step
                out[i] = total


@inner
def _add(source: Array, target: Array) -> None:
    for i in range(len(target)):
        target[i] += source[i]


@kernel
def add_distances(
    queries: Array,
    columns: Array,
    query_lengths: Array,
    runs: Any,
    lengths: Array,
    absolute: bool,
    root: bool,
    limit: float,
    out: Array,
) -> None:
    """`columns` is `queries` transposed. Queries lie along the vector lanes."""
    rows, weights, starts, clusters = runs
    count, dtype = len(queries), queries.dtype
    direct = absolute or queries.shape[1] <= NARROW
    doubled = np.empty(columns.shape, dtype)
    for j in range(len(columns)):
        for i in range(count):
            doubled[j, i] = -2 * columns[j, i]
    tile = np.empty((TILE, count), dtype)
    run_sum = np.zeros(count, dtype)
    partial = np.zeros((len(out), count), dtype)
    touched = np.zeros(len(out), np.int64)

    run = 0
    for r in range(len(rows)):
        line = tile[0 if direct else r % TILE]
        if direct:
            _direct(columns, rows[r], absolute, line)
        else:
            if r % TILE == 0:
                panel = rows[r : r + TILE]
                np.dot(panel, doubled, tile[: len(panel)])
            _from_products(queries, query_lengths, rows[r], lengths[r], limit, line)
        weight = weights[r]
        for i in range(count):
            run_sum[i] += weight * (np.sqrt(line[i]) if root else line[i])

        ends, flush = r + 1 == starts[run + 1], (r + 1) % FLUSH == 0 or r + 1 == len(rows)
        if ends or flush:
            for at in range(clusters.shape[1]):
                _add(run_sum, partial[clusters[run, at]])
                touched[clusters[run, at]] = 1
            for i in range(count):
                run_sum[i] = 0
            run += ends
        if flush:
            for c in range(len(out)):
                if touched[c]:
                    touched[c] = 0
                    for i in range(count):
                        out[c, i] += partial[c, i]
                        partial[c, i] = 0
