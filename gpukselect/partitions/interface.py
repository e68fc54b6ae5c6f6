"""What the sweep and the scores may ask of the data, wherever it lives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import add
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block, to_host
from ..data.source import is_table
from ..data.table import Table
from ..io.formats import Files
from ..io.sheet import array_names

T = TypeVar("T")
Task: TypeAlias = Callable[[Backend, Block], T]
CrossTask: TypeAlias = Callable[[Backend, Block, Iterable[Block]], T]


class Partitions(Protocol):
    """Blocks of rows in order. Tasks never see an empty block, and each call is one round.

    Tasks may run in other processes. Unless the rows are resident, they return host arrays.
    """

    @property
    def backend(self) -> Backend:
        """The back end of this process, for work on samples."""

    @property
    def resident(self) -> bool:
        """Whether the rows are one block in this process's memory, so labels can be kept."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def reduce(self, task: Task[T], merge: Callable[[T, T], T] = add) -> T:
        """The blocks' results, merged in row order and the same grouping every time."""

    def cross(self, task: CrossTask[T]) -> T:
        """The results added in row order. The task may go through all the blocks at will."""

    def labelled(self, task: Task[Array]) -> "Partitions":
        """The same rows, with the task's result as each block's labels."""


@dataclass(frozen=True)
class Input:
    """The caller's data, once it is known what it is."""

    X: Any  # from `as_input`
    rows: Any  # a `Block`, `Stored` files, or Dask's chunks
    names: tuple[str, ...] | None
    table: Table | None = None  # if it was scanned
    wrap: Callable[[Array], Any] = to_host  # gives labels the caller's kind of array

    @classmethod
    def of(cls, X: Any, rows: Any, table: Table) -> "Input":
        """An array that is used whole has no names."""
        names = table.selection.names
        whole = len(table.uses) == len(names) and list(names) == array_names(len(names))
        typed = isinstance(X, Files) and X.sheets[0].header is not None
        return cls(X, rows, None if whole and not (is_table(X) or typed) else names, table)

    @property
    def lengths(self) -> list[int] | None:
        """Of each sheet or chunk."""
        return getattr(self.rows, "lengths", None)

    @property
    def notes(self) -> list[str]:
        own = self.X.notes if isinstance(self.X, Files) else ()
        return [*own, *(self.table.notes if self.table else ())]


@dataclass(frozen=True)
class Opened:
    parts: Partitions
    given: Input
    backend: str
    fallback: str  # why a GPU that is present was not used


def stand_in(shape: tuple[int, int], dtype: np.dtype) -> Array:
    """An array that takes no memory, to choose a back end for rows that are elsewhere."""
    return np.broadcast_to(np.zeros((), dtype), shape)
