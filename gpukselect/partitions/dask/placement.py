"""Put blocks on the workers, and put them there again if a worker is lost."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import pairwise
from typing import Any

from dask.task_spec import List

from .chunks import Chunks, Sent
from .engine import Engine, Graph, Node
from .health import ADVICE
from .worker import Job, Refusal, hold

ATTEMPTS = 4
DEVICE_SHARE = 0.75  # of dask-cuda's spill limit. The rest is for labels and results.


class Placement:
    """`sources` are the rows, the weights and the labels. Blocks start at `edges`."""

    def __init__(
        self, engine: Engine, job: Job, sources: list[Chunks | None], edges: list[int], size: int
    ) -> None:
        self.engine, self.job, self.sources = engine, job, sources
        self.spans = list(pairwise(edges))
        self.row_bytes = size // edges[-1]
        self.collections = [c for source in sources if source for c in source.collections]
        self.sent = engine.remote and any(isinstance(source, Sent) for source in sources)
        # Rows that do not fit are computed or read again in each round, and never pile up.
        self.kept = self.sent or size <= engine.room
        self.blocks: list[Node] = []

    def round(self, plan: Callable[[Graph, list[Node]], Node]) -> Any:
        """The result of the task that `plan` adds to a graph, given the blocks."""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                if self.kept and (attempt > 1 or not self.blocks):
                    self._place()
                graph = Graph(() if self.kept else self.collections)
                blocks = self.blocks or self._load(graph, range(len(self.spans)))
                (result,) = self.engine.compute(graph, [plan(graph, blocks)])
                break
            except CancelledError as error:
                # Dask rebuilds what it computed. What we sent, it cancels with all that needs it.
                if not self.sent:
                    raise
                if attempt == ATTEMPTS:
                    raise RuntimeError(
                        f"Rows were lost from the workers {ATTEMPTS} times in a row ({error}). "
                        f"They died, most likely for lack of memory. {ADVICE}"
                    ) from error
        if isinstance(result, Refusal):
            raise result.error
        return result

    def _place(self) -> None:
        wanted = self.engine.lost(self.blocks) if self.blocks else range(len(self.spans))
        graph = Graph(self.collections)
        placed = dict(zip(wanted, self.engine.keep(graph, self._load(graph, wanted)), strict=True))
        self.blocks = list((dict(enumerate(self.blocks)) | placed).values())
        self.engine.release(spared=self.blocks)

    def _load(self, graph: Graph, which: Iterable[int]) -> list[Node]:
        keys = []
        for at in which:
            first, last = self.spans[at]
            pieces = [s.between(first, last, self.engine, at) if s else [] for s in self.sources]
            size, lists = (last - first) * self.row_bytes, (List(*nodes) for nodes in pieces)
            keys.append(graph.add("hold", _hold_unspilled, size, self.job, first, *lists))
        return keys


def _hold_unspilled(size: int, job: Job, *arguments: Any) -> Any:
    """Leave a block on the host if dask-cuda would spill another for it.

    It spills the least recently used, so each pass would copy every block both ways. A block on
    the host is only uploaded.
    """
    return hold(job if size <= _device_room() else replace(job, backend="numpy"), *arguments)


def _device_room() -> float:
    try:
        blocks = sys.modules["distributed"].get_worker().data.device_buffer
        return DEVICE_SHARE * blocks.n - blocks.fast.total_weight
    except (KeyError, ValueError, AttributeError):  # This is no worker, or none that spills a GPU.
        return float("inf")
