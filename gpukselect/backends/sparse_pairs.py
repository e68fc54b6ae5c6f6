"""Distances between sparse rows, summed by cluster for the silhouette."""

from typing import Any

import numpy as np

from ..data.block import Array, array_module
from ..data.sparse_rows import SparseRows, row_size, sums_by
from ..data.working_rows import WorkingRows, difference
from .protocol import Distance, Products, Runs

QUERIES = 128  # that are measured at once


def distance_sums(
    products: Products, queries: WorkingRows, runs: Runs, distance: Distance
) -> Array:
    """As `Backend.distance_sums`. A few queries at once are made dense in their own columns."""
    xp = array_module(queries)
    references: Any = runs.rows
    run_of = xp.searchsorted(runs.starts, xp.arange(len(references)), side="right") - 1
    clusters = runs.clusters[run_of]
    members = SparseRows(
        xp.broadcast_to(runs.weights[:, None], clusters.shape).astype(np.float64).ravel(),
        clusters.astype(np.int32).ravel(),
        xp.arange(len(clusters) + 1) * clusters.shape[1],
        runs.count,
    )
    measure = _manhattan if distance == "manhattan" else _squared
    cost = row_size(references) if distance == "manhattan" else 4
    size = max(1, products.tile_values // (QUERIES * cost))

    def task(first: int) -> Array:
        some = queries[first : first + QUERIES]
        used, numbers = xp.unique(some.indices), xp.zeros(some.width, np.int32)
        numbers[used] = xp.arange(1, len(used) + 1)
        lines = products.zeros(max(1, len(used)), len(some))
        lines[numbers[some.indices] - 1, some.owners()] = some.data
        out = products.zeros(runs.count, len(some))
        for start in range(0, len(references), size):
            span = slice(start, start + size)
            found = measure(products, references[span], numbers, some, lines)
            found = xp.sqrt(found, out=found) if distance == "euclidean" else found
            products.add_transposed(members[span], found, out)
        return out[:, : len(some)]

    return xp.concatenate(list(products.each(task, range(0, len(queries), QUERIES))), axis=1)


def _squared(
    products: Products, rows: WorkingRows, numbers: Array, some: WorkingRows, lines: Array
) -> Array:
    """(rows, some): `lines` are the latter, dense in the columns that `numbers` gives."""
    out = products.product(rows.renumbered(numbers, len(lines)), lines)
    dots = out[:, : len(some)]
    if (shift := rows.shift) is not None:
        beyond = some.leans - some.pulls * (shift * shift).sum()
        dots -= rows.leans[:, None] * some.pulls + rows.pulls[:, None] * beyond
    dots[...] = difference(rows.squares[:, None] + some.squares, 2 * dots)
    return out


def _manhattan(
    products: Products, rows: WorkingRows, numbers: Array, some: WorkingRows, lines: Array
) -> Array:
    """|a − b| is |a| + |b|, but for the columns that both rows hold. There is no shift."""
    xp, shared = array_module(rows), rows.renumbered(numbers, len(lines))
    theirs, own, count = lines[shared.indices], shared.data[:, None], len(shared.data)
    adder = SparseRows(xp.ones(count), xp.arange(count, dtype=np.int32), shared.indptr, count)
    out = products.product(adder, xp.abs(theirs) + xp.abs(own) - xp.abs(theirs - own))
    first, second = (sums_by(r.owners(), xp.abs(r.data), len(r)) for r in (rows, some))
    out[:, : len(some)] = difference(first[:, None] + second, out[:, : len(some)])
    return out
