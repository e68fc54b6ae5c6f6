"""Pair the caller's data with a back end, for the length of one call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..backends.choose import choose_backend
from ..data.block import Array
from ..data.source import as_source
from .local import Local
from .protocol import Partitions


@dataclass(frozen=True)
class Opened:
    parts: Partitions
    names: tuple[str, ...] | None
    wrap: Callable[[Array], Any]  # for labels kept from resident rows
    backend: str
    fallback: str  # why a GPU that is present was not used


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
    if client is not None:
        raise NotImplementedError("Dask is not supported yet.")
    source = as_source(X, sample_weight)
    if labels is not None and labels.shape[1] != len(source.block):
        raise ValueError(f"There are {labels.shape[1]} labels for {len(source.block)} rows of X.")
    engine, fallback = choose_backend(backend, source.block.values, centers, n_jobs)
    with engine:
        parts = Local(engine, engine.hold(replace(source.block, labels=labels)), source.wrap)
        yield Opened(parts, source.names, source.wrap, engine.name, fallback)
