"""Reduce a sample to about a thousand weighted points, on which restarts are cheap."""

import numpy as np

from ..backends.protocol import Backend, Centers
from ..data.block import Array, Block, to_host
from ..data.distinct import distinct_rows
from ..data.space import Space


def coreset(backend: Backend, block: Block, size: int) -> tuple[Array, Array]:
    """Distinct host points and their weights: the rows, or the means of tiny clusters of them."""
    rows = block.values
    if len(rows) > 2 * size:
        # A sample's leading rows are its outliers and small groups, which averaging would lose.
        spaced = np.linspace(size // 2, len(rows) - 1, size // 2).astype(np.int64)
        seeds, _ = distinct_rows(to_host(rows[np.r_[: size // 2, spaced]]))
    if len(rows) <= 2 * size or len(seeds) < size // 2:
        seeds, inverse = distinct_rows(to_host(rows))
        if len(seeds) <= 2 * size:
            return seeds, np.bincount(inverse, to_host(block.weights)).astype(np.float64)
        seeds = seeds[inverse[np.sort(np.unique(inverse, return_index=True)[1])[:size]]]
    summed, _ = backend.cluster_sums(
        block, Space.identity(rows.shape[1], rows.dtype), Centers.stack([seeds])
    )
    filled = summed.totals[:, 0] > 0
    weights = summed.totals[filled, 0]
    return (summed.sums[filled] / weights[:, None]).astype(rows.dtype), weights
