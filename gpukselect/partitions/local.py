"""Rows that this process holds as one block."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block, to_host

T = TypeVar("T")


@dataclass(frozen=True)
class Local:
    backend: Backend
    block: Block
    wrap: Callable[[Array], Any] = to_host
    resident = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.block.values.shape

    @property
    def dtype(self) -> np.dtype:
        return self.block.values.dtype

    def map(self, task: Callable[[Backend, Block], T]) -> Iterator[T]:
        yield task(self.backend, self.block)

    def cross(self, task: Callable[[Backend, Block, Iterable[Block]], T]) -> Iterator[T]:
        yield task(self.backend, self.block, [self.block])

    def labelled(self, task: Callable[[Backend, Block], Array]) -> "Local":
        return replace(self, block=replace(self.block, labels=task(self.backend, self.block)))

    def rowwise(self, task: Callable[[Backend, Block], Array]) -> Any:
        return self.wrap(task(self.backend, self.block))
