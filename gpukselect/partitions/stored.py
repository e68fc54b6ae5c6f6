"""Parquet and .npy files as one table of numbers, which is read only a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.block import Array, Block
from .shards import Field, Shard

BLOCK_BYTES = 2**25


@dataclass(frozen=True)
class Stored:
    shards: Sequence[Shard]
    fields: Sequence[Field]
    dtype: np.dtype
    named: bool  # whether the files name their columns
    weights: Field | None = None
    complete: Sequence[int] | None = None  # each shard's complete rows, if only those are wanted

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(name for field in self.fields for name in field.names) if self.named else None

    @property
    def lengths(self) -> Sequence[int]:
        return self.complete or [shard.rows for shard in self.shards]

    @cached_property
    def shape(self) -> tuple[int, int]:
        return sum(self.lengths), sum(field.width or 1 for field in self.fields)

    @property
    def block_rows(self) -> int:
        return max(1, BLOCK_BYTES // (self.shape[1] * self.dtype.itemsize))

    @property
    def block_count(self) -> int:
        return sum(-(-shard.rows // self.block_rows) for shard in self.shards)

    def split(self) -> list["Stored"]:
        """Each shard as a table of its own."""
        return [
            replace(self, shards=[shard], complete=self.complete and [length])
            for shard, length in zip(self.shards, self.lengths, strict=True)
        ]

    def matrices(self) -> Iterator[Array]:
        """Every row of the files, complete or not, with the weights as a last column."""
        fields = [*self.fields, self.weights] if self.weights else self.fields
        for shard in self.shards:
            yield from shard.read(fields, self.dtype, self.block_rows)

    def blocks(self) -> Iterator[Block]:
        start = 0
        for matrix in self.matrices():
            if self.complete and not (kept := complete_rows(matrix)).all():
                matrix = matrix[kept]
            if len(matrix):
                weights = matrix[:, -1].astype(np.float64) if self.weights else None
                yield Block(matrix[:, : self.shape[1]], weights, start=start)
            start += len(matrix)
        if start != self.shape[0]:
            raise ValueError("The files changed while they were being read.")

    def whole(self) -> Block:
        blocks = list(self.blocks())
        if len(blocks) == 1 and blocks[0].values.flags.c_contiguous:
            return blocks[0]
        values = np.concatenate([b.values for b in blocks], out=np.empty(self.shape, self.dtype))
        return Block(values, np.concatenate([b.weights for b in blocks]) if self.weights else None)


def complete_rows(matrix: Array) -> Array:
    missing = np.isnan(matrix)
    return np.asarray(~missing.any(axis=1) if missing.any() else np.ones(len(matrix), bool))
