"""Kernels that work on one cluster's rows at a time, so that their cost does not grow with k."""

from typing import NamedTuple

import numpy as np

from ..backends.compiled.jit import inlined, kernel
from ..backends.compiled.layout import add_span, buffer
from ..backends.compiled.simd import SPAN, prefetch, span, store, total
from ..data.block import Array
from .moves import halve

CANDIDATES = 16  # centres that a row is measured against, its own included
SPLIT_ROWS = 128  # of a cluster, from which its split is judged


class Labelled(NamedTuple):
    rows: Array  # (rows, width), padded
    weights: Array  # (rows,)
    labels: Array  # (rows,) int32
    squared: Array  # (rows,): the squared distance to its centre


class Members(NamedTuple):
    """Cluster c has the rows at order[offsets[c] : offsets[c + 1]]."""

    order: Array
    offsets: Array


@kernel
def sort_by_label(labels: Array, members: Members) -> None:
    order, offsets = members
    offsets[:] = 0
    for i in range(len(labels)):
        offsets[labels[i]] += 1
    for c in range(1, len(offsets)):
        offsets[c] += offsets[c - 1]
    for i in range(len(labels) - 1, -1, -1):
        offsets[labels[i]] -= 1
        order[offsets[labels[i]]] = i


@kernel
def rank_neighbours(clusters: Array, products: Array, halves: Array, neighbours: Array) -> None:
    """List each cluster and then its nearest others; it repeats itself where those run out.

    `products` is (clusters, centres), and `halves` has half of each centre's squared length.
    """
    scores = np.empty(CANDIDATES, products.dtype)
    for at in range(len(clusters)):
        own, listed = clusters[at], neighbours[clusters[at]]
        for slot in range(CANDIDATES):
            scores[slot], listed[slot] = np.inf, own
        worst = scores[-1]
        for c in range(np.uint64(len(halves))):
            score = halves[c] - products[at, c]
            if score < worst and c != own:
                slot = CANDIDATES - 1
                while slot > 1 and score < scores[slot - 1]:
                    scores[slot], listed[slot] = scores[slot - 1], listed[slot - 1]
                    slot -= 1
                scores[slot], listed[slot] = score, c
                worst = scores[-1]


@inlined
def _measure(rows: Array, a: int, b: int, centers: Array, ahead: Array, squared: Array) -> None:
    """Two rows' squared distances to the centres, while the two rows `ahead` are fetched."""
    for c in range(0, CANDIDATES, 4):
        turn = c // 4 % 4  # Each turn fetches half a row.
        coming, left = ahead[turn // 2], turn % 2 * rows.shape[1]
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = span(centers, 0, 0) * 0
        for j in range(0, rows.shape[1], SPAN):
            prefetch(rows, coming, (left + j) >> 1)
            x, y = span(rows, a, j), span(rows, b, j)
            c0, c1 = span(centers, c, j), span(centers, c + 1, j)
            c2, c3 = span(centers, c + 2, j), span(centers, c + 3, j)
            a0, b0 = a0 + (x - c0) * (x - c0), b0 + (y - c0) * (y - c0)
            a1, b1 = a1 + (x - c1) * (x - c1), b1 + (y - c1) * (y - c1)
            a2, b2 = a2 + (x - c2) * (x - c2), b2 + (y - c2) * (y - c2)
            a3, b3 = a3 + (x - c3) * (x - c3), b3 + (y - c3) * (y - c3)
        squared[0, c], squared[0, c + 1] = total(a0), total(a1)
        squared[0, c + 2], squared[0, c + 3] = total(a2), total(a3)
        squared[1, c], squared[1, c + 1] = total(b0), total(b1)
        squared[1, c + 2], squared[1, c + 3] = total(b2), total(b3)


@kernel
def reassign(
    clusters: Array,
    data: Labelled,
    members: Members,
    centers: Array,
    neighbours: Array,
    sums: Array,
) -> None:
    """Give each row of `clusters` its nearest listed centre. `sums` gets the rows that stay."""
    (rows, weights, labels, squared), (order, offsets) = data, members
    width = rows.shape[1]
    listed, measured = buffer(CANDIDATES, width, rows), buffer(2, CANDIDATES, rows)
    ahead = np.empty(2, np.int64)
    for own in clusters:
        for j in range(0, width, SPAN):
            store(sums, own, j, span(centers, own, j) * 0)
        for c in range(CANDIDATES):
            for j in range(0, width, SPAN):
                store(listed, c, j, span(centers, neighbours[own, c], j))
        last = offsets[own + 1] - 1
        for at in range(offsets[own], last + 1, 2):
            for side in range(2):
                ahead[side] = order[min(at + 2 + side, len(order) - 1)]
            _measure(rows, order[at], order[min(at + 1, last)], listed, ahead, measured)
            for side in range(min(2, last + 1 - at)):
                i, best, least = order[at + side], 0, measured[side, 0]
                for c in range(1, CANDIDATES):
                    best, least = (
                        (c, measured[side, c]) if measured[side, c] < least else (best, least)
                    )
                labels[i], squared[i] = neighbours[own, best], least
                if labels[i] == own:
                    for j in range(0, width, SPAN):
                        add_span(rows, i, j, weights[i], sums, own, j)


@kernel
def add_rows(which: Array, data: Labelled, sums: Array) -> None:
    rows, weights, labels, _ = data
    for at in range(len(which)):
        i, coming = which[at], which[min(at + 2, len(which) - 1)]
        for j in range(0, rows.shape[1], SPAN):
            prefetch(rows, coming, j)
            add_span(rows, i, j, weights[i], sums, labels[i], j)


@kernel
def find_splits(
    clusters: Array, data: Labelled, members: Members, centers: Array, halves: Array, gains: Array
) -> None:
    """Write each cluster's two halves, (centres, 2, width), and the inertia that they would save.

    A large cluster is judged by evenly spaced rows and its farthest one. They are taken from its
    centre, or the rounding of a far cluster's mean would pass for a gain.
    """
    (rows, weights, _, squared), (order, offsets) = data, members
    width = rows.shape[1]
    points, shares = buffer(SPLIT_ROWS + 1, width, rows), np.empty(SPLIT_ROWS + 1)
    mean, center, mass = buffer(1, width, gains), buffer(1, width, rows), np.empty(1)
    zeros, found = np.zeros(SPLIT_ROWS + 1, np.int32), np.zeros((2, 1, width))
    for c in clusters:
        own, gains[c] = order[offsets[c] : offsets[c + 1]], 0
        if len(own) < 2:
            continue
        far, count = own[0], 0
        for i in own:
            far = i if squared[i] > squared[far] else far
        picks, mass[0] = min(len(own), SPLIT_ROWS), 0
        for j in range(width):
            mean[0, j] = 0
        for at in range(picks + 1):
            i = own[at * len(own) // picks] if at < picks else far
            if at == picks or i != far:
                shares[count] = weights[i] * (len(own) / picks if at < picks else 1)
                mass[0] += shares[count]
                coming = own[min(at + 2, picks - 1) * len(own) // picks]
                for j in range(0, width, SPAN):
                    prefetch(rows, coming, j)
                    store(points, count, j, span(rows, i, j) - span(centers, c, j))
                    add_span(points, count, j, shares[count], mean, 0, j)
                count += 1
        for j in range(width):
            center[0, j] = mean[0, j] / mass[0]
        gains[c] = halve(points, shares, zeros[:count], center, mass, found)[0]
        for j in range(width):
            for side in range(2):
                halves[c, side, j] = centers[c, j] + found[side, 0, j]
