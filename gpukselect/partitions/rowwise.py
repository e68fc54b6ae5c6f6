"""One result for each row, such as its label, in the caller's kind of array."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..backends.choose import choose_backend
from ..backends.protocol import Backend
from ..data.block import Array, Block, to_host
from ..data.source import as_source, is_lazy
from .catalog import as_stored
from .interface import Task
from .kinds import is_mapped, is_stored, stand_in
from .opening import open_rows

MAPPED_ROWS = 2**22  # at a time, which bounds the temporary arrays


@dataclass(frozen=True)
class Rowwise:
    task: Task[Array]
    empty: Array  # the task's result for no rows
    check: Callable[[int], None]  # is given the number of columns before any work
    centers: int
    backend: str = "auto"
    client: Any = None
    n_jobs: int | None = None

    def over(self, X: Any) -> Any:
        """A Dask collection gives a lazy result."""
        if is_lazy(X):
            from .dask.lazy import map_chunks

            each = replace(self, client=None, n_jobs=self.n_jobs or 1)  # Dask spreads the chunks.
            return map_chunks(X, each.over_chunk, self.empty, self.check)
        if self.client is not None:
            return self._on_workers(X)
        if not is_stored(X):
            return self.over_chunk(X)
        stored = as_stored(X)
        return self._gathered(stand_in(stored.shape, stored.dtype), stored.blocks())

    def over_chunk(self, X: Any, start: int = 0) -> Any:
        """Rows in this process. Errors count them from `start`."""
        source = as_source(X)
        block = replace(source.block, start=start)
        if is_mapped(block.values):
            tiles = (tile for _, tile in block.tiles(MAPPED_ROWS))
            return source.wrap(self._gathered(block.values, tiles))
        self.check(block.values.shape[1])
        with choose_backend(self.backend, block.values, self.centers, self.n_jobs)[0] as engine:
            return source.wrap(self.task(engine, engine.hold(block)))

    def _on_workers(self, X: Any) -> Any:
        options: dict[str, Any] = {"backend": self.backend, "n_jobs": self.n_jobs}
        with open_rows(X, centers=self.centers, client=self.client, **options) as opened:
            self.check(opened.parts.shape[1])
            results = np.concatenate(opened.parts.reduce(partial(_listed, self.task)))
        return results if is_stored(X) else as_source(X).wrap(results)

    def _gathered(self, values: Array, blocks: Iterable[Block]) -> Array:
        self.check(values.shape[1])
        out, first = np.empty((len(values), *self.empty.shape[1:]), self.empty.dtype), 0
        with choose_backend(self.backend, values, self.centers, self.n_jobs)[0] as engine:
            for block in blocks:
                out[first : first + len(block)] = to_host(self.task(engine, engine.hold(block)))
                first += len(block)
        return out


def _listed(task: Task[Array], backend: Backend, block: Block) -> list[Array]:
    return [to_host(task(backend, block))]
