"""Files as one table: scanned once, then kept in memory if small or else read on every pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from ..data.batch import Batch
from ..data.block import Block
from ..data.selection import Selection
from ..io.sheet import Sheet

T = TypeVar("T")
LOADED_BYTES = 2**29  # Files with no more numbers than this are read once.


def batches_of(
    sheet: Sheet, percent: float, columns: Sequence[str] | None = None
) -> Iterator[Batch]:
    first = 0
    for table in sheet.batches(columns):
        yield Batch.of(table, sheet, first, percent)
        first += len(table)


class FileBatches:
    """`Batches` in this process. The first call counts each sheet's rows, and keeps small files."""

    def __init__(self, sheets: Sequence[Sheet], percent: float) -> None:
        self.sheets, self.percent = sheets, percent
        self.lengths: list[int] = []
        self.loaded: list[Batch] | None = None

    def __call__(self, function: Callable[[Batch, int], T]) -> T | None:
        total, start = None, 0
        for batch in self.loaded or self._read():
            found = function(batch, start)
            total, start = found if total is None else total + found, start + batch.rows  # type: ignore[operator]
        return total

    def _read(self) -> Iterator[Batch]:
        stated = sum(sheet.rows or 0 for sheet in self.sheets)
        loaded: list[Batch] | None = []
        self.lengths, size = [0] * len(self.sheets), 0
        for at, sheet in enumerate(self.sheets):
            for batch in batches_of(sheet, self.percent):
                yield batch
                self.lengths[at] += batch.rows
                if loaded is not None:
                    loaded.append(batch.slimmed())
                    size += sum(column.nbytes for column in loaded[-1].columns.values())
                    if size * max(1, stated / sum(self.lengths)) > LOADED_BYTES:
                        loaded = None
        self.loaded = loaded


@dataclass(frozen=True)
class Stored:
    """The clustered columns of some sheets, which are read only a block at a time."""

    sheets: Sequence[Sheet]
    lengths: Sequence[int]
    selection: Selection
    percent: float
    start: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return sum(self.lengths), len(self.selection.names)

    def split(self) -> list["Stored"]:
        """Each sheet as a table of its own."""
        starts = accumulate(self.lengths, initial=self.start)
        return [
            replace(self, sheets=[sheet], lengths=[length], start=start)
            for sheet, length, start in zip(self.sheets, self.lengths, starts, strict=False)
        ]

    def blocks(self, loaded: list[Batch] | None = None) -> Iterator[Block]:
        """From the files, or from `loaded` batches, which are let go one by one."""
        start, columns = self.start, self.selection.columns
        read = (
            batch for sheet in self.sheets for batch in batches_of(sheet, self.percent, columns)
        )
        for batch in (loaded.pop(0) for _ in list(range(len(loaded)))) if loaded else read:
            yield self.selection.block(batch, start)
            start += batch.rows

    def whole(self, loaded: list[Batch] | None = None, each: Callable[..., Any] = map) -> Block:
        """`each` maps the copying over threads."""
        values, weights = np.empty(self.shape, self.selection.dtype), []

        def copy(part: Block) -> None:
            for _, tile in part.tiles(max(256, 2**17 // self.shape[1])):  # within the cache
                first = tile.start - self.start
                values[first : first + len(tile)] = tile.values

        for block in self.blocks(loaded):
            list(each(copy, [part for _, part in block.tiles(max(256, 2**20 // self.shape[1]))]))
            weights += [] if block.weights is None else [block.weights]
        return Block(values, np.concatenate(weights) if weights else None, start=self.start)
