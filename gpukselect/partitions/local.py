"""Rows that this process sees as one block, in memory or mapped from a file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import add

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block
from .interface import CrossTask, T, Task


@dataclass(frozen=True)
class Local:
    backend: Backend
    block: Block
    resident: bool = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.block.values.shape

    @property
    def dtype(self) -> np.dtype:
        return self.block.values.dtype

    def reduce(self, task: Task[T], merge: Callable[[T, T], T] = add) -> T:
        return task(self.backend, self.block)

    def cross(self, task: CrossTask[T]) -> T:
        return task(self.backend, self.block, [self.block])

    def labelled(self, task: Task[Array]) -> "Local":
        return replace(self, block=replace(self.block, labels=task(self.backend, self.block)))
