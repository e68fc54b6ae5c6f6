"""A table's columns as a matrix that is put together a tile at a time, and never whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .block import Array, array_module, on_device, to_host

COPIED_CELLS = 2**18  # A table this small is copied sooner than it is put together for each pass.


@dataclass(frozen=True)
class Indicators:
    """One column of 0 and 1 for each level of a category. A code of −1 is blank in all."""

    codes: Array
    levels: int
    dtype = np.dtype(np.float32)
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.levels

    def __getitem__(self, rows: slice | Array) -> "Indicators":
        return Indicators(self.codes[rows], self.levels)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        codes = self.codes[:, None]
        return np.where(codes < 0, np.float32("nan"), codes == np.arange(self.levels))


@dataclass(frozen=True)
class Columns:
    """Host arrays of shape (rows,) or (rows, width), side by side."""

    parts: Sequence[Any]
    dtype: np.dtype
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    def __len__(self) -> int:
        return int(self.parts[0].shape[0])

    def __getitem__(self, rows: slice | Array) -> "Columns":
        return Columns([part[rows] for part in self.parts], self.dtype, self.width)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if len(self.parts) == self.width and all(part.ndim == 1 for part in self.parts):
            return np.array(self.parts, dtype or self.dtype).T
        return np.column_stack(self.parts).astype(dtype or self.dtype, copy=False)


def side_by_side(parts: Sequence[Any], dtype: np.dtype | None = None) -> Any:
    """The parts as one matrix, in a type that holds them all. A large one is not copied."""
    dtype = np.dtype(dtype or np.result_type(*{part.dtype for part in parts}))
    if len(parts) == 1 and not isinstance(parts[0], Indicators):
        return parts[0] if parts[0].ndim == 2 else parts[0][:, None]
    if devices := [part for part in parts if on_device(part)]:
        xp = array_module(devices[0])
        with devices[0].device:
            own = [part if on_device(part) else xp.asarray(np.asarray(part)) for part in parts]
            return xp.column_stack([part.astype(dtype, copy=False) for part in own])
    columns = Columns(parts, dtype, sum(part.shape[1] if part.ndim == 2 else 1 for part in parts))
    return np.asarray(columns) if len(columns) * columns.width <= COPIED_CELLS else columns


def column_parts(values: Any, which: Array) -> list[Array]:
    """Some columns of any matrix, each as a (rows,) array."""
    if isinstance(values, Columns) and all(part.ndim == 1 for part in values.parts):
        return [values.parts[at] for at in which]
    matrix = concrete(values)
    return [matrix[:, at] for at in which.tolist()]


def concrete(values: Any) -> Array:
    """A tile of any matrix as an array, on the same device."""
    return values if on_device(values) else np.asarray(values)


def empty_rows(values: Any) -> Array:
    """The positions of the rows that are NaN throughout, on the host."""
    parts = values.parts if isinstance(values, Columns) else [values]
    rows = None
    for part in parts:
        for column in [part] if part.ndim == 1 else _columns_of(part):
            if column.dtype.kind != "f":
                return np.empty(0, np.intp)
            xp = array_module(column)
            rows = (
                xp.flatnonzero(xp.isnan(column)) if rows is None else rows[xp.isnan(column[rows])]
            )
            if not len(rows):
                return np.empty(0, np.intp)
    return np.asarray(to_host(rows))


def _columns_of(part: Any) -> Any:
    return [np.where(part.codes < 0, np.nan, 0)] if isinstance(part, Indicators) else part.T
