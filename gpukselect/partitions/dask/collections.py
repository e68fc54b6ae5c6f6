"""What a Dask array or frame tells about its columns before anything is computed."""

from typing import Any

import numpy as np

from ...data.source import as_numbers, check_shape, is_sparse, whole_matrix
from ...data.sparse_rows import is_sparse_matrix


def is_frame(collection: Any) -> bool:
    """A DataFrame or a Series, as against an array."""
    return hasattr(collection, "map_partitions")


def chunk_rows(chunk: Any) -> int:
    """SciPy's sparse matrices have no `len`."""
    return int(chunk.shape[0]) if is_sparse_matrix(chunk) else len(chunk)


def whole_rows(array: Any) -> Any:
    """The array with no row split across chunks."""
    if array.ndim < 2:
        return array
    if np.isnan(array.shape[1]):
        array = array.copy().compute_chunk_sizes()
    return array.rechunk({1: -1}) if array.numblocks[1] > 1 else array


def describe(X: Any) -> tuple[int, np.dtype, tuple[str, ...] | None]:
    """The number of columns, their type and their names, checked as for rows in memory."""
    if is_frame(X) and X.ndim == 2:
        values, names = whole_matrix(X._meta_nonempty)
        return values.shape[1], values.dtype, names
    unknown: Any = np.nan
    check_shape((unknown,) if is_frame(X) else X.shape, is_sparse(X))
    return whole_rows(X).shape[1], as_numbers(np.zeros((1, 1), X.dtype), "X").dtype, None
