"""List columns that hold an embedding in each row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .numerals import rows_where
from .sheet import Origin


def is_list(column: pa.ChunkedArray) -> bool:
    kinds = pa.ListType, pa.LargeListType, pa.FixedSizeListType
    return isinstance(column.type, kinds)


def holds_vectors(column: pa.ChunkedArray) -> bool:
    """Lists of floats, or of integers if all are as long: token ids and tags are not."""
    if not is_list(column):
        return False
    if pa.types.is_integer(column.type.value_type):
        return bool(pc.count_distinct(pc.list_value_length(column)).as_py() == 1)
    return bool(pa.types.is_floating(column.type.value_type))


def vector_width(column: pa.ChunkedArray, name: str, origin: Origin, width: int = 0) -> int:
    """The length of the lists that are not empty, which must be `width` if that is known."""
    if not (is_list(column) and pa.types.is_primitive(column.type.value_type)):
        raise ValueError(f'{origin.name}: column "{name}" does not hold lists of numbers.')
    lengths = pc.list_value_length(column)
    lengths = pc.if_else(pc.equal(lengths, 0), None, lengths)
    width = width or next((mode["mode"] for mode in pc.mode(lengths).to_pylist()), 0)
    for row in rows_where(pc.not_equal(lengths, width))[:1]:
        problem = f"the list has {lengths[row]} numbers where the others have {width}."
        raise origin.fault(row, name, problem)
    return width


def copy_vectors(column: pa.ChunkedArray, out: np.ndarray) -> None:
    """Fill `out`, of shape (rows, width), with NaN for the rows that have no list."""
    start = 0
    for chunk in column.chunks:
        block = out[start : start + len(chunk)]
        values = chunk.flatten().to_numpy(zero_copy_only=False).reshape(-1, out.shape[1])
        if len(values) == len(chunk):
            block[:] = values
        else:
            block[:] = np.nan
            block[pc.list_value_length(chunk).fill_null(0).to_numpy() > 0] = values
        start += len(chunk)
