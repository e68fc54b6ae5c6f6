"""Put blocks on the workers, and put them there again if a worker is lost."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from itertools import pairwise
from typing import Any

from dask.task_spec import List

from .chunks import Chunks, Sent
from .engine import Engine, Graph, Node
from .worker import Job, Refusal, hold

ATTEMPTS = 4


class Placement:
    """`sources` are the rows, the weights and the labels. Blocks start at `edges`."""

    def __init__(
        self, engine: Engine, job: Job, sources: list[Chunks | None], edges: list[int], size: int
    ) -> None:
        self.engine, self.job, self.sources = engine, job, sources
        self.spans = list(pairwise(edges))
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
                        "See the workers' logs: they may be short of memory."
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
            keys.append(
                graph.add("hold", hold, self.job, first, *(List(*nodes) for nodes in pieces))
            )
        return keys
