"""Cuts a block into tasks for the kernels, and merges their results in a fixed order."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ...data.block import Array, Block, on_device, to_host
from ...data.space import Space
from ..formulas import cancellation, tie_margin
from ..protocol import Centers, Distance, Drawn, Lottery, Moments, Runs, Tally
from ..threads import Threads
from . import descent, pairs, passes

TASK_VALUES = 2**22  # per task: bounds the copy made of rows in another type or layout
TASK_ROWS = (2048, 32768)  # the least that repays a thread, and the most that balances well
QUERIES = 256  # per task of `distance_sums`


class NumpyBackend(Threads):
    name = "numpy"
    xp: Any = np
    scratch = 48 * 2**20

    def hold(self, block: Block) -> Block:
        values = to_host(block.values) if on_device(block.values) else block.values
        return Block(values, to_host(block.weights), to_host(block.labels), block.start)

    def prepare(self, values: Array, space: Space) -> Array:
        rows = np.empty(values.shape, space.dtype)
        frame = _frame(space)

        def task(item: tuple[slice, Block]) -> None:
            span, tile = item
            lengths = np.empty(len(tile), space.dtype)
            passes.prepare(_readable(tile.values, space.dtype), frame, rows[span], lengths)

        list(self.each(task, _tasks(Block(values))))
        return rows

    def product(self, left: Array, right: Array) -> Array:
        out = np.empty((len(left), right.shape[1]), left.dtype)
        size = max(256, -(-len(left) // 8))
        spans = [slice(first, first + size) for first in range(0, len(left), size)]
        list(self.each(lambda span: np.matmul(left[span], right, out=out[span]), spans))
        return out

    def moments(self, block: Block, space: Space) -> Moments:
        frame = _frame(space)

        def task(item: tuple[slice, Block]) -> Moments:
            rows, weights = _readable(item[1].values, space.dtype), _weights(item[1])
            if not space.plain:
                working = np.empty_like(rows)
                passes.prepare(rows, frame, working, np.empty(len(rows), space.dtype))
                rows = _readable(working, space.dtype)
            origin = rows[weights.argmax()].astype(np.float64)
            sums, squares = np.zeros((2, len(origin)))
            passes.moments(rows, weights, origin, sums, squares)
            return Moments.about(origin, float(weights.sum()), sums, squares)

        return reduce(add, self.each(task, _tasks(block)))

    def draw(self, block: Block, space: Space, lottery: Lottery) -> Drawn:
        frame = _frame(space)
        stack = lottery.centers and _stack(lottery.centers, space.dtype)

        def task(item: tuple[slice, Block]) -> Drawn:
            span, tile = item
            importances, masses = np.zeros(len(tile)), np.zeros(len(stack[0]) if stack else 0)
            weights = _weights(tile)
            if stack:
                values = _readable(tile.values, space.dtype)
                passes.reach(values, weights, frame, stack, importances, masses)
            priorities = np.empty(len(tile))
            passes.priorities(
                tile.start, lottery.seed, lottery.base, weights, importances, priorities
            )
            drawn = np.flatnonzero(priorities > lottery.floor)
            return Drawn(drawn + span.start, importances[drawn], priorities[drawn], masses)

        return Drawn.join(self.each(task, _tasks(block)))

    def label(self, block: Block, space: Space, centers: Centers) -> Array | None:
        frame, stack = _frame(space), _stack(centers, space.dtype)
        out = np.empty((len(centers), len(block)), centers.label_dtype)

        def task(item: tuple[slice, Block]) -> bool:
            span, tile = item
            labels = np.empty((len(centers), len(tile)), np.int32)
            finite = passes.label(_readable(tile.values, space.dtype), frame, stack, labels)
            out[:, span] = labels
            return finite

        return out if all(self.each(task, _tasks(block))) else None

    def tally(
        self, block: Block, space: Space, centers: Centers, keep: bool = False
    ) -> tuple[Tally, Array | None]:
        frame, stack = _frame(space), _stack(centers, space.dtype)
        out = np.empty((len(centers), len(block)), centers.label_dtype) if keep else None

        def task(item: tuple[slice, Block]) -> Tally:
            span, tile = item
            given = tile.labels is not None
            labels = np.empty((len(centers) if given or keep else 0, len(tile)), np.int32)
            if tile.labels is not None:
                labels[:] = tile.labels
            part = Tally(np.zeros((len(centers.values), 3)), np.zeros(centers.values.shape))
            values, weights = _readable(tile.values, space.dtype), _weights(tile)
            passes.tally(values, weights, frame, stack, given, labels, part.totals, part.sums)
            if out is not None:
                out[:, span] = labels
            return part

        return reduce(add, self.each(task, _tasks(block))), out

    def descend(
        self, points: Array, weights: Array, starts: Centers, steps: int
    ) -> tuple[Centers, Array, Array]:
        columns = np.zeros((-(-points.shape[1] // 4) * 4, len(points)), points.dtype)
        columns[: points.shape[1]] = points.T
        centers = starts.values.copy()
        inertia = np.empty(len(starts))
        labels = np.empty((len(starts), len(points)), np.int32)
        work = len(centers) * points.size
        stride = min(len(starts), 2 * self.count if work > 2**21 else 1)

        def task(first: int) -> None:
            arrays = points, columns, weights, centers, starts.offsets
            descent.descend_many(*arrays, first, stride, steps, inertia, labels)

        list(self.each(task, range(stride)))
        return Centers(centers, starts.offsets), inertia, labels

    def distance_sums(self, queries: Array, runs: Runs, distance: Distance) -> Array:
        out = np.empty((runs.count, len(queries)))
        arrays = runs.rows, runs.weights, runs.starts, runs.clusters
        lengths = np.vecdot(runs.rows, runs.rows)
        kind = distance == "manhattan", distance == "euclidean", cancellation(queries.dtype)

        def task(first: int) -> None:
            tile = queries[first : first + QUERIES]
            sums = np.zeros((len(out), len(tile)))
            columns = np.ascontiguousarray(tile.T)
            pairs.add_distances(tile, columns, np.vecdot(tile, tile), arrays, lengths, *kind, sums)
            out[:, first : first + QUERIES] = sums

        list(self.each(task, range(0, len(queries), QUERIES)))
        return out


def _tasks(block: Block) -> Iterator[tuple[slice, Block]]:
    """The cut never depends on the number of threads, so neither does any sum."""
    least, most = TASK_ROWS
    rows = min(max(len(block) // 16, least), most, TASK_VALUES // block.values.shape[1])
    return block.tiles(-(-max(rows, 1) // passes.TILE) * passes.TILE)


def _readable(values: Array, dtype: np.dtype) -> Array:
    """One type, layout and flag, since each other signature is another compilation."""
    view = np.require(values, dtype, ["C", "A", "E"]).view()
    view.flags.writeable = False
    return view


def _weights(block: Block) -> Array:
    weights = np.ones(len(block)) if block.weights is None else block.weights
    return _readable(weights, np.dtype(np.float64))


def _frame(space: Space) -> tuple[Array, Array, bool]:
    return space.shift.copy(), space.factor, space.spherical


def _stack(centers: Centers, dtype: np.dtype) -> tuple[Array, ...]:
    values = centers.values.astype(dtype, order="C")
    lengths = np.einsum("ij,ij->i", values, values, dtype=np.float64).astype(dtype)
    margin = tie_margin(dtype, values.shape[1])
    return values, -2 * values, lengths, centers.offsets, margin, cancellation(dtype)
