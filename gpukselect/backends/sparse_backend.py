"""A back end's passes over sparse rows, written once above each device's few products.

A squared distance is |row|² − 2 row·centre + |centre|², in float64, so a pass costs the stored
values times the stacked centres.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, iadd
from typing import Any, TypeVar

import numpy as np

from ..data.block import Array, Block, array_module, on_device, to_host
from ..data.space import Space
from ..data.sparse_rows import SparseRows, row_size, stacked, sums_by
from ..data.working_rows import ROUNDING, WorkingRows, difference, working_rows
from .numpy.cpu_sparse import CpuProducts
from .protocol import Backend, Centers, ClusterSums, Distance, Moments, Products, Runs
from .sparse_pairs import distance_sums

T = TypeVar("T")

SHARE_VALUES = 32  # stored, for each column, that repay a thread's own sums
MOST_SHARES = 16
CONSTANT = 2.0**-36  # A column's spread under this share of its squares is the rounding of sums.


@dataclass(frozen=True)
class _Points:
    """Dense points on the device, ready for products with working rows."""

    lines: Array  # (columns, points), from `Products.transposed`
    halves: Array  # (points,): half of each one's squared length
    leans: Array | None  # (points,): each one's dot product with the shift


class SparseBackend:
    """Blocks may hold `WorkingRows`, which are taken as they are, or the input's rows."""

    def __init__(self, dense: Backend) -> None:
        self.dense, self.name, self.xp = dense, dense.name, dense.xp
        self.products: Products = CpuProducts(dense)
        if self.xp is not np:
            from .cupy.gpu_sparse import GpuProducts

            self.products = GpuProducts(dense)

    def __getattr__(self, name: str) -> Any:
        """What does not read a block is the dense back end's."""
        return getattr(self.dense, name)

    def hold(self, block: Block) -> Block:
        values: Any = block.values
        values = values.moved(self._move) if isinstance(values, SparseRows) else self._move(values)
        return Block(values, self._move(block.weights), self._move(block.labels), block.start)

    def prepare(self, values: Any, space: Space) -> Any:
        if isinstance(values, WorkingRows):
            return values.moved(self._move)
        return stacked([rows for _, rows in self._map(lambda t: t.values, Block(values), space)])

    def moments(self, block: Block, space: Space) -> Moments:
        def task(tile: Block) -> Array:
            rows, weights = _working(tile), self._weights(tile)
            owners, columns = rows.owners(), rows.indices.astype(np.int64)
            weighed = rows.data * weights[owners]
            sums = sums_by(columns, weighed, rows.width)
            squares = sums_by(columns, weighed * rows.data, rows.width)
            if (shift := rows.shift) is not None:
                pulled = sums_by(columns, weighed * rows.pulls[owners], rows.width)
                sums -= shift * (weights * rows.pulls).sum()
                squares += shift * (shift * (weights * rows.pulls**2).sum() - 2 * pulled)
            return to_host(self.xp.stack([sums, squares]))

        # Each tile returns every column, so it takes at least as many values.
        least = len(space.shift) // row_size(block.values)
        sums, squares = reduce(iadd, (own for _, own in self._map(task, block, space, 1, least)))
        weight = float(len(block) if block.weights is None else block.weights.sum())
        mean = sums / (weight or 1)
        left = squares - sums * mean
        return Moments(weight, mean, np.where(left > CONSTANT * np.abs(squares), left, 0))

    def project(self, block: Block, space: Space, axes: Array, origin: Array, dtype: Any) -> Array:
        """(rows, axes) on this device: the working rows' products with host axes, less `origin`."""
        points, origin = self._points(axes, block, space), self.xp.asarray(origin)
        out = self.xp.empty((len(block), len(axes)), dtype)

        def task(tile: Block) -> None:
            first = tile.start - block.start
            out[first : first + len(tile)] = self._dots(tile, points)[:, : len(axes)] - origin

        list(self._map(task, block, space, len(axes)))
        return out

    def scatter(self, block: Block, space: Space, axes: Array) -> Array:
        """(axes, columns), on the host: axes @ the weighted sum of each row's outer product."""
        points, shift = self._points(axes, block, space), _shift(block, space)
        size, values = self._tile_rows(block, space, len(axes)), len(block) * row_size(block.values)

        def task(share: Block) -> Array:
            out = self.products.zeros(*points.lines.shape)
            for _, tile in share.tiles(size):
                tile = self._prepared(tile, space)
                dots, rows = self._dots(tile, points), _working(tile)
                dots *= self._weights(tile)[:, None]
                self.products.add_transposed(rows, dots, out)
                if shift is not None:
                    out -= self.xp.outer(rows.shift, (dots * rows.pulls[:, None]).sum(axis=0))
            return out

        count = int(np.clip(values // (SHARE_VALUES * axes.shape[1]), 1, MOST_SHARES))
        shares = [share for _, share in block.tiles(-(-len(block) // count))]
        return to_host(reduce(iadd, self.products.each(task, shares))).T[: len(axes)]

    def label(self, block: Block, space: Space, centers: Centers) -> Array | None:
        points = self._points(centers.values, block, space)

        def task(tile: Block) -> Array | None:
            if not self.xp.isfinite(_working(tile).squares).all():
                return None
            return self.products.best(self._dots(tile, points), points.halves, centers.offsets)

        out = _like(block, (len(centers), len(block)), centers.label_dtype)
        for span, labels in self._map(task, block, space, len(centers.values)):
            if labels is None:
                return None
            if centers.numbers is not None:
                labels = self.xp.asarray(centers.numbers)[labels]
            out[:, span] = labels if on_device(out) else to_host(labels)
        return out

    def distances(self, block: Block, space: Space, centers: Array) -> Array | None:
        points = self._points(centers, block, space)

        def task(tile: Block) -> Array:
            terms = _working(tile).squares[:, None] + 2 * points.halves
            dots = self._dots(tile, points)[:, : len(centers)]
            with np.errstate(invalid="ignore"):
                return self.xp.sqrt(difference(terms, 2 * dots)) * space.unit

        out = _like(block, (len(block), len(centers)), space.dtype)
        for span, found in self._map(task, block, space, len(centers)):
            if not self.xp.isfinite(found).all():
                return None
            out[span] = found if on_device(out) else to_host(found)
        return out

    def cluster_sums(
        self, block: Block, space: Space, centers: Centers, keep: bool = False
    ) -> tuple[ClusterSums, Array | None]:
        xp, count = self.xp, len(centers.values)
        out = _like(block, (len(centers), len(block)), centers.label_dtype)
        block = replace(block, values=self.prepare(block.values, space))
        points, firsts = self._points(centers.values, block, space), centers.offsets[:-1, None]

        def task(tile: Block) -> tuple[Array, Array]:
            rows, dots, labels = _working(tile), self._dots(tile, points), tile.labels
            if labels is None:
                labels = self.products.best(dots, points.halves, centers.offsets)
            own, weights = labels + xp.asarray(firsts), self._weights(tile)
            terms = rows.squares + 2 * points.halves[own]
            squared = difference(terms, 2 * dots[xp.arange(len(tile)), own])
            factors = [1.0, xp.sqrt(squared), squared, *[rows.pulls] * (rows.shift is not None)]
            weighed = (xp.broadcast_to(weights * each, own.shape).ravel() for each in factors)
            totals = xp.stack([sums_by(own.ravel(), each, count) for each in weighed], axis=1)
            return labels, to_host(totals)

        parts = []
        for span, (labels, part) in self._map(task, block, space, count):
            out[:, span] = labels if on_device(out) else to_host(labels)
            parts.append(part)
        totals, weights = reduce(add, parts), self._weights(block)
        sums = self.products.label_sums(_working(block), weights, self._move(out), centers.offsets)
        if (shift := _shift(block, space)) is not None:
            sums -= np.outer(totals[:, 3], shift)
        return ClusterSums(totals[:, :3], sums), out if keep else None

    def distance_sums(self, queries: WorkingRows, runs: Runs, distance: Distance) -> Array:
        return distance_sums(self.products, queries, runs, distance)

    def _points(self, points: Array, block: Block, space: Space) -> _Points:
        halves, shift = np.vecdot(points, points) / 2, _shift(block, space)
        # Directions tie for a row that shares no column with any of them, and the first wins.
        halves[np.abs(halves - 0.5) < ROUNDING] = 0.5
        leans = None if shift is None else self.xp.asarray(points @ shift)
        return _Points(self.products.transposed(points), self.xp.asarray(halves), leans)

    def _dots(self, tile: Block, points: _Points) -> Array:
        rows = _working(tile)
        dots = self.products.product(rows, points.lines)
        if points.leans is not None:
            dots[:, : len(points.leans)] -= self.xp.outer(rows.pulls, points.leans)
        return dots

    def _map(
        self, task: Callable[[Block], T], block: Block, space: Space, count: int = 1, least: int = 1
    ) -> Iterator[tuple[slice, T]]:
        """Tasks get tiles of working rows on this device, to measure against `count` points."""
        tiles = list(block.tiles(max(least, self._tile_rows(block, space, count))))
        return self.products.each(lambda t: (t[0], task(self._prepared(t[1], space))), tiles)

    def _tile_rows(self, block: Block, space: Space, count: int) -> int:
        size = block.values.shape[1] if space.treatment else row_size(block.values)
        return max(1, self.products.tile_values // max(size, count, 32))

    def _prepared(self, tile: Block, space: Space) -> Block:
        tile = self.hold(tile)
        rows: Any = working_rows(tile.values, space)
        return replace(tile, values=rows)

    def _move(self, array: Any) -> Any:
        return to_host(array) if self.xp is np or array is None else self.xp.asarray(array)

    def _weights(self, block: Block) -> Array:
        return self.xp.ones(len(block)) if block.weights is None else self._move(block.weights)


def for_sparse(backend: Backend) -> Any:
    """The back end, able to take sparse rows."""
    return backend if isinstance(backend, SparseBackend) else SparseBackend(backend)


def suited(backend: Backend, values: Any) -> Backend:
    """The back end, able to take these rows."""
    return for_sparse(backend) if isinstance(values, SparseRows) else backend


def _working(block: Block) -> WorkingRows:
    rows: Any = block.values
    return rows


def _shift(block: Block, space: Space) -> Array | None:
    """In working coordinates, on the host."""
    if isinstance(block.values, WorkingRows):
        return to_host(block.values.shift)
    return space.shift / (space.scale * space.unit) if space.shift.any() else None


def _like(block: Block, shape: tuple[int, int], dtype: Any) -> Array:
    """An empty array where the block's rows are."""
    return array_module(block.values).empty(shape, dtype)
