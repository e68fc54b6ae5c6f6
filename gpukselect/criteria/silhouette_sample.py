"""Estimate the silhouette from rows drawn within clusters, with a standard error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..backends.protocol import Backend, Distance
from ..data.block import Array, Block, to_host
from ..data.space import Space
from .silhouette import Silhouette, Widths


@dataclass(frozen=True)
class Estimate:
    means: Array  # per labeling
    errors: Array  # their standard errors
    widths: Array  # (labelings, rows)


def estimate(
    backend: Backend,
    block: Block,
    inflation: Array,
    sizes: Sequence[Array],
    space: Space,
    distance: Distance,
    repeat: float,
) -> Estimate:
    """Score a sample in random order against itself. `sizes` are the clusters' true weights.

    The block's labels and weights are on the host, and the weights include `inflation`.
    """
    labels, weights = block.labels, block.weights
    assert labels is not None
    assert weights is not None
    drawn = [np.bincount(row, weights, len(true)) for row, true in zip(labels, sizes, strict=True)]
    widths = np.empty(labels.shape)
    errors = np.zeros(len(sizes))
    scorer = Silhouette(space, distance, drawn, repeat)
    for rows, at, batch in scorer.widths(backend, block, [block], inflation):
        widths[at, rows] = to_host(batch.values)
        if rows.start == 0 and inflation.max() > 1 and len(sizes[at]) <= rows.stop:
            shares = weights[rows] / drawn[at][labels[at, rows]] * len(block) / rows.stop
            effects = _effects(batch, labels[at, rows], shares, sizes[at] / sizes[at].sum())
            variance = (1 - 1 / inflation[rows]) @ effects**2
            errors[at] = np.sqrt(variance * rows.stop / len(block))

    # Each cluster's mean counts by its true size.
    means = [
        np.bincount(row, weights * values, len(true)) / np.where(seen > 0, seen, 1) @ true
        for row, values, true, seen in zip(labels, widths, sizes, drawn, strict=True)
    ]
    return Estimate(np.array(means) / [true.sum() for true in sizes], errors, widths)


def _effects(batch: Widths, labels: Array, shares: Array, masses: Array) -> Array:
    """Each row's first-order effect on the mean: by its own score, and as the others' neighbour.

    `shares` is its part of its cluster's weight, and `masses` the clusters' parts of the whole.
    """
    k = len(masses)
    labels = labels.astype(np.int64)
    own, nearest = to_host(batch.own), to_host(batch.nearest)
    neighbours = to_host(batch.neighbours.argmin(axis=0))
    larger = np.maximum(own, nearest)
    weights = shares * masses[labels] / np.where(larger > 0, larger, 1) ** 2
    # pull[c, d]: how the mean changes with the distances from cluster d's rows to cluster c
    pull = np.bincount(labels * k + labels, -weights * nearest, k * k)
    pull += np.bincount(neighbours * k + labels, weights * own, k * k)
    effects = masses[labels] * to_host(batch.values)
    effects += np.vecdot(pull.reshape(k, k)[labels], to_host(batch.means).T)
    totals, counts = np.bincount(labels, shares, k), np.bincount(labels, minlength=k)
    effects -= (np.bincount(labels, shares * effects, k) / np.where(totals > 0, totals, 1))[labels]
    return shares * effects * np.sqrt(counts / np.maximum(counts - 1, 1))[labels]
