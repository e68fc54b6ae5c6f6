"""Each cluster's column means in the input's units, which a log, a cap or cosine hides."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..backends.protocol import Backend, Centers
from ..backends.sparse_backend import for_sparse
from ..data.block import Array, Block, array_module
from ..data.matrix import column_parts, side_by_side
from ..data.space import Space
from ..kmeans.dataset import CheckedRows
from ..kmeans.fit import Fit, measure, nearest
from ..kmeans.sparse_dataset import SparseDataset
from ..partitions.converted import converted
from ..partitions.local import Local

TILE_CELLS = 2**23


def column_means(data: CheckedRows, fits: Mapping[int, Fit], gappy: Array) -> dict[int, Array]:
    """(k, columns) for each k, of the cells that are present; NaN if a cluster has none.

    `gappy` are the columns that have blanks. Any column that was changed takes one more pass.
    """
    if isinstance(data, SparseDataset):
        return _sparse_means(data, fits)
    space, width = data.space, data.parts.shape[1]
    means = {k: space.to_input(fit.means) for k, fit in fits.items()}
    changed = np.arange(width if space.spherical else 0)
    if treatment := space.treatment:
        changed = np.unique(np.r_[changed, treatment.logged, treatment.capped, gappy])
    if len(changed):
        kept = [fit.labels for fit in fits.values()] if data.parts.resident else None
        centers = [fit.centers for fit in fits.values()]
        sums = data.parts.reduce(partial(_sums, space, centers, kept, changed, gappy))
        for (k, fit), own in zip(
            fits.items(), np.split(sums, np.cumsum(list(fits))[:-1]), strict=True
        ):
            present = np.repeat(fit.weights[:, None], len(changed), axis=1)
            present[:, np.searchsorted(changed, gappy)] = own[:, len(changed) :]
            totals = own[:, : len(changed)]
            means[k][:, changed] = totals / np.where(present > 0, present, np.nan)
    return {k: np.where(fit.weights[:, None] > 0, means[k], np.nan) for k, fit in fits.items()}


def _sparse_means(data: SparseDataset, fits: Mapping[int, Fit]) -> dict[int, Array]:
    """A row that was cut to length 1 gets its length back as a weight, in one more pass."""
    space, means = data.space, {k: fit.means for k, fit in fits.items()}
    if not data.lengths_kept:
        parts = converted(data.parts, _weighted_by_length, for_sparse, len(space.shift), float)
        for k, own in measure(parts, space, {k: fit.centers for k, fit in fits.items()}).items():
            means[k] = own.means * (own.weights / fits[k].weights)[:, None]
    scaled = space.shift.any() or (space.scale != 1).any()
    return {k: space.to_input(own) for k, own in means.items()} if scaled else means


def _weighted_by_length(backend: Backend, block: Block) -> Block:
    rows: Any = block.values
    lengths = (rows.pulls > 0) / (rows.pulls + (rows.pulls == 0))
    return replace(block, weights=lengths if block.weights is None else lengths * block.weights)


def _sums(
    space: Space,
    centers: Sequence[Array],
    kept: Any,
    changed: Array,
    gappy: Array,
    backend: Backend,
    block: Block,
) -> Array:
    """By stacked centre: the changed columns' sums, then the weight present in the gappy ones."""
    width, stack, total = len(changed) + len(gappy), Centers.stack(centers), np.zeros(())
    plain = Space.identity(width, space.dtype)
    origins = {at: np.zeros((len(own), width)) for at, own in enumerate(centers)}
    for span, tile in block.tiles(max(2**14, TILE_CELLS // width)):
        if kept:
            labels = array_module(kept[0]).stack([own[span] for own in kept])
        else:
            labels = nearest(space, stack, backend, tile)
        values = tile.values
        if len(gappy) or len(changed) < values.shape[1]:
            parts = dict(zip(changed.tolist(), column_parts(values, changed), strict=True))
            xp = array_module(values)
            present = {at: ~xp.isnan(parts[at]) for at in gappy.tolist()}
            parts |= {at: xp.where(own, parts[at], 0) for at, own in present.items()}
            values = side_by_side([*parts.values(), *present.values()], plain.dtype)
        found = measure(Local(backend, Block(values, tile.weights, labels)), plain, origins)
        total = total + np.vstack([fit.means * fit.weights[:, None] for fit in found.values()])
    return total
