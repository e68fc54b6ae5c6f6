"""What the sweep and the scores may ask of the data, wherever it lives."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block

T = TypeVar("T")


class Partitions(Protocol):
    """Blocks of rows in order. Tasks never see an empty block, and each call is one round."""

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

    def map(self, task: Callable[[Backend, Block], T]) -> Iterator[T]:
        """The task's result for each block, in row order."""

    def cross(self, task: Callable[[Backend, Block, Iterable[Block]], T]) -> Iterator[T]:
        """As `map`, and the task may go through all the blocks any number of times."""

    def labelled(self, task: Callable[[Backend, Block], Array]) -> "Partitions":
        """The same rows, with the task's result as each block's labels."""

    def rowwise(self, task: Callable[[Backend, Block], Array]) -> Any:
        """One value per row, in the caller's kind of array."""
