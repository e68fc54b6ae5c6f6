"""Compressed sparse rows, on the host or a device, that blocks can cut as they cut arrays."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from .block import Array, array_module, is_numeric, on_device, to_host

Rows = TypeVar("Rows", bound="SparseRows")

MAX_SPARSE_COLUMNS = 2**24


@dataclass(frozen=True, eq=False)
class SparseRows:
    """No row holds a column twice. The arrays may be the caller's, and are never written to."""

    data: Array  # (stored,)
    indices: Array  # (stored,) int32: each value's column
    indptr: Array  # (rows + 1,) int64, from 0: where each row's values start
    width: int

    ndim = 2

    @classmethod
    def of(cls, matrix: Any) -> "SparseRows":
        """From any format of SciPy, CuPy or pydata/sparse. Entries of one cell are added."""
        if len(matrix.shape) != 2:
            raise ValueError(f"X must be 2-D, rows by columns, but its shape is {matrix.shape}.")
        if not is_numeric(matrix.dtype):
            raise TypeError(f"X must hold real numbers, not values of type {matrix.dtype}.")
        check_sparse_width(matrix.shape[1])
        matrix = matrix.to_scipy_sparse() if hasattr(matrix, "to_scipy_sparse") else matrix
        values: Any = getattr(matrix, "data", None)
        with values.device if on_device(values) else nullcontext():
            return cls._of_csr(matrix.tocsr())

    @classmethod
    def _of_csr(cls, csr: Any) -> "SparseRows":
        if not csr.has_canonical_format:
            csr = csr.copy()
            csr.sum_duplicates()
        indptr = csr.indptr.astype(np.int64, copy=False)
        stored = slice(int(indptr[-1]))
        indices, width = csr.indices[stored], csr.shape[1]
        if len(indices) and not 0 <= int(indices.min()) <= int(indices.max()) < width:
            raise ValueError(f"X is damaged: it stores a value outside its {width:,} columns.")
        return cls(csr.data[stored], indices.astype(np.int32, copy=False), indptr, width)

    @classmethod
    def of_dense(cls, values: Any) -> "SparseRows":
        xp = array_module(values)
        values = values if on_device(values) else np.asarray(values)
        rows, columns = xp.nonzero(values)
        indptr = xp.searchsorted(rows, xp.arange(len(values) + 1))
        return cls(values[rows, columns], columns.astype(np.int32), indptr, values.shape[1])

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __sizeof__(self) -> int:
        """Dask decides by this when to spill."""
        return self.data.nbytes + self.indices.nbytes + self.indptr.nbytes

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def dtype(self) -> np.dtype:
        return self.data.dtype

    # With these three, `on_device`, `device_of` and `to_host` take the rows as their values.
    @property
    def __cuda_array_interface__(self) -> Any:
        return self.data.__cuda_array_interface__  # type: ignore[attr-defined]

    @property
    def device(self) -> Any:
        return self.data.device

    def get(self) -> Self:
        return self.moved(to_host)

    def moved(self, move: Callable[[Array], Array]) -> Self:
        """With `move` applied to each of the arrays."""
        arrays: Any = {name: move(a) for name, a in vars(self).items() if hasattr(a, "shape")}
        return replace(self, **arrays)

    def copy(self) -> Self:
        return self.moved(lambda array: array.copy())

    def __getitem__(self, rows: slice | Array) -> Self:
        """Consecutive rows are a view."""
        xp = array_module(self.data)
        stored: Any
        if isinstance(rows, slice) and rows.step in (None, 1):
            first, last, _ = rows.indices(len(self))
            indptr = self.indptr[first : last + 1]
            stored, indptr = slice(int(indptr[0]), int(indptr[-1])), indptr - indptr[0]
        else:
            rows = rows if isinstance(rows, slice) else xp.asarray(rows)
            starts, stops = self.indptr[:-1][rows], self.indptr[1:][rows]
            indptr = _running(stops - starts)
            stored = (starts - indptr[:-1])[_owners(indptr)] + xp.arange(int(indptr[-1]))
        own = {name: array[rows] for name, array in self._by_row().items()}
        data, indices = self.data[stored], self.indices[stored]
        return replace(self, data=data, indices=indices, indptr=indptr, **own)

    def _by_row(self) -> dict[str, Any]:
        """The fields that have one entry for each row."""
        return {}

    def owners(self) -> Array:
        """(stored,): each value's row."""
        return _owners(self.indptr)

    def renumbered(self, numbers: Array, width: int) -> Self:
        """`numbers` gives each column's new place, counting from 1. A 0 drops the column."""
        indices = numbers[self.indices] - 1
        if (kept := indices >= 0).all():
            return replace(self, indices=indices, width=width)
        indptr = _running(kept)[self.indptr]
        return replace(
            self, data=self.data[kept], indices=indices[kept], indptr=indptr, width=width
        )

    def dense(self) -> Array:
        """(rows, columns). For a few rows or a few columns only."""
        out = array_module(self.data).zeros(self.shape, self.dtype)
        out[self.owners(), self.indices] = self.data
        return out

    def to_scipy(self) -> Any:
        """A CSR array of the stored values, on the host."""
        from scipy.sparse import csr_array

        rows = to_host(self)
        return csr_array((rows.data, rows.indices, rows.indptr), self.shape)


@dataclass(frozen=True, eq=False)
class UsedColumns:
    """Some of the input's columns. A sparse model keeps only those that occur in its rows."""

    places: Array  # (columns,): in the input
    width: int  # of the input

    @cached_property
    def numbers(self) -> Array:
        """For `SparseRows.renumbered`."""
        numbers = np.zeros(self.width, np.int32)
        numbers[self.places] = np.arange(1, len(self.places) + 1)
        return numbers

    def __reduce__(self) -> tuple[Any, ...]:
        """Without `numbers`, which may be far longer."""
        return UsedColumns, (self.places, self.width)

    def take(self, rows: Rows) -> Rows:
        return rows.renumbered(array_module(rows).asarray(self.numbers), len(self.places))

    def widened(self, values: Array, fill: float = 0) -> Array:
        """From (..., these columns) to (..., the input's)."""
        shape = *values.shape[:-1], self.width
        out = np.full(shape, fill, values.dtype) if fill else np.zeros(shape, values.dtype)
        out[..., self.places] = values
        return out


def is_sparse_matrix(X: Any) -> bool:
    """Whether it is one of another library's, which `SparseRows.of` reads."""
    return hasattr(type(X), "tocsr") or hasattr(type(X), "to_scipy_sparse")


def check_sparse_width(width: int) -> None:
    if width > MAX_SPARSE_COLUMNS:
        raise ValueError(
            f"X has {width:,} columns and the limit for sparse rows is {MAX_SPARSE_COLUMNS:,}. "
            "Hash them into fewer, or drop those that are never used."
        )


def row_size(values: Any) -> int:
    """How many values a row stores, on average."""
    if isinstance(values, SparseRows):
        return 1 + len(values.data) // max(1, len(values))
    return int(values.shape[1])


def stacked(pieces: Sequence[Any]) -> Any:
    """Arrays, or sparse rows of one kind, one below the other. All are on one device."""
    first, xp = pieces[0], array_module(pieces[0])
    if not isinstance(first, SparseRows):
        return xp.concatenate(pieces)
    if len(pieces) == 1:
        return first
    names = "data", "indices", *first._by_row()
    arrays = {name: xp.concatenate([getattr(piece, name) for piece in pieces]) for name in names}
    counts = xp.concatenate([xp.diff(piece.indptr) for piece in pieces])
    return replace(first, indptr=_running(counts), **arrays)


def sums_by(places: Array, values: Array, count: int) -> Array:
    """(count,) float64: the sum of the values at each place."""
    xp = array_module(places)
    return xp.bincount(places, values, count) if len(places) else xp.zeros(count)


def _running(counts: Array) -> Array:
    xp = array_module(counts)
    return xp.concatenate([xp.zeros(1, np.int64), counts.cumsum(dtype=np.int64)])


def _owners(indptr: Array) -> Array:
    if not on_device(indptr):
        return np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
    xp = array_module(indptr)  # CuPy cannot repeat by counts that are on the device.
    return xp.searchsorted(indptr, xp.arange(int(indptr[-1])), side="right") - 1
