"""pandas, Polars, Arrow and cuDF tables as rows of numbers, without copying them whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .block import Array


@dataclass(frozen=True)
class Columns:
    """Separate one-dimensional arrays that act as a matrix, joined a tile at a time."""

    columns: Sequence[Array]

    @cached_property
    def dtype(self) -> np.dtype:
        return np.result_type(*{column.dtype for column in self.columns})

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: slice | Array) -> "Columns":
        return Columns([column[rows] for column in self.columns])

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> Array:
        return np.array(self.columns, dtype or self.dtype).T


def table_values(table: Any, library: str) -> tuple[Array, tuple[str, ...]]:
    """A table's numbers and its column names. Missing values become NaN."""
    if library == "polars":
        table, library = table.to_arrow(), "pyarrow"
    names = tuple(map(str, table.column_names if library == "pyarrow" else table.columns))
    if not names:
        raise ValueError("X has no columns.")
    if library == "pyarrow":
        return _arrow_values(table, names)
    refuse_other_columns(names, [is_numeric(dtype) for dtype in table.dtypes], list(table.dtypes))
    if library == "cudf":
        return table.to_cupy(na_value=np.nan if table.isna().any().any() else None), names
    alike = len(set(table.dtypes)) == 1 and isinstance(table.dtypes.iloc[0], np.dtype)
    if alike and np.shares_memory(table.iloc[:1].to_numpy(), table.iloc[:1, -1].to_numpy()):
        return table.to_numpy(), names  # The columns are one matrix already.
    return Columns([_pandas_column(column) for _, column in table.items()]), names


def is_numeric(dtype: Any) -> bool:
    return getattr(dtype, "kind", "O") in "biuf"


def refuse_other_columns(
    names: Sequence[str], numeric: Sequence[bool], dtypes: Sequence[object]
) -> None:
    others = [f"{n!r} ({t})" for n, ok, t in zip(names, numeric, dtypes, strict=True) if not ok]
    if others:
        listed = ", ".join(others[:8]) + (f" and {len(others) - 8} more" if others[8:] else "")
        raise TypeError(
            f"X has columns that are not numeric: {listed}. Drop them, or convert them to numbers."
        )


def _pandas_column(column: Any) -> Array:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return column.to_numpy(
        np.float32 if column.dtype.itemsize <= 2 else np.float64, na_value=np.nan
    )


def _arrow_values(table: Any, names: tuple[str, ...]) -> tuple[Array, tuple[str, ...]]:
    from pyarrow import types

    kinds = (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal)
    numeric = [any(kind(column.type) for kind in kinds) for column in table.columns]
    refuse_other_columns(names, numeric, table.schema.types)
    columns = [
        column.cast("float64") if column.null_count or types.is_decimal(column.type) else column
        for column in table.columns
    ]
    return Columns([column.to_numpy(zero_copy_only=False) for column in columns]), names
