"""Runs of rows within one file. Each is small to send, and reads itself where it arrives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..data.block import Array
from ..io.binary import array_names, map_array
from ..io.vectors import copy_vectors

READ_BUFFER = 2**18  # per column: without one, Arrow reads a row group whole


@dataclass(frozen=True)
class Field:
    """A file's column. A list column, such as an embedding, is several columns of the rows."""

    name: str
    position: int  # in the first file
    width: int = 0  # of each list, or 0 for single numbers

    @property
    def names(self) -> list[str]:
        return [f"{self.name}[{i}]" for i in range(self.width)] or [self.name]


@dataclass(frozen=True)
class ArrayShard:
    path: Path
    first: int  # in the file
    rows: int

    def read(self, fields: Sequence[Field], dtype: np.dtype, size: int) -> Iterator[Array]:
        """Matrices of at most `size` rows."""
        array = self._mapped()
        columns = [field.position for field in fields]
        whole = columns == list(range(array.shape[1]))
        for first in range(0, self.rows, size):
            part = array[first : first + size]
            yield (part if whole else part[:, columns]).astype(dtype, copy=False)

    def batches(self, size: int) -> Iterator[pa.RecordBatch]:
        """Every column, in its own type."""
        array = self._mapped()
        for first in range(0, self.rows, size):
            part = array[first : first + size].astype(array.dtype.newbyteorder("="), copy=False)
            yield pa.record_batch(list(part.T), names=array_names(array))

    def _mapped(self) -> Array:
        return np.asarray(map_array(self.path))[self.first : self.first + self.rows]


@dataclass(frozen=True)
class ParquetShard:
    path: str
    filesystem: Any
    groups: range
    first: int
    rows: int

    def read(self, fields: Sequence[Field], dtype: np.dtype, size: int) -> Iterator[Array]:
        """Missing values are NaN."""
        for batch in self.batches(size, [field.name for field in fields]):
            shape = len(batch), sum(field.width or 1 for field in fields)
            out = np.empty(shape, dtype, "C" if fields[0].width else "F")  # as the file has them
            left = 0
            for field in fields:
                self._copy(batch[field.name], field, out[:, left : left + (field.width or 1)])
                left += field.width or 1
            yield out

    def batches(self, size: int, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        options = {"filesystem": self.filesystem, "buffer_size": READ_BUFFER, "pre_buffer": False}
        with pq.ParquetFile(self.path, **options) as file:
            yield from file.iter_batches(size, self.groups, columns)

    def _copy(self, column: pa.Array, field: Field, out: Array) -> None:
        if not field.width:
            if column.null_count or pa.types.is_decimal(column.type):
                column = column.cast(pa.float64(), safe=False)
            out[:, 0] = column.to_numpy(zero_copy_only=False)
            return
        lengths = set(pc.unique(pc.list_value_length(column)).to_pylist())
        if others := lengths - {field.width, 0, None}:
            raise ValueError(
                f"{self.path}, column {field.name!r}: a list has {min(others)} numbers where the "
                f"first has {field.width}."
            )
        copy_vectors(pa.chunked_array([column]), out)


Shard: TypeAlias = ArrayShard | ParquetShard
