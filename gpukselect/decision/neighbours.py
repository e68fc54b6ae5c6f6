"""How often a row's nearest neighbours lie in another cluster."""

import numpy as np

from ..backends.compiled.jit import kernel
from ..backends.compiled.layout import TILE, Cloud, buffer, direct_lanes
from ..backends.compiled.simd import bits, filled, lane_count, lowest_bit, store
from ..backends.protocol import Backend
from ..data.block import Array

NEIGHBOURS = 15
TASK_ROWS = 512


def nearest_neighbours(backend: Backend, rows: Array) -> Array:
    """(rows, up to NEIGHBOURS): the other rows that are nearest to each host row, nearest first."""
    cloud = Cloud.of(rows, np.ones(len(rows)))
    out = np.zeros((len(rows), min(NEIGHBOURS, len(rows) - 1)), np.int32)
    firsts = range(0, len(rows), TASK_ROWS)
    list(backend.each(lambda first: _search(cloud, first, out[first : first + TASK_ROWS]), firsts))
    return out


@kernel
def _search(cloud: Cloud, first: int, out: Array) -> None:
    """By differences, which stay exact however far the rows are from the origin."""
    (rows, lines, weights), last = cloud, out.shape[1] - 1
    tiles = len(rows) // TILE
    width, found, best = len(lines) // tiles, buffer(1, TILE, rows), np.empty(last + 1, rows.dtype)
    for at in range(len(out)):
        row = np.uint64(first + at)
        for place in range(last + 1):
            best[place] = np.inf
        for tile in range(tiles):
            for i in range(0, TILE, lane_count(lines)):
                squared = direct_lanes(lines, tile, i, width, rows, row)
                nearer = bits(squared < filled(lines, best[last]))
                store(found, 0, i, squared)
                while nearer:
                    lane = i + np.int64(lowest_bit(nearer))
                    nearer &= nearer - 1
                    other, place, value = tile * TILE + lane, last, found[0, lane]
                    if other < len(weights) and other != first + at and value < best[last]:
                        while place and best[place - 1] > value:
                            best[place], out[at, place] = best[place - 1], out[at, place - 1]
                            place -= 1
                        best[place], out[at, place] = value, other


def crossings(neighbours: Array, labels: Array, k: int, reach: int) -> tuple[Array, Array]:
    """Each cluster's leak and its links to each other cluster. Rows labelled −1 are left out.

    The leak, of shape (k,), is the share of its rows' `reach` neighbours in other clusters. The
    links, (k, k), weigh each row as 1, and look no further than half of its own cluster, so that a
    small cluster need have none.
    """
    counts, links = np.zeros((2, k)), np.zeros((k, k), np.float32)
    _count(neighbours, labels, reach, np.bincount(labels + 1)[1:], counts, links)
    return counts[0] / np.maximum(counts[1], 1), links


@kernel
def _count(
    neighbours: Array, labels: Array, reach: int, sizes: Array, counts: Array, links: Array
) -> None:
    for row in range(len(labels)):
        own = labels[row]
        if own < 0:
            continue
        near = min(max(1, sizes[own] // 2), neighbours.shape[1])
        for place in range(neighbours.shape[1]):
            other = labels[neighbours[row, place]]
            if other >= 0:
                counts[0, own] += (place < reach) & (other != own)
                counts[1, own] += place < reach
                links[own, other] += (place < near) / near
