"""Pair the caller's data with a back end, for the length of one call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backends.choose import choose_backend
from ..data.block import Array, Block, on_device, to_host
from ..data.labelings import check_count
from ..data.source import as_source, as_weights, is_lazy
from .catalog import as_stored
from .interface import Partitions
from .kinds import is_mapped, is_stored, stand_in
from .local import Local
from .streamed import Streamed

LOADED_BYTES = 2**27  # Files with no more numbers than this are read once.


@dataclass(frozen=True)
class Opened:
    parts: Partitions
    names: tuple[str, ...] | None
    backend: str
    fallback: str  # why a GPU that is present was not used
    wrap: Callable[[Array], Any] = to_host  # for labels kept from resident rows
    from_device: bool = False  # whether the caller's rows are on a GPU


@contextmanager
def open_rows(
    X: Any,
    *,
    centers: int,
    sample_weight: Any = None,
    labels: Array | None = None,
    backend: str = "auto",
    client: Any = None,
    n_jobs: int | None = None,
) -> Iterator[Opened]:
    """`centers` is about how many points each row will be measured against: the job's size."""
    if client is not None or is_lazy(X):
        from .dask.distribute import open_on_dask

        with open_on_dask(X, sample_weight, labels, client, backend, centers, n_jobs) as opened:
            yield Opened(*opened)
        return

    labels = np.asarray(labels) if is_lazy(labels) else labels
    stored = as_stored(X) if is_stored(X) else None
    if stored is None:
        source = as_source(X, sample_weight)
        values, weights = source.block.values, source.block.weights
        names, wrap = source.names, source.wrap
    else:
        values, names, wrap = stand_in(stored.shape, stored.dtype), stored.names, to_host
        weights = None if sample_weight is None else as_weights(sample_weight, len(values))
    check_count(labels, len(values))
    engine, fallback = choose_backend(backend, values, centers, n_jobs)
    with engine:
        parts: Partitions
        if stored is None:
            parts = Local(
                engine, engine.hold(Block(values, weights, labels)), not is_mapped(values)
            )
        elif values.nbytes <= LOADED_BYTES:
            block = stored.whole()
            block = Block(block.values, block.weights if weights is None else weights, labels)
            parts = Local(engine, engine.hold(block))
        else:
            parts = Streamed(engine, stored, weights, labels)
        yield Opened(parts, names, engine.name, fallback, wrap, on_device(values))
