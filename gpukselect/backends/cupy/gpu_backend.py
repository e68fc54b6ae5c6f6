"""Cuts a block into tiles that fit the device's free memory, and runs the kernels on each."""

from collections.abc import Callable, Iterator
from functools import reduce, wraps
from operator import add
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import cupy
import numpy as np

from ...data.block import Array, Block, on_device, to_host
from ...data.space import Space
from ...messages.progress import track
from ..cards import PAIR_OVERHEAD, visible_cards
from ..formulas import priority
from ..protocol import Centers, ClusterSums, Distance, Drawn, Moments, Runs, SamplingPlan
from ..threads import Threads
from . import gpu_descent, gpu_memory, gpu_pairs, gpu_rows, launch
from .gpu_nearest import Stack
from .gpu_rows import Frame
from .gpu_sums import Sums
from .upload import upload

P = ParamSpec("P")
R = TypeVar("R")

MOST_SCRATCH = 2**30  # Below this only when memory is short, so that tiles, and sums, repeat.
LEAST_SCRATCH = 2**20
# For one launch, by an estimate. Windows resets a GPU that drives a display after two seconds.
LAUNCH_SECONDS = 0.1


def _shrinking(
    operation: Callable[Concatenate["CupyBackend", P], R],
) -> Callable[Concatenate["CupyBackend", P], R]:
    """Start an operation again with smaller tiles whenever memory runs out."""

    @wraps(operation)
    def attempt(self: "CupyBackend", /, *args: P.args, **kwargs: P.kwargs) -> R:
        while True:
            try:
                return operation(self, *args, **kwargs)
            except MemoryError as error:
                if self.scratch <= LEAST_SCRATCH:
                    raise MemoryError(
                        f"Memory ran out even with the smallest tiles on the GPU ({error}). "
                        "Free some, ask for fewer values of k, or use backend='numpy'."
                    ) from None
                self.scratch //= 4

    return attempt


class CupyBackend(Threads):
    name = "cupy"
    descent_values = 2**16  # One block of threads takes a whole problem.

    def __init__(self, n_jobs: int | None = None, device: int | None = None) -> None:
        super().__init__(n_jobs)
        self.device = cupy.cuda.Device(device)

    @property
    def xp(self) -> Any:
        return cupy

    def __enter__(self) -> Self:
        self.device.__enter__()
        _, most = gpu_memory.free_bytes(self.device)
        self.scratch = int(np.clip(most // 12, LEAST_SCRATCH, MOST_SCRATCH))
        return super().__enter__()

    def __exit__(self, *error: object) -> None:
        try:
            super().__exit__(*error)
        finally:
            self.device.__exit__(*error)

    def hold(self, block: Block) -> Block:
        if not on_device(block.values):
            # Half of the memory is left for the tiles and for the labels of every k.
            row_bytes = block.values.shape[1] * block.values.dtype.itemsize + 32
            if not gpu_memory.has_room(self.device, 2 * len(block) * row_bytes):
                return block
        try:
            return self._uploaded(block)
        except MemoryError:
            return block

    def _uploaded(self, block: Block) -> Block:
        weights, labels = (
            a if a is None else cupy.asarray(a) for a in (block.weights, block.labels)
        )
        return Block(upload(block.values, self), weights, labels, block.start)

    def _launch_pairs(self, columns: int, dtype: np.dtype) -> int:
        """The most distances that one launch may measure."""
        rate = visible_cards()[self.device.id].rate(dtype)
        return int(LAUNCH_SECONDS * rate / (columns + PAIR_OVERHEAD))

    def _tile_rows(self, block: Block, space: Space, centers: Centers | None = None) -> int:
        columns = max(block.values.shape[1], len(space.shift))
        values = columns + 16 + (len(centers.values) + 2 * len(centers) if centers else 0)
        most = self.scratch // (values * space.dtype.itemsize)
        if not space.plain:  # `space.treated` makes a few float64 copies. Each gets a scratch.
            most = min(most, self.scratch // (columns * 8))
        if centers:
            most = min(most, self._launch_pairs(columns, space.dtype) // len(centers.values))
        return min(len(block), max(1, most // 32) * 32)

    def _tiles(self, block: Block, size: int) -> Iterator[tuple[slice, Block]]:
        for span, tile in track(block.tiles(size), launch.blocks(len(block), size)):
            yield span, self._uploaded(tile)

    @_shrinking
    def prepare(self, values: Array, space: Space) -> Array:
        frame, block = Frame(space), Block(values)
        out = cupy.empty((len(values), len(space.shift)), space.dtype)
        for span, tile in self._tiles(block, self._tile_rows(block, space) or 1):
            frame.prepare(tile.values, out[span])
        return out

    def product(self, left: Array, right: Array) -> Array:
        return launch.product(left, right)

    @_shrinking
    def moments(self, block: Block, space: Space) -> Moments:
        frame = Frame(space)
        parts = (
            gpu_rows.moments(
                tile.values if space.plain else frame.prepare(tile.values)[0], tile.weights
            )
            for _, tile in self._tiles(block, self._tile_rows(block, space))
        )
        return reduce(add, parts)

    @_shrinking
    def draw(self, block: Block, space: Space, plan: SamplingPlan) -> Drawn:
        frame, centers = Frame(space), plan.centers
        size = self._tile_rows(block, space, centers)
        if centers:
            stack, sums = Stack(centers, space.dtype), Sums(centers, size, self.scratch, False)
        found = []
        for span, tile in block.tiles(size):
            weights = None if tile.weights is None else cupy.asarray(tile.weights)
            importances = cupy.full(len(tile), plan.base)
            if centers:
                working, lengths = frame.prepare(upload(tile.values, self))
                labels, _ = stack.nearest(working, lengths)
                # Measured directly, so that the draw does not depend on how the rows are cut.
                squared = stack.measure(working, lengths, labels)
                sums.add(working, weights, labels, squared)
                importances += squared[0]
            if weights is not None:
                importances = cupy.where(weights > 0, importances, 0) * weights
            positions = cupy.arange(tile.start, tile.start + len(tile), dtype=np.uint64)
            priorities = priority(positions, np.uint64(plan.seed), importances)
            drawn = cupy.flatnonzero(priorities > plan.floor)
            found.append((drawn + span.start, importances[drawn], priorities[drawn]))
        positions, importances, priorities = (
            to_host(cupy.concatenate(arrays)) for arrays in zip(*found, strict=True)
        )
        masses = sums.cluster_sums().totals[:, 0] if centers else np.zeros(0)
        return Drawn(positions, importances, priorities, masses)

    @_shrinking
    def label(self, block: Block, space: Space, centers: Centers) -> Array | None:
        frame, stack = Frame(space), Stack(centers, space.dtype)
        out, finite = _Labels(block, centers), cupy.ones((), bool)
        for span, tile in self._tiles(block, self._tile_rows(block, space, centers)):
            labels, squared = stack.nearest(*frame.prepare(tile.values))
            out.store(span, labels)
            finite &= cupy.isfinite(squared[0]).all()
        return out.array if finite else None

    @_shrinking
    def distances(self, block: Block, space: Space, centers: Array) -> Array | None:
        frame, k = Frame(space), len(centers)
        points, places = cupy.asarray(centers, space.dtype), cupy.arange(k + 1)
        alone = Runs(points, cupy.ones(k, space.dtype), places, places[:k, None], k)
        out = (cupy if on_device(block.values) else np).empty((len(block), k), space.dtype)
        for span, tile in self._tiles(
            block, self._tile_rows(block, space, Centers.stack([centers]))
        ):
            working, lengths = frame.prepare(tile.values)
            if not cupy.isfinite(lengths).all():
                return None
            found = self._pair_sums(working, alone, "euclidean").T * space.unit
            out[span] = found if on_device(out) else to_host(found)
        return out

    @_shrinking
    def cluster_sums(
        self, block: Block, space: Space, centers: Centers, keep: bool = False
    ) -> tuple[ClusterSums, Array | None]:
        frame, stack = Frame(space), Stack(centers, space.dtype)
        size = self._tile_rows(block, space, centers)
        sums, out = Sums(centers, size, self.scratch), _Labels(block, centers) if keep else None
        for span, tile in self._tiles(block, size):
            working, lengths = frame.prepare(tile.values)
            if tile.labels is None:
                labels, squared = stack.nearest(working, lengths)
            else:
                labels = cupy.ascontiguousarray(tile.labels, np.int32)
                squared = stack.measure(working, lengths, labels)
            sums.add(working, tile.weights, labels, squared)
            if out:
                out.store(span, labels)
        return sums.cluster_sums(), out.array if out else None

    @_shrinking
    def descend(
        self, points: Array, weights: Array, starts: Centers, steps: int
    ) -> tuple[Centers, Array, Array]:
        problems = [starts.values[span] for span in starts.spans()]
        size = max(1, self.scratch // (starts.widest * len(points) * points.itemsize))
        batches = (Centers.stack(problems[at : at + size]) for at in range(0, len(starts), size))
        found = [gpu_descent.descend(points, weights, batch, steps) for batch in batches]
        centers, inertia, labels = zip(*found, strict=True)
        values = np.concatenate([batch.values for batch in centers])
        return Centers(values, starts.offsets), np.concatenate(inertia), np.concatenate(labels)

    @_shrinking
    def distance_sums(self, queries: Array, runs: Runs, distance: Distance) -> Array:
        return self._pair_sums(queries, runs, distance)

    def _pair_sums(self, queries: Array, runs: Runs, distance: Distance) -> Array:
        pairs = self._launch_pairs(queries.shape[1], queries.dtype)
        return gpu_pairs.distance_sums(queries, runs, distance, self.scratch, pairs)


class _Labels:
    """The labels of a whole block, kept where its rows are."""

    def __init__(self, block: Block, centers: Centers) -> None:
        xp = cupy if on_device(block.values) else np
        self.array = xp.empty((len(centers), len(block)), centers.label_dtype)
        self.numbers = None if centers.numbers is None else cupy.asarray(centers.numbers)

    def store(self, span: slice, labels: Array) -> None:
        labels = labels if self.numbers is None else self.numbers[labels]
        self.array[:, span] = labels if on_device(self.array) else to_host(labels)
