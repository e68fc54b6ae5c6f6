"""Centres, and what one pass over the rows measures about them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..backends.numpy.cpu_backend import NumpyBackend
from ..backends.protocol import Backend, Centers, ClusterSums
from ..data.block import Array, Block, to_host
from ..data.space import Space
from ..partitions.interface import Partitions
from .projection import principal_components

PASS_VALUES = 2**22  # centre coordinates in one pass, which bounds every task's sums
BOUNDED_FROM = 2**33  # multiply-adds in a pass, from which finding the centres' axes can repay
AXES = 128


@dataclass(frozen=True)
class Fit:
    """One labeling, in working coordinates. The arrays have one entry per cluster."""

    centers: Array
    weights: Array
    means: Array  # an empty cluster's is its centre
    distances: Array  # summed, to the centre
    inertias: Array  # likewise, squared
    labels: Array | None = None  # one per row, where they were kept

    @cached_property
    def inertia(self) -> float:
        return float(self.inertias.sum())

    def detached(self) -> "Fit":
        """With arrays of its own, since views keep those of a whole pass in memory."""
        arrays = self.centers, self.weights, self.means, self.distances, self.inertias
        labels = None if self.labels is None else self.labels.copy()
        centers, weights, means, distances, inertias = (array.copy() for array in arrays)
        return Fit(centers, weights, means, distances, inertias, labels)

    def inertia_from(self, centers: Array) -> float:
        """The part of the inertia about `centers` that comes from their missing the means."""
        steps = centers - self.means
        return float(np.vecdot(steps, steps) @ self.weights)


def measure(
    parts: Partitions, space: Space, centers: Mapping[int, Array], keep: bool = False
) -> dict[int, Fit]:
    """One pass for every set of centres. With `keep`, resident rows' labels stay on the fits."""
    fits = {}
    for keys in _passes(centers):
        stack = _with_axes(parts, Centers.stack(centers[key] for key in keys))
        task = partial(_block_sums, space, stack, keys, keep and parts.resident)
        summed, labels = parts.reduce(task, lambda first, second: (first[0] + second[0], None))
        weights, distances, inertias = summed.totals.T
        filled = weights[:, None] > 0
        means = np.divide(summed.sums, weights[:, None], out=stack.values.copy(), where=filled)
        for at, (key, span) in enumerate(zip(keys, stack.spans(), strict=True)):
            arrays = stack.values[span], weights[span], means[span], distances[span], inertias[span]
            fits[key] = Fit(*arrays, None if labels is None else labels[at])
    return fits


def label_means(parts: Partitions, space: Space, counts: Sequence[int]) -> list[Array]:
    """The means of the blocks' own labelings, which have `counts` clusters. 0 for an empty one."""
    origins = {at: np.zeros((count, parts.shape[1])) for at, count in enumerate(counts)}
    return [fit.means for fit in measure(parts, space, origins).values()]


def nearest(space: Space, centers: Centers, backend: Backend, block: Block) -> Array:
    """`Backend.label` as a task, for `Partitions.labelled`."""
    labels = backend.label(block, space, centers)
    assert labels is not None  # The first pass has checked every row.
    return labels


def host_labels(backend: Backend, rows: Array, centers: Centers) -> Array:
    """The nearest centres of rows in working coordinates: (labelings, rows), on the host."""
    return to_host(backend.label(Block(rows), Space.identity(rows.shape[1], rows.dtype), centers))


def _with_axes(parts: Partitions, stack: Centers) -> Centers:
    """In a long pass over many centres and columns, a few directions rule most centres out.

    Only for dense rows on the CPU: other kernels take the whole product, and leave the axes unused.
    """
    count = min(AXES, stack.widest, parts.shape[1] // 2, len(stack.values) // 3)
    long = parts.shape[0] * stack.values.size >= BOUNDED_FROM
    if not isinstance(parts.backend, NumpyBackend) or not long or count < AXES // 4:
        return stack
    finest = stack.values[max(stack.spans(), key=lambda span: span.stop - span.start)]
    return replace(stack, axes=principal_components(parts.backend, finest, count).axes)


def _passes(centers: Mapping[int, Array]) -> Iterator[list[int]]:
    keys: list[int] = []
    size = 0
    for key, values in centers.items():
        if keys and size + values.size > PASS_VALUES:
            yield keys
            keys, size = [], 0
        keys.append(key)
        size += values.size
    if keys:
        yield keys


def _block_sums(
    space: Space, stack: Centers, keys: list[int], keep: bool, backend: Backend, block: Block
) -> tuple[ClusterSums, Array | None]:
    """Where a block brings its own labelings, the keys number them."""
    if block.labels is not None:
        labels = block.labels[keys[0] : keys[-1] + 1]
        block = Block(block.values, block.weights, labels, block.start)
    return backend.cluster_sums(block, space, stack, keep)
