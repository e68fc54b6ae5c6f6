"""Rousseeuw's (1987) silhouette of several labelings at once, from one set of distances."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd

import numpy as np

from ..backends.protocol import Backend, Distance, Runs, offsets_of, spans_of
from ..data.block import Array, Block
from ..data.space import Space
from ..data.sparse_rows import row_size
from ..messages.progress import track

MAX_EXACT_ROWS = 20_000_000
CHEAP_WORK = 3e10  # multiply-adds, about a fifth of a second on two cores
LEAST_SAMPLE = 5000

# Between unit rows, 1 − cos is half the squared distance, and the half cancels.
DISTANCES: dict[str, Distance] = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "sqeuclidean": "sqeuclidean",
    "cosine": "sqeuclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
}


def affordable_rows(columns: int, labelings: int) -> int:
    """How many rows can be scored against each other cheaply."""
    return max(LEAST_SAMPLE, int((CHEAP_WORK / (columns + labelings + 16)) ** 0.5))


def check_exact(rows: int) -> None:
    if rows > MAX_EXACT_ROWS:
        raise ValueError(
            f"The silhouette of {rows:,} rows against each other would take days on a CPU; the "
            f"limit is {MAX_EXACT_ROWS:,}. Score a sample of the rows."
        )


@dataclass(frozen=True)
class Widths:
    """One labeling's silhouettes for a batch of rows, and what they were made from."""

    values: Array
    means: Array  # (clusters, rows): each row's mean distance to each cluster
    own: Array  # a
    nearest: Array  # b
    neighbours: Array  # (clusters, rows): `means`, with infinity where a cluster is not a neighbour


@dataclass(frozen=True)
class Silhouette:
    """How to score blocks whose labels number the clusters that `sizes` weighs."""

    space: Space
    distance: Distance
    sizes: Sequence[Array]  # each labeling's cluster weights over the reference rows
    repeat: float  # the weight of one observation

    @cached_property
    def offsets(self) -> Array:
        return offsets_of([len(sizes) for sizes in self.sizes])

    def per_row(self, backend: Backend, queries: Block, references: Iterable[Block]) -> Array:
        """(labelings, rows)."""
        out = backend.xp.empty((len(self.sizes), len(queries)))
        for rows, at, widths in self.widths(backend, queries, references):
            out[at, rows] = widths.values
        return out

    def summed(self, backend: Backend, queries: Block, references: Iterable[Block]) -> Array:
        """Each labeling's weighted sum, on the host."""
        totals = np.zeros(len(self.sizes))
        for rows, at, widths in self.widths(backend, queries, references):
            totals[at] += float((widths.values * _weights(backend, queries.cut(rows))).sum())
        return totals

    def widths(
        self,
        backend: Backend,
        queries: Block,
        references: Iterable[Block],
        inflation: Array | None = None,
    ) -> Iterator[tuple[slice, int, Widths]]:
        """By batch of queries, then by labeling. The queries must be among the references.

        In a sample, `inflation` is the factor in each query's weight that stands for other rows.
        """
        xp, columns = backend.xp, row_size(queries.values)
        batch = max(64, backend.scratch // (8 * (int(self.offsets[-1]) + columns)))
        slab_rows = max(256, backend.scratch // (8 * (columns + 32)))
        for rows, tile in track(queries.tiles(batch), -(-len(queries) // batch)):
            points = backend.prepare(tile.values, self.space)
            slabs = (slab for block in references for _, slab in block.tiles(slab_rows))
            parts = (
                backend.distance_sums(points, self.runs(backend, s), self.distance) for s in slabs
            )
            sums = reduce(iadd, parts)

            # A row is not its own neighbour, but its repeats are.
            weights = _weights(backend, tile) / self.repeat
            repeats = weights if inflation is None else weights / xp.asarray(inflation[rows])
            itself = weights - xp.maximum(repeats - 1, 0)
            labels = xp.asarray(tile.labels)
            for at, span in enumerate(spans_of(self.offsets)):
                sizes = xp.asarray(self.sizes[at] / self.repeat)
                yield rows, at, _widths(backend, sums[span], labels[at], sizes, itself)

    def runs(self, backend: Backend, slab: Block) -> Runs:
        xp = backend.xp
        labels = xp.asarray(slab.labels)
        order = xp.lexsort(labels[::-1])
        labels = labels[:, order]
        changes = xp.flatnonzero((labels[:, 1:] != labels[:, :-1]).any(axis=0)) + 1
        starts = xp.concatenate([xp.zeros(1, np.int64), changes, xp.full(1, len(slab), np.int64)])
        return Runs(
            backend.prepare(slab.values, self.space)[order],
            (_weights(backend, slab) / self.repeat).astype(self.space.dtype)[order],
            starts,
            xp.ascontiguousarray(labels[:, starts[:-1]].T + xp.asarray(self.offsets[:-1])),
            int(self.offsets[-1]),
        )


def _weights(backend: Backend, block: Block) -> Array:
    xp = backend.xp
    return xp.ones(len(block)) if block.weights is None else xp.asarray(block.weights)


def _widths(backend: Backend, sums: Array, labels: Array, sizes: Array, itself: Array) -> Widths:
    xp = backend.xp
    at_home = labels.astype(np.int64), xp.arange(len(labels))
    others = sizes[at_home[0]] - itself
    accompanied = others > 1e-12 * itself
    own = sums[at_home] / xp.where(accompanied, others, 1)
    sums /= xp.where(sizes > 0, sizes, 1)[:, None]
    neighbours = sums + xp.where(sizes > 0, 0, np.inf)[:, None]
    neighbours[at_home] = np.inf
    nearest = neighbours.min(axis=0)
    nearest = xp.where(accompanied & (nearest < np.inf), nearest, own)  # a lone row scores 0
    larger = xp.maximum(own, nearest)
    return Widths((nearest - own) / xp.where(larger > 0, larger, 1), sums, own, nearest, neighbours)
