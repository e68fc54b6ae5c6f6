"""Whatever the caller passes as X, as a checked block of rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from .block import Array, Block, device_of, on_device, to_host
from .tables import is_numeric, table_values

MAX_COLUMNS = 100_000


@dataclass(frozen=True)
class Source:
    block: Block
    names: tuple[str, ...] | None
    wrap: Callable[[Array], Any]  # gives one value per row back in the caller's kind of array


def as_source(X: Any, sample_weight: Any = None) -> Source:
    library = library_of(X)
    if hasattr(X, "tocsr") or getattr(X, "is_sparse", False) is True:
        raise TypeError(
            "X is a sparse matrix. Reduce it to dense columns first, for example with "
            "sklearn.decomposition.TruncatedSVD, or call X.toarray() if that fits in memory."
        )
    names = None
    if library in ("pandas", "polars", "pyarrow", "cudf") and hasattr(X, "columns"):
        values, names = table_values(X, library)
    else:
        values = as_numbers(X, "X")
    check_shape(values.shape)
    weights = None if sample_weight is None else as_weights(sample_weight, len(values))
    return Source(Block(values, weights), names, _wrapper(X, library, values))


def library_of(X: Any) -> str:
    """The package that defines X's type, or the one that a subclass extends."""
    return _library(X.__class__)


@lru_cache
def _library(kind: type) -> str:
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    known = ("cudf", "pandas", "polars", "pyarrow", "torch")
    return next((name for name in packages if name in known), packages[0])


def columns_of(X: Any) -> Any:
    """A table's column labels, or None for an array."""
    return getattr(X, "column_names" if library_of(X) == "pyarrow" else "columns", None)


def is_lazy(X: object) -> bool:
    """A Dask collection."""
    return hasattr(type(X), "__dask_graph__")


def as_array(values: Any) -> Array:
    """A NumPy array, or a CuPy view of what is on a GPU already."""
    library = library_of(values)
    if library == "torch":
        values = values.detach()
        if "bfloat16" in str(values.dtype):  # NumPy has no such type.
            values = values.float()
    if library == "cudf":
        return values.to_cupy()
    if library == "cupy":
        return values
    cuda = 2  # DLPack's code for the device type
    if library not in ("numpy", "pyarrow") and hasattr(values, "__dlpack_device__"):
        if values.__dlpack_device__()[0] == cuda:
            return import_module("cupy").from_dlpack(values)
    elif on_device(values):
        return import_module("cupy").asarray(values)
    if np.ma.is_masked(values):
        return values.astype(np.float64).filled(np.nan)
    return values if isinstance(values, np.memmap) else np.asarray(values)


def as_numbers(values: Any, name: str) -> Array:
    try:
        array = as_array(values)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be a rectangular array of numbers: {error}") from None
    if not is_numeric(array.dtype):
        raise TypeError(f"{name} must hold real numbers, not values of type {array.dtype}.")
    return array


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        hint = " For one column, pass X.reshape(-1, 1)." if len(shape) == 1 else ""
        raise ValueError(f"X must be 2-D, rows by columns, but its shape is {shape}.{hint}")
    if 0 in shape:
        raise ValueError(f"X is empty: it has {shape[0]} rows and {shape[1]} columns.")
    if shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"X has {shape[1]:,} columns and the limit is {MAX_COLUMNS:,}. "
            "Reduce them first, for example with PCA."
        )


def as_weights(sample_weight: Any, rows: int) -> Array:
    weights = as_numbers(sample_weight, "sample_weight").astype(np.float64, copy=False)
    check_weight_shape(weights.shape, rows)
    return weights


def check_weight_shape(shape: tuple[int, ...], rows: int) -> None:
    if shape != (rows,):
        raise ValueError(
            f"sample_weight needs one value for each of X's {rows} rows, but its shape is {shape}."
        )


def _wrapper(X: Any, library: str, values: Array) -> Callable[[Array], Any]:
    device = device_of(values)
    return partial(_wrap, library, X.index if library in ("pandas", "cudf") else None, device)


def _wrap(library: str, index: Any, device: int | None, values: Array) -> Any:
    if device is None:
        values = to_host(values)
    else:
        cupy = import_module("cupy")
        with cupy.cuda.Device(device):
            values = cupy.asarray(values)
    if library == "torch":
        return import_module("torch").from_dlpack(values)
    if values.ndim > 1:
        return values
    if library in ("pandas", "cudf"):
        return import_module(library).Series(values, index=index)
    if library == "polars":
        return import_module("polars").Series(values)
    return import_module("pyarrow").array(values) if library == "pyarrow" else values
