"""One result for each row, such as its label, in the caller's kind of array."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from ..backends.choose import choose_backend
from ..backends.protocol import Backend
from ..backends.sparse_backend import suited
from ..data.block import Array, Block, to_host
from ..data.source import is_lazy, wrapper
from ..io.formats import Files
from ..io.sheet import Sheet
from .interface import Task
from .mapped import is_mapped
from .opening import open_rows
from .stored import batches_of

MAPPED_ROWS = 2**22  # at a time, which bounds the temporary arrays


@dataclass(frozen=True)
class Rowwise:
    read: Callable[[Any, int], Block]  # from a table, array or batch, and its first row's position
    task: Task[Array]
    empty: Array  # the task's result for no rows
    centers: int
    percent: float = 100
    lengths: Sequence[int] | None = None  # of the sheets or Dask partitions, if they were counted
    backend: str = "auto"
    client: Any = None
    n_jobs: int | None = None

    def over(self, X: Any) -> Any:
        """`X` is from `as_input`. A Dask collection gives a lazy result."""
        alone = replace(self, client=None, n_jobs=self.n_jobs or 1)  # Dask spreads the chunks.
        if is_lazy(X):
            from .dask.lazy import map_chunks

            return map_chunks(X, alone.over_chunk, self.empty, self.lengths)
        if not isinstance(X, Files):
            return self.over_chunk(X)
        lengths = self.lengths or [sheet.rows or 0 for sheet in X.sheets]
        sheets = zip(X.sheets, accumulate(lengths, initial=0), strict=False)
        if self.client is None:
            found = [self.over_sheet(*sheet) for sheet in sheets]
        else:
            from .dask.sheets import on_workers

            found = on_workers(self.client, [partial(alone.over_sheet, *s) for s in sheets])
        return np.concatenate([self.empty, *found])

    def over_sheet(self, sheet: Sheet, start: int) -> Array:
        batches = batches_of(sheet, self.percent)
        found = (self.over_block(self.read(batch, start + batch.first)) for batch in batches)
        return np.concatenate([self.empty, *map(to_host, found)])

    def over_chunk(self, X: Any, start: int = 0) -> Any:
        """Rows in this process. Errors count them from `start`."""
        block = self.read(X, start)
        return wrapper(X, block.values)(self.over_block(block))

    def over_block(self, block: Block) -> Array:
        if self.client is not None:
            options: dict[str, Any] = {"backend": self.backend, "n_jobs": self.n_jobs}
            with open_rows(block, centers=self.centers, client=self.client, **options) as opened:
                return np.concatenate(opened.parts.reduce(partial(_listed, self.task)))
        with choose_backend(self.backend, block.values, self.centers, self.n_jobs)[0] as engine:
            if not is_mapped(block.values) or len(block) <= MAPPED_ROWS:
                return self.task(engine, suited(engine, block.values).hold(block))
            out = np.empty((len(block), *self.empty.shape[1:]), self.empty.dtype)
            for span, tile in block.tiles(MAPPED_ROWS):
                out[span] = to_host(self.task(engine, engine.hold(tile)))
            return out


def _listed(task: Task[Array], backend: Backend, block: Block) -> list[Array]:
    return [to_host(task(backend, block))]
