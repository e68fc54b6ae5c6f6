"""pandas, Polars, Arrow and cuDF tables as rows of numbers, without copying them whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..messages.words import listed
from .block import Array

COPIED_CELLS = 2**18  # A table this small is copied sooner than it is examined.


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


def table_values(table: Any, library: str) -> tuple[Any, tuple[str, ...]]:
    """A table's numbers and its column names. Missing values become NaN."""
    if library == "polars":
        table, library = table.to_arrow(), "pyarrow"
    names = tuple(map(str, table.column_names if library == "pyarrow" else table.columns))
    if not names:
        raise ValueError("X has no columns.")
    if library == "pyarrow":
        return _arrow_values(table, names)
    dtypes = list(table.dtypes)
    refuse_other_columns(names, list(map(is_numeric, dtypes)), dtypes)
    if library == "cudf":
        return table.to_cupy(na_value=np.nan if table.isna().any().any() else None), names
    alike = len(set(dtypes)) == 1 and isinstance(dtypes[0], np.dtype)
    if alike and (len(table) * len(names) <= COPIED_CELLS or _is_one_matrix(table)):
        return table.to_numpy(), names
    return Columns([_pandas_column(column) for _, column in table.items()]), names


def is_numeric(dtype: Any) -> bool:
    return getattr(dtype, "kind", "O") in "biuf"


def is_arrow_number(kind: Any) -> bool:
    from pyarrow import types

    tests = types.is_integer, types.is_floating, types.is_boolean, types.is_decimal
    return any(test(kind) for test in tests)


def refuse_other_columns(
    names: Sequence[str], numeric: Sequence[bool], dtypes: Sequence[object]
) -> None:
    others = [f"{n!r} ({t})" for n, ok, t in zip(names, numeric, dtypes, strict=True) if not ok]
    if others:
        raise TypeError(
            f"X has columns that are not numeric: {listed(others, 8)}. "
            "Drop them, or convert them to numbers."
        )


def _is_one_matrix(table: Any) -> bool:
    return np.shares_memory(table.iloc[:1].to_numpy(), table.iloc[:1, -1].to_numpy())


def _pandas_column(column: Any) -> Array:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return column.to_numpy(
        np.float32 if column.dtype.itemsize <= 2 else np.float64, na_value=np.nan
    )


def _arrow_values(table: Any, names: tuple[str, ...]) -> tuple[Any, tuple[str, ...]]:
    from pyarrow import types

    numeric = [is_arrow_number(kind) for kind in table.schema.types]
    refuse_other_columns(names, numeric, table.schema.types)
    columns = [
        column.cast("float64") if column.null_count or types.is_decimal(column.type) else column
        for column in table.columns
    ]
    return Columns([column.to_numpy(zero_copy_only=False) for column in columns]), names
