"""From paths or an Arrow dataset to a `Stored` table, reading little but the files' headers."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..data.source import check_shape
from ..data.tables import is_arrow_number, refuse_other_columns
from ..io.binary import array_names, map_array
from ..io.columns import list_name
from ..io.paths import PARQUET, find_inputs
from ..io.vectors import is_list
from .shards import ArrayShard, Field, ParquetShard
from .stored import Stored

SHARD_BYTES = 2**27


def as_stored(X: Any, names: Sequence[str] | None = None) -> Stored:
    """`names` picks columns of Parquet files; by default all but a pandas index."""
    if isinstance(X, Stored):
        stored = X
    elif isinstance(X, str | os.PathLike | list | tuple):
        given = X if isinstance(X, list | tuple) else [X]
        paths = [path.absolute() for path in find_inputs([Path(path) for path in given])]
        suffixes = {path.suffix.lower() for path in paths}
        if suffixes == {".npy"}:
            stored = _arrays(paths)
        elif suffixes <= set(PARQUET):
            stored = _parquet([(str(path), None) for path in paths], names)
        else:
            raise ValueError(
                f"X must name only Parquet files or only .npy files, not {sorted(suffixes)}. "
                "Read other formats with pandas or Dask first."
            )
    else:
        stored = _parquet(_files_of(X), names, X.schema.names)
    check_shape(stored.shape)
    return stored


def _arrays(paths: Sequence[Path]) -> Stored:
    shards, dtypes, names = [], set(), array_names(map_array(paths[0]))
    for path in paths:
        array = map_array(path)
        if array.shape[1] != len(names):
            raise ValueError(
                f"{path} has {array.shape[1]} columns, but {paths[0]} has {len(names)}."
            )
        dtypes.add(array.dtype)
        size = max(1, SHARD_BYTES // array[0].nbytes)
        shards += [
            ArrayShard(path, first, min(size, len(array) - first))
            for first in range(0, len(array), size)
        ]
    fields = [Field(name, position) for position, name in enumerate(names)]
    return Stored(shards, fields, np.result_type(*dtypes), named=False)


def _files_of(dataset: Any) -> list[tuple[str, Any]]:
    advice = "Pass its to_table(), or read it with dask.dataframe."
    if getattr(getattr(dataset, "format", None), "default_extname", None) != "parquet":
        raise TypeError(f"X is an Arrow dataset that is not made of Parquet files. {advice}")
    try:
        fragments = list(dataset.get_fragments())
    except ValueError:
        raise TypeError(f"X is a filtered Arrow dataset. {advice}") from None
    if not fragments:
        raise ValueError("X is empty: the dataset has no files.")
    return [(fragment.path, fragment.filesystem) for fragment in fragments]


def _parquet(
    files: Sequence[tuple[str, Any]], names: Sequence[str] | None, among: Sequence[str] = ()
) -> Stored:
    wanted: list[str] = []
    shards: list[ParquetShard] = []
    dtypes = set()
    for path, filesystem in files:
        try:
            with pq.ParquetFile(path, filesystem=filesystem) as file:
                schema, metadata = file.schema_arrow, file.metadata
        except pa.ArrowInvalid as error:
            raise ValueError(f"Cannot read {path}: {error}") from None
        wanted = wanted or _wanted(schema, names, among)
        if missing := [name for name in wanted if name not in schema.names]:
            raise ValueError(f"{path} lacks the columns {missing}.")
        types = [schema.field(name).type for name in wanted]
        found = [_dtype(kind) for kind in types]
        refuse_other_columns(wanted, [dtype is not None for dtype in found], types)
        dtypes |= set(found)
        shards += _row_groups(path, filesystem, metadata)
    if not shards:
        raise ValueError("X is empty: the files have 0 rows.")
    head = pa.Table.from_batches([next(shards[0].batches(1024, wanted))])
    fields = [Field(name, at, _width(head[name], name)) for at, name in enumerate(wanted)]
    # A float type, since any column may have missing values.
    return Stored(shards, fields, np.result_type(np.float32, *dtypes), named=True)


def _wanted(schema: pa.Schema, names: Sequence[str] | None, among: Sequence[str]) -> list[str]:
    if names is not None:
        return list(dict.fromkeys(n if n in schema.names else list_name(n) for n in names))
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    wanted = [name for name in among or schema.names if name in schema.names and name not in index]
    if not wanted:
        raise ValueError("X has no columns.")
    return wanted


def _dtype(kind: pa.DataType) -> Any:
    if is_list(pa.chunked_array([], kind)):
        kind = kind.value_type
    if pa.types.is_decimal(kind):
        return np.float64
    return kind.to_pandas_dtype() if is_arrow_number(kind) else None


def _width(column: pa.ChunkedArray, name: str) -> int:
    if not is_list(column):
        return 0
    for length in filter(None, pc.list_value_length(column).to_pylist()):
        return length
    raise ValueError(f"X has no numbers in the first {len(column):,} rows of column {name!r}.")


def _row_groups(path: str, filesystem: Any, metadata: pq.FileMetaData) -> Iterator[ParquetShard]:
    """Consecutive row groups, joined while they are small."""
    group = first = rows = size = 0
    for at in range(metadata.num_row_groups):
        rows += metadata.row_group(at).num_rows
        size += decoded_bytes(metadata.row_group(at))
        if rows and (2 * size >= SHARD_BYTES or at == metadata.num_row_groups - 1):
            yield ParquetShard(path, filesystem, range(group, at + 1), first, rows)
            group, first, rows, size = at + 1, first + rows, 0, 0


def decoded_bytes(group: pq.RowGroupMetaData) -> int:
    """Roughly. The size that the file records is after dictionary encoding."""
    values = sum(group.column(at).num_values for at in range(group.num_columns))
    return max(group.total_byte_size, 4 * values)
