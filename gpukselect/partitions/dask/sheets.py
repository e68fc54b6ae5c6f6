"""Work on whole files, or whole chunks, where Dask runs it: scanning, labelling and writing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import Any, TypeVar

from ...data.batch import Batch
from ...data.source import as_rows
from ...io.sheet import Sheet
from ..stored import batches_of
from .dask_partitions import merge_tree
from .engine import Engine, Graph, Node, open_engine
from .worker import Refusal

T = TypeVar("T")


@dataclass(frozen=True)
class DaskBatches:
    """`Batches` of sheets or of a collection's chunks: one round, with a task for each."""

    engine: Engine
    nodes: Sequence[Node]
    lengths: Sequence[int]
    collections: Sequence[Any]
    percent: float

    def __call__(self, function: Callable[[Batch, int], T]) -> T | None:
        graph, starts = Graph(self.collections), accumulate(self.lengths, initial=0)
        found = [
            graph.add("scan", partial(_over, function, self.percent, start), node)
            for node, length, start in zip(self.nodes, self.lengths, starts, strict=False)
            if length
        ]
        if not found:
            return None
        (total,) = self.engine.compute(graph, [merge_tree(graph, _added, found)])
        if isinstance(total, Refusal):
            raise total.error
        return total


def on_workers(client: Any, tasks: Sequence[Callable[[], T]]) -> list[T]:
    """The tasks' results, in order."""
    with open_engine(client) as engine:
        graph = Graph()
        return engine.compute(graph, [graph.add("sheet", task) for task in tasks])


def _over(function: Callable[[Batch, int], Any], percent: float, start: int, rows: Any) -> Any:
    try:
        if not isinstance(rows, Sheet):
            return function(Batch.of(as_rows(rows), first=start, percent=percent), start)
        found = (function(batch, start + batch.first) for batch in batches_of(rows, percent))
        return reduce(_added, found)
    except ValueError as error:
        return Refusal(error)


def _added(first: Any, second: Any) -> Any:
    return first + second
