"""Rows that this process reads from files, a block at a time, on every pass."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import add

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block
from ..io.sheet import BATCH_BYTES
from ..messages.progress import track
from .interface import CrossTask, T, Task
from .stored import Stored


@dataclass(frozen=True)
class Streamed:
    backend: Backend
    stored: Stored
    weights: Array | None = None
    labels: Array | None = None
    labeler: Task[Array] | None = None
    resident = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.stored.shape

    @property
    def dtype(self) -> np.dtype:
        return self.stored.selection.dtype

    def __iter__(self) -> Iterator[Block]:
        for block in self.stored.blocks():
            rows = slice(block.start, block.start + len(block))
            if self.weights is not None:
                block = block.weighted(self.weights[rows])
            if self.labels is not None:
                block = replace(block, labels=self.labels[:, rows])
            block = self.backend.hold(block)
            yield (
                replace(block, labels=self.labeler(self.backend, block)) if self.labeler else block
            )

    def reduce(self, task: Task[T], merge: Callable[[T, T], T] = add) -> T:
        size = self.shape[0] * self.shape[1] * self.dtype.itemsize
        blocks = track(self, -(-size // BATCH_BYTES))
        return functools.reduce(merge, (task(self.backend, block) for block in blocks))

    def cross(self, task: CrossTask[T]) -> T:
        return self.reduce(lambda backend, block: task(backend, block, self))

    def labelled(self, task: Task[Array]) -> "Streamed":
        return replace(self, labeler=task)
