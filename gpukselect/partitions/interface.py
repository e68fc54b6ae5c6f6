"""What the sweep and the scores may ask of the data, wherever it lives."""

from collections.abc import Callable, Iterable
from operator import add
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block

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
