"""The same rows in another form, such as sparse rows in working coordinates."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, TypeAlias

import numpy as np

from ..backends.protocol import Backend
from ..data.block import Array, Block
from .interface import CrossTask, Partitions, T, Task
from .local import Local

Convert: TypeAlias = Callable[[Backend, Block], Block]
Adapt: TypeAlias = Callable[[Backend], Backend]


def converted(
    parts: Partitions, convert: Convert, adapt: Adapt, width: int, dtype: Any
) -> Partitions:
    """Tasks get each block as `convert` makes it, and the back end as `adapt` does.

    Resident rows are converted once, and others on every pass.
    """
    if isinstance(parts, Local) and parts.resident:
        return Local(adapt(parts.backend), convert(parts.backend, parts.block))
    return _Converted(parts, convert, adapt, (parts.shape[0], width), np.dtype(dtype))


@dataclass(frozen=True)
class _Converted:
    parts: Partitions
    convert: Convert
    adapt: Adapt
    shape: tuple[int, int]
    dtype: np.dtype
    resident = False

    @property
    def backend(self) -> Backend:
        return self.adapt(self.parts.backend)

    def reduce(self, task: Task[T], merge: Callable[[T, T], T] = add) -> T:
        return self.parts.reduce(partial(_run, self.convert, self.adapt, task), merge)

    def cross(self, task: CrossTask[T]) -> T:
        return self.parts.cross(partial(_cross, self.convert, self.adapt, task))

    def labelled(self, task: Task[Array]) -> "_Converted":
        parts = self.parts.labelled(partial(_run, self.convert, self.adapt, task))
        return replace(self, parts=parts)


def _run(convert: Convert, adapt: Adapt, task: Task[T], backend: Backend, block: Block) -> T:
    return task(adapt(backend), convert(backend, block))


def _cross(
    convert: Convert,
    adapt: Adapt,
    task: CrossTask[T],
    backend: Backend,
    block: Block,
    others: Iterable[Block],
) -> T:
    return task(adapt(backend), convert(backend, block), [convert(backend, o) for o in others])
