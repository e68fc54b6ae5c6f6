"""Whatever the caller holds in memory, as an array or a batch, and the way back to its kind."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from .batch import Batch
from .block import Array, Block, device_of, is_numeric, library_of, on_device, to_host
from .named import Named, unpacked
from .selection import Selection
from .sparse_rows import SparseRows, check_sparse_width, is_sparse_matrix

MAX_COLUMNS = 100_000


def unwrapped(values: Any) -> Any:
    """The pandas or NumPy object behind a proxy of `cudf.pandas`, which fits neither device."""
    return values.as_cpu_object() if hasattr(type(values), "as_cpu_object") else values


def as_rows(X: Any, one_row: bool = False) -> Any:
    """A table, a 2-D array, `SparseRows`, `Named` or a Dask collection.

    A Series is a column, or else `one_row`.
    """
    X = unpacked(unwrapped(X))[0]
    library = library_of(X)
    if is_lazy(X) and library != "xarray" and not hasattr(type(X), "ndim"):
        raise TypeError(f"Pass a Dask array or DataFrame, not a {type(X).__name__}.")
    if is_sparse_matrix(X):
        X = SparseRows.of(X)
    if isinstance(X, SparseRows | Named):
        check_shape(values_of(X).shape, is_sparse(X))
        return X
    if library == "torch" and "sparse" in str(X.layout):
        raise TypeError("X is a sparse torch tensor. Pass a sparse matrix of SciPy or CuPy.")
    if library == "xarray":
        return as_rows(X.data if hasattr(X, "variable") else X.to_dataframe())
    if library == "polars" and hasattr(X, "collect"):
        return X.collect()
    if hasattr(type(X), "to_frame") and getattr(X, "ndim", 1) == 1:
        return as_rows(X.to_frame().T.infer_objects() if one_row else X.to_frame())
    if is_lazy(X) or is_table(X):
        return X
    values = as_numbers(X, "X")
    check_shape(values.shape)
    return values


def values_of(X: Any) -> Any:
    """Without the names, if it is `Named`."""
    return X.values if isinstance(X, Named) else X


def is_sparse(X: Any) -> bool:
    """Whether a block, or the result of `as_rows`, holds sparse rows."""
    if is_lazy(X):
        return is_sparse_matrix(getattr(X, "_meta", None))
    X = X.values if isinstance(X, Block) else X
    return isinstance(values_of(X), SparseRows)


def is_table(X: Any) -> bool:
    """Whether it has named columns."""
    return library_of(X) != "numpy" and hasattr(type(X), "columns")


def whole_matrix(X: Any) -> tuple[Any, tuple[str, ...] | None]:
    """Every column of a table or array as it is, and their names. All must hold numbers."""
    if isinstance(X, Named):
        return whole_matrix(X.values)[0], X.names
    if not is_table(X):
        return X if isinstance(X, SparseRows) else as_numbers(X, "X"), None
    batch = Batch.of(X)
    if batch.matrix is not None:
        return batch.matrix, tuple(batch.columns)
    selection = Selection.of_numbers(batch)
    return selection.matrix(batch), selection.names


def columns_of(X: Any) -> Any:
    """A table's column labels, or None for an array."""
    return getattr(X, "column_names" if library_of(X) == "pyarrow" else "columns", None)


def is_lazy(X: object) -> bool:
    """A Dask collection."""
    return hasattr(type(X), "__dask_graph__")


def as_array(values: Any) -> Array:
    """A NumPy array, or a CuPy view of what is on a GPU already."""
    values = unwrapped(values)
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


def check_shape(shape: tuple[int, ...], sparse: bool = False) -> None:
    if len(shape) != 2:
        hint = " For one column, pass X.reshape(-1, 1)." if len(shape) == 1 else ""
        raise ValueError(f"X must be 2-D, rows by columns, but its shape is {shape}.{hint}")
    if 0 in shape:
        raise ValueError(f"X is empty: it has {shape[0]} rows and {shape[1]} columns.")
    if sparse:
        check_sparse_width(shape[1])
    elif shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"X has {shape[1]:,} columns and the limit is {MAX_COLUMNS:,}. "
            "Reduce them first, for example with PCA."
        )


def as_weights(sample_weight: Any, rows: int) -> Array:
    weights: Any = as_numbers(sample_weight, "sample_weight")
    check_weight_shape(weights.shape, rows)
    with weights.device if on_device(weights) else nullcontext():
        return weights.astype(np.float64, copy=False)


def check_weight_shape(shape: tuple[int, ...], rows: int) -> None:
    if shape != (rows,):
        raise ValueError(
            f"sample_weight needs one value for each of X's {rows} rows, but its shape is {shape}."
        )


def wrapper(X: Any, values: Any) -> Callable[[Array], Any]:
    """Gives one value per row back in the kind of array that `X` is. `values` are its numbers."""
    library = library_of(X)
    if isinstance(X, Named) and X.index is not None:
        library = "pandas"
    index = X.index if library in ("pandas", "cudf") else None
    return partial(_wrap, library, index, device_of(values))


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
