"""Cuts a block into tasks for the kernels, and merges their results in a fixed order."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from ...data.block import Array, Block, on_device, to_host
from ...data.space import Space
from ..compiled.layout import TILE, Cloud
from ..protocol import Centers, ClusterSums, Distance, Drawn, Moments, Runs, SamplingPlan
from ..threads import Threads
from . import cpu_bounds, cpu_descent, cpu_nearest, cpu_pairs, cpu_rows, cpu_sums
from .cpu_nearest import Labels, Stack
from .tiles import Frame

T = TypeVar("T")

TASK_VALUES = 2**22  # per task: bounds the copy made of rows in another type or layout
TASK_ROWS = 2**17  # at most
TASK_WORK = (2**24, 2**35)  # multiply-adds: enough to repay a thread, and soon interrupted
DESCENT_BYTES = 2**30  # for the distances that threads keep, beyond those of the first
_ONES = np.ones(TASK_ROWS)
_NO_LABELS = np.empty((0, 0), np.int32)


class NumpyBackend(Threads):
    name = "numpy"
    xp: Any = np
    scratch = 48 * 2**20
    descent_values = 2**23  # Each step reads them all, so they should stay in the cache.

    def hold(self, block: Block) -> Block:
        values = to_host(block.values) if on_device(block.values) else block.values
        return Block(values, to_host(block.weights), to_host(block.labels), block.start)

    def prepare(self, values: Array, space: Space) -> Array:
        out, frame = np.empty(values.shape, space.dtype), Frame.of(space)

        def task(span: slice, tile: Block) -> None:
            cpu_rows.prepare(tile.values, frame, out[span])

        list(self._tasks(task, Block(values), space))
        return out

    def product(self, left: Array, right: Array) -> Array:
        out = np.empty((len(left), right.shape[1]), left.dtype)
        size = max(256, -(-len(left) // 8))
        spans = [slice(first, first + size) for first in range(0, len(left), size)]
        list(self.each(lambda span: np.matmul(left[span], right, out=out[span]), spans))
        return out

    def moments(self, block: Block, space: Space) -> Moments:
        frame = Frame.of(space)

        def task(_: slice, tile: Block) -> Moments:
            weights, out = _weights(tile), np.zeros((3, frame.width))
            heaviest, weight = 0, float(len(tile))
            if tile.weights is not None:
                heaviest, weight = int(weights.argmax()), float(weights.sum())
            longest = cpu_rows.moments(tile.values, weights, frame, heaviest, out)
            origin, sums, squares = out[:, : len(space.shift)]
            longest += np.sqrt(frame.width * float(np.finfo(space.dtype).tiny))  # lost to underflow
            return replace(Moments.about(origin, weight, sums, squares), longest=longest)

        return reduce(add, self._tasks(task, block, space))

    def draw(self, block: Block, space: Space, plan: SamplingPlan) -> Drawn:
        frame, centers = Frame.of(space), plan.centers
        stack = Stack.of(centers, space.dtype) if centers else None
        count = len(centers.values) if centers else 0

        def task(span: slice, tile: Block) -> Drawn:
            measured = len(tile) if stack else 0
            labels, squared = np.empty((1, measured), np.int32), np.empty(measured, space.dtype)
            if stack:
                cpu_nearest.label(tile.values, frame, stack, Labels.into(labels), squared)
            masses, out = np.zeros(count), np.empty((len(tile), 3))
            terms = tile.start, plan.seed, (float(plan.base), float(plan.floor))
            drawn = cpu_rows.draw(*terms, _weights(tile), squared, labels[0], masses, out)
            positions, importances, priorities = out[:drawn].T.copy()
            return Drawn(positions.astype(np.int64) + span.start, importances, priorities, masses)

        return Drawn.join(list(self._tasks(task, block, space if centers else None, count)))

    def label(self, block: Block, space: Space, centers: Centers) -> Array | None:
        frame, stack = Frame.of(space), Stack.of(centers, space.dtype)
        out = np.empty((len(centers), len(block)), centers.label_dtype)

        def task(span: slice, tile: Block) -> bool:
            labels = Labels.into(out, span.start)
            return cpu_nearest.label(tile.values, frame, stack, labels, np.empty(0, space.dtype))

        return out if all(self._tasks(task, block, space, len(centers.values))) else None

    def distances(self, block: Block, space: Space, centers: Array) -> Array | None:
        frame, stack = Frame.of(space), Stack.of(Centers.stack([centers]), space.dtype)
        out = np.empty((len(block), len(centers)), space.dtype)

        def task(span: slice, tile: Block) -> bool:
            return cpu_nearest.distances(tile.values, frame, stack, float(space.unit), out[span])

        return out if all(self._tasks(task, block, space, len(centers))) else None

    def cluster_sums(
        self, block: Block, space: Space, centers: Centers, keep: bool = False
    ) -> tuple[ClusterSums, Array | None]:
        frame, stack = Frame.of(space), Stack.of(centers, space.dtype)
        out = np.empty((len(centers), len(block)), centers.label_dtype) if keep else None
        count, columns = centers.values.shape
        bounds, cost = None, count
        if centers.axes is not None and block.labels is None:
            pilot = space.treated(block.values[:: -(-len(block) // cpu_bounds.PILOT_ROWS)])
            bounds, cost = cpu_bounds.cheapest(_readable(pilot, space.dtype), frame, stack, centers)

        def task(span: slice, tile: Block) -> ClusterSums:
            given = _NO_LABELS if tile.labels is None else tile.labels
            if bounds:
                given = np.empty((len(centers), len(tile)), np.int32)
                cpu_bounds.label(tile.values, frame, stack, bounds, given)
            arrays = tile.values, _weights(tile), _readable(given, np.int32)
            part = ClusterSums(np.zeros((count, 3)), np.zeros((count, frame.width)))
            cpu_sums.cluster_sums(
                *arrays, frame, stack, Labels.into(out, span.start), part.totals, part.sums
            )
            return part

        total = reduce(add, self._tasks(task, block, space, cost))
        return ClusterSums(total.totals, total.sums[:, :columns]), out

    def descend(
        self, points: Array, weights: Array, starts: Centers, steps: int
    ) -> tuple[Centers, Array, Array]:
        cloud, centers = Cloud.of(points, weights), starts.values.copy()
        inertia = np.empty(len(starts))
        labels = np.empty((len(starts), len(points)), np.int32)
        work = len(centers) * points.size
        fitting = 1 + DESCENT_BYTES // (starts.widest * len(points) * points.itemsize)
        stride = min(len(starts), self.count if work > 2**21 else 1, fitting)

        def task(first: int) -> None:
            arrays = cloud, centers, starts.offsets
            cpu_descent.descend_many(*arrays, first, stride, steps, inertia, labels)

        list(self.each(task, range(stride)))
        return Centers(centers, starts.offsets), inertia, labels

    def distance_sums(self, queries: Array, runs: Runs, distance: Distance) -> Array:
        out, references = (
            np.zeros((runs.count, len(queries))),
            cpu_pairs.References.of(runs, distance),
        )
        space = Space.identity(queries.shape[1], queries.dtype)
        frame = Frame.of(space)

        def task(span: slice, tile: Block) -> None:
            cpu_pairs.add_distances(tile.values, frame, references, span.start, out)

        list(self._tasks(task, Block(queries), space, len(runs.rows)))
        return out

    def _tasks(
        self, task: Callable[[slice, Block], T], block: Block, space: Space | None, centers: int = 0
    ) -> Iterator[T]:
        """With a space, tasks get their rows as kernels read them.

        The cut never depends on the number of threads, so neither does any sum.
        """
        count, columns = block.values.shape
        (least, most), work = TASK_WORK, (columns + 4) * (centers + 24)  # a row's, overheads too
        # As the job grows, so do the tasks' number, for many cores, and their length.
        tasks = 2 ** ((count * work // least).bit_length() // 2)
        size = min(-(-count // tasks), TASK_ROWS, TASK_VALUES // columns, most // work)
        size = max(size, min(centers, 256))  # Each task clears and returns sums for every centre.

        def run(item: tuple[slice, Block]) -> T:
            span, tile = item
            values = _readable(space.treated(tile.values), space.dtype) if space else tile.values
            return task(span, Block(values, tile.weights, tile.labels, tile.start))

        return self.each(run, block.tiles(-(-max(size, 1) // TILE) * TILE))


def _readable(values: Array, dtype: Any) -> Array:
    """One type, layout and flag, since each other signature is another compilation."""
    array = np.ascontiguousarray(values, dtype)
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(write=False)
    return view


def _weights(block: Block) -> Array:
    weights = _ONES[: len(block)] if block.weights is None else block.weights
    return _readable(weights, np.float64)
