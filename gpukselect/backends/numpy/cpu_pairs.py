"""Sums of pairwise distances by cluster. Each distance is computed once, for every labeling."""

from typing import NamedTuple

import numpy as np

from ...data.block import Array
from ..compiled.jit import inlined, kernel
from ..compiled.layout import TILE, buffer
from ..compiled.simd import filled, lane_count, lanes, root, store
from ..formulas import cancellation
from ..protocol import Distance, Runs
from .panels import Points, score, subtract, unscore
from .tiles import PANEL, Frame, Tile, load, new_tile

NARROW = 8  # up to this many columns, differences cost no more than a product
FLUSH = 32 * PANEL  # reference rows summed in the working type before moving to float64


class References(NamedTuple):
    """`Runs` and the distance to them, as the kernel takes them."""

    points: Points
    weights: Array
    starts: Array
    clusters: Array
    absolute: bool
    rooted: bool
    limit: np.floating

    @classmethod
    def of(cls, runs: Runs, distance: Distance) -> "References":
        dtype = runs.rows.dtype
        kind = distance == "manhattan", distance == "euclidean", cancellation(dtype)
        return cls(Points.of(runs.rows, dtype), runs.weights, runs.starts, runs.clusters, *kind)


@inlined
def _add_panel(tile: Tile, references: References, first: int, run: int, partial: Array) -> int:
    """Add the scores to the clusters of their runs, and return the run that comes next."""
    _, weights, starts, clusters, _, rooted, _ = references
    scores, start, last = tile.scores, first, min(first + PANEL, len(weights))
    while start < last:
        stop = min(starts[run + 1], last)
        for i in range(0, TILE, lane_count(scores)):
            sums = filled(scores, 0)
            for r in range(start, stop):
                value = lanes(scores, r - first, i)
                sums += (root(value) if rooted else value) * weights[np.uint64(r)]
            for at in range(clusters.shape[1]):
                c = clusters[np.uint64(run), at]
                store(partial, c, i, lanes(partial, c, i) + sums)
        run += stop == starts[run + 1]
        start = stop
    return run


@kernel
def add_distances(
    queries: Array, frame: Frame, references: References, at: int, out: Array
) -> None:
    """Add each query's sums to its column of `out`, counting from `at`."""
    points, count = references.points, len(references.weights)
    tile, partial = new_tile(frame), buffer(len(out), TILE, frame.terms)
    for query in range(0, len(queries), TILE):
        loaded = load(queries, query, frame, tile)
        run = flushed = 0
        for first in range(0, count, PANEL):
            if references.absolute or queries.shape[1] <= NARROW:
                subtract(tile, points, first, references.absolute)
            else:
                score(tile, points, first, points.rows[first + PANEL :])
                unscore(tile, points, first, references.limit)
            run = _add_panel(tile, references, first, run, partial)
            if (first + PANEL) % FLUSH and first + PANEL < count:
                continue
            touched = references.clusters[flushed : run + 1].ravel()
            for n in range(min(len(touched), len(out))):
                c = touched[n] if len(touched) < len(out) else n
                source, target = partial[c], out[c, at + query :]
                for i in range(loaded):
                    target[i] += source[i]
                for i in range(TILE):
                    source[i] = 0
            flushed = run
