"""Formats that keep their own types: Parquet and NumPy's .npy."""

from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from .sheet import Origin, Sheet, unique_names


def read_parquet(path: Path) -> Sheet:
    cells = partial(_parquet_table, path)
    return Sheet(parquet_sheet(path, cells()).table, Origin(str(path), cells))


def parquet_sheet(path: Path, table: pa.Table) -> Sheet:
    """From rows of the file that were read already."""
    columns = [_decoded(column) for column in table.columns]
    decoded = pa.table(columns, names=unique_names(table.column_names))
    return Sheet(decoded, Origin(str(path), lambda: table))


def _parquet_table(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        table = file.read()
    return with_folder_columns(table.rename_columns(unique_names(table.column_names)), path)


def with_folder_columns(table: pa.Table, path: Path) -> pa.Table:
    """A partitioned data set keeps some of its columns in folder names, as in year=2024."""
    for key, equals, value in (part.partition("=") for part in path.parent.parts):
        if equals and key not in table.column_names:
            table = table.append_column(key, pa.repeat(unquote(value), len(table)))
    return table


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    return column.cast(pa.large_string()) if column.type == pa.string_view() else column


def map_array(path: Path) -> np.ndarray:
    """Map a .npy file into memory as (rows, columns)."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or array.size == 0:
        raise ValueError(
            f"{path} holds {array.dtype} values of shape {array.shape}. "
            "Save numbers of shape (rows, columns)."
        )
    return array.reshape(len(array), -1)


def array_names(array: np.ndarray) -> list[str]:
    return [f"column {i + 1}" for i in range(array.shape[1])]


def array_origin(path: Path, array: np.ndarray) -> Origin:
    def cells() -> pa.Table:
        native = array.astype(array.dtype.newbyteorder("="), copy=False)
        return pa.table(list(native.T), names=array_names(array))

    return Origin(str(path), cells)


def read_array(path: Path) -> Sheet:
    origin = array_origin(path, map_array(path))
    return Sheet(origin.cells(), origin)
