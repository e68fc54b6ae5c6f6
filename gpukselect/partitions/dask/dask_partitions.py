"""Partitions whose rounds are Dask graphs: a task for each block, then a fixed tree of merges."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from ...backends.protocol import Backend
from ...data.block import Array
from ..interface import CrossTask, T, Task
from . import worker
from .engine import Graph, Node
from .placement import Placement

FAN_IN = 16


@dataclass(frozen=True)
class DaskPartitions:
    backend: Backend
    placement: Placement
    dtype: np.dtype
    labeler: Task[Array] | None = None
    resident = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.placement.job.shape

    def reduce(self, task: Task[T], merge: Callable[[T, T], T] = add) -> T:
        # Each task carries the centres. With its block as its only input, it runs where that is.
        run = partial(worker.run, self.placement.job, task)

        def plan(graph: Graph, blocks: list[Node]) -> Node:
            blocks = self._labelled(graph, blocks)
            return merge_tree(graph, merge, [graph.add("pass", run, block) for block in blocks])

        return self.placement.round(plan)

    def cross(self, task: CrossTask[T]) -> T:
        """Every worker receives all the blocks, and scores its share of the rows against them."""
        job, engine = replace(self.placement.job, threads=1), self.placement.engine
        size = -(-self.shape[0] // (engine.workers * engine.threads))

        def plan(graph: Graph, blocks: list[Node]) -> Node:
            blocks = self._labelled(graph, blocks)
            shares = [
                partial(worker.cross, job, task, at, slice(row, row + size))
                for at, (first, last) in enumerate(self.placement.spans)
                for row in range(0, last - first, size)
            ]
            return merge_tree(graph, add, [graph.add("cross", share, *blocks) for share in shares])

        return self.placement.round(plan)

    def labelled(self, task: Task[Array]) -> "DaskPartitions":
        return replace(self, labeler=task)

    def _labelled(self, graph: Graph, blocks: list[Node]) -> list[Node]:
        if self.labeler is None:
            return blocks
        label = partial(worker.label, self.placement.job, self.labeler)
        return [graph.add("label", label, block) for block in blocks]


def merge_tree(graph: Graph, merge: Callable[[Any, Any], Any], nodes: list[Node]) -> Node:
    """Merge on the workers, so that the client receives one result for any number of blocks."""
    merged = partial(worker.merged, merge)
    while len(nodes) > 1:
        groups = [nodes[first : first + FAN_IN] for first in range(0, len(nodes), FAN_IN)]
        nodes = [graph.add("merge", merged, *group) for group in groups]
    return nodes[0]
